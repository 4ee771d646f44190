/*
 * loop: run the branch behind the `branch` edge once for each item, or while a condition holds.
 *
 * A round sees what came before the loop, and its own results. Only `while` also sees those of the
 * round that ended last, which are the visit's state.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "engine/fan.h"
#include "nodes/builtin.h"
#include "value/number.h"

#define MAX_ROUNDS 100000000
#define MAX_CONCURRENCY 100000

typedef enum Policy
{
    POLICY_FAIL,
    POLICY_BREAK,
    POLICY_CONTINUE,
} Policy;

static const char *const policy_names[] = {"fail", "break", "continue", NULL};

typedef struct Loop
{
    const FlowExpr *over;
    const FlowExpr *condition;
    FlowValue *condition_names; /* of the nodes that it reads */
    const FlowTemplate *concurrency;
    Policy policy;
    const FlowTemplate *max_failures;
    bool collects;
    const FlowTemplate *collected; /* NULL for each round's last result */
} Loop;

static bool check_concurrency(const FlowValue *value, FlowError *error)
{
    int64_t concurrency;

    return flow_to_integer(value, 1, MAX_CONCURRENCY, &concurrency, error);
}

/* A fraction is fine, so that it can be a share of the items. */
static bool check_max_failures(const FlowValue *value, FlowError *error)
{
    return (flow_value_kind(value) == FLOW_NUMBER && flow_number_to_double(value) >= 0) ||
           flow_refuse_value(value, "a number that is not negative", error);
}

static void compile_condition(FlowBuilder *builder, FlowNode *node, Loop *config)
{
    size_t first = node->references.count;

    config->condition = flow_field_expr(builder, "while", FLOW_OPTIONAL);
    config->condition_names = flow_value_keep(&builder->graph->arena, flow_object_new());
    for (size_t i = first; i < node->references.count; i++)
        if (node->references.items[i].root == FLOW_ROOT_NODES)
            flow_object_set(config->condition_names, node->references.items[i].name, NULL);
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    const FlowValue *collect = flow_object_get(builder->fields, "collect");
    Loop *config = flow_build_alloc(builder, sizeof(Loop));
    bool tolerates = flow_field_is_set(builder, "max_failures");

    if (!flow_field_is_set(builder, "over") && !flow_field_is_set(builder, "while"))
        flow_build_error(builder, NULL, NULL, "\"over\" or \"while\" is required");
    config->over = flow_field_expr(builder, "over", FLOW_OPTIONAL);
    config->concurrency =
        flow_field_checked(builder, "concurrency", FLOW_OPTIONAL, check_concurrency);
    config->max_failures =
        flow_field_checked(builder, "max_failures", FLOW_OPTIONAL, check_max_failures);
    config->policy = (Policy)flow_field_choice(builder, "on_failure", policy_names,
                                               tolerates ? POLICY_CONTINUE : POLICY_FAIL);
    if (tolerates && config->policy != POLICY_CONTINUE)
        flow_build_error(builder, "max_failures", NULL, "needs \"on_failure\": \"continue\"");

    node->outer_reference_count = node->references.count;
    compile_condition(builder, node, config);
    config->collects =
        flow_value_kind(collect) == FLOW_BOOL ? flow_bool_get(collect) : collect != NULL;
    if (flow_value_kind(collect) != FLOW_BOOL)
        config->collected = flow_field_template(builder, "collect", FLOW_OPTIONAL);
    node->config = config;
}

/* Null is no items, and what is neither a list nor a number is one. */
static bool begin_over(FlowPath *path, const FlowValue *over, FlowOutcome *outcome,
                       FlowError *error)
{
    FlowKind kind = flow_value_kind(over);
    size_t length = kind == FLOW_LIST ? flow_list_length(over) : kind != FLOW_NULL;
    double count = kind == FLOW_NUMBER ? floor(flow_number_to_double(over)) : (double)length;

    if (count < 0 || count > MAX_ROUNDS)
        return flow_refuse_value(over, "a list, or a count from 0 to 100,000,000", error);
    flow_fan_begin(path, (int64_t)count, outcome);
    while (kind != FLOW_NUMBER && length-- > 0)
        flow_stack_push(&path->visit.fan->items,
                        flow_value_retain(kind == FLOW_LIST ? flow_list_get(over, length) : over));
    return true;
}

