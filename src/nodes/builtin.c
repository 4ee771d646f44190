#include "nodes/builtin.h"

const FlowNodeType *const flow_node_types[] = {
    &flow_node_calculate,
    &flow_node_delay,
    &flow_node_end,
    &flow_node_flow,
    &flow_node_http,
    &flow_node_if,
    &flow_node_input,
    &flow_node_loop,
    &flow_node_manual,
    &flow_node_output,
    &flow_node_parallel,
    &flow_node_set,
    &flow_node_signal,
    &flow_node_sql,
    &flow_node_switch,
    &flow_node_task,
    &flow_node_wait,
    &flow_node_webhook,
    NULL,
};
