/*
 * What the public suite does not cover: messages, refusals, exact numbers and limits. To keep the
 * cases readable, their JSON has ` for ".
 */
#include "test_value.h"

#include <pthread.h>
#include <stdlib.h>

#include "schema/schema.h"

/* AddressSanitizer pads each frame. */
#ifdef __SANITIZE_ADDRESS__
#define SMALL_STACK ((size_t)512 * 1024)
#else
#define SMALL_STACK ((size_t)256 * 1024)
#endif

/* A schema, then a value and its problems, or parts of the refusal's message and hint. */
typedef const char *const Case[3];

static FlowArena arena; /* lasts for one test */
static FlowError error;

static int free_arena(void **state)
{
    flow_arena_free(&arena);
    return 0;
}

static const char *requote(const char *text)
{
    char *copy = flow_arena_strdup(&arena, text);

    for (char *mark = copy; (mark = strchr(mark, '`')) != NULL;)
        *mark = '"';
    return copy;
}

static const FlowValue *value_of(const char *text)
{
    return flow_value_keep(&arena, json(requote(text)));
}

static const char *kept(char *text)
{
    flow_arena_defer(&arena, free, text);
    return text;
}

static const FlowSchema *compile(const char *text)
{
    FlowValue *source = json(requote(text));
    const FlowSchema *schema = flow_schema_compile(&arena, source, &error);

    flow_value_release(source);
    return schema;
}

/* As "path: message; path: message"; NULL if the check fails. */
static const char *problems_of(const char *source, const char *value)
{
    const FlowSchema *schema = compile(source);
    FlowBuffer text = {0};
    FlowValue *problems;

    if (schema == NULL)
        fail_msg("%.200s: %s", source, error.message);
    if (!flow_schema_check(schema, value_of(value), &problems, &error))
        return NULL;
    for (size_t i = 0; i < flow_list_length(problems); i++)
        flow_buffer_printf(&text, "%s%s: %s", i > 0 ? "; " : "",
                           flow_string_get(flow_object_get(flow_list_get(problems, i), "path")),
                           flow_string_get(flow_object_get(flow_list_get(problems, i), "message")));
    flow_value_release(problems);
    return text.data != NULL ? kept(text.data) : "";
}

static void check_cases(Case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
    {
        const char *got = problems_of(cases[i][0], cases[i][1]);

        if (got == NULL || strcmp(got, requote(cases[i][2])) != 0)
            fail_msg("%s on %s: got \"%s\"", cases[i][0], cases[i][1], got ? got : error.message);
    }
}

static void assert_past_limit(const char *source, const char *value, const char *part)
{
    assert_failed(source, problems_of(source, value) != NULL, &error, FLOW_ERROR_LIMIT_EXCEEDED,
                  part);
}

static void test_paths(void **state)
{
    static Case cases[] = {
        {"{`properties`: {`items`: {`items`: {`properties`: {`qty`: {`minimum`: 1}}}}}}",
         "{`items`: [{}, {`qty`: 1}, {`qty`: 0}]}", "items[2].qty: must be at least 1"},
        {"{`required`: [`b`, `a`]}", "{}", "a: is required; b: is required"},
        {"{`additionalProperties`: false}", "{`a-b`: 1, `it's\\n`: 2, ``: 3}",
         "['']: is not allowed; ['a-b']: is not allowed; ['it\\'s\\x0a']: is not allowed"},
        {"{`items`: {`const`: 0}}", "[0,0,1,0,0,0,0,0,0,0,1]", "[2]: must be 0; [10]: must be 0"},
        {"{`enum`: [`a`], `type`: `string`}", "1", ": must be a string, not a number"},
        {"{`allOf`: [{`properties`: {`a`: false}}, {`properties`: {`b`: true}}],"
         " `unevaluatedProperties`: false}",
         "{`c`: 1, `b`: 1, `a`: 1}", "a: is not allowed; c: is not allowed"},
    };

    check_cases(cases, FLOW_LENGTH_OF(cases));
}

