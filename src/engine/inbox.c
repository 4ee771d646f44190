#include "engine/inbox.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/orders.h"
#include "engine/path.h"

bool flow_inbox_put(FlowRun *run, const char *topic, const FlowValue *payload, FlowError *error)
{
    FlowLetterRow letter = {.instance_id = run->instance.id, .topic = topic};
    FlowArena scratch = {0};
    bool ok = run->host->next_id(run->host, &letter.id, error) &&
              flow_write_record(&scratch, payload, &letter.payload, error) &&
              flow_store_add_letter(run->host, &letter, error);

    flow_arena_free(&scratch);
    run->instance.has_letters = run->is_changed = true;
    return ok;
}

/* What a stranger delivers must not be able to end the instance, so an error is a miss too. */
bool flow_inbox_check_valid(FlowPath *path, const FlowValue *value, FlowError *error)
{
    const FlowExpr *valid = path->visit.node->valid;
    FlowPathScope scope = path->scope;
    FlowError cause;
    bool holds = true;

    if (!flow_node_check_schema(
            path->visit.node,
            path->visit.node->type->takes_callbacks ? flow_object_get(value, "body") : value, NULL,
            error))
        return false;
    scope.value = value;
    if (valid == NULL || flow_expr_test(valid, &scope.base, &holds, &cause))
        return holds || flow_fail(error, FLOW_ERROR_INVALID_VALUE, "the value is not valid: %s",
                                  flow_expr_source(valid));
    if (!flow_error_is_fault(&cause))
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "the value is not valid: %s",
                         cause.message);
    *error = cause;
    return false;
}

bool flow_inbox_read_next(FlowRun *run, FlowLetterRow *letter, FlowValue **payload,
                          FlowError *error)
{
    FlowArena scratch = {0};
    bool ok = flow_store_next_letter(run->host, &scratch, run->instance.id, letter->topic,
                                     letter->id, letter, error) &&
              flow_parse_record(letter->payload, payload, error);

    flow_arena_free(&scratch);
    return ok;
}

bool flow_inbox_take(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowRun *run = path->run;
    FlowLetterRow letter = {.topic = path->visit.topic};
    FlowValue *payload;

    if (letter.topic == NULL || !run->instance.has_letters)
        return true;
    while (flow_inbox_read_next(run, &letter, &payload, error))
    {
        if (letter.id == 0)
            return true;
        if (flow_inbox_check_valid(path, payload, error))
        {
            *outcome = (FlowOutcome){.result = payload};
            return flow_store_remove_letter(run->host, &letter, error);
        }
        flow_value_release(payload);
        if (flow_error_is_fault(error))
            break;
    }
    return false;
}

bool flow_inbox_deliver(FlowRun *run, const char *topic, const FlowValue *payload, bool *delivered,
                        FlowError *error)
{
    FlowJobRows jobs;
    FlowPath *path;

    *delivered = false;
    if (!flow_store_get_jobs_on(run->host, &run->arena, run->instance.id, topic, &jobs, error))
        return false;
    for (size_t i = 0; i < jobs.count; i++)
    {
        if (!flow_path_load(run, &jobs.items[i], &path, error))
            return false;
        if ((*delivered = flow_inbox_check_valid(path, payload, error)))
            return flow_path_conclude(path, &(FlowOutcome){.result = flow_value_retain(payload)},
                                      error);
        if (flow_error_is_fault(error))
            return false;
    }
    return flow_inbox_put(run, topic, payload, error);
}

const char *flow_topic(FlowRun *run, const char *format, ...)
{
    char topic[FLOW_MAX_KEY_BYTES + 16];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(topic, sizeof(topic), format, arguments);
    va_end(arguments);
    return flow_arena_strdup(&run->arena, topic);
}

const char *flow_event_topic(FlowRun *run, const char *event)
{
    return flow_topic(run, "event %s", event);
}

bool flow_inbox_note_once(FlowRun *run, const char *topic, bool *is_first, FlowError *error)
{
    int64_t count = 0;

    if (run->instance.has_letters &&
        !flow_store_count_letters(run->host, &run->arena, run->instance.id, topic, &count, error))
        return false;
    *is_first = count == 0;
    return !*is_first || flow_status_is_final(run->instance.status) ||
           flow_inbox_put(run, topic, NULL, error);
}

bool flow_inbox_signal(FlowRun *run, const char *event, const FlowValue *payload,
                       const char *dedupe_id, const char **answer, FlowError *error)
{
    const char *topic = flow_event_topic(run, event);
    const char *seen = dedupe_id != NULL ? flow_topic(run, "seen %s", dedupe_id) : NULL;
    bool is_first = true;
    bool delivered = false;
    FlowValue *order;

    if (seen != NULL && !flow_inbox_note_once(run, seen, &is_first, error))
        return false;
    *answer = is_first ? "ended" : "duplicate";
    if (!is_first || flow_status_is_final(run->instance.status))
        return true;
    if (!run->is_busy && !flow_inbox_deliver(run, topic, payload, &delivered, error))
        return false;
    *answer = delivered ? "delivered" : "queued";
    if (!run->is_busy)
        return true;
    order = flow_order_new(FLOW_ORDER_SIGNAL);
    flow_object_set(order, "topic", flow_string_new(topic));
    flow_object_set(order, "seen", flow_string_new(seen));
    flow_member_keep(order, "payload", payload);
    return flow_orders_give(run, order, error);
}
