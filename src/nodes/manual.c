/*
 * manual: ask people, and stay until their answers decide. The visit's state is the list of answers
 * so far; the rows of flow_assignments only show it.
 */
#include <string.h>

#include "nodes/builtin.h"

#define MAX_ASSIGNEES 1000

typedef enum Mode
{
    MODE_SINGLE,
    MODE_ALL,
    MODE_ANY,
} Mode;

static const char *const mode_names[] = {"single", "all", "any", NULL};

typedef struct Manual
{
    const FlowTemplate *assignees;
    Mode mode;
    const FlowTemplate *title;
    const FlowTemplate *details;
} Manual;

/* Lists are flattened, and empty entries and repeats are dropped. */
static bool gather(const FlowValue *value, FlowValue *names, FlowError *error)
{
    FlowArena scratch = {0};
    const char *name;
    bool ok = true;

    for (size_t i = 0; ok && i < flow_list_length(value); i++)
        ok = gather(flow_list_get(value, i), names, error);
    if (value == NULL || flow_value_kind(value) == FLOW_LIST ||
        (flow_value_kind(value) == FLOW_STRING && flow_string_length(value) == 0))
        return ok;
    ok = flow_to_key(value, &scratch, &name, error);
    if (ok)
        flow_object_set(names, name, NULL);
    flow_arena_free(&scratch);
    return ok;
}

/* With nobody to ask, resolving would approve what nobody has seen. */
static bool list_assignees(const FlowValue *value, FlowValue *list, FlowError *error)
{
    FlowValue *names = flow_object_new();
    bool ok = gather(value, names, error);

    FLOW_FOREACH_MEMBER (name, names)
        flow_list_add(list, flow_string_new(name.key));
    flow_value_release(names);
    if (ok && (flow_list_length(list) == 0 || flow_list_length(list) > MAX_ASSIGNEES))
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "must name from 1 to %d people, not %zu",
                         MAX_ASSIGNEES, flow_list_length(list));
    return ok;
}

static bool check_assignees(const FlowValue *value, FlowError *error)
{
    FlowValue *list = flow_list_new();
    bool ok = list_assignees(value, list, error);

    flow_value_release(list);
    return ok;
}

static bool check_title(const FlowValue *value, FlowError *error)
{
    return value == NULL || flow_value_kind(value) == FLOW_STRING ||
           flow_refuse_value(value, "a string", error);
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Manual *config = flow_build_alloc(builder, sizeof(Manual));

    config->assignees = flow_field_checked(builder, "assignees", FLOW_REQUIRED, check_assignees);
    config->mode = (Mode)flow_field_choice(builder, "mode", mode_names, MODE_SINGLE);
    config->title = flow_field_checked(builder, "title", FLOW_OPTIONAL, check_title);
    config->details = flow_field_template(builder, "details", FLOW_OPTIONAL);
    node->schema = flow_field_schema(builder, "schema");
    node->config = config;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Manual *config = path->visit.node->config;
    FlowScope *scope = &path->scope.base;
    FlowValue **input = &path->visit.input;
    FlowValue *assignees;
    bool ok;

    if (!flow_render_member(scope, input, "assignees", config->assignees, check_assignees, error) ||
        !flow_render_member(scope, input, "title", config->title, check_title, error) ||
        !flow_render_member(scope, input, "details", config->details, NULL, error))
        return false;
    assignees = flow_list_new();
    ok = list_assignees(flow_object_get(*input, "assignees"), assignees, error);
    flow_object_set(*input, "assignees", assignees);
    flow_value_replace(&path->visit.state, flow_list_new());
    return ok && flow_outcome_wait(outcome, FLOW_NEVER, NULL);
}

