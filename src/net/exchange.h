/*
 * An exchange: one request, its redirects, and the response or failure that ends it. The owner
 * creates and frees it; in between it belongs to the network thread.
 */
#ifndef FLOW_NET_EXCHANGE_H
#define FLOW_NET_EXCHANGE_H

#include "base/memory.h"
#include "net/content.h"
#include "net/mailbox.h"
#include "net/url.h"

typedef struct FlowExchange
{
    FlowNetMessage message;

    /* What is to be sent next: a redirect rewrites these. */
    FlowHttpRequest request; /* points into `arena` */
    FlowHeader *headers;     /* the request's, writable */
    FlowUrl url;
    int redirects;
    bool was_sent;

    int64_t deadline_ms; /* on the client's clock */
    FlowReceived response;
    FlowError error;
    FlowArena arena;
} FlowExchange;

/* Copies `request`. Only the owner may call this, as it may run out of memory. */
FlowExchange *flow_exchange_create(const FlowHttpRequest *request);

/* Check the request and parse its URL. A refusal is left in `exchange->error`. */
bool flow_exchange_prepare(FlowExchange *exchange);

/* Make the exchange's event its response, or its error. */
void flow_exchange_conclude(FlowExchange *exchange, bool answered);

void flow_exchange_free(FlowExchange *exchange);

#endif
