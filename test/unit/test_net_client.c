/*
 * Requests, responses and the guards on them.
 */
#include <microhttpd.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <signal.h>

#include "net_fixture.h"

#define KEEP_ALIVE "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

/* 10,000 times the letter a. */
static const char gzipped[] = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xed\xc1\x01\x0d\x00\x00"
                              "\x00\xc2\xa0\xac\xef\x5f\xc2\x1c\x6e\x40\x01\x00\x00\x00\x00\x00"
                              "\x00\x00\x00\xc0\xbf\x01\x97\xd4\x7e\x46\x10\x27\x00\x00";

static void a_request_gets_its_response(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    FlowNetEvent *event;
    char *head;

    SEND(.url = text_of("%s/caf\xc3\xa9/a%%2Fb c?x=1%%202#part", mock.url), .tag = &mock);
    head = accept_request(&mock);
    assert_contains(head, "GET /caf%c3%a9/a%2Fb%20c?x=1%202 HTTP/1.1\r\n");
    assert_contains(head, "User-Agent: flowengine\r\n");
    assert_lacks(head, "Content-");
    write_text(mock.peer, "HTTP/1.1 404 No: such\r\nX-One:  A b \r\nContent-Length: 2\r\n\r\nhi");

    event = next_event(FLOW_NET_RESPONSE);
    assert_ptr_equal(event->tag, &mock);
    assert_int_equal(event->status, 404);
    assert_int_equal(event->content.header_count, 2);
    assert_string_equal(event->content.headers[0].name, "x-one");
    assert_string_equal(event->content.headers[0].value, "A b");
    assert_string_equal(event->content.body, "hi");
    flow_net_finish(net, event);
    assert_false(is_readable(flow_net_descriptor(net), 0));
    assert_null(flow_net_take(net));
}

static void headers_are_sent_as_given(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    char *head;

    SEND(.method = "POST", .url = mock.url,
         .content = {HEADERS({"user-agent", "mine"}, {"X-Empty", ""}, {"X-Blank", " "},
                             {"Content-Type", "a/b"}, {"X-Twice", "1"}, {"X-Twice", "2"})});
    head = accept_request(&mock);
    assert_contains(head, "user-agent: mine\r\nX-Empty:\r\nX-Blank:\r\nContent-Type: a/b\r\n"
                          "X-Twice: 1\r\nX-Twice: 2\r\n");
    assert_lacks(head, "flowengine");
}

static void any_method_goes_with_or_without_a_body(void **state)
{
    const char *methods[] = {"POST", "PUT", "PATCH", "DELETE", "GET", "PROPFIND"};
    Mock mock = start_mock("127.0.0.1");

    for (size_t i = 0; i < FLOW_LENGTH_OF(methods); i++)
    {
        char *head;

        SEND(.method = methods[i], .url = mock.url, .content = {BODY("a\0\r\n")});
        head = accept_request(&mock);
        assert_contains(head, text_of("%s / ", methods[i]));
        assert_contains(head, "Content-Length: 4\r\n");
        assert_lacks(head, "Content-Type");
        assert_memory_equal(read_bytes(mock.peer, 4), "a\0\r\n", 4);
        respond(&mock, 200, "");
        assert_null(expect_response(200).body);

        SEND(.method = methods[i], .url = mock.url);
        head = accept_request(&mock);
        assert_contains(head, text_of("%s / ", methods[i]));
        expect_text(head, "Content-Length: 0\r\n", i < 3);
        respond(&mock, 200, "");
        expect_response(200);
    }
}

static void head_waits_for_no_body(void **state)
{
    Mock mock = start_mock("127.0.0.1");

    SEND(.method = "HEAD", .url = mock.url);
    assert_contains(accept_request(&mock), "HEAD / ");
    write_text(mock.peer, "HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n");
    assert_null(expect_response(200).body);
}

