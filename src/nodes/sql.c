/*
 * sql: run one statement as the flow's owner. It commits with the step that records it, which is
 * why it takes effect exactly once.
 */
#include <inttypes.h>

#include "nodes/builtin.h"
#include "value/number.h"

typedef enum Expectation
{
    EXPECT_ONE,
    EXPECT_SOME,
    EXPECT_ANY,
} Expectation;

static const char *const expectation_names[] = {"one", "some", NULL};

typedef struct Sql
{
    FlowHost *host;
    FlowUserSql *statement; /* the host keeps what it prepares in it */
    Expectation expect;
} Sql;

typedef struct Call
{
    FlowSqlCall base;
    const Sql *config;
    FlowJsonLimits limits;
    FlowValue **result;
} Call;

static void forget(void *object)
{
    Sql *config = object;

    config->host->forget_sql(config->host, config->statement);
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Sql *config = flow_build_alloc(builder, sizeof(Sql));

    config->host = builder->host;
    config->statement = flow_build_alloc(builder, sizeof(FlowUserSql));
    config->statement->pieces = flow_field_pieces(builder, "query", FLOW_REQUIRED);
    config->expect =
        (Expectation)flow_field_choice(builder, "expect", expectation_names, EXPECT_ANY);
    flow_arena_defer(&builder->graph->arena, forget, config);
    node->config = config;
}

/* The parameters are the step's input. */
static bool evaluate_parameters(FlowPath *path, const FlowPieces *pieces, FlowError *error)
{
    FlowValue *list = pieces->count > 0 ? flow_list_new() : NULL;
    FlowValue *parameter;
    bool ok = true;

    for (size_t i = 0; ok && i < pieces->count; i++)
        if ((ok = flow_expr_eval(pieces->exprs[i], &path->scope.base, &parameter, error)))
            flow_list_add(list, parameter);
    ok = ok && flow_check_size(list, path->scope.base.limits, error);
    flow_value_replace(&path->visit.input, ok ? flow_value_retain(list) : NULL);
    flow_value_release(list);
    return ok || flow_context(error, "query");
}

static bool accept(FlowSqlCall *base, FlowError *error)
{
    Call *call = (Call *)base;
    Expectation expect = call->config->expect;
    FlowBuffer text = {0};
    bool ok;

    if ((expect == EXPECT_ONE && base->count != 1) || (expect == EXPECT_SOME && base->count == 0))
        return flow_fail(error, FLOW_ERROR_UNEXPECTED_COUNT, "expected %s, and got %" PRId64,
                         expect == EXPECT_ONE ? "one row" : "some rows", base->count);
    flow_buffer_add_text(&text, "{\"count\":");
    flow_buffer_add_int(&text, base->count);
    flow_buffer_add_text(&text, ",\"rows\":[");
    flow_buffer_add(&text, base->rows.data, base->rows.length);
    flow_buffer_add_text(&text, "]}");
    ok = flow_json_parse(text.data, text.length, call->limits, call->result, error) ||
         flow_context(error, "the query's rows");
    flow_buffer_free(&text);
    return ok;
}

static bool execute(FlowRun *run, const FlowVisit *visit, FlowDuration timeout,
                    FlowOutcome *outcome, FlowError *error)
{
    const Sql *config = visit->node->config;
    Call call = {
        .base = {.sql = config->statement,
                 .parameters = visit->input,
                 .owner = run->instance.definition.owner,
                 .search_path = run->version->search_path,
                 .timeout = timeout,
                 .max_bytes = flow_value_limits(run->host).bytes,
                 .accept = accept},
        .config = config,
        .limits = flow_value_limits(run->host),
        .result = &outcome->result,
    };
    bool ok;

    run->engine->statements++;
    ok = run->host->run_sql(run->host, &call.base, error);
    flow_buffer_free(&call.base.rows);
    if (ok || error->code != FLOW_ERROR_UNEXPECTED_COUNT)
        return ok;
    flow_object_set(flow_outcome_fail(outcome, FLOW_FAILED, error), "count",
                    flow_int_new(call.base.count));
    return true;
}

/* A statement that outlasts `patience` is undone, and its visit waits in the slow lane. */
static bool execute_within(FlowRun *run, const FlowVisit *visit, FlowDuration timeout,
                           FlowDuration patience, FlowOutcome *outcome, FlowError *error)
{
    if (patience > 0 && execute(run, visit, flow_min(timeout, patience), outcome, error))
        return true;
    if (patience > 0 && (error->code != FLOW_ERROR_TIMEOUT || timeout <= patience))
        return false;
    flow_value_replace(&outcome->result, NULL);
    outcome->status = FLOW_PENDING;
    outcome->wait = (FlowWait){.lane = FLOW_LANE_SLOW, .until = FLOW_NEVER};
    return true;
}

/* In the slow lane, the visit's state is its timeout. */
static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    const Sql *config = visit->node->config;
    FlowDuration patience = visit->node->background ? 0 : path->run->pace.patience;
    FlowDuration timeout;

    if (!evaluate_parameters(path, &config->statement->pieces, error) ||
        !flow_path_timeout(path, &timeout, error) ||
        !execute_within(path->run, visit, timeout, patience, outcome, error))
        return false;
    if (outcome->status == FLOW_PENDING)
        flow_value_replace(&visit->state, flow_int_new(timeout));
    return true;
}

static bool work(FlowRun *run, const FlowVisit *visit, FlowDuration lost, FlowOutcome *outcome,
                 FlowError *error)
{
    FlowDuration timeout = FLOW_NEVER;

    flow_int_get(visit->state, &timeout);
    if (timeout <= lost)
        return flow_user_sql_refuse_time(error);
    return execute_within(run, visit, timeout == FLOW_NEVER ? timeout : timeout - lost,
                          run->pace.patience, outcome, error);
}

const FlowNodeType flow_node_sql = {
    .name = "sql",
    .keys = FLOW_KEYS("query", "expect"),
    .compile = compile,
    .run = run,
    .work = work,
};
