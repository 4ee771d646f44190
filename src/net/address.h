/*
 * Which addresses a request may reach, and how the settings name addresses. Nothing here allocates
 * or touches the network.
 */
#ifndef FLOW_NET_ADDRESS_H
#define FLOW_NET_ADDRESS_H

#include "base/error.h"

#define FLOW_HOST_NAME_SIZE 256

/*
 * May a request for `host` connect to the numeric `address` that it resolved to? It may if the
 * address is public, or if `allow` (the setting http_allow, or NULL) lists the host or the address.
 * An address or an entry that does not parse permits nothing.
 */
bool flow_address_is_permitted(const char *host, const char *address, const char *allow);

typedef struct FlowEndpoint
{
    char host[FLOW_HOST_NAME_SIZE]; /* without brackets */
    char port[sizeof("65535")];
} FlowEndpoint;

/* Split "host:port" or "[IPv6]:port". */
bool flow_endpoint_parse(const char *text, FlowEndpoint *endpoint, FlowError *error);

#endif
