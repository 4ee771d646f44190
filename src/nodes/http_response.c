/*
 * From what the network gave to an `http` node's outcome.
 */
#include <curl/curl.h>

#include "nodes/builtin.h"
#include "nodes/http.h"
#include "nodes/http_message.h"
#include "value/number.h"

/* Makes `*response` in any case; its body is the text, or null, if that is the best there is. */
static bool read_response(const FlowNetEvent *event, FlowJsonLimits limits, FlowValue **response,
                          FlowError *error)
{
    FlowValue *text = NULL;
    FlowValue *body = NULL;
    bool ok = flow_http_body_text(&event->content, &text, error) &&
              flow_http_body_value(&event->content, text, limits, &body, error);

    *response = flow_object_new();
    flow_object_set(*response, "status", flow_int_new(event->status));
    flow_object_set(*response, "headers", flow_http_headers_new(&event->content));
    flow_object_set(*response, "body", ok ? body : flow_value_retain(text));
    flow_value_release(text);
    return ok;
}

/* Retry-After is seconds or a date. */
static FlowDuration read_retry_after(const FlowNetEvent *event, FlowTime now)
{
    const char *text = flow_http_header(&event->content, "retry-after");
    FlowDuration duration = 0;
    time_t date;

    if (text == NULL || flow_duration_parse(text, &duration))
        return duration;
    date = curl_getdate(text, NULL);
    return date > 0 ? flow_max(0, flow_min(date, INT32_MAX * INT64_C(2)) * FLOW_SECOND - now) : 0;
}

static void judge_response(const FlowNetEvent *event, FlowHost *host, FlowOutcome *outcome)
{
    bool succeeded = event->status >= 200 && event->status < 300;
    FlowValue *response;
    FlowError cause;
    FlowError error;

    if (read_response(event, flow_value_limits(host), &response, &cause) && succeeded)
    {
        outcome->result = response;
        return;
    }
    if (succeeded)
        flow_error_set(&error, FLOW_ERROR_INVALID_RESPONSE, "cannot read the response: %s",
                       cause.message);
    else
        flow_error_set(&error, FLOW_ERROR_HTTP_STATUS, "the server answered %d", event->status);
    flow_object_set(flow_outcome_fail(outcome, succeeded ? FLOW_ERRORED : FLOW_FAILED, &error),
                    "response", response);
    outcome->is_retryable = event->status == 408 || event->status == 429 || event->status >= 500;
    outcome->retry_after = read_retry_after(event, host->now(host));

    /* A gateway's 502 or 504 does not say what the server behind it did. */
    outcome->is_in_doubt = succeeded || event->status == 502 || event->status == 504;
}

static FlowStatus status_of_failure(const FlowError *error)
{
    if (error->code == FLOW_ERROR_TIMEOUT)
        return FLOW_TIMED_OUT;
    return error->code == FLOW_ERROR_HTTP_TRANSPORT ? FLOW_FAILED : FLOW_ERRORED;
}

FlowOutcome flow_http_conclude(const FlowNetEvent *event, const FlowSecrets *secrets)
{
    FlowOutcome outcome = {0};

    if (event->kind == FLOW_NET_RESPONSE)
        judge_response(event, secrets->host, &outcome);
    else
    {
        flow_outcome_fail(&outcome, status_of_failure(event->error), event->error);
        outcome.is_retryable = true;
        outcome.is_in_doubt = event->was_sent;
    }
    flow_secrets_scrub_members(secrets, outcome.result,
                               FLOW_KEYS("headers", "body", "message", "hint"));
    flow_secrets_scrub_members(secrets, flow_object_get(outcome.result, "response"),
                               FLOW_KEYS("headers", "body"));
    return outcome;
}
