#include "net/exchange.h"

#include <stdlib.h>
#include <string.h>

static FlowHeader *copy_headers(FlowArena *arena, const FlowHttpContent *content)
{
    FlowHeader *headers = flow_arena_alloc(arena, content->header_count * sizeof(FlowHeader));

    for (size_t i = 0; i < content->header_count; i++)
    {
        headers[i].name = flow_arena_strdup(arena, content->headers[i].name);
        headers[i].value = flow_arena_strdup(arena, content->headers[i].value);
    }
    return headers;
}

FlowExchange *flow_exchange_create(const FlowHttpRequest *request)
{
    const FlowHttpContent *content = &request->content;
    FlowExchange *exchange = flow_alloc(sizeof(*exchange));
    FlowHttpRequest *copy = &exchange->request;
    FlowArena *arena = &exchange->arena;

    exchange->message.event = (FlowNetEvent){.kind = FLOW_NET_RESPONSE, .tag = request->tag};
    *copy = *request;
    copy->method = flow_arena_strdup(arena, request->method);
    copy->url = flow_arena_strdup(arena, request->url);
    copy->allow = flow_arena_strdup(arena, request->allow);
    copy->content.headers = exchange->headers = copy_headers(arena, content);
    if (content->body != NULL)
        copy->content.body = flow_arena_strndup(arena, content->body, content->body_length);
    else
        copy->content.body_length = 0;
    return exchange;
}

/* What is refused is not quoted: a secret may have been put in the wrong place. */
static bool check_header(const FlowHeader *header, FlowError *error)
{
    if (!flow_http_is_token(header->name, strlen(header->name)))
    {
        flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "the name of a header is not valid");
        return flow_hint(error, "A name is one word, such as X-Api-Key, with no space or colon.");
    }
    if (flow_http_is_framing_header(header->name))
    {
        flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "header \"%s\" cannot be set",
                       header->name);
        return flow_hint(error, "Leave it out: it follows from the body.");
    }
    if (!flow_http_is_header_value(header->value))
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE,
                         "the value of header \"%s\" holds a control character", header->name);
    return true;
}

static bool check_method(const FlowHttpRequest *request, FlowError *error)
{
    if (!flow_http_is_token(request->method, strlen(request->method)))
    {
        flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "the method is not valid");
        return flow_hint(error, "A method is one word, such as GET or POST.");
    }
    if (strcmp(request->method, "HEAD") == 0 && request->content.body_length > 0)
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "a HEAD request cannot have a body");
    return true;
}

bool flow_exchange_prepare(FlowExchange *exchange)
{
    const FlowHttpRequest *request = &exchange->request;

    for (size_t i = 0; i < request->content.header_count; i++)
        if (!check_header(&request->content.headers[i], &exchange->error))
            return false;
    return check_method(request, &exchange->error) &&
           flow_url_parse(&exchange->url, NULL, request->url, &exchange->error);
}

void flow_exchange_conclude(FlowExchange *exchange, bool answered)
{
    FlowNetEvent *event = &exchange->message.event;

    if (answered)
    {
        event->content = flow_received_content(&exchange->response);
        return;
    }
    flow_received_free(&exchange->response);
    *event = (FlowNetEvent){.kind = FLOW_NET_FAILURE,
                            .tag = event->tag,
                            .error = &exchange->error,
                            .was_sent = exchange->was_sent};
}

void flow_exchange_free(FlowExchange *exchange)
{
    flow_received_free(&exchange->response);
    flow_url_free(&exchange->url);
    flow_arena_free(&exchange->arena);
    free(exchange);
}
