/*
 * An instance's inbox: letters that came before it could act on them.
 *
 * A delivery that comes before its node waits is kept under that node's topic. So is an order that
 * one of the instance's own `sql` nodes gives: as a row it is undone with the node's other writes,
 * and otherwise obeyed as soon as the node has ended.
 */
#ifndef FLOW_ENGINE_INBOX_H
#define FLOW_ENGINE_INBOX_H

#include "engine/run.h"

bool flow_inbox_put(FlowRun *run, const char *topic, const FlowValue *payload, FlowError *error);

/* Resolve `outcome` with the oldest valid letter for the path's visit, if there is one. */
bool flow_inbox_take(FlowPath *path, FlowOutcome *outcome, FlowError *error);

/* Test a delivery against the node's `valid`. A miss is FLOW_ERROR_INVALID_VALUE. */
bool flow_inbox_check_valid(FlowPath *path, const FlowValue *value, FlowError *error);

bool flow_inbox_order_cancel(FlowRun *run, FlowError *error);
bool flow_inbox_obey_orders(FlowRun *run, FlowError *error);

#endif
