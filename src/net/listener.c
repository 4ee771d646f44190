#include "net/listener.h"

#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "net/bind.h"
#include "net/content.h"

#define MAX_CONNECTIONS 512u
#define MAX_WAITING_CALLS 256
#define MAX_HEADER_BYTES ((size_t)32 * 1024)
#define IDLE_SECONDS 30u

/*
 * Many clients read no answer until they have sent everything. So this much of a body beyond the
 * limit is read and thrown away, for them to see the 413.
 */
#define MAX_DISCARDED_BYTES ((size_t)16 * 1024 * 1024)

/* A connection. */
typedef struct Peer
{
    TAILQ_ENTRY(Peer) link;
    int socket;
    bool is_evictable;
} Peer;

struct FlowListener
{
    struct MHD_Daemon *daemon;
    FlowNetQueue *arrived;
    size_t max_body_bytes;
    TAILQ_HEAD(, Peer) evictable; /* all that do not wait for the owner; last answered last */
    unsigned connection_count;
    int waiting_count;
    bool has_work; /* that libmicrohttpd's descriptor and time-out do not show */
    bool is_stopping;
};

struct FlowCall
{
    FlowNetMessage message;
    struct MHD_Connection *connection;
    FlowReceived received;
    FlowFields query;
    size_t body_bytes; /* those thrown away included */
    bool has_begun;

    /* The answer. A status without a reply is the listener's own, and has no body. */
    unsigned status;
    struct MHD_Response *reply;
};

static void set_evictable(FlowListener *listener, Peer *peer, bool is_evictable)
{
    if (peer == NULL)
        return;
    if (peer->is_evictable)
        TAILQ_REMOVE(&listener->evictable, peer, link);
    if (is_evictable)
        TAILQ_INSERT_TAIL(&listener->evictable, peer, link);
    peer->is_evictable = is_evictable;
}

static Peer *peer_of(const FlowCall *call)
{
    return MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
        ->socket_context;
}

/*
 * A client that trickles bytes never times out. So that enough of them cannot shut the others out,
 * taking the last place closes the connection that has gone longest without completing a call.
 */
static Peer *add_peer(FlowListener *listener, struct MHD_Connection *connection)
{
    Peer *oldest = TAILQ_FIRST(&listener->evictable);
    Peer *peer = calloc(1, sizeof(*peer));

    if (++listener->connection_count >= MAX_CONNECTIONS && oldest != NULL)
    {
        shutdown(oldest->socket, SHUT_RDWR);
        set_evictable(listener, oldest, false);
    }
    if (peer != NULL)
        peer->socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    set_evictable(listener, peer, true);
    return peer;
}

static void remove_peer(FlowListener *listener, Peer *peer)
{
    set_evictable(listener, peer, false);
    free(peer);
    listener->connection_count--;

    /* A daemon that was full does not accept again until its next run. */
    listener->has_work = true;
}

static void track_connection(void *listener, struct MHD_Connection *connection, void **peer,
                             enum MHD_ConnectionNotificationCode change)
{
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        *peer = add_peer(listener, connection);
    else
        remove_peer(listener, *peer);
}

/* The only callback that sees the target before it is decoded, and cut short at a NUL. */
static void *create_call(void *listener, const char *target, struct MHD_Connection *connection)
{
    FlowCall *call = calloc(1, sizeof(*call));

    (void)listener;
    if (call == NULL)
        return NULL;
    call->connection = connection;
    if (target == NULL || strstr(target, "%00") != NULL)
        call->status = MHD_HTTP_BAD_REQUEST;
    return call;
}

static void free_call(void *listener, struct MHD_Connection *connection, void **context,
                      enum MHD_RequestTerminationCode why)
{
    FlowCall *call = *context;

    (void)listener, (void)connection, (void)why;
    if (call == NULL)
        return;
    if (call->reply != NULL)
        MHD_destroy_response(call->reply);
    flow_received_free(&call->received);
    flow_fields_free(&call->query);
    free(call);
    *context = NULL;
}

static enum MHD_Result send_answer(FlowCall *call)
{
    if (call->reply == NULL)
        call->reply = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    if (call->reply == NULL)
        return MHD_NO;
    return MHD_queue_response(call->connection, call->status, call->reply);
}

