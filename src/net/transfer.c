#include "net/transfer.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "net/address.h"

#define MAX_HEADER_BYTES 65536

static bool is_permitted(const FlowTransfer *transfer, const char *address)
{
    const FlowExchange *exchange = transfer->exchange;

    return flow_address_is_permitted(exchange->url.host, address, exchange->request.allow);
}

static bool refuse_address(FlowExchange *exchange, const char *address)
{
    flow_error_set(&exchange->error, FLOW_ERROR_ADDRESS_REFUSED,
                   "host \"%s\" has the address %s, which is not public and not in http_allow",
                   exchange->url.host, address);
    return flow_hint(
        &exchange->error,
        "To reach it, add the host, its address or a range to the setting http_allow.");
}

/* Sees each address that the host resolved to. After a refusal libcurl tries the next. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *peer)
{
    FlowTransfer *transfer = context;
    char address[INET6_ADDRSTRLEN + 32]; /* with room for a zone */

    (void)purpose;
    if (getnameinfo(&peer->addr, peer->addrlen, address, sizeof(address), NULL, 0,
                    NI_NUMERICHOST) != 0)
        return CURL_SOCKET_BAD;
    *strchrnul(address, '%') = '\0';
    if (!is_permitted(transfer, address))
    {
        if (transfer->refused_address[0] == '\0')
            memcpy(transfer->refused_address, address, strlen(address) + 1);
        return CURL_SOCKET_BAD;
    }
    transfer->found_permitted_address = true;
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}

/* A connection that is reused may have been opened under another http_allow. */
static int check_connection(void *context, char *address, char *own_address, int port, int own_port)
{
    FlowTransfer *transfer = context;

    (void)own_address, (void)port, (void)own_port;
    if (is_permitted(transfer, address))
    {
        transfer->exchange->was_sent = true;
        return CURL_PREREQFUNC_OK;
    }
    transfer->was_stopped = true;
    refuse_address(transfer->exchange, address);
    return CURL_PREREQFUNC_ABORT;
}

static size_t stop_at_limit(FlowTransfer *transfer, const char *part, size_t limit,
                            const char *hint)
{
    transfer->was_stopped = true;
    flow_error_set(&transfer->exchange->error, FLOW_ERROR_LIMIT_EXCEEDED,
                   "the response from %s has more than %zu bytes of %s",
                   transfer->exchange->url.origin, limit, part);
    flow_error_set_hint(&transfer->exchange->error, "%s", hint);
    return CURL_WRITEFUNC_ERROR;
}

static size_t stop_for_memory(FlowTransfer *transfer)
{
    transfer->was_stopped = true;
    flow_error_set(&transfer->exchange->error, FLOW_ERROR_HTTP_TRANSPORT,
                   "out of memory for the response from %s", transfer->exchange->url.origin);
    return CURL_WRITEFUNC_ERROR;
}

