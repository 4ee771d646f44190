/*
 * switch: leave on the handle named after the first case that holds.
 */
#include "nodes/builtin.h"

typedef struct Switch
{
    size_t count;
    const char **names; /* ends in NULL */
    const FlowExpr **conditions;
} Switch;

static void compile_case(FlowBuilder *builder, Switch *config, FlowValue *seen)
{
    const char *name = flow_field_name(builder, "name", FLOW_REQUIRED);
    const FlowExpr *condition = flow_field_expr(builder, "when", FLOW_REQUIRED);

    flow_build_check_keys(builder, FLOW_KEYS("name", "when"), NULL);
    if (name == NULL)
        return;
    if (flow_handle_is_reserved(name) || flow_object_find(seen, name, NULL))
        flow_build_error(builder, "name", "Give the case another name.",
                         "the node already has a handle \"%s\"", name);
    flow_object_set(seen, name, NULL);
    config->names[config->count] = name;
    config->conditions[config->count++] = condition;
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    const FlowValue *cases = flow_field(builder, "cases", FLOW_LIST, FLOW_REQUIRED);
    size_t count = flow_list_length(cases);
    Switch *config = flow_build_alloc(builder, sizeof(Switch));
    FlowValue *seen = flow_object_new();

    if (cases != NULL && count == 0)
        flow_build_error(builder, "cases", NULL, "must not be empty");
    config->names = flow_build_alloc(builder, (count + 1) * sizeof(const char *));
    config->conditions = flow_build_alloc(builder, count * sizeof(const FlowExpr *));
    for (size_t i = 0; i < count; i++)
    {
        flow_build_enter(builder, flow_list_get(cases, i), "cases[%zu].", i);
        compile_case(builder, config, seen);
    }
    flow_value_release(seen);
    node->config = config;
    node->handles = config->names;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Switch *config = path->visit.node->config;

    for (size_t i = 0; i < config->count && outcome->handle == NULL; i++)
    {
        bool holds;

        if (!flow_expr_test(config->conditions[i], &path->scope.base, &holds, error))
            return flow_context(error, "cases[%zu].when", i);
        if (holds)
            outcome->handle = config->names[i];
    }
    outcome->result = flow_string_new(outcome->handle);
    return true;
}

const FlowNodeType flow_node_switch = {
    .name = "switch",
    .keys = FLOW_KEYS("cases"),
    .compile = compile,
    .run = run,
};
