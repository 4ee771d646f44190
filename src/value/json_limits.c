/*
 * The limits on a value's size and depth.
 */
#include "value/json.h"

#include "value/private.h"

bool flow_json_fail_size(FlowJsonLimits limits, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_LIMIT_EXCEEDED, "a value is larger than %zu bytes",
                   limits.bytes);
    return flow_hint(error, "Make it smaller, or raise the setting max_value_bytes.");
}

bool flow_json_fail_depth(FlowJsonLimits limits, FlowError *error)
{
    return flow_fail(error, FLOW_ERROR_LIMIT_EXCEEDED, "a value is nested more than %d levels deep",
                     limits.depth);
}

/* The length of a value's text, but for escapes and for what a container holds. */
static size_t own_length(const FlowValue *value, FlowKind kind)
{
    FlowIntText room;

    switch (kind)
    {
        case FLOW_NULL:
            return strlen("null");
        case FLOW_BOOL:
            return flow_bool_get(value) ? strlen("true") : strlen("false");
        case FLOW_NUMBER:
            return strlen(flow_number_text(value, room));
        case FLOW_STRING:
            return flow_string_length(value) + strlen("\"\"");
        case FLOW_LIST:
        case FLOW_OBJECT:
            break;
    }
    return strlen("[]");
}

bool flow_json_measure(const FlowValue *value, int depth, FlowJsonLimits limits, size_t *bytes,
                       FlowError *error)
{
    FlowKind kind = flow_value_kind(value);
    size_t count = 0;

    *bytes += own_length(value, kind);
    if (*bytes > limits.bytes)
        return flow_json_fail_size(limits, error);
    if (kind != FLOW_LIST && kind != FLOW_OBJECT)
        return true;
    if (depth >= limits.depth)
        return flow_json_fail_depth(limits, error);
    for (size_t length = flow_list_length(value); count < length; count++)
    {
        *bytes += count > 0;
        if (!flow_json_measure(flow_list_get(value, count), depth + 1, limits, bytes, error))
            return false;
    }
    FLOW_FOREACH_MEMBER (member, value)
    {
        *bytes += (count++ > 0) + strlen(member.key) + strlen("\"\":");
        if (!flow_json_measure(member.value, depth + 1, limits, bytes, error))
            return false;
    }
    return true;
}
