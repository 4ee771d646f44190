/*
 * Binding: give each name in a parsed tree its meaning, and build what is constant once.
 */
#include <string.h>

#include "base/text.h"
#include "expr/functions.h"
#include "value/number.h"

/* In the order of FlowRoot. The last root, callback_url, is written as a function. */
static const char *const root_names[] = {
    "input",   "vars",  "instance", "now",    "item",    "index",
    "request", "value", "nodes",    "config", "secrets", NULL,
};

/* Each stands for the string that type() gives. */
static const char *const type_names[] = {"null_type", "bool", "int", "double",
                                         "string",    "list", "map", NULL};

const char *flow_root_name(FlowRoot root)
{
    return root == FLOW_ROOT_CALLBACK_URL ? "callback_url" : root_names[root];
}

/* Takes over the caller's reference to `value`. */
static bool make_constant(FlowCompilation *compilation, FlowTerm *term, FlowValue *value)
{
    term->kind = TERM_CONSTANT;
    term->value = flow_value_keep(compilation->compiler->arena, value);
    term->count = 0;
    return true;
}

bool flow_term_bind_reference(FlowCompilation *compilation, FlowTerm *term, FlowRoot root,
                              const char *name)
{
    FlowCompiler *compiler = compilation->compiler;

    term->kind = TERM_REFERENCE;
    term->reference = (FlowReference){root, flow_arena_strdup(compiler->arena, name)};
    term->count = 0;
    if (root == FLOW_ROOT_SECRETS)
        compilation->reads_secrets = true;
    return compiler->admit == NULL ||
           compiler->admit(compiler, term->reference, compilation->error);
}

static bool fail_unknown_name(FlowCompilation *compilation, const FlowTerm *term)
{
    FlowNearest nearest = {.typed = term->name};

    flow_nearest_consider_all(&nearest, root_names);
    flow_nearest_consider_all(&nearest, (const char *const[]){"true", "false", "null", NULL});
    flow_compilation_fail(compilation, term->start, "unknown name \"%s\"", term->name);
    return flow_hint(compilation->error,
                     "Did you mean \"%s\"? Text needs quotes, and a node's result is nodes.NAME.",
                     nearest.name);
}

static bool bind_name(FlowCompilation *compilation, FlowTerm *term)
{
    int root = flow_text_index(root_names, term->name);

    if (strcmp(term->name, "null") == 0)
        return make_constant(compilation, term, NULL);
    if (strcmp(term->name, "true") == 0 || strcmp(term->name, "false") == 0)
        return make_constant(compilation, term, flow_bool_new(term->name[0] == 't'));
    if (flow_text_index(type_names, term->name) >= 0)
        return make_constant(compilation, term, flow_string_new(term->name));
    if (root < 0)
        return fail_unknown_name(compilation, term);
    if (root < FLOW_ROOT_NODES)
        return flow_term_bind_reference(compilation, term, (FlowRoot)root, NULL);
    flow_compilation_fail(compilation, term->start, "\"%s\" needs a name that is written out",
                          term->name);
    return flow_hint(compilation->error, "Write %s.NAME or %s['NAME'].", term->name, term->name);
}

static bool bind_operands(FlowCompilation *compilation, FlowTerm *term)
{
    for (size_t i = 0; i < term->count; i++)
        if (!flow_term_bind(compilation, term->operands[i]))
            return false;
    return true;
}

/* A field or an index. Together with a root such as `nodes`, it is one reference. */
static bool bind_step(FlowCompilation *compilation, FlowTerm *term)
{
    const FlowTerm *base = term->operands[0];
    int root = base->kind == TERM_NAME ? flow_text_index(root_names, base->name) : -1;
    const char *name =
        term->kind == TERM_FIELD ? term->name : flow_string_get(term->operands[1]->value);

    if (root >= FLOW_ROOT_NODES && name != NULL)
        return flow_term_bind_reference(compilation, term, (FlowRoot)root, name);
    return bind_operands(compilation, term);
}

