#include "test_value.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "value/number.h"

static bool calculate(const char *const *row, FlowValue **result, FlowError *error)
{
    static const char symbols[] = "+-*/%"; /* in the order of FlowArithmetic */
    FlowValue *a = json(row[0]);
    FlowValue *b = json(row[2]);
    bool ok = flow_number_calculate((FlowArithmetic)(strchr(symbols, *row[1]) - symbols), a, b,
                                    result, error);

    flow_value_release(a);
    flow_value_release(b);
    return ok;
}

static void numbers_are_written_as_jsonb_would(void **state)
{
    static const char *const cases[][2] = {
        {"19.990", "19.990"},
        {"1e3", "1000"},
        {"1E+0003", "1000"},
        {"1.5e-3", "0.0015"},
        {"1.50e1", "15.0"},
        {"-0.012e2", "-1.2"},
        {"120e-3", "0.120"},
        {"-0", "0"},
        {"-0.00", "0.00"},
        {"0e5", "0"},
        {"0e-2", "0.00"},
        {"9223372036854775808", "9223372036854775808"},
        {"-9223372036854775809", "-9223372036854775809"},
    };

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
        assert_json(cases[i][0], json(cases[i][0]), cases[i][1]);
}

/* Frees `text`. */
static bool is_accepted(char *text)
{
    FlowValue *number = NULL;
    FlowError error;
    bool ok = flow_number_parse(text, strlen(text), &number, &error);

    assert_true(ok || error.code == FLOW_ERROR_LIMIT_EXCEEDED);
    flow_value_release(number);
    free(text);
    return ok;
}

static void digits_and_exponents_are_limited(void **state)
{
    (void)state;
    assert_true(is_accepted(flow_strdup("1e1000")));
    assert_true(is_accepted(flow_strdup("1e-1000")));
    assert_false(is_accepted(flow_strdup("1e1001")));
    assert_false(is_accepted(flow_strdup("1e-1001")));
    assert_false(is_accepted(repeated("", "1e", "9", 30)));
    assert_true(is_accepted(repeated("9", "", "", 131072)));
    assert_false(is_accepted(repeated("9", "", "", 131073)));
    assert_false(is_accepted(repeated("9", "e1", "", 131072)));
    assert_true(is_accepted(repeated("", "0.", "1", 16383)));
    assert_false(is_accepted(repeated("", "0.", "1", 16384)));
}

static void arithmetic_is_decimal(void **state)
{
    static const char *const cases[][4] = {
        {"19.99", "*", "3", "59.97"},
        {"2.50", "*", "2", "5"},
        {"0.1", "+", "0.2", "0.3"},
        {"1.5", "-", "1.50", "0"},
        {"-1.5", "*", "0", "0"},
        {"1", "/", "2", "0.5"},
        {"6", "/", "-3", "-2"},
        {"2", "/", "3", "0.6666666666666666666666666666666667"},
        {"-7", "%", "3", "-1"},
        {"7.5", "%", "-2", "1.5"},
        {"1e100", "%", "7", "4"},
        {"9223372036854775807", "+", "1", "9223372036854775808"},
        {"-9223372036854775808", "-", "1", "-9223372036854775809"},
        {"-9223372036854775808", "/", "-1", "9223372036854775808"},
        {"-9223372036854775808", "%", "-1", "0"},
        {"4294967296", "*", "4294967296", "18446744073709551616"},
        {"1e33", "+", "0.5", "1000000000000000000000000000000000"},
        {"1e33", "+", "1.5", "1000000000000000000000000000000002"},
        {"1.0000000000000000000000000000000005", "*", "1", "1"},
        {"1.00000000000000000000000000000000050001", "*", "1",
         "1.000000000000000000000000000000001"},
        {"1e1000", "*", "1e-1000", "1"},
    };
    FlowValue *result;
    FlowError error;

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        assert_true(calculate(cases[i], &result, &error));
        assert_json(cases[i][0], result, cases[i][3]);
    }
}

