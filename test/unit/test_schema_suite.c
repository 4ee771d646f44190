/*
 * The JSON Schema Test Suite's required cases for 2020-12. The suite is not part of the project:
 * JSON_SCHEMA_SUITE names its directory, and without one the test is skipped.
 */
#include "test_value.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema/schema.h"

#define DEFAULT_SUITE "../shared/suites/json-schema"
#define LEAST_PASSED 1200

/* No value can hold a NUL. To read the rest of a file that has one, this stands in for it. */
#define NUL_STAND_IN "\xEF\xB7\x90"
#define NUL_STAND_IN_ESCAPE "\\ufdd0"

typedef struct Tally
{
    size_t passed;
    size_t refused;
    size_t wrong;
} Tally;

static FlowValue *read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t size = 0;
    FlowValue *groups;

    assert_non_null(file);
    assert_true(getdelim(&text, &size, '\0', file) > 0);
    fclose(file);
    for (char *nul = text; (nul = strstr(nul, "\\u0000")) != NULL;)
        nul = mempcpy(nul, NUL_STAND_IN_ESCAPE, strlen(NUL_STAND_IN_ESCAPE));
    groups = json(text);
    free(text);
    return groups;
}

static const FlowSchema *compile(FlowArena *arena, const FlowValue *source, FlowError *error)
{
    FlowBuffer text = {0};
    bool held_nul;

    assert_true(flow_json_write(&text, source, FLOW_RECORD_LIMITS, error));
    held_nul = strstr(text.data, NUL_STAND_IN) != NULL;
    flow_buffer_free(&text);
    if (!held_nul)
        return flow_schema_compile(arena, source, error);
    flow_error_set(error, FLOW_ERROR_INVALID_DOCUMENT, "the JSON reader refuses \\u0000");
    return NULL;
}

static bool passes(const FlowSchema *schema, const FlowValue *test)
{
    FlowValue *problems;
    FlowError error;
    bool right = flow_schema_check(schema, flow_object_get(test, "data"), &problems, &error) &&
                 (problems == NULL) == flow_bool_get(flow_object_get(test, "valid"));

    flow_value_release(problems);
    return right;
}

static const char *description_of(const FlowValue *entry)
{
    return flow_string_get(flow_object_get(entry, "description"));
}

static void run_group(Tally *tally, const FlowValue *group)
{
    const FlowValue *tests = flow_object_get(group, "tests");
    FlowArena arena = {0};
    FlowError error;
    const FlowSchema *schema = compile(&arena, flow_object_get(group, "schema"), &error);

    if (schema == NULL)
    {
        assert_int_equal(error.code, FLOW_ERROR_INVALID_DOCUMENT);
        print_message("refused %zu: %s\n", flow_list_length(tests), error.message);
        tally->refused += flow_list_length(tests);
    }
    for (size_t i = 0; schema != NULL && i < flow_list_length(tests); i++)
    {
        const FlowValue *test = flow_list_get(tests, i);

        if (passes(schema, test))
        {
            tally->passed++;
            continue;
        }
        print_error("wrong: %s: %s\n", description_of(group), description_of(test));
        tally->wrong++;
    }
    flow_arena_free(&arena);
}

static void test_each_case_passes_or_is_refused(void **state)
{
    const char *suite = getenv("JSON_SCHEMA_SUITE");
    char pattern[4096];
    Tally tally = {0};
    glob_t files;

    snprintf(pattern, sizeof(pattern), "%s/draft2020-12/*.json", suite ? suite : DEFAULT_SUITE);
    if (glob(pattern, 0, NULL, &files) != 0)
    {
        if (suite != NULL)
            fail_msg("nothing matches %s", pattern);
        print_message("nothing matches %s; set JSON_SCHEMA_SUITE\n", pattern);
        skip();
    }
    for (size_t i = 0; i < files.gl_pathc; i++)
    {
        FlowValue *groups = read_file(files.gl_pathv[i]);

        for (size_t j = 0; j < flow_list_length(groups); j++)
            run_group(&tally, flow_list_get(groups, j));
        flow_value_release(groups);
    }
    globfree(&files);
    print_message("%zu passed, %zu refused, %zu wrong\n", tally.passed, tally.refused, tally.wrong);
    assert_int_equal(tally.wrong, 0);
    assert_true(tally.passed >= LEAST_PASSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_case_passes_or_is_refused)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
