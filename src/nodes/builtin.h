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
extern const FlowNodeType flow_node_http;
extern const FlowNodeType flow_node_if;
extern const FlowNodeType flow_node_output;
extern const FlowNodeType flow_node_set;
extern const FlowNodeType flow_node_sql;
extern const FlowNodeType flow_node_switch;
extern const FlowNodeType flow_node_wait;
extern const FlowNodeType flow_node_webhook;

/* All of them; ends in NULL. */
extern const FlowNodeType *const flow_node_types[];

#define FLOW_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A webhook's `auth`, or NULL. */
const FlowExpr *flow_webhook_auth(const FlowNode *node);

#endif
