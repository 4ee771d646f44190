/*
 * Numbers as digits: reading, comparing and converting them. Nothing here rounds a decimal, and
 * no decimal point goes to or comes from the C library, whose idea of one depends on the locale.
 */
#include "value/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "value/private.h"

/* What PostgreSQL's numeric holds. */
#define MAX_WHOLE_DIGITS 131072
#define MAX_FRACTION_DIGITS 16383

FlowValue *flow_int_new(int64_t number)
{
    return flow_allocated(json_object_new_int64(number));
}

static const char *int_text(int64_t number, FlowIntText room)
{
    char *first = room + sizeof(FlowIntText) - 1;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    *first = '\0';
    do
    {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0)
        *--first = '-';
    return first;
}

const char *flow_number_text(const FlowValue *number, FlowIntText room)
{
    if (is_small_int(number))
        return int_text(json_object_get_int64(as_json(number)), room);
    return json_object_get_userdata(as_json(number));
}

FlowDigits flow_number_digits(const FlowValue *number, FlowIntText room)
{
    const char *text = flow_number_text(number, room);
    FlowDigits digits;

    flow_digits_scan(text, text + strlen(text), &digits);
    return digits;
}

size_t flow_number_length(const FlowValue *number)
{
    FlowIntText room;

    return strlen(flow_number_text(number, room));
}

static const char *skip_digits(const char *text, const char *end)
{
    while (text < end && *text >= '0' && *text <= '9')
        text++;
    return text;
}

/* An exponent past the limit is only known to be past it. */
static const char *scan_exponent(const char *text, const char *end, int *exponent)
{
    bool negative = text < end && *text == '-';
    const char *last;

    if (negative || (text < end && *text == '+'))
        text++;
    last = skip_digits(text, end);
    if (last == text)
        return NULL;
    for (; text < last && *exponent <= FLOW_MAX_EXPONENT; text++)
        *exponent = *exponent * 10 + (*text - '0');
    if (negative)
        *exponent = -*exponent;
    return last;
}

const char *flow_digits_scan(const char *text, const char *end, FlowDigits *digits)
{
    bool negative = text < end && *text == '-';

    *digits = (FlowDigits){.negative = negative, .whole = text + negative, .fraction = ""};
    text = skip_digits(digits->whole, end);
    digits->whole_length = (size_t)(text - digits->whole);
    if (digits->whole_length == 0 || (digits->whole_length > 1 && digits->whole[0] == '0'))
        return NULL;
    if (text < end && *text == '.')
    {
        digits->fraction = text + 1;
        text = skip_digits(digits->fraction, end);
        digits->fraction_length = (size_t)(text - digits->fraction);
        if (digits->fraction_length == 0)
            return NULL;
    }
    if (text < end && (*text == 'e' || *text == 'E'))
        return scan_exponent(text + 1, end, &digits->exponent);
    return text;
}

/* True if the digits before the point fit an int64. */
static bool whole_part_get(const FlowDigits *digits, int64_t *number)
{
    int64_t sum = 0;

    for (size_t i = 0; i < digits->whole_length; i++)
    {
        int digit = digits->whole[i] - '0';

        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digits->negative ? -digit : digit, &sum))
            return false;
    }
    *number = sum;
    return true;
}

/* The digits in plain notation. The caller calls free(). */
static char *write_out(const FlowDigits *digits)
{
    ptrdiff_t count = (ptrdiff_t)(digits->whole_length + digits->fraction_length);
    ptrdiff_t point = (ptrdiff_t)digits->whole_length + digits->exponent;
    ptrdiff_t significant = (ptrdiff_t)first_significant(digits);
    ptrdiff_t first = significant < point && significant < count ? significant : point - 1;
    ptrdiff_t end = count > point ? count : point;
    char *text = flow_allocated(malloc((size_t)(end - first) + sizeof("-.")));
    char *next = text;

    if (digits->negative && significant < count)
        *next++ = '-';
    for (ptrdiff_t i = first; i < end; i++)
    {
        if (i == point)
            *next++ = '.';
        *next++ = (char)(i >= 0 && i < count ? digit_at(digits, (size_t)i) : '0');
    }
    *next = '\0';
    return text;
}

static FlowValue *number_new(const FlowDigits *digits)
{
    FlowDigits plain = *digits;
    char *text = NULL;
    json_object *number;
    int64_t whole;

    if (digits->exponent != 0)
    {
        text = write_out(digits);
        flow_digits_scan(text, text + strlen(text), &plain);
    }
    if (plain.fraction_length == 0 && whole_part_get(&plain, &whole))
    {
        free(text);
        return flow_int_new(whole);
    }
    number = flow_allocated(json_object_new_double(0));
    json_object_set_userdata(number, text != NULL ? text : write_out(digits),
                             json_object_free_userdata);
    return as_value(number);
}

bool flow_digits_to_number(const FlowDigits *digits, FlowValue **result, FlowError *error)
{
    ptrdiff_t point = (ptrdiff_t)digits->whole_length + digits->exponent;

    if (abs(digits->exponent) > FLOW_MAX_EXPONENT)
        return flow_fail(error, FLOW_ERROR_LIMIT_EXCEEDED,
                         "a number's exponent is not between -%d and %d", FLOW_MAX_EXPONENT,
                         FLOW_MAX_EXPONENT);
    if (point - (ptrdiff_t)first_significant(digits) > MAX_WHOLE_DIGITS)
        return flow_fail(error, FLOW_ERROR_LIMIT_EXCEEDED,
                         "a number has more than %d digits before the point", MAX_WHOLE_DIGITS);
    if ((ptrdiff_t)digits->fraction_length - digits->exponent > MAX_FRACTION_DIGITS)
        return flow_fail(error, FLOW_ERROR_LIMIT_EXCEEDED,
                         "a number has more than %d digits after the point", MAX_FRACTION_DIGITS);
    *result = number_new(digits);
    return true;
}

