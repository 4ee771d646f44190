/*
 * The statuses of steps, jobs and instances.
 */
#ifndef FLOW_ENGINE_STATUS_H
#define FLOW_ENGINE_STATUS_H

#include <stdbool.h>

typedef enum FlowStatus
{
    /* Final. */
    FLOW_RESOLVED,
    FLOW_FAILED,  /* an expected no */
    FLOW_ERRORED, /* something raised */
    FLOW_TIMED_OUT,
    FLOW_CANCELED,
    FLOW_REJECTED, /* a person said no */

    /* Of a step or a job. */
    FLOW_PENDING,

    /* Of an instance. */
    FLOW_QUEUED,
    FLOW_WAITING,
    FLOW_PAUSED,
    FLOW_UNDOING,
} FlowStatus;

/* By status; ends in NULL. */
extern const char *const flow_status_names[];

/* The status that has this name, which the engine wrote itself. */
FlowStatus flow_status_find(const char *name);

static inline bool flow_status_is_final(FlowStatus status)
{
    return status < FLOW_PENDING;
}

#endif
