/*
 * Callback URLs. A token is INSTANCE-NODE-ROUND-VISIT-SIGNATURE: it names one visit to one node,
 * and is signed with the instance's random value, so it needs no row until it is used.
 */
#ifndef FLOW_ENGINE_CALLBACK_H
#define FLOW_ENGINE_CALLBACK_H

#include "engine/run.h"

#define FLOW_CALLBACK_PATH "/callbacks/"

typedef struct FlowToken
{
    int64_t instance_id;
    size_t node_index;
    char topic[128]; /* all but the signature */
    const char *signature;
} FlowToken;

/* The topic of the path's visit, in the run's arena. */
const char *flow_callback_topic(FlowPath *path);

/* The URL of the visit to `node` that is coming or under way. */
bool flow_callback_url(FlowPath *path, const FlowNode *node, FlowValue **url, FlowError *error);

/* The path's visit has ended: the next one to its node gets another URL. */
void flow_callback_retire(FlowPath *path);

/* Take a token apart, if `text` has the shape of one. The signature is borrowed. */
bool flow_token_parse(const char *text, FlowToken *token);

bool flow_token_is_genuine(const FlowToken *token, const FlowInstanceRow *instance);

#endif
