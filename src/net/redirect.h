/*
 * Redirects. libcurl could follow them, but it would hand headers such as X-Api-Key to any host.
 */
#ifndef FLOW_NET_REDIRECT_H
#define FLOW_NET_REDIRECT_H

#include "net/exchange.h"

typedef enum FlowRedirect
{
    FLOW_REDIRECT_NONE,   /* the response stands, be it a 3xx that may not be followed */
    FLOW_REDIRECT_FOLLOW, /* the exchange now holds the next request */
    FLOW_REDIRECT_FAILED, /* see the exchange's error */
} FlowRedirect;

/* Decide what follows the response that `exchange` has received. */
FlowRedirect flow_redirect(FlowExchange *exchange);

#endif