static void arithmetic_fails_clearly(void **state)
{
    char *huge = repeated("9", "", "", 7000);
    const char *const cases[][4] = {
        {"1", "/", "0", "division by zero"},
        {"0.0", "/", "0.0", "division by zero"},
        {"1", "%", "0", "division by zero"},
        {"1e1000", "*", "10", "the result is out of range"},
        {"1e-1000", "/", "10", "the result is out of range"},
        {"10000000000000000000000000000000001", "%", "2", "34 significant digits"},
        {huge, "-", huge, "an operand is out of range"},
    };
    FlowValue *result;
    FlowError error;

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
        assert_failed(cases[i][0], calculate(cases[i], &result, &error), &error,
                      FLOW_ERROR_EXPRESSION, cases[i][3]);
    free(huge);
}

static void comparison_is_exact(void **state)
{
    FlowValue *rising =
        json("[-1e40, -10, -9.99, -0.1, 0, 1e-50, 0.1, 0.11, 1, 9223372036854775807, 1e40,"
             "10000000000000000000000000000000000000001]");

    (void)state;
    for (size_t i = 0; i < flow_list_length(rising); i++)
        for (size_t j = 0; j < flow_list_length(rising); j++)
        {
            int order = flow_number_compare(flow_list_get(rising, i), flow_list_get(rising, j));

            assert_int_equal(order < 0, i < j);
            assert_int_equal(order > 0, i > j);
        }
    flow_value_release(rising);
}

static void whole_numbers_that_fit_are_ints(void **state)
{
    FlowValue *others = json("[null, \"3\", true, 3.01, 9223372036854775808]");
    FlowValue *lowest = json("-9223372036854775808.00");
    int64_t number;

    (void)state;
    assert_true(flow_int_get(lowest, &number));
    assert_true(number == INT64_MIN);
    for (size_t i = 0; i < flow_list_length(others); i++)
        assert_false(flow_int_get(flow_list_get(others, i), &number));
    flow_value_release(lowest);
    flow_value_release(others);
}

static void doubles_become_their_shortest_decimal(void **state)
{
    static const struct
    {
        double number;
        const char *text;
    } cases[] = {
        {19.99, "19.99"},
        {-0.0, "0"},
        {3, "3"},
        {0.1 + 0.2, "0.30000000000000004"},
        {-1.5e-7, "-0.00000015"},
        {1e22, "1e22"},
        {DBL_MAX, "1.7976931348623157e308"},
        {DBL_TRUE_MIN, "5e-324"},
    };
    FlowValue *number;
    FlowError error;

    (void)state;
    for (size_t i = 0; i < FLOW_LENGTH_OF(cases); i++)
    {
        FlowValue *expected = json(cases[i].text);

        assert_true(flow_number_from_double(cases[i].number, &number, &error));
        assert_true(flow_value_equal(number, expected));
        assert_true(flow_number_to_double(number) == cases[i].number);
        flow_value_release(expected);
        flow_value_release(number);
    }
    assert_false(flow_number_from_double(NAN, &number, &error));
    assert_false(flow_number_from_double(-INFINITY, &number, &error));
}

static void a_decimal_comma_changes_nothing(void **state)
{
    static const char *const locales[] = {"de_DE.UTF-8", "fr_FR.UTF-8", "pt_BR.UTF-8"};
    bool found = false;

    for (size_t i = 0; !found && i < FLOW_LENGTH_OF(locales); i++)
        found = setlocale(LC_ALL, locales[i]) != NULL;
    if (!found)
    {
        print_message("no locale with a decimal comma is installed\n");
        skip();
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    numbers_are_written_as_jsonb_would(state);
    arithmetic_is_decimal(state);
    doubles_become_their_shortest_decimal(state);
    assert_non_null(setlocale(LC_ALL, "C"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_jsonb_would),
        cmocka_unit_test(digits_and_exponents_are_limited),
        cmocka_unit_test(arithmetic_is_decimal),
        cmocka_unit_test(arithmetic_fails_clearly),
        cmocka_unit_test(comparison_is_exact),
        cmocka_unit_test(whole_numbers_that_fit_are_ints),
        cmocka_unit_test(doubles_become_their_shortest_decimal),
        cmocka_unit_test(a_decimal_comma_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
