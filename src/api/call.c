/*
 * Calling a public function: from a database's datums to values, and back.
 */
#include <inttypes.h>
#include <string.h>

#include "api/functions.h"
#include "base/text.h"
#include "nodes/builtin.h"
#include "value/number.h"

FlowEngine flow_engine_new(FlowHost *host)
{
    return (FlowEngine){.host = host, .types = flow_node_types};
}

void flow_engine_free(FlowEngine *engine)
{
    flow_cache_free(&engine->cache);
    flow_parts_forget(engine, 0);
}

const FlowFunction *flow_function_find(const char *name)
{
    for (const FlowFunction *function = flow_functions; function->name != NULL; function++)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

static bool read_json(const FlowHost *host, FlowType type, const FlowDatum *datum,
                      FlowValue **value, FlowError *error)
{
    FlowJsonLimits limits = flow_value_limits(host);

    if (type == FLOW_TYPE_DOCUMENT)
        limits.bytes = (size_t)host->settings->max_document_bytes;
    if (flow_json_parse(datum->text, datum->length, limits, value, error))
        return true;

    /* Of the limits, only that on size has a hint, and it names the setting for values. */
    if (type == FLOW_TYPE_DOCUMENT && error->code == FLOW_ERROR_LIMIT_EXCEEDED &&
        error->hint[0] != '\0')
        return flow_hint(error, "Make it smaller, or raise the setting max_document_bytes.");

    /* PostgreSQL has parsed a jsonb already, so this is SQLite. */
    if (type == FLOW_TYPE_JSON && error->code == FLOW_ERROR_INVALID_JSON)
        return flow_hint(error, "This argument is JSON. To pass plain text, use json_quote().");
    return false;
}

static bool read_text(const FlowHost *host, FlowType type, const FlowDatum *datum,
                      FlowValue **value, FlowError *error)
{
    if (type == FLOW_TYPE_JSON || type == FLOW_TYPE_DOCUMENT)
        return read_json(host, type, datum, value, error);
    if (type == FLOW_TYPE_BOOLEAN)
        return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must be true or false");
    if (type != FLOW_TYPE_TEXT)
        return flow_number_parse(datum->text, datum->length, value, error) ||
               flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must be a number");
    if (datum->length > flow_value_limits(host).bytes)
        return flow_json_fail_size(flow_value_limits(host), error);
    if (!flow_text_is_valid(datum->text, datum->length))
        return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must be UTF-8 text without NUL");
    *value = flow_string_new_sized(datum->text, datum->length);
    return true;
}

static bool read_datum(const FlowHost *host, const FlowParameter *parameter, const FlowDatum *datum,
                       FlowValue **value, FlowError *error)
{
    if (datum->is_null)
        return parameter->nullable ||
               flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must not be NULL");
    if (datum->type == FLOW_DATUM_TEXT)
        return read_text(host, parameter->type, datum, value, error);
    if (datum->type == FLOW_DATUM_REAL)
        return flow_number_from_double(datum->real, value, error) ||
               flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must be a finite number");
    *value = flow_int_new(datum->integer);
    return true;
}

/* `datum` is NULL for an argument that was left out. */
static bool read_argument(FlowCall *call, const FlowParameter *parameter, const FlowDatum *datum,
                          const FlowValue **argument, FlowError *error)
{
    FlowValue *value = NULL;
    int64_t integer;

    if (datum == NULL ? !flow_parse_record(parameter->initial, &value, error)
                      : !read_datum(call->host, parameter, datum, &value, error))
        return false;
    *argument = flow_value_keep(call->arena, value);
    if (parameter->type == FLOW_TYPE_BOOLEAN)
    {
        if (!flow_int_get(value, &integer) || (integer != 0 && integer != 1))
            return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must be true or false");
        *argument = flow_value_keep(call->arena, flow_bool_new(integer != 0));
    }
    if (parameter->type == FLOW_TYPE_INTEGER && value != NULL && !flow_int_get(value, &integer))
        return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT, "must be a whole number");
    return true;
}

static bool write_result(FlowCall *call, FlowType type, FlowDatum *datum, FlowError *error)
{
    const FlowValue *value = call->result;

    *datum = (FlowDatum){.type = FLOW_DATUM_INT, .is_null = value == NULL};
    if (value == NULL)
        return true;
    if (type == FLOW_TYPE_BOOLEAN)
        datum->integer = flow_bool_get(value);
    else if (type == FLOW_TYPE_INTEGER)
        flow_int_get(value, &datum->integer);
    else
    {
        datum->type = FLOW_DATUM_TEXT;
        datum->text = flow_string_get(value);
        if (type == FLOW_TYPE_JSON && !flow_write_record(call->arena, value, &datum->text, error))
            return false;
        datum->length = strlen(datum->text);
    }
    return true;
}

bool flow_function_call(const FlowFunction *function, FlowEngine *engine, FlowArena *arena,
                        const FlowDatum *arguments, int count, FlowDatum *result, FlowError *error)
{
    FlowCall call = {.engine = engine, .host = engine->host, .arena = arena};
    const FlowParameter *parameters = function->parameters;
    bool ok;

    for (int i = 0; parameters[i].name != NULL; i++)
        if (!read_argument(&call, &parameters[i], i < count ? &arguments[i] : NULL,
                           &call.arguments[i], error))
            return flow_context(error, "%s(): %s", function->name, parameters[i].name);
    ok = function->body(&call, error);
    flow_value_keep(arena, call.result);
    return ok && write_result(&call, function->result, result, error);
}

int64_t flow_call_integer(const FlowCall *call, int position)
{
    int64_t integer = 0;

    flow_int_get(call->arguments[position], &integer);
    return integer;
}

bool flow_call_name(const FlowCall *call, int position, const char *noun, const char **name,
                    FlowError *error)
{
    if (flow_to_name(call->arguments[position], name, error))
        return true;
    error->code = FLOW_ERROR_INVALID_ARGUMENT;
    return flow_context(error, "the name of the %s", noun);
}

bool flow_call_find_flow(FlowCall *call, const char *name, int64_t version, bool to_start,
                         FlowDefinitionRow *definition, FlowError *error)
{
    return flow_definition_find(call->host, call->arena, call->host->caller(call->host), name,
                                version, to_start, definition, error);
}

static bool check_may_use(FlowCall *call, const FlowInstanceRow *instance, FlowError *error)
{
    return call->host->check_acts_as(call->host, call->host->caller(call->host),
                                     instance->definition.owner, error) ||
           flow_context(error, "instance %" PRId64, instance->id);
}

bool flow_call_peek(FlowCall *call, int64_t id, FlowInstanceRow *instance, FlowError *error)
{
    return flow_instance_peek(call->engine, call->arena, id, instance, error) &&
           check_may_use(call, instance, error);
}

bool flow_call_acquire(FlowCall *call, int64_t id, FlowRun **run, FlowError *error)
{
    if (!flow_run_acquire(call->engine, id, true, flow_pace_inline(call->host), run, error))
        return false;
    return check_may_use(call, &(*run)->instance, error) || flow_run_release(*run, false, error);
}
