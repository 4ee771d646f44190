#include "api/inbound.h"

#include <string.h>

#include "base/text.h"
#include "engine/callback.h"
#include "engine/inbox.h"
#include "engine/orders.h"
#include "engine/path.h"
#include "nodes/builtin.h"
#include "nodes/http_message.h"

/* Until the flow waits, `valid` cannot tell which of a visit's calls it will take. */
#define MAX_EARLY_CALLS 100

typedef struct Callback
{
    FlowToken token;
    FlowValue *request;
    FlowAnswer *answer;
} Callback;

/* Always true. */
static bool answer_with(FlowAnswer *answer, int status, const char *message)
{
    answer->status = status;
    flow_value_replace(&answer->body, flow_object_new());
    flow_object_set(answer->body, status < 400 ? "status" : "error", flow_string_new(message));
    return true;
}

static bool add_body(FlowValue *request, const FlowHttpContent *content, FlowJsonLimits limits,
                     FlowError *error)
{
    FlowValue *text;
    FlowValue *body;

    if (!flow_http_body_text(content, &text, error))
        return false;
    flow_object_set(request, "raw_body", text);
    if (!flow_http_body_value(content, text, limits, &body, error))
        return false;
    flow_object_set(request, "body", body);
    return true;
}

static bool describe_request(FlowValue *request, const FlowNetEvent *call, FlowJsonLimits limits,
                             FlowError *error)
{
    FlowValue *query = flow_object_new();

    flow_object_set(request, "method", flow_string_new(call->method));
    flow_object_set(request, "headers", flow_http_headers_new(&call->content));
    flow_object_set(request, "query", query);
    for (size_t i = 0; i < call->query_count; i++)
        if (!flow_http_add_field(query, call->query[i].name, call->query[i].value, error))
            return false;
    return add_body(request, &call->content, limits, error) &&
           flow_check_size(request, limits, error);
}

/* Whatever `auth` made of a secret to compare this header with, the header is as good as that. */
static void hide_credentials(FlowSecrets *secrets, const FlowValue *request)
{
    const char *header = flow_member_text(flow_object_get(request, "headers"), "authorization");
    const char *token = header != NULL ? strrchr(header, ' ') : NULL;

    token = token != NULL ? token + 1 : header;
    if (secrets->read != NULL && token != NULL && *token != '\0')
        flow_secrets_set_derived(secrets, token);
}

/* An `auth` that cannot be evaluated, as when a header is missing, is false. */
static bool authenticate(FlowRun *run, Callback *callback, bool *holds, FlowError *error)
{
    const FlowExpr *auth = flow_webhook_auth(&run->graph->nodes[callback->token.node_index]);
    FlowSecrets secrets = {.host = run->host, .owner = run->instance.definition.owner};
    FlowPathScope scope = flow_scope_new(run, NULL);
    bool evaluated;

    *holds = auth == NULL;
    if (auth == NULL)
        return true;
    scope.request = callback->request;
    scope.secrets = &secrets;
    evaluated = flow_expr_test(auth, &scope.base, holds, error);
    *holds = evaluated && *holds;
    hide_credentials(&secrets, callback->request);
    flow_secrets_scrub_members(&secrets, callback->request,
                               FLOW_KEYS("query", "headers", "body", "raw_body"));
    flow_value_release(secrets.read);
    return evaluated || !flow_error_is_fault(error);
}

/* A schema's problems help the caller, while `valid` would show it the flow's own values. */
static bool answer_miss(Callback *callback, const FlowError *error)
{
    return !flow_error_is_fault(error) &&
           answer_with(callback->answer, 422,
                       error->code == FLOW_ERROR_INVALID_INPUT
                           ? error->message
                           : "this is not the call that the flow waits for");
}

static bool keep_for_later(FlowRun *run, Callback *callback, FlowError *error)
{
    const FlowToken *token = &callback->token;
    int64_t earlier = 0;

    if (!flow_node_check_schema(&run->graph->nodes[token->node_index],
                                flow_object_get(callback->request, "body"), NULL, error))
        return answer_miss(callback, error);
    if (run->instance.has_letters &&
        !flow_store_count_letters(run->host, &run->arena, run->instance.id, token->topic, &earlier,
                                  error))
        return false;
    if (earlier > 0 && run->graph->nodes[token->node_index].valid == NULL)
        return answer_with(callback->answer, 200, "duplicate");
    if (earlier >= MAX_EARLY_CALLS)
        return answer_with(callback->answer, 429, "too many calls before the flow waits");
    return flow_inbox_put(run, token->topic, callback->request, error) &&
           answer_with(callback->answer, 202, "accepted");
}

