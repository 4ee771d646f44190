/*
 * The functions, where CEL's conformance suite does not reach.
 */
#include "test_expr_cases.h"

#include <stdlib.h>

#include "value/number.h"

static void macros(void **state)
{
    static Case cases[] = {
        {"[1, 2].map(index, index + .index)", "[2,3]"},
        {"[{'a': 1}].map(nodes, nodes.a) + [nodes.a]", "[1,41]"},
        {"['ab'].map(math, math.size())", "[2]"},
        {"[1, 2].map(x, [10].map(y, x + y).map(x, x + 1))", "[[12],[13]]"},
        {"[1, 2, 3].map(x, x > 1, x * 2)", "[4,6]"},
        {"{'b': 1, 'aa': 2}.filter(k, true)", "[\"aa\",\"b\"]"},
        {"[{'a': 1}, {}].map(x, x.a ?? 0)", "[1,0]"},
        {"[{}, {'a': 1}].exists(x, x.a == 1)", "true"},
        {"input.tags.transformMap(i, v, v + v)", "{\"0\":\"aa\",\"1\":\"bb\"}"},
        {"{200: 'ok', true: 'yes'}[199 + index]", "\"ok\""},
        {"[{1: 2}, {1: 2} == {'1': 2}, {1: 2}.map(k, k)]", "[{\"1\":2},false,[1]]"},
    };

    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void strings(void **state)
{
    static Case cases[] = {
        {"['aé'.split(''), ''.split(','), 'a,'.split(',')]", "[[\"a\",\"é\"],[\"\"],[\"a\",\"\"]]"},
        {"['aé'.replace('', '-'), ''.replace('', '-')]", "[\"-a-é-\",\"-\"]"},
        {"['aé😀'.reverse(), ' '.trim(), ''.upperAscii()]", "[\"😀éa\",\"\",\"\"]"},
        {"'%.2f %.1e %.0e %x'.format([2.675, -0.0996, 0, -255])", "\"2.68 -1.0e-01 0e+00 -ff\""},
        {"['a1'.matches('[0-9]$'), matches('Ana', input.name)]", "[true,true]"},
        {"json.encode({'b': [duration('1m')], 1: null})",
         "\"{\\\"1\\\":null,\\\"b\\\":[\\\"60s\\\"]}\""},
        {"json.decode('{\"a\": 1.50}').a", "1.50"},
        {"[base64.encode('é?>'), base64.encode('a'), base64.encode('')]",
         "[\"w6k/Pg==\",\"YQ==\",\"\"]"},
        {"['w6k/Pg==', 'w6k_Pg', ''].map(x, base64.decode(x))", "[\"é?>\",\"é?>\",\"\"]"},
    };

    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void math(void **state)
{
    static Case cases[] = {
        {"[math.round(2.675, 2), math.round(-0.004, 2), math.round(99.95, 1)]", "[2.68,0,100]"},
        {"[math.roundEven(2.665, 2), math.roundEven(2.6651, 2)]", "[2.66,2.67]"},
        {"[math.round(1250, -2), math.ceil(1, -3), math.floor(-0.001, 2)]", "[1300,1000,-0.01]"},
        {"math.round(12345678901234567890123456789012345678.5)",
         "12345678901234567890123456789012345679"},
        {"[math.greatest(1, 2, 3, 4, 5, index), math.least([2, 1.5])]", "[5,1.5]"},
        {"[math.sqrt(6.25), math.sqrt(0)]", "[2.5,0]"},
    };

    check_values(cases, FLOW_LENGTH_OF(cases));
}

static void mistakes_are_refused_when_compiling(void **state)
{
    static Case cases[] = {
        {"[1].map(x, y)", "unknown name \"y\""},
        {"[x].map(x, x)", "unknown name \"x\""},
        {"[1].all(x.y, true)", "the name of a variable"},
        {"[1].all(x, x, true)", "a variable is repeated"},
        {"[1].map(x)", "takes at least 2 arguments"},
        {"'a'.trim(1)", "takes 0 arguments"},
        {"math.flor(1)", "unknown function \"math.flor\""},
        {"false && 'a'.matches('(')", "missing closing parenthesis at column 22"},
    };

    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_INVALID_DOCUMENT);
}

static void errors(void **state)
{
    static Case cases[] = {
        {"index.map(x, x)", "expected a list or an object but found a number"},
        {"[1].filter(x, x)", "expected true or false"},
        {"[1].exists(x, config.broken || true)", "the lookup broke"},
        {"{1: 1, '1': 2}", "the same as text"},
        {"'a'.matches('(' + secrets.key)", "invalid regular expression"},
        {"[1].join()", "item 0 is a number"},
        {"'%.101f'.format([1])", "invalid clause"},
        {"json.decode('{')", "ends too soon"},
        {"json.decode(secrets.key)", "not JSON"},
        {"base64.decode('YQ=')", "not base64"},
        {"base64.decode('/w==')", "not UTF-8"},
        {"base64.decode('AA==')", "not UTF-8"},
        {"math.least([])", "empty"},
        {"math.sqrt(-1)", "no square root"},
        {"math.round(1, 1001)", "places"},
    };

    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_EXPRESSION);
}

