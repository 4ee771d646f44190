/*
 * Orders: what an instance is told to do, as values, so that they can wait for their moment.
 *
 * An instance that is closed is opened, obeys, and is closed again. One that is open is in the
 * middle of the node that is calling, so the order goes into its inbox: as a row it is undone with
 * that node's other writes, and otherwise obeyed as soon as the node has ended.
 *
 * Orders between a parent and a child are errands, run after the sender has closed. A chain of any
 * length thus ends in a loop, not in a recursion.
 */
#ifndef FLOW_ENGINE_ORDERS_H
#define FLOW_ENGINE_ORDERS_H

#include "engine/run.h"

/* Orders are stored only within a transaction. */
typedef enum FlowOrder
{
    FLOW_ORDER_CANCEL,
    FLOW_ORDER_PAUSE,
    FLOW_ORDER_UNPAUSE,
    FLOW_ORDER_CALL_OFF,    /* a parent's cancel */
    FLOW_ORDER_SETTLE,      /* job, status, result */
    FLOW_ORDER_SIGNAL,      /* topic, payload */
    FLOW_ORDER_CHILD_ENDED, /* child */
} FlowOrder;

FlowValue *flow_order_new(FlowOrder order);

/* Have a run obey: now, unless one of its nodes is running. Takes over `order`. */
bool flow_orders_give(FlowRun *run, FlowValue *order, FlowError *error);

/* Obey the oldest order in the inbox. */
bool flow_orders_obey_next(FlowRun *run, FlowError *error);

/* Give the order to settle a job. `*is_first` is false if one for that job is in the inbox. */
bool flow_orders_settle(FlowPath *path, const FlowOutcome *outcome, bool *is_first,
                        FlowError *error);

/* Takes over `order`. */
void flow_orders_add_errand(FlowRun *run, int64_t instance_id, FlowValue *order);

/* Run a list of errands, which may be NULL, and those that they lead to. */
bool flow_orders_run_errands(FlowEngine *engine, FlowPace pace, FlowValue *errands,
                             FlowError *error);

/*
 * Get at an instance, whether or not it is open already; and afterwards let go of it. In between,
 * a run that `is_busy` may be read and given orders, and no more.
 */
bool flow_run_acquire(FlowEngine *engine, int64_t id, bool wait, FlowPace pace, FlowRun **run,
                      FlowError *error);
bool flow_run_release(FlowRun *run, bool ok, FlowError *error);

/* Would the order change anything? Only for the first three. */
bool flow_order_applies(const FlowRun *run, FlowOrder order);

/* Keep workers, inside and outside, from the instance's jobs; or give them back. */
bool flow_run_hold_jobs(FlowRun *run, bool held, FlowError *error);

/* The topic on which a `flow` node waits for its child, in the run's arena. */
const char *flow_child_topic(FlowRun *run, int64_t child_id);

/* Add the errand that tells a parent of its child's end. */
void flow_run_report_to_parent(FlowRun *run);

/* What a child that has ended gives the node that waited for it. */
FlowOutcome flow_child_outcome(int64_t child_id, const FlowValue *output, const FlowValue *failure);

#endif
