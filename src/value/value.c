#include "value/value.h"

#include <json-c/linkhash.h>
#include <limits.h>

#include "value/number.h"
#include "value/private.h"

/* json-c would start each list with room for 32. */
#define FIRST_LIST_CAPACITY 4

/* json-c's functions that add to a container fail only for want of memory. */
static void require_added(int status)
{
    if (status != 0)
        (void)flow_allocated(NULL);
}

FlowKind flow_value_kind(const FlowValue *value)
{
    static const FlowKind kinds[] = {
        [json_type_null] = FLOW_NULL,     [json_type_boolean] = FLOW_BOOL,
        [json_type_double] = FLOW_NUMBER, [json_type_int] = FLOW_NUMBER,
        [json_type_object] = FLOW_OBJECT, [json_type_array] = FLOW_LIST,
        [json_type_string] = FLOW_STRING,
    };

    return kinds[json_object_get_type(as_json(value))];
}

const char *flow_value_describe(const FlowValue *value)
{
    static const char *const descriptions[] = {
        [FLOW_NULL] = "null",       [FLOW_BOOL] = "a boolean", [FLOW_NUMBER] = "a number",
        [FLOW_STRING] = "a string", [FLOW_LIST] = "a list",    [FLOW_OBJECT] = "an object",
    };

    return descriptions[flow_value_kind(value)];
}

FlowValue *flow_value_retain(const FlowValue *value)
{
    return as_value(json_object_get(as_json(value)));
}

void flow_value_release(FlowValue *value)
{
    json_object_put(as_json(value));
}

static void release_kept(void *value)
{
    flow_value_release(value);
}

FlowValue *flow_value_keep(FlowArena *arena, FlowValue *value)
{
    if (value != NULL)
        flow_arena_defer(arena, release_kept, value);
    return value;
}

void flow_value_replace(FlowValue **slot, FlowValue *value)
{
    FlowValue *before = *slot;

    *slot = value;
    flow_value_release(before);
}

static bool strings_equal(const FlowValue *a, const FlowValue *b)
{
    size_t length = flow_string_length(a);

    return length == flow_string_length(b) &&
           memcmp(json_object_get_string(as_json(a)), json_object_get_string(as_json(b)), length) ==
               0;
}

static bool lists_equal(const FlowValue *a, const FlowValue *b)
{
    size_t length = flow_list_length(a);

    if (length != flow_list_length(b))
        return false;
    for (size_t i = 0; i < length; i++)
        if (!flow_value_equal(flow_list_get(a, i), flow_list_get(b, i)))
            return false;
    return true;
}

static bool objects_equal(const FlowValue *a, const FlowValue *b)
{
    FlowValue *other;

    if (flow_object_size(a) != flow_object_size(b))
        return false;
    FLOW_FOREACH_MEMBER (member, a)
        if (!flow_object_find(b, member.key, &other) || !flow_value_equal(member.value, other))
            return false;
    return true;
}

bool flow_value_equal(const FlowValue *a, const FlowValue *b)
{
    FlowKind kind = flow_value_kind(a);

    if (a == b)
        return true;
    if (kind != flow_value_kind(b))
        return false;
    switch (kind)
    {
        case FLOW_NULL:
            break;
        case FLOW_BOOL:
            return flow_bool_get(a) == flow_bool_get(b);
        case FLOW_NUMBER:
            return flow_number_compare(a, b) == 0;
        case FLOW_STRING:
            return strings_equal(a, b);
        case FLOW_LIST:
            return lists_equal(a, b);
        case FLOW_OBJECT:
            return objects_equal(a, b);
    }
    return true;
}

FlowValue *flow_bool_new(bool truth)
{
    return flow_allocated(json_object_new_boolean(truth));
}

bool flow_bool_get(const FlowValue *value)
{
    return flow_value_kind(value) == FLOW_BOOL && json_object_get_boolean(as_json(value));
}

FlowValue *flow_string_new(const char *text)
{
    return text == NULL ? NULL : flow_string_new_sized(text, strlen(text));
}

