/*
 * Checking a value: running a schema's rules, tracking what they evaluated, and bounding the cost.
 */
#include "schema/visit.h"

#include <stdlib.h>
#include <string.h>

#include "value/json.h"

/* Any value may take BASE_STEPS, and a large one more. */
#define BASE_STEPS 2000000
#define STEPS_PER_BYTE 32
#define MAX_STEPS 100000000

/* Setting up the search for a pattern. */
#define STEPS_PER_SEARCH 8

#define MARKS_PER_WORD 64

FlowTypes flow_schema_type_of(const FlowValue *value)
{
    static const FlowTypes types[] = {
        [FLOW_NULL] = TYPE_NULL,     [FLOW_BOOL] = TYPE_BOOLEAN, [FLOW_NUMBER] = TYPE_FRACTION,
        [FLOW_STRING] = TYPE_STRING, [FLOW_LIST] = TYPE_LIST,    [FLOW_OBJECT] = TYPE_OBJECT,
    };
    FlowKind kind = flow_value_kind(value);

    return kind == FLOW_NUMBER && flow_number_is_whole(value) ? TYPE_INTEGER : types[kind];
}

static size_t full_budget(const FlowSchemaCheck *check)
{
    FlowJsonLimits limits = {(MAX_STEPS - BASE_STEPS) / STEPS_PER_BYTE, FLOW_MAX_RECORD_DEPTH};
    size_t bytes = 0;

    if (!flow_json_measure(check->root, 0, limits, &bytes, check->error))
        return MAX_STEPS;
    return BASE_STEPS + bytes * STEPS_PER_BYTE;
}

/* Few checks get this far, so only they pay for measuring the value. */
static void extend_or_stop(FlowSchemaCheck *check)
{
    if (check->budget == BASE_STEPS)
        check->budget = full_budget(check);
    if (check->spent <= check->budget)
        return;
    check->stopped = true;
    flow_error_set(check->error, FLOW_ERROR_LIMIT_EXCEEDED,
                   "checking the value against its schema takes more than %zu steps",
                   check->budget);
    flow_error_set_hint(check->error, "Look for alternatives or references that check the same "
                                      "part many times, and for patterns that backtrack.");
}

bool flow_visit_spend(const FlowVisit *visit, size_t steps)
{
    FlowSchemaCheck *check = visit->check;

    check->spent += steps;
    if (check->spent > check->budget && !check->stopped)
        extend_or_stop(check);
    return !check->stopped;
}

bool flow_visit_search(const FlowVisit *visit, const FlowRegex *regex, const char *text,
                       size_t length)
{
    uint64_t steps = STEPS_PER_SEARCH + length / FLOW_BYTES_PER_STEP;
    bool found = false;

    if (visit->check->stopped)
        return false;
    if (!flow_regex_search(regex, text, length, &found, &steps, visit->check->error))
        visit->check->stopped = true;
    return flow_visit_spend(visit, (size_t)steps) && found;
}

static size_t mark_words(const FlowVisit *visit)
{
    return (flow_list_length(visit->value) + flow_object_size(visit->value)) / MARKS_PER_WORD + 1;
}

void flow_visit_mark(FlowVisit *visit, size_t position)
{
    if (visit->marks != NULL)
        visit->marks[position / MARKS_PER_WORD] |= UINT64_C(1) << (position % MARKS_PER_WORD);
}

void flow_visit_mark_all(FlowVisit *visit)
{
    if (visit->marks != NULL)
        memset(visit->marks, 0xFF, mark_words(visit) * sizeof(uint64_t));
}

bool flow_visit_is_marked(const FlowVisit *visit, size_t position)
{
    return (visit->marks[position / MARKS_PER_WORD] >> (position % MARKS_PER_WORD)) & 1;
}

static void open_marks(FlowVisit *visit)
{
    size_t words = mark_words(visit);

    visit->marks = words == 1 ? &visit->first_marks : flow_alloc(words * sizeof(uint64_t));
    (void)flow_visit_spend(visit, words);
}

/* Add the marks to `heir`, if that is not NULL, and drop them. */
static void close_marks(FlowVisit *visit, uint64_t *heir)
{
    for (size_t i = 0, words = mark_words(visit); heir != NULL && i < words; i++)
        heir[i] |= visit->marks[i];
    if (visit->marks != &visit->first_marks)
        free(visit->marks);
}

