/*
 * Calls, replies and the listener's limits.
 */
#include <sys/resource.h>

#include "net_fixture.h"

#define GET "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
#define POST "POST / HTTP/1.1\r\nHost: a\r\n"

static int call_with(int port, const char *text)
{
    struct sockaddr_in address = address_of("127.0.0.1", port);
    int peer = keep_socket(socket(AF_INET, SOCK_STREAM, 0));

    assert_int_equal(connect(peer, (struct sockaddr *)&address, sizeof(address)), 0);
    write_text(peer, text);
    return peer;
}

static char *expect_status(int peer, int status)
{
    char *head = read_head(peer);

    assert_contains(head, text_of("HTTP/1.1 %d ", status));
    return head;
}

static void reply_to_next(int status)
{
    flow_net_reply(net, next_event(FLOW_NET_CALL), status, &(FlowHttpContent){0});
}

static void a_call_is_decoded_and_answered(void **state)
{
    int peer = call_with(listen_on("127.0.0.1", 100),
                         "PUT /a%20b+%ff%2500?Key=1+%26&flag&Key= HTTP/1.1\r\nHost: a\r\n"
                         "X-Mixed: Case \r\nContent-Length: 3\r\n\r\n");
    FlowNetEvent *call;
    char *head;

    write_bytes(peer, "a\0b", 3);
    call = next_event(FLOW_NET_CALL);
    assert_string_equal(call->method, "PUT");
    assert_string_equal(call->path, "/a b+\xff%00");
    assert_int_equal(call->query_count, 3);
    assert_string_equal(call->query[0].name, "Key");
    assert_string_equal(call->query[0].value, "1 &");
    assert_string_equal(call->query[1].name, "flag");
    assert_string_equal(call->query[1].value, "");
    assert_string_equal(call->content.headers[1].name, "x-mixed");
    assert_string_equal(call->content.headers[1].value, "Case");
    assert_int_equal(call->content.body_length, 3);
    assert_memory_equal(call->content.body, "a\0b", 4);

    flow_net_reply(
        net, call, 202,
        &(FlowHttpContent){HEADERS({"X-A", "b"}, {"X-Empty", ""}, {"Content-Length", "9"}),
                           BODY("ok")});
    head = expect_status(peer, 202);
    assert_contains(head, "X-A: b\r\n");
    assert_contains(head, "X-Empty:");
    assert_contains(head, "Content-Length: 2\r\n");
    assert_string_equal(read_bytes(peer, 2), "ok");
}

static void a_connection_carries_many_calls(void **state)
{
    int peer = call_with(listen_on("127.0.0.1", 100), GET GET);

    flow_net_reply(net, next_event(FLOW_NET_CALL), 204, &(FlowHttpContent){BODY("stray")});
    reply_to_next(200);
    expect_status(peer, 204);
    assert_lacks(expect_status(peer, 200), "stray");
    write_text(peer, GET);
    assert_null(next_event(FLOW_NET_CALL)->content.body);
}

static void a_reply_that_http_cannot_carry_is_500(void **state)
{
    int peer = call_with(listen_on("127.0.0.1", 100), GET GET GET);

    flow_net_reply(net, next_event(FLOW_NET_CALL), 200,
                   &(FlowHttpContent){HEADERS({"X-A", "b\r\nX-More: c"})});
    assert_lacks(expect_status(peer, 500), "X-More");
    reply_to_next(100);
    expect_status(peer, 500);
    reply_to_next(600);
    expect_status(peer, 500);
}

static void a_body_over_the_limit_is_413(void **state)
{
    int port = listen_on("127.0.0.1", 4);
    const char *calls[] = {
        POST "Content-Length: 5\r\n\r\n12345",
        POST "Content-Length: 5\r\nExpect: 100-continue\r\n\r\n",
        POST "Content-Length: 99999999999\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\n\r\n3\r\n123\r\n2\r\n45\r\n0\r\n\r\n",
        text_of(POST "Content-Length: 3000000\r\n\r\n%s", filler(3000000)),
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(calls); i++)
        expect_status(call_with(port, calls[i]), 413);
    call_with(port, POST "Transfer-Encoding: chunked\r\n\r\n3\r\n123\r\n1\r\n4\r\n0\r\n\r\n");
    assert_string_equal(next_event(FLOW_NET_CALL)->content.body, "1234");
}

static void a_malformed_call_does_not_reach_the_owner(void **state)
{
    int port = listen_on("127.0.0.1", 100);

    expect_status(call_with(port, "GET /a%00b HTTP/1.1\r\nHost: a\r\n\r\n"), 400);
    expect_status(call_with(port, "GET /?a=%00 HTTP/1.1\r\nHost: a\r\n\r\n"), 400);
    expect_status(call_with(port, "GET /?%00 HTTP/1.1\r\nHost: a\r\n\r\n"), 400);
    expect_status(call_with(port, POST "Content-Length: many\r\n\r\n"), 400);
    expect_status(call_with(port, text_of(POST "X-Long: %s\r\n\r\n", filler(33000))), 431);
    assert_null(flow_net_take(net));
}

static void too_many_waiting_calls_are_503(void **state)
{
    int port = listen_on("127.0.0.1", 100);
    FlowNetEvent *call = NULL;
    int peer = -1;

    for (int i = 0; i < 256; i++)
    {
        peer = call_with(port, GET);
        call = next_event(FLOW_NET_CALL);
    }
    expect_status(call_with(port, GET), 503);

    flow_net_reply(net, call, 200, &(FlowHttpContent){0});
    expect_status(peer, 200);
    call_with(port, GET);
    next_event(FLOW_NET_CALL);
}

