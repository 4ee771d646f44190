/*
 * A worker's agenda: where in each queue there may be work, and the items that it holds.
 */
#ifndef FLOW_WORKER_AGENDA_H
#define FLOW_WORKER_AGENDA_H

#include <sys/queue.h>

#include "api/inbound.h"
#include "base/hash.h"

/* A claimed job, or a call that waits for its answer. */
typedef struct FlowItem
{
    struct FlowQueue *queue;
    int64_t job_id; /* 0 for a call */
    int64_t instance_id;
    int64_t strikes;
    FlowTime taken_at;

    FlowNetEvent *event; /* a response, a failure or a call; NULL until there is one */
    FlowSecrets secrets; /* that went into its request */
    FlowError *failure;  /* why its request was not sent, or its work could not be committed */
    FlowAnswer answer;

    /* See batch.c. */
    bool runs_alone;
    bool has_new_strike;
    bool is_locked_out;
    FlowTime held_up_since; /* its first transient fault, or 0 */
    int rollbacks;
    FlowDuration back_off;
    FlowTime not_before;

    TAILQ_ENTRY(FlowItem) link;
} FlowItem;

TAILQ_HEAD(FlowItems, FlowItem);
typedef struct FlowItems FlowItems;

typedef struct FlowQueue
{
    FlowQueueId id;
    int64_t from;           /* no unclaimed job is known to stand before this turn */
    int64_t held;           /* its items, wherever they are */
    bool is_news;           /* work has been noted in it since someone last looked */
    FlowTime left_until;    /* see slow.c */
    FlowTime resting_until; /* after a claim from it has failed */
    FlowItems ready;        /* those that a batch can take */
    TAILQ_ENTRY(FlowQueue) in_rotation;
    UT_hash_handle hh;
} FlowQueue;

/* The queue of calls, which no job stands in. */
#define FLOW_CALLS ((FlowQueueId){FLOW_LANE_CLOCK, 0})

typedef struct FlowAgenda
{
    FlowQueue *queues;
    TAILQ_HEAD(, FlowQueue) rotation; /* of the queues that have ready items */
    FlowItems in_flight;
    FlowItems postponed;
    FlowTime first_postponed; /* the earliest not_before among those */
    int64_t held;
    int64_t requests_held;
} FlowAgenda;

void flow_agenda_init(FlowAgenda *agenda);

/* Frees the items too, but not their events. */
void flow_agenda_free(FlowAgenda *agenda);

/* Find a queue, or add it. */
FlowQueue *flow_agenda_queue(FlowAgenda *agenda, FlowQueueId id);

/* Note that there is work at that place. */
void flow_agenda_note(FlowAgenda *agenda, FlowWakeup wakeup);

/* Put the queue behind all others, in the order in which they are claimed from. */
void flow_agenda_send_back(FlowAgenda *agenda, FlowQueue *queue);

/* Forget the queues that have nothing in them. */
void flow_agenda_prune(FlowAgenda *agenda);

/* When a queue's first job is due. */
FlowTime flow_queue_due_at(const FlowQueue *queue);

/* A new item is in no list. */
FlowItem *flow_item_new(FlowAgenda *agenda, FlowQueue *queue);
void flow_item_free(FlowAgenda *agenda, FlowItem *item);
void flow_item_set_failure(FlowItem *item, const FlowError *failure);

/* Each of these takes an item that is in no list. */
void flow_agenda_add_ready(FlowAgenda *agenda, FlowItem *item, bool first);
void flow_agenda_postpone(FlowAgenda *agenda, FlowItem *item, FlowTime now);

/* Make the postponed items ready whose time has come. */
void flow_agenda_recall(FlowAgenda *agenda, FlowTime now);

/* Is there an item for that job? It looks at them all. */
bool flow_agenda_has_job(const FlowAgenda *agenda, int64_t job_id);

/* The item whose turn it is, or NULL. */
FlowItem *flow_agenda_peek(const FlowAgenda *agenda);

/* Move that item to `group`, and with it the others in its queue for the same instance. */
void flow_agenda_take(FlowAgenda *agenda, FlowItems *group);

#endif
