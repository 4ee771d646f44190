/*
 * Reading jobs, for the files of the store.
 *
 * A job stands in its queue while it has a turn and no worker. Settling clears all that an index
 * asks for, so the indexes that workers read hold no finished work.
 */
#ifndef FLOW_ENGINE_STORE_JOBS_H
#define FLOW_ENGINE_STORE_JOBS_H

#include "engine/store/sql.h"

/* The input and the state, or two nulls, must follow. */
#define JOB_COLUMNS                                                                                \
    "id, instance_id, definition_id, parent_id, node, status, seq, attempt, started_at, topic, "   \
    "lane, due_at, deadline, turn, coalesce(worker, -1), was_claimed, strikes, gate, gate_turn, "  \
    "queue, lease, held"

#define IN_A_QUEUE "turn IS NOT NULL AND worker IS NULL AND held = 0"

void flow_store_read_jobs(const FlowRows *rows, FlowJobRows *jobs);
void flow_store_read_only_job(const FlowRows *rows, FlowJobRow *row);

#endif