static void a_large_body_arrives_byte_for_byte(void **state)
{
    size_t length = 5 << 20;
    char *body = filler(length);
    Mock mock = start_mock("127.0.0.1");

    for (size_t i = 0; i < length; i++)
        body[i] = (char)(i % 251);
    SEND(.method = "PUT", .url = mock.url, .content = {.body = body, .body_length = length},
         .max_response_bytes = length);
    assert_lacks(accept_request(&mock), "Expect");
    assert_int_equal(memcmp(read_bytes(mock.peer, length), body, length), 0);
    write_text(mock.peer, text_of("HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", length));
    write_bytes(mock.peer, body, length);
    assert_int_equal(memcmp(expect_response(200).body, body, length), 0);
}

static void only_the_final_headers_are_kept(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    FlowHttpContent response;

    SEND(.url = mock.url);
    accept_request(&mock);
    write_text(mock.peer, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
                          "HTTP/1.1 200 OK\r\nX-Folded: a\r\n\t b\r\nTransfer-Encoding: chunked\r\n"
                          "\r\n2\r\nab\r\n1\r\nc\r\n0\r\nX-Trailer: 1\r\n\r\n");
    response = expect_response(200);
    assert_int_equal(response.header_count, 2);
    assert_string_equal(flow_http_find_header(&response, "x-folded"), "a b");
    assert_string_equal(response.body, "abc");
}

