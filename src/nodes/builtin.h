/*
 * The built-in node types, each in a file of its name.
 */
#ifndef FLOW_NODES_BUILTIN_H
#define FLOW_NODES_BUILTIN_H

#include "engine/convert.h"
#include "engine/path.h"

extern const FlowNodeType flow_node_calculate;
extern const FlowNodeType flow_node_delay;
extern const FlowNodeType flow_node_end;
extern const FlowNodeType flow_node_flow;
extern const FlowNodeType flow_node_http;
extern const FlowNodeType flow_node_if;
extern const FlowNodeType flow_node_input;
extern const FlowNodeType flow_node_loop;
extern const FlowNodeType flow_node_manual;
extern const FlowNodeType flow_node_output;
extern const FlowNodeType flow_node_parallel;
extern const FlowNodeType flow_node_set;
extern const FlowNodeType flow_node_signal;
extern const FlowNodeType flow_node_sql;
extern const FlowNodeType flow_node_switch;
extern const FlowNodeType flow_node_task;
extern const FlowNodeType flow_node_wait;
extern const FlowNodeType flow_node_webhook;

/* All of them; ends in NULL. */
extern const FlowNodeType *const flow_node_types[];

/* A webhook's `auth`, or NULL. */
const FlowExpr *flow_webhook_auth(const FlowNode *node);

/* Answer at a manual node. `*counted` is false if the assignee had answered before. */
bool flow_manual_answer(FlowPath *path, const char *assignee, bool approved,
                        const FlowValue *values, bool *counted, FlowError *error);

#endif
