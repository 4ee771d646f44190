/*
 * An operator's control of an instance.
 */
#include "api/functions.h"
#include "engine/inbox.h"

bool flow_api_cancel(FlowCall *call, FlowError *error)
{
    int64_t id = flow_call_integer(call, 0);
    FlowRun *run = flow_run_find_open(call->engine, id);
    FlowInstanceRow instance;
    bool has_ended;

    if (run != NULL)
    {
        call->result = flow_bool_new(true);
        return flow_call_peek(call, id, &instance, error) && flow_inbox_order_cancel(run, error);
    }
    if (!flow_call_open(call, id, &run, error))
        return false;
    has_ended = flow_status_is_final(run->instance.status);
    call->result = flow_bool_new(!has_ended);
    return flow_run_close(run, has_ended || flow_run_cancel(run, error), error);
}
