#include "test_expr.h"

#include "expr/template.h"

/* A template, and what it gives or a part of its error. */
typedef const char *const Case[2];

static const FlowTemplate *compile(Fixture *fixture, const char *text)
{
    FlowValue *source = json(text);
    const FlowTemplate *template =
        flow_template_compile(&fixture->compiler, source, &fixture->error);

    flow_value_release(source);
    return template;
}

/* The fixture owns the result. */
static bool render(Fixture *fixture, const FlowTemplate *template, FlowValue **result)
{
    if (template == NULL ||
        !flow_template_render(template, &fixture->scope, result, &fixture->error))
        return false;
    flow_value_keep(&fixture->arena, *result);
    return true;
}

static bool render_url(Fixture *fixture, const char *source, FlowValue **result)
{
    return render(fixture, flow_template_compile_url(&fixture->compiler, source, &fixture->error),
                  result);
}

static void check_values(Case *cases, size_t count, bool masks_secrets)
{
    Fixture fixture;
    FlowValue *result = NULL;

    fixture_open(&fixture);
    fixture.scope.masks_secrets = masks_secrets;
    for (size_t i = 0; i < count; i++)
    {
        if (!render(&fixture, compile(&fixture, cases[i][0]), &result))
            fail_msg("%s: %s", cases[i][0], fixture.error.message);
        assert_json(cases[i][0], flow_value_retain(result), cases[i][1]);
    }
    fixture_close(&fixture);
}

static void check_urls(Case *cases, size_t count, bool masks_secrets)
{
    Fixture fixture;
    FlowValue *result = NULL;

    fixture_open(&fixture);
    fixture.scope.masks_secrets = masks_secrets;
    for (size_t i = 0; i < count; i++)
    {
        if (!render_url(&fixture, cases[i][0], &result))
            fail_msg("%s: %s", cases[i][0], fixture.error.message);
        assert_string_equal(flow_string_get(result), cases[i][1]);
    }
    fixture_close(&fixture);
}

static void expressions_are_filled_in(void **state)
{
    static Case cases[] = {
        {"\"${input.qty}\"", "3"},
        {"\"${ input.nothing }\"", "null"},
        {"\" ${input.qty}\"", "\" 3\""},
        {"\"${input.name}${index}\"", "\"Ana1\""},
        {"\"${null} ${input.tags} ${{'b': 1, 'a': true}}\"",
         "\"null [\\\"a\\\",\\\"b\\\"] {\\\"a\\\":true,\\\"b\\\":1}\""},
        {"\"${{'a':1}}\"", "{\"a\":1}"},
        {"\"${'${'}x} costs $5 {}\"", "\"${x} costs $5 {}\""},
        {"\"${'}'}'s\"", "\"}'s\""},
        {"\"${1 // }\\n}\"", "1"},
        {"\"${input.code} ${input.code}\"", "\"${1} ${1}\""},
        {"{\"${k}\":[1,\"${index}\",{\"b\":\"${index}\"}],\"c\":null}",
         "{\"${k}\":[1,1,{\"b\":1}],\"c\":null}"},
        {"\"Bearer ${secrets.key}\"", "\"Bearer hunter2\""},
        {"null", "null"},
    };

    (void)state;
    check_values(cases, FLOW_LENGTH_OF(cases), false);
}

static void secrets_are_masked_without_being_read(void **state)
{
    static Case values[] = {
        {"\"${size(secrets.broken)}\"", "\"[secret]\""},
        {"[\"Bearer ${secrets.key} ${index}\"]", "[\"Bearer [secret] 1\"]"},
    };
    static Case urls[] = {
        {"${config.base}/x?k=${secrets.key}&n=${'a b'}",
         "https://api.example.com/x?k=[secret]&n=a%20b"},
        {"${secrets.hook}${'a/b'}", "[secret]a%2Fb"},
    };

    (void)state;
    check_values(values, FLOW_LENGTH_OF(values), true);
    check_urls(urls, FLOW_LENGTH_OF(urls), true);
}

static void constant_parts_are_shared(void **state)
{
    Fixture fixture;
    const FlowTemplate *template;
    FlowValue *first = NULL;
    FlowValue *second = NULL;

    (void)state;
    fixture_open(&fixture);
    template = compile(&fixture, "{\"a\": {\"b\": [\"$\"]}, \"c\": \"${index}\"}");
    assert_false(flow_template_constant(template, &first));
    assert_true(render(&fixture, template, &first) && render(&fixture, template, &second));
    assert_ptr_equal(flow_object_get(first, "a"), flow_object_get(second, "a"));
    assert_true(flow_template_constant(compile(&fixture, "[{\"a\": \"b\"}]"), &first));
    assert_json("constant", flow_value_retain(first), "[{\"a\":\"b\"}]");
    fixture_close(&fixture);
}

