/*
 * A fan: the branches that one visit to a parallel or a loop opens.
 *
 * The opener stays on the run's stack beneath each branch that it opens, and is put back on it when
 * one ends. Either way its type is then asked to proceed: to open another, to wait, or to end.
 */
#ifndef FLOW_ENGINE_FAN_H
#define FLOW_ENGINE_FAN_H

#include "engine/path.h"

typedef struct FlowFan
{
    int64_t count; /* of the branches to open; -1 if that is not known */
    int64_t opened;
    int64_t running;
    int64_t done;
    int64_t failed;
    int64_t weight;     /* of the results that have been collected */
    bool is_closed;     /* no new branch is to be opened */
    FlowValue *verdict; /* the failure that the opener is to end with, once that is decided */

    FlowStack items;  /* for the branches not yet opened */
    FlowStack log;    /* of those that have ended */
    FlowStack reruns; /* the wrecks of those to open again */

    bool needs_worker; /* it would have opened another, but the run may not go on */
} FlowFan;

/* What the log says of a branch. */
typedef struct FlowBranchEnd
{
    int64_t branch;
    FlowStatus status;
    const FlowValue *result;
    const FlowValue *record; /* may hold results, for flow_results_load() */
    int64_t wreck;           /* 0 if it resolved */
} FlowBranchEnd;

/* Give the visit a fan, and have it proceed. Always true. */
bool flow_fan_begin(FlowPath *path, int64_t count, FlowOutcome *outcome);
void flow_fan_free(FlowFan *fan);

/* Ask before each of the next two. */
bool flow_fan_may_open(FlowPath *path);

/* Open the next branch, behind `edge`. NULL if that has no nodes, and so is done already. */
FlowPath *flow_fan_open(FlowPath *path, const FlowEdge *edge);

/* Open the first of the reruns. */
bool flow_fan_reopen(FlowPath *path, FlowError *error);

void flow_fan_log(FlowFan *fan, FlowBranchEnd end);

/* Call `visit` for each entry of the log, the newest first. */
typedef void (*FlowLogVisitor)(void *context, FlowBranchEnd end);
bool flow_fan_read_log(FlowPath *path, FlowLogVisitor visit, void *context, FlowError *error);

/* Make the failed and the canceled branches reruns, as if they had not ended. */
bool flow_fan_rewind(FlowPath *path, FlowError *error);

/* End with the verdict. Always true. */
bool flow_fan_pronounce(const FlowFan *fan, FlowOutcome *outcome);

bool flow_fan_save(FlowRun *run, FlowFan *fan, FlowValue *record, FlowError *error);

/* NULL if the record has none. */
FlowFan *flow_fan_load(const FlowValue *record);

#endif
