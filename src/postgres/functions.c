/*
 * The public functions. SQL declares each with the one entry point below, which finds it by name.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/syscache.h"

#include "postgres/host.h"
#include "postgres/registry.h"

typedef struct Binding
{
    const FlowFunction *function;
    Oid owner; /* of the extension, and so of its tables */
} Binding;

static const Binding *find_binding(FmgrInfo *info)
{
    HeapTuple tuple;
    Form_pg_proc row;
    Binding *binding;

    if (info->fn_extra != NULL)
        return info->fn_extra;
    tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(info->fn_oid));
    if (!HeapTupleIsValid(tuple))
        elog(ERROR, "cache lookup failed for function %u", info->fn_oid);
    row = (Form_pg_proc)GETSTRUCT(tuple);
    binding = MemoryContextAlloc(info->fn_mcxt, sizeof(Binding));
    *binding = (Binding){flow_function_find(NameStr(row->proname)), row->proowner};
    if (binding->function == NULL)
        elog(ERROR, "the library has no function \"%s\"", NameStr(row->proname));
    ReleaseSysCache(tuple);
    return info->fn_extra = binding;
}

static FlowDatum read_argument(FlowType type, NullableDatum argument)
{
    char *string;

    if (argument.isnull)
        return (FlowDatum){.is_null = true};
    if (type == FLOW_TYPE_INTEGER)
        return (FlowDatum){.type = FLOW_DATUM_INT, .integer = DatumGetInt64(argument.value)};
    if (type == FLOW_TYPE_BOOLEAN)
        return (FlowDatum){.type = FLOW_DATUM_INT, .integer = DatumGetBool(argument.value)};
    if (type == FLOW_TYPE_NUMBER)
        return (FlowDatum){.type = FLOW_DATUM_REAL, .real = DatumGetFloat8(argument.value)};
    if (type == FLOW_TYPE_TEXT)
        string = TextDatumGetCString(argument.value);
    else
    {
        Jsonb *json = DatumGetJsonbP(argument.value);

        string = JsonbToCString(NULL, &json->root, (int)VARSIZE(json));
    }
    return (FlowDatum){.type = FLOW_DATUM_TEXT, .text = string, .length = strlen(string)};
}

static Datum make_result(FunctionCallInfo fcinfo, FlowType type, const FlowDatum *result)
{
    if (type == FLOW_TYPE_VOID)
        PG_RETURN_VOID();
    if (result->is_null)
        PG_RETURN_NULL();
    if (type == FLOW_TYPE_BOOLEAN)
        PG_RETURN_BOOL(result->integer != 0);
    if (type == FLOW_TYPE_INTEGER)
        PG_RETURN_INT64(result->integer);
    if (type == FLOW_TYPE_TEXT)
        PG_RETURN_TEXT_P(cstring_to_text(result->text));
    return DirectFunctionCall1(jsonb_in, CStringGetDatum(result->text));
}

static Datum call(FunctionCallInfo fcinfo, const Binding *binding, FlowArena *arena)
{
    const FlowFunction *function = binding->function;
    FlowDatum arguments[FLOW_MAX_ARGUMENTS];
    int count = 0;
    Identity identity;
    FlowDatum result;
    FlowError error;

    for (; count < PG_NARGS() && function->parameters[count].name != NULL; count++)
    {
        arguments[count] = read_argument(function->parameters[count].type, fcinfo->args[count]);
        if (function->parameters[count].type == FLOW_TYPE_DOCUMENT)
            pg_caller_path = fetch_search_path(false);
    }
    pg_caller = GetUserId();
    identity = pg_become(binding->owner, 0, SAFE_SEARCH_PATH);
    SPI_connect();
    if (!flow_function_call(function, &pg_engine, arena, arguments, count, &result, &error))
        pg_raise(&error);
    SPI_finish();
    pg_return_to(identity);
    return make_result(fcinfo, function->result, &result);
}

PG_FUNCTION_INFO_V1(flowengine_call);

Datum flowengine_call(PG_FUNCTION_ARGS)
{
    FlowArena *arena = palloc0(sizeof(FlowArena));
    Oid outer_caller = pg_caller;
    volatile Datum result;

    registry_attach();
    PG_TRY();
    {
        result = call(fcinfo, find_binding(fcinfo->flinfo), arena);
    }
    PG_FINALLY();
    {
        pg_caller = outer_caller;
        pg_caller_path = NIL;
        flow_arena_free(arena);
    }
    PG_END_TRY();
    return result;
}

PG_FUNCTION_INFO_V1(flowengine_role_out);

/* The output function of the type of owners. The install script says why there is one. */
Datum flowengine_role_out(PG_FUNCTION_ARGS)
{
    Datum role = PG_GETARG_DATUM(0);

    return DirectFunctionCall1(
        regroleout, SearchSysCacheExists1(AUTHOID, role) ? role : ObjectIdGetDatum(InvalidOid));
}