/* The numbers that templates give are the step's input, and are read from there. */
static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Loop *config = path->visit.node->config;
    FlowScope *scope = &path->scope.base;
    FlowValue **input = &path->visit.input;
    FlowValue *over;

    if (!flow_render_member(scope, input, "concurrency", config->concurrency, check_concurrency,
                            error) ||
        !flow_render_member(scope, input, "max_failures", config->max_failures, check_max_failures,
                            error))
        return false;
    if (config->over == NULL)
        return flow_fan_begin(path, -1, outcome);
    return (flow_expr_eval(config->over, scope, &over, error) &&
            begin_over(path, flow_run_lend(path->run, over), outcome, error)) ||
           flow_context(error, "over");
}

static void decide_on(FlowPath *path, FlowStatus status, const FlowValue *cause, FlowError *error)
{
    FlowOutcome outcome = {0};

    flow_outcome_fail(&outcome, status, error);
    flow_outcome_set_cause(&outcome, cause);
    flow_outcome_complete(&outcome, path->visit.node);
    flow_value_replace(&path->visit.fan->verdict, outcome.result);
}

static void judge_failure(FlowPath *path, const FlowValue *failure, FlowError *error)
{
    const Loop *config = path->visit.node->config;
    const FlowValue *most = flow_object_get(path->visit.input, "max_failures");
    FlowFan *fan = path->visit.fan;

    if (config->policy == POLICY_FAIL)
        flow_value_replace(&fan->verdict, flow_value_retain(failure));
    fan->is_closed |= config->policy == POLICY_BREAK;
    if (most == NULL || (double)fan->failed <= flow_number_to_double(most))
        return;

    flow_error_set(error, FLOW_ERROR_TOO_MANY_FAILURES, "%" PRId64 " rounds failed", fan->failed);
    decide_on(path, FLOW_FAILED, failure, error);
}

static void log_failure(FlowPath *path, FlowBranchEnd end, FlowError *error)
{
    judge_failure(path, end.result, error);
    end.result = NULL;
    flow_fan_log(path->visit.fan, end);
}

/* The round counts as failed. Its wreck is at its end, so trying again only collects again. */
static bool fail_to_collect(FlowPath *path, FlowPath *round, FlowError *error)
{
    FlowBranchEnd end = {.branch = round->branch, .status = FLOW_ERRORED};
    FlowOutcome outcome = {0};

    if (!flow_outcome_catch(&outcome, path->run, path->visit.node, error))
        return false;
    flow_outcome_complete(&outcome, path->visit.node);
    end.result = flow_run_lend(path->run, outcome.result);
    path->visit.fan->done--;
    path->visit.fan->failed++;
    if (!flow_path_wreck(round, false, &end.wreck, error))
        return false;
    log_failure(path, end, error);
    return true;
}

/* Results that are too large end the loop now, not once all of them have been read back. */
static bool collect(FlowPath *path, FlowPath *round, FlowBranchEnd end, FlowError *error)
{
    const Loop *config = path->visit.node->config;
    FlowJsonLimits limits = path->scope.base.limits;
    FlowFan *fan = path->visit.fan;
    FlowValue *value;
    size_t bytes = 0;

    if (!flow_render_field(&round->scope.base, "collect", config->collected, &value, error))
        return fail_to_collect(path, round, error);
    if (config->collected != NULL)
        end.result = flow_run_lend(path->run, value);
    if (!flow_json_measure(end.result, 2, limits, &bytes, error))
        return fail_to_collect(path, round, error);
    flow_fan_log(fan, end);
    fan->weight += (int64_t)bytes;
    if (fan->weight <= (int64_t)limits.bytes)
        return true;
    flow_json_fail_size(limits, error);
    flow_error_set_context(error, "the collected results");
    decide_on(path, FLOW_ERRORED, NULL, error);
    return true;
}

static bool branch_ended(FlowPath *path, FlowPath *round, FlowBranchEnd end, FlowError *error)
{
    const Loop *config = path->visit.node->config;

    if (flow_object_size(config->condition_names) > 0)
    {
        flow_value_replace(&path->visit.state, flow_object_new());
        flow_results_save(&round->results, config->condition_names, path->visit.state);
    }
    if (end.status == FLOW_RESOLVED)
        return !config->collects || collect(path, round, end, error);
    log_failure(path, end, error);
    return true;
}

