#include "engine/inbox.h"

#define ORDERS_TOPIC "orders"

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

/* Move `letter` on to the next one on its topic, and read it. Its id is 0 after the last. */
static bool read_next(FlowRun *run, FlowLetterRow *letter, FlowValue **payload, FlowError *error)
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
    while (read_next(run, &letter, &payload, error))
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

bool flow_inbox_order_cancel(FlowRun *run, FlowError *error)
{
    run->has_orders = true;
    return flow_inbox_put(run, ORDERS_TOPIC, NULL, error);
}

bool flow_inbox_obey_orders(FlowRun *run, FlowError *error)
{
    FlowLetterRow letter = {.topic = ORDERS_TOPIC};
    FlowValue *order;

    run->has_orders = false;
    while (read_next(run, &letter, &order, error))
    {
        flow_value_release(order);
        if (letter.id == 0)
            return true;
        if (!flow_store_remove_letter(run->host, &letter, error) ||
            (!flow_status_is_final(run->instance.status) && !flow_run_cancel(run, error)))
            break;
    }
    return false;
}