FlowValue *flow_number_new_scaled(bool negative, const char *coefficient, size_t length,
                                  int exponent)
{
    for (; length > 0 && coefficient[length - 1] == '0'; length--)
        exponent++;
    if (length == 0)
        return flow_int_new(0);
    return number_new(&(FlowDigits){negative, coefficient, length, "", 0, exponent});
}

bool flow_number_parse(const char *text, size_t length, FlowValue **result, FlowError *error)
{
    FlowDigits digits;

    if (length == 0 || flow_digits_scan(text, text + length, &digits) != text + length)
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "the text is not a number");
    return flow_digits_to_number(&digits, result, error);
}

/* Round `magnitude` to `count` digits. True if they, scaled by `*exponent`, read back as it. */
static bool round_trips(double magnitude, int count, char *coefficient, int *exponent)
{
    char text[64];
    const char *mark;

    (void)snprintf(text, sizeof(text), "%.*e", count - 1, magnitude);
    mark = strrchr(text, 'e');
    coefficient[0] = text[0];
    memcpy(coefficient + 1, mark - (count - 1), (size_t)count - 1);
    *exponent = (int)strtol(mark + 1, NULL, 10) - (count - 1);
    (void)snprintf(text, sizeof(text), "%.*se%d", count, coefficient, *exponent);
    return strtod(text, NULL) == magnitude;
}

bool flow_number_from_double(double number, FlowValue **result, FlowError *error)
{
    char coefficient[DBL_DECIMAL_DIG];
    int exponent;

    /* If fewer than DBL_DIG digits are enough for a normal double, the rest come out as zeros. */
    int count = isnormal(number) ? DBL_DIG : 1;

    if (!isfinite(number))
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "JSON has no number for %s",
                         isnan(number) ? "NaN" : "infinity");
    if (fabs(number) < 0x1p53 && number == (double)(int64_t)number)
    {
        *result = flow_int_new((int64_t)number);
        return true;
    }
    while (!round_trips(fabs(number), count, coefficient, &exponent) && count < DBL_DECIMAL_DIG)
        count++;
    *result = flow_number_new_scaled(number < 0, coefficient, (size_t)count, exponent);
    return true;
}

bool flow_number_is_whole(const FlowValue *value)
{
    FlowIntText room;
    FlowDigits digits;

    if (is_small_int(value))
        return true;
    if (flow_value_kind(value) != FLOW_NUMBER)
        return false;
    digits = flow_number_digits(value, room);
    return strspn(digits.fraction, "0") == digits.fraction_length;
}

bool flow_int_get(const FlowValue *value, int64_t *number)
{
    FlowIntText room;
    FlowDigits digits;

    if (is_small_int(value))
    {
        *number = json_object_get_int64(as_json(value));
        return true;
    }
    if (!flow_number_is_whole(value))
        return false;
    digits = flow_number_digits(value, room);
    return whole_part_get(&digits, number);
}

double flow_number_to_double(const FlowValue *number)
{
    FlowBuffer text = {0};
    FlowIntText room;
    FlowDigits digits;
    double magnitude;

    if (is_small_int(number))
        return (double)json_object_get_int64(as_json(number));
    if (flow_value_kind(number) != FLOW_NUMBER)
        return 0;
    digits = flow_number_digits(number, room);
    flow_buffer_add(&text, digits.whole, digits.whole_length);
    flow_buffer_add(&text, digits.fraction, digits.fraction_length);
    flow_buffer_add_char(&text, 'e');
    flow_buffer_add_int(&text, -(int64_t)digits.fraction_length);
    magnitude = strtod(text.data, NULL);
    flow_buffer_free(&text);
    return digits.negative ? -magnitude : magnitude;
}

static int compare_magnitudes(const FlowDigits *a, const FlowDigits *b)
{
    int order;

    if (a->whole_length != b->whole_length)
        return a->whole_length < b->whole_length ? -1 : 1;
    order = memcmp(a->whole, b->whole, a->whole_length);
    for (size_t i = 0; order == 0 && (i < a->fraction_length || i < b->fraction_length); i++)
        order = (i < a->fraction_length ? a->fraction[i] : '0') -
                (i < b->fraction_length ? b->fraction[i] : '0');
    return order;
}

int flow_number_compare(const FlowValue *a, const FlowValue *b)
{
    FlowIntText a_room, b_room;
    FlowDigits a_digits, b_digits;

    if (is_small_int(a) && is_small_int(b))
    {
        int64_t x = json_object_get_int64(as_json(a));
        int64_t y = json_object_get_int64(as_json(b));

        return (x > y) - (x < y);
    }
    a_digits = flow_number_digits(a, a_room);
    b_digits = flow_number_digits(b, b_room);
    if (a_digits.negative != b_digits.negative)
        return a_digits.negative ? -1 : 1;
    return a_digits.negative ? compare_magnitudes(&b_digits, &a_digits)
                             : compare_magnitudes(&a_digits, &b_digits);
}

FlowValue *flow_number_new_negated(const FlowValue *number)
{
    FlowIntText room;
    FlowDigits digits = flow_number_digits(number, room);

    digits.negative = !digits.negative;
    while (digits.fraction_length > 0 && digits.fraction[digits.fraction_length - 1] == '0')
        digits.fraction_length--;
    return number_new(&digits);
}

FlowValue *flow_number_new_truncated(const FlowValue *number)
{
    FlowIntText room;
    FlowDigits digits = flow_number_digits(number, room);

    digits.fraction_length = 0;
    return number_new(&digits);
}
