/*
 * Whether one number is a multiple of another, by long division, so that nothing is rounded.
 */
#include "value/number.h"

#include "value/private.h"

/* A coefficient has fewer factors of two or five than this, so further zeros change nothing. */
#define MAX_USEFUL_ZEROS 64

/* The position after the last digit that is not zero; 0 for zero. */
static size_t significant_end(const FlowDigits *digits)
{
    size_t end = digits->whole_length + digits->fraction_length;

    while (end > 0 && digit_at(digits, end - 1) == '0')
        end--;
    return end;
}

bool flow_divisor_get(const FlowValue *number, FlowDivisor *divisor)
{
    FlowIntText room;
    FlowDigits digits = flow_number_digits(number, room);
    size_t first = first_significant(&digits);
    size_t end = significant_end(&digits);

    if (end == 0 || end - first > FLOW_MAX_DIVISOR_DIGITS)
        return false;
    *divisor = (FlowDivisor){.exponent = (int)digits.whole_length - (int)end};
    for (size_t i = first; i < end; i++)
        divisor->coefficient = divisor->coefficient * 10 + (uint64_t)(digit_at(&digits, i) - '0');
    return true;
}

bool flow_number_is_multiple(const FlowValue *number, FlowDivisor divisor)
{
    FlowIntText room;
    FlowDigits digits = flow_number_digits(number, room);
    size_t end = significant_end(&digits);
    int zeros = (int)digits.whole_length - (int)end - divisor.exponent;
    uint64_t rest = 0;

    if (end == 0)
        return true;

    /* No multiple has a digit to the right of the divisor's last. */
    if (zeros < 0)
        return false;
    for (size_t i = 0; i < end; i++)
        rest = (rest * 10 + (uint64_t)(digit_at(&digits, i) - '0')) % divisor.coefficient;
    for (int i = 0; i < zeros && i < MAX_USEFUL_ZEROS; i++)
        rest = rest * 10 % divisor.coefficient;
    return rest == 0;
}
