/*
 * An instance's inbox: letters that came before it could act on them.
 *
 * A signal or a callback that comes before its node waits is kept under that node's topic.
 */
#ifndef FLOW_ENGINE_INBOX_H
#define FLOW_ENGINE_INBOX_H

#include "engine/run.h"

bool flow_inbox_put(FlowRun *run, const char *topic, const FlowValue *payload, FlowError *error);

/* Resolve `outcome` with the oldest valid letter for the path's visit, if there is one. */
bool flow_inbox_take(FlowPath *path, FlowOutcome *outcome, FlowError *error);

/* Test a delivery against the node's `valid`. A miss is FLOW_ERROR_INVALID_VALUE. */
bool flow_inbox_check_valid(FlowPath *path, const FlowValue *value, FlowError *error);

/* Move `letter` on to the next one on its topic, and read it. Its id is 0 after the last. */
bool flow_inbox_read_next(FlowRun *run, FlowLetterRow *letter, FlowValue **payload,
                          FlowError *error);

/* Give `payload` to the first that waits on `topic` and finds it valid; or else keep it. */
bool flow_inbox_deliver(FlowRun *run, const char *topic, const FlowValue *payload, bool *delivered,
                        FlowError *error);

/* The topic of an event, in the run's arena. */
const char *flow_event_topic(FlowRun *run, const char *event);

/*
 * Signal an instance that was acquired. `dedupe_id` may be NULL. `*answer` is "delivered",
 * "queued", "duplicate" or "ended".
 */
bool flow_inbox_signal(FlowRun *run, const char *event, const FlowValue *payload,
                       const char *dedupe_id, const char **answer, FlowError *error);

#endif
