/*
 * Beginning an instance, and its keeper.
 *
 * A flow's `concurrency` and `timeout` are the `limit` and the `timeout` of a node that users never
 * see. The keeper, a path that stands at that node, passes the flow's gate, begins the main line,
 * and then waits for as long as the instance lasts. A flow with neither key has no keeper.
 */
#ifndef FLOW_ENGINE_KEEPER_H
#define FLOW_ENGINE_KEEPER_H

#include "engine/path.h"

extern const FlowNodeType flow_keeper_type;

/* Begin a queued instance: here if `at` is 0, else on a worker and no sooner than that. */
bool flow_run_launch(FlowRun *run, FlowTime at, FlowError *error);

/* Bring the keeper into memory, if there is one. */
bool flow_keeper_load(FlowRun *run, FlowError *error);

/* The instance is undoing: it keeps its place at the gate, and has no deadline. */
void flow_keeper_stand_by(FlowRun *run);
bool flow_keeper_dismiss(FlowRun *run, FlowError *error);

/* Why flow_retry() cannot go on with an instance that has ended, or NULL. */
const char *flow_run_refuses_retry(const FlowRun *run);
bool flow_run_retry(FlowRun *run, FlowError *error);

#endif
