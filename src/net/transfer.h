/*
 * A transfer: libcurl's handle for one request of an exchange, and the guards on where it connects
 * and how much it receives. It knows nothing of redirects.
 */
#ifndef FLOW_NET_TRANSFER_H
#define FLOW_NET_TRANSFER_H

#include <netinet/in.h>

#include "net/exchange.h"

typedef struct FlowTransfer
{
    LIST_ENTRY(FlowTransfer) link; /* the client's */
    FlowExchange *exchange;        /* borrowed */
    CURL *handle;                  /* its CURLINFO_PRIVATE is the transfer */
    struct curl_slist *header_lines;

    size_t header_bytes;
    bool has_all_headers;
    bool was_stopped; /* by a guard, which has set the exchange's error */
    bool found_permitted_address;
    char refused_address[INET6_ADDRSTRLEN];
    char detail[CURL_ERROR_SIZE];
} FlowTransfer;

/* Ready to be added to a multi handle. NULL if memory ran out. */
FlowTransfer *flow_transfer_create(FlowExchange *exchange, long timeout_ms);

/* Record how the transfer ended: the exchange gets a status, or else an error. */
bool flow_transfer_end(FlowTransfer *transfer, CURLcode result);

void flow_transfer_free(FlowTransfer *transfer);

#endif
