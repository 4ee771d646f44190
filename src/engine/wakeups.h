/*
 * Queues and wake-ups.
 *
 * A job that needs a worker stands in one queue: that of its lane and its flow's version. Workers
 * serve the queues in rotation, so one flow's backlog does not hold up another's work.
 *
 * A wake-up tells a worker where in a queue a commit has put work, so that it need not look through
 * what it has already passed. Wake-ups are hints: a worker that loses one finds the job in its next
 * sweep.
 */
#ifndef FLOW_ENGINE_WAKEUPS_H
#define FLOW_ENGINE_WAKEUPS_H

#include "base/clock.h"

/* These numbers are stored. */
typedef enum FlowLane
{
    FLOW_LANE_CLOCK = 0,   /* waits for a time, or for an event until a time */
    FLOW_LANE_REQUEST = 1, /* a request to send */
    FLOW_LANE_RUN = 2,     /* a path to carry on */
    FLOW_LANE_SLOW = 3,    /* a node's work that may take long */
    FLOW_LANE_GATES = 4,   /* holds no jobs, but the times to look at gates; see gate.h */
} FlowLane;

#define FLOW_LANE_BIT(lane) (1U << (lane))
#define FLOW_ALL_LANES (FLOW_LANE_BIT(FLOW_LANE_GATES + 1) - 1)

typedef struct FlowQueueId
{
    int32_t lane;
    int32_t definition_id;
} FlowQueueId;

typedef struct FlowWakeup
{
    FlowQueueId queue;
    int64_t turn; /* a place in the queue; in the clock lane, a time */
} FlowWakeup;

/* Of fixed size and free of pointers, so that it can lie in shared memory. Starts zeroed. */
typedef struct FlowWakeups
{
    FlowWakeup items[6];
    uint8_t count;
    uint8_t lanes;   /* a bit for each lane that has work */
    bool overflowed; /* the items do not tell all: sweep */
} FlowWakeups;

void flow_wakeups_add(FlowWakeups *wakeups, FlowWakeup wakeup);

/* Add those of `from` that concern `lanes`, and return whether there were any. */
bool flow_wakeups_merge(FlowWakeups *wakeups, const FlowWakeups *from, unsigned lanes);

#endif
