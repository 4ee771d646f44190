/*
 * Node types. A type reads a node's data when the flow is compiled, and says what comes of a visit.
 */
#ifndef FLOW_ENGINE_NODE_TYPE_H
#define FLOW_ENGINE_NODE_TYPE_H

#include "engine/graph/builder.h"
#include "engine/status.h"

typedef struct FlowPath FlowPath;

/* What a pending visit waits for. */
typedef struct FlowWait
{
    FlowLane lane;
    FlowTime until;    /* in the clock lane, when it resolves by itself; else FLOW_NEVER */
    const char *topic; /* on which deliveries find it; may be NULL; in the run's arena */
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
    bool postponed; /* the node did nothing, and asks to run again where it may take long */
} FlowOutcome;

struct FlowNodeType
{
    const char *name;
    const char *const *keys; /* of its data; ends in NULL */

    bool can_wait;
    bool can_be_slow;     /* it may keep a worker busy for long */
    bool takes_results;   /* flow_resume() and flow_fail() may settle it */
    bool takes_callbacks; /* it has a callback URL */
    bool always_chooses;  /* a handle */

    /* Read the builder's fields into `node`, and mainly into its `config`. */
    void (*compile)(FlowBuilder *builder, FlowNode *node);

    /*
     * Visit `path->visit.node`. It may set the visit's `input`, which history shows, and `state`.
     * Returning false with an error that is no fault is the outcome "error".
     */
    bool (*run)(FlowPath *path, FlowOutcome *outcome, FlowError *error);
};

/* Make `error` the outcome, and return its JSON form so that details can be added. */
FlowValue *flow_outcome_fail(FlowOutcome *outcome, FlowStatus status, const FlowError *error);

/* Wait in the clock lane. Always true. */
bool flow_outcome_wait(FlowOutcome *outcome, FlowTime until, const char *topic);

/* Is this a handle that every node has? */
bool flow_handle_is_reserved(const char *handle);

#endif
