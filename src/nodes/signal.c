/*
 * signal: signal the instance of a flow that has a key.
 */
#include "engine/inbox.h"
#include "engine/orders.h"
#include "nodes/builtin.h"

typedef struct Signal
{
    const FlowTemplate *flow;
    const FlowTemplate *key;
    const FlowTemplate *event;
    const FlowTemplate *payload;
    const FlowTemplate *dedupe_id;
} Signal;

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Signal *config = flow_build_alloc(builder, sizeof(Signal));

    config->flow = flow_field_checked(builder, "flow", FLOW_REQUIRED, flow_check_name);
    config->key = flow_field_checked(builder, "key", FLOW_REQUIRED, flow_check_key);
    config->event = flow_field_checked(builder, "event", FLOW_REQUIRED, flow_check_name);
    config->payload = flow_field_template(builder, "payload", FLOW_OPTIONAL);
    config->dedupe_id = flow_field_checked(builder, "dedupe_id", FLOW_OPTIONAL, flow_check_key);
    node->config = config;
}

static bool render(FlowPath *path, FlowError *error)
{
    const Signal *config = path->visit.node->config;
    FlowScope *scope = &path->scope.base;
    FlowValue **input = &path->visit.input;

    return flow_render_member(scope, input, "flow", config->flow, flow_check_name, error) &&
           flow_render_member(scope, input, "key", config->key, flow_check_key, error) &&
           flow_render_member(scope, input, "event", config->event, flow_check_name, error) &&
           flow_render_member(scope, input, "payload", config->payload, NULL, error) &&
           flow_render_member(scope, input, "dedupe_id", config->dedupe_id, flow_check_key, error);
}

static bool find_target(FlowRun *run, FlowArena *scratch, const FlowValue *signal, int64_t *id,
                        FlowError *error)
{
    const char *flow = flow_member_text(signal, "flow");
    FlowDefinitionRow definition;
    const char *key;

    return flow_definition_find(run->host, scratch, run->instance.definition.owner, flow, 0, false,
                                &definition, error) &&
           flow_to_key(flow_object_get(signal, "key"), scratch, &key, error) &&
           flow_store_find_key(run->host, scratch, flow, key, id, error);
}

static bool send(FlowRun *run, FlowArena *scratch, const FlowValue *signal, const char **answer,
                 FlowError *error)
{
    const FlowValue *dedupe = flow_object_get(signal, "dedupe_id");
    FlowPace pace = run->pace.must_finish ? flow_pace_inline(run->host) : run->pace;
    const char *dedupe_id = NULL;
    FlowRun *target;
    int64_t id;

    if ((dedupe != NULL && !flow_to_key(dedupe, scratch, &dedupe_id, error)) ||
        !find_target(run, scratch, signal, &id, error))
        return false;
    if (id == 0)
        return true;

    /* In a long chain of signals, a worker carries the next instance on. */
    if (flow_run_nesting(run) >= FLOW_MAX_NESTING / 2)
        pace.steps = 0;
    return flow_run_acquire(run->engine, id, true, pace, &target, error) &&
           flow_run_release(target,
                            run->host->check_acts_as(run->host, run->instance.definition.owner,
                                                     target->instance.definition.owner, error) &&
                                flow_inbox_signal(target, flow_member_text(signal, "event"),
                                                  flow_object_get(signal, "payload"), dedupe_id,
                                                  answer, error),
                            error);
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const char *answer = "unknown";
    FlowArena scratch = {0};
    bool ok = render(path, error) && send(path->run, &scratch, path->visit.input, &answer, error);

    flow_arena_free(&scratch);
    outcome->result = flow_string_new(answer);
    return ok;
}

const FlowNodeType flow_node_signal = {
    .name = "signal",
    .keys = FLOW_KEYS("flow", "key", "event", "payload", "dedupe_id"),
    .compile = compile,
    .run = run,
};
