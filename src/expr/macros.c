/*
 * Macros: calls whose arguments are not simply evaluated first.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "expr/functions.h"
#include "value/number.h"

/* A field's name costs by its length, and paths are not charged step by step: so a round is. */
#define SOURCE_BYTES_PER_UNIT 8

/* How a comprehension is written. The arguments are its variables, a filter if any, and a body. */
typedef enum Form
{
    ONE_VARIABLE,  /* an item, or a key */
    TWO_VARIABLES, /* an index and an item, or a key and a value */
    EITHER_WITHOUT_FILTER,
} Form;

/* A comprehension as it goes through a list or an object. */
typedef struct Loop
{
    FlowEvaluation *evaluation;
    const FlowTerm *call;
    const FlowTerm *filter; /* or NULL */
    const FlowTerm *body;
    bool done;

    /* The round in hand. */
    const char *key; /* NULL in a list */
    size_t index;

    /* What the rounds have come to; each macro uses its own. */
    FlowVerdict verdict;
    size_t matches;
    FlowValue *collected;
    size_t bytes;
} Loop;

/* Called with the variables bound, for each round that passes the filter. */
typedef bool (*Visit)(Loop *loop);

static bool bind_has(FlowCompilation *compilation, FlowTerm *call)
{
    FlowTerm *path = call->operands[0];

    if (path->kind != TERM_FIELD && path->kind != TERM_INDEX)
        return flow_compilation_fail(compilation, path->start,
                                     "has() takes a field, as in has(input.name)");
    return flow_term_bind(compilation, path);
}

static bool eval_has(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    bool exists;

    if (!flow_path_exists(evaluation, call->operands[0], &exists))
        return false;
    *result = flow_bool_new(exists);
    return true;
}

static bool bind_callback_url(FlowCompilation *compilation, FlowTerm *call)
{
    const char *name = flow_string_get(call->operands[0]->value);

    if (name == NULL)
        return flow_compilation_fail(compilation, call->operands[0]->start,
                                     "callback_url() takes a node's name in quotes");
    return flow_term_bind_reference(compilation, call, FLOW_ROOT_CALLBACK_URL, name);
}

/* Bring the variable that `term` names into scope. The caller restores the compilation's list. */
static bool declare(FlowCompilation *compilation, FlowTerm *term, FlowDeclaration *declaration)
{
    static const char *const literals[] = {"true", "false", "null", NULL};

    if (term->kind != TERM_NAME || *term->start == '.' ||
        flow_text_index(literals, term->name) >= 0)
        return flow_compilation_fail(compilation, term->start, "expected the name of a variable");
    term->kind = TERM_VARIABLE;
    *declaration = (FlowDeclaration){term->name, compilation->declarations};
    compilation->declarations = declaration;
    return true;
}

/* cel.bind(name, value, body) */
static bool bind_let(FlowCompilation *compilation, FlowTerm *call)
{
    const FlowDeclaration *outer = compilation->declarations;
    FlowDeclaration declaration;
    bool ok = flow_term_bind(compilation, call->operands[1]) &&
              declare(compilation, call->operands[0], &declaration) &&
              flow_term_bind(compilation, call->operands[2]);

    compilation->declarations = outer;
    return ok;
}

static bool eval_let(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    FlowBinding binding = {.outer = evaluation->bindings};
    FlowValue *value;
    bool ok;

    if (!flow_term_eval(evaluation, call->operands[1], &value))
        return false;
    binding.value = value;
    evaluation->bindings = &binding;
    ok = flow_term_eval(evaluation, call->operands[2], result);
    evaluation->bindings = binding.outer;
    flow_value_release(value);
    return ok;
}

static size_t count_variables(const FlowTerm *call)
{
    if (call->function->variant == EITHER_WITHOUT_FILTER)
        return call->count - 2;
    return call->function->variant == TWO_VARIABLES ? 2 : 1;
}

