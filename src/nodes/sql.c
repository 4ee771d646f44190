/*
 * sql: run one statement as the flow's owner. It commits with the step that records it, which is
 * why it takes effect exactly once.
 */
#include <inttypes.h>
#include <stdlib.h>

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

/* The parameters are also the step's input. */
static bool evaluate_parameters(FlowPath *path, const FlowPieces *pieces, FlowValue **parameters,
                                FlowError *error)
{
    FlowValue *list;

    if (pieces->count == 0)
        return true;
    list = flow_list_new();
    for (size_t i = 0; i < pieces->count; i++)
    {
        if (!flow_expr_eval(pieces->exprs[i], &path->scope.base, &parameters[i], error))
        {
            flow_value_release(list);
            return false;
        }
        flow_list_add(list, parameters[i]);
    }
    flow_value_replace(&path->visit.input, list);
    if (flow_check_size(list, path->scope.base.limits, error))
        return true;
    flow_value_replace(&path->visit.input, NULL);
    return false;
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

static bool execute(FlowPath *path, Call *call, FlowOutcome *outcome, FlowError *error)
{
    FlowRun *run = path->run;
    FlowDuration patience =
        path->visit.phase == FLOW_PHASE_POSTPONED ? FLOW_NEVER : run->pace.patience;
    FlowDuration timeout;

    if (!flow_path_timeout(path, &timeout, error))
        return false;
    if (patience == 0)
    {
        outcome->postponed = true;
        return true;
    }
    call->base.timeout = flow_min(timeout, patience);
    run->engine->statements++;
    if (run->host->run_sql(run->host, &call->base, error))
        return true;
    flow_value_replace(&outcome->result, NULL);
    if (error->code == FLOW_ERROR_UNEXPECTED_COUNT)
        flow_object_set(flow_outcome_fail(outcome, FLOW_FAILED, error), "count",
                        flow_int_new(call->base.count));
    else if (error->code == FLOW_ERROR_TIMEOUT && patience < timeout)
        outcome->postponed = true;
    else
        return false;
    return true;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Sql *config = path->visit.node->config;
    const FlowPieces *pieces = &config->statement->pieces;
    FlowValue **parameters = flow_alloc(pieces->count * sizeof(FlowValue *));
    Call call = {
        .base = {.sql = config->statement,
                 .parameters = parameters,
                 .owner = path->run->instance.definition.owner,
                 .search_path = path->run->version->search_path,
                 .max_bytes = path->scope.base.limits.bytes,
                 .accept = accept},
        .config = config,
        .limits = path->scope.base.limits,
        .result = &outcome->result,
    };
    bool ok =
        (evaluate_parameters(path, pieces, parameters, error) || flow_context(error, "query")) &&
        execute(path, &call, outcome, error);

    flow_buffer_free(&call.base.rows);
    free(parameters);
    return ok;
}

const FlowNodeType flow_node_sql = {
    .name = "sql",
    .keys = FLOW_KEYS("query", "expect"),
    .can_be_slow = true,
    .compile = compile,
    .run = run,
};