static void test_messages(void **state)
{
    static Case cases[] = {
        {"false", "null", ": is not allowed"},
        {"{`type`: `integer`}", "1.5", ": must be a whole number, not a fraction"},
        {"{`type`: [`null`, `array`, `number`]}", "{}",
         ": must be a number, a list or null, not an object"},
        {"{`enum`: [`a`, 1]}", "2", ": must be one of [`a`,1]"},
        {"{`exclusiveMaximum`: 1.50}", "1.5", ": must be less than 1.50"},
        {"{`maxLength`: 1}", "`\\ud83d\\ude00`", ""},
        {"{`minLength`: 2}", "`\\ud83d\\ude00`", ": must have at least 2 characters"},
        {"{`pattern`: `^a$`}", "`a\\n`", ": must match the pattern `^a$`"},
        {"{`format`: `email`, `x-note`: 1}", "`no`", ""},
        {"{`maxItems`: 1}", "[1, 2]", ": must have at most 1 item"},
        {"{`contains`: {`const`: 1}}", "[2]", ": must have at least 1 matching item"},
        {"{`uniqueItems`: true}", "[{`a`: 1, `b`: 2}, 0, {`b`: 2.0, `a`: 1}]",
         ": must not repeat an item, but [2] equals [0]"},
        {"{`dependentRequired`: {`a`: [`b`]}}", "{`a`: 1}", "b: is required with `a`"},
        {"{`propertyNames`: {`maxLength`: 1}}", "{`ab`: 1}", "ab: has a name that is not allowed"},
        {"{`not`: {}}", "1", ": must not match the schema in `not`"},
        {"{`oneOf`: [{}, false, {}]}", "1",
         ": must match only one schema in `oneOf`, but matches [0] and [2]"},
        {"{`anyOf`: [{`minimum`: 2}, {`maximum`: 0}]}", "1",
         ": must match one of the schemas in `anyOf`"},
        {"{`anyOf`: [{`const`: 1.5}, {`type`: `null`}]}", "true",
         ": must be a number or null, not a boolean"},
        {"{`anyOf`: [{`$ref`: `#/definitions/a`}, {`type`: `null`}],"
         " `definitions`: {`a`: {`type`: `object`, `required`: [`id`]}}}",
         "{}", "id: is required"},
    };

    check_cases(cases, FLOW_LENGTH_OF(cases));
}

static void test_numbers_are_exact(void **state)
{
    static Case cases[] = {
        {"{`items`: {`multipleOf`: 0.01}}", "[19.99, -0.07, 0.000, 1e300, 1.10, 0.001]",
         "[5]: must be a multiple of 0.01"},
        {"{`items`: {`multipleOf`: 3}}",
         "[1000000000000000000000000000000000000000002, 1e100, -9223372036854775808]",
         "[1]: must be a multiple of 3; [2]: must be a multiple of 3"},
        {"{`items`: {`multipleOf`: 576460752303423488}}", "[1e59, 1e999, 1e58]",
         "[2]: must be a multiple of 576460752303423488"},
        {"{`items`: {`multipleOf`: 2500}}", "[5000.0, 500]", "[1]: must be a multiple of 2500"},
        {"{`maximum`: 9007199254740992}", "9007199254740993", ": must be at most 9007199254740992"},
        {"{`items`: {`enum`: [100, 0, 0.5]}}", "[100.00, 1e2, -0.0, 0.50, 1]",
         "[4]: must be one of [100,0,0.5]"},
        {"{`maxItems`: 1e30, `minItems`: 1.0}", "[1]", ""},
    };

    check_cases(cases, FLOW_LENGTH_OF(cases));
}

