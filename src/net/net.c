/*
 * The network thread's loop, and the owner's side of it.
 *
 * A request goes through `to_thread` to the client, and comes back through `to_owner` as an event.
 * A call goes the other way round: through `to_owner` as an event, and back with its reply.
 */
#include "net/net.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "net/client.h"
#include "net/listener.h"
#include "net/mailbox.h"

#define MAX_READY_SOCKETS 256

struct FlowNet
{
    pthread_t thread;
    int epoll;
    FlowMailbox to_thread;
    FlowMailbox to_owner;

    /* The owner sets each of these once, and then rings `to_thread`. */
    _Atomic(FlowListener *) listener;
    atomic_bool is_stopping;

    /* The thread's. */
    FlowClient *client;
    FlowNetQueue events; /* of this turn, to be posted together */

    /* The owner's, until it waits for the thread to end. */
    FlowNetQueue taken;
};

static bool is_call(const FlowNetMessage *message)
{
    return message->event.kind == FLOW_NET_CALL;
}

static void read_mail(FlowNet *net)
{
    FlowNetQueue mail = TAILQ_HEAD_INITIALIZER(mail);
    FlowNetMessage *message;

    flow_mailbox_take_all(&net->to_thread, &mail);
    while ((message = flow_net_queue_pop(&mail)) != NULL)
    {
        if (is_call(message))
            flow_listener_answer(net->listener, (FlowCall *)message);
        else
            flow_client_send(net->client, (FlowExchange *)message);
    }
}

/* Of two waits, where -1 is for ever. */
static int shorter(int a, int b)
{
    return a < 0 || (b >= 0 && b < a) ? b : a;
}

static void take_turn(FlowNet *net)
{
    FlowListener *listener = net->listener;
    int listener_descriptor = listener != NULL ? flow_listener_descriptor(listener) : -1;
    int wait_ms = shorter(flow_client_wait_ms(net->client),
                          listener != NULL ? flow_listener_wait_ms(listener) : -1);
    struct epoll_event ready[MAX_READY_SOCKETS];
    int count = epoll_wait(net->epoll, ready, MAX_READY_SOCKETS, wait_ms);
    bool has_callers = false;

    for (int i = 0; i < count; i++)
    {
        if (ready[i].data.fd == net->to_thread.descriptor)
            read_mail(net);
        else if (ready[i].data.fd == listener_descriptor)
            has_callers = true;
        else
            flow_client_serve_socket(net->client, &ready[i]);
    }
    flow_client_run(net->client);
    if (listener != NULL && (has_callers || flow_listener_wait_ms(listener) == 0))
        flow_listener_run(listener);
    flow_mailbox_put_all(&net->to_owner, &net->events);
}

/* Closing a connection may raise SIGPIPE, so it is done here, where signals are blocked. */
static void wind_down(FlowNet *net)
{
    FlowNetMessage *message;

    flow_mailbox_take_all(&net->to_thread, &net->taken);
    flow_mailbox_take_all(&net->to_owner, &net->taken);
    while ((message = flow_net_queue_pop(&net->taken)) != NULL)
    {
        if (is_call(message))
            flow_listener_answer(net->listener, (FlowCall *)message);
        else
            flow_exchange_free((FlowExchange *)message);
    }
    if (net->listener != NULL)
        flow_listener_stop(net->listener);
    flow_client_free(net->client);
    net->client = NULL;
}

static void *run_thread(void *context)
{
    FlowNet *net = context;

    pthread_setname_np(pthread_self(), "flowengine net");
    while (!net->is_stopping)
        take_turn(net);
    wind_down(net);
    return NULL;
}

static bool fail_to(const char *action, int cause, FlowError *error)
{
    char room[128];

    return flow_fail(error, FLOW_ERROR_HTTP_TRANSPORT, "could not %s: %s", action,
                     strerror_r(cause, room, sizeof(room)));
}

