/*
 * Node types. A type reads a node's data when the flow is compiled, and says what comes of a visit.
 */
#ifndef FLOW_ENGINE_NODE_TYPE_H
#define FLOW_ENGINE_NODE_TYPE_H

#include "engine/graph/builder.h"
#include "engine/status.h"

typedef struct FlowRun FlowRun;
typedef struct FlowPath FlowPath;
typedef struct FlowVisit FlowVisit;
struct FlowBranchEnd;

/* What a pending visit waits for. In the run lane, its node is run again at `until`. */
typedef struct FlowWait
{
    FlowLane lane;
    FlowTime until;    /* in the clock lane, when it resolves by itself; else FLOW_NEVER */
    const char *topic; /* on which deliveries find it; may be NULL; in the run's arena */
    const char *queue; /* in which outside workers find it; likewise */
} FlowWait;

/* It starts zeroed, which is "resolved with null", and owns its values. */
typedef struct FlowOutcome
{
    FlowStatus status;
    FlowValue *result; /* unless it resolved, the error: see flow_outcome_fail() */
    FlowWait wait;     /* if it is pending */

    const char *handle; /* the edge to take; borrowed from the graph */
    bool sets_vars;     /* the result is an object of changes */
    bool sets_output;
    bool ends_instance;

    /* Of a failure. Errors and time-outs are retryable in any case. */
    bool is_retryable;
    FlowDuration retry_after; /* what the other side asked for */
    bool is_in_doubt;         /* the other side may have acted all the same */
    bool was_abandoned;       /* by the outside worker that had it */
    bool is_final;            /* neither a retry nor an edge may handle it */
} FlowOutcome;

struct FlowNodeType
{
    const char *name;
    const char *const *keys; /* of its data; ends in NULL */

    bool can_wait;
    bool takes_results;   /* flow_resume() and flow_fail() may settle it */
    bool takes_callbacks; /* it has a callback URL */
    bool has_rounds;      /* its branches are one, run again and again */
    bool always_chooses;  /* a handle */

    /* Read the builder's fields into `node`, and mainly into its `config`. */
    void (*compile)(FlowBuilder *builder, FlowNode *node);

    /*
     * Visit `path->visit.node`. It may set the visit's `input`, which history shows, and `state`.
     * Returning false with an error that is no fault is the outcome "error".
     */
    bool (*run)(FlowPath *path, FlowOutcome *outcome, FlowError *error);

    /*
     * Only a type that can be slow has this. To have it called on a worker, `run` leaves what it
     * needs in the visit and waits in the slow lane; that is also how such a type obeys
     * `background`. The run is not locked, so that other branches go on meanwhile. `lost` is the
     * time that earlier tries have spent waiting for locks. It may stay pending, for a worker with
     * more patience.
     */
    bool (*work)(FlowRun *run, const FlowVisit *visit, FlowDuration lost, FlowOutcome *outcome,
                 FlowError *error);

    /* Either may be NULL. An attempt has begun to wait; and its job has become final. */
    bool (*waits)(FlowPath *path, FlowError *error);
    bool (*settled)(FlowPath *path, FlowStatus status, FlowError *error);

    /* Only a type that opens branches has these; see fan.h. The outcome starts out as pending. */
    bool (*proceed)(FlowPath *path, FlowOutcome *outcome, FlowError *error);
    bool (*branch_ended)(FlowPath *path, FlowPath *branch, struct FlowBranchEnd end,
                         FlowError *error);
};

/* Make `error` the outcome, and return its JSON form so that details can be added. */
FlowValue *flow_outcome_fail(FlowOutcome *outcome, FlowStatus status, const FlowError *error);

/* Make the error of a `run` or a `work` the outcome. False for a fault, which cannot be one. */
bool flow_outcome_catch(FlowOutcome *outcome, const FlowRun *run, const FlowNode *node,
                        FlowError *error);

/* Name the failure behind this one, unless that is NULL. Its own cause is left out. */
void flow_outcome_set_cause(FlowOutcome *outcome, const FlowValue *cause);

/* The status that a completed failure has. */
FlowStatus flow_failure_status(const FlowValue *failure);

/* Give a failure its status and, if it names none, its node, which may be NULL. */
void flow_outcome_complete(FlowOutcome *outcome, const FlowNode *node);

/*
 * Check a value against the node's `schema`, if it has one. A miss is FLOW_ERROR_INVALID_INPUT, and
 * gives `*problems` to the caller unless that is NULL.
 */
bool flow_node_check_schema(const FlowNode *node, const FlowValue *value, FlowValue **problems,
                            FlowError *error);

/* Wait in the clock lane. Always true. */
bool flow_outcome_wait(FlowOutcome *outcome, FlowTime until, const char *topic);

/* Is this a handle that every node has? */
bool flow_handle_is_reserved(const char *handle);

#endif
