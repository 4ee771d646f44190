#include "engine/status.h"

#include <stddef.h>

const char *const flow_status_names[] = {
    [FLOW_RESOLVED] = "resolved", [FLOW_FAILED] = "failed",
    [FLOW_ERRORED] = "error",     [FLOW_TIMED_OUT] = "timed_out",
    [FLOW_CANCELED] = "canceled", [FLOW_REJECTED] = "rejected",
    [FLOW_PENDING] = "pending",   [FLOW_QUEUED] = "queued",
    [FLOW_WAITING] = "waiting",   NULL,
};