static void slow_clients_shut_nobody_out(void **state)
{
    int port = listen_on("127.0.0.1", 100);
    int waiting = call_with(port, GET);
    FlowNetEvent *call = next_event(FLOW_NET_CALL);
    int oldest = call_with(port, POST);
    int newest;

    for (int i = 0; i < 530; i++)
        call_with(port, POST "Content-Length: 9\r\n\r\n1");
    newest = call_with(port, GET);
    reply_to_next(200);
    expect_status(newest, 200);
    assert_closed(oldest);
    flow_net_reply(net, call, 202, &(FlowHttpContent){0});
    expect_status(waiting, 202);
}

static void a_caller_may_leave_before_the_reply(void **state)
{
    int port = listen_on("127.0.0.1", 100);
    int peer = call_with(port, GET);
    FlowNetEvent *call = next_event(FLOW_NET_CALL);

    shutdown(peer, SHUT_RDWR);
    flow_net_reply(net, call, 200,
                   &(FlowHttpContent){.body = filler(1 << 20), .body_length = 1 << 20});
    peer = call_with(port, GET);
    reply_to_next(200);
    expect_status(peer, 200);
}

static void stopping_answers_every_call(void **state)
{
    int port = listen_on("127.0.0.1", 100);
    int taken = call_with(port, GET);
    FlowNetEvent *call;
    int replied;
    int untaken;

    next_event(FLOW_NET_CALL);
    replied = call_with(port, GET);
    call = next_event(FLOW_NET_CALL);
    call_with(port, POST "Content-Length: 9\r\n\r\n1");
    untaken = call_with(port, GET);
    assert_true(is_readable(flow_net_descriptor(net), PATIENCE_MS));
    flow_net_reply(net, call, 202, &(FlowHttpContent){BODY("ok")});
    flow_net_stop(net);
    net = NULL;

    expect_status(taken, 503);
    expect_status(untaken, 503);
    expect_status(replied, 202);
    assert_string_equal(read_bytes(replied, 2), "ok");
}

static void a_port_is_free_again_after_a_stop(void **state)
{
    int port = listen_on("127.0.0.1", 100);
    FlowError error;

    call_with(port, GET);
    next_event(FLOW_NET_CALL);
    flow_net_stop(net);
    assert_int_equal(start_net(state), 0);
    assert_true(flow_net_listen(net, text_of("127.0.0.1:%d", port), 100, &error));
}

static void a_taken_port_is_reported(void **state)
{
    const char *address = text_of("127.0.0.1:%d", listen_on("127.0.0.1", 100));
    FlowError error;
    FlowNet *first = net;

    assert_false(flow_net_listen(net, address, 100, &error));
    assert_int_equal(error.code, FLOW_ERROR_WRONG_STATE);

    assert_int_equal(start_net(state), 0);
    assert_false(flow_net_listen(net, address, 100, &error));
    assert_contains(error.message, text_of("%s: Address already in use", address));
    flow_net_stop(first);
    assert_true(flow_net_listen(net, address, 100, &error));
}

static void call_itself(const char *host, const char *allow)
{
    SEND(.url = text_of("http://%s:%d/", host, listen_on(host, 100)), .allow = allow);
    reply_to_next(204);
    expect_response(204);
}

static void it_listens_on_a_name(void **state)
{
    call_itself("localhost", "localhost");
}

static void it_listens_on_ipv6(void **state)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int probe = socket(AF_INET6, SOCK_STREAM, 0);

    if (probe < 0 || bind(keep_socket(probe), (struct sockaddr *)&address, sizeof(address)) != 0)
        skip();
    call_itself("[::1]", "::1");
}

static void each_of_many_requests_gets_its_own_answer(void **state)
{
    enum
    {
        TOTAL = 600,
        IN_FLIGHT = 64
    };
    const char *url = text_of("http://127.0.0.1:%d/", listen_on("127.0.0.1", 100));

    for (int sent = 0, answered = 0; answered < TOTAL;)
    {
        FlowNetEvent *event;

        for (; sent < TOTAL && sent < answered + IN_FLIGHT; sent++)
        {
            char *body = text_of("%d", sent);

            SEND(.method = "POST", .url = url, .tag = body,
                 .content = {.body = body, .body_length = strlen(body)});
        }
        assert_true(is_readable(flow_net_descriptor(net), PATIENCE_MS));
        event = flow_net_take(net);
        if (event->kind == FLOW_NET_CALL)
        {
            flow_net_reply(net, event, 200, &event->content);
            continue;
        }
        assert_int_equal(event->status, 200);
        assert_string_equal(event->content.body, event->tag);
        flow_net_finish(net, event);
        answered++;
    }
}

/* Both ends of a full listener's connections are in this process. */
static int allow_many_files(void **state)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return -1;
    files.rlim_cur = files.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NET_TEST(a_call_is_decoded_and_answered),
        NET_TEST(a_connection_carries_many_calls),
        NET_TEST(a_reply_that_http_cannot_carry_is_500),
        NET_TEST(a_body_over_the_limit_is_413),
        NET_TEST(a_malformed_call_does_not_reach_the_owner),
        NET_TEST(too_many_waiting_calls_are_503),
        NET_TEST(slow_clients_shut_nobody_out),
        NET_TEST(a_caller_may_leave_before_the_reply),
        NET_TEST(stopping_answers_every_call),
        NET_TEST(a_port_is_free_again_after_a_stop),
        NET_TEST(a_taken_port_is_reported),
        NET_TEST(it_listens_on_a_name),
        NET_TEST(it_listens_on_ipv6),
        NET_TEST(each_of_many_requests_gets_its_own_answer),
    };

    return cmocka_run_group_tests(tests, allow_many_files, NULL);
}
