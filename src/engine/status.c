#include "engine/status.h"

#include "base/text.h"

const char *const flow_status_names[] = {
    [FLOW_RESOLVED] = "resolved",   [FLOW_FAILED] = "failed",     [FLOW_ERRORED] = "error",
    [FLOW_TIMED_OUT] = "timed_out", [FLOW_CANCELED] = "canceled", [FLOW_REJECTED] = "rejected",
    [FLOW_PENDING] = "pending",     [FLOW_QUEUED] = "queued",     [FLOW_WAITING] = "waiting",
    [FLOW_PAUSED] = "paused",       [FLOW_UNDOING] = "undoing",   NULL,
};

FlowStatus flow_status_find(const char *name)
{
    return (FlowStatus)flow_text_index(flow_status_names, name);
}
