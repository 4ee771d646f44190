#include "test_value.h"

#include <stdlib.h>

#include "expr/regex.h"

static bool search(const char *pattern, FlowRegexDialect dialect, const char *text, bool *found,
                   FlowError *error)
{
    FlowArena arena = {0};
    const FlowRegex *regex = flow_regex_compile(&arena, pattern, dialect, error);
    bool ok = regex != NULL && flow_regex_search(regex, text, strlen(text), found, NULL, error);

    flow_arena_free(&arena);
    return ok;
}

static void each_dialect_has_its_meaning(void **state)
{
    static const struct
    {
        const char *pattern, *text;
        bool found[2];
    } cases[] = {
        {"a$", "a\n", {false, false}},
        {"^.$", "😀", {true, true}},
        {".", "\r", {true, false}},
        {"\\d|\\w", "٣é", {false, false}},
        {"\\s", "\v", {false, true}},
        {"[a\\s]", "\u00a0", {false, true}},
        {"\\S", "\u2003", {true, false}},
        {"^[\\s\\S]+$", "a\v\u2003😀", {true, true}},
        {"\\v", "\n", {false, false}},
        {"^[\\w-.]+$", "a-b.c", {true, true}},
        {"^[[:alpha:].]+$", "a.", {true, true}},
        {"^\\p{Letter}\\p{Lu}\\P{L}\\p{Greek}\\p{digit}$", "éA1α٣", {true, true}},
        {"(?i)É", "é", {true, true}},
    };
    FlowError error;
    bool found = false;

    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
        for (int dialect = FLOW_REGEX_RE2; dialect <= FLOW_REGEX_ECMASCRIPT; dialect++)
            if (!search(cases[i].pattern, dialect, cases[i].text, &found, &error) ||
                found != cases[i].found[dialect])
                fail_msg("%s in dialect %d", cases[i].pattern, dialect);
}

static void a_runaway_search_ends(void **state)
{
    static const char *const patterns[] = {"^(a+)+$", "a*[bc]", "(?:a|b)*[bc]", "a{5000}[bc]"};
    char *text = repeated("a", "!", "", 100000);
    FlowError error;
    bool found;

    for (size_t i = 0; i < FLOW_LENGTH_OF(patterns); i++)
        assert_failed(patterns[i], search(patterns[i], FLOW_REGEX_RE2, text, &found, &error),
                      &error, FLOW_ERROR_LIMIT_EXCEEDED, "takes too");
    free(text);
}

static void a_pattern_that_is_slow_to_compile_is_refused(void **state)
{
    char *pattern = repeated("(?i)[!-\\x{10ffff}]", "", "", 500);
    FlowError error;
    bool found;

    assert_failed("ranges", search(pattern, FLOW_REGEX_RE2, "", &found, &error), &error,
                  FLOW_ERROR_INVALID_ARGUMENT, "too large");
    free(pattern);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_has_its_meaning),
        cmocka_unit_test(a_runaway_search_ends),
        cmocka_unit_test(a_pattern_that_is_slow_to_compile_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