static void serve_gzipped(Mock *mock)
{
    assert_contains(accept_request(mock), "gzip");
    write_text(mock->peer, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n");
    write_bytes(mock->peer, gzipped, sizeof(gzipped) - 1);
    shutdown(mock->peer, SHUT_WR);
}

static void the_limit_counts_decoded_bytes(void **state)
{
    Mock mock = start_mock("127.0.0.1");

    SEND(.url = mock.url, .max_response_bytes = 10000);
    serve_gzipped(&mock);
    assert_string_equal(expect_response(200).body, filler(10000));

    SEND(.url = mock.url, .max_response_bytes = 9999);
    serve_gzipped(&mock);
    assert_contains(expect_failure(FLOW_ERROR_LIMIT_EXCEEDED)->message, "9999 bytes of body");
}

static void an_unending_response_is_cut_off(void **state)
{
    Mock mock = start_mock("127.0.0.1");

    SEND(.url = mock.url, .max_response_bytes = 5);
    accept_request(&mock);
    write_text(mock.peer,
               "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n3\r\ndef\r\n");
    expect_failure(FLOW_ERROR_LIMIT_EXCEEDED);

    SEND(.url = mock.url);
    accept_request(&mock);
    write_text(mock.peer,
               text_of("HTTP/1.1 200 OK\r\nA: %s\r\nB: %s\r\n", filler(33000), filler(33000)));
    assert_contains(expect_failure(FLOW_ERROR_LIMIT_EXCEEDED)->message, "bytes of headers");
}

static void a_broken_answer_is_a_transport_fault(void **state)
{
    const char *answers[] = {"", "secret\r\n", "HTTP/1.1 200 OK\r\nX-Cut: 1\r\n",
                             "HTTP/1.1 100 Continue\r\n\r\n",
                             "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"};
    Mock mock = start_mock("127.0.0.1");

    for (size_t i = 0; i < FLOW_LENGTH_OF(answers); i++)
    {
        SEND(.url = text_of("http://secret:secret@127.0.0.1:%d/secret?secret", mock.port));
        accept_request(&mock);
        write_text(mock.peer, answers[i]);
        shutdown(mock.peer, SHUT_WR);
        assert_contains(expect_failure(FLOW_ERROR_HTTP_TRANSPORT)->message, mock.url);
    }
}

static void a_closed_port_is_a_transport_fault(void **state)
{
    int port = bind_free_port(keep_socket(socket(AF_INET, SOCK_STREAM, 0)), "127.0.0.1");

    SEND(.url = text_of("http://127.0.0.1:%d/secret", port));
    assert_contains(expect_failure(FLOW_ERROR_HTTP_TRANSPORT)->message, "Connection refused");
}

static void a_slow_answer_times_out_and_holds_up_no_other(void **state)
{
    Mock silent = start_mock("127.0.0.1");
    Mock mock = start_mock("127.0.0.1");

    SEND(.url = silent.url);
    SEND(.url = text_of("%s/secret", silent.url), .timeout_ms = 30);
    assert_contains(expect_failure(FLOW_ERROR_TIMEOUT)->message, "after 30 ms");
    SEND(.url = mock.url);
    accept_request(&mock);
    respond(&mock, 204, "");
    expect_response(204);
}

static void a_malformed_request_is_not_sent(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    const FlowHttpRequest requests[] = {
        {.url = mock.url, .method = ""},
        {.url = mock.url, .method = "GET /secret"},
        {.url = mock.url, .method = "HEAD", .content = {BODY("x")}},
        {.url = mock.url, .content = {HEADERS({"", "x"})}},
        {.url = mock.url, .content = {HEADERS({"Key: secret", "x"})}},
        {.url = mock.url, .content = {HEADERS({"Key", "secret\r\nMore: 1"})}},
        {.url = mock.url, .content = {HEADERS({"Key", "secret\x7f"})}},
        {.url = mock.url, .content = {HEADERS({"content-length", "1"})}},
        {.url = mock.url, .content = {HEADERS({"Transfer-Encoding", "chunked"})}},
        {.url = ""},
        {.url = "/secret"},
        {.url = "file:///no/such/secret"},
        {.url = text_of("127.0.0.1:%d/secret", mock.port)},
        {.url = text_of("ftp://127.0.0.1:%d/secret", mock.port)},
        {.url = "http://127.0.0.1:secret/"},
        {.url = text_of("%s/a\r\nsecret", mock.url)},
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(requests); i++)
    {
        send_request(requests[i]);
        expect_failure(FLOW_ERROR_INVALID_VALUE);
    }
    assert_false(is_readable(mock.socket, 0));
}

static void loopback_is_refused_unless_allowed(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    const char *by_name = text_of("http://localhost:%d/secret", mock.port);
    const FlowError *error;

    SEND(.url = by_name, .allow = "");
    error = expect_failure(FLOW_ERROR_ADDRESS_REFUSED);
    assert_contains(error->message, "\"localhost\"");
    assert_contains(error->message, "http_allow");
    assert_contains(error->hint, "http_allow");
    SEND(.url = mock.url, .allow = "localhost");
    assert_contains(expect_failure(FLOW_ERROR_ADDRESS_REFUSED)->message, "address 127.0.0.1");
    assert_false(is_readable(mock.socket, 0));

    SEND(.url = by_name, .allow = "127.0.0.1");
    accept_request(&mock);
    respond(&mock, 200, "");
    expect_response(200);
}

static void a_connection_is_reused_only_where_it_is_allowed(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    char byte;

    SEND(.url = mock.url);
    accept_request(&mock);
    write_text(mock.peer, KEEP_ALIVE);
    expect_response(200);

    SEND(.url = mock.url);
    read_head(mock.peer);
    write_text(mock.peer, KEEP_ALIVE);
    expect_response(200);

    SEND(.url = mock.url, .allow = "");
    expect_failure(FLOW_ERROR_ADDRESS_REFUSED);
    assert_true(recv(mock.peer, &byte, 1, MSG_DONTWAIT) <= 0);
    assert_false(is_readable(mock.socket, 0));
}

static void idle_connections_make_way_for_new_ones(void **state)
{
    int open_count = 0;
    int peers[40];

    for (size_t i = 0; i < FLOW_LENGTH_OF(peers); i++)
    {
        Mock mock = start_mock("127.0.0.1");

        SEND(.url = mock.url);
        accept_request(&mock);
        write_text(mock.peer, KEEP_ALIVE);
        expect_response(200);
        peers[i] = mock.peer;
    }
    for (size_t i = 0; i < FLOW_LENGTH_OF(peers); i++)
        open_count += !is_readable(peers[i], 0);
    assert_int_equal(open_count, 32);
}

static void no_request_waits_for_a_connection(void **state)
{
    Mock mock = start_mock("127.0.0.1");

    for (int i = 0; i < 50; i++)
        SEND(.url = mock.url);
    for (int i = 0; i < 50; i++)
        accept_request(&mock);
}

static void the_environment_names_no_proxy(void **state)
{
    Mock proxy = start_mock("127.0.0.1");
    Mock mock = start_mock("127.0.0.1");

    setenv("http_proxy", proxy.url, true);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    assert_int_equal(start_net(state), 0);
    SEND(.url = mock.url);
    accept_request(&mock);
    assert_false(is_readable(proxy.socket, 0));
}

/* A new key and its self-signed certificate, as PEM. */
static char *self_signed_pem(void)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    BIO *text = BIO_new(BIO_s_mem());
    char *pem = flow_arena_alloc(&scratch, 4096);

    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"127.0.0.1", -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    PEM_write_bio_X509(text, certificate);
    PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL);
    assert_true(BIO_read(text, pem, 4095) > 0);
    BIO_free(text);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return pem;
}

