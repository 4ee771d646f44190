#include "engine/node_type.h"

#include "engine/run.h"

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

bool flow_outcome_catch(FlowOutcome *outcome, const FlowRun *run, const FlowNode *node,
                        FlowError *error)
{
    if (flow_error_is_fault(error))
    {
        flow_value_replace(&outcome->result, NULL);
        return flow_context(error, "flow \"%s\": node \"%s\"", run->version->flow, node->id);
    }
    flow_outcome_fail(outcome, error->code == FLOW_ERROR_TIMEOUT ? FLOW_TIMED_OUT : FLOW_ERRORED,
                      error);
    return true;
}

void flow_outcome_set_cause(FlowOutcome *outcome, const FlowValue *cause)
{
    FlowValue *copy;

    if (cause == NULL)
        return;
    copy = flow_object_new_copy(cause);
    flow_object_remove(copy, "cause");
    flow_object_set(outcome->result, "cause", copy);
}

FlowStatus flow_failure_status(const FlowValue *failure)
{
    return flow_status_find(flow_member_text(failure, "status"));
}

void flow_outcome_complete(FlowOutcome *outcome, const FlowNode *node)
{
    FlowValue *complete;

    if (outcome->status == FLOW_RESOLVED)
        return;
    complete = flow_object_new_copy(outcome->result);
    flow_object_set(complete, "status", flow_string_new(flow_status_names[outcome->status]));
    if (!flow_object_find(complete, "node", NULL))
        flow_object_set(complete, "node", flow_string_new(node != NULL ? node->id : NULL));
    flow_value_replace(&outcome->result, complete);
}

bool flow_outcome_wait(FlowOutcome *outcome, FlowTime until, const char *topic)
{
    outcome->status = FLOW_PENDING;
    outcome->wait = (FlowWait){.lane = FLOW_LANE_CLOCK, .until = until, .topic = topic};
    return true;
}

bool flow_node_check_schema(const FlowNode *node, const FlowValue *value, FlowValue **problems,
                            FlowError *error)
{
    FlowValue *found = NULL;
    FlowBuffer text = {0};

    if (node->schema != NULL && !flow_schema_check(node->schema, value, &found, error))
        return false;
    if (found == NULL)
        return true;
    for (size_t i = 0; i < flow_list_length(found); i++)
    {
        const char *path = flow_member_text(flow_list_get(found, i), "path");

        flow_buffer_printf(&text, "%s%s %s", i > 0 ? "; " : "", *path != '\0' ? path : "the value",
                           flow_member_text(flow_list_get(found, i), "message"));
    }
    flow_error_set(error, FLOW_ERROR_INVALID_INPUT, "%s", flow_buffer_text(&text));
    flow_buffer_free(&text);
    if (problems != NULL)
        *problems = flow_value_retain(found);
    flow_value_release(found);
    return false;
}
