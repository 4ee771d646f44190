/*
 * Rounding, done on a number's digits so that it is exact at any length.
 */
#include "value/number.h"

#include <stdlib.h>

#include "value/private.h"

/* Does dropping `dropped`, which follows the digit `last`, make the magnitude grow? */
static bool rounds_away(FlowRounding rounding, bool negative, char last, const char *dropped)
{
    bool inexact = dropped[strspn(dropped, "0")] != '\0';
    bool half = dropped[0] == '5' && dropped[1 + strspn(dropped + 1, "0")] == '\0';

    switch (rounding)
    {
        case FLOW_ROUND_CEILING:
            return inexact && !negative;
        case FLOW_ROUND_FLOOR:
            return inexact && negative;
        case FLOW_ROUND_HALF_AWAY:
            return dropped[0] >= '5';
        case FLOW_ROUND_HALF_EVEN:
            return half ? (last - '0') % 2 == 1 : dropped[0] >= '5';
        case FLOW_ROUND_TO_ZERO:
            break;
    }
    return false;
}

/* Round the digits in `text` to the first `kept`, of which the very first is a zero. */
static void round_digits(char *text, size_t kept, FlowRounding rounding, bool negative)
{
    bool carry = rounds_away(rounding, negative, text[kept - 1], text + kept);

    memset(text + kept, '0', strlen(text + kept));
    for (char *digit = text + kept - 1; carry; digit--)
    {
        carry = *digit == '9';
        *digit = (char)(carry ? '0' : *digit + 1);
    }
}

static void trim_zeros(FlowDigits *digits)
{
    for (; digits->whole_length > 1 && digits->whole[0] == '0'; digits->whole_length--)
        digits->whole++;
    while (digits->fraction_length > 0 && digits->fraction[digits->fraction_length - 1] == '0')
        digits->fraction_length--;
}

bool flow_number_round(const FlowValue *number, int places, FlowRounding rounding,
                       FlowValue **result, FlowError *error)
{
    FlowIntText room;
    FlowDigits digits = flow_number_digits(number, room);
    size_t zeros = 1 + (size_t)(places < 0 ? -places : 0); /* room for a carry into any place */
    size_t point = zeros + digits.whole_length;
    char *text = flow_alloc(point + digits.fraction_length + 1);
    bool ok;

    memset(text, '0', zeros);
    memcpy(text + zeros, digits.whole, digits.whole_length);
    memcpy(text + point, digits.fraction, digits.fraction_length);
    if (places < (ptrdiff_t)digits.fraction_length)
        round_digits(text, (size_t)((ptrdiff_t)point + places), rounding, digits.negative);
    digits.whole = text;
    digits.whole_length = point;
    digits.fraction = text + point;
    trim_zeros(&digits);
    ok = flow_digits_to_number(&digits, result, error);
    free(text);
    return ok;
}
