/*
 * What both hosts would otherwise write for themselves.
 */
#include "engine/host.h"

#include <string.h>

static const char *translate(const FlowDialect *dialect, const char *marker)
{
    if (strncmp(marker, "{lock}", strlen("{lock}")) == 0)
        return dialect->lock;
    if (strncmp(marker, "{keep}", strlen("{keep}")) == 0)
        return dialect->keep;
    if (strncmp(marker, "{skip}", strlen("{skip}")) == 0)
        return dialect->skip;
    return marker[1] == '/' ? dialect->among_end : dialect->among;
}

void flow_statement_expand(const FlowStatement *statement, const FlowDialect *dialect,
                           FlowBuffer *out)
{
    for (const char *at = statement->sql; *at != '\0'; at++)
    {
        if (*at == '@')
            flow_buffer_add_text(out, dialect->table_prefix);
        else if (*at == '{')
        {
            flow_buffer_add_text(out, translate(dialect, at));
            at = strchr(at, '}');
        }
        else
            flow_buffer_add_char(out, *at);
    }
}

void flow_user_sql_expand(const FlowUserSql *sql, char marker, FlowBuffer *out)
{
    for (size_t i = 0; i < sql->pieces.count; i++)
        flow_buffer_printf(out, "%s %c%zu ", sql->pieces.texts[i], marker, i + 1);
    flow_buffer_add_text(out, sql->pieces.texts[sql->pieces.count]);
}

bool flow_user_sql_refuse_parameters(FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_SQL,
                   "the query's parameters do not match its ${} expressions");
    return flow_hint(error,
                     "Each ${} becomes a parameter: put none inside quotes or a comment, and "
                     "use no other placeholder.");
}

bool flow_user_sql_refuse_statements(FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_SQL, "the query must be exactly one statement");
    return flow_hint(error, "Use one sql node for each statement.");
}

bool flow_user_sql_refuse_transaction(FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_SQL, "a sql node cannot begin or end a transaction");
    return flow_hint(error, "To commit before a node, give it \"background\": true.");
}

bool flow_user_sql_refuse_time(FlowError *error)
{
    return flow_fail(error, FLOW_ERROR_TIMEOUT, "the query took longer than the node's timeout");
}

bool flow_user_sql_refuse_size(const FlowSqlCall *call, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_LIMIT_EXCEEDED, "the query's rows are larger than %zu bytes",
                   call->max_bytes);
    return flow_hint(error, "Select less, or raise the setting max_value_bytes.");
}
