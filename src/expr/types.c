#include "expr/types.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expr/temporal.h"
#include "value/number.h"

#define KEY_MARK "\xff"
#define COST_OF_SORTING 8 /* for each key */

/* A container may hold a value in every two bytes of its text, and each has to be visited. */
#define CONTAINER_BYTES_PER_UNIT 3

FlowType flow_type_of(const FlowValue *value)
{
    FlowKind kind = flow_value_kind(value);
    FlowType tag = kind == FLOW_STRING ? flow_string_tag(value) : TYPE_NULL;

    return flow_type_is_temporal(tag) ? tag : (FlowType)kind;
}

const char *flow_type_name(FlowType type)
{
    static const char *const names[] = {
        [TYPE_NULL] = "null_type",
        [TYPE_BOOL] = "bool",
        [TYPE_NUMBER] = "double",
        [TYPE_STRING] = "string",
        [TYPE_LIST] = "list",
        [TYPE_OBJECT] = "map",
        [TYPE_TIMESTAMP] = "google.protobuf.Timestamp",
        [TYPE_DURATION] = "google.protobuf.Duration",
        [TYPE_TYPE] = "type",
    };

    return names[type];
}

const char *flow_type_describe(const FlowValue *value)
{
    FlowType type = flow_type_of(value);

    if (flow_type_is_temporal(type))
        return type == TYPE_TIMESTAMP ? "a timestamp" : "a duration";
    return flow_value_describe(value);
}

const char *flow_key_encode(const FlowValue *key, FlowKeyText room)
{
    FlowType type = flow_type_of(key);
    int64_t number;

    if (type == TYPE_STRING)
        return flow_string_get(key);
    if (type == TYPE_BOOL)
        return flow_bool_get(key) ? KEY_MARK "true" : KEY_MARK "false";
    if (!flow_int_get(key, &number))
        return NULL;
    (void)snprintf(room, sizeof(FlowKeyText), KEY_MARK "%" PRId64, number);
    return room;
}

const char *flow_key_text(const char *name)
{
    return name + (name[0] == KEY_MARK[0]);
}

FlowValue *flow_key_new(const char *name)
{
    const char *text = flow_key_text(name);

    if (text == name)
        return flow_string_new(name);
    if (*text == 't' || *text == 'f')
        return flow_bool_new(*text == 't');
    return flow_int_new(strtoll(text, NULL, 10));
}

/* Keys that are the same as text are told apart by their mark. */
static int compare_members(const void *a, const void *b)
{
    const char *x = ((const FlowMember *)a)->key;
    const char *y = ((const FlowMember *)b)->key;
    int order = strcmp(flow_key_text(x), flow_key_text(y));

    return order != 0 ? order : strcmp(x, y);
}

FlowMember *flow_members_sort(FlowEvaluation *evaluation, const FlowValue *object)
{
    FlowMember *members = flow_alloc(flow_object_size(object) * sizeof(FlowMember));
    size_t count = 0;

    FLOW_FOREACH_MEMBER (member, object)
    {
        evaluation->cost += COST_OF_SORTING + strlen(member.key) / BYTES_PER_UNIT;
        members[count++] = member;
    }
    qsort(members, count, sizeof(FlowMember), compare_members);
    return members;
}

bool flow_value_admit(FlowEvaluation *evaluation, const FlowValue *value, int depth, size_t *bytes)
{
    size_t before = *bytes;
    size_t rate = flow_value_kind(value) == FLOW_STRING ? BYTES_PER_UNIT : CONTAINER_BYTES_PER_UNIT;

    return flow_json_measure(value, depth, evaluation->scope->limits, bytes, evaluation->error) &&
           flow_charge(evaluation, COST_OF_VALUE + (*bytes - before) / rate);
}

static bool contents_equal(FlowEvaluation *evaluation, const FlowValue *a, const FlowValue *b)
{
    size_t length = flow_list_length(a);
    FlowValue *other;

    if (length != flow_list_length(b) || flow_object_size(a) != flow_object_size(b))
        return false;
    for (size_t i = 0; i < length; i++)
        if (!flow_values_equal(evaluation, flow_list_get(a, i), flow_list_get(b, i)))
            return false;
    FLOW_FOREACH_MEMBER (member, a)
    {
        evaluation->cost += 1 + strlen(member.key) / BYTES_PER_UNIT;
        if (!flow_object_find(b, member.key, &other) ||
            !flow_values_equal(evaluation, member.value, other))
            return false;
    }
    return true;
}

bool flow_values_equal(FlowEvaluation *evaluation, const FlowValue *a, const FlowValue *b)
{
    FlowType type = flow_type_of(a);

    evaluation->cost++;
    if (type != flow_type_of(b))
        return false;
    if (type == TYPE_LIST || type == TYPE_OBJECT)
        return a == b || contents_equal(evaluation, a, b);
    evaluation->cost += flow_value_cost(a) + flow_value_cost(b);
    return flow_type_is_temporal(type) ? flow_temporal_compare(a, b) == 0 : flow_value_equal(a, b);
}

static bool is_json(const FlowValue *value)
{
    for (size_t i = 0, length = flow_list_length(value); i < length; i++)
        if (!is_json(flow_list_get(value, i)))
            return false;
    FLOW_FOREACH_MEMBER (member, value)
        if (flow_key_text(member.key) != member.key || !is_json(member.value))
            return false;
    return flow_string_tag(value) == 0;
}

static bool copy_as_json(FlowEvaluation *evaluation, const FlowValue *value, FlowValue **result);

static bool copy_contents(FlowEvaluation *evaluation, const FlowValue *value, FlowValue *copy)
{
    FlowValue *content;

    for (size_t i = 0, length = flow_list_length(value); i < length; i++)
    {
        if (!copy_as_json(evaluation, flow_list_get(value, i), &content))
            return false;
        flow_list_add(copy, content);
    }
    FLOW_FOREACH_MEMBER (member, value)
    {
        if (flow_object_find(copy, flow_key_text(member.key), NULL))
            return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION,
                             "two keys of an object are the same as text");
        if (!copy_as_json(evaluation, member.value, &content))
            return false;
        flow_object_set(copy, flow_key_text(member.key), content);
    }
    return true;
}

static bool copy_as_json(FlowEvaluation *evaluation, const FlowValue *value, FlowValue **result)
{
    FlowKind kind = flow_value_kind(value);
    FlowValue *copy;

    if (kind != FLOW_LIST && kind != FLOW_OBJECT)
    {
        *result = flow_string_tag(value) == 0 ? flow_value_retain(value)
                                              : flow_string_new(flow_string_get(value));
        return true;
    }
    copy = kind == FLOW_LIST ? flow_list_new() : flow_object_new();
    return flow_deliver(
        flow_charge(evaluation, kind == FLOW_LIST ? COST_OF_VALUE : COST_OF_OBJECT) &&
            copy_contents(evaluation, value, copy),
        copy, result);
}

bool flow_value_to_json(FlowEvaluation *evaluation, const FlowValue *value, FlowValue **result)
{
    if (!is_json(value))
        return copy_as_json(evaluation, value, result);
    *result = flow_value_retain(value);
    return true;
}
