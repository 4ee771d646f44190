/*
 * Numbers. There is one number type. A number that is only passed along keeps every digit;
 * arithmetic is decimal, to 34 significant digits, rounding half to even.
 */
#ifndef FLOW_VALUE_NUMBER_H
#define FLOW_VALUE_NUMBER_H

#include "base/error.h"
#include "value/value.h"

/* The limit, in both directions, on an exponent that is written or that a result would have. */
#define FLOW_MAX_EXPONENT 1000

FlowValue *flow_int_new(int64_t number);

/* Read a number in JSON's syntax. Fails for other text, and past the limits on digits. */
bool flow_number_parse(const char *text, size_t length, FlowValue **result, FlowError *error);

/* The shortest decimal that reads back as `number`. Fails for NaN and the infinities. */
bool flow_number_from_double(double number, FlowValue **result, FlowError *error);

/* True if `value` is a whole number of any length. */
bool flow_number_is_whole(const FlowValue *value);

/* True if `value` is a whole number, such as 3 or 3.0, that fits. */
bool flow_int_get(const FlowValue *value, int64_t *number);

/* The length of a number as text, on which the cost of reading it depends. */
size_t flow_number_length(const FlowValue *number);

#define FLOW_MAX_DIVISOR_DIGITS 18

/* A number's magnitude as `coefficient` times ten to the `exponent`. */
typedef struct FlowDivisor
{
    uint64_t coefficient;
    int exponent;
} FlowDivisor;

/* False for zero, and for a number with more than FLOW_MAX_DIVISOR_DIGITS significant digits. */
bool flow_divisor_get(const FlowValue *number, FlowDivisor *divisor);

/* Exact at any length. */
bool flow_number_is_multiple(const FlowValue *number, FlowDivisor divisor);

/* The nearest double to a number. */
double flow_number_to_double(const FlowValue *number);

/* Below, at or above zero. Exact at any length. */
int flow_number_compare(const FlowValue *a, const FlowValue *b);

/* A number with the other sign, and one without its fraction. Exact at any length. */
FlowValue *flow_number_new_negated(const FlowValue *number);
FlowValue *flow_number_new_truncated(const FlowValue *number);

typedef enum FlowRounding
{
    FLOW_ROUND_CEILING,
    FLOW_ROUND_FLOOR,
    FLOW_ROUND_TO_ZERO,
    FLOW_ROUND_HALF_AWAY,
    FLOW_ROUND_HALF_EVEN,
} FlowRounding;

/*
 * Round to `places` after the point, or before it if that is negative. Exact at any length, and
 * without trailing fractional zeros. Fails only past the limits on digits.
 */
bool flow_number_round(const FlowValue *number, int places, FlowRounding rounding,
                       FlowValue **result, FlowError *error);

typedef enum FlowArithmetic
{
    FLOW_ADD,
    FLOW_SUBTRACT,
    FLOW_MULTIPLY,
    FLOW_DIVIDE,
    FLOW_REMAINDER,
} FlowArithmetic;

/*
 * Longer operands are first rounded to 34 digits, except that a remainder refuses them. Also fails
 * on division by zero and on a result out of range.
 */
bool flow_number_calculate(FlowArithmetic operation, const FlowValue *a, const FlowValue *b,
                           FlowValue **result, FlowError *error);

/* To 34 digits. Fails for a negative number. */
bool flow_number_square_root(const FlowValue *number, FlowValue **result, FlowError *error);

#endif
