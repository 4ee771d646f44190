#include "net/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "net/net.h"

#define SEPARATORS ", \t\r\n"
#define DIGITS "0123456789"
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_" DIGITS

#define ADDRESS_BITS 128
#define MAPPED_PREFIX_BITS 96

/* IPv4 is held in its IPv4-mapped form, so that the two spellings are one address. */
typedef struct Address
{
    unsigned char bytes[ADDRESS_BITS / 8];
} Address;

typedef struct Range
{
    Address base;
    int bits;
} Range;

#define IPV4(a, b, c, d, bits)                                                                     \
    {                                                                                              \
        {{[10] = 0xff, 0xff, a, b, c, d}}, MAPPED_PREFIX_BITS + (bits)                             \
    }

static const Range all_ipv4 = IPV4(0, 0, 0, 0, 0);
static const Range global_unicast = {{{0x20}}, 3};
static const Range nat64 = {{{0x00, 0x64, 0xff, 0x9b}}, 96};
static const Range six_to_four = {{{0x20, 0x02}}, 16};

/* IANA's special-purpose registries. Of IPv6, only what lies inside global unicast is needed. */
static const Range special_ranges[] = {
    IPV4(0, 0, 0, 0, 8),                          /* this network */
    IPV4(10, 0, 0, 0, 8),                         /* private */
    IPV4(100, 64, 0, 0, 10),                      /* carrier-grade NAT */
    IPV4(127, 0, 0, 0, 8),                        /* loopback */
    IPV4(169, 254, 0, 0, 16),                     /* link-local */
    IPV4(172, 16, 0, 0, 12),                      /* private */
    IPV4(192, 0, 0, 0, 24),                       /* protocol assignments */
    IPV4(192, 0, 2, 0, 24),                       /* documentation */
    IPV4(192, 31, 196, 0, 24),                    /* AS112 */
    IPV4(192, 52, 193, 0, 24),                    /* multicast tunnels */
    IPV4(192, 88, 99, 0, 24),                     /* 6to4 relays */
    IPV4(192, 168, 0, 0, 16),                     /* private */
    IPV4(192, 175, 48, 0, 24),                    /* AS112 */
    IPV4(198, 18, 0, 0, 15),                      /* benchmarking */
    IPV4(198, 51, 100, 0, 24),                    /* documentation */
    IPV4(203, 0, 113, 0, 24),                     /* documentation */
    IPV4(224, 0, 0, 0, 4),                        /* multicast */
    IPV4(240, 0, 0, 0, 4),                        /* reserved, and broadcast */
    {{{0x20, 0x01}}, 23},                         /* protocol assignments, Teredo among them */
    {{{0x20, 0x01, 0x0d, 0xb8}}, 32},             /* documentation */
    {{{0x26, 0x20, 0x00, 0x4f, 0x80, 0x00}}, 48}, /* AS112 */
    {{{0x3f, 0xff}}, 20},                         /* documentation */
};

static bool has_prefix(const Address *address, const Range *range)
{
    int whole = range->bits / 8;
    int rest = range->bits % 8;

    return memcmp(address->bytes, range->base.bytes, (size_t)whole) == 0 &&
           (rest == 0 || (address->bytes[whole] ^ range->base.bytes[whole]) >> (8 - rest) == 0);
}

static bool is_in_range(const Address *address, const Range *range)
{
    /* An IPv6 range such as ::/0 says nothing about IPv4. */
    if (range->bits < MAPPED_PREFIX_BITS && has_prefix(address, &all_ipv4))
        return false;
    return has_prefix(address, range);
}

/* The IPv4 address that a NAT64 or 6to4 address leads to; any other address as it is. */
static Address unwrap(const Address *address)
{
    const Range *wrapper = has_prefix(address, &nat64) ? &nat64 : &six_to_four;
    Address inner = all_ipv4.base;

    if (!has_prefix(address, wrapper))
        return *address;
    memcpy(inner.bytes + MAPPED_PREFIX_BITS / 8, address->bytes + wrapper->bits / 8, 4);
    return inner;
}

static bool is_public(const Address *address)
{
    for (size_t i = 0; i < FLOW_LENGTH_OF(special_ranges); i++)
        if (is_in_range(address, &special_ranges[i]))
            return false;
    return is_in_range(address, &all_ipv4) || is_in_range(address, &global_unicast);
}

/* False if the `length` bytes and a NUL do not fit. */
static bool copy_span(char *copy, size_t size, const char *text, size_t length)
{
    if (length >= size)
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    return true;
}

static bool is_number(const char *text)
{
    return text[0] != '\0' && text[strspn(text, DIGITS)] == '\0';
}

static bool parse_address(const char *text, Address *address)
{
    *address = all_ipv4.base;
    return inet_pton(AF_INET, text, address->bytes + MAPPED_PREFIX_BITS / 8) == 1 ||
           inet_pton(AF_INET6, text, address->bytes) == 1;
}