static bool bind_comprehension(FlowCompilation *compilation, FlowTerm *call)
{
    const FlowDeclaration *outer = compilation->declarations;
    FlowTerm **operands = call->operands;
    size_t count = count_variables(call);
    FlowDeclaration declarations[2];
    bool ok = flow_term_bind(compilation, operands[0]);

    for (size_t i = 0; ok && i < count; i++)
        ok = declare(compilation, operands[1 + i], &declarations[i]);
    if (ok && count == 2 && strcmp(operands[1]->name, operands[2]->name) == 0)
        ok = flow_compilation_fail(compilation, operands[2]->start, "a variable is repeated");
    for (size_t i = 1 + count; ok && i < call->count; i++)
        ok = flow_term_bind(compilation, operands[i]);
    compilation->declarations = outer;
    return ok;
}

/* `content` is the item, or the member's value. */
static bool run_round(Loop *loop, const FlowValue *content, Visit visit)
{
    FlowEvaluation *evaluation = loop->evaluation;
    bool takes_both = count_variables(loop->call) == 2;
    size_t source_length = (size_t)(loop->call->end - loop->call->operands[1]->start);
    FlowValue *place = NULL;
    FlowBinding first = {content, evaluation->bindings};
    FlowBinding second = {content, &first};
    bool passes = true;
    bool ok;

    if (loop->key != NULL || takes_both)
    {
        place = loop->key != NULL ? flow_key_new(loop->key) : flow_int_new((int64_t)loop->index);
        first.value = place;
    }
    evaluation->bindings = takes_both ? &second : &first;
    ok = flow_charge(evaluation,
                     1 + source_length / SOURCE_BYTES_PER_UNIT + flow_value_cost(place)) &&
         (loop->filter == NULL || flow_term_test(evaluation, loop->filter, &passes)) &&
         (!passes || visit(loop));
    evaluation->bindings = first.outer;
    flow_value_release(place);
    return ok;
}

static bool run_object(Loop *loop, const FlowValue *object, Visit visit)
{
    FlowMember *members = flow_members_sort(loop->evaluation, object);
    size_t count = flow_object_size(object);
    bool ok = true;

    for (size_t i = 0; ok && !loop->done && i < count; i++)
    {
        loop->key = members[i].key;
        ok = run_round(loop, members[i].value, visit);
    }
    free(members);
    return ok;
}

static bool run_range(Loop *loop, const FlowValue *range, Visit visit)
{
    size_t length = flow_list_length(range);
    bool ok = true;

    if (flow_value_kind(range) == FLOW_OBJECT)
        return run_object(loop, range, visit);
    if (flow_value_kind(range) != FLOW_LIST)
    {
        flow_error_set(loop->evaluation->error, FLOW_ERROR_EXPRESSION,
                       "expected a list or an object but found %s", flow_type_describe(range));
        return flow_term_blame(loop->evaluation, loop->call->operands[0]);
    }
    for (; ok && !loop->done && loop->index < length; loop->index++)
        ok = run_round(loop, flow_list_get(range, loop->index), visit);
    return ok;
}

static bool run(FlowEvaluation *evaluation, const FlowTerm *call, Loop *loop, Visit visit)
{
    FlowValue *range;
    bool ok;

    loop->evaluation = evaluation;
    loop->call = call;
    loop->body = call->operands[call->count - 1];
    if (call->count > count_variables(call) + 2)
        loop->filter = call->operands[call->count - 2];
    if (!flow_term_eval(evaluation, call->operands[0], &range))
        return false;
    ok = run_range(loop, range, visit);
    flow_value_release(range);
    return ok;
}

static bool visit_verdict(Loop *loop)
{
    bool ok = flow_verdict_hear(loop->evaluation, &loop->verdict, loop->body);

    loop->done = loop->verdict.decided;
    return ok;
}

static bool eval_all(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    Loop loop = {.verdict.decisive = false};

    return flow_verdict_give(evaluation, &loop.verdict, run(evaluation, call, &loop, visit_verdict),
                             result);
}

