#include "test_value.h"

static void kinds_and_descriptions(void **state)
{
    static const struct
    {
        const char *text;
        FlowKind kind;
        const char *description;
    } cases[] = {
        {"null", FLOW_NULL, "null"},       {"false", FLOW_BOOL, "a boolean"},
        {"1", FLOW_NUMBER, "a number"},    {"1.5", FLOW_NUMBER, "a number"},
        {"\"\"", FLOW_STRING, "a string"}, {"[]", FLOW_LIST, "a list"},
        {"{}", FLOW_OBJECT, "an object"},
    };

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        FlowValue *value = json(cases[i].text);

        assert_int_equal(flow_value_kind(value), cases[i].kind);
        assert_string_equal(flow_value_describe(value), cases[i].description);
        flow_value_release(value);
    }
}

static void readers_accept_every_kind(void **state)
{
    static const char *const texts[] = {"null", "false", "1", "1.5", "\"\"", "[]", "{}"};

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(texts); i++)
    {
        FlowValue *value = json(texts[i]);
        FlowValue *member = value;

        assert_false(flow_bool_get(value));
        assert_int_equal(flow_string_get(value) != NULL, flow_value_kind(value) == FLOW_STRING);
        assert_int_equal(flow_string_length(value), 0);
        assert_int_equal(flow_list_length(value), 0);
        assert_null(flow_list_get(value, 0));
        assert_int_equal(flow_object_size(value), 0);
        assert_false(flow_object_find(value, "a", &member));
        assert_null(member);
        assert_null(flow_object_get(value, "a"));
        assert_null(flow_object_first(value).key);
        assert_json(texts[i], flow_object_new_copy(value), "{}");
        flow_value_release(value);
    }
    assert_null(flow_string_new(NULL));
}

static void equality(void **state)
{
    static const struct
    {
        const char *a, *b;
        bool equal;
    } cases[] = {
        {"1", "1.00", true},
        {"1", "\"1\"", false},
        {"1", "true", false},
        {"null", "false", false},
        {"true", "false", false},
        {"\"a\"", "\"ab\"", false},
        {"[1,[2]]", "[1.0,[2]]", true},
        {"[1,2]", "[2,1]", false},
        {"[null]", "[]", false},
        {"{\"a\":1,\"b\":null}", "{\"b\":null,\"a\":1}", true},
        {"{\"a\":null}", "{\"b\":null}", false},
        {"{\"a\":1}", "{\"a\":1,\"b\":1}", false},
    };

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        FlowValue *a = json(cases[i].a);
        FlowValue *b = json(cases[i].b);

        if (flow_value_equal(a, b) != cases[i].equal || flow_value_equal(b, a) != cases[i].equal)
            fail_msg("%s and %s", cases[i].a, cases[i].b);
        flow_value_release(a);
        flow_value_release(b);
    }
}

static void a_copy_shares_members_and_changes_alone(void **state)
{
    FlowValue *original = json("{\"a\":[1],\"b\":2,\"c\":null}");
    FlowValue *copy = flow_object_new_copy(original);

    (void)state;
    assert_ptr_equal(flow_object_get(copy, "a"), flow_object_get(original, "a"));
    assert_true(flow_object_find(copy, "c", NULL));
    flow_object_set(copy, "a", flow_bool_new(true));
    flow_object_remove(copy, "b");
    flow_object_remove(copy, "absent");
    flow_object_set(copy, "d", flow_string_new_sized("xyz", 2));
    assert_json("original", original, "{\"a\":[1],\"b\":2,\"c\":null}");
    assert_json("copy", copy, "{\"a\":true,\"c\":null,\"d\":\"xy\"}");
}

static void references_outlive_their_first_owner(void **state)
{
    FlowArena arena = {0};
    FlowValue *list = flow_value_keep(&arena, json("[[1]]"));
    FlowValue *slot = flow_value_retain(list);

    (void)state;
    flow_arena_free(&arena);
    flow_value_replace(&slot, flow_value_retain(flow_list_get(slot, 0)));
    assert_json("item", slot, "[1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_and_descriptions),
        cmocka_unit_test(readers_accept_every_kind),
        cmocka_unit_test(equality),
        cmocka_unit_test(a_copy_shares_members_and_changes_alone),
        cmocka_unit_test(references_outlive_their_first_owner),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
