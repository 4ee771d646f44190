/*
 * A parameter takes the type that its statement needs. Where the statement does not care, which to
 * PostgreSQL means text, a number, a boolean, a list or an object keeps a type of its own.
 *
 * Types are chosen by the kinds of the values: 'i' and 'l' are whole numbers that fit 32 and 64
 * bits, 'n' is any other number, 'b' a boolean, 'j' a list or an object, and 's' a string or null.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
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
    Query *query;
    ErrorData *failure;
} Analysis;

static char kind_of(const FlowValue *value)
{
    int64_t integer;

    switch (flow_value_kind(value))
    {
        case FLOW_NUMBER:
            if (!flow_int_get(value, &integer))
                return 'n';
            return integer == (int32)integer ? 'i' : 'l';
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

static Oid narrowest_type(char kind)
{
    return kind == 'i' ? INT4OID : kind == 'l' ? INT8OID : own_type(kind);
}

static bool is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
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
        analysis->query = parse_analyze_varparams(copyObject(analysis->statement), analysis->sql,
                                                  &types, &count, NULL);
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
    Oid before = given[i];

    if (kind == 's' || (analysis->types[i] != TEXTOID && analysis->types[i] != UNKNOWNOID))
        return;
    given[i] = own_type(kind);
    if (try_types(analysis, given))
        return;
    given[i] = narrowest_type(kind);
    if (given[i] == own_type(kind) || !try_types(analysis, given))
        given[i] = before;
}

/* Is that parameter made an integer, as on its way into a column, with no cast written for it? */
static bool is_rounded(Node *node, void *number)
{
    if (node == NULL)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, is_rounded, number, 0);
    if (IsA(node, FuncExpr))
    {
        const FuncExpr *cast = (FuncExpr *)node;

        if (cast->funcformat == COERCE_IMPLICIT_CAST && is_integer(cast->funcresulttype) &&
            IsA(linitial(cast->args), Param) &&
            linitial_node(Param, cast->args)->paramid == *(int *)number)
            return true;
    }
    return expression_tree_walker(node, is_rounded, number);
}

static bool is_too_narrow(Oid type, char kind)
{
    return (kind == 'n' && is_integer(type)) || (kind == 'l' && type == INT4OID) ||
           ((kind == 'l' || kind == 'i') && type == INT2OID);
}

/*
 * In "qty * $1" PostgreSQL infers an integer, though the statement would as well take 19.99. Where
 * it does need one, the type stays, and the value is refused rather than rounded.
 */
static void widen(Analysis *analysis, Oid *given, int i, char kind)
{
    Oid *types = analysis->types;
    Oid before = given[i];
    int number = i + 1;

    if (!is_too_narrow(types[i], kind))
        return;
    given[i] = narrowest_type(kind);
    if (try_types(analysis, given) && !is_rounded((Node *)analysis->query, &number))
        return;
    given[i] = before;
    analysis->types = types;
}

static bool is_about_types(const ErrorData *failure)
{
    return failure->sqlerrcode == ERRCODE_AMBIGUOUS_FUNCTION ||
           failure->sqlerrcode == ERRCODE_AMBIGUOUS_PARAMETER ||
           failure->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ||
           failure->sqlerrcode == ERRCODE_DATATYPE_MISMATCH ||
           failure->sqlerrcode == ERRCODE_INDETERMINATE_DATATYPE ||
           failure->sqlerrcode == ERRCODE_CANNOT_COERCE;
}

/* Raises the last failure if no guess can mend it, lest a guess's own failure hide it. */
static bool try_guess(Analysis *analysis, Oid *given, const char *kinds, Oid (*type_of)(char),
                      Oid string_type)
{
    if (!is_about_types(analysis->failure))
        ReThrowError(analysis->failure);
    for (int i = 0; i < analysis->count; i++)
        given[i] = kinds[i] == 's' ? string_type : type_of(kinds[i]);
    return try_types(analysis, given);
}

/* In "$1 + $2", "day + $1" or "to_jsonb($1)", only the values can say what is meant. */
static void guess_types(Analysis *analysis, Oid *given, const char *kinds)
{
    bool is_typed = try_guess(analysis, given, kinds, own_type, InvalidOid);
    ErrorData *first_failure = analysis->failure;

    if (!is_typed && !try_guess(analysis, given, kinds, narrowest_type, InvalidOid) &&
        !try_guess(analysis, given, kinds, own_type, TEXTOID) &&
        !try_guess(analysis, given, kinds, narrowest_type, TEXTOID))
        ReThrowError(is_about_types(analysis->failure) ? first_failure : analysis->failure);

    /* Take back the guesses that were not needed: a numeric in "id = $3" would bar the index. */
    for (int i = 0; i < analysis->count; i++)
    {
        Oid guess = given[i];

        given[i] = InvalidOid;
        if (guess != InvalidOid && !try_types(analysis, given))
            given[i] = guess;
    }
}

/* False if the statement's parameters are not exactly ours. */
static bool infer_types(Analysis *analysis, const char *kinds)
{
    Oid *given = palloc0(analysis->count * sizeof(Oid));

    if (!try_types(analysis, given))
        guess_types(analysis, given, kinds);
    if (!mentions_all(analysis))
        return false;
    for (int i = 0; i < analysis->count; i++)
    {
        prefer_own_type(analysis, given, i, kinds[i]);
        widen(analysis, given, i, kinds[i]);
    }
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
        kinds[i] = kind_of(flow_list_get(call->parameters, i));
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

    if (is_integer(type) && flow_int_get(value, &integer))
        flow_buffer_add_int(&buffer, integer);
    else if (type == JSONBOID || type == JSONOID)
        flow_json_write_sorted(&buffer, value, FLOW_RECORD_LIMITS, &ignored);
    else
        flow_json_write_as_text(&buffer, value, FLOW_RECORD_LIMITS, &ignored);
    text = pstrdup(flow_buffer_text(&buffer));
    flow_buffer_free(&buffer);
    return text;
}

static Datum to_scalar(const FlowValue *value, Oid type)
{
    Oid input;
    Oid io_parameter;

    getTypeInputInfo(type, &input, &io_parameter);
    return OidInputFunctionCall(input, value != NULL ? to_text(value, getBaseType(type)) : NULL,
                                io_parameter, -1);
}

/* A list is JSON, except where the statement needs an array, as in "id = ANY(...)". */
static Datum to_datum(const FlowValue *value, Oid type)
{
    Oid element = flow_value_kind(value) == FLOW_LIST ? get_element_type(type) : InvalidOid;
    ArrayBuildState *array;

    if (!OidIsValid(element))
        return to_scalar(value, type);
    array = initArrayResult(element, CurrentMemoryContext, false);
    for (size_t i = 0; i < flow_list_length(value); i++)
        accumArrayResult(array, to_scalar(flow_list_get(value, i), element),
                         flow_list_get(value, i) == NULL, element, CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

ParamListInfo user_plan_bind(const UserPlan *plan, const FlowSqlCall *call)
{
    ParamListInfo list = makeParamList((int)call->sql->pieces.count);

    for (int i = 0; i < list->numParams; i++)
    {
        ParamExternData *parameter = &list->params[i];
        const FlowValue *value = flow_list_get(call->parameters, i);

        parameter->ptype = SPI_getargtypeid(plan->plan, i);
        parameter->pflags = PARAM_FLAG_CONST;
        parameter->isnull = value == NULL;
        parameter->value = to_datum(value, parameter->ptype);
    }
    return list;
}