static bool deliver(FlowRun *run, const FlowJobRow *job, Callback *callback, FlowError *error)
{
    FlowOutcome outcome = {.result = callback->request};
    bool is_first;
    FlowPath *path;

    if (!flow_path_load(run, job, &path, error))
        return false;
    if (path->visit.phase != FLOW_PHASE_WAITING)
        return keep_for_later(run, callback, error);
    if (!flow_inbox_check_valid(path, callback->request, error))
        return answer_miss(callback, error);
    return flow_orders_settle(path, &outcome, &is_first, error) &&
           answer_with(callback->answer, is_first ? 202 : 200, is_first ? "accepted" : "duplicate");
}

static bool take_callback(FlowRun *run, Callback *callback, FlowError *error)
{
    bool is_authentic;
    FlowJobRow job;

    if (!authenticate(run, callback, &is_authentic, error))
        return false;
    if (!is_authentic)
        return answer_with(callback->answer, 401, "unauthorized");
    if (!flow_store_last_job(run->host, &run->arena, run->instance.id, callback->token.topic, &job,
                             error))
        return false;
    if (job.id != 0 && job.status == FLOW_PENDING)
        return deliver(run, &job, callback, error);
    if (job.id != 0 && job.status == FLOW_RESOLVED)
        return answer_with(callback->answer, 200, "duplicate");
    if (job.id != 0 || flow_status_is_final(run->instance.status))
        return answer_with(callback->answer, 410, "the flow no longer waits for this call");
    return keep_for_later(run, callback, error);
}

static bool lock_and_take(FlowEngine *engine, bool wait, FlowPace pace, Callback *callback,
                          FlowError *error)
{
    FlowRun *run;

    engine->host->require_durable_commit(engine->host);
    if (!flow_run_acquire(engine, callback->token.instance_id, wait, pace, &run, error))
        return false;
    return run == NULL || flow_run_release(run, take_callback(run, callback, error), error);
}

/* The token is checked without a lock, so that a guess costs one read and holds nobody up. */
static bool find_token(FlowEngine *engine, const char *path, FlowToken *token, bool *found,
                       FlowError *error)
{
    const char *last = strrchr(path, '/');
    size_t length = strlen(FLOW_CALLBACK_PATH);
    FlowArena scratch = {0};
    FlowInstanceRow instance;
    bool peeked;

    *found = false;
    if (last == NULL || (size_t)(last + 1 - path) < length ||
        strncmp(last + 1 - length, FLOW_CALLBACK_PATH, length) != 0 ||
        !flow_token_parse(last + 1, token))
        return true;
    peeked = flow_instance_peek(engine, &scratch, token->instance_id, &instance, error);
    *found = peeked && flow_token_is_genuine(token, &instance);
    flow_arena_free(&scratch);
    return peeked || !flow_error_is_fault(error);
}

/* Link checkers and browsers send HEAD and OPTIONS on their own. */
static bool is_usable_method(const char *method)
{
    return flow_text_index(FLOW_KEYS("GET", "POST", "PUT", "PATCH", "DELETE"), method) >= 0;
}

bool flow_inbound_serve(FlowEngine *engine, const FlowNetEvent *call, bool wait, FlowPace pace,
                        FlowAnswer *answer, FlowError *error)
{
    Callback callback = {.answer = answer};
    bool found;
    bool ok;

    answer->status = 0;
    if (!find_token(engine, call->path, &callback.token, &found, error))
        return false;
    if (!found)
        return answer_with(answer, 404, "not found");
    if (!is_usable_method(call->method))
        return answer_with(answer, 405, "method not allowed");

    callback.request = flow_object_new();
    if (describe_request(callback.request, call, flow_value_limits(engine->host), error))
        ok = lock_and_take(engine, wait, pace, &callback, error);
    else
        ok = answer_with(answer, error->code == FLOW_ERROR_LIMIT_EXCEEDED ? 413 : 400,
                         error->message);
    flow_value_release(callback.request);
    return ok;
}
