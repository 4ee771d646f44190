/*
 * Paths: making and moving them, storing them, and ending their visits.
 */
#ifndef FLOW_ENGINE_PATH_H
#define FLOW_ENGINE_PATH_H

#include "engine/run.h"

/* path.c. The run owns its paths. One is freed only after its children. */
FlowPath *flow_path_new(FlowRun *run, FlowPathKind kind, FlowPath *parent);
void flow_path_free(FlowPath *path);

/* Begin a visit to `node`. */
void flow_path_arrive(FlowPath *path, const FlowNode *node);

/* Put it on top of the run's stack, or take it off. */
void flow_path_make_ready(FlowPath *path);
void flow_path_make_unready(FlowPath *path);

/* Have its job written when the run closes. */
void flow_path_suspend(FlowPath *path, FlowLane lane, FlowTime due_at);

/* Leave it to a worker, which goes on with it no sooner than `at`. */
void flow_path_hand_over(FlowPath *path, FlowTime at);

/* It is waiting for the world, so it and its ancestors are in no cycle that only computes. */
void flow_path_note_waiting(FlowPath *path);

/* The node's `timeout`, or FLOW_NEVER. */
bool flow_path_timeout(FlowPath *path, FlowDuration *timeout, FlowError *error);

/* The path of a job, if that is in memory; and noting that it is. */
FlowPath *flow_path_of_job(const FlowRun *run, int64_t job_id);
void flow_path_set_job(FlowPath *path, int64_t job_id);

/* record.c: a path as a value. */

/* All but what its job's columns hold. With `whole`, it stands without its ancestors. */
bool flow_path_record(FlowPath *path, bool whole, FlowValue **record, FlowError *error);
void flow_path_restore(FlowPath *path, const FlowValue *record);

/* The node type's own part of a record, which lends it. */
FlowValue *flow_record_node_state(const FlowValue *record);

/* Add to `record` the results that `path` sees and that can be read from `node` on. */
bool flow_path_record_results(FlowPath *path, const FlowNode *node, bool whole, FlowValue *record,
                              FlowError *error);

/* A visit in doubt may be revived, and then the two did one thing, which is undone once. */
void flow_visit_name_deed(FlowVisit *visit);

/* A wreck is a path as it failed or was canceled, kept as a part so that it can be tried again. */
bool flow_path_wreck(FlowPath *path, bool whole, int64_t *wreck, FlowError *error);
bool flow_path_revive(FlowRun *run, FlowPathKind kind, FlowPath *parent, int64_t wreck,
                      FlowError *error);

/* The same for the wreck on top of a stack. */
bool flow_path_revive_next(FlowRun *run, FlowPathKind kind, FlowPath *parent, FlowStack *wrecks,
                           FlowError *error);

/* job.c: a path as a row. */

/* The path of a pending job, with its ancestors. It may be in memory already. */
bool flow_path_load(FlowRun *run, const FlowJobRow *job, FlowPath **path, FlowError *error);

/* The same by id; `*path` is NULL if the job is not pending. */
bool flow_path_find(FlowRun *run, int64_t job_id, FlowPath **path, FlowError *error);
bool flow_path_save(FlowPath *path, FlowError *error);

/* Tell whoever is to take up a job, or to let it pass its gate. */
bool flow_job_announce(FlowHost *host, const FlowJobRow *job, FlowError *error);

/* End the attempt: make its job final, if it has one, and let go of what it holds. */
bool flow_path_settle_job(FlowPath *path, const FlowOutcome *outcome, FlowError *error);

/* advance.c. What a worker does with a job whose turn has come. */
bool flow_path_wake(FlowPath *path, FlowError *error);
bool flow_path_time_out(FlowPath *path, FlowError *error);

/* conclude.c. End the attempt with `outcome`, which this takes over, and go on. May free the path.
 */
bool flow_path_conclude(FlowPath *path, FlowOutcome *outcome, FlowError *error);

/* Record the end of the visit, and no more. */
bool flow_path_record_step(FlowPath *path, FlowOutcome *outcome, FlowError *error);

/* Take the edge that follows a visit in FLOW_PHASE_RESOLVED. */
bool flow_path_move_on(FlowPath *path, FlowError *error);

/* retry.c. Have the visit tried again, if its node says so. */
bool flow_path_retry(FlowPath *path, const FlowOutcome *outcome, bool *retried, FlowError *error);

/* cancel.c. Cancel all below `path`. With `leave_wrecks`, they are logged as failed branches. */
bool flow_path_cancel_branches(FlowPath *path, bool leave_wrecks, FlowError *error);

/* Cancel a path that has no parent, with all below it. */
bool flow_path_cancel(FlowPath *path, FlowError *error);

/* Cancel every path but the keeper. With `drain`, wait for what cannot be called back. */
bool flow_run_cancel_paths(FlowRun *run, bool drain, FlowError *error);

/* ending.c. End the instance, after its undos. Takes over `failure`, which is NULL if it resolved.
 */
bool flow_run_end(FlowRun *run, FlowValue *failure, FlowError *error);

/* The same with `error` as the failure of `node`, which may be NULL. */
bool flow_run_end_with(FlowRun *run, FlowStatus status, const FlowNode *node, FlowError *error);

/* The visit has resolved, or may have: note how to undo it, if its node says. */
bool flow_path_note_undo(FlowPath *path, FlowError *error);
void flow_run_note_failed_undo(FlowRun *run, const FlowValue *failure);

/* With nothing ready: begin the next undo, or finish if the instance was only waiting for that. */
bool flow_run_wind_down(FlowRun *run, FlowError *error);

#endif