static bool bind_call(FlowCompilation *compilation, FlowTerm *term)
{
    term->function = flow_function_resolve(compilation, term);
    if (term->function == NULL)
        return false;
    return term->function->bind != NULL ? term->function->bind(compilation, term)
                                        : bind_operands(compilation, term);
}

static bool operands_are_constant(const FlowTerm *term)
{
    for (size_t i = 0; i < term->count; i++)
        if (term->operands[i]->kind != TERM_CONSTANT)
            return false;
    return true;
}

static bool bind_list(FlowCompilation *compilation, FlowTerm *term)
{
    FlowValue *list;

    if (!bind_operands(compilation, term))
        return false;
    if (!operands_are_constant(term))
        return true;
    list = flow_list_new();
    for (size_t i = 0; i < term->count; i++)
        flow_list_add(list, flow_value_retain(term->operands[i]->value));
    return make_constant(compilation, term, list);
}

/* Put the entries whose keys are constant into `object`, which checks those keys. */
static bool add_constant_keys(FlowCompilation *compilation, const FlowTerm *map, FlowValue *object)
{
    for (size_t i = 0; i < map->count; i += 2)
    {
        const FlowTerm *key = map->operands[i];
        const char *name = flow_string_get(key->value);

        if (key->kind != TERM_CONSTANT)
            continue;
        if (name == NULL)
            return flow_compilation_fail(compilation, key->start, "a key must be a string, not %s",
                                         flow_value_describe(key->value));
        if (flow_object_find(object, name, NULL))
            return flow_compilation_fail(compilation, key->start, "a key is repeated");
        flow_object_set(object, name, flow_value_retain(map->operands[i + 1]->value));
    }
    return true;
}

static bool bind_map(FlowCompilation *compilation, FlowTerm *term)
{
    FlowValue *object = flow_object_new();
    bool ok = bind_operands(compilation, term) && add_constant_keys(compilation, term, object);

    if (ok && operands_are_constant(term))
        return make_constant(compilation, term, object);
    flow_value_release(object);
    return ok;
}

static bool bind_negation(FlowCompilation *compilation, FlowTerm *term)
{
    const FlowTerm *operand = term->operands[0];

    if (!bind_operands(compilation, term))
        return false;
    if (operand->kind == TERM_CONSTANT && flow_value_kind(operand->value) == FLOW_NUMBER)
        return make_constant(compilation, term, flow_number_new_negated(operand->value));
    return true;
}

static bool is_null(const FlowTerm *term)
{
    return term->kind == TERM_CONSTANT && term->value == NULL;
}

/* A ?? chain is absent if its last fallback is, so that parentheses change nothing. */
static void accept_absence(FlowTerm *term)
{
    while (term->kind == TERM_CHAIN && term->operands[1]->joined_by == OPERATOR_COALESCE)
        term = term->operands[term->count - 1];
    term->absent_is_null = true;
}

static bool bind_chain(FlowCompilation *compilation, FlowTerm *term)
{
    FlowTerm **operands = term->operands;
    FlowOperator first = operands[1]->joined_by;

    if (!bind_operands(compilation, term))
        return false;
    for (size_t i = 0; first == OPERATOR_COALESCE && i < term->count - 1; i++)
        accept_absence(operands[i]);
    if ((first == OPERATOR_EQUAL || first == OPERATOR_NOT_EQUAL) &&
        (is_null(operands[0]) || is_null(operands[1])))
    {
        accept_absence(operands[0]);
        accept_absence(operands[1]);
    }
    return true;
}

bool flow_term_bind(FlowCompilation *compilation, FlowTerm *term)
{
    switch (term->kind)
    {
        case TERM_NAME:
            return bind_name(compilation, term);
        case TERM_FIELD:
        case TERM_INDEX:
            return bind_step(compilation, term);
        case TERM_CALL:
            return bind_call(compilation, term);
        case TERM_LIST:
            return bind_list(compilation, term);
        case TERM_MAP:
            return bind_map(compilation, term);
        case TERM_NEGATE:
            return bind_negation(compilation, term);
        case TERM_CHAIN:
            return bind_chain(compilation, term);
        default:
            return bind_operands(compilation, term);
    }
}
