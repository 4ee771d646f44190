/*
 * A scope for the tests of expressions and templates.
 */
#ifndef FLOW_TEST_EXPR_H
#define FLOW_TEST_EXPR_H

#include "test_value.h"

#include "expr/expr.h"

#define TEST_SECRET "hunter2"

typedef struct Fixture
{
    FlowScope scope;
    FlowCompiler compiler;
    FlowArena arena;
    FlowValue *roots; /* an object with a member for each root that is set */
    FlowError error;
} Fixture;

/* Looking up anything called "broken" fails. */
static inline FlowLookup fixture_lookup(FlowScope *scope, FlowReference reference,
                                        FlowValue **value, FlowError *error)
{
    bool found = flow_object_find(((Fixture *)scope)->roots, flow_root_name(reference.root), value);

    if (reference.name != NULL && strcmp(reference.name, "broken") == 0)
    {
        flow_error_set(error, FLOW_ERROR_EXPRESSION, "the lookup broke");
        return FLOW_LOOKUP_FAILED;
    }
    if (reference.name != NULL)
        found = flow_object_find(*value, reference.name, value);
    return found ? FLOW_LOOKUP_FOUND : FLOW_LOOKUP_ABSENT;
}

/* Anything called "refused" is. */
static inline bool fixture_admit(FlowCompiler *compiler, FlowReference reference, FlowError *error)
{
    (void)compiler;
    return reference.name == NULL || strcmp(reference.name, "refused") != 0 ||
           flow_fail(error, FLOW_ERROR_INVALID_DOCUMENT, "%s refused",
                     flow_root_name(reference.root));
}

static inline void fixture_open(Fixture *fixture)
{
    *fixture = (Fixture){
        .scope = {.lookup = fixture_lookup, .limits = {100000, FLOW_MAX_DEPTH}},
        .compiler = {.arena = &fixture->arena, .admit = fixture_admit},
    };
    fixture->roots = flow_value_keep(
        &fixture->arena,
        json("{\"input\": {\"qty\": 3, \"price\": 19.99, \"name\": \"Ana\", \"nothing\": null,"
             "  \"tags\": [\"a\", \"b\"], \"customer\": {\"id\": 7}, \"content-type\": \"json\","
             "  \"in\": 1, \"for\": 2, \"code\": \"${1}\"},"
             " \"index\": 1, \"now\": \"2030-03-31T00:30:00.250000Z\","
             " \"instance\": {\"started_at\": \"2030-03-30T00:30:00.000000Z\"},"
             " \"nodes\": {\"a\": 41, \"my node\": {\"rows\": [{\"id\": 5}]}},"
             " \"config\": {\"base\": \"https://api.example.com\"},"
             " \"secrets\": {\"key\": \"" TEST_SECRET "\", \"hook\": \"https://example.com/h/\"},"
             " \"callback_url\": {\"hook\": \"https://example.com/cb\"}}"));
}

static inline void fixture_close(Fixture *fixture)
{
    flow_arena_free(&fixture->arena);
}

#endif
