/*
 * http: send a request, and wait for the response.
 *
 * The request is rendered when the node runs, with secrets masked, and is the step's input. A
 * worker sends just that, or, if the node reads secrets, renders it again from frozen values.
 */
#include "nodes/http.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "nodes/builtin.h"
#include "value/number.h"

typedef struct Http
{
    const FlowTemplate *method;
    const FlowTemplate *url;
    const FlowTemplate *query;
    const FlowTemplate *headers;
    const FlowTemplate *body;
    const FlowTemplate *form;
} Http;

static bool check_method(const FlowValue *value, FlowError *error)
{
    const char *method = flow_string_get(value);

    return (method != NULL && *method != '\0' &&
            method[strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")] == '\0') ||
           flow_refuse_value(value, "a method in capitals, such as \"POST\"", error);
}

static bool check_url(const FlowValue *value, FlowError *error)
{
    const char *url = flow_string_get(value);

    return strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0 ||
           strncmp(url, FLOW_SECRET_MASK, strlen(FLOW_SECRET_MASK)) == 0 ||
           flow_refuse_value(value, "a URL that starts with http:// or https://", error);
}

/* Where a secret is masked, its kind is not known yet. */
static bool check_fields(const FlowValue *value, FlowError *error)
{
    const char *text = flow_string_get(value);

    return value == NULL || (text != NULL && strcmp(text, FLOW_SECRET_MASK) == 0) ||
           flow_check_object(value, error);
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Http *config = flow_build_alloc(builder, sizeof(Http));
    FlowValue *url;
    FlowError error;

    config->method = flow_field_checked(builder, "method", FLOW_OPTIONAL, check_method);
    config->url = flow_field_url(builder, "url", FLOW_REQUIRED | FLOW_SEES_SECRETS);
    config->query = flow_field_checked(builder, "query", FLOW_SEES_SECRETS, check_fields);
    config->headers = flow_field_checked(builder, "headers", FLOW_SEES_SECRETS, check_fields);
    config->body = flow_field_template(builder, "body", FLOW_SEES_SECRETS);
    config->form = flow_field_checked(builder, "form", FLOW_SEES_SECRETS, check_fields);
    if (config->url != NULL && flow_template_constant(config->url, &url) && !check_url(url, &error))
        flow_build_error(builder, "url", NULL, "%s", error.message);
    if (config->body != NULL && config->form != NULL)
        flow_build_error(builder, NULL, NULL, "only one of \"body\" and \"form\" can be sent");
    builder->graph->uses_network = true;
    node->config = config;
}

bool flow_http_render(const FlowNode *node, FlowScope *scope, FlowValue **request, FlowError *error)
{
    const Http *config = node->config;
    bool has_body = config->body != NULL || config->form != NULL;

    flow_value_replace(request, flow_object_new());
    flow_object_set(*request, "method", flow_string_new(has_body ? "POST" : "GET"));
    return flow_render_member(scope, request, "method", config->method, check_method, error) &&
           flow_render_member(scope, request, "url", config->url, check_url, error) &&
           flow_render_member(scope, request, "query", config->query, check_fields, error) &&
           flow_render_member(scope, request, "headers", config->headers, check_fields, error) &&
           flow_render_member(scope, request, "body", config->body, NULL, error) &&
           flow_render_member(scope, request, "form", config->form, check_fields, error);
}

static FlowValue *new_idempotency_key(FlowPath *path)
{
    char visit[32];
    FlowDigest key;

    (void)snprintf(visit, sizeof(visit), "request %" PRId64, path->visit.seq);
    key = flow_run_sign(path->run, visit);
    return flow_string_new(key.text);
}

static bool describe_request(FlowPath *path, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowPathScope scope = path->scope;
    FlowValue *frozen = NULL;
    FlowDuration timeout;

    flow_value_replace(&visit->state, NULL);
    if (visit->node->reads_secrets)
        scope.base.notes = flow_run_lend(path->run, flow_object_new());
    if (!flow_http_render(visit->node, &scope.base, &visit->input, error) ||
        !flow_path_timeout(path, &timeout, error) ||
        (visit->node->reads_secrets && !flow_scope_freeze(&scope, visit->node, &frozen, error)))
        return false;
    flow_value_replace(&visit->state, flow_object_new());
    flow_object_set(visit->state, "key", new_idempotency_key(path));
    if (timeout != FLOW_NEVER)
        flow_object_set(visit->state, "timeout", flow_int_new(timeout));
    if (frozen != NULL)
        flow_object_set(visit->state, "frozen", frozen);
    return true;
}

/* Every attempt sends the request of the first: a server may refuse a known key on another. */
static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    if ((path->visit.state == NULL || path->visit.input == NULL) && !describe_request(path, error))
        return false;
    outcome->status = FLOW_PENDING;
    outcome->wait = (FlowWait){.lane = FLOW_LANE_REQUEST, .until = FLOW_NEVER};
    return true;
}

const FlowNodeType flow_node_http = {
    .name = "http",
    .keys = FLOW_KEYS("method", "url", "query", "headers", "body", "form"),
    .can_wait = true,
    .compile = compile,
    .run = run,
};
