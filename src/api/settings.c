#include "api/settings.h"

#include <string.h>

#include "net/net.h"

#define MEGABYTE (1 << 20)
#define NAMED(field) .name = #field, .offset = offsetof(FlowSettings, field)

static bool check_public_url(const char *url, FlowError *error)
{
    if ((strncmp(url, "http://", 7) == 0 || strncmp(url, "https://", 8) == 0) &&
        strpbrk(url, "?# \t\r\n") == NULL && strstr(url, "://")[3] != '\0')
        return true;
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "\"%.200s\" is no base URL", url);
    return flow_hint(error, "Write it like https://shop.example.com/flows, with no query.");
}

const FlowSetting flow_settings[] = {
    {NAMED(workers), .description = "The most workers for one database; 0 turns them off.",
     .initial = 3, .lowest = 0, .highest = FLOW_MAX_WORKERS},
    {NAMED(listen), .description = "The host:port on which callbacks are taken.",
     .check = flow_net_check_listen},
    {NAMED(public_url), .description = "The URL with which callback URLs start.",
     .check = check_public_url},
    {NAMED(http_allow),
     .description = "Hosts and ranges that requests may reach, though not public.",
     .check = flow_net_check_allow},
    {NAMED(inline_steps), .description = "The steps that a call takes before a worker goes on.",
     .initial = 1000, .lowest = 1, .highest = 1000000000},
    {NAMED(max_steps), .description = "The steps that a path may take without waiting.",
     .initial = 100000, .lowest = 1, .highest = 1000000000},
    {NAMED(max_requests), .description = "The most requests in flight for one database.",
     .initial = 256, .lowest = 1, .highest = 10000},
    {NAMED(max_value_bytes), .description = "The largest input, result or response, as JSON.",
     .initial = 16 * MEGABYTE, .lowest = 1024, .highest = 64 * MEGABYTE},
    {NAMED(max_document_bytes), .description = "The largest flow document.",
     .initial = 4 * MEGABYTE, .lowest = 1024, .highest = 64 * MEGABYTE},
    {0},
};

const FlowSetting *flow_setting_find(const char *name)
{
    for (const FlowSetting *setting = flow_settings; setting->name != NULL; setting++)
        if (strcmp(setting->name, name) == 0)
            return setting;
    return NULL;
}
