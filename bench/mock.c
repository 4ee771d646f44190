/*
 * The server that the http1 workload posts to. It is in C so that it takes next to no CPU from the
 * engine under test. It prints its port and serves until its standard input closes.
 */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    /* Answering before the whole body is read would close the connection. */
    if (*request == NULL || *upload_size > 0)
    {
        *request = connection;
        *upload_size = 0;
        return MHD_YES;
    }
    return MHD_queue_response(connection, MHD_HTTP_OK, response);
}

int main(void)
{
    static char body[] = "{\"ok\":true}";
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Response *response =
        MHD_create_response_from_buffer(sizeof body - 1, body, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(response, "Content-Type", "application/json");

    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ERROR_LOG, 0, NULL, NULL, answer,
                         response, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    if (server == NULL)
        return EXIT_FAILURE;
    printf("%u\n", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);

    while (getchar() != EOF)
        continue;
    MHD_stop_daemon(server);
    MHD_destroy_response(response);
    return EXIT_SUCCESS;
}