static bool watch(FlowNet *net, int descriptor)
{
    struct epoll_event wanted = {.events = EPOLLIN, .data.fd = descriptor};

    return epoll_ctl(net->epoll, EPOLL_CTL_ADD, descriptor, &wanted) == 0;
}

/* Tries all three whatever happens, so that free_net() finds each open or marked as not. */
static bool open_descriptors(FlowNet *net, FlowError *error)
{
    bool has_mailboxes = flow_mailbox_open(&net->to_thread);

    has_mailboxes &= flow_mailbox_open(&net->to_owner);
    net->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (!has_mailboxes || net->epoll < 0 || !watch(net, net->to_thread.descriptor))
        return fail_to("start the network thread", errno, error);
    return true;
}

static bool create_client(FlowNet *net, FlowError *error)
{
    net->client = flow_client_create(net->epoll, &net->events);
    if (net->client == NULL)
        return flow_fail(error, FLOW_ERROR_HTTP_TRANSPORT, "could not set up libcurl");
    return true;
}

/* The thread inherits the mask, and so do the threads on which libcurl looks up names. */
static bool start_thread(FlowNet *net, FlowError *error)
{
    sigset_t all;
    sigset_t before;
    int cause;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    cause = pthread_create(&net->thread, NULL, run_thread, net);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 || fail_to("start the network thread", cause, error);
}

static void free_net(FlowNet *net)
{
    if (net->client != NULL)
        flow_client_free(net->client);
    if (net->epoll >= 0)
        close(net->epoll);
    flow_mailbox_close(&net->to_thread);
    flow_mailbox_close(&net->to_owner);
    free(net);
}

FlowNet *flow_net_start(FlowError *error)
{
    FlowNet *net = flow_alloc(sizeof(*net));

    TAILQ_INIT(&net->events);
    TAILQ_INIT(&net->taken);
    if (open_descriptors(net, error) && create_client(net, error) && start_thread(net, error))
        return net;
    free_net(net);
    return NULL;
}

void flow_net_stop(FlowNet *net)
{
    net->is_stopping = true;
    flow_mailbox_ring(&net->to_thread);
    pthread_join(net->thread, NULL);
    free_net(net);
}

int flow_net_descriptor(const FlowNet *net)
{
    return net->to_owner.descriptor;
}

void flow_net_send(FlowNet *net, const FlowHttpRequest *request)
{
    flow_mailbox_put(&net->to_thread, &flow_exchange_create(request)->message);
}

bool flow_net_listen(FlowNet *net, const char *address, size_t max_body_bytes, FlowError *error)
{
    FlowListener *listener;

    if (net->listener != NULL)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "the listener is already running");
    listener = flow_listener_start(address, max_body_bytes, &net->events, error);
    if (listener == NULL)
        return false;
    if (!watch(net, flow_listener_descriptor(listener)))
    {
        fail_to("start the listener", errno, error);
        flow_listener_stop(listener);
        return false;
    }
    net->listener = listener;
    flow_mailbox_ring(&net->to_thread);
    return true;
}

FlowNetEvent *flow_net_take(FlowNet *net)
{
    FlowNetMessage *message = flow_mailbox_take(&net->to_owner);

    if (message == NULL)
        return NULL;
    TAILQ_INSERT_TAIL(&net->taken, message, link);
    return &message->event;
}

void flow_net_finish(FlowNet *net, FlowNetEvent *event)
{
    FlowNetMessage *message = (FlowNetMessage *)event;

    TAILQ_REMOVE(&net->taken, message, link);
    flow_exchange_free((FlowExchange *)message);
}

void flow_net_reply(FlowNet *net, FlowNetEvent *call, int status, const FlowHttpContent *content)
{
    FlowNetMessage *message = (FlowNetMessage *)call;

    flow_call_set_reply((FlowCall *)message, status, content);
    TAILQ_REMOVE(&net->taken, message, link);
    flow_mailbox_put(&net->to_thread, message);
}
