/*
 * Looking at instances and at the workers. Nothing here locks or writes.
 */
#include <inttypes.h>

#include "api/functions.h"
#include "value/number.h"

#define LONGEST_POLL (50 * FLOW_MILLISECOND)

bool flow_api_status(FlowCall *call, FlowError *error)
{
    FlowInstanceRow instance;

    if (call->arguments[0] == NULL)
        return true;
    if (!flow_call_peek(call, flow_call_integer(call, 0), &instance, error))
        return false;
    call->result = flow_string_new(flow_status_names[instance.status]);
    return true;
}

bool flow_api_output(FlowCall *call, FlowError *error)
{
    int64_t id = flow_call_integer(call, 0);
    const FlowRun *run = flow_run_find_open(call->engine, id);
    FlowInstanceRow instance;
    const char *output;
    const char *failure;

    if (call->arguments[0] == NULL)
        return true;
    if (!flow_call_peek(call, id, &instance, error))
        return false;
    if (run != NULL && run->output_changed)
    {
        call->result = flow_value_retain(run->output);
        return true;
    }
    return flow_store_get_outcome(call->host, call->arena, id, &output, &failure, error) &&
           flow_parse_record(output, &call->result, error);
}

bool flow_api_find(FlowCall *call, FlowError *error)
{
    const char *key = flow_string_get(call->arguments[1]);
    FlowDefinitionRow definition;
    const char *name;
    int64_t id = 0;

    if (!flow_call_name(call, 0, "flow", &name, error) ||
        !flow_call_find_flow(call, name, 0, false, &definition, error))
        return false;
    if (key != NULL && *key == '\0')
        return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT,
                         "flow \"%s\": the key must not be empty", name);
    if (key != NULL && !flow_store_find_key(call->host, call->arena, name, key, &id, error))
        return false;
    call->result = id != 0 ? flow_int_new(id) : NULL;
    return true;
}

static bool check_can_await(FlowCall *call, int64_t id, FlowError *error)
{
    if (call->engine->innermost == NULL)
        return call->host->check_can_await(call->host, id, error) ||
               flow_context(error, "cannot await instance %" PRId64, id);
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "a sql node cannot await an instance");
    return flow_hint(error, "Its transaction would block the workers.");
}

static bool poll_status(FlowCall *call, int64_t id, FlowStatus *status, FlowError *error)
{
    FlowArena scratch = {0};
    FlowInstanceRow instance = {0};
    bool ok = flow_instance_peek(call->engine, &scratch, id, &instance, error);

    *status = instance.status;
    flow_arena_free(&scratch);
    return ok;
}

/* Looks again after a quarter of the time waited so far, so a quick flow is seen quickly. */
bool flow_api_await(FlowCall *call, FlowError *error)
{
    FlowHost *host = call->host;
    int64_t id = flow_call_integer(call, 0);
    FlowTime began = host->now(host);
    FlowInstanceRow instance;
    FlowDuration patience;

    if (!flow_to_duration(call->arguments[1], &patience, error))
        return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT,
                         "flow_await(): seconds: must be from zero to 100 years");
    if (!flow_call_peek(call, id, &instance, error) ||
        (!flow_status_is_final(instance.status) && !check_can_await(call, id, error)))
        return false;
    while (!flow_status_is_final(instance.status))
    {
        FlowDuration waited = host->now(host) - began;
        FlowDuration pause = flow_min(flow_max(waited / 4, FLOW_MILLISECOND), LONGEST_POLL);

        if (waited >= patience)
            break;
        if (!host->sleep(host, flow_min(pause, patience - waited), error) ||
            !poll_status(call, id, &instance.status, error))
            return false;
    }
    call->result = flow_string_new(flow_status_names[instance.status]);
    return true;
}

bool flow_api_health(FlowCall *call, FlowError *error)
{
    FlowHost *host = call->host;
    FlowBacklog backlog;

    if (!flow_store_get_backlog(host, call->arena, host->now(host), &backlog, error))
        return false;
    call->result = flow_object_new();
    flow_object_set(call->result, "version", flow_string_new(FLOW_VERSION));
    flow_object_set(call->result, "backlog", flow_int_new(backlog.due));
    flow_object_set(call->result, "running", flow_int_new(backlog.running));
    flow_object_set(call->result, "oldest_due_at",
                    backlog.oldest_due_at != FLOW_NEVER ? flow_time_new(backlog.oldest_due_at)
                                                        : NULL);
    return host->describe_workers(host, call->result, error);
}
