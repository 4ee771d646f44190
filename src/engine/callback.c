#include "engine/callback.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/convert.h"
#include "value/number.h"

/* The path that counts the visits to `node`. A rerun is cut off from those around its loop. */
static FlowPath *find_counter(FlowPath *path, const FlowNode *node)
{
    const FlowRegion *round = flow_node_round(node);

    while (path != NULL && (path->visit.node->region != round || path->kind == FLOW_PATH_RERUN))
        path = path->parent;
    return path;
}

static FlowToken make_token(const FlowPath *counter, const FlowNode *node)
{
    FlowToken token = {0};

    (void)snprintf(token.topic, sizeof(token.topic), "%" PRId64 "-%zu-%" PRId64 "-%" PRId64,
                   counter->run->instance.id, node->index, counter->round_id,
                   flow_member_int(counter->callbacks, node->id, 0) + 1);
    return token;
}

const char *flow_callback_topic(FlowPath *path)
{
    const FlowVisit *visit = &path->visit;
    FlowToken token;

    if (visit->topic != NULL)
        return visit->topic;
    token = make_token(find_counter(path, visit->node), visit->node);
    return flow_arena_strdup(&path->run->arena, token.topic);
}

static bool names_one_host(const char *listen)
{
    return *listen != '\0' && strncmp(listen, "0.0.0.0:", 8) != 0 &&
           strncmp(listen, "[::]:", 5) != 0;
}

static bool add_base_url(FlowBuffer *url, const FlowSettings *settings, FlowError *error)
{
    if (settings->public_url[0] != '\0')
        flow_buffer_add_text(url, settings->public_url);
    else if (names_one_host(settings->listen))
        flow_buffer_printf(url, "http://%s", settings->listen);
    else
    {
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "there is no address for callbacks");
        return flow_hint(error, "Set the setting public_url to the address at which others reach "
                                "the listener or your own server, or listen to one address.");
    }
    if (url->data[url->length - 1] == '/')
        flow_buffer_truncate(url, url->length - 1);
    return true;
}

bool flow_callback_url(FlowPath *path, const FlowNode *node, FlowValue **url, FlowError *error)
{
    const FlowPath *counter = find_counter(path, node);
    FlowBuffer text = {0};
    FlowDigest signature;
    FlowToken token;

    if (counter == NULL)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "no visit to \"%s\" is coming", node->id);
    token = make_token(counter, node);
    if (!add_base_url(&text, path->run->host->settings, error))
        return false;
    signature = flow_run_sign(path->run, token.topic);
    flow_buffer_printf(&text, FLOW_CALLBACK_PATH "%s-%s", token.topic, signature.text);
    *url = flow_string_new(text.data);
    flow_buffer_free(&text);
    return true;
}

/* A visit that flow_retry() has revived has its old URL back, and was counted the first time. */
void flow_callback_retire(FlowPath *path)
{
    const FlowNode *node = path->visit.node;
    FlowPath *counter = find_counter(path, node);
    FlowToken coming = make_token(counter, node);

    path->visit.topic = flow_callback_topic(path);
    if (strcmp(path->visit.topic, coming.topic) != 0)
        return;
    flow_value_replace(&counter->callbacks, flow_object_new_copy(counter->callbacks));
    flow_object_set(counter->callbacks, node->id,
                    flow_int_new(flow_member_int(counter->callbacks, node->id, 0) + 1));
    counter->is_unsaved |= counter->visit.is_stored;
}

bool flow_token_parse(const char *text, FlowToken *token)
{
    const char *last = strrchr(text, '-');
    size_t length = last != NULL ? (size_t)(last - text) : 0;
    char *rest;

    if (length == 0 || length >= sizeof(token->topic) || strspn(text, "0123456789-") < length)
        return false;
    *token = (FlowToken){.signature = last + 1};
    memcpy(token->topic, text, length);
    token->instance_id = strtoll(token->topic, &rest, 10);
    if (*rest != '-')
        return false;
    token->node_index = strtoul(rest + 1, NULL, 10);
    return true;
}

bool flow_token_is_genuine(const FlowToken *token, const FlowInstanceRow *instance)
{
    FlowDigest expected;

    if (instance->salt == NULL)
        return false;
    expected = flow_digest_sign(instance->salt, token->topic);
    return flow_digest_matches(&expected, token->signature);
}