/* An address, with or without "/bits". */
static bool parse_range(const char *text, Range *range)
{
    const char *slash = strchrnul(text, '/');
    char base[INET6_ADDRSTRLEN];

    if (!copy_span(base, sizeof(base), text, (size_t)(slash - text)) ||
        !parse_address(base, &range->base))
        return false;
    range->bits = ADDRESS_BITS;
    if (*slash == '\0')
        return true;
    if (!is_number(slash + 1) || strlen(slash + 1) > 3)
        return false;
    range->bits = (int)strtol(slash + 1, NULL, 10) + (strchr(base, ':') ? 0 : MAPPED_PREFIX_BITS);
    return range->bits <= ADDRESS_BITS;
}

/* The last label is no number, so a mistyped address is no name and "*.1" matches no address. */
static bool is_host_name(const char *text)
{
    for (;;)
    {
        size_t length = strspn(text, LABEL_CHARACTERS);
        const char *rest = text + length;

        if (length == 0 || (*rest != '.' && *rest != '\0'))
            return false;
        if (*rest == '\0' || rest[1] == '\0')
            return strspn(text, DIGITS) < length;
        text = rest + 1;
    }
}

static bool is_wildcard(const char *entry)
{
    return entry[0] == '*' && entry[1] == '.';
}

static bool is_host_pattern(const char *entry)
{
    return is_host_name(is_wildcard(entry) ? entry + 2 : entry);
}

static size_t length_without_root_dot(const char *name)
{
    size_t length = strlen(name);

    return length > 0 && name[length - 1] == '.' ? length - 1 : length;
}

static bool host_matches(const char *host, const char *pattern)
{
    const char *suffix = is_wildcard(pattern) ? pattern + 1 : pattern;
    size_t suffix_length = length_without_root_dot(suffix);
    size_t host_length = length_without_root_dot(host);

    if (is_wildcard(pattern) ? host_length <= suffix_length : host_length != suffix_length)
        return false;
    return strncasecmp(host + host_length - suffix_length, suffix, suffix_length) == 0;
}

/* Copy the next entry of a list and step past it. One that is too long comes out empty. */
static bool next_entry(const char **list, char entry[static FLOW_HOST_NAME_SIZE])
{
    const char *start;
    size_t length;

    if (*list == NULL)
        return false;
    start = *list + strspn(*list, SEPARATORS);
    length = strcspn(start, SEPARATORS);
    if (!copy_span(entry, FLOW_HOST_NAME_SIZE, start, length))
        entry[0] = '\0';
    *list = start + length;
    return length > 0;
}

bool flow_address_is_permitted(const char *host, const char *address, const char *allow)
{
    char entry[FLOW_HOST_NAME_SIZE];
    Address outer;
    Address inner;
    Range range;

    if (!parse_address(address, &outer))
        return false;
    inner = unwrap(&outer);
    if (is_public(&inner))
        return true;
    while (next_entry(&allow, entry))
    {
        if (parse_range(entry, &range) &&
            (is_in_range(&outer, &range) || is_in_range(&inner, &range)))
            return true;
        if (is_host_pattern(entry) && host_matches(host, entry))
            return true;
    }
    return false;
}

bool flow_net_check_allow(const char *allow, FlowError *error)
{
    char entry[FLOW_HOST_NAME_SIZE];
    Range range;

    while (next_entry(&allow, entry))
    {
        if (parse_range(entry, &range) || is_host_pattern(entry))
            continue;
        if (entry[0] == '\0')
            return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT,
                             "an entry of http_allow is longer than a host name can be");
        flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT,
                       "\"%s\" in http_allow is not a host name, an address or a range", entry);
        return flow_hint(error, "Write entries such as api.internal, *.corp.example, 127.0.0.1, "
                                "10.0.0.0/8 or fd00::/8, with no scheme or port.");
    }
    return true;
}

static bool parse_port(const char *text, FlowEndpoint *endpoint)
{
    long port = strtol(text, NULL, 10);

    return is_number(text) && port >= 1 && port <= 65535 &&
           copy_span(endpoint->port, sizeof(endpoint->port), text, strlen(text));
}

static bool parse_host(const char *text, size_t length, FlowEndpoint *endpoint)
{
    char *host = endpoint->host;
    Address address;

    if (length >= 2 && text[0] == '[' && text[length - 1] == ']')
        return copy_span(host, sizeof(endpoint->host), text + 1, length - 2) &&
               inet_pton(AF_INET6, host, address.bytes) == 1;
    return copy_span(host, sizeof(endpoint->host), text, length) &&
           (inet_pton(AF_INET, host, address.bytes) == 1 || is_host_name(host));
}

bool flow_endpoint_parse(const char *text, FlowEndpoint *endpoint, FlowError *error)
{
    const char *colon = strrchr(text, ':');

    if (colon != NULL && parse_host(text, (size_t)(colon - text), endpoint) &&
        parse_port(colon + 1, endpoint))
        return true;
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "\"%s\" is not an address to listen on",
                   text);
    return flow_hint(error, "Write host:port, such as 127.0.0.1:8080 or [::1]:8080. "
                            "The host 0.0.0.0 stands for every interface.");
}

bool flow_net_check_listen(const char *address, FlowError *error)
{
    FlowEndpoint endpoint;

    return address == NULL || address[0] == '\0' || flow_endpoint_parse(address, &endpoint, error);
}
