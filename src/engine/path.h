/*
 * Paths: moving them between nodes, and between memory and their jobs' rows.
 */
#ifndef FLOW_ENGINE_PATH_H
#define FLOW_ENGINE_PATH_H

#include "engine/run.h"

/* The run owns its paths. */
FlowPath *flow_path_new(FlowRun *run);
void flow_path_free(FlowPath *path);

/* Begin a visit to `node`. */
void flow_path_arrive(FlowPath *path, const FlowNode *node);

/* Put it on top of the run's stack, or take it off. */
void flow_path_make_ready(FlowPath *path);
void flow_path_make_unready(FlowPath *path);

/* Have its job written when the run closes. */
void flow_path_suspend(FlowPath *path, FlowLane lane, FlowTime due_at);

/* Leave a path whose node has not run to a worker, which starts it no sooner than `at`. */
void flow_path_hand_over(FlowPath *path, FlowTime at);

/* The path of a pending job. */
bool flow_path_load(FlowRun *run, const FlowJobRow *job, FlowPath **path, FlowError *error);

bool flow_path_save(FlowPath *path, FlowError *error);

/* Make the visit's job final, if it has one. */
bool flow_path_settle_job(FlowPath *path, FlowStatus status, FlowError *error);

/* What a worker does with a job whose turn has come. */
bool flow_path_wake(FlowPath *path, FlowError *error);

/* End the visit with `outcome`, which this takes over, and move on. May free the path. */
bool flow_path_conclude(FlowPath *path, FlowOutcome *outcome, FlowError *error);

/* End the visit with `outcome`, and the path with it. Frees the path. */
bool flow_path_abandon(FlowPath *path, FlowOutcome *outcome, FlowError *error);

/* A new reference to `failure`, completed with its status and, if it names none, its node. */
FlowValue *flow_failure_complete(const FlowValue *failure, FlowStatus status, const FlowNode *node);

/* The node's `timeout`, or FLOW_NEVER. */
bool flow_path_timeout(FlowPath *path, FlowDuration *timeout, FlowError *error);

/* The node's own part of a job's state, which is borrowed from `record`. */
FlowValue *flow_job_node_state(const FlowValue *record);

#endif
