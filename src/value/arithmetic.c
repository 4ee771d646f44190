/*
 * Arithmetic: in int64 where that is exact, and otherwise in IEEE 754's decimal128.
 */
#include "value/number.h"

#include <stdio.h>
#include <stdlib.h>

/* These must match the build of Intel's library that is linked, libbidgcc000. */
#define DECIMAL_CALL_BY_REFERENCE 0
#define DECIMAL_GLOBAL_ROUNDING 0
#define DECIMAL_GLOBAL_EXCEPTION_FLAGS 0
#include <bid_conf.h>
#include <bid_functions.h>

#include "value/private.h"

#define PRECISION BID128_MAXDIGITS
#define HALF_TO_EVEN BID_ROUNDING_TO_NEAREST

/* Operands are refused somewhat before decimal128 would overflow or lose digits. */
#define MAX_OPERAND_EXPONENT 6000

/* Room for a decimal128 as text. */
#define DECIMAL_TEXT_SIZE 64

/* False if the exact result is no int64. */
static bool calculate_ints(FlowArithmetic operation, int64_t a, int64_t b, int64_t *result)
{
    switch (operation)
    {
        case FLOW_ADD:
            return !__builtin_add_overflow(a, b, result);
        case FLOW_SUBTRACT:
            return !__builtin_sub_overflow(a, b, result);
        case FLOW_MULTIPLY:
            return !__builtin_mul_overflow(a, b, result);
        case FLOW_DIVIDE:
        case FLOW_REMAINDER:
            if (b == 0 || (a == INT64_MIN && b == -1))
                return false;
            *result = operation == FLOW_DIVIDE ? a / b : a % b;
            return operation == FLOW_REMAINDER || a % b == 0;
    }
    return false;
}

static bool fail_out_of_range(FlowError *error, const char *what, int max_exponent)
{
    flow_error_set(error, FLOW_ERROR_EXPRESSION, "%s is out of range", what);
    return flow_hint(error, "Its exponent must be between -%d and %d.", max_exponent, max_exponent);
}

/* Sets `*exact` to false if `number` had to be rounded. */
static bool to_decimal(const FlowValue *number, BID_UINT128 *decimal, bool *exact, FlowError *error)
{
    FlowIntText room;
    FlowDigits digits = flow_number_digits(number, room);
    size_t first = first_significant(&digits);
    size_t end = digits.whole_length + digits.fraction_length;
    int exponent = (int)digits.whole_length - (int)first;
    char text[DECIMAL_TEXT_SIZE] = {digits.negative ? '-' : '+', '0'};
    size_t count = 0;
    _IDEC_flags flags = 0;

    while (end > first && digit_at(&digits, end - 1) == '0')
        end--;
    if (first < end && abs(exponent - 1) > MAX_OPERAND_EXPONENT)
        return fail_out_of_range(error, "an operand", MAX_OPERAND_EXPONENT);
    if (end - first > PRECISION)
        *exact = false;

    /* Rounding needs one digit more than is kept, and to know whether any others follow. */
    for (; first + count < end && count < PRECISION + 2; count++)
        text[1 + count] = (char)(count <= PRECISION ? digit_at(&digits, first + count) : '1');
    if (count > 0)
        (void)snprintf(text + 1 + count, sizeof(text) - 1 - count, "E%d", exponent - (int)count);
    *decimal = bid128_from_string(text, HALF_TO_EVEN, &flags);
    return true;
}

static bool from_decimal(BID_UINT128 decimal, _IDEC_flags flags, FlowValue **result,
                         FlowError *error)
{
    char text[DECIMAL_TEXT_SIZE];
    const char *coefficient = text + 1;
    size_t length;
    int exponent;

    if (flags & (BID_OVERFLOW_EXCEPTION | BID_UNDERFLOW_EXCEPTION | BID_INVALID_EXCEPTION))
        return fail_out_of_range(error, "the result", FLOW_MAX_EXPONENT);

    /* The form is "+5997E-2". */
    bid128_to_string(text, decimal, &flags);
    length = strcspn(coefficient, "E");
    exponent = (int)strtol(coefficient + length + 1, NULL, 10);
    if (!bid128_isZero(decimal) && abs(exponent + (int)length - 1) > FLOW_MAX_EXPONENT)
        return fail_out_of_range(error, "the result", FLOW_MAX_EXPONENT);
    *result = flow_number_new_scaled(text[0] == '-', coefficient, length, exponent);
    return true;
}

static BID_UINT128 calculate_decimals(FlowArithmetic operation, BID_UINT128 a, BID_UINT128 b,
                                      _IDEC_flags *flags)
{
    switch (operation)
    {
        case FLOW_ADD:
            return bid128_add(a, b, HALF_TO_EVEN, flags);
        case FLOW_SUBTRACT:
            return bid128_sub(a, b, HALF_TO_EVEN, flags);
        case FLOW_MULTIPLY:
            return bid128_mul(a, b, HALF_TO_EVEN, flags);
        case FLOW_DIVIDE:
            return bid128_div(a, b, HALF_TO_EVEN, flags);
        case FLOW_REMAINDER:
            break;
    }
    return bid128_fmod(a, b, flags);
}

bool flow_number_calculate(FlowArithmetic operation, const FlowValue *a, const FlowValue *b,
                           FlowValue **result, FlowError *error)
{
    BID_UINT128 x, y, outcome;
    _IDEC_flags flags = 0;
    bool exact = true;
    int64_t whole;

    if (is_small_int(a) && is_small_int(b) &&
        calculate_ints(operation, json_object_get_int64(as_json(a)),
                       json_object_get_int64(as_json(b)), &whole))
    {
        *result = flow_int_new(whole);
        return true;
    }
    if (!to_decimal(a, &x, &exact, error) || !to_decimal(b, &y, &exact, error))
        return false;
    if ((operation == FLOW_DIVIDE || operation == FLOW_REMAINDER) && bid128_isZero(y))
        return flow_fail(error, FLOW_ERROR_EXPRESSION, "division by zero");

    /* A remainder depends on the very digits that rounding drops. */
    if (operation == FLOW_REMAINDER && !exact)
        return flow_fail(error, FLOW_ERROR_EXPRESSION,
                         "a remainder needs numbers of at most %d significant digits", PRECISION);
    outcome = calculate_decimals(operation, x, y, &flags);
    return from_decimal(outcome, flags, result, error);
}

bool flow_number_square_root(const FlowValue *number, FlowValue **result, FlowError *error)
{
    BID_UINT128 decimal;
    _IDEC_flags flags = 0;
    bool exact = true;

    if (!to_decimal(number, &decimal, &exact, error))
        return false;
    if (bid128_isSigned(decimal))
        return flow_fail(error, FLOW_ERROR_EXPRESSION, "a negative number has no square root");
    decimal = bid128_sqrt(decimal, HALF_TO_EVEN, &flags);
    return from_decimal(decimal, flags, result, error);
}
