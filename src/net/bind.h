/*
 * The listening socket. libmicrohttpd could open it, but would not say why it failed.
 */
#ifndef FLOW_NET_BIND_H
#define FLOW_NET_BIND_H

#include "base/error.h"

/* A socket that listens on "host:port", or -1. Looking up a name may block. */
int flow_bind(const char *address, FlowError *error);

#endif