static bool eval_exists(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    Loop loop = {.verdict.decisive = true};

    return flow_verdict_give(evaluation, &loop.verdict, run(evaluation, call, &loop, visit_verdict),
                             result);
}

static bool visit_count(Loop *loop)
{
    bool holds;

    if (!flow_term_test(loop->evaluation, loop->body, &holds))
        return false;
    loop->matches += holds;
    return true;
}

static bool eval_exists_one(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    Loop loop = {0};

    if (!run(evaluation, call, &loop, visit_count))
        return false;
    *result = flow_bool_new(loop.matches == 1);
    return true;
}

static bool add_item(Loop *loop, const FlowTerm *term)
{
    FlowValue *item;

    if (!flow_term_eval_content(loop->evaluation, term, &loop->bytes, &item))
        return false;
    flow_list_add(loop->collected, item);
    return true;
}

static bool visit_item(Loop *loop)
{
    return add_item(loop, loop->body);
}

/* The term that declares the variable also evaluates to it. */
static bool visit_match(Loop *loop)
{
    bool holds;

    return flow_term_test(loop->evaluation, loop->body, &holds) &&
           (!holds || add_item(loop, loop->call->operands[1]));
}

static bool visit_member(Loop *loop)
{
    FlowValue *index = loop->key == NULL ? flow_int_new((int64_t)loop->index) : NULL;
    FlowKeyText room;
    const char *key = loop->key == NULL ? flow_key_encode(index, room) : loop->key;
    FlowValue *member;

    flow_value_release(index);
    loop->bytes += strlen(key) + strlen("\"\":");
    if (!flow_charge(loop->evaluation, COST_OF_DECIMAL) ||
        !flow_term_eval_content(loop->evaluation, loop->body, &loop->bytes, &member))
        return false;
    flow_object_set(loop->collected, key, member);
    return true;
}

/* Takes over the caller's reference to `empty`. */
static bool collect(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue *empty, Visit visit,
                    FlowValue **result)
{
    Loop loop = {.collected = empty, .bytes = strlen("[")};

    return flow_deliver(run(evaluation, call, &loop, visit), empty, result);
}

static bool eval_map(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    return collect(evaluation, call, flow_list_new(), visit_item, result);
}

static bool eval_filter(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    return collect(evaluation, call, flow_list_new(), visit_match, result);
}

static bool eval_transform_map(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    evaluation->cost += COST_OF_OBJECT;
    return collect(evaluation, call, flow_object_new(), visit_member, result);
}

#define COMPREHENSION(name, takes, form)                                                           \
    name, CALL_METHOD, takes, NULL, form, .bind = bind_comprehension

const FlowFunction flow_macro_functions[] = {
    {"has", CALL_GLOBAL, ".", .bind = bind_has, .eval = eval_has},
    {"callback_url", CALL_GLOBAL, ".", .bind = bind_callback_url},
    {"cel.bind", CALL_GLOBAL, "...", .bind = bind_let, .eval = eval_let},
    {COMPREHENSION("all", "...|.", EITHER_WITHOUT_FILTER), .eval = eval_all},
    {COMPREHENSION("exists", "...|.", EITHER_WITHOUT_FILTER), .eval = eval_exists},
    {COMPREHENSION("exists_one", "...|.", EITHER_WITHOUT_FILTER), .eval = eval_exists_one},
    {COMPREHENSION("existsOne", "...|.", EITHER_WITHOUT_FILTER), .eval = eval_exists_one},
    {COMPREHENSION("filter", "...", ONE_VARIABLE), .eval = eval_filter},
    {COMPREHENSION("map", "...|.", ONE_VARIABLE), .eval = eval_map},
    {COMPREHENSION("transformList", "....|.", TWO_VARIABLES), .eval = eval_map},
    {COMPREHENSION("transformMap", "....|.", TWO_VARIABLES), .eval = eval_transform_map,
     .exceeds_json = true},
    {0},
};
