#include "net/redirect.h"

#include <string.h>
#include <strings.h>

#define MAX_REDIRECTS 5

static bool is_redirect(int status)
{
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

static bool turns_into_get(int status, const char *method)
{
    if (status == 303)
        return strcmp(method, "HEAD") != 0;
    return (status == 301 || status == 302) && strcmp(method, "POST") == 0;
}

static bool may_cross_origins(const char *header)
{
    return strcasecmp(header, "content-type") == 0 || strcasecmp(header, "accept") == 0 ||
           strcasecmp(header, "idempotency-key") == 0;
}

static bool outlives_body(const char *header)
{
    return strncasecmp(header, "content-", strlen("content-")) != 0;
}

static void keep_headers(FlowExchange *exchange, bool (*keep)(const char *header))
{
    FlowHttpContent *content = &exchange->request.content;
    size_t kept = 0;

    for (size_t i = 0; i < content->header_count; i++)
        if (keep(exchange->headers[i].name))
            exchange->headers[kept++] = exchange->headers[i];
    content->header_count = kept;
}

static void turn_into_get(FlowExchange *exchange)
{
    exchange->request.method = "GET";
    exchange->request.content.body = NULL;
    exchange->request.content.body_length = 0;
    keep_headers(exchange, outlives_body);
}

/* Rewrite the request for `target`, unless it may not go there. */
static FlowRedirect redirect_to(FlowExchange *exchange, FlowUrl *target)
{
    const FlowHttpRequest *request = &exchange->request;
    bool same_origin = strcasecmp(target->origin, exchange->url.origin) == 0;
    bool as_get = turns_into_get(exchange->message.event.status, request->method);

    if (!same_origin && !as_get && request->holds_secrets && request->content.body_length > 0)
        return FLOW_REDIRECT_NONE;
    if (++exchange->redirects > MAX_REDIRECTS)
    {
        flow_error_set(&exchange->error, FLOW_ERROR_LIMIT_EXCEEDED,
                       "the request was redirected more than %d times, last by %s", MAX_REDIRECTS,
                       exchange->url.origin);
        return FLOW_REDIRECT_FAILED;
    }
    if (!flow_url_set_credentials(target, same_origin ? &exchange->url : NULL))
    {
        flow_error_set(&exchange->error, FLOW_ERROR_HTTP_TRANSPORT,
                       "out of memory for the request");
        return FLOW_REDIRECT_FAILED;
    }
    if (as_get)
        turn_into_get(exchange);
    if (!same_origin)
        keep_headers(exchange, may_cross_origins);
    return FLOW_REDIRECT_FOLLOW;
}

FlowRedirect flow_redirect(FlowExchange *exchange)
{
    FlowHttpContent response = flow_received_content(&exchange->response);
    const char *location = flow_http_find_header(&response, "location");
    FlowRedirect outcome;
    FlowUrl target;

    if (!is_redirect(exchange->message.event.status) || location == NULL || location[0] == '\0' ||
        !flow_url_parse(&target, &exchange->url, location, &exchange->error))
        return FLOW_REDIRECT_NONE;

    outcome = redirect_to(exchange, &target);
    if (outcome != FLOW_REDIRECT_FOLLOW)
    {
        flow_url_free(&target);
        return outcome;
    }
    flow_url_free(&exchange->url);
    exchange->url = target;
    flow_received_free(&exchange->response);
    return outcome;
}
