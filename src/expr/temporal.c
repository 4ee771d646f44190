#include "expr/temporal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "expr/types.h"

#define DIGITS "0123456789"

/* 0001-01-01T00:00:00Z and 9999-12-31T23:59:59Z. */
#define MIN_SECONDS INT64_C(-62135596800)
#define MAX_SECONDS INT64_C(253402300799)

/* Room for either type as text. */
#define TEXT_SIZE 96

/* Pass one of `marks`. */
static bool read_mark(const char **text, const char *marks)
{
    if (**text == '\0' || strchr(marks, **text) == NULL)
        return false;
    (*text)++;
    return true;
}

/* Read exactly `count` digits, that make at most `max`. */
static bool read_field(const char **text, int count, int max, int *field)
{
    for (*field = 0; count > 0; count--, (*text)++)
    {
        if (**text < '0' || **text > '9')
            return false;
        *field = *field * 10 + (**text - '0');
    }
    return *field <= max;
}

/* Read ".25" as that part of `unit`, if it is there. What is less than 1 is dropped. */
static int64_t read_fraction(const char **text, int64_t unit)
{
    size_t count = **text == '.' ? strspn(*text + 1, DIGITS) : 0;
    int64_t part = 0;

    for (size_t i = count; i > 0; i--)
        part = (part + ((*text)[i] - '0') * unit) / 10;
    *text += count > 0 ? count + 1 : 0;
    return part;
}

bool flow_offset_parse(const char *text, int *offset)
{
    int sign = *text == '-' ? -1 : 1;
    int hours;
    int minutes = 0;

    read_mark(&text, "+-");
    if (!read_field(&text, 2, 23, &hours))
        return false;
    if ((read_mark(&text, ":") || *text != '\0') && !read_field(&text, 2, 59, &minutes))
        return false;
    *offset = sign * (hours * 60 + minutes) * 60;
    return *text == '\0';
}

static bool read_date_and_time(const char **text, int64_t *seconds)
{
    struct tm fields = {0};
    int year, month, day;

    if (!(read_field(text, 4, 9999, &year) && read_mark(text, "-") &&
          read_field(text, 2, 12, &month) && read_mark(text, "-") &&
          read_field(text, 2, 31, &day) && read_mark(text, "Tt ") &&
          read_field(text, 2, 23, &fields.tm_hour) && read_mark(text, ":") &&
          read_field(text, 2, 59, &fields.tm_min) && read_mark(text, ":") &&
          read_field(text, 2, 59, &fields.tm_sec)))
        return false;
    fields.tm_year = year - 1900;
    fields.tm_mon = month - 1;
    fields.tm_mday = day;

    /* timegm() turns 30 February into a day in March. */
    *seconds = timegm(&fields);
    return fields.tm_mon == month - 1;
}

bool flow_timestamp_parse(const char *text, FlowTimestamp *time)
{
    int offset;

    if (!read_date_and_time(&text, &time->seconds))
        return false;
    time->nanos = read_fraction(&text, NANOS_PER_SECOND);
    if (read_mark(&text, "Zz"))
        return *text == '\0';
    if ((*text != '+' && *text != '-') || !flow_offset_parse(text, &offset))
        return false;
    time->seconds -= offset;
    return true;
}

