/*
 * The parts of a timestamp, in UTC or in a zone, and the length of a duration in some unit.
 */
#include <time.h>

#include "expr/functions.h"
#include "expr/temporal.h"
#include "expr/zone.h"
#include "value/number.h"

#define NANOS_PER_MILLISECOND 1000000
#define COST_OF_ZONE 500 /* that is read from its file */

typedef enum Part
{
    PART_YEAR,
    PART_MONTH,
    PART_DAY_OF_YEAR,
    PART_DAY_OF_MONTH,
    PART_DATE,
    PART_DAY_OF_WEEK,
    PART_HOURS,
    PART_MINUTES,
    PART_SECONDS,
    PART_MILLISECONDS,
} Part;

static const void *prepare_zone(FlowArena *arena, const char *name, uint64_t *cost,
                                FlowError *error)
{
    const FlowZone *zone = flow_zone_load(arena, name);

    *cost += COST_OF_ZONE;
    if (zone != NULL)
        return zone;
    flow_error_set(error, FLOW_ERROR_EXPRESSION, "unknown time zone");
    flow_error_set_hint(error,
                        "Write it as 'Europe/Paris' or '+01:00'. Names need the system's tzdata.");
    return NULL;
}

static int64_t select_part(Part part, const struct tm *date, int64_t nanos)
{
    const int64_t parts[] = {
        [PART_YEAR] = date->tm_year + 1900, [PART_MONTH] = date->tm_mon,
        [PART_DAY_OF_YEAR] = date->tm_yday, [PART_DAY_OF_MONTH] = date->tm_mday - 1,
        [PART_DATE] = date->tm_mday,        [PART_DAY_OF_WEEK] = date->tm_wday,
        [PART_HOURS] = date->tm_hour,       [PART_MINUTES] = date->tm_min,
        [PART_SECONDS] = date->tm_sec,      [PART_MILLISECONDS] = nanos / NANOS_PER_MILLISECOND,
    };

    return parts[part];
}

static bool apply_date_part(FlowCall *call, FlowValue **result)
{
    FlowTimestamp time = flow_timestamp_get(call->arguments[0]);
    time_t local = time.seconds;
    struct tm date;

    call->evaluation->cost += COST_OF_DECIMAL;
    if (call->prepared != NULL)
        local += flow_zone_offset(call->prepared, time.seconds);
    *result = flow_int_new(select_part(call->variant, gmtime_r(&local, &date), time.nanos));
    return true;
}

/* CEL counts the whole of a duration in each unit, but for milliseconds: only those past a second.
 */
static int64_t count_units(Part part, int64_t nanos)
{
    if (part == PART_MILLISECONDS)
        return nanos % NANOS_PER_SECOND / NANOS_PER_MILLISECOND;
    return nanos / NANOS_PER_SECOND / (part == PART_HOURS ? 3600 : part == PART_MINUTES ? 60 : 1);
}

static bool apply_time_part(FlowCall *call, FlowValue **result)
{
    const FlowValue *value = call->arguments[0];

    if (flow_type_of(value) == TYPE_TIMESTAMP)
        return apply_date_part(call, result);
    if (flow_type_of(value) != TYPE_DURATION || call->count > 1)
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "expected a timestamp%s but found %s",
                         call->count > 1 ? "" : " or a duration", flow_type_describe(value));
    *result = flow_int_new(count_units(call->variant, flow_duration_get(value)));
    return true;
}

const FlowFunction flow_calendar_functions[] = {
    {"getFullYear", CALL_METHOD, "t|s", apply_date_part, PART_YEAR, .prepare = prepare_zone},
    {"getMonth", CALL_METHOD, "t|s", apply_date_part, PART_MONTH, .prepare = prepare_zone},
    {"getDayOfYear", CALL_METHOD, "t|s", apply_date_part, PART_DAY_OF_YEAR,
     .prepare = prepare_zone},
    {"getDayOfMonth", CALL_METHOD, "t|s", apply_date_part, PART_DAY_OF_MONTH,
     .prepare = prepare_zone},
    {"getDate", CALL_METHOD, "t|s", apply_date_part, PART_DATE, .prepare = prepare_zone},
    {"getDayOfWeek", CALL_METHOD, "t|s", apply_date_part, PART_DAY_OF_WEEK,
     .prepare = prepare_zone},
    {"getHours", CALL_METHOD, ".|s", apply_time_part, PART_HOURS, .prepare = prepare_zone},
    {"getMinutes", CALL_METHOD, ".|s", apply_time_part, PART_MINUTES, .prepare = prepare_zone},
    {"getSeconds", CALL_METHOD, ".|s", apply_time_part, PART_SECONDS, .prepare = prepare_zone},
    {"getMilliseconds", CALL_METHOD, ".|s", apply_time_part, PART_MILLISECONDS,
     .prepare = prepare_zone},
    {0},
};
