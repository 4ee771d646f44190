/*
 * Starting instances.
 */
#include <stdio.h>
#include <string.h>

#include "api/functions.h"
#include "base/text.h"
#include "value/number.h"

typedef enum Option
{
    OPTION_KEY,
    OPTION_AT,
    OPTION_VERSION,
    OPTION_BACKGROUND,
    OPTION_PRIORITY,
} Option;

static const char *const option_names[] = {"key", "at", "version", "background", "priority", NULL};

static bool refuse_option(const char *name, FlowError *error)
{
    FlowNearest nearest = {.typed = name};

    flow_nearest_consider_all(&nearest, option_names);
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "there is no such option");
    return flow_hint(error, "Did you mean \"%s\"?", nearest.name);
}

/* A null is an option left out, but for `key`: one that came out null would start duplicates. */
static bool read_option(FlowCall *call, FlowMember option, FlowStart *start, int64_t *version,
                        FlowError *error)
{
    const FlowValue *value = option.value;
    FlowTime at = 1;

    switch (flow_text_index(option_names, option.key))
    {
        case OPTION_KEY:
            return flow_to_key(value, call->arena, &start->key, error);
        case OPTION_VERSION:
            return value == NULL || flow_to_integer(value, 1, INT32_MAX, version, error);
        case OPTION_PRIORITY:
            return value == NULL || flow_to_integer(value, -FLOW_MAX_PRIORITY, FLOW_MAX_PRIORITY,
                                                    &start->priority, error);
        case OPTION_AT:
            if (value != NULL && !flow_to_time(value, &at, error))
                return false;
            start->at = flow_max(start->at, value != NULL ? flow_max(at, 1) : 0);
            return true;
        case OPTION_BACKGROUND:
            start->at = flow_max(start->at, flow_bool_get(value));
            return value == NULL || flow_value_kind(value) == FLOW_BOOL ||
                   flow_refuse_value(value, "true or false", error);
        default:
            return refuse_option(option.key, error);
    }
}

static bool read_options(FlowCall *call, FlowStart *start, int64_t *version, FlowError *error)
{
    const FlowValue *options = call->arguments[2];
    bool ok =
        options == NULL || flow_check_object(options, error) || flow_context(error, "options");

    FLOW_FOREACH_MEMBER (option, options)
        ok = ok && (read_option(call, option, start, version, error) ||
                    flow_context(error, "option \"%.80s\"", option.key));
    if (ok)
        return true;
    error->code = FLOW_ERROR_INVALID_ARGUMENT;
    return flow_context(error, "flow \"%s\"", start->flow);
}

/* flow_run() takes no options, so its third argument is null. */
static bool describe_start(FlowCall *call, FlowStart *start, FlowError *error)
{
    int64_t version = 0;

    *start = (FlowStart){.input = call->arguments[1]};
    return flow_call_name(call, 0, "flow", &start->flow, error) &&
           read_options(call, start, &version, error) &&
           flow_call_find_flow(call, start->flow, version, true, &start->definition, error);
}

/* The repeat of a start that succeeded is no new start, also once the flow has been disabled. */
static bool find_first_start(FlowCall *call, const FlowStart *start, FlowError *error)
{
    int64_t id;

    if (error->code != FLOW_ERROR_WRONG_STATE || start->key == NULL ||
        !flow_store_find_key(call->host, call->arena, start->flow, start->key, &id, error))
        return false;
    call->result = id != 0 ? flow_int_new(id) : NULL;
    return id != 0;
}

bool flow_api_start(FlowCall *call, FlowError *error)
{
    FlowStart start;
    FlowRun *run;
    int64_t id;

    if (!describe_start(call, &start, error))
        return find_first_start(call, &start, error);
    if (!flow_run_create(call->engine, &start, flow_pace_inline(call->host), &id, &run, error))
        return false;
    call->result = flow_int_new(id);
    return run == NULL || flow_run_close(run, true, error);
}

static bool check_cannot_wait(const FlowRun *run, FlowError *error)
{
    if (run->graph->waiting_node == NULL)
        return true;
    if (run->graph->waiting_node == run->graph->keeper)
        flow_error_set(error, FLOW_ERROR_WRONG_STATE,
                       "flow \"%s\" cannot be run in one call, as it has a limit on concurrency",
                       run->version->flow);
    else
        flow_error_set(error, FLOW_ERROR_WRONG_STATE,
                       "flow \"%s\" cannot be run in one call, as its node \"%s\" can wait",
                       run->version->flow, run->graph->waiting_node->id);
    return flow_hint(error, "Use flow_start().");
}

/* Turn the error that the instance recorded back into one to raise. */
static bool check_resolved(const FlowRun *run, FlowError *error)
{
    const FlowValue *failure = run->error;

    if (run->instance.status == FLOW_RESOLVED)
        return true;
    flow_error_set(error, flow_error_find(flow_member_text(failure, "code")), "%s",
                   flow_member_text(failure, "message"));
    if (flow_member_text(failure, "hint") != NULL)
        flow_error_set_hint(error, "%s", flow_member_text(failure, "hint"));
    if (flow_member_text(failure, "sqlstate") != NULL)
        (void)snprintf(error->sqlstate, sizeof(error->sqlstate), "%s",
                       flow_member_text(failure, "sqlstate"));
    if (flow_member_text(failure, "node") != NULL)
        flow_error_set_context(error, "node \"%s\"", flow_member_text(failure, "node"));
    return flow_context(error, "flow \"%s\"", run->version->flow);
}

bool flow_api_run(FlowCall *call, FlowError *error)
{
    FlowStart start;
    FlowRun *run;
    int64_t id;
    bool ok;

    if (!describe_start(call, &start, error) ||
        !flow_run_create(call->engine, &start, FLOW_PACE_UNBOUNDED, &id, &run, error))
        return false;
    ok =
        check_cannot_wait(run, error) && flow_run_advance(run, error) && check_resolved(run, error);
    call->result = flow_value_retain(run->output);
    return flow_run_close(run, ok, error);
}
