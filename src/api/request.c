/*
 * flow_request(): an application's own server hands in a request, and gets the answer to give.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "api/functions.h"
#include "api/inbound.h"
#include "base/text.h"
#include "nodes/builtin.h"
#include "nodes/http_message.h"
#include "value/number.h"

static const char *const request_keys[] = {"method", "path", "query", "headers", "body", NULL};

static bool check_keys(const FlowValue *request, FlowError *error)
{
    FLOW_FOREACH_MEMBER (member, request)
        if (flow_text_index(request_keys, member.key) < 0)
        {
            flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "unknown key \"%.80s\"", member.key);
            return flow_hint(error, "A request has method, path, query, headers and body.");
        }
    return true;
}

static bool check_member(const FlowValue *request, const char *key, FlowKind kind, bool required,
                         FlowError *error)
{
    const FlowValue *value = flow_object_get(request, key);

    return (value == NULL && !required) || flow_value_kind(value) == kind ||
           flow_refuse_value(value, kind == FLOW_STRING ? "a string" : "an object", error) ||
           flow_context(error, "%s", key);
}

/* The query may stand in the path, in "query", or in both. */
static bool read_target(FlowArena *arena, const FlowValue *request, FlowNetEvent *call,
                        FlowError *error)
{
    FlowValue *fields = flow_value_keep(arena, flow_object_new());
    char *rest = flow_arena_strdup(arena, flow_member_text(request, "path"));
    FlowHeader *query = NULL;
    FlowBuffer text = {0};
    bool ok;

    call->path = strsep(&rest, "?");
    flow_buffer_add_text(&text, rest != NULL ? rest : "");
    ok = flow_http_write_fields(&text, flow_object_get(request, "query"), error) &&
         flow_http_parse_fields(fields, text.data, error);
    flow_buffer_free(&text);
    FLOW_FOREACH_MEMBER (field, fields)
        for (size_t i = 0; i == 0 || i < flow_list_length(field.value); i++)
        {
            const FlowValue *item = flow_list_get(field.value, i);

            query = flow_arena_grow(arena, query, call->query_count, sizeof(FlowHeader));
            query[call->query_count++] =
                (FlowHeader){field.key, flow_string_get(item != NULL ? item : field.value)};
        }
    call->query = query;
    return ok;
}

/* A string is the body's text. Any other value is JSON that the caller's server has parsed. */
static bool read_content(FlowArena *arena, const FlowValue *request, FlowHttpContent *content,
                         FlowError *error)
{
    const FlowValue *body = flow_object_get(request, "body");
    FlowBuffer text = {0};
    FlowHeader *headers;

    if (!flow_http_make_headers(arena, flow_object_get(request, "headers"), 1, &headers,
                                &content->header_count, error) ||
        (body != NULL && !flow_json_write_as_text(&text, body, FLOW_RECORD_LIMITS, error)))
        return false;
    flow_arena_defer(arena, free, text.data);
    for (size_t i = 0; i < content->header_count; i++)
        for (char *letter = (char *)headers[i].name; *letter != '\0'; letter++)
            *letter = (char)(isascii(*letter) ? tolower(*letter) : *letter);
    content->headers = headers;
    content->body = text.data;
    content->body_length = text.length;
    content->is_decoded = true;
    if (body != NULL && flow_value_kind(body) != FLOW_STRING &&
        flow_http_header(content, "content-type") == NULL)
        headers[content->header_count++] = (FlowHeader){"content-type", "application/json"};
    return true;
}

static bool read_request(FlowArena *arena, const FlowValue *request, FlowNetEvent *call,
                         FlowError *error)
{
    *call = (FlowNetEvent){.kind = FLOW_NET_CALL, .method = flow_member_text(request, "method")};
    if (call->method == NULL)
        call->method = flow_object_get(request, "body") != NULL ? "POST" : "GET";
    return flow_check_object(request, error) && check_keys(request, error) &&
           check_member(request, "method", FLOW_STRING, false, error) &&
           check_member(request, "path", FLOW_STRING, true, error) &&
           check_member(request, "query", FLOW_OBJECT, false, error) &&
           check_member(request, "headers", FLOW_OBJECT, false, error) &&
           read_target(arena, request, call, error) &&
           read_content(arena, request, &call->content, error);
}

bool flow_api_request(FlowCall *call, FlowError *error)
{
    FlowAnswer answer = {0};
    FlowValue *headers;
    FlowNetEvent event;
    bool ok;

    if (!read_request(call->arena, call->arguments[0], &event, error))
    {
        error->code = FLOW_ERROR_INVALID_ARGUMENT;
        return flow_context(error, "flow_request(): request");
    }
    ok = flow_inbound_serve(call->engine, &event, true, flow_pace_inline(call->host), &answer,
                            error);
    headers = flow_object_new();
    flow_object_set(headers, "content-type", flow_string_new("application/json"));
    call->result = flow_object_new();
    flow_object_set(call->result, "status", flow_int_new(answer.status));
    flow_object_set(call->result, "headers", headers);
    flow_object_set(call->result, "body", answer.body);
    return ok;
}