static enum MHD_Result hang_up(void *unused, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *bytes,
                               size_t *length, void **context)
{
    return MHD_NO;
}

static void an_unknown_certificate_is_refused(void **state)
{
    struct sockaddr_in address = address_of("127.0.0.1", 0);
    char *pem = self_signed_pem();
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_TLS | MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, hang_up, NULL,
                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_HTTPS_MEM_KEY, pem,
                         MHD_OPTION_HTTPS_MEM_CERT, pem, MHD_OPTION_END);

    assert_non_null(server);
    SEND(.url = text_of("https://127.0.0.1:%d/secret",
                        MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port));
    assert_contains(expect_failure(FLOW_ERROR_HTTP_TRANSPORT)->message, "certificate");
    MHD_stop_daemon(server);
}

/* If the network thread took the signal, it would end the process. */
static void signals_are_left_to_the_owner(void **state)
{
    sigset_t signals;

    SEND(.url = "");
    expect_failure(FLOW_ERROR_INVALID_VALUE);
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    SEND(.url = "");
    expect_failure(FLOW_ERROR_INVALID_VALUE);
    assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){0}), SIGUSR1);
}

static void stopping_drops_requests_at_every_stage(void **state)
{
    Mock mock = start_mock("127.0.0.1");

    SEND(.url = mock.url, .timeout_ms = INT64_MAX);
    accept_request(&mock);
    SEND(.url = "");
    expect_failure(FLOW_ERROR_INVALID_VALUE);
    SEND(.url = "");
    assert_true(is_readable(flow_net_descriptor(net), PATIENCE_MS));
    SEND(.url = mock.url);
    flow_net_stop(net);
    net = NULL;
    assert_closed(mock.peer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NET_TEST(a_request_gets_its_response),
        NET_TEST(headers_are_sent_as_given),
        NET_TEST(any_method_goes_with_or_without_a_body),
        NET_TEST(head_waits_for_no_body),
        NET_TEST(a_large_body_arrives_byte_for_byte),
        NET_TEST(only_the_final_headers_are_kept),
        NET_TEST(the_limit_counts_decoded_bytes),
        NET_TEST(an_unending_response_is_cut_off),
        NET_TEST(a_broken_answer_is_a_transport_fault),
        NET_TEST(a_closed_port_is_a_transport_fault),
        NET_TEST(a_slow_answer_times_out_and_holds_up_no_other),
        NET_TEST(a_malformed_request_is_not_sent),
        NET_TEST(loopback_is_refused_unless_allowed),
        NET_TEST(a_connection_is_reused_only_where_it_is_allowed),
        NET_TEST(idle_connections_make_way_for_new_ones),
        NET_TEST(no_request_waits_for_a_connection),
        NET_TEST(an_unknown_certificate_is_refused),
        NET_TEST(signals_are_left_to_the_owner),
        NET_TEST(stopping_drops_requests_at_every_stage),
        cmocka_unit_test_teardown(the_environment_names_no_proxy, stop_net),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