/* The unit whose name is at `name`, in nanoseconds, or 0. */
static int64_t find_unit(const char *name, size_t length)
{
    static const struct
    {
        const char *name;
        int64_t nanos;
    } units[] = {
        {"s", NANOS_PER_SECOND},
        {"m", 60 * NANOS_PER_SECOND},
        {"h", 3600 * NANOS_PER_SECOND},
        {"ms", 1000000},
        {"us", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ns", 1},
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(units); i++)
        if (strlen(units[i].name) == length && strncmp(units[i].name, name, length) == 0)
            return units[i].nanos;
    return 0;
}

/* Add one amount with its unit to `*total`. */
static bool add_amount(const char **text, int64_t *total)
{
    const char *name = *text + strspn(*text, DIGITS ".");
    size_t length = strcspn(name, DIGITS ".");
    int64_t unit = find_unit(name, length);
    int64_t amount = 0;

    if (unit == 0 || name == *text)
        return false;
    for (; **text >= '0' && **text <= '9'; (*text)++)
        if (__builtin_mul_overflow(amount, 10, &amount) ||
            __builtin_add_overflow(amount, (**text - '0') * unit, &amount))
            return false;
    if (__builtin_add_overflow(amount, read_fraction(text, unit), &amount) || *text != name)
        return false;
    *text += length;
    return !__builtin_add_overflow(*total, amount, total);
}

static bool read_magnitude(const char *text, int64_t *nanos)
{
    const char *next = text;
    FlowDuration micros;

    for (*nanos = 0; add_amount(&next, nanos);)
        if (*next == '\0')
            return true;
    if (!flow_duration_parse(text, &micros))
        return false;
    *nanos = micros * 1000;
    return true;
}

bool flow_nanos_parse(const char *text, int64_t *nanos)
{
    bool negative = *text == '-';

    read_mark(&text, "+-");
    if (!read_magnitude(text, nanos))
        return false;
    *nanos = negative ? -*nanos : *nanos;
    return true;
}

/* Finish `text`, which has `length` bytes so far, with a fraction if there is one and a suffix. */
static FlowValue *finish(char *text, int length, int64_t nanos, char suffix, FlowType type)
{
    if (nanos > 0)
    {
        length += snprintf(text + length, (size_t)(TEXT_SIZE - length), ".%09d", (int)nanos);
        while (text[length - 1] == '0')
            length--;
    }
    text[length] = suffix;
    text[length + 1] = '\0';
    return flow_string_new_tagged(text, type);
}

bool flow_timestamp_make(FlowTimestamp time, FlowValue **result, FlowError *error)
{
    time_t seconds = time.seconds;
    char text[TEXT_SIZE];
    struct tm fields;
    int length;

    if (time.seconds < MIN_SECONDS || time.seconds > MAX_SECONDS)
        return flow_fail(error, FLOW_ERROR_EXPRESSION,
                         "a timestamp must be in the years 1 to 9999");
    gmtime_r(&seconds, &fields);
    length =
        snprintf(text, sizeof(text), "%04d-%02d-%02dT%02d:%02d:%02d", fields.tm_year + 1900,
                 fields.tm_mon + 1, fields.tm_mday, fields.tm_hour, fields.tm_min, fields.tm_sec);
    *result = finish(text, length, time.nanos, 'Z', TYPE_TIMESTAMP);
    return true;
}

FlowValue *flow_duration_new(int64_t nanos)
{
    int64_t magnitude = nanos < 0 ? -nanos : nanos;
    char text[TEXT_SIZE];
    int length = snprintf(text, sizeof(text), "%s%" PRId64, nanos < 0 ? "-" : "",
                          magnitude / NANOS_PER_SECOND);

    return finish(text, length, magnitude % NANOS_PER_SECOND, 's', TYPE_DURATION);
}

FlowTimestamp flow_timestamp_get(const FlowValue *timestamp)
{
    FlowTimestamp time = {0};

    flow_timestamp_parse(flow_string_get(timestamp), &time);
    return time;
}

int64_t flow_duration_get(const FlowValue *duration)
{
    int64_t nanos;

    flow_nanos_parse(flow_string_get(duration), &nanos);
    return nanos;
}

/* Carry between the two parts, of which `nanos` may be anything. */
static FlowTimestamp normalized(int64_t seconds, int64_t nanos)
{
    int64_t rest = nanos % NANOS_PER_SECOND;

    seconds += nanos / NANOS_PER_SECOND;
    return rest < 0 ? (FlowTimestamp){seconds - 1, rest + NANOS_PER_SECOND}
                    : (FlowTimestamp){seconds, rest};
}

/* A duration counts as that long after the epoch, so that one arithmetic serves both types. */
static FlowTimestamp since_epoch(const FlowValue *value)
{
    if (flow_type_of(value) == TYPE_TIMESTAMP)
        return flow_timestamp_get(value);
    return normalized(0, flow_duration_get(value));
}

int flow_temporal_compare(const FlowValue *a, const FlowValue *b)
{
    FlowTimestamp x = since_epoch(a);
    FlowTimestamp y = since_epoch(b);

    if (x.seconds != y.seconds)
        return x.seconds < y.seconds ? -1 : 1;
    return (x.nanos > y.nanos) - (x.nanos < y.nanos);
}

/* INT64_MIN is left out, so that every duration has a magnitude. */
static bool make_duration(FlowTimestamp span, FlowValue **result, FlowError *error)
{
    int borrowed = span.seconds < 0;
    int64_t nanos;

    if (__builtin_mul_overflow(span.seconds + borrowed, NANOS_PER_SECOND, &nanos) ||
        __builtin_add_overflow(nanos, span.nanos - borrowed * NANOS_PER_SECOND, &nanos) ||
        nanos == INT64_MIN)
        return flow_fail(error, FLOW_ERROR_EXPRESSION, "a duration must be within 292 years");
    *result = flow_duration_new(nanos);
    return true;
}

static bool combine(const FlowValue *a, int sign, const FlowValue *b, FlowValue **result,
                    FlowError *error)
{
    FlowTimestamp x = since_epoch(a);
    FlowTimestamp y = since_epoch(b);
    FlowTimestamp outcome = normalized(x.seconds + sign * y.seconds, x.nanos + sign * y.nanos);

    if (flow_type_of(a) == flow_type_of(b))
        return make_duration(outcome, result, error);
    return flow_timestamp_make(outcome, result, error);
}

bool flow_temporal_add(const FlowValue *a, const FlowValue *b, FlowValue **result, FlowError *error)
{
    return combine(a, 1, b, result, error);
}

bool flow_temporal_subtract(const FlowValue *a, const FlowValue *b, FlowValue **result,
                            FlowError *error)
{
    return combine(a, -1, b, result, error);
}
