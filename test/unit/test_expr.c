#include "test_expr_cases.h"

#include <pthread.h>
#include <stdlib.h>

static void literals(void **state)
{
    static Case cases[] = {
        {"[null, true, false,]", "[null,true,false]"},
        {"[007, 0x1F, .5, 1.50, 1e3, 2.5E-2]", "[7,31,0.5,1.50,1000,0.025]"},
        {"0xFFFFFFFFFFFFFFFF", "18446744073709551615"},
        {"-9223372036854775808", "-9223372036854775808"},
        {"['', \"\", 'a\"b', \"a'b\"]", "[\"\",\"\",\"a\\\"b\",\"a'b\"]"},
        {"'\\a\\b\\f\\n\\r\\t\\v\\\\\\?\\\"\\'\\`'",
         "\"\\u0007\\b\\f\\n\\r\\t\\u000b\\\\?\\\"'`\""},
        {"'\\x41\\X42\\103\\u00e9\\U0001F600\\xe9'", "\"ABCé😀é\""},
        {"r'\\n' + R\"\\\"", "\"\\\\n\\\\\""},
        {"\"\"\"a\n\"b\" \\t\"\"\" + r\"\"\"\\t\"\"\"", "\"a\\n\\\"b\\\" \\t\\\\t\""},
        {"{'a': 1, 'b': [index], input.name: {},}", "{\"a\":1,\"b\":[1],\"Ana\":{}}"},
        {"1 // one\n + 2 // two", "3"},
        {"'// not a comment'", "\"// not a comment\""},
    };

    (void)state;
    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void operators(void **state)
{
    static Case cases[] = {
        {"input.qty * input.price", "59.97"},
        {"1 + 2 * 3 - 4 / 8", "6.5"},
        {"10 - 3 - 2", "5"},
        {"(1 + 2) * 3 % 4", "1"},
        {"[--1, -index, 1 - -1, !!true]", "[1,-1,2,true]"},
        {"-(1e40 + 0)", "-10000000000000000000000000000000000000000"},
        {"-int('1234567890123456789012345678901234567')", "-1234567890123456789012345678901234567"},
        {"'a' + input.name", "\"aAna\""},
        {"input.tags + [1]", "[\"a\",\"b\",1]"},
        {"[1 < 2, 2 < 2, 2 <= 2, 3 <= 2, 3 > 2, 2 > 2, 2 >= 2]",
         "[true,false,true,false,true,false,true]"},
        {"['a' < 'b', 'z' < 'é', false < true]", "[true,true,true]"},
        {"[1 == 1.0, 1 == '1', null != false, [1] == [1.0]]", "[true,false,true,true]"},
        {"1 < 2 == true", "true"},
        {"['a' in input.tags, 1 in [1.0], 1 in []]", "[true,true,false]"},
        {"['nothing' in input, 'x' in input, 1 in input]", "[true,false,false]"},
        {"true || false && false", "true"},
        {"[false || false, true && true, true && false]", "[false,true,false]"},
        {"[1 / 0 > 0 || true, true || 1 / 0 > 0, 'x' || true]", "[true,true,true]"},
        {"[input.x && false, false && input.x]", "[false,false]"},
        {"true || config.broken", "true"},
        {"false ? 1 / 0 : index == 1 ? 'one' : 'other'", "\"one\""},
        {"true?.5:1", "0.5"},
    };

    (void)state;
    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void paths_and_absence(void **state)
{
    static Case cases[] = {
        {"nodes.a + 1", "42"},
        {"nodes['my node'].rows[0].id", "5"},
        {"[input.tags[index], input.tags[0.0], input['qty'], .index]", "[\"b\",\"a\",3,1]"},
        {"[input.in, input.for, input.`content-type`]", "[1,2,\"json\"]"},
        {"{'a': [index]}.a[0]", "1"},
        {"callback_url('hook')", "\"https://example.com/cb\""},
        {"[has(input.qty), has(input.nothing), has(nodes.a)]", "[true,true,true]"},
        {"[has(input.x), has(input.x.y.z), has(input.nothing.x)]", "[false,false,false]"},
        {"[has(nodes.b), has(config.x.y), has(input.tags[2])]", "[false,false,false]"},
        {"[input.x.y == null, null == nodes.b, input.qty == null]", "[true,true,false]"},
        {"[input.x != null, input.qty != null]", "[false,true]"},
        {"input.x.y ?? input.nothing ?? config.x ?? item ?? 4", "4"},
        {"[input.tags[-1] ?? 1, input.tags[1e30] ?? 2]", "[1,2]"},
        {"[false ?? 1, 0 ?? 1, '' ?? 1, 1 ?? 1 / 0]", "[false,0,\"\",1]"},
        {"(input.x ?? input.y) ?? 3", "3"},
        {"input.qty ?? false || true", "3"},
        {"input.x ?? true ? 1 : 2", "1"},
    };

    (void)state;
    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void functions(void **state)
{
    static Case cases[] = {
        {"[size('é😀'), input.tags.size(), size({}), ''.size()]", "[2,2,0,0]"},
        {"[int(2.9), int(-2.9), int(-0.5), int('-007'), int('+1')]", "[2,-2,0,-7,1]"},
        {"int(1234567890123456789012345678901234567.9)", "1234567890123456789012345678901234567"},
        {"[double(2), double('1.5e1'), double('-.5')]", "[2,15,-0.5]"},
        {"[string(1.50), string(true), string('a')]", "[\"1.50\",\"true\",\"a\"]"},
        {"[bool('true'), bool('0'), bool(false), dyn(1)]", "[true,false,false,1]"},
        {"[type(1), type(1.5), type(null), type({})]",
         "[\"int\",\"double\",\"null_type\",\"map\"]"},
        {"type('') == string && type([]) == list && type(true) == bool", "true"},
        {"type(input.price) in [int, double]", "true"},
    };

    (void)state;
    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void mistakes_are_refused_when_compiling(void **state)
{
    static Case cases[] = {
        {"", "expected a value but found the end at column 1"},
        {"'é' + * 2", "expected a value but found \"*\" at column 7:\n  'é' + * 2\n        ^"},
        {"1 +\n  2 3", "at line 2, column 5:\n    2 3\n      ^"},
        {"'日本'\t2", "column 6:\n  '日本' 2\n         ^"},
        {"index = 1", "expected an operator but found \"=\""},
        {"1 § 2", "found \"§\""},
        {"(1", "expected \")\""},
        {"[1,,]", "expected a value"},
        {"true ? 1", "expected \":\""},
        {"input.", "expected a field's name"},
        {"input.`a", "backquotes"},
        {"'abc", "not closed"},
        {"'a\nb'", "not closed"},
        {"'\\q'", "invalid escape"},
        {"'\\u12'", "invalid escape"},
        {"'\\400'", "invalid escape"},
        {"'\\000'", "NUL"},
        {"'\\ud800'", "not a character"},
        {"'\\U00110000'", "not a character"},
        {"12abc", "invalid number"},
        {"1e1001", "exponent"},
        {"0x10000000000000000", "64 bits"},
        {"1u", "uint literals"},
        {"b'a'", "bytes literals"},
        {"pkg.Type{a: 1}", "message construction"},
        {"while", "reserved word"},
        {"inptu.qty", "unknown name \"inptu\""},
        {"sise('')", "unknown function \"sise\""},
        {"size()", "takes 1 argument"},
        {"'a'.size(1)", "takes 0 arguments"},
        {"'1'.int()", "is written int(...)"},
        {"has(input)", "takes a field"},
        {"nodes", "written out"},
        {"secrets[input.name]", "written out"},
        {"callback_url(input.name)", "in quotes"},
        {"{1.5: 2}", "must be a string"},
        {"{'a': index, 'a': 2}", "repeated"},
        {"false && nodes.refused", "nodes refused"},
        {"has(config['refused'].x)", "config refused"},
        {"callback_url('refused')", "callback_url refused"},
    };

    (void)state;
    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_INVALID_DOCUMENT);
}

static void errors_name_the_path_or_the_operator(void **state)
{
    static Case cases[] = {
        {"input.customer.name",
         "input.customer.name is absent: input.customer has no field \"name\""},
        {"input.x.y + 1", "input.x.y is absent: input has no field \"x\""},
        {"input.nothing.x", "input.nothing is null"},
        {"input.tags[index + 1]", "input.tags has 2 items"},
        {"input[input.name]", "no field \"Ana\""},
        {"nodes.b.c", "nodes.b.c is absent: node \"b\" has no result"},
        {"config.x", "config.x is not set"},
        {"input.x == 1", "input.x is absent"},
        {"input.x ?? input.y", "input.y is absent"},
        {"input.x + 1 ?? 2", "input.x is absent"},
        {"input.tags[input.x] ?? 1", "input.x is absent"},
        {"has(input.name.first)", "input.name.first: a string has no fields"},
        {"input.tags[0.5]", "whole number"},
        {"input[0]", "input has no such key"},
        {"input[null]", "cannot index an object with null"},
        {"[input.name + 1]", "input.name + 1: cannot apply \"+\" to a string and a number"},
        {"null < 1", "cannot apply \"<\" to null and a number"},
        {"'a' in 'abc'", "cannot apply \"in\""},
        {"1 / (index - 1)", "division by zero"},
        {"-'a'", "expected a number"},
        {"!1", "expected true or false"},
        {"1 ? 2 : 3", "expected true or false"},
        {"input.x || input.y || false", "input.x is absent"},
        {"true && 1", "expected true or false"},
        {"config.broken || true", "the lookup broke"},
        {"config.broken.x ?? 1", "the lookup broke"},
        {"has(config.broken)", "the lookup broke"},
        {"{input.tags: 1}", "a key must be a string"},
        {"{input.name: 1, 'Ana': 2}", "repeated"},
        {"size(1)", "a number has no size"},
        {"int('1.5')", "cannot convert \"1.5\""},
        {"double('NaN')", "cannot convert"},
        {"double('--1')", "cannot convert"},
        {"double('')", "cannot convert"},
        {"string(null)", "cannot convert null"},
        {"bool('yes')", "cannot convert"},

        {"int(secrets.key)", "cannot convert a string"},
        {"input[secrets.key]", "has nothing there"},
    };

    (void)state;
    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_EXPRESSION);
}

static void what_is_built_obeys_the_limits(void **state)
{
    static Case cases[] = {
        {"config.base + ''", "20 bytes"},
        {"input.tags + input.tags + input.tags", "20 bytes"},
        {"[input.tags, input.tags]", "20 bytes"},
        {"{config.base: 1}", "20 bytes"},
        {"[[input.tags]]", "2 levels"},
        {"config.base + '' == '' || true", "20 bytes"},
    };

    (void)state;
    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_LIMIT_EXCEEDED);
}

static void hints_say_what_to_do(void **state)
{
    static Case cases[] = {
        {"inptu.qty", "\"input\""},
        {"sise('')", "\"size\""},
        {"index = 1", "\"==\""},
        {"input.x", "has()"},
    };
    Fixture fixture;
    FlowValue *result;

    (void)state;
    fixture_open(&fixture);
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        assert_false(evaluate(&fixture, cases[i][0], &result));
        assert_non_null(strstr(fixture.error.hint, cases[i][1]));
    }
    fixture_close(&fixture);
}

