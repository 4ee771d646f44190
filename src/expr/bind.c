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

/* Each stands for what type() gives. */
static const char *const type_names[] = {"null_type", "bool", "int",  "double", "string",
                                         "list",      "map",  "type", NULL};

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
    term->reference =
        (FlowReference){root, flow_arena_strdup(compiler->arena, name), compiler->expressions};
    term->count = 0;
    if (root == FLOW_ROOT_SECRETS)
        compilation->reads_secrets = true;
    return compiler->admit == NULL ||
           compiler->admit(compiler, term->reference, compilation->error);
}

static bool make_type(FlowCompilation *compilation, FlowTerm *term, const char *name)
{
    compilation->exceeds_json = true;
    return make_constant(compilation, term, flow_string_new_tagged(name, TYPE_TYPE));
}

static void expect_timestamp(FlowCompilation *compilation, FlowTerm *path)
{
    compilation->exceeds_json = true;
    path->is_timestamp = true;
}

/* The distance of the variable that a name means, or -1. A leading dot passes over them all. */
static int find_variable(const FlowCompilation *compilation, const FlowTerm *name)
{
    int distance = 0;

    for (const FlowDeclaration *next = compilation->declarations;
         next != NULL && *name->start != '.'; next = next->outer, distance++)
        if (strcmp(next->name, name->name) == 0)
            return distance;
    return -1;
}

/* The name that `term` is, unless that is a variable's; or else "". */
static const char *global_name(const FlowCompilation *compilation, const FlowTerm *term)
{
    return term->kind == TERM_NAME && find_variable(compilation, term) < 0 ? term->name : "";
}

static bool fail_unknown_name(FlowCompilation *compilation, const FlowTerm *term)
{
    FlowNearest nearest = {.typed = term->name};

    for (const FlowDeclaration *next = compilation->declarations; next != NULL; next = next->outer)
        flow_nearest_consider(&nearest, next->name);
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
    term->distance = find_variable(compilation, term);
    if (term->distance >= 0)
    {
        term->kind = TERM_VARIABLE;
        return true;
    }
    if (flow_text_index(type_names, term->name) >= 0)
        return make_type(compilation, term, term->name);
    if (root < 0)
        return compilation->compiler->unchecked || fail_unknown_name(compilation, term);
    if (root == FLOW_ROOT_NOW)
        expect_timestamp(compilation, term);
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

/* The name of the type that a field such as google.protobuf.Duration spells, or NULL. */
static const char *qualified_type(const FlowCompilation *compilation, const FlowTerm *term)
{
    const FlowTerm *package = term->operands[0];

    if (term->kind != TERM_FIELD || package->kind != TERM_FIELD ||
        strcmp(package->name, "protobuf") != 0 ||
        strcmp(global_name(compilation, package->operands[0]), "google") != 0)
        return NULL;
    if (strcmp(term->name, "Timestamp") == 0)
        return flow_type_name(TYPE_TIMESTAMP);
    return strcmp(term->name, "Duration") == 0 ? flow_type_name(TYPE_DURATION) : NULL;
}

/* A field or an index. Together with a root such as `nodes`, it is one reference. */
static bool bind_step(FlowCompilation *compilation, FlowTerm *term)
{
    int root = flow_text_index(root_names, global_name(compilation, term->operands[0]));
    const char *type = qualified_type(compilation, term);
    const char *name =
        term->kind == TERM_FIELD ? term->name : flow_string_get(term->operands[1]->value);

    if (type != NULL)
        return make_type(compilation, term, type);
    if (root == FLOW_ROOT_INSTANCE && name != NULL && strcmp(name, "started_at") == 0)
        expect_timestamp(compilation, term);
    if (root >= FLOW_ROOT_NODES && name != NULL)
        return flow_term_bind_reference(compilation, term, (FlowRoot)root, name);
    return bind_operands(compilation, term);
}

/* The parser takes math.abs(x) for a method of "math". */
static void join_namespace(FlowCompilation *compilation, FlowTerm *call)
{
    static const char *const namespaces[] = {"base64", "cel", "json", "math", "strings", NULL};
    const char *prefix = global_name(compilation, call->operands[0]);
    FlowBuffer name = {0};

    if (flow_text_index(namespaces, prefix) < 0)
        return;
    flow_buffer_printf(&name, "%s.%s", prefix, call->name);
    call->name = flow_arena_strdup(compilation->compiler->arena, name.data);
    call->is_method = false;
    call->operands++;
    call->count--;
    flow_buffer_free(&name);
}

static bool bind_call(FlowCompilation *compilation, FlowTerm *term)
{
    if (term->is_method)
        join_namespace(compilation, term);
    term->function = flow_function_resolve(compilation, term);
    if (term->function == NULL)
    {
        term->kind = TERM_NAME;
        return compilation->compiler->unchecked;
    }
    if (term->function->exceeds_json)
        compilation->exceeds_json = true;
    if (term->function->bind != NULL)
        return term->function->bind(compilation, term);
    return bind_operands(compilation, term) && flow_call_prepare(compilation, term);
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
        FlowKeyText room;
        const char *name = flow_key_encode(key->value, room);

        if (flow_type_of(key->value) != TYPE_STRING)
            compilation->exceeds_json = true;
        if (key->kind != TERM_CONSTANT)
            continue;
        if (name == NULL)
            return flow_compilation_fail(compilation, key->start, FLOW_BAD_KEY,
                                         flow_type_describe(key->value));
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
