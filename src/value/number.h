/*
 * Numbers. There is one number type. A number that is only passed along keeps every digit;
 * arithmetic is decimal, to 34 significant digits, rounding half to even.
 */
#ifndef FLOW_VALUE_NUMBER_H
#define FLOW_VALUE_NUMBER_H

#include "base/error.h"
#include "value/value.h"

FlowValue *flow_int_new(int64_t number);

/* Read a number in JSON's syntax. Fails for other text, and past the limits on digits. */
bool flow_number_parse(const char *text, size_t length, FlowValue **result, FlowError *error);

/* The shortest decimal that reads back as `number`. Fails for NaN and the infinities. */
bool flow_number_from_double(double number, FlowValue **result, FlowError *error);

/* True if `value` is a whole number, such as 3 or 3.0, that fits. */
bool flow_int_get(const FlowValue *value, int64_t *number);

/* The nearest double to a number. */
double flow_number_to_double(const FlowValue *number);

/* Below, at or above zero. Exact at any length. */
int flow_number_compare(const FlowValue *a, const FlowValue *b);

typedef enum FlowArithmetic
{
    FLOW_ADD,
    FLOW_SUBTRACT,
    FLOW_MULTIPLY,
    FLOW_DIVIDE,
    FLOW_REMAINDER,
} FlowArithmetic;

/* Fails on division by zero and on a result out of range. */
bool flow_number_calculate(FlowArithmetic operation, const FlowValue *a, const FlowValue *b,
                           FlowValue **result, FlowError *error);

#endif