static void test_refusals(void **state)
{
    static Case cases[] = {
        {"null", "#: a schema must be an object or a boolean, not null", ""},
        {"{`properties`: {`a/b`: {`anyOf`: [{}, 1]}}}", "#/properties/a~1b/anyOf/1: a schema", ""},
        {"{`type`: `int`}", "#/type: there is no type `int`", "`integer`"},
        {"{`type`: []}", "#/type: must list", ""},
        {"{`allOf`: []}", "#/allOf: must list", ""},
        {"{`minimum`: `1`}", "#/minimum: must be a number, not a string", ""},
        {"{`minItems`: -1}", "#/minItems: must be a whole number", ""},
        {"{`maxContains`: 1.5}", "#/maxContains: must be a whole number", ""},
        {"{`multipleOf`: 0}", "greater than 0", ""},
        {"{`multipleOf`: 0.1234567890123456789}", "18 significant digits", ""},
        {"{`required`: [1]}", "#/required: a name must be a string", ""},
        {"{`title`: 1}", "#/title: must be a string", ""},
        {"{`pattern`: `(`}", "#/pattern: `(`: invalid regular expression", ""},
        {"{`$defs`: {`a`: {`patternProperties`: {`[`: {}}}}}", "#/$defs/a/patternProperties", ""},
        {"{`$schema`: `http://json-schema.org/draft-07/schema#`}", "not supported", "2020-12"},
        {"{`$vocabulary`: {`urn:mine`: true}}", "`urn:mine` is not supported", ""},
        {"{`$ref`: `https://example.com/a`}", "outside this schema", "never fetched"},
        {"{`$id`: `a`, `items`: {`$ref`: `/`}}", "outside this schema", ""},
        {"{`$ref`: `other.json#/a`}", "outside this schema", ""},
        {"{`$ref`: `#/$defs/a`}", "#/$ref: there is no schema at `#/$defs/a`", ""},
        {"{`$ref`: `#/allOf/00`, `allOf`: [{}]}", "no schema at", ""},
        {"{`$ref`: `#/const`, `const`: {}}", "no schema at", ""},
        {"{`$ref`: `#/~`}", "no schema at", ""},
        {"{`$ref`: `#%00`}", "not a valid reference", ""},
        {"{`$id`: `urn:a`, `$ref`: `b`}", "not a valid reference", ""},
        {"{`$anchor`: `1`}", "not a valid anchor", "letter"},
        {"{`$anchor`: `a`, `not`: {`$anchor`: `a`}}", "#/not/$anchor: `a` already names", ""},
        {"{`$id`: `urn:a`, `not`: {`$id`: `urn:a`}}", "already names", ""},
        {"{`$ref`: `#`}", "#/$ref: leads back to itself", "part of the value"},
        {"{`anyOf`: [true, {`not`: {`$ref`: `#`}}]}", "leads back", ""},
        {"{`$dynamicAnchor`: `a`, `$ref`: `b`, `$defs`: {`b`: {`$id`: `b`, `$dynamicRef`: `#a`,"
         " `$defs`: {`a`: {`$dynamicAnchor`: `a`}}}}}",
         "leads back", ""},
        {"{`items`: [{}]}", "#/items: must be one schema", "prefixItems"},
        {"{`additionalItems`: false}", "not a keyword", "prefixItems"},
        {"{`dependencies`: {}}", "not a keyword", "dependentRequired"},
        {"{`exclusiveMinimum`: true}", "must be a number", "`exclusiveMinimum`: 0"},
        {"{`properties`: {`a`: {`required`: true}}}", "list of names", "enclosing"},
        {"{`$id`: `#a`}", "fragment", "$anchor"},
        {"{`$recursiveRef`: `#`}", "not a keyword", "$dynamicRef"},
        {"{`nullable`: true}", "not a keyword", "`null`"},
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        assert_failed(cases[i][0], compile(cases[i][0]) != NULL, &error,
                      FLOW_ERROR_INVALID_DOCUMENT, requote(cases[i][1]));
        if (strstr(error.hint, requote(cases[i][2])) == NULL)
            fail_msg("%s: the hint is \"%s\"", cases[i][0], error.hint);
    }
}

static void test_problems_are_capped(void **state)
{
    const FlowValue *items =
        value_of(kept(repeated("[", kept(repeated("1,", "1", "", 500)), "]", 1)));
    FlowValue *problems;

    assert_true(flow_schema_check(compile("{`items`: false}"), items, &problems, &error));
    assert_int_equal(flow_list_length(problems), FLOW_SCHEMA_MAX_PROBLEMS);
    flow_value_release(problems);
}

/* A list of `count` distinct numbers that one double stands for. */
static const char *long_numbers(int count)
{
    FlowBuffer text = {0};

    for (int i = 0; i < count; i++)
        flow_buffer_printf(&text, "%c1000000000000000000000000%06d", i == 0 ? '[' : ',', i);
    flow_buffer_add_char(&text, ']');
    return kept(text.data);
}