static bool stop_too_deep(FlowSchemaCheck *check)
{
    check->stopped = true;
    return flow_fail(check->error, FLOW_ERROR_LIMIT_EXCEEDED,
                     "checking the value against its schema nests more than %d subschemas",
                     FLOW_SCHEMA_MAX_NESTING);
}

static bool check_rules(FlowVisit *visit)
{
    /* A number can be as long as a text, and each rule reads all of it. */
    size_t step =
        visit->type & TYPE_NUMBER ? 1 + flow_number_length(visit->value) / FLOW_BYTES_PER_STEP : 1;
    bool valid = flow_visit_spend(visit, step);

    for (const FlowRule *rule = visit->schema->rules;
         rule != NULL && flow_visit_goes_on(visit, valid); rule = rule->next)
        if (rule->keyword->types & visit->type)
            valid &=
                flow_visit_spend(visit, step + rule->cost) && rule->keyword->check(visit, rule);
    return valid;
}

/* `heir` is the marks of a parent with the same value, if it keeps any. */
static bool run(FlowVisit *visit, uint64_t *heir)
{
    bool valid;

    if (visit->check->stopped)
        return false;
    if (visit->depth >= FLOW_SCHEMA_MAX_NESTING)
        return stop_too_deep(visit->check);
    if (visit->schema->is_false)
        return flow_visit_spend(visit, 1) && flow_visit_report(visit, NULL, "is not allowed");
    if (heir != NULL || (visit->schema->tracks & visit->type))
        open_marks(visit);
    valid = check_rules(visit);

    /*
     * A schema that fails has evaluated nothing. But if its problems were reported the outcome is
     * settled, and to call its members unevaluated as well would only mislead.
     */
    if (visit->marks != NULL)
        close_marks(visit, valid || visit->reports ? heir : NULL);
    return valid;
}

static FlowVisit child_of(FlowVisit *parent, const FlowSchema *schema, const FlowValue *value)
{
    return (FlowVisit){
        .check = parent->check,
        .parent = parent,
        .schema = schema,
        .value = value,
        .reports = parent->reports,
        .depth = parent->depth + 1,
        .type = value == parent->value ? parent->type : flow_schema_type_of(value),
    };
}

bool flow_visit_apply(FlowVisit *visit, const FlowSchema *schema)
{
    FlowVisit child = child_of(visit, schema, visit->value);

    return run(&child, visit->marks);
}

bool flow_visit_try(FlowVisit *visit, const FlowSchema *schema)
{
    FlowVisit child = child_of(visit, schema, visit->value);

    child.reports = false;
    return run(&child, visit->marks);
}

bool flow_visit_item(FlowVisit *visit, const FlowSchema *schema, size_t index)
{
    FlowVisit child = child_of(visit, schema, flow_list_get(visit->value, index));

    child.is_item = true;
    child.index = index;
    flow_visit_mark(visit, index);
    return run(&child, NULL);
}

bool flow_visit_member(FlowVisit *visit, const FlowSchema *schema, const FlowMember *member,
                       size_t position)
{
    FlowVisit child = child_of(visit, schema, member->value);

    child.key = member->key;
    flow_visit_mark(visit, position);
    return run(&child, NULL);
}

bool flow_visit_matches(FlowVisit *visit, const FlowSchema *schema, const FlowValue *value)
{
    FlowVisit child = child_of(visit, schema, value);

    child.reports = false;
    return run(&child, NULL);
}

bool flow_schema_check(const FlowSchema *schema, const FlowValue *value, FlowValue **problems,
                       FlowError *error)
{
    FlowSchemaCheck check = {.root = value, .error = error, .budget = BASE_STEPS};
    FlowVisit visit = {.check = &check,
                       .schema = schema,
                       .value = value,
                       .reports = true,
                       .type = flow_schema_type_of(value)};

    (void)run(&visit, NULL);

    /* One problem is an answer, even if a limit cut the search for more short. */
    *problems = check.problem_count > 0 ? flow_problems_new(&check) : NULL;
    flow_arena_free(&check.arena);
    return *problems != NULL || !check.stopped;
}
