/*
 * A worker's part in an `http` node.
 */
#ifndef FLOW_NODES_HTTP_H
#define FLOW_NODES_HTTP_H

#include "engine/run.h"
#include "net/net.h"

/* Render {method, url, ...} into `*request`, which the caller releases also after a failure. */
bool flow_http_render(const FlowNode *node, FlowScope *scope, FlowValue **request,
                      FlowError *error);

/* Make the request of a claimed job, in `arena`. The secrets that go into it are left in `secrets`.
 */
bool flow_http_prepare(FlowEngine *engine, FlowArena *arena, const FlowJobRow *job,
                       FlowSecrets *secrets, FlowHttpRequest *request, FlowError *error);

/* What comes of a response, or of the failure to get one. None of `secrets` is in it. */
FlowOutcome flow_http_conclude(const FlowNetEvent *event, const FlowSecrets *secrets);

#endif