FlowValue *flow_string_new_sized(const char *text, size_t length)
{
    /* json-c counts in int, so there is no memory for a longer string. */
    return flow_allocated(
        length > INT_MAX ? NULL : json_object_new_string_len(length > 0 ? text : "", (int)length));
}

const char *flow_string_get(const FlowValue *value)
{
    return flow_value_kind(value) == FLOW_STRING ? json_object_get_string(as_json(value)) : NULL;
}

size_t flow_string_length(const FlowValue *value)
{
    return (size_t)json_object_get_string_len(as_json(value));
}

FlowValue *flow_string_new_tagged(const char *text, unsigned tag)
{
    FlowValue *string = flow_string_new_sized(text, strlen(text));

    json_object_set_userdata(as_json(string), (void *)(uintptr_t)tag, NULL);
    return string;
}

unsigned flow_string_tag(const FlowValue *value)
{
    if (flow_value_kind(value) != FLOW_STRING)
        return 0;
    return (unsigned)(uintptr_t)json_object_get_userdata(as_json(value));
}

size_t flow_value_extent(const FlowValue *value)
{
    json_type type = json_object_get_type(as_json(value));

    if (type == json_type_double)
        return strlen(json_object_get_userdata(as_json(value)));
    return type == json_type_string ? flow_string_length(value) : 0;
}

FlowValue *flow_list_new(void)
{
    return flow_allocated(json_object_new_array_ext(FIRST_LIST_CAPACITY));
}

size_t flow_list_length(const FlowValue *list)
{
    return flow_value_kind(list) == FLOW_LIST ? json_object_array_length(as_json(list)) : 0;
}

FlowValue *flow_list_get(const FlowValue *list, size_t index)
{
    if (flow_value_kind(list) != FLOW_LIST)
        return NULL;
    return as_value(json_object_array_get_idx(as_json(list), index));
}

void flow_list_add(FlowValue *list, FlowValue *item)
{
    require_added(json_object_array_add(as_json(list), as_json(item)));
}

FlowValue *flow_object_new(void)
{
    return flow_allocated(json_object_new_object());
}

FlowValue *flow_object_new_copy(const FlowValue *object)
{
    FlowValue *copy = flow_object_new();

    FLOW_FOREACH_MEMBER (member, object)
        require_added(json_object_object_add_ex(as_json(copy), member.key,
                                                json_object_get(as_json(member.value)),
                                                JSON_C_OBJECT_ADD_KEY_IS_NEW));
    return copy;
}

size_t flow_object_size(const FlowValue *object)
{
    if (flow_value_kind(object) != FLOW_OBJECT)
        return 0;
    return (size_t)json_object_object_length(as_json(object));
}

bool flow_object_find(const FlowValue *object, const char *key, FlowValue **member)
{
    json_object *found = NULL;
    bool present = json_object_object_get_ex(as_json(object), key, &found);

    if (member != NULL)
        *member = as_value(found);
    return present;
}

FlowValue *flow_object_get(const FlowValue *object, const char *key)
{
    return as_value(json_object_object_get(as_json(object), key));
}

void flow_object_set(FlowValue *object, const char *key, FlowValue *member)
{
    require_added(json_object_object_add(as_json(object), key, as_json(member)));
}

void flow_object_remove(FlowValue *object, const char *key)
{
    if (flow_value_kind(object) == FLOW_OBJECT)
        json_object_object_del(as_json(object), key);
}

static FlowMember member_at(const struct lh_entry *entry)
{
    if (entry == NULL)
        return (FlowMember){0};
    return (FlowMember){lh_entry_k(entry), lh_entry_v(entry), entry};
}

FlowMember flow_object_first(const FlowValue *object)
{
    const struct lh_table *table = json_object_get_object(as_json(object));

    return member_at(table != NULL ? lh_table_head(table) : NULL);
}

FlowMember flow_object_next(FlowMember member)
{
    return member_at(lh_entry_next(member.position));
}
