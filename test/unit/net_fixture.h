/*
 * What the network tests share. The test's thread is the net's owner, and also plays the other end
 * of each connection over plain loopback sockets.
 */
#ifndef FLOW_TEST_NET_FIXTURE_H
#define FLOW_TEST_NET_FIXTURE_H

#include <arpa/inet.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/memory.h"
#include "net/content.h"
#include "net/net.h"

/* Only a test that fails waits this long. */
#define PATIENCE_MS 20000

#define HEADERS(...)                                                                               \
    .headers = (const FlowHeader[]){__VA_ARGS__},                                                  \
    .header_count = FLOW_LENGTH_OF(((const FlowHeader[]){__VA_ARGS__}))
#define BODY(literal) .body = (literal), .body_length = sizeof(literal) - 1

#define NET_TEST(test) cmocka_unit_test_setup_teardown(test, start_net, stop_net)

#define assert_contains(text, part) expect_text(text, part, true)
#define assert_lacks(text, part) expect_text(text, part, false)

static FlowNet *net;
static FlowArena scratch; /* lasts for one test, and closes its sockets */

static inline void expect_text(const char *text, const char *part, bool present)
{
    if ((strcasestr(text, part) != NULL) != present)
        fail_msg("\"%s\" is %s:\n%s", part, present ? "missing from" : "in", text);
}

static inline int start_net(void **state)
{
    FlowError error;

    net = flow_net_start(&error);
    return net != NULL ? 0 : -1;
}

static inline int stop_net(void **state)
{
    if (net != NULL)
        flow_net_stop(net);
    net = NULL;
    flow_arena_free(&scratch);
    return 0;
}

static inline __attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...)
{
    va_list arguments;
    char *text;
    int length;

    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    assert_true(length >= 0);
    flow_arena_defer(&scratch, free, text);
    return text;
}

static inline char *filler(size_t length)
{
    return memset(flow_arena_alloc(&scratch, length + 1), 'a', length);
}

static inline bool is_readable(int descriptor, int wait_ms)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, wait_ms) == 1;
}

/* Left to flow_net_stop() if the test does not hand it back. */
static inline FlowNetEvent *next_event(FlowNetEventKind kind)
{
    FlowNetEvent *event;

    assert_true(is_readable(flow_net_descriptor(net), PATIENCE_MS));
    event = flow_net_take(net);
    assert_non_null(event);
    if (event->kind == FLOW_NET_FAILURE && kind != FLOW_NET_FAILURE)
        fail_msg("%s", event->error->message);
    assert_int_equal(event->kind, kind);
    return event;
}

static inline void close_kept(void *descriptor)
{
    close(*(int *)descriptor);
}

static inline int keep_socket(int descriptor)
{
    int *kept = flow_arena_alloc(&scratch, sizeof(*kept));

    assert_true(descriptor >= 0);
    *kept = descriptor;
    flow_arena_defer(&scratch, close_kept, kept);
    return descriptor;
}

static inline struct sockaddr_in address_of(const char *host, int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};

    assert_int_equal(inet_pton(AF_INET, host, &address.sin_addr), 1);
    return address;
}

/* Returns the port. */
static inline int bind_free_port(int descriptor, const char *host)
{
    struct sockaddr_in address = address_of(host, 0);
    socklen_t length = sizeof(address);

    assert_int_equal(bind(descriptor, (struct sockaddr *)&address, length), 0);
    assert_int_equal(getsockname(descriptor, (struct sockaddr *)&address, &length), 0);
    return ntohs(address.sin_port);
}

/* Start the net's listener on a free port of `host`, and return the port. */
static inline int listen_on(const char *host, size_t max_body_bytes)
{
    FlowError error;

    for (int attempt = 0; attempt < 5; attempt++)
    {
        int probe = socket(AF_INET, SOCK_STREAM, 0);
        int port = bind_free_port(probe, "127.0.0.1");

        close(probe);
        if (flow_net_listen(net, text_of("%s:%d", host, port), max_body_bytes, &error))
            return port;
    }
    fail_msg("%s", error.message);
    return 0;
}

static inline void write_bytes(int peer, const char *bytes, size_t length)
{
    assert_int_equal(send(peer, bytes, length, MSG_NOSIGNAL), length);
}

static inline void write_text(int peer, const char *text)
{
    write_bytes(peer, text, strlen(text));
}

static inline char *read_bytes(int peer, size_t length)
{
    char *bytes = flow_arena_alloc(&scratch, length + 1);

    for (size_t done = 0; done < length;)
    {
        ssize_t count;

        assert_true(is_readable(peer, PATIENCE_MS));
        count = read(peer, bytes + done, length - done);
        assert_true(count > 0);
        done += (size_t)count;
    }
    return bytes;
}

/* A request or a response up to its empty line. */
static inline char *read_head(int peer)
{
    char head[4096] = {0};

    for (size_t length = 0; strstr(head, "\r\n\r\n") == NULL; length++)
    {
        assert_true(length < sizeof(head) - 1 && is_readable(peer, PATIENCE_MS));
        assert_int_equal(read(peer, head + length, 1), 1);
    }
    return flow_arena_strdup(&scratch, head);
}

static inline void assert_closed(int peer)
{
    char byte;

    assert_true(is_readable(peer, PATIENCE_MS));
    assert_true(read(peer, &byte, 1) <= 0);
}

/* A server that does only what the test does with it. */
typedef struct Mock
{
    int socket;
    int port;
    const char *url;
    int peer; /* the latest connection */
} Mock;

static inline Mock start_mock(const char *host)
{
    Mock mock = {.socket = keep_socket(socket(AF_INET, SOCK_STREAM, 0))};

    mock.port = bind_free_port(mock.socket, host);
    mock.url = text_of("http://%s:%d", host, mock.port);
    assert_int_equal(listen(mock.socket, 128), 0);
    return mock;
}

/* Accept a connection and return the head of its request. */
static inline char *accept_request(Mock *mock)
{
    assert_true(is_readable(mock->socket, PATIENCE_MS));
    mock->peer = keep_socket(accept(mock->socket, NULL, NULL));
    return read_head(mock->peer);
}

/* Answer so that the next request comes on a new connection. */
static inline void respond(const Mock *mock, int status, const char *header_lines)
{
    write_text(mock->peer,
               text_of("HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: 0\r\n%s\r\n", status,
                       header_lines));
}

/* Fills in what `request` leaves out. */
static inline void send_request(FlowHttpRequest request)
{
    if (request.method == NULL)
        request.method = "GET";
    if (request.allow == NULL)
        request.allow = "127.0.0.1";
    if (request.timeout_ms == 0)
        request.timeout_ms = PATIENCE_MS;
    if (request.max_response_bytes == 0)
        request.max_response_bytes = 1 << 20;
    flow_net_send(net, &request);
}

#define SEND(...) send_request((FlowHttpRequest){__VA_ARGS__})

static inline FlowHttpContent expect_response(int status)
{
    FlowNetEvent *event = next_event(FLOW_NET_RESPONSE);

    assert_int_equal(event->status, status);
    return event->content;
}

/* The tests spell what must not leak as "secret". */
static inline const FlowError *expect_failure(FlowErrorCode code)
{
    const FlowError *error = next_event(FLOW_NET_FAILURE)->error;

    if (error->code != code)
        fail_msg("%s: %s", flow_error_name(error->code), error->message);
    assert_lacks(error->message, "secret");
    return error;
}

#endif
