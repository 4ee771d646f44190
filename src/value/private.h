/*
 * What the files of this module share. Nothing outside it includes this header, or json-c's.
 *
 * A whole number that fits int64 and is written without a point is a json-c integer. Any other
 * number is a json-c double whose binary value is unused and whose user data is its text, in plain
 * notation: no exponent, no leading zeros, no negative zero.
 */
#ifndef FLOW_VALUE_PRIVATE_H
#define FLOW_VALUE_PRIVATE_H

#include <json-c/json_object.h>
#include <string.h>

#include "base/error.h"
#include "value/value.h"

/* json-c's readers are not all const-correct, so the cast drops const. */
static inline json_object *as_json(const FlowValue *value)
{
    return (json_object *)value;
}

static inline FlowValue *as_value(json_object *json)
{
    return (FlowValue *)json;
}

static inline bool is_small_int(const FlowValue *value)
{
    return json_object_is_type(as_json(value), json_type_int);
}

/* A number taken apart: whole.fraction times ten to the `exponent`. The digits are borrowed. */
typedef struct FlowDigits
{
    bool negative;
    const char *whole;
    size_t whole_length;
    const char *fraction;
    size_t fraction_length;
    int exponent;
} FlowDigits;

/* Room for an int64 as text. */
typedef char FlowIntText[24];

/* The text of a number, lent by the number or by `room`. */
const char *flow_number_text(const FlowValue *number, FlowIntText room);

/* The digits of that text; the exponent is zero. */
FlowDigits flow_number_digits(const FlowValue *number, FlowIntText room);

/* Take apart the JSON number that starts at `text`. Returns its end, or NULL if there is none. */
const char *flow_digits_scan(const char *text, const char *end, FlowDigits *digits);

/* Make the number that was scanned, unless it is past the limits. */
bool flow_digits_to_number(const FlowDigits *digits, FlowValue **result, FlowError *error);

/* The number `coefficient` times ten to the `exponent`, without trailing fractional zeros. */
FlowValue *flow_number_new_scaled(bool negative, const char *coefficient, size_t length,
                                  int exponent);

/* A digit by its position, counting through the point. */
static inline char digit_at(const FlowDigits *digits, size_t position)
{
    if (position < digits->whole_length)
        return digits->whole[position];
    return digits->fraction[position - digits->whole_length];
}

/* The position of the first digit that is not zero, or the count of digits. */
static inline size_t first_significant(const FlowDigits *digits)
{
    size_t position = 0;

    while (position < digits->whole_length + digits->fraction_length &&
           digit_at(digits, position) == '0')
        position++;
    return position;
}

/*
 * Skip what a JSON string holds as it is: all but quotes, backslashes and control characters.
 * Sets `*ascii` to false if one of the skipped bytes is not.
 */
static inline const char *skip_plain(const char *text, const char *end, bool *ascii)
{
    const uint64_t ones = UINT64_MAX / 255;
    const uint64_t high_bits = ones * 0x80;
    uint64_t seen = 0;
    uint64_t word;

    for (; end - text >= 8; text += 8)
    {
        /* Subtracting n from a byte below n sets a high bit that the byte did not have. */
        memcpy(&word, text, 8);
        if (((word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) &
            ~word & high_bits)
            break;
        seen |= word;
    }
    for (; text < end && (unsigned char)*text >= ' ' && *text != '"' && *text != '\\'; text++)
        seen |= (unsigned char)*text;
    if (seen & high_bits)
        *ascii = false;
    return text;
}

#endif
