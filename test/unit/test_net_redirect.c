/*
 * Which redirects are followed, and what they take along.
 */
#include "net_fixture.h"

#define SECRET_HEADERS                                                                             \
    HEADERS({"X-Api-Key", "secret"}, {"Cookie", "secret"}, {"Content-Type", "a/b"},                \
            {"accept", "c/d"}, {"Idempotency-Key", "7"})

static const char *url_with_credentials(const Mock *mock)
{
    return text_of("http://user:p%%40ss@127.0.0.1:%d/a/b?secret", mock->port);
}

static void redirect(Mock *mock, int status, const char *location)
{
    accept_request(mock);
    respond(mock, status, text_of("Location: %s\r\nX-Earlier: 1\r\n", location));
}

static void the_same_origin_gets_everything(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    const char *locations[] = {"../c d?e=%2F", text_of("%s/c%%20d?e=%%2F", mock.url)};

    for (size_t i = 0; i < FLOW_LENGTH_OF(locations); i++)
    {
        FlowHttpContent response;
        char *head;

        SEND(.method = "POST", .url = url_with_credentials(&mock), .holds_secrets = true,
             .content = {SECRET_HEADERS, BODY("body")});
        redirect(&mock, 307, locations[i]);
        head = accept_request(&mock);
        assert_contains(head, "POST /c%20d?e=%2F HTTP");
        assert_contains(head, "X-Api-Key: secret\r\n");
        assert_contains(head, "Authorization: Basic dXNlcjpwQHNz\r\n");
        assert_string_equal(read_bytes(mock.peer, 4), "body");
        respond(&mock, 201, "");
        response = expect_response(201);
        assert_null(flow_http_find_header(&response, "x-earlier"));
    }
}

static void another_origin_gets_three_headers(void **state)
{
    Mock first = start_mock("127.0.0.1");
    Mock other = start_mock("127.0.0.1");
    char *head;

    SEND(.method = "PUT", .url = url_with_credentials(&first),
         .content = {SECRET_HEADERS, BODY("body")});
    redirect(&first, 308, text_of("//127.0.0.1:%d/", other.port));
    head = accept_request(&other);
    assert_contains(head, "Content-Type: a/b\r\naccept: c/d\r\nIdempotency-Key: 7\r\n");
    assert_lacks(head, "secret");
    assert_lacks(head, "Authorization");
    assert_string_equal(read_bytes(other.peer, 4), "body");

    /* Nor may it use them, by sending the request back to a path of its choice. */
    respond(&other, 308, text_of("Location: %s/\r\n", first.url));
    head = accept_request(&first);
    assert_lacks(head, "secret");
    assert_lacks(head, "Authorization");
}

static void a_body_with_secrets_stays_at_its_origin(void **state)
{
    const int statuses[] = {301, 302, 307, 308};
    Mock first = start_mock("127.0.0.1");
    Mock other = start_mock("127.0.0.1");

    for (size_t i = 0; i < FLOW_LENGTH_OF(statuses); i++)
    {
        SEND(.method = "PUT", .url = first.url, .content = {BODY("secret")}, .holds_secrets = true);
        redirect(&first, statuses[i], other.url);
        expect_response(statuses[i]);
    }
    assert_false(is_readable(other.socket, 0));

    SEND(.method = "POST", .url = first.url, .content = {BODY("secret")}, .holds_secrets = true);
    redirect(&first, 303, other.url);
    assert_lacks(accept_request(&other), "Content-Length");
}

static void some_redirects_turn_into_get(void **state)
{
    const struct
    {
        const char *method;
        int status;
        const char *becomes;
    } cases[] = {
        {"POST", 301, "GET"}, {"POST", 302, "GET"},  {"POST", 303, "GET"},  {"PUT", 303, "GET"},
        {"PUT", 302, "PUT"},  {"POST", 307, "POST"}, {"POST", 308, "POST"},
    };
    Mock mock = start_mock("127.0.0.1");

    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        char *head;

        SEND(.method = cases[i].method, .url = mock.url, .content = {SECRET_HEADERS, BODY("x")});
        redirect(&mock, cases[i].status, "/next");
        head = accept_request(&mock);
        assert_contains(head, text_of("%s /next ", cases[i].becomes));
        expect_text(head, "Content-", strcmp(cases[i].becomes, "GET") != 0);
        respond(&mock, 200, "");
        expect_response(200);
    }
    SEND(.method = "HEAD", .url = mock.url);
    redirect(&mock, 303, "/next");
    assert_contains(accept_request(&mock), "HEAD /next ");
}

static void the_sixth_redirect_fails(void **state)
{
    Mock mock = start_mock("127.0.0.1");

    SEND(.url = mock.url);
    for (int i = 0; i < 6; i++)
        redirect(&mock, 302, "/secret");
    expect_failure(FLOW_ERROR_LIMIT_EXCEEDED);
    assert_false(is_readable(mock.socket, 0));
}

static void a_redirect_to_nowhere_is_the_response(void **state)
{
    Mock mock = start_mock("127.0.0.1");
    const char *locations[] = {"", "http://[", text_of("ftp://127.0.0.1:%d/", mock.port)};

    for (size_t i = 0; i < FLOW_LENGTH_OF(locations); i++)
    {
        SEND(.url = mock.url);
        redirect(&mock, 302, locations[i]);
        expect_response(302);
    }
    SEND(.url = mock.url);
    redirect(&mock, 201, "/created");
    expect_response(201);
}

static void the_address_rules_hold_after_a_redirect(void **state)
{
    Mock allowed = start_mock("127.0.0.1");
    Mock other = start_mock("127.0.0.2");

    SEND(.url = allowed.url, .allow = "127.0.0.1");
    redirect(&allowed, 302, text_of("%s/secret", other.url));
    assert_contains(expect_failure(FLOW_ERROR_ADDRESS_REFUSED)->message, "127.0.0.2");
    assert_false(is_readable(other.socket, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NET_TEST(the_same_origin_gets_everything),
        NET_TEST(another_origin_gets_three_headers),
        NET_TEST(a_body_with_secrets_stays_at_its_origin),
        NET_TEST(some_redirects_turn_into_get),
        NET_TEST(the_sixth_redirect_fails),
        NET_TEST(a_redirect_to_nowhere_is_the_response),
        NET_TEST(the_address_rules_hold_after_a_redirect),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
