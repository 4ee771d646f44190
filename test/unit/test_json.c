#include "test_value.h"

#include <stdlib.h>

/* Parse from a block of exactly that size, so that the sanitizer sees any reading past the end. */
static bool parse(const char *text, size_t length, FlowJsonLimits limits, FlowValue **value,
                  FlowError *error)
{
    char *block = memcpy(flow_alloc(length), text, length);
    bool ok = flow_json_parse(block, length, limits, value, error);

    free(block);
    return ok;
}

static void text_is_read_and_written_back(void **state)
{
    static const char *const cases[][2] = {
        {"[ 1 ,\ttrue,\nfalse , null, { } , [ ] ]", "[1,true,false,null,{},[]]"},
        {"{\"b\":1,\"a\":{\"\":2}}", "{\"b\":1,\"a\":{\"\":2}}"},
        {"{\"a\":1,\"b\":2,\"a\":[3]}", "{\"a\":[3],\"b\":2}"},
        {"{\"k\\u00e9y\":{\"in\\nner\":\"x\\ty\"},\"z\":\"\\\\\"}",
         "{\"kéy\":{\"in\\nner\":\"x\\ty\"},\"z\":\"\\\\\"}"},
        {"\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u001F\"", "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u001f\""},
        {"\"\\uD83D\\ude00 \\u20ac\"", "\"😀 €\""},
        {"\"a long run of plain text, é, \\n and more\"",
         "\"a long run of plain text, é, \\n and more\""},
        {"[19.990,123456789012345678901234567890]", "[19.990,123456789012345678901234567890]"},
        {"\xEF\xBB\xBF 12 ", "12"},
    };

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
        assert_json(cases[i][0], json(cases[i][0]), cases[i][1]);
}

static void what_is_not_json_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"", "line 1, column 1: the text ends too soon"},
        {"[\"é\",\n \"é\" x]", "line 2, column 6"},
        {"NaN", "expected a value"},
        {"-Infinity", "invalid number"},
        {"[1,]", "expected a value"},
        {"{\"a\":1,}", "expected a key"},
        {"{'a':1}", "expected a key"},
        {"{\"a\" 1}", "expected \":\""},
        {"{\"a\":[1}", "expected \",\" or \"]\""},
        {"[1.]", "invalid number"},
        {"[-01]", "invalid number"},
        {"[1e]", "invalid number"},
        {"+1", "expected a value"},
        {"1 2", "more text follows"},
        {"truer", "more text follows"},
        {"\"a\tb\"", "control character"},
        {"\"\\x41\"", "invalid escape"},
        {"\"\\u12\"", "invalid escape"},
        {"\"\\u0000\"", "cannot be stored"},
        {"{\"a\\u0000\":1}", "cannot be stored"},
        {"\"\\ud800\"", "surrogate"},
        {"\"\\ud800\\u0041\"", "surrogate"},
        {"\"\\udc00\\udc00\"", "surrogate"},
        {"\"\xC0\xAF\"", "not UTF-8"},
        {"\"\xED\xA0\x80\"", "not UTF-8"},
        {"\"0123\xFFzzzzzzzzzzzzzzzzzzzz\"", "column 6: the text is not UTF-8"},
    };
    FlowValue *value;
    FlowError error;

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
        assert_failed(cases[i][0],
                      parse(cases[i][0], strlen(cases[i][0]), FLOW_RECORD_LIMITS, &value, &error),
                      &error, FLOW_ERROR_INVALID_JSON, cases[i][1]);
    assert_false(parse("1\0", 2, FLOW_RECORD_LIMITS, &value, &error));
}

static void reading_obeys_limits(void **state)
{
    char *deep = repeated("[", "", "]", 100000);
    FlowValue *value;
    FlowError error;

    (void)state;
    assert_true(parse("[[1e5]]", 7, (FlowJsonLimits){10, 2}, &value, &error));
    assert_json("at the limits", value, "[[100000]]");
    assert_failed("written out", parse("[[1e5]]", 7, (FlowJsonLimits){9, 2}, &value, &error),
                  &error, FLOW_ERROR_LIMIT_EXCEEDED, "9 bytes");
    assert_failed("long", parse("[1,2]", 5, (FlowJsonLimits){4, 2}, &value, &error), &error,
                  FLOW_ERROR_LIMIT_EXCEEDED, "4 bytes");
    assert_failed("deep", parse("[[{}]]", 6, (FlowJsonLimits){10, 2}, &value, &error), &error,
                  FLOW_ERROR_LIMIT_EXCEEDED, "2 levels");
    assert_false(parse(deep, strlen(deep), FLOW_RECORD_LIMITS, &value, &error));
    free(deep);
}