static void errors_name_the_place(void **state)
{
    static const struct
    {
        const char *source;
        FlowErrorCode code;
        const char *message;
    } cases[] = {
        {"{\"a\": [1, {\"b\": \"x ${1 +}\"}]}", FLOW_ERROR_INVALID_DOCUMENT,
         "a[1].b: expected a value but found \"}\" at column 8"},
        {"\"${index\"", FLOW_ERROR_INVALID_DOCUMENT, "\"}\" but found the end"},
        {"\"${}\"", FLOW_ERROR_INVALID_DOCUMENT, "expected a value"},
        {"{\"z\": [], \"a\": [\"${input.x}\"]}", FLOW_ERROR_EXPRESSION, "a[0]: input.x is absent"},
        {"\"${config.base}${config.base}\"", FLOW_ERROR_LIMIT_EXCEEDED, "30 bytes"},
        {"[\"${config.base}\", \"${config.base}\"]", FLOW_ERROR_LIMIT_EXCEEDED, "30 bytes"},
        {"[[\"${input.tags}\"]]", FLOW_ERROR_LIMIT_EXCEEDED, "2 levels"},
    };
    Fixture fixture;
    FlowValue *result;

    (void)state;
    fixture_open(&fixture);
    fixture.scope.limits = (FlowJsonLimits){30, 2};
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
        assert_failed(cases[i].source,
                      render(&fixture, compile(&fixture, cases[i].source), &result), &fixture.error,
                      cases[i].code, cases[i].message);
    fixture_close(&fixture);
}

static void a_string_is_split_at_its_expressions(void **state)
{
    Fixture fixture;
    FlowPieces pieces;

    (void)state;
    fixture_open(&fixture);
    assert_true(
        flow_template_split(&fixture.compiler, "a ${1}${'}'} b ${index}", &pieces, &fixture.error));
    assert_int_equal(pieces.count, 3);
    assert_string_equal(pieces.texts[0], "a ");
    assert_string_equal(pieces.texts[1], "");
    assert_string_equal(pieces.texts[2], " b ");
    assert_string_equal(pieces.texts[3], "");
    assert_string_equal(flow_expr_source(pieces.exprs[1]), "'}'");
    assert_true(flow_template_split(&fixture.compiler, "plain", &pieces, &fixture.error));
    assert_int_equal(pieces.count, 0);
    assert_string_equal(pieces.texts[0], "plain");
    fixture_close(&fixture);
}

static void values_after_the_host_are_encoded(void **state)
{
    static Case cases[] = {
        {"https://example.com/a b", "https://example.com/a b"},
        {"${'https://example.com/a?b=c'}", "https://example.com/a?b=c"},
        {"${index}", "1"},
        {"${config.base}/orders/${'a/b?c#é'}", "https://api.example.com/orders/a%2Fb%3Fc%23%C3%A9"},
        {"${config.base}?q=${'a&b=c'}#${'/'}", "https://api.example.com?q=a%26b%3Dc#%2F"},
        {"${secrets.hook}${'a/b'}", "https://example.com/h/a%2Fb"},
        {"${'https'}://${'eu.api'}.example.com:${8080}/", "https://eu.api.example.com:8080/"},
        {"http${'s'}://${'example.com:8080'}/${'%2e'}", "https://example.com:8080/%252e"},
        {"https://shard${index}${index}.example.com", "https://shard11.example.com"},
        {"https://example.com${''}/", "https://example.com/"},
        {"https://example.com/${'..'}x/${'.'}${'a'}/${'...'}", "https://example.com/..x/.a/..."},
        {"https://example.com/../x?to=/${'..'}", "https://example.com/../x?to=/.."},
    };

    (void)state;
    check_urls(cases, FLOW_LENGTH_OF(cases), false);
}

static void values_stay_in_their_part_of_a_url(void **state)
{
    static Case cases[] = {
        {"https://${'example.org/'}.example.com/", "is in the URL's host"},
        {"https://${'example.org?'}.example.com/", "is in the URL's host"},
        {"https://${'example.org#'}.example.com/", "is in the URL's host"},
        {"https://${'example.org\\\\'}.example.com/", "is in the URL's host"},
        {"https://${'a b'}.example.com/", "is in the URL's host"},
        {"https://api.example.com${'@example.org'}", "is in the URL's host"},
        {"${config.base}${'/orders'}", "is in the URL's host"},
        {"${config.base}${'.example.org'}", "the end of the URL's host"},
        {"${config.base}${secrets.key}${''}/orders", "the end of the URL's host"},
        {"https://api.example.com${'pany'}:443/", "the end of the URL's host"},
        {"${config.base}/a/${'..'}/b", "segment"},
        {"${config.base}/a/${'.'}", "segment"},
        {"${config.base}/a/.${'.'}?b", "segment"},
        {"${config.base}/a/${'.'}${'.'}/", "segment"},
    };
    Fixture fixture;
    FlowValue *result;

    (void)state;
    fixture_open(&fixture);
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        assert_failed(cases[i][0], render_url(&fixture, cases[i][0], &result), &fixture.error,
                      FLOW_ERROR_EXPRESSION, cases[i][1]);
        assert_null(strstr(fixture.error.message, TEST_SECRET));
    }
    fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_are_filled_in),
        cmocka_unit_test(secrets_are_masked_without_being_read),
        cmocka_unit_test(constant_parts_are_shared),
        cmocka_unit_test(errors_name_the_place),
        cmocka_unit_test(a_string_is_split_at_its_expressions),
        cmocka_unit_test(values_after_the_host_are_encoded),
        cmocka_unit_test(values_stay_in_their_part_of_a_url),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
