/*
 * History. The steps of one run are packed into one row, as a JSON list of
 *
 *     [seq, node, type, status, start, duration, output, input, changes, error]
 *
 * without trailing nulls. Both times are in microseconds, the first from the instance's start. The
 * first run puts its list into the instance's own row where it can, so an instance that ends at
 * once is one INSERT. The view flow_steps unpacks both.
 */
#ifndef FLOW_ENGINE_HISTORY_H
#define FLOW_ENGINE_HISTORY_H

#include "engine/run.h"

/*
 * Record the end of a visit. This is also where results are held to the limits on values: for one
 * that is past them, it fails with FLOW_ERROR_LIMIT_EXCEEDED and records nothing.
 */
bool flow_history_add(FlowRun *run, const FlowVisit *visit, const FlowOutcome *outcome,
                      FlowError *error);

/* The run is closing: write what is left, or put it into the instance's row. */
bool flow_history_close(FlowRun *run, FlowError *error);

#endif
