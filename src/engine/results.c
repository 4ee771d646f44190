#include "engine/results.h"

#include <string.h>

#include "engine/parts.h"
#include "engine/run.h"

static void put(FlowValue **into, FlowValue *other, const char *name, const FlowValue *value)
{
    if (*into == NULL)
        *into = flow_object_new();
    flow_object_set(*into, name, flow_value_retain(value));
    if (other != NULL)
        flow_object_remove(other, name);
}

void flow_results_set(FlowResults *results, const char *name, const FlowValue *value)
{
    put(&results->values, results->tickets, name, value);
}

void flow_results_forget(FlowResults *results, const char *name)
{
    if (results->values != NULL)
        flow_object_remove(results->values, name);
    if (results->tickets != NULL)
        flow_object_remove(results->tickets, name);
}

void flow_results_free(FlowResults *results)
{
    flow_value_replace(&results->values, NULL);
    flow_value_replace(&results->tickets, NULL);
}

FlowLookup flow_results_find(FlowPath *path, const char *name, FlowValue **value, FlowError *error)
{
    FlowValue *ticket;

    for (; path != NULL; path = path->parent)
    {
        if (flow_object_find(path->results.values, name, value))
            return FLOW_LOOKUP_FOUND;
        if (!flow_object_find(path->results.tickets, name, &ticket))
            continue;
        if (!flow_part_redeem(path->run, ticket, value, error))
            return FLOW_LOOKUP_FAILED;
        flow_run_lend(path->run, *value);
        return FLOW_LOOKUP_FOUND;
    }
    return FLOW_LOOKUP_ABSENT;
}

static bool is_wanted(const FlowValue *names, const char *name)
{
    return flow_object_find(names, name, NULL) || strcmp(name, FLOW_NAME_LAST) == 0;
}

bool flow_results_lighten(FlowRun *run, FlowResults *results, const FlowValue *names,
                          FlowError *error)
{
    bool has_moved = false;
    bool ok = true;

    FLOW_FOREACH_MEMBER (member, results->values)
    {
        FlowValue *ticket = NULL;

        if (!ok || !is_wanted(names, member.key) ||
            flow_value_weigh(member.value, FLOW_LARGE_BYTES) < FLOW_LARGE_BYTES)
            continue;
        ok = flow_part_deposit(run, member.value, &ticket, error);
        put(&results->tickets, NULL, member.key, ticket);
        flow_value_release(ticket);
        has_moved = true;
    }
    if (has_moved)
        FLOW_FOREACH_MEMBER (member, results->tickets)
            flow_object_remove(results->values, member.key);
    return ok;
}

static void save_kind(const FlowValue *own, const FlowValue *names, FlowValue *record,
                      const char *key)
{
    FLOW_FOREACH_MEMBER (member, own)
    {
        if (!is_wanted(names, member.key) ||
            flow_object_find(flow_object_get(record, "nodes"), member.key, NULL) ||
            flow_object_find(flow_object_get(record, "tickets"), member.key, NULL))
            continue;
        if (flow_object_get(record, key) == NULL)
            flow_object_set(record, key, flow_object_new());
        flow_object_set(flow_object_get(record, key), member.key, flow_value_retain(member.value));
    }
}

void flow_results_save(const FlowResults *results, const FlowValue *names, FlowValue *record)
{
    save_kind(results->values, names, record, "nodes");
    save_kind(results->tickets, names, record, "tickets");
}

void flow_results_load(FlowResults *results, const FlowValue *record)
{
    FLOW_FOREACH_MEMBER (member, flow_object_get(record, "nodes"))
        put(&results->values, results->tickets, member.key, member.value);
    FLOW_FOREACH_MEMBER (member, flow_object_get(record, "tickets"))
        put(&results->tickets, results->values, member.key, member.value);
}