static void a_condition_must_be_a_boolean(void **state)
{
    Fixture fixture;
    const FlowExpr *expr;
    bool holds = false;

    (void)state;
    fixture_open(&fixture);
    expr = flow_expr_compile(&fixture.compiler, "index > 0", &fixture.error);
    assert_string_equal(flow_expr_source(expr), "index > 0");
    assert_true(flow_expr_test(expr, &fixture.scope, &holds, &fixture.error));
    assert_true(holds);
    expr = flow_expr_compile(&fixture.compiler, "index", &fixture.error);
    assert_failed("index", flow_expr_test(expr, &fixture.scope, &holds, &fixture.error),
                  &fixture.error, FLOW_ERROR_EXPRESSION, "found a number");
    fixture_close(&fixture);
}

/* Ways to make an expression long or deep, and how many repeats of each must work. */
static const struct
{
    const char *before, *middle, *after;
    int count;
} growths[] = {
    {"1+", "1", "", 5000},
    {"false||", "true", "", 5000},
    {"(", "1", ")", 128},
    {"dyn(", "1", ")", 128},
    {"[", "index", "]", 100},
    {"{'a':", "index", "}", 100},
    {"[1].all(x,", "true", ")", 126},
    {"cel.bind(x,1,", "x", ")", 126},
    {"!", "true", "", 128},
    {"false?0:", "1", "", 128},
    {"[0][", "0", "]", 127},
    {"", "input.tags", ".size()", 1},
    {"1+(", "1", ")", 64},
    {"(", "1", "*1+1)", 64},
    {"null??false||true&&1==1+1*size([", "1", "])", 16},
};

