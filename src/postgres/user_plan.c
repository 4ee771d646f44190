/*
 * A parameter takes the type that its statement needs. Where the statement does not care, which to
 * PostgreSQL means text, a number, a boolean, a list or an object keeps a type of its own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "postgres/host.h"
#include "postgres/user_plan.h"
#include "value/number.h"

#define MAX_PLANS 16 /* for one statement */

typedef struct Analysis
{
    const char *sql;
    RawStmt *statement;
    int count;
    Oid *types; /* InvalidOid for one that the statement does not mention */
    ErrorData *failure;
} Analysis;

static char kind_of(const FlowValue *value)
{
    int64_t integer;

    switch (flow_value_kind(value))
    {
        case FLOW_NUMBER:
            return flow_int_get(value, &integer) && integer == (int32)integer ? 'i' : 'n';
        case FLOW_BOOL:
            return 'b';
        case FLOW_LIST:
        case FLOW_OBJECT:
            return 'j';
        default:
            return 's';
    }
}

static Oid own_type(char kind)
{
    if (kind == 's')
        return InvalidOid;
    return kind == 'j' ? JSONBOID : kind == 'b' ? BOOLOID : NUMERICOID;
}

/* Analyze with the types in `given`, inferring those that are invalid. Keeps them if that works. */
static bool try_types(Analysis *analysis, const Oid *given)
{
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    Oid *types =
        memcpy(palloc(analysis->count * sizeof(Oid)), given, analysis->count * sizeof(Oid));
    int count = analysis->count;

    analysis->failure = NULL;
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        parse_analyze_varparams(copyObject(analysis->statement), analysis->sql, &types, &count,
                                NULL);
        ReleaseCurrentSubTransaction();
        analysis->types = count == analysis->count ? types : NULL;
    }
    PG_CATCH();
    {
        analysis->failure = pg_take_error(context);
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    if (analysis->failure != NULL && pg_error_is_transient(analysis->failure))
        ReThrowError(analysis->failure);
    return analysis->failure == NULL;
}

static bool mentions_all(const Analysis *analysis)
{
    for (int i = 0; analysis->types != NULL && i < analysis->count; i++)
        if (analysis->types[i] == InvalidOid)
            return false;
    return analysis->types != NULL;
}

static void prefer_own_type(Analysis *analysis, Oid *given, int i, char kind)
{
    if (kind == 's' || (analysis->types[i] != TEXTOID && analysis->types[i] != UNKNOWNOID))
        return;
    given[i] = own_type(kind);
    if (try_types(analysis, given))
        return;
    given[i] = INT4OID;
    if (kind != 'i' || !try_types(analysis, given))
        given[i] = InvalidOid;
}

/* False if the statement's parameters are not exactly ours. */
static bool infer_types(Analysis *analysis, const char *kinds)
{
    Oid *given = palloc0(analysis->count * sizeof(Oid));

    if (!try_types(analysis, given))
    {
        /* As in "$1 + $2", where only the values can say what is meant. */
        for (int i = 0; i < analysis->count; i++)
            given[i] = own_type(kinds[i]);
        if (!try_types(analysis, given))
            ReThrowError(analysis->failure);
    }
    if (!mentions_all(analysis))
        return false;
    for (int i = 0; i < analysis->count; i++)
        prefer_own_type(analysis, given, i, kinds[i]);
    for (int i = 0; i < analysis->count; i++)
        if (analysis->types[i] == UNKNOWNOID)
            analysis->types[i] = TEXTOID;
    return true;
}

