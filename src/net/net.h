/*
 * The network thread: it sends requests (libcurl) and takes calls (libmicrohttpd).
 *
 * It deals in bytes, and calls no database API, so that slow SQL cannot time a request out. All the
 * functions here are for the one thread that started it, the owner.
 */
#ifndef FLOW_NET_NET_H
#define FLOW_NET_NET_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct FlowHeader
{
    const char *name;
    const char *value;
} FlowHeader;

/* What requests and responses have in common. Received names are in lower case. */
typedef struct FlowHttpContent
{
    const FlowHeader *headers;
    size_t header_count;
    const char *body; /* NULL for none; when received, a NUL follows it */
    size_t body_length;
    bool is_decoded; /* the body is UTF-8 by now, whatever its type says */
} FlowHttpContent;

typedef struct FlowHttpRequest
{
    const char *method;
    const char *url;
    FlowHttpContent content;
    const char *allow;  /* the setting http_allow */
    bool holds_secrets; /* so its body may not follow a redirect to another origin */
    int64_t timeout_ms; /* for the whole exchange, redirects included */
    size_t max_response_bytes;
    void *tag; /* comes back with the response */
} FlowHttpRequest;

typedef enum FlowNetEventKind
{
    FLOW_NET_RESPONSE, /* a request was answered, with any status */
    FLOW_NET_FAILURE,  /* a request got no usable answer */
    FLOW_NET_CALL,     /* the listener holds a call, which waits for flow_net_reply() */
} FlowNetEventKind;

typedef struct FlowNetEvent
{
    FlowNetEventKind kind;
    FlowHttpContent content; /* response, call */
    void *tag;               /* response, failure */
    int status;              /* response */

    /* Failure: TIMEOUT, HTTP_TRANSPORT, ADDRESS_REFUSED, LIMIT_EXCEEDED or INVALID_VALUE. */
    const FlowError *error;
    bool was_sent; /* the server may have acted on it */

    /* Call. The path and the query are decoded, and may be any bytes but NUL. */
    const char *method;
    const char *path;
    const FlowHeader *query;
    size_t query_count;
} FlowNetEvent;

typedef struct FlowNet FlowNet;

/* NULL on failure. The thread runs with every signal blocked. */
FlowNet *flow_net_start(FlowError *error);

/*
 * Drop the requests in flight, answer 503 to the calls that wait, and free everything, also the
 * events that were taken and not yet handed back.
 */
void flow_net_stop(FlowNet *net);

/* Readable while an event waits to be taken. */
int flow_net_descriptor(const FlowNet *net);

/* Copies `request`. Exactly one event follows, also for a request that is refused. */
void flow_net_send(FlowNet *net, const FlowHttpRequest *request);

/* Take calls on "host:port". A net listens once; after a failure it may try again. */
bool flow_net_listen(FlowNet *net, const char *address, size_t max_body_bytes, FlowError *error);

/* The oldest event, or NULL. Hand it back with one of the two functions below. */
FlowNetEvent *flow_net_take(FlowNet *net);

/* Hand back a response or a failure. */
void flow_net_finish(FlowNet *net, FlowNetEvent *event);

/* Answer a call with a copy of `content`, and hand it back. */
void flow_net_reply(FlowNet *net, FlowNetEvent *call, int status, const FlowHttpContent *content);

/* Checks of the settings http_allow and listen. They touch no network. */
bool flow_net_check_allow(const char *allow, FlowError *error);
bool flow_net_check_listen(const char *address, FlowError *error);

#endif