static void set_round(FlowResults *results, const FlowValue *item, const FlowValue *index)
{
    flow_results_set(results, FLOW_NAME_ITEM, item);
    flow_results_set(results, FLOW_NAME_INDEX, index);
}

/* `while` is tested on a path that stands in for the coming round. */
static bool test_condition(FlowPath *path, const FlowValue *item, const FlowValue *index,
                           bool *holds, FlowError *error)
{
    const Loop *config = path->visit.node->config;
    FlowPath coming = {
        .run = path->run, .kind = FLOW_PATH_RERUN, .parent = path, .visit.node = path->visit.node};
    FlowPathScope scope = flow_scope_new(path->run, &coming);
    bool ok;

    flow_results_load(&coming.results, path->visit.state);
    set_round(&coming.results, item, index);
    ok = flow_expr_test(config->condition, &scope.base, holds, error) ||
         flow_context(error, "while");
    flow_results_free(&coming.results);
    return ok;
}

static bool open_round(FlowPath *path, FlowError *error)
{
    const FlowNode *node = path->visit.node;
    const Loop *config = node->config;
    FlowFan *fan = path->visit.fan;
    FlowValue *index = flow_run_lend(path->run, flow_int_new(fan->opened));
    bool has_items = !flow_stack_is_empty(&fan->items);
    FlowValue *item = index;
    bool holds = true;

    if (has_items && !flow_stack_pop(path->run, &fan->items, &item, error))
        return false;
    if (has_items)
        flow_run_lend(path->run, item);
    if (config->condition != NULL && !test_condition(path, item, index, &holds, error))
    {
        if (has_items)
            flow_stack_push(&fan->items, flow_value_retain(item));
        return false;
    }
    fan->is_closed = !holds;
    if (holds)
        set_round(&flow_fan_open(path, node->edges[FLOW_EDGE_BRANCH].items)->results, item, index);
    else
        flow_path_make_ready(path);

    /* Only a loop without `over` can go on for ever. */
    path->steps += holds && fan->count < 0;
    return true;
}

static void place_result(void *results, FlowBranchEnd end)
{
    ((FlowValue **)results)[end.branch] = flow_value_retain(end.result);
}

static bool add_results(FlowPath *path, FlowValue *summary, FlowError *error)
{
    size_t count = (size_t)path->visit.fan->opened;
    FlowValue **results = flow_alloc(count * sizeof(FlowValue *));
    FlowValue *list = flow_list_new();
    bool ok = flow_fan_read_log(path, place_result, results, error);

    for (size_t i = 0; i < count; i++)
        flow_list_add(list, results[i]);
    free(results);
    flow_object_set(summary, "results", list);
    return ok;
}

static bool finish(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Loop *config = path->visit.node->config;
    const FlowFan *fan = path->visit.fan;

    if (fan->verdict != NULL)
        flow_fan_pronounce(fan, outcome);
    else
        *outcome = (FlowOutcome){.result = flow_object_new()};
    flow_object_set(outcome->result, "looped", flow_int_new(fan->opened));
    flow_object_set(outcome->result, "done", flow_int_new(fan->done));
    flow_object_set(outcome->result, "failed", flow_int_new(fan->failed));
    return fan->verdict != NULL || !config->collects || add_results(path, outcome->result, error);
}

static bool proceed(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowFan *fan = path->visit.fan;
    bool has_reruns = !flow_stack_is_empty(&fan->reruns);
    bool has_more = has_reruns || (!fan->is_closed && fan->opened != fan->count);

    if (fan->verdict != NULL || (!has_more && fan->running == 0))
        return finish(path, outcome, error);
    if (!has_more || fan->running >= flow_member_int(path->visit.input, "concurrency", 1) ||
        !flow_fan_may_open(path))
        return true;
    return has_reruns ? flow_fan_reopen(path, error) : open_round(path, error);
}

const FlowNodeType flow_node_loop = {
    .name = "loop",
    .keys = FLOW_KEYS("over", "while", "concurrency", "on_failure", "max_failures", "collect"),
    .has_rounds = true,
    .compile = compile,
    .run = run,
    .proceed = proceed,
    .branch_ended = branch_ended,
};
