/*
 * Compiling what governs a node or a flow from outside: retries, limits and the flow's timeout.
 */
#include "engine/convert.h"
#include "engine/keeper.h"
#include "value/number.h"

#define MAX_ATTEMPTS 1000000
#define MAX_CONCURRENCY 1000000

static double read_number(FlowBuilder *builder, const char *key, double lowest, double highest,
                          double initial)
{
    const FlowValue *value = flow_field(builder, key, FLOW_NUMBER, FLOW_OPTIONAL);
    double number = value != NULL ? flow_number_to_double(value) : initial;

    if (value == NULL || (number >= lowest && number <= highest))
        return number;
    flow_build_error(builder, key, NULL, "must be from %.0f to %.0f", lowest, highest);
    return lowest;
}

/* A policy is an object; a lone number is short for its main key. Returns that, if it is one. */
static int64_t enter_policy(FlowBuilder *builder, const char *key, const char *const *keys,
                            int64_t highest, int64_t initial)
{
    const FlowValue *fields = NULL;

    if (flow_value_kind(flow_object_get(builder->fields, key)) == FLOW_NUMBER)
        initial = flow_field_integer(builder, key, 1, highest, initial);
    else
        fields = flow_field(builder, key, FLOW_OBJECT, FLOW_OPTIONAL);
    flow_build_enter(builder, fields, "%s.", key);
    flow_build_check_keys(builder, keys, NULL);
    return flow_field_integer(builder, keys[0], 1, highest, initial);
}

static const FlowRetry *compile_retry(FlowBuilder *builder)
{
    FlowRetry *retry = flow_build_alloc(builder, sizeof(FlowRetry));

    retry->attempts = enter_policy(builder, "retry",
                                   FLOW_KEYS("attempts", "delay", "factor", "max_delay", "when"),
                                   MAX_ATTEMPTS, 3);
    retry->delay = flow_field_duration(builder, "delay", FLOW_SECOND);
    retry->factor = read_number(builder, "factor", 1, 1000, 2);
    retry->max_delay =
        flow_field_duration(builder, "max_delay", flow_max(retry->delay, 3600 * FLOW_SECOND));
    retry->when = flow_field_expr(builder, "when", FLOW_OPTIONAL);
    return retry;
}

static const FlowLimit *compile_limit(FlowBuilder *builder)
{
    FlowLimit *limit = flow_build_alloc(builder, sizeof(FlowLimit));
    FlowDuration per;
    int64_t rate;

    limit->concurrency = enter_policy(
        builder, "limit", FLOW_KEYS("concurrency", "key", "rate", "per"), MAX_CONCURRENCY, 0);
    limit->key = flow_field_checked(builder, "key", FLOW_OPTIONAL, flow_check_key);
    rate = flow_field_integer(builder, "rate", 1, INT32_MAX, 0);
    per = flow_field_duration(builder, "per", FLOW_SECOND);
    if (rate > 0)
        limit->interval = (per + rate - 1) / rate;
    if (rate == 0 && flow_field_is_set(builder, "per"))
        flow_build_error(builder, NULL, NULL, "\"per\" needs a \"rate\"");
    else if (rate == 0 && limit->concurrency == 0)
        flow_build_error(builder, NULL, NULL, "\"rate\" or \"concurrency\" is required");
    else if (per == 0)
        flow_build_error(builder, "per", NULL, "must be more than zero");
    return limit;
}

void flow_build_policies(FlowBuilder *builder, FlowNode *node)
{
    const FlowValue *data = builder->fields;

    if (flow_field_is_set(builder, "retry"))
        node->retry = compile_retry(builder);
    flow_build_enter(builder, data, "%s", "");
    if (flow_field_is_set(builder, "limit"))
        node->limit = compile_limit(builder);
}

static const FlowLimit *compile_concurrency(FlowBuilder *builder)
{
    FlowLimit *limit = flow_build_alloc(builder, sizeof(FlowLimit));

    flow_build_note_waiting(builder);
    limit->concurrency =
        enter_policy(builder, "concurrency", FLOW_KEYS("limit", "key"), MAX_CONCURRENCY, 0);
    limit->key = flow_field_checked(builder, "key", FLOW_OPTIONAL, flow_check_key);
    if (limit->concurrency == 0)
        flow_build_error(builder, NULL, NULL, "\"limit\" is required");
    return limit;
}

void flow_build_keeper(FlowBuilder *builder, const FlowValue *document)
{
    FlowNode *keeper;

    flow_build_enter(builder, document, "%s", "");
    if (!flow_field_is_set(builder, "timeout") && !flow_field_is_set(builder, "concurrency"))
        return;
    keeper = flow_build_alloc(builder, sizeof(FlowNode));
    *keeper = (FlowNode){.id = "", .name = "", .type = &flow_keeper_type};
    builder->node = builder->graph->keeper = keeper;
    keeper->timeout = flow_field_span(builder, "timeout");
    if (flow_field_is_set(builder, "concurrency"))
        keeper->limit = compile_concurrency(builder);
}
