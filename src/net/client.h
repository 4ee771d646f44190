/*
 * The client: it drives the exchanges in flight through libcurl's multi socket interface. Once
 * created, it belongs to the network thread.
 */
#ifndef FLOW_NET_CLIENT_H
#define FLOW_NET_CLIENT_H

#include <sys/epoll.h>

#include "net/exchange.h"

typedef struct FlowClient FlowClient;

/*
 * The client adds its sockets to `epoll`, under their descriptors, and the exchanges that have
 * ended to `ended`. NULL if libcurl cannot be set up.
 */
FlowClient *flow_client_create(int epoll, FlowNetQueue *ended);

/* Also frees the exchanges in flight. */
void flow_client_free(FlowClient *client);

void flow_client_send(FlowClient *client, FlowExchange *exchange);

/* Pass on what epoll reported of one of the client's sockets. */
void flow_client_serve_socket(FlowClient *client, const struct epoll_event *ready);

/* Do what is due, and collect the transfers that have ended. */
void flow_client_run(FlowClient *client);

/* The milliseconds until flow_client_run() is due, or -1 for never. */
int flow_client_wait_ms(const FlowClient *client);

#endif
