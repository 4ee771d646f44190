#include "net/bind.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/address.h"

/* Returns 0, or the errno of the failure. */
static int listen_on(const struct addrinfo *place, int *descriptor)
{
    int on = 1;
    int cause;

    *descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*descriptor < 0)
        return errno;

    /* Not SO_REUSEPORT: a second engine on the port must fail, and not take half of the calls. */
    if (setsockopt(*descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        bind(*descriptor, place->ai_addr, place->ai_addrlen) == 0 &&
        listen(*descriptor, SOMAXCONN) == 0)
        return 0;
    cause = errno;
    close(*descriptor);
    return cause;
}

/* Passes over only the addresses that this machine lacks, such as ::1 where IPv6 is off. */
static int listen_on_first(const struct addrinfo *places, int *descriptor)
{
    int cause = EADDRNOTAVAIL;

    for (; places != NULL && (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT);
         places = places->ai_next)
        cause = listen_on(places, descriptor);
    return cause;
}

static int fail_to_listen(const char *address, const char *cause, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_HTTP_TRANSPORT, "could not listen on %s: %s", address, cause);
    return -1;
}

int flow_bind(const char *address, FlowError *error)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places;
    FlowEndpoint endpoint;
    char room[128];
    int descriptor = -1;
    int cause;

    if (!flow_endpoint_parse(address, &endpoint, error))
        return -1;
    cause = getaddrinfo(endpoint.host, endpoint.port, &wanted, &places);
    if (cause != 0)
        return fail_to_listen(address, gai_strerror(cause), error);
    cause = listen_on_first(places, &descriptor);
    freeaddrinfo(places);
    if (cause != 0)
        return fail_to_listen(address, strerror_r(cause, room, sizeof(room)), error);
    return descriptor;
}