static SPIPlanPtr prepare(const FlowUserSql *sql, const char *kinds, FlowError *error)
{
    Analysis analysis = {.count = (int)sql->pieces.count};
    FlowBuffer expanded = {0};
    SPIPlanPtr plan = NULL;
    List *statements;

    flow_user_sql_expand(sql, '$', &expanded);
    analysis.sql = pstrdup(expanded.data);
    flow_buffer_free(&expanded);
    statements = pg_parse_query(analysis.sql);
    analysis.statement = list_length(statements) == 1 ? linitial(statements) : NULL;
    if (analysis.statement == NULL)
        flow_user_sql_refuse_statements(error);
    else if (IsA(analysis.statement->stmt, TransactionStmt))
        flow_user_sql_refuse_transaction(error);
    else if (!infer_types(&analysis, kinds))
        flow_user_sql_refuse_parameters(error);
    else if ((plan = SPI_prepare(analysis.sql, analysis.count, analysis.types)) == NULL ||
             SPI_keepplan(plan) != 0)
        elog(ERROR, "could not prepare the query: %s", SPI_result_code_string(SPI_result));
    return plan;
}

/* The types were inferred from tables that may since have changed. */
static bool is_stale(const UserPlan *plan)
{
    return !SPI_plan_is_valid(plan->plan);
}

static void unlink_plan(UserPlan **link)
{
    UserPlan *plan = *link;

    *link = plan->next;
    SPI_freeplan(plan->plan);
    free(plan->kinds);
    free(plan);
}

UserPlan *user_plan_find(const FlowSqlCall *call, FlowError *error)
{
    UserPlan **link = (UserPlan **)&call->sql->prepared;
    char *kinds = palloc0(call->sql->pieces.count + 1);
    SPIPlanPtr prepared;
    UserPlan *plan;

    for (size_t i = 0; i < call->sql->pieces.count; i++)
        kinds[i] = kind_of(call->parameters[i]);
    for (int kept = 1; (plan = *link) != NULL;)
    {
        if (plan->users == 0 && (is_stale(plan) || kept >= MAX_PLANS))
            unlink_plan(link);
        else if (strcmp(plan->kinds, kinds) == 0)
            return plan;
        else
        {
            link = &plan->next;
            kept++;
        }
    }
    if ((prepared = prepare(call->sql, kinds, error)) == NULL)
        return NULL;
    plan = flow_alloc(sizeof(UserPlan));
    *plan = (UserPlan){.next = call->sql->prepared, .plan = prepared, .kinds = flow_strdup(kinds)};
    return call->sql->prepared = plan;
}

void user_plan_free_all(FlowUserSql *sql)
{
    while (sql->prepared != NULL)
        unlink_plan((UserPlan **)&sql->prepared);
}

/* A string that goes to a JSON column stays a string, and 3.0 is a fine integer. */
static char *to_text(const FlowValue *value, Oid type)
{
    FlowBuffer buffer = {0};
    FlowError ignored;
    int64_t integer;
    char *text;

    if ((type == INT2OID || type == INT4OID || type == INT8OID) && flow_int_get(value, &integer))
        flow_buffer_add_int(&buffer, integer);
    else if (type == JSONBOID || type == JSONOID)
        flow_json_write_sorted(&buffer, value, FLOW_RECORD_LIMITS, &ignored);
    else
        flow_json_write_as_text(&buffer, value, FLOW_RECORD_LIMITS, &ignored);
    text = pstrdup(flow_buffer_text(&buffer));
    flow_buffer_free(&buffer);
    return text;
}

ParamListInfo user_plan_bind(const UserPlan *plan, const FlowSqlCall *call)
{
    ParamListInfo list = makeParamList((int)call->sql->pieces.count);

    for (int i = 0; i < list->numParams; i++)
    {
        ParamExternData *parameter = &list->params[i];
        const FlowValue *value = call->parameters[i];
        Oid input;
        Oid io_parameter;

        parameter->ptype = SPI_getargtypeid(plan->plan, i);
        parameter->pflags = PARAM_FLAG_CONST;
        parameter->isnull = value == NULL;
        getTypeInputInfo(parameter->ptype, &input, &io_parameter);
        parameter->value = OidInputFunctionCall(
            input, value != NULL ? to_text(value, getBaseType(parameter->ptype)) : NULL,
            io_parameter, -1);
    }
    return list;
}
