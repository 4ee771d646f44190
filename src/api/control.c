/*
 * An operator's control of instances and of flows.
 */
#include <inttypes.h>

#include "api/functions.h"
#include "engine/keeper.h"

static bool give_order(FlowCall *call, FlowOrder order, FlowError *error)
{
    FlowRun *run;
    bool applies;

    if (!flow_call_acquire(call, flow_call_integer(call, 0), &run, error))
        return false;
    if (order == FLOW_ORDER_PAUSE && run->pace.must_finish)
        return flow_run_release(
            run,
            flow_fail(error, FLOW_ERROR_WRONG_STATE,
                      "an instance that must end within its call cannot be paused"),
            error);
    applies = flow_order_applies(run, order);
    call->result = flow_bool_new(applies);
    return flow_run_release(run, !applies || flow_orders_give(run, flow_order_new(order), error),
                            error);
}

bool flow_api_cancel(FlowCall *call, FlowError *error)
{
    return give_order(call, FLOW_ORDER_CANCEL, error);
}

bool flow_api_pause(FlowCall *call, FlowError *error)
{
    return give_order(call, FLOW_ORDER_PAUSE, error);
}

bool flow_api_unpause(FlowCall *call, FlowError *error)
{
    return give_order(call, FLOW_ORDER_UNPAUSE, error);
}

bool flow_api_retry(FlowCall *call, FlowError *error)
{
    const char *refusal;
    FlowRun *run;

    if (!flow_call_acquire(call, flow_call_integer(call, 0), &run, error))
        return false;
    call->result = flow_bool_new(true);
    if ((refusal = flow_run_refuses_retry(run)) == NULL)
        return flow_run_release(run, flow_run_retry(run, error), error);
    flow_error_set(error, FLOW_ERROR_WRONG_STATE,
                   "flow \"%s\": instance %" PRId64 " cannot be retried: %s", run->version->flow,
                   run->instance.id, refusal);
    if (flow_status_is_final(run->instance.status))
        flow_error_set_hint(error, "Start a new instance.");
    return flow_run_release(run, false, error);
}

/* Lock the flow in the first argument against other changes, and find its latest version. */
static bool lock_flow(FlowCall *call, const char **name, FlowDefinitionRow *latest,
                      FlowError *error)
{
    return flow_call_name(call, 0, "flow", name, error) &&
           flow_call_find_flow(call, *name, 0, false, latest, error) &&
           flow_store_lock_flow(call->host, *name, error) &&
           flow_call_find_flow(call, *name, 0, false, latest, error);
}

static bool set_disabled(FlowCall *call, bool disabled, FlowError *error)
{
    FlowDefinitionRow latest;
    const char *name;

    if (!lock_flow(call, &name, &latest, error))
        return false;
    call->result = flow_bool_new(latest.is_disabled != disabled);
    return latest.is_disabled == disabled ||
           flow_store_set_disabled(call->host, name, disabled, error);
}

bool flow_api_disable(FlowCall *call, FlowError *error)
{
    return set_disabled(call, true, error);
}

bool flow_api_enable(FlowCall *call, FlowError *error)
{
    return set_disabled(call, false, error);
}

static bool check_can_drop(FlowCall *call, const char *name, FlowError *error)
{
    int64_t unfinished;

    if (call->engine->innermost != NULL)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "a sql node cannot drop a flow");
    if (call->host->has_fixed_snapshot(call->host))
    {
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "this transaction could miss an instance");
        return flow_hint(error, "Call flow_drop() at the isolation level READ COMMITTED.");
    }
    if (!call->host->hold_flow(call->host, name, true, error) ||
        !flow_store_count_unfinished(call->host, call->arena, name, &unfinished, error))
        return false;
    if (unfinished == 0)
        return true;
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "%" PRId64 " of its instances %s not finished",
                   unfinished, unfinished == 1 ? "has" : "have");
    return flow_hint(error, "Disable it with flow_disable(), and let them end or cancel them.");
}

bool flow_api_drop(FlowCall *call, FlowError *error)
{
    FlowDefinitionRow definition;
    const char *name;

    if (!lock_flow(call, &name, &definition, error))
        return false;

    /* Earlier versions may be other roles'. */
    for (int64_t version = definition.version - 1; version > 0; version--)
        if (!flow_call_find_flow(call, name, version, false, &definition, error))
            return false;
    if (!check_can_drop(call, name, error))
        return flow_context(error, "flow \"%s\" cannot be dropped", name);
    return flow_store_remove_flow(call->host, name, error);
}
