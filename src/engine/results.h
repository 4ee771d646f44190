/*
 * The results that a path holds, by their nodes' names. A path sees its own, and behind them those
 * of the paths that opened it.
 */
#ifndef FLOW_ENGINE_RESULTS_H
#define FLOW_ENGINE_RESULTS_H

#include "engine/engine.h"
#include "engine/node_type.h"

/* It starts zeroed. A name is in at most one of the two objects. */
typedef struct FlowResults
{
    FlowValue *values;
    FlowValue *tickets; /* for those that have been moved into parts */
} FlowResults;

void flow_results_set(FlowResults *results, const char *name, const FlowValue *value);
void flow_results_forget(FlowResults *results, const char *name);
void flow_results_free(FlowResults *results);

/* As FlowScope's lookup, from `path` outward. */
FlowLookup flow_results_find(FlowPath *path, const char *name, FlowValue **value, FlowError *error);

/* Move the large ones among `names` (an object) into parts. */
bool flow_results_lighten(FlowRun *run, FlowResults *results, const FlowValue *names,
                          FlowError *error);

/* Put those among `names` into a record, except where it has one of that name already. */
void flow_results_save(const FlowResults *results, const FlowValue *names, FlowValue *record);

/* Add a record's, in place of those that have the same names. */
void flow_results_load(FlowResults *results, const FlowValue *record);

#endif
