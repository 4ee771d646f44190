/*
 * From an `http` node's job to the bytes that are sent.
 */
#include <stdlib.h>
#include <string.h>

#include "engine/convert.h"
#include "engine/path.h"
#include "net/url.h"
#include "nodes/http.h"
#include "nodes/http_message.h"

#define DEFAULT_TIMEOUT (30 * FLOW_SECOND)

/* A password in a URL goes out in base64, and a server may echo that. */
static void hide_credentials(FlowSecrets *secrets, const char *text)
{
    FlowBuffer token = {0};
    FlowError ignored;
    FlowUrl url;

    if (secrets->read == NULL || strchr(text, '@') == NULL ||
        !flow_url_parse(&url, NULL, text, &ignored))
        return;
    flow_url_write_basic_token(&url, &token);
    if (token.length > 0)
        flow_secrets_set_derived(secrets, token.data);
    flow_buffer_free(&token);
    flow_url_free(&url);
}

static bool render_with_secrets(FlowEngine *engine, FlowArena *arena, const FlowJobRow *job,
                                const FlowValue *frozen, FlowSecrets *secrets, FlowValue **request,
                                FlowError *error)
{
    FlowThawedScope scope = flow_scope_thaw(frozen, secrets);
    const FlowVersion *version;
    FlowDefinitionRow definition;

    if (!flow_store_get_definition(engine->host, arena, job->definition_id, false, &definition,
                                   error) ||
        !flow_cache_get(engine, &definition, arena, &version, error))
        return false;
    secrets->owner = definition.owner;
    if (flow_http_render(flow_graph_find_id(version->graph, job->node), &scope.base, request,
                         error))
    {
        hide_credentials(secrets, flow_member_text(*request, "url"));
        return true;
    }

    /* A refusal quotes the value that it refuses, perhaps only a part of a secret. */
    if (error->code == FLOW_ERROR_INVALID_VALUE)
        flow_error_set(error, error->code, "with its secrets filled in, the request is not valid");
    return false;
}

static bool make_url(FlowArena *arena, const FlowValue *rendered, const char **result,
                     FlowError *error)
{
    const char *base = flow_member_text(rendered, "url");
    size_t length = strcspn(base, "#");
    FlowBuffer query = {0};
    FlowBuffer url = {0};
    bool ok = flow_http_write_fields(&query, flow_object_get(rendered, "query"), error);

    flow_buffer_add(&url, base, length);
    if (query.length > 0)
        flow_buffer_printf(&url, "%c%s", memchr(base, '?', length) ? '&' : '?', query.data);
    flow_buffer_free(&query);
    flow_arena_defer(arena, free, url.data);
    *result = url.data;
    return ok;
}

/* A string goes out as it is only when the user names a type other than JSON. */
static bool write_body(FlowBuffer *out, const FlowValue *rendered, const char **type,
                       FlowError *error)
{
    FlowValue *body;

    if (flow_object_find(rendered, "form", &body))
    {
        *type = "application/x-www-form-urlencoded";
        return flow_http_write_fields(out, body, error);
    }
    if (!flow_object_find(rendered, "body", &body))
        return true;
    if (*type != NULL && !flow_http_type_is_json(*type))
        return flow_json_write_as_text(out, body, FLOW_RECORD_LIMITS, error);
    *type = "application/json";
    return flow_json_write_sorted(out, body, FLOW_RECORD_LIMITS, error);
}

static bool make_content(FlowArena *arena, const FlowValue *rendered, const char *key,
                         FlowHttpContent *content, FlowError *error)
{
    FlowBuffer body = {0};
    FlowHeader *headers;
    const char *type;
    bool ok;

    if (!flow_http_make_headers(arena, flow_object_get(rendered, "headers"), 2, &headers,
                                &content->header_count, error))
        return false;
    content->headers = headers;
    type = flow_http_header(content, "content-type");
    ok = write_body(&body, rendered, &type, error);
    flow_arena_defer(arena, free, body.data);
    content->body = body.data;
    content->body_length = body.length;
    if (type != NULL && flow_http_header(content, "content-type") == NULL)
        headers[content->header_count++] = (FlowHeader){"Content-Type", type};
    if (flow_http_header(content, "idempotency-key") == NULL)
        headers[content->header_count++] = (FlowHeader){"Idempotency-Key", key};
    return ok;
}

bool flow_http_prepare(FlowEngine *engine, FlowArena *arena, const FlowJobRow *job,
                       FlowSecrets *secrets, FlowHttpRequest *request, FlowError *error)
{
    const FlowSettings *settings = engine->host->settings;
    FlowValue *rendered = NULL;
    FlowValue *frozen;
    FlowValue *state;
    bool ok;

    if (!flow_parse_record(job->state, &state, error))
        return false;
    state = flow_record_node_state(flow_value_keep(arena, state));
    ok = flow_object_find(state, "frozen", &frozen)
             ? render_with_secrets(engine, arena, job, frozen, secrets, &rendered, error)
             : flow_parse_record(job->input, &rendered, error);
    flow_value_keep(arena, rendered);
    *request = (FlowHttpRequest){
        .method = flow_member_text(rendered, "method"),
        .allow = flow_arena_strdup(arena, settings->http_allow),
        .holds_secrets = secrets->read != NULL,
        .timeout_ms = flow_member_int(state, "timeout", DEFAULT_TIMEOUT) / FLOW_MILLISECOND,
        .max_response_bytes = (size_t)settings->max_value_bytes,
    };
    return ok && make_url(arena, rendered, &request->url, error) &&
           make_content(arena, rendered, flow_member_text(state, "key"), &request->content, error);
}
