#include "engine/node_type.h"

FlowValue *flow_outcome_fail(FlowOutcome *outcome, FlowStatus status, const FlowError *error)
{
    FlowValue *failure = flow_object_new();

    flow_object_set(failure, "code", flow_string_new(flow_error_name(error->code)));
    flow_object_set(failure, "message", flow_string_new(error->message));
    if (error->hint[0] != '\0')
        flow_object_set(failure, "hint", flow_string_new(error->hint));
    if (error->code == FLOW_ERROR_SQL || error->code == FLOW_ERROR_COMMIT_FAILED)
        flow_object_set(failure, "sqlstate", flow_string_new(error->sqlstate));
    flow_value_release(outcome->result);
    *outcome = (FlowOutcome){.status = status, .result = failure};
    return failure;
}

bool flow_outcome_wait(FlowOutcome *outcome, FlowTime until, const char *topic)
{
    outcome->status = FLOW_PENDING;
    outcome->wait = (FlowWait){FLOW_LANE_CLOCK, until, topic};
    return true;
}