static int response_status(const FlowTransfer *transfer)
{
    long status = 0;

    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

/* The headers of a 1xx are dropped, as the real response is yet to come. */
static void end_headers(FlowTransfer *transfer)
{
    if (response_status(transfer) < 200)
        flow_received_free(&transfer->exchange->response);
    else
        transfer->has_all_headers = true;
}

static bool add_header_line(FlowReceived *response, const char *line, size_t length)
{
    const char *colon = memchr(line, ':', length);
    size_t name_length = colon != NULL ? (size_t)(colon - line) : 0;

    if (line[0] == ' ' || line[0] == '\t')
        return flow_received_continue_header(response, line, length);
    if (!flow_http_is_token(line, name_length))
        return true; /* the status line */
    return flow_received_add_header(response, line, name_length, colon + 1,
                                    length - name_length - 1);
}

static size_t receive_header(char *line, size_t one, size_t length, void *context)
{
    FlowTransfer *transfer = context;

    (void)one;
    transfer->header_bytes += length;
    if (transfer->header_bytes > MAX_HEADER_BYTES)
        return stop_at_limit(transfer, "headers", MAX_HEADER_BYTES, "");
    if (length == 0 || transfer->has_all_headers)
        return length; /* a trailer */
    if (line[0] == '\r' || line[0] == '\n')
        end_headers(transfer);
    else if (!add_header_line(&transfer->exchange->response, line, length))
        return stop_for_memory(transfer);
    return length;
}

/* Gets the body decoded and in pieces, so the limit holds however well it was compressed. */
static size_t receive_body(char *bytes, size_t one, size_t length, void *context)
{
    FlowTransfer *transfer = context;
    FlowReceived *response = &transfer->exchange->response;
    size_t limit = transfer->exchange->request.max_response_bytes;

    (void)one;
    if (length > limit - response->body_length)
        return stop_at_limit(transfer, "body", limit,
                             "Ask for less, or raise the setting max_value_bytes.");
    return flow_received_add_body(response, bytes, length) ? length : stop_for_memory(transfer);
}

static bool add_line(FlowTransfer *transfer, const char *line)
{
    struct curl_slist *lines = curl_slist_append(transfer->header_lines, line);

    if (lines != NULL)
        transfer->header_lines = lines;
    return lines != NULL;
}

/* To libcurl, "Name;" is an empty header and "Name:" is none at all. */
static bool add_header(FlowTransfer *transfer, const FlowHeader *header)
{
    const char *value = header->value + strspn(header->value, " \t");
    char *line;
    bool added;

    if (asprintf(&line, "%s%s%s", header->name, value[0] != '\0' ? ": " : ";", value) < 0)
        return false;
    added = add_line(transfer, line);
    free(line);
    return added;
}

#define SET(transfer, option, value)                                                               \
    (curl_easy_setopt((transfer)->handle, option, value) == CURLE_OK)

static bool set_headers(FlowTransfer *transfer)
{
    const FlowHttpContent *content = &transfer->exchange->request.content;

    for (size_t i = 0; i < content->header_count; i++)
        if (!add_header(transfer, &content->headers[i]))
            return false;
    /* These two turn off libcurl's own; the request's come first and still count. */
    return add_line(transfer, "Content-Type:") && add_line(transfer, "Expect:") &&
           SET(transfer, CURLOPT_HTTPHEADER, transfer->header_lines) &&
           SET(transfer, CURLOPT_USERAGENT, "flowengine") &&
           SET(transfer, CURLOPT_ACCEPT_ENCODING, "");
}

/* Servers answer 411 to these methods unless there is a Content-Length, be it 0. */
static bool expects_body(const char *method)
{
    return strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 ||
           strcmp(method, "PATCH") == 0;
}

static bool set_method_and_body(FlowTransfer *transfer)
{
    const FlowHttpRequest *request = &transfer->exchange->request;
    const char *body = request->content.body;

    if (strcmp(request->method, "HEAD") == 0)
        return SET(transfer, CURLOPT_NOBODY, 1L);
    if (!SET(transfer, CURLOPT_CUSTOMREQUEST, request->method))
        return false;
    if (body == NULL && !expects_body(request->method))
        return true;
    return SET(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->content.body_length) &&
           SET(transfer, CURLOPT_POSTFIELDS, body != NULL ? body : "");
}

/* By default libcurl verifies TLS, reads no .netrc and follows no redirect. */
static bool set_connection(FlowTransfer *transfer, long timeout_ms)
{
    return SET(transfer, CURLOPT_CURLU, transfer->exchange->url.parsed) &&
           SET(transfer, CURLOPT_PROTOCOLS_STR, "http,https") &&
           SET(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           /* Behind the environment's proxy, the guards would see only the proxy's address. */
           SET(transfer, CURLOPT_PROXY, "") &&
           /* Do not wait for a lookup that is no longer wanted: it would stall every transfer. */
           SET(transfer, CURLOPT_QUICK_EXIT, 1L) && SET(transfer, CURLOPT_NOSIGNAL, 1L) &&
           SET(transfer, CURLOPT_TIMEOUT_MS, timeout_ms);
}

static bool set_callbacks(FlowTransfer *transfer)
{
    return SET(transfer, CURLOPT_PRIVATE, transfer) &&
           SET(transfer, CURLOPT_ERRORBUFFER, transfer->detail) &&
           SET(transfer, CURLOPT_OPENSOCKETFUNCTION, open_socket) &&
           SET(transfer, CURLOPT_OPENSOCKETDATA, transfer) &&
           SET(transfer, CURLOPT_PREREQFUNCTION, check_connection) &&
           SET(transfer, CURLOPT_PREREQDATA, transfer) &&
           SET(transfer, CURLOPT_HEADERFUNCTION, receive_header) &&
           SET(transfer, CURLOPT_HEADERDATA, transfer) &&
           SET(transfer, CURLOPT_WRITEFUNCTION, receive_body) &&
           SET(transfer, CURLOPT_WRITEDATA, transfer);
}

FlowTransfer *flow_transfer_create(FlowExchange *exchange, long timeout_ms)
{
    FlowTransfer *transfer = calloc(1, sizeof(*transfer));

    if (transfer == NULL)
        return NULL;
    transfer->exchange = exchange;
    transfer->handle = curl_easy_init();
    if (transfer->handle != NULL && set_callbacks(transfer) &&
        set_connection(transfer, timeout_ms) && set_method_and_body(transfer) &&
        set_headers(transfer))
        return transfer;
    flow_transfer_free(transfer);
    return NULL;
}

/* libcurl's detailed message may quote the URL or the response, except about a certificate. */
static const char *describe(const FlowTransfer *transfer, CURLcode result, char *room, size_t size)
{
    long cause = 0;

    if (result == CURLE_PEER_FAILED_VERIFICATION && transfer->detail[0] != '\0')
        return transfer->detail;
    curl_easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &cause);
    if (result == CURLE_COULDNT_CONNECT && cause != 0)
        return strerror_r((int)cause, room, size);
    return curl_easy_strerror(result);
}

bool flow_transfer_end(FlowTransfer *transfer, CURLcode result)
{
    FlowExchange *exchange = transfer->exchange;
    char room[128];

    if (transfer->was_stopped)
        return false;
    if (result == CURLE_OK && transfer->has_all_headers)
    {
        exchange->message.event.status = response_status(transfer);
        return true;
    }
    if (result == CURLE_COULDNT_CONNECT && transfer->refused_address[0] != '\0' &&
        !transfer->found_permitted_address)
        return refuse_address(exchange, transfer->refused_address);
    if (result == CURLE_OPERATION_TIMEDOUT)
        return flow_fail(&exchange->error, FLOW_ERROR_TIMEOUT,
                         "the request to %s timed out after %" PRId64 " ms", exchange->url.origin,
                         exchange->request.timeout_ms);

    /* libcurl is content with a connection that closes amid the headers. */
    if (result == CURLE_OK)
        result = CURLE_WEIRD_SERVER_REPLY;
    return flow_fail(&exchange->error, FLOW_ERROR_HTTP_TRANSPORT, "the request to %s failed: %s",
                     exchange->url.origin, describe(transfer, result, room, sizeof(room)));
}

void flow_transfer_free(FlowTransfer *transfer)
{
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->header_lines);
    free(transfer);
}
