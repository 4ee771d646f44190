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

/* Test a delivery against the node's `schema` and `valid`. A miss is an error that is no fault. */
bool flow_inbox_check_valid(FlowPath *path, const FlowValue *value, FlowError *error);

/* Move `letter` on to the next one on its topic, and read it. Its id is 0 after the last. */
bool flow_inbox_read_next(FlowRun *run, FlowLetterRow *letter, FlowValue **payload,
                          FlowError *error);

/* Give `payload` to the first that waits on `topic` and finds it valid; or else keep it. */
bool flow_inbox_deliver(FlowRun *run, const char *topic, const FlowValue *payload, bool *delivered,
                        FlowError *error);

/* Remember that something has happened, as a letter that nobody reads. */
bool flow_inbox_note_once(FlowRun *run, const char *topic, bool *is_first, FlowError *error);

/* A topic, in the run's arena; and that of an event. */
const char *flow_topic(FlowRun *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *flow_event_topic(FlowRun *run, const char *event);

/*
 * Signal an instance that was acquired. `dedupe_id` may be NULL. `*answer` is "delivered",
 * "queued", "duplicate" or "ended".
 */
bool flow_inbox_signal(FlowRun *run, const char *event, const FlowValue *payload,
                       const char *dedupe_id, const char **answer, FlowError *error);

#endif