static void a_failed_write_appends_nothing(void **state)
{
    FlowValue *value = json("[{\"a\":\"\\n\"}]");
    FlowValue *nul = flow_string_new_sized("a\0b", 3);
    FlowBuffer out = {0};
    FlowError error;

    (void)state;
    flow_buffer_add_text(&out, "x=");
    assert_failed("long", flow_json_write(&out, value, (FlowJsonLimits){11, 2}, &error), &error,
                  FLOW_ERROR_LIMIT_EXCEEDED, "11 bytes");
    assert_failed("deep", flow_json_write(&out, value, (FlowJsonLimits){12, 1}, &error), &error,
                  FLOW_ERROR_LIMIT_EXCEEDED, "1 levels");
    assert_false(flow_json_write(&out, nul, FLOW_RECORD_LIMITS, &error));
    assert_false(flow_json_write_as_text(&out, nul, FLOW_RECORD_LIMITS, &error));
    assert_true(flow_json_write(&out, value, (FlowJsonLimits){12, 2}, &error));
    assert_string_equal(out.data, "x=[{\"a\":\"\\n\"}]");
    flow_buffer_free(&out);
    flow_value_release(nul);
    flow_value_release(value);
}

static void a_value_that_sharing_made_enormous_is_stopped_early(void **state)
{
    const FlowJsonLimits limits = {10000, FLOW_MAX_DEPTH};
    FlowValue *value = NULL;
    FlowBuffer out = {0};
    FlowError error;
    size_t bytes = 0;

    (void)state;
    for (int i = 0; i < 90; i++)
    {
        FlowValue *pair = flow_list_new();

        flow_list_add(pair, flow_value_retain(value));
        flow_list_add(pair, value);
        value = pair;
    }
    assert_false(flow_json_write(&out, value, limits, &error));
    assert_false(flow_json_measure(value, 0, limits, &bytes, &error));
    flow_buffer_free(&out);
    flow_value_release(value);
}

static void text_has_sorted_keys_and_bare_strings(void **state)
{
    FlowValue *value = json("{\"b\":\"q\\\"\",\"ab\":[{\"z\":1,\"y\":null}]}");
    FlowBuffer out = {0};
    FlowError error;

    (void)state;
    assert_true(
        flow_json_write_as_text(&out, flow_object_get(value, "b"), FLOW_RECORD_LIMITS, &error));
    assert_true(flow_json_write_as_text(&out, value, FLOW_RECORD_LIMITS, &error));
    assert_string_equal(out.data, "q\"{\"ab\":[{\"y\":null,\"z\":1}],\"b\":\"q\\\"\"}");
    flow_buffer_free(&out);
    flow_value_release(value);
}

static FlowValue *random_string(uint64_t *seed)
{
    static const char *const parts[] = {"a",    "plain text", "\"", "\\", "\n", "\x01",
                                        "\x7F", "é",          "😀",  "!",  "#"};
    FlowBuffer text = {0};
    FlowValue *string;

    for (uint32_t count = random_below(seed, 8); count > 0; count--)
        flow_buffer_add_text(&text, parts[random_below(seed, FLOW_LENGTH_OF(parts))]);
    string = flow_string_new(flow_buffer_text(&text));
    flow_buffer_free(&text);
    return string;
}

static FlowValue *random_scalar(uint64_t *seed)
{
    static const char *const texts[] = {"null",  "true", "false",
                                        "-0.50", "1e30", "-9223372036854775808"};

    if (random_below(seed, 2) == 0)
        return random_string(seed);
    return json(texts[random_below(seed, FLOW_LENGTH_OF(texts))]);
}

static FlowValue *random_value(uint64_t *seed, int depth)
{
    bool is_list = random_below(seed, 2) == 0;
    FlowValue *container;

    if (depth == 0 || random_below(seed, 4) == 0)
        return random_scalar(seed);
    container = is_list ? flow_list_new() : flow_object_new();
    for (uint32_t count = random_below(seed, 5); count > 0; count--)
    {
        FlowValue *key = random_string(seed);

        if (is_list)
            flow_list_add(container, random_value(seed, depth - 1));
        else
            flow_object_set(container, flow_string_get(key), random_value(seed, depth - 1));
        flow_value_release(key);
    }
    return container;
}

static void random_values_survive_the_round_trip(void **state)
{
    uint64_t seed = 1;
    FlowError error;

    (void)state;
    for (int i = 0; i < 2000; i++)
    {
        FlowValue *value = random_value(&seed, 4);
        FlowValue *again;
        FlowBuffer text = {0};
        size_t bytes = 0;

        assert_true(flow_json_write(&text, value, FLOW_RECORD_LIMITS, &error));
        assert_true(parse(text.data, text.length, FLOW_RECORD_LIMITS, &again, &error));
        assert_true(flow_value_equal(value, again));
        assert_json("round trip", again, text.data);
        assert_true(flow_json_measure(value, 0, FLOW_RECORD_LIMITS, &bytes, &error));
        assert_true(strchr(text.data, '\\') != NULL ? bytes < text.length : bytes == text.length);

        /* No container or string is complete without its end. */
        if (strchr("[{\"", text.data[0]) != NULL)
            assert_false(parse(text.data, random_below(&seed, (uint32_t)text.length),
                               FLOW_RECORD_LIMITS, &again, &error));
        flow_buffer_free(&text);
        flow_value_release(value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_read_and_written_back),
        cmocka_unit_test(what_is_not_json_is_refused),
        cmocka_unit_test(reading_obeys_limits),
        cmocka_unit_test(a_failed_write_appends_nothing),
        cmocka_unit_test(a_value_that_sharing_made_enormous_is_stopped_early),
        cmocka_unit_test(text_has_sorted_keys_and_bare_strings),
        cmocka_unit_test(random_values_survive_the_round_trip),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
