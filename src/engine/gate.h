/*
 * Gates: a node's `limit` and a flow's `concurrency`, shared by all instances.
 *
 * Whoever holds a gate's lock may let paths pass. No counter is kept: those who have
 * passed are the pending jobs that name the gate, so a place cannot outlive its job. A path that
 * finds the gate free passes at once. Otherwise, and also if another transaction has the lock, its
 * job waits there, and a worker lets it pass in its turn.
 *
 * A transaction that adds a waiter or frees a place also adds a nudge, a row that asks a worker to
 * look at the gate. The worker sees the nudge only together with what it is about, so of a waiter
 * and a freed place that commit in either order, neither is missed.
 */
#ifndef FLOW_ENGINE_GATE_H
#define FLOW_ENGINE_GATE_H

#include "engine/path.h"

#define FLOW_GATES ((FlowQueueId){FLOW_LANE_GATES, 0})

/* Have the path pass its node's gate, if it has one; or else wait there. */
bool flow_gate_approach(FlowPath *path, bool *has_passed, FlowError *error);

/* A waiting job's state tells the worker the limit, so that it needs no graph. */
void flow_gate_record(const FlowLimit *limit, FlowValue *record);

bool flow_gate_nudge(FlowHost *host, const char *gate, FlowTime at, FlowError *error);

/* A worker's part: follow some of the nudges that are due from `*from` on, and move that on. */
bool flow_gates_follow_nudges(FlowHost *host, FlowTime *from, FlowError *error);

#endif