/* Returns the start of the first growth that misbehaves, or NULL. */
static void *try_growths(void *fixture)
{
    for (size_t i = 0; i < FLOW_LENGTH_OF(growths); i++)
    {
        char *fits =
            repeated(growths[i].before, growths[i].middle, growths[i].after, growths[i].count);
        char *excessive = repeated(growths[i].before, growths[i].middle, growths[i].after, 50000);
        FlowValue *result = NULL;
        bool ok = !evaluate(fixture, excessive, &result) &&
                  strstr(((Fixture *)fixture)->error.message, "has more than") != NULL &&
                  evaluate(fixture, fits, &result);

        flow_value_release(result);
        free(excessive);
        free(fits);
        if (!ok)
            return (void *)growths[i].before;
    }
    return NULL;
}

static void no_expression_overflows_a_small_stack(void **state)
{
    Fixture fixture;
    pthread_attr_t attributes;
    pthread_t thread;
    void *failed;

    (void)state;
    fixture_open(&fixture);
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)256 * 1024), 0);
    assert_int_equal(pthread_create(&thread, &attributes, try_growths, &fixture), 0);
    assert_int_equal(pthread_join(thread, &failed), 0);
    if (failed != NULL)
        fail_msg("%s: %s", (const char *)failed, fixture.error.message);
    pthread_attr_destroy(&attributes);
    fixture_close(&fixture);
}

