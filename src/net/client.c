#include "net/client.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "net/redirect.h"
#include "net/transfer.h"

/* This many connections are kept for reuse even if fewer requests were ever in flight at once. */
#define MIN_CONNECTION_LIMIT 32

#define NEVER INT64_MAX

struct FlowClient
{
    CURLM *multi;
    int epoll;
    FlowNetQueue *ended;
    LIST_HEAD(, FlowTransfer) transfers;
    long transfer_count;
    long connection_limit;
    int64_t timer_ms; /* when libcurl wants to run, or NEVER */
};

static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int clamp_ms(int64_t ms, int least)
{
    if (ms < least)
        return least;
    return ms < INT_MAX ? (int)ms : INT_MAX;
}

/* Reporting a failure would abort every transfer; a socket that goes unwatched times out alone. */
static int watch_socket(CURL *handle, curl_socket_t socket, int what, void *context, void *unused)
{
    FlowClient *client = context;
    struct epoll_event wanted = {
        .events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
        .data.fd = socket,
    };

    (void)handle, (void)unused;
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(client->epoll, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(client->epoll, EPOLL_CTL_ADD, socket, &wanted) != 0 && errno == EEXIST)
        epoll_ctl(client->epoll, EPOLL_CTL_MOD, socket, &wanted);
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *context)
{
    FlowClient *client = context;

    (void)multi;
    client->timer_ms = delay_ms < 0 ? NEVER : now_ms() + delay_ms;
    return 0;
}

/*
 * The limit is the most transfers that were ever in flight. So none waits for a connection, and a
 * new connection takes the place of the oldest idle one instead of adding a descriptor.
 */
static void set_connection_limit(FlowClient *client, long limit)
{
    client->connection_limit = limit;
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, limit);
    curl_multi_setopt(client->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, limit);
}

FlowClient *flow_client_create(int epoll, FlowNetQueue *ended)
{
    FlowClient *client;

    /* Never undone: the thread of an abandoned lookup may outlive the client. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return NULL;
    client = malloc(sizeof(*client));
    if (client == NULL)
        return NULL;
    *client =
        (FlowClient){.multi = curl_multi_init(), .epoll = epoll, .ended = ended, .timer_ms = NEVER};
    if (client->multi == NULL)
    {
        free(client);
        return NULL;
    }
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    set_connection_limit(client, MIN_CONNECTION_LIMIT);
    return client;
}

static void remove_transfer(FlowClient *client, FlowTransfer *transfer)
{
    LIST_REMOVE(transfer, link);
    client->transfer_count--;
    curl_multi_remove_handle(client->multi, transfer->handle);
    flow_transfer_free(transfer);
}

void flow_client_free(FlowClient *client)
{
    while (!LIST_EMPTY(&client->transfers))
    {
        FlowTransfer *transfer = LIST_FIRST(&client->transfers);
        FlowExchange *exchange = transfer->exchange;

        remove_transfer(client, transfer);
        flow_exchange_free(exchange);
    }
    curl_multi_cleanup(client->multi);
    free(client);
}

static bool add_transfer(FlowClient *client, FlowExchange *exchange)
{
    /* To libcurl a time-out of 0 is none. */
    int timeout_ms = clamp_ms(exchange->deadline_ms - now_ms(), 1);
    FlowTransfer *transfer = flow_transfer_create(exchange, timeout_ms);

    if (transfer != NULL)
    {
        LIST_INSERT_HEAD(&client->transfers, transfer, link);
        if (++client->transfer_count > client->connection_limit)
            set_connection_limit(client, client->transfer_count);
        if (curl_multi_add_handle(client->multi, transfer->handle) == CURLM_OK)
            return true;
        remove_transfer(client, transfer);
    }
    return flow_fail(&exchange->error, FLOW_ERROR_HTTP_TRANSPORT,
                     "libcurl could not set up the request to %s", exchange->url.origin);
}

static void end_exchange(FlowClient *client, FlowExchange *exchange, bool answered)
{
    flow_exchange_conclude(exchange, answered);
    TAILQ_INSERT_TAIL(client->ended, &exchange->message, link);
}

void flow_client_send(FlowClient *client, FlowExchange *exchange)
{
    exchange->deadline_ms = now_ms() + clamp_ms(exchange->request.timeout_ms, 1);
    if (!flow_exchange_prepare(exchange) || !add_transfer(client, exchange))
        end_exchange(client, exchange, false);
}

static void end_transfer(FlowClient *client, FlowTransfer *transfer, CURLcode result)
{
    FlowExchange *exchange = transfer->exchange;
    bool answered = flow_transfer_end(transfer, result);
    FlowRedirect next;

    remove_transfer(client, transfer);
    next = answered ? flow_redirect(exchange) : FLOW_REDIRECT_FAILED;
    if (next != FLOW_REDIRECT_FOLLOW || !add_transfer(client, exchange))
        end_exchange(client, exchange, next == FLOW_REDIRECT_NONE);
}

void flow_client_serve_socket(FlowClient *client, const struct epoll_event *ready)
{
    int what = (ready->events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
               (ready->events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
               (ready->events & EPOLLERR ? CURL_CSELECT_IN | CURL_CSELECT_OUT : 0);
    int running;

    curl_multi_socket_action(client->multi, ready->data.fd, what, &running);
}

void flow_client_run(FlowClient *client)
{
    CURLMsg *report;
    int count;

    if (flow_client_wait_ms(client) == 0)
    {
        client->timer_ms = NEVER;
        curl_multi_socket_action(client->multi, CURL_SOCKET_TIMEOUT, 0, &count);
    }
    while ((report = curl_multi_info_read(client->multi, &count)) != NULL)
    {
        char *transfer;

        curl_easy_getinfo(report->easy_handle, CURLINFO_PRIVATE, &transfer);
        end_transfer(client, (FlowTransfer *)transfer, report->data.result);
    }
}

int flow_client_wait_ms(const FlowClient *client)
{
    return client->timer_ms == NEVER ? -1 : clamp_ms(client->timer_ms - now_ms(), 0);
}