static void test_large_values(void **state)
{
    const char *prefix = kept(repeated("{`unevaluatedItems`: false, `allOf`: [{`prefixItems`: [",
                                       kept(repeated("{},", "{}", "", 128)), "]}]}", 1));

    /* This takes more than the steps that a small value is given. */
    assert_string_equal(
        problems_of("{`uniqueItems`: true, `items`: {`multipleOf`: 1}}", long_numbers(100000)), "");
    assert_string_equal(problems_of(prefix, long_numbers(130)), "[129]: is not allowed");
}

/* Definitions of which each applies the next through `keyword`, `times` times. */
static const char *chain(const char *keyword, int length, int times, const char *last)
{
    FlowBuffer text = {0};

    flow_buffer_add_text(&text, "{`$ref`: `#/$defs/0`, `$defs`: {");
    for (int i = 0; i < length; i++)
    {
        flow_buffer_printf(&text, "`%d`: {`%s`: [", i, keyword);
        for (int j = 0; j < times; j++)
            flow_buffer_printf(&text, "%s{`$ref`: `#/$defs/%d`}", j > 0 ? "," : "", i + 1);
        flow_buffer_add_text(&text, "]},");
    }
    flow_buffer_printf(&text, "`%d`: %s}}", length, last);
    return kept(text.data);
}

static void test_cost_is_limited(void **state)
{
    const char *text = kept(repeated("`", kept(repeated("a", "!", "", 60)), "`", 1));

    assert_past_limit(chain("anyOf", 60, 2, "{`minimum`: 2}"), "1", "steps");
    assert_past_limit(chain("allOf", 60, 2, "true"), "1", "steps");
    assert_past_limit("{`not`: {`pattern`: `^(a+)+$`}}", text, "regular expression");
    assert_string_equal(problems_of(chain("allOf", 60, 2, "false"), "1"), ": is not allowed");
}

static void *nest_deeply(void *unused)
{
    const char *lists = kept(repeated("[", "", "]", FLOW_MAX_DEPTH));
    const char *objects = kept(repeated("{`a`:", "`b`", "}", FLOW_MAX_DEPTH));

    assert_string_equal(problems_of("{`anyOf`: [{`$ref`: `#/$defs/a`}, {`type`: `null`}], `$defs`:"
                                    " {`a`: {`uniqueItems`: true, `items`: {`$ref`: `#`}}}}",
                                    lists),
                        "");
    assert_past_limit(chain("anyOf", 5, 1, "{`additionalProperties`: {`$ref`: `#`}}"), objects,
                      "nests");
    assert_string_equal(problems_of(chain("oneOf", 250, 1, "{`pattern`: `b`}"), "`a`"),
                        ": must match the pattern \"b\"");
    assert_failed("chain", compile(chain("allOf", 5000, 1, "true")) != NULL, &error,
                  FLOW_ERROR_INVALID_DOCUMENT, "chain");
    assert_non_null(compile(kept(repeated("{`not`:", "true", "}", FLOW_MAX_DEPTH))));
    assert_failed("not", compile(kept(repeated("{`not`:", "{}", "}", FLOW_MAX_DEPTH))) != NULL,
                  &error, FLOW_ERROR_INVALID_DOCUMENT, "nested");
    return NULL;
}

static void test_nesting_fits_a_small_stack(void **state)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
    assert_int_equal(pthread_create(&thread, &attributes, nest_deeply, NULL), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_paths, free_arena),
        cmocka_unit_test_teardown(test_messages, free_arena),
        cmocka_unit_test_teardown(test_numbers_are_exact, free_arena),
        cmocka_unit_test_teardown(test_refusals, free_arena),
        cmocka_unit_test_teardown(test_problems_are_capped, free_arena),
        cmocka_unit_test_teardown(test_large_values, free_arena),
        cmocka_unit_test_teardown(test_cost_is_limited, free_arena),
        cmocka_unit_test_teardown(test_nesting_fits_a_small_stack, free_arena),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