static void random_tokens_give_a_value_or_a_proper_error(void **state)
{
    static const char *const tokens[] = {
        "1", ".5", "'é'", "null", "true", "input", ".tags", ".x", "index", "nodes.a", "(", ")",
        "[", "]",  "{",   "}",    ",",    ":",     "?",     "??", "||",    "==",      "<", " in ",
        "+", "-",  "/",   "!",    "has(", "size(", "'",     "\\", "r",     "0x"};
    uint64_t seed = 1;
    int successes = 0;
    Fixture fixture;

    (void)state;
    fixture_open(&fixture);
    for (int i = 0; i < 20000; i++)
    {
        FlowBuffer source = {0};
        FlowValue *result = NULL;

        for (uint32_t count = 1 + random_below(&seed, 7); count > 0; count--)
            flow_buffer_add_text(&source, tokens[random_below(&seed, FLOW_LENGTH_OF(tokens))]);
        fixture.error = (FlowError){0};
        if (evaluate(&fixture, source.data, &result))
            successes++;
        else if (fixture.error.code != FLOW_ERROR_EXPRESSION)
            assert_failed(source.data, false, &fixture.error, FLOW_ERROR_INVALID_DOCUMENT,
                          "column");
        flow_value_release(result);
        flow_buffer_free(&source);
    }
    assert_true(successes > 500);
    fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals),
        cmocka_unit_test(operators),
        cmocka_unit_test(paths_and_absence),
        cmocka_unit_test(functions),
        cmocka_unit_test(mistakes_are_refused_when_compiling),
        cmocka_unit_test(errors_name_the_path_or_the_operator),
        cmocka_unit_test(what_is_built_obeys_the_limits),
        cmocka_unit_test(hints_say_what_to_do),
        cmocka_unit_test(a_condition_must_be_a_boolean),
        cmocka_unit_test(no_expression_overflows_a_small_stack),
        cmocka_unit_test(random_tokens_give_a_value_or_a_proper_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