static const char *find_header(const FlowCall *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

static bool is_beyond_discarding(const FlowListener *listener, size_t body_bytes)
{
    return body_bytes > listener->max_body_bytes &&
           body_bytes - listener->max_body_bytes > MAX_DISCARDED_BYTES;
}

static enum MHD_Result begin_call(const FlowListener *listener, FlowCall *call)
{
    const char *announced = find_header(call, MHD_HTTP_HEADER_CONTENT_LENGTH);
    size_t length = announced != NULL ? strtoul(announced, NULL, 10) : 0;

    call->has_begun = true;
    if (length <= listener->max_body_bytes)
        return MHD_YES;
    call->status = MHD_HTTP_CONTENT_TOO_LARGE;
    if (find_header(call, MHD_HTTP_HEADER_EXPECT) != NULL || is_beyond_discarding(listener, length))
        return send_answer(call);
    return MHD_YES;
}

/* No answer can be queued amid a body: a refusal waits for its end, or drops the connection. */
static enum MHD_Result receive_body(const FlowListener *listener, FlowCall *call, const char *bytes,
                                    size_t *length)
{
    call->body_bytes += *length;
    if (call->body_bytes > listener->max_body_bytes)
        call->status = MHD_HTTP_CONTENT_TOO_LARGE;
    if (call->status == 0 && !flow_received_add_body(&call->received, bytes, *length))
        call->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    *length = 0;
    return is_beyond_discarding(listener, call->body_bytes) ? MHD_NO : MHD_YES;
}

static enum MHD_Result collect_field(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    FlowCall *call = context;
    const char *text = value != NULL ? value : "";
    bool added =
        kind == MHD_HEADER_KIND
            ? flow_received_add_header(&call->received, name, strlen(name), text, strlen(text))
            : flow_fields_add(&call->query, name, text);

    if (!added)
        call->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    return added ? MHD_YES : MHD_NO;
}

/* `method` and `path` are the connection's, which stays untouched while it is suspended. */
static enum MHD_Result hand_over(FlowListener *listener, FlowCall *call, const char *method,
                                 const char *path)
{
    if (listener->is_stopping || listener->waiting_count >= MAX_WAITING_CALLS)
        call->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    else
        MHD_get_connection_values(call->connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND,
                                  collect_field, call);
    if (call->status != 0)
        return send_answer(call);

    call->message.event = (FlowNetEvent){
        .kind = FLOW_NET_CALL,
        .content = flow_received_content(&call->received),
        .method = method,
        .path = path,
        .query = call->query.items,
        .query_count = call->query.count,
    };
    MHD_suspend_connection(call->connection);
    set_evictable(listener, peer_of(call), false);
    listener->waiting_count++;
    TAILQ_INSERT_TAIL(listener->arrived, &call->message, link);
    return MHD_YES;
}

/* Called after the headers, for each piece of the body, after the body, and after a resume. */
static enum MHD_Result serve_call(void *listener, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *length, void **context)
{
    FlowCall *call = *context;

    (void)connection, (void)version;
    if (call == NULL)
        return MHD_NO;
    if (!call->has_begun)
        return begin_call(listener, call);
    if (*length > 0)
        return receive_body(listener, call, bytes, length);
    if (call->status != 0)
        return send_answer(call);
    return hand_over(listener, call, method, path);
}

static bool add_reply_header(struct MHD_Response *reply, const FlowHeader *header)
{
    /* libmicrohttpd refuses an empty value, and a blank one means the same. */
    const char *value = header->value[0] != '\0' ? header->value : " ";

    if (flow_http_is_framing_header(header->name))
        return true;
    return flow_http_is_token(header->name, strlen(header->name)) &&
           flow_http_is_header_value(value) &&
           MHD_add_response_header(reply, header->name, value) == MHD_YES;
}

static struct MHD_Response *create_reply(const FlowHttpContent *content)
{
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(content->body != NULL ? content->body_length : 0,
                                        (void *)content->body, MHD_RESPMEM_MUST_COPY);

    for (size_t i = 0; reply != NULL && i < content->header_count; i++)
    {
        if (!add_reply_header(reply, &content->headers[i]))
        {
            MHD_destroy_response(reply);
            return NULL;
        }
    }
    return reply;
}

void flow_call_set_reply(FlowCall *call, int status, const FlowHttpContent *content)
{
    if (status >= 200 && status <= 599)
        call->reply = create_reply(content != NULL ? content : &(FlowHttpContent){0});
    call->status = call->reply != NULL ? (unsigned)status : MHD_HTTP_INTERNAL_SERVER_ERROR;
}

void flow_listener_answer(FlowListener *listener, FlowCall *call)
{
    if (call->status == 0)
        call->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    listener->waiting_count--;
    set_evictable(listener, peer_of(call), true);
    MHD_resume_connection(call->connection);
    listener->has_work = true;
}

/* Takes over `socket`. */
static bool start_daemon(FlowListener *listener, int socket)
{
    struct stat before;
    struct stat after;
    bool is_known = fstat(socket, &before) == 0;

    /* clang-format off */
    listener->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, serve_call, listener,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, track_connection, listener,
        MHD_OPTION_URI_LOG_CALLBACK, create_call, listener,
        MHD_OPTION_NOTIFY_COMPLETED, free_call, listener,
        MHD_OPTION_END);
    /* clang-format on */

    /* Whether a daemon that fails has closed the socket depends on where it failed. */
    if (listener->daemon == NULL && is_known && fstat(socket, &after) == 0 &&
        after.st_dev == before.st_dev && after.st_ino == before.st_ino)
        close(socket);
    return listener->daemon != NULL;
}

FlowListener *flow_listener_start(const char *address, size_t max_body_bytes, FlowNetQueue *arrived,
                                  FlowError *error)
{
    FlowListener *listener = flow_alloc(sizeof(*listener));
    int socket = flow_bind(address, error);

    listener->arrived = arrived;
    listener->max_body_bytes = max_body_bytes;
    listener->has_work = true;
    TAILQ_INIT(&listener->evictable);
    if (socket >= 0 && start_daemon(listener, socket))
        return listener;
    if (socket >= 0)
        flow_error_set(error, FLOW_ERROR_HTTP_TRANSPORT,
                       "could not listen on %s: libmicrohttpd did not start", address);
    free(listener);
    return NULL;
}

void flow_listener_stop(FlowListener *listener)
{
    /* A run takes each connection one step: resume, headers, body. A busy client gets no more. */
    int runs_left = 16;

    listener->is_stopping = true;
    do
        flow_listener_run(listener);
    while (--runs_left > 0 && flow_listener_wait_ms(listener) == 0);
    MHD_stop_daemon(listener->daemon);
    free(listener);
}

int flow_listener_descriptor(const FlowListener *listener)
{
    return MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int flow_listener_wait_ms(const FlowListener *listener)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;

    if (listener->has_work)
        return 0;
    if (MHD_get_timeout(listener->daemon, &wait_ms) != MHD_YES)
        return -1;
    return wait_ms < INT_MAX ? (int)wait_ms : INT_MAX;
}

void flow_listener_run(FlowListener *listener)
{
    listener->has_work = false;
    MHD_run(listener->daemon);
}
