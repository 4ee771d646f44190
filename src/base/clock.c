#include "base/clock.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

FlowTime flow_clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * FLOW_SECOND + now.tv_nsec / 1000;
}

FlowTimeText flow_time_format(FlowTime time)
{
    FlowDuration fraction = (time % FLOW_SECOND + FLOW_SECOND) % FLOW_SECOND;
    time_t seconds = (time - fraction) / FLOW_SECOND;
    FlowTimeText result;
    struct tm fields;
    size_t length;

    length = strftime(result.text, sizeof(result.text), "%FT%T", gmtime_r(&seconds, &fields));
    (void)snprintf(result.text + length, sizeof(result.text) - length, ".%06dZ", (int)fraction);
    return result;
}

/* Read ".25" as that part of `unit`, if it is there. */
static FlowDuration read_fraction(const char **text, FlowDuration unit)
{
    double fraction = 0;
    size_t digits = **text == '.' ? strspn(*text + 1, DIGITS) : 0;

    for (size_t i = digits; i > 0; i--)
        fraction = (fraction + ((*text)[i] - '0')) / 10;
    *text += digits > 0 ? digits + 1 : 0;
    return (FlowDuration)(fraction * (double)unit + 0.5); /* NOLINT(bugprone-incorrect-roundings) */
}

bool flow_time_parse(const char *text, FlowTime *time)
{
    struct tm fields = {0};
    struct tm zone = {0};
    FlowDuration fraction;
    int day;

    text = strptime(text, "%Y-%m-%d", &fields);
    if (text == NULL || *text == '\0' || strchr("Tt ", *text) == NULL)
        return false;
    text = strptime(text + 1, "%H:%M:%S", &fields);
    if (text == NULL)
        return false;
    fraction = read_fraction(&text, FLOW_SECOND);
    text = strptime(text, "%z", &zone);
    if (text == NULL || *text != '\0')
        return false;

    /* timegm() turns 30 February into a day in March. */
    day = fields.tm_mday;
    *time = (timegm(&fields) - zone.tm_gmtoff) * FLOW_SECOND + fraction;
    return fields.tm_mday == day;
}

/* Months and years are left out: they have no fixed length. */
static FlowDuration find_unit(const char *name, size_t length)
{
    static const struct
    {
        const char *names[5];
        FlowDuration length;
    } units[] = {
        {{"ms", "millisecond", "milliseconds"}, FLOW_MILLISECOND},
        {{"s", "sec", "secs", "second", "seconds"}, FLOW_SECOND},
        {{"m", "min", "mins", "minute", "minutes"}, 60 * FLOW_SECOND},
        {{"h", "hr", "hrs", "hour", "hours"}, 3600 * FLOW_SECOND},
        {{"d", "day", "days"}, FLOW_DAY},
        {{"w", "week", "weeks"}, 7 * FLOW_DAY},
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(units); i++)
        for (size_t j = 0; j < FLOW_LENGTH_OF(units[i].names) && units[i].names[j] != NULL; j++)
            if (strlen(units[i].names[j]) == length && !strncmp(units[i].names[j], name, length))
                return units[i].length;
    return 0;
}

/* Read one amount with its unit. Only an amount that stands `alone` may leave the unit out. */
static bool read_amount(const char **text, bool alone, FlowDuration *amount)
{
    const char *name = *text + strspn(*text, DIGITS ".");
    size_t digits = strspn(*text, DIGITS);
    FlowDuration unit;
    size_t length;

    name += strspn(name, " ");
    length = strspn(name, LETTERS);
    unit = alone && *name == '\0' ? FLOW_SECOND : find_unit(name, length);
    if (digits == 0 || unit == 0)
        return false;
    for (*amount = 0; digits > 0; digits--)
    {
        *amount = *amount * 10 + (*(*text)++ - '0') * unit;
        if (*amount > FLOW_MAX_DURATION)
            return false;
    }
    *amount += read_fraction(text, unit);
    if (*text + strspn(*text, " ") != name)
        return false;
    *text = name + length + strspn(name + length, " ");
    return true;
}

bool flow_duration_parse(const char *text, FlowDuration *duration)
{
    bool first = true;

    text += strspn(text, " ");
    *duration = 0;
    do
    {
        FlowDuration amount;

        if (!read_amount(&text, first, &amount))
            return false;
        *duration += amount;
        first = false;
    } while (*text != '\0' && *duration <= FLOW_MAX_DURATION);
    return *duration <= FLOW_MAX_DURATION;
}
