/*
 * Defining flows, and the values that they read.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/functions.h"
#include "value/number.h"

bool flow_api_validate(FlowCall *call, FlowError *error)
{
    FlowGraph *graph;

    call->result = flow_list_new();
    graph = flow_graph_compile(call->host, call->engine->types, call->arguments[0], call->result);
    if (graph != NULL)
        flow_graph_free(graph);
    return true;
}

static bool check_document(FlowCall *call, const FlowValue *document, FlowError *error)
{
    FlowHost *host = call->host;
    FlowGraph *graph = flow_graph_require(host, call->engine->types, document, error);
    bool ok = graph != NULL &&
              (!graph->uses_network || host->check_right(host, FLOW_RIGHT_NETWORK, error));

    if (graph != NULL)
        flow_graph_free(graph);
    return ok;
}

/* A version is its document, run as one role on one search path. */
static bool describe_version(FlowCall *call, const FlowValue *document, FlowDefinitionRow *row,
                             FlowError *error)
{
    FlowBuffer text = {0};
    FlowDigest hash;
    size_t document_start;
    bool ok;

    row->owner = call->host->caller(call->host);
    if (!call->host->search_path(call->host, call->arena, &row->search_path, error))
        return false;
    flow_json_write_string(&text, row->name, strlen(row->name));
    flow_json_write_string(&text, row->search_path, strlen(row->search_path));
    flow_buffer_add_int(&text, row->owner);
    document_start = text.length;
    ok = flow_json_write_sorted(&text, document, FLOW_RECORD_LIMITS, error);
    hash = flow_digest_hash(text.data, text.length);
    flow_arena_defer(call->arena, free, text.data);
    row->hash = flow_arena_strdup(call->arena, hash.text);
    row->document = text.data + document_start;
    return ok;
}

/* Compares what the hash covers rather than the hash: a restore gives roles other numbers. */
static bool is_same_version(FlowCall *call, int64_t id, const FlowDefinitionRow *row, bool *is_same,
                            FlowError *error)
{
    FlowDefinitionRow stored;

    if (!flow_store_get_definition(call->host, call->arena, id, true, &stored, error))
        return false;
    *is_same = stored.owner == row->owner && strcmp(stored.search_path, row->search_path) == 0 &&
               strcmp(stored.document, row->document) == 0;
    return true;
}

static bool add_version(FlowCall *call, FlowDefinitionRow *row, FlowError *error)
{
    FlowHost *host = call->host;
    FlowDefinitionRow latest;
    bool is_same = false;

    if (!flow_store_lock_flow(host, row->name, error) ||
        !flow_store_find_definition(host, call->arena, row->name, 0, &latest, error))
        return false;
    if (latest.id != 0 && (!host->check_acts_as(host, row->owner, latest.owner, error) ||
                           !is_same_version(call, latest.id, row, &is_same, error)))
        return false;
    row->is_disabled = latest.is_disabled;
    row->version = latest.version + !is_same;
    return is_same || flow_store_add_definition(host, row, error);
}

bool flow_api_define(FlowCall *call, FlowError *error)
{
    const FlowValue *document = call->arguments[1];
    FlowDefinitionRow row = {0};

    if (!flow_call_name(call, 0, "flow", &row.name, error))
        return false;
    if (!call->host->check_right(call->host, FLOW_RIGHT_AUTHOR, error) ||
        !check_document(call, document, error) || !describe_version(call, document, &row, error) ||
        !add_version(call, &row, error))
        return flow_context(error, "flow \"%s\"", row.name);
    call->result = flow_int_new(row.version);
    return true;
}

static bool set_value(FlowCall *call, FlowShelf shelf, const char *noun, const char *value,
                      FlowError *error)
{
    FlowHost *host = call->host;
    const char *name;

    return flow_call_name(call, 0, noun, &name, error) &&
           host->check_right(host, FLOW_RIGHT_AUTHOR, error) &&
           flow_store_set_value(host, shelf, host->caller(host), name, value, error);
}

bool flow_api_set_config(FlowCall *call, FlowError *error)
{
    const char *value = NULL;

    return (call->arguments[1] == NULL ||
            flow_write_record(call->arena, call->arguments[1], &value, error)) &&
           set_value(call, FLOW_SHELF_CONFIG, "config value", value, error);
}

bool flow_api_set_secret(FlowCall *call, FlowError *error)
{
    const char *value = flow_string_get(call->arguments[1]);

    if (value == NULL || *value != '\0')
        return set_value(call, FLOW_SHELF_SECRETS, "secret", value, error);
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "a secret must not be empty");
    return flow_hint(error, "Pass NULL to remove one.");
}