/* The assignments name the job, so that is written now. */
static bool waits(FlowPath *path, FlowError *error)
{
    const FlowValue *input = path->visit.input;
    const FlowValue *assignees = flow_object_get(input, "assignees");
    FlowRun *run = path->run;
    const char *details = NULL;

    if (!flow_path_save(path, error) ||
        (flow_object_get(input, "details") != NULL &&
         !flow_write_record(&run->arena, flow_object_get(input, "details"), &details, error)))
        return false;
    for (size_t i = 0; i < flow_list_length(assignees); i++)
        if (!flow_store_add_assignment(run->host, run->instance.id, path->visit.job_id,
                                       flow_string_get(flow_list_get(assignees, i)),
                                       flow_member_text(input, "title"), details, error))
            return false;
    return true;
}

static bool settled(FlowPath *path, FlowStatus status, FlowError *error)
{
    return flow_store_close_assignments(path->run->host, path->run->instance.id, path->visit.job_id,
                                        status == FLOW_TIMED_OUT ? status : FLOW_CANCELED, error);
}

static bool check_assigned(const FlowValue *assignees, const char *assignee, FlowError *error)
{
    for (size_t i = 0; i < flow_list_length(assignees); i++)
        if (strcmp(flow_string_get(flow_list_get(assignees, i)), assignee) == 0)
            return true;
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "\"%.200s\" is not an assignee", assignee);
    return flow_hint(error, "The view flow_assignments shows who is.");
}

static bool decide(FlowPath *path, bool approved, const char *assignee, FlowError *error)
{
    FlowOutcome outcome = {.result = flow_object_new()};

    if (!approved)
    {
        flow_error_set(error, FLOW_ERROR_REJECTED, "rejected by %.200s", assignee);
        flow_outcome_fail(&outcome, FLOW_REJECTED, error);
    }
    flow_member_keep(outcome.result, "answers", path->visit.state);
    return flow_path_conclude(path, &outcome, error);
}

static bool record_answer(FlowPath *path, const char *assignee, bool approved,
                          const FlowValue *values, FlowError *error)
{
    FlowValue *answer = flow_object_new();
    FlowRun *run = path->run;
    const char *text = NULL;

    flow_object_set(answer, "assignee", flow_string_new(assignee));
    flow_object_set(answer, "approved", flow_bool_new(approved));
    flow_object_set(answer, "values", flow_value_retain(values));
    flow_list_add(path->visit.state, answer);
    path->is_unsaved = run->is_changed = true;
    return (flow_check_size(path->visit.state, path->scope.base.limits, error) ||
            flow_context(error, "the answers")) &&
           (values == NULL || flow_write_record(&run->arena, values, &text, error)) &&
           flow_store_answer_assignment(run->host, run->instance.id, path->visit.job_id, assignee,
                                        approved ? FLOW_RESOLVED : FLOW_REJECTED, text, error);
}

bool flow_manual_answer(FlowPath *path, const char *assignee, bool approved,
                        const FlowValue *values, bool *counted, FlowError *error)
{
    const FlowValue *assignees = flow_object_get(path->visit.input, "assignees");
    const FlowValue *answers = path->visit.state;
    Mode mode = ((const Manual *)path->visit.node->config)->mode;

    *counted = false;
    if (!check_assigned(assignees, assignee, error))
        return false;
    for (size_t i = 0; i < flow_list_length(answers); i++)
        if (strcmp(flow_member_text(flow_list_get(answers, i), "assignee"), assignee) == 0)
            return true;
    *counted = true;
    if ((approved && !flow_node_check_schema(path->visit.node, values, NULL, error)) ||
        !record_answer(path, assignee, approved, values, error))
        return false;

    /* A yes in `all`, or a no in `any`, decides only if it is the last answer. */
    if (mode == (approved ? MODE_ALL : MODE_ANY) &&
        flow_list_length(answers) < flow_list_length(assignees))
        return true;
    return decide(path, approved, assignee, error);
}

const FlowNodeType flow_node_manual = {
    .name = "manual",
    .keys = FLOW_KEYS("assignees", "mode", "title", "details", "schema"),
    .can_wait = true,
    .compile = compile,
    .run = run,
    .waits = waits,
    .settled = settled,
};
