#include "engine/convert.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "engine/graph/graph.h"
#include "value/number.h"

#define QUOTED_BYTES 80

bool flow_refuse_value(const FlowValue *value, const char *expected, FlowError *error)
{
    FlowBuffer text = {0};
    bool is_short = flow_json_write(&text, value, (FlowJsonLimits){QUOTED_BYTES, 4}, error);

    flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "must be %s, not %s", expected,
                   is_short ? text.data : flow_value_describe(value));
    flow_buffer_free(&text);
    return false;
}

bool flow_check_object(const FlowValue *value, FlowError *error)
{
    return flow_value_kind(value) == FLOW_OBJECT || flow_refuse_value(value, "an object", error);
}

bool flow_to_duration(const FlowValue *value, FlowDuration *duration, FlowError *error)
{
    if (flow_value_kind(value) == FLOW_STRING &&
        flow_duration_parse(flow_string_get(value), duration))
        return true;
    if (flow_value_kind(value) == FLOW_NUMBER)
    {
        double microseconds = flow_number_to_double(value) * FLOW_SECOND;

        if (microseconds >= 0 && microseconds <= FLOW_MAX_DURATION)
        {
            *duration = llround(microseconds);
            return true;
        }
    }
    flow_refuse_value(value, "a duration from zero to 100 years", error);
    return flow_hint(error, "Give seconds as a number, or text such as \"250ms\", \"30s\", "
                            "\"1h 30m\" or \"2 days\".");
}

bool flow_to_time(const FlowValue *value, FlowTime *time, FlowError *error)
{
    if (flow_value_kind(value) == FLOW_STRING && flow_time_parse(flow_string_get(value), time))
        return true;
    flow_refuse_value(value, "a time with its zone", error);
    return flow_hint(error, "Write it like \"2030-01-31T09:00:00Z\" or "
                            "\"2030-01-31 09:00:00+01:00\".");
}

bool flow_to_integer(const FlowValue *value, int64_t lowest, int64_t highest, int64_t *integer,
                     FlowError *error)
{
    char expected[80];

    if (flow_int_get(value, integer) && *integer >= lowest && *integer <= highest)
        return true;
    (void)snprintf(expected, sizeof(expected), "a whole number from %" PRId64 " to %" PRId64,
                   lowest, highest);
    flow_refuse_value(value, expected, error);
    return false;
}

static bool check_length(size_t length, size_t longest, FlowError *error)
{
    if (length == 0)
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "must not be empty");
    if (length > longest)
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "must be at most %zu bytes long, not %zu",
                         longest, length);
    return true;
}

bool flow_to_key(const FlowValue *value, FlowArena *arena, const char **key, FlowError *error)
{
    FlowBuffer text = {0};
    bool ok;

    if (flow_value_kind(value) != FLOW_STRING && flow_value_kind(value) != FLOW_NUMBER)
        return flow_false(flow_refuse_value(value, "a string or a number", error));
    ok = flow_json_write_as_text(&text, value, FLOW_RECORD_LIMITS, error) &&
         check_length(text.length, FLOW_MAX_KEY_BYTES, error);
    if (ok)
        *key = flow_arena_strdup(arena, text.data);
    flow_buffer_free(&text);
    return ok;
}

bool flow_to_name(const FlowValue *value, const char **name, FlowError *error)
{
    *name = flow_string_get(value);
    if (*name == NULL)
        return flow_false(flow_refuse_value(value, "a string", error));
    for (const char *at = *name; *at != '\0'; at++)
        if ((unsigned char)*at < ' ')
            return flow_refuse_value(value, "free of control characters", error);
    return check_length(flow_string_length(value), FLOW_MAX_NAME_BYTES, error);
}

int64_t flow_member_int(const FlowValue *object, const char *key, int64_t absent)
{
    int64_t number;

    return flow_int_get(flow_object_get(object, key), &number) ? number : absent;
}

const char *flow_member_text(const FlowValue *object, const char *key)
{
    return flow_string_get(flow_object_get(object, key));
}

FlowValue *flow_time_new(FlowTime time)
{
    FlowTimeText formatted = flow_time_format(time);

    return flow_string_new(formatted.text);
}

void flow_member_keep(FlowValue *object, const char *key, const FlowValue *value)
{
    if (value != NULL)
        flow_object_set(object, key, flow_value_retain(value));
}

void flow_member_keep_int(FlowValue *object, const char *key, int64_t number)
{
    if (number != 0)
        flow_object_set(object, key, flow_int_new(number));
}

bool flow_check_name(const FlowValue *value, FlowError *error)
{
    const char *name;

    return flow_to_name(value, &name, error);
}

bool flow_check_key(const FlowValue *value, FlowError *error)
{
    FlowArena scratch = {0};
    const char *key;
    bool ok = flow_to_key(value, &scratch, &key, error);

    flow_arena_free(&scratch);
    return ok;
}

int64_t flow_item_int(const FlowValue *list, size_t index)
{
    int64_t number;

    return flow_int_get(flow_list_get(list, index), &number) ? number : 0;
}
