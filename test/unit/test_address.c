/*
 * The address rules and the syntax of the settings. Nothing here opens a socket.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "net/address.h"
#include "net/net.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static void expect_addresses(bool permitted, const char *allow, const char *const *addresses)
{
    for (; *addresses != NULL; addresses++)
        if (flow_address_is_permitted("host.test", *addresses, allow) != permitted)
            fail_msg("%s is %s", *addresses, permitted ? "refused" : "permitted");
}

static void expect_hosts(bool permitted, const char *allow, const char *const *hosts)
{
    for (; *hosts != NULL; hosts++)
        if (flow_address_is_permitted(*hosts, "10.0.0.1", allow) != permitted)
            fail_msg("%s is %s", *hosts, permitted ? "refused" : "permitted");
}

static void special_ranges_are_refused_to_their_ends(void **state)
{
    expect_addresses(false, NULL,
                     LIST("0.0.0.0", "0.255.255.255", "10.0.0.0", "10.255.255.255", "100.64.0.0",
                          "100.127.255.255", "127.0.0.1", "127.255.255.255", "169.254.0.0",
                          "169.254.255.255", "172.16.0.0", "172.31.255.255", "192.0.0.255",
                          "192.0.2.1", "192.31.196.1", "192.52.193.1", "192.88.99.1", "192.168.0.0",
                          "192.168.255.255", "192.175.48.1", "198.18.0.0", "198.19.255.255",
                          "198.51.100.1", "203.0.113.1", "224.0.0.0", "239.255.255.255",
                          "240.0.0.0", "255.255.255.255"));
    expect_addresses(false, "",
                     LIST("::", "::1", "::1.2.3.4", "64:ff9b:1::1", "100::1", "2001::1",
                          "2001:1ff::1", "2001:db8::1", "2620:4f:8000::1", "3fff:fff::1", "5f00::1",
                          "fc00::1", "fdff::1", "fe80::1", "fec0::1", "ff02::1"));
}

static void their_neighbours_are_public(void **state)
{
    expect_addresses(true, NULL,
                     LIST("1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0",
                          "126.255.255.255", "128.0.0.0", "169.253.255.255", "169.255.0.0",
                          "172.15.255.255", "172.32.0.0", "192.0.1.0", "192.167.255.255",
                          "192.169.0.0", "198.17.255.255", "198.20.0.0", "223.255.255.255",
                          "2001:200::1", "2001:db9::1", "2003::1", "2a00::1"));
}

static void a_wrapped_address_counts_as_its_ipv4_address(void **state)
{
    const char *const *private = LIST("::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::1");

    expect_addresses(false, NULL, private);
    expect_addresses(true, "10.0.0.0/8", private);
    expect_addresses(true, NULL, LIST("::ffff:11.1.2.3", "64:ff9b::11.1.2.3", "2002:b01:203::1"));
}

static void addresses_and_ranges_can_be_allowed(void **state)
{
    const char *allow = " 127.0.0.1,10.4.0.0/14 ,\tfd00:1::/33 ::1, 192.168.7.9/24";

    expect_addresses(true, allow,
                     LIST("127.0.0.1", "10.4.0.0", "10.7.255.255", "fd00:1:7fff::1", "::1",
                          "192.168.7.200", "11.0.0.1"));
    expect_addresses(false, allow,
                     LIST("127.0.0.2", "10.3.255.255", "10.8.0.0", "fd00:1:8000::", "::2"));
}

static void a_range_covers_its_own_family_only(void **state)
{
    expect_addresses(true, "0.0.0.0/0", LIST("127.0.0.1", "::ffff:127.0.0.1"));
    expect_addresses(false, "0.0.0.0/0", LIST("::1", "fd00::1"));
    expect_addresses(true, "::/0", LIST("::1", "fd00::1"));
    expect_addresses(false, "::/0", LIST("127.0.0.1", "::ffff:127.0.0.1"));
}

static void names_match_whole_labels(void **state)
{
    const char *allow = "api.internal, *.Corp.test., db_1";

    expect_hosts(true, allow,
                 LIST("api.internal", "API.Internal.", "a.corp.test", "a.b.CORP.test.", "db_1"));
    expect_hosts(false, allow,
                 LIST("internal", "x.api.internal", "api.internal.test", "corp.test", ".corp.test",
                      "xcorp.test", "a.corp.test.x", ""));
}

static void what_does_not_parse_permits_nothing(void **state)
{
    expect_addresses(false, "host.test 0.0.0.0/0", LIST("", "host.test", "11.1", "11.0.0.1/8"));
    expect_hosts(false, "* *.1 10.0.0.0/ 10.0.0.0/-8 10.0.0", LIST("10.0.0.1", "a.test"));
}

static void http_allow_is_checked(void **state)
{
    char too_long[400] = {0};
    const char *const *bad = LIST("*", "*.", "a.*.b", "*a.b", "a..b", "http://a.test", "a.test:80",
                                  "10.0.0.256", "10.0.0", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/+8",
                                  "::/129", "[::1]", memset(too_long, 'a', sizeof(too_long) - 1));
    FlowError error;

    assert_true(flow_net_check_allow(NULL, &error));
    assert_true(flow_net_check_allow(" , ", &error));
    assert_true(flow_net_check_allow("a *.b.test,10.0.0.0/8, ::1 fd00::/8", &error));
    for (; *bad != NULL; bad++)
        if (flow_net_check_allow(*bad, &error))
            fail_msg("%s is accepted", *bad);

    assert_false(flow_net_check_allow("a.test, b.test:80, c.test", &error));
    assert_int_equal(error.code, FLOW_ERROR_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "\"b.test:80\" in http_allow"));
}

static void listen_is_checked(void **state)
{
    const char *const *bad = LIST("8080", ":8080", "a", "a:", "a:0", "a:65536", "a:80x", "a:-1",
                                  "::1:80", "[::1]", "[a]:80", "[]:80", "http://a:80");
    FlowEndpoint endpoint;
    FlowError error;

    assert_true(flow_net_check_listen("", &error));
    assert_true(flow_net_check_listen("0.0.0.0:1", &error));
    assert_true(flow_net_check_listen("localhost:8080", &error));
    for (; *bad != NULL; bad++)
        if (flow_net_check_listen(*bad, &error))
            fail_msg("%s is accepted", *bad);

    assert_true(flow_endpoint_parse("[::1]:65535", &endpoint, &error));
    assert_string_equal(endpoint.host, "::1");
    assert_string_equal(endpoint.port, "65535");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_ranges_are_refused_to_their_ends),
        cmocka_unit_test(their_neighbours_are_public),
        cmocka_unit_test(a_wrapped_address_counts_as_its_ipv4_address),
        cmocka_unit_test(addresses_and_ranges_can_be_allowed),
        cmocka_unit_test(a_range_covers_its_own_family_only),
        cmocka_unit_test(names_match_whole_labels),
        cmocka_unit_test(what_does_not_parse_permits_nothing),
        cmocka_unit_test(http_allow_is_checked),
        cmocka_unit_test(listen_is_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