static void what_is_built_obeys_the_limits(void **state)
{
    static Case cases[] = {
        {"input.tags.map(x, input.tags)", "20 bytes"},
        {"input.tags.transformMap(i, x, input.tags)", "20 bytes"},
        {"'aaaaaa'.replace('a', 'bbbb')", "20 bytes"},
        {"'aaaaaa'.split('')", "20 bytes"},
        {"input.tags.join(config.base)", "20 bytes"},
        {"'%.30f'.format([1])", "20 bytes"},
        {"base64.encode('1234567890123456')", "20 bytes"},
        {"json.decode('[[[]]]')", "2 levels"},
    };

    check_errors(cases, FLOW_LENGTH_OF(cases), FLOW_ERROR_LIMIT_EXCEEDED);
}

static void no_operator_hides_a_runaway(void **state)
{
    static const char *const bodies[] = {"true", "1 / 0 > 0", "'a'.matches(input.name) || true"};
    Fixture fixture;
    FlowValue *result;

    fixture_open(&fixture);
    fixture.scope.max_cost = 100000;
    for (size_t i = 0; i < FLOW_LENGTH_OF(bodies); i++)
    {
        char *source = repeated("input.tags.all(x, ", bodies[i], ") || true", 40);

        assert_failed(bodies[i], evaluate(&fixture, source, &result), &fixture.error,
                      FLOW_ERROR_LIMIT_EXCEEDED, "costs more than 100000");
        free(source);
    }
    fixture_close(&fixture);
}

static void rounding_agrees_with_integers(void **state)
{
    uint64_t seed = 1;
    Fixture fixture;

    fixture_open(&fixture);
    for (int i = 0; i < 1000; i++)
    {
        int mills = (int)random_below(&seed, 4000) - 2000;
        int down = (mills + 2000) / 10 - 200;
        int rest = mills - down * 10;
        FlowBuffer source = {0};
        FlowValue *result = NULL;

        flow_buffer_printf(
            &source,
            "cel.bind(x, %d / 1000, [math.floor(x, 2), math.ceil(x, 2), math.round(x, 2),"
            " math.roundEven(x, 2)].map(y, y * 100)) == [%d, %d, %d, %d]",
            mills, down, down + (rest > 0), down + (rest > 5 || (rest == 5 && mills > 0)),
            down + (rest > 5 || (rest == 5 && down % 2 != 0)));
        assert_true(evaluate(&fixture, source.data, &result));
        assert_json(source.data, result, "true");
        flow_buffer_free(&source);
    }
    fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(macros),
        cmocka_unit_test(strings),
        cmocka_unit_test(math),
        cmocka_unit_test(mistakes_are_refused_when_compiling),
        cmocka_unit_test(errors),
        cmocka_unit_test(what_is_built_obeys_the_limits),
        cmocka_unit_test(no_operator_hides_a_runaway),
        cmocka_unit_test(rounding_agrees_with_integers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
