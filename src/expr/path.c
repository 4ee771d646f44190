/*
 * Following a path such as input.items[0].name, any step of which may be absent.
 */
#include "expr/temporal.h"
#include "expr/types.h"
#include "value/number.h"

typedef struct Walk
{
    FlowEvaluation *evaluation;
    bool explains; /* absence will be an error, so say in the error which step was missing */
} Walk;

static FlowLookup follow(const Walk *walk, const FlowTerm *term, FlowValue **result);

bool flow_term_is_path(const FlowTerm *term)
{
    return term->kind == TERM_REFERENCE || term->kind == TERM_FIELD || term->kind == TERM_INDEX;
}

static FlowLookup follow_reference(const Walk *walk, const FlowTerm *term, FlowValue **result)
{
    FlowEvaluation *evaluation = walk->evaluation;
    FlowValue *value = NULL;
    FlowLookup lookup =
        evaluation->scope->lookup(evaluation->scope, term->reference, &value, evaluation->error);

    if (lookup == FLOW_LOOKUP_FOUND)
        *result = flow_value_retain(value);
    else if (lookup == FLOW_LOOKUP_FAILED)
        evaluation->aborted = true;
    else if (walk->explains && term->reference.root == FLOW_ROOT_NODES)
        flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "node \"%s\" has no result here",
                       term->reference.name);
    else if (walk->explains)
        flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "%.*s is not set",
                       flow_term_quoted_length(term), term->start);
    return lookup;
}

/* `key` is null for a step that is a field. */
static void explain_absence(FlowEvaluation *evaluation, const FlowTerm *step,
                            const FlowValue *container, const FlowValue *key)
{
    FlowError *error = evaluation->error;
    const char *base = step->operands[0]->start;
    int length = flow_term_quoted_length(step->operands[0]);
    size_t count = flow_list_length(container);

    if (container == NULL)
        flow_error_set(error, FLOW_ERROR_EXPRESSION, "%.*s is null", length, base);
    else if (key != NULL && evaluation->discreet)
        flow_error_set(error, FLOW_ERROR_EXPRESSION, "%.*s has nothing there", length, base);
    else if (flow_value_kind(container) == FLOW_LIST)
        flow_error_set(error, FLOW_ERROR_EXPRESSION, "%.*s has %zu item%s", length, base, count,
                       count == 1 ? "" : "s");
    else if (key != NULL && flow_value_kind(key) != FLOW_STRING)
        flow_error_set(error, FLOW_ERROR_EXPRESSION, "%.*s has no such key", length, base);
    else
        flow_error_set(error, FLOW_ERROR_EXPRESSION, "%.*s has no field \"%.100s\"", length, base,
                       key != NULL ? flow_string_get(key) : step->name);
}

static FlowLookup fail_selection(FlowEvaluation *evaluation, const FlowTerm *step,
                                 const FlowValue *container, const FlowValue *key)
{
    if (step->kind == TERM_FIELD)
        flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "%s has no fields",
                       flow_type_describe(container));
    else if (flow_value_kind(container) == FLOW_LIST && flow_value_kind(key) == FLOW_NUMBER)
        flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "an index must be a whole number");
    else
        flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "cannot index %s with %s",
                       flow_type_describe(container), flow_type_describe(key));
    flow_term_blame(evaluation, step);
    return FLOW_LOOKUP_FAILED;
}

/* Lends `*found`. */
static FlowLookup select_from(FlowEvaluation *evaluation, const FlowTerm *step,
                              const FlowValue *container, const FlowValue *key, FlowValue **found)
{
    FlowKeyText room;
    const char *name = step->kind == TERM_FIELD ? step->name : flow_key_encode(key, room);
    FlowKind kind = flow_value_kind(container);
    int64_t index;

    if (kind == FLOW_NULL)
        return FLOW_LOOKUP_ABSENT;
    if (kind == FLOW_OBJECT && name != NULL)
        return flow_object_find(container, name, found) ? FLOW_LOOKUP_FOUND : FLOW_LOOKUP_ABSENT;
    if (kind != FLOW_LIST || !flow_number_is_whole(key))
        return fail_selection(evaluation, step, container, key);
    if (!flow_int_get(key, &index) || index < 0 || (uint64_t)index >= flow_list_length(container))
        return FLOW_LOOKUP_ABSENT;
    *found = flow_list_get(container, (size_t)index);
    return FLOW_LOOKUP_FOUND;
}

static FlowLookup follow_step(const Walk *walk, const FlowTerm *step, FlowValue **result)
{
    FlowValue *container = NULL;
    FlowValue *key = NULL;
    FlowValue *found = NULL;
    FlowLookup lookup = follow(walk, step->operands[0], &container);

    if (lookup != FLOW_LOOKUP_FOUND)
        return lookup;
    if (step->kind == TERM_INDEX && !(flow_term_eval(walk->evaluation, step->operands[1], &key) &&
                                      flow_charge(walk->evaluation, flow_value_cost(key))))
        lookup = FLOW_LOOKUP_FAILED;
    else
        lookup = select_from(walk->evaluation, step, container, key, &found);
    if (lookup == FLOW_LOOKUP_FOUND)
        *result = flow_value_retain(found);
    else if (lookup == FLOW_LOOKUP_ABSENT && walk->explains)
        explain_absence(walk->evaluation, step, container, key);
    flow_value_release(key);
    flow_value_release(container);
    return lookup;
}

static FlowLookup follow(const Walk *walk, const FlowTerm *term, FlowValue **result)
{
    if (term->kind == TERM_REFERENCE)
        return follow_reference(walk, term, result);
    if (flow_term_is_path(term))
        return follow_step(walk, term, result);
    return flow_term_eval(walk->evaluation, term, result) ? FLOW_LOOKUP_FOUND : FLOW_LOOKUP_FAILED;
}

/* The text is kept as the scope gave it, so that it leaves the expression unchanged. */
static void tag_timestamp(FlowValue **value)
{
    const char *text = flow_string_get(*value);
    FlowTimestamp time;

    if (text != NULL && flow_timestamp_parse(text, &time))
        flow_value_replace(value, flow_string_new_tagged(text, TYPE_TIMESTAMP));
}

bool flow_path_eval(FlowEvaluation *evaluation, const FlowTerm *path, FlowValue **result)
{
    FlowLookup lookup = follow(&(Walk){evaluation, !path->absent_is_null}, path, result);

    if (path->is_timestamp && lookup == FLOW_LOOKUP_FOUND)
        tag_timestamp(result);
    if (lookup != FLOW_LOOKUP_ABSENT)
        return lookup == FLOW_LOOKUP_FOUND;
    if (path->absent_is_null)
    {
        *result = NULL;
        return true;
    }
    flow_error_set_context(evaluation->error, "%.*s is absent", flow_term_quoted_length(path),
                           path->start);
    return flow_hint(evaluation->error, "Test for it with has(), or give a fallback with ??.");
}

bool flow_path_exists(FlowEvaluation *evaluation, const FlowTerm *path, bool *exists)
{
    FlowValue *value = NULL;
    FlowLookup lookup = follow(&(Walk){evaluation, false}, path, &value);

    flow_value_release(value);
    *exists = lookup == FLOW_LOOKUP_FOUND;
    return lookup != FLOW_LOOKUP_FAILED;
}
