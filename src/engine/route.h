/*
 * Routing: which edge a path takes when its visit has ended.
 */
#ifndef FLOW_ENGINE_ROUTE_H
#define FLOW_ENGINE_ROUTE_H

#include "engine/run.h"

/* After a visit that resolved. `*next` is NULL if the node has no way out. */
bool flow_route(FlowPath *path, const char *handle, const FlowNode **next, FlowError *error);

/* After one that did not. `*next` is NULL if no edge handles the failure. */
bool flow_route_failure(FlowPath *path, FlowStatus status, const FlowNode **next, FlowError *error);

#endif
