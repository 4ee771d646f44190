/*
 * The listener: it reads calls with libmicrohttpd, and suspends each until the owner has replied.
 * Once started, it belongs to the network thread.
 */
#ifndef FLOW_NET_LISTENER_H
#define FLOW_NET_LISTENER_H

#include "net/mailbox.h"

typedef struct FlowListener FlowListener;

/* Starts with a FlowNetMessage. The listener frees it, some time after flow_listener_answer(). */
typedef struct FlowCall FlowCall;

/* Calls that have arrived in full are added to `arrived`. NULL on failure. */
FlowListener *flow_listener_start(const char *address, size_t max_body_bytes, FlowNetQueue *arrived,
                                  FlowError *error);

/* Every call must have been answered. Sends what it can of the answers without waiting. */
void flow_listener_stop(FlowListener *listener);

/* flow_listener_run() is due when this is readable, and after this many milliseconds (-1: never).
 */
int flow_listener_descriptor(const FlowListener *listener);
int flow_listener_wait_ms(const FlowListener *listener);

void flow_listener_run(FlowListener *listener);

/* For the owner, while it holds the call. A reply that HTTP cannot carry becomes a bare 500. */
void flow_call_set_reply(FlowCall *call, int status, const FlowHttpContent *content);

/* Send the reply that was set, or else 503. */
void flow_listener_answer(FlowListener *listener, FlowCall *call);

#endif
