/*
 * Writing JSON. json-c's printer is not used: it has no limit on size or depth, and since subtrees
 * are shared, a value that is small in memory can be enormous as text.
 */
#include "value/json.h"

#include <stdlib.h>

#include "value/private.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

typedef struct Writer
{
    FlowBuffer *out;
    size_t start; /* the length of `out` before this value */
    FlowJsonLimits limits;
    bool sorted;
    int depth;
    FlowError *error;
} Writer;

static bool write_value(Writer *writer, const FlowValue *value);

static void add_escape(FlowBuffer *out, unsigned char byte)
{
    static const char letters[] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                   ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    static const char hex[] = "0123456789abcdef";

    if (byte == '\0')
        flow_buffer_add_text(out, REPLACEMENT_CHARACTER);
    else if (letters[byte] != 0)
        flow_buffer_add(out, (char[]){'\\', letters[byte]}, 2);
    else
        flow_buffer_add(out, (char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6);
}

/* Returns false if a NUL had to be replaced. */
static bool add_quoted(FlowBuffer *out, const char *text, size_t length)
{
    const char *end = text + length;
    bool faithful = true;
    bool ascii;

    flow_buffer_add_char(out, '"');
    while (text < end)
    {
        const char *special = skip_plain(text, end, &ascii);

        flow_buffer_add(out, text, (size_t)(special - text));
        if (special == end)
            break;
        faithful = faithful && *special != '\0';
        add_escape(out, (unsigned char)*special);
        text = special + 1;
    }
    flow_buffer_add_char(out, '"');
    return faithful;
}

void flow_json_write_string(FlowBuffer *out, const char *text, size_t length)
{
    add_quoted(out, text, length);
}

static bool fail_nul(FlowError *error)
{
    return flow_fail(error, FLOW_ERROR_INVALID_JSON, "a string with \\u0000 cannot be stored");
}

static bool check_room(const Writer *writer, size_t more)
{
    return writer->out->length - writer->start + more <= writer->limits.bytes ||
           flow_json_fail_size(writer->limits, writer->error);
}

static bool write_text(Writer *writer, const char *text)
{
    flow_buffer_add_text(writer->out, text);
    return check_room(writer, 0);
}

static bool write_char(Writer *writer, char byte)
{
    flow_buffer_add_char(writer->out, byte);
    return check_room(writer, 0);
}

static bool write_string(Writer *writer, const char *text, size_t length)
{
    return check_room(writer, length) &&
           (add_quoted(writer->out, text, length) || fail_nul(writer->error)) &&
           check_room(writer, 0);
}

static bool write_items(Writer *writer, const FlowValue *list)
{
    size_t length = flow_list_length(list);

    for (size_t i = 0; i < length; i++)
        if ((i > 0 && !write_char(writer, ',')) || !write_value(writer, flow_list_get(list, i)))
            return false;
    return true;
}

static bool write_member(Writer *writer, const FlowMember *member, size_t index)
{
    return (index == 0 || write_char(writer, ',')) &&
           write_string(writer, member->key, strlen(member->key)) && write_char(writer, ':') &&
           write_value(writer, member->value);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const FlowMember *)a)->key, ((const FlowMember *)b)->key);
}

static bool write_members_sorted(Writer *writer, const FlowValue *object)
{
    FlowMember *members = flow_alloc(flow_object_size(object) * sizeof(FlowMember));
    size_t count = 0;
    bool ok = true;

    FLOW_FOREACH_MEMBER (member, object)
        members[count++] = member;
    qsort(members, count, sizeof(FlowMember), compare_keys);
    for (size_t i = 0; ok && i < count; i++)
        ok = write_member(writer, &members[i], i);
    free(members);
    return ok;
}

static bool write_members(Writer *writer, const FlowValue *object)
{
    size_t index = 0;

    if (writer->sorted)
        return write_members_sorted(writer, object);
    FLOW_FOREACH_MEMBER (member, object)
        if (!write_member(writer, &member, index++))
            return false;
    return true;
}

static bool open_container(Writer *writer, char bracket)
{
    if (++writer->depth > writer->limits.depth)
        return flow_json_fail_depth(writer->limits, writer->error);
    return write_char(writer, bracket);
}

static bool close_container(Writer *writer, char bracket)
{
    writer->depth--;
    return write_char(writer, bracket);
}

static bool write_value(Writer *writer, const FlowValue *value)
{
    FlowIntText room;

    switch (flow_value_kind(value))
    {
        case FLOW_NULL:
            break;
        case FLOW_BOOL:
            return write_text(writer, flow_bool_get(value) ? "true" : "false");
        case FLOW_NUMBER:
            return write_text(writer, flow_number_text(value, room));
        case FLOW_STRING:
            return write_string(writer, flow_string_get(value), flow_string_length(value));
        case FLOW_LIST:
            return open_container(writer, '[') && write_items(writer, value) &&
                   close_container(writer, ']');
        case FLOW_OBJECT:
            return open_container(writer, '{') && write_members(writer, value) &&
                   close_container(writer, '}');
    }
    return write_text(writer, "null");
}

static bool write_all_or_nothing(Writer *writer, const FlowValue *value)
{
    writer->start = writer->out->length;
    if (write_value(writer, value))
        return true;
    flow_buffer_truncate(writer->out, writer->start);
    return false;
}

bool flow_json_write(FlowBuffer *out, const FlowValue *value, FlowJsonLimits limits,
                     FlowError *error)
{
    return write_all_or_nothing(&(Writer){.out = out, .limits = limits, .error = error}, value);
}

bool flow_json_write_sorted(FlowBuffer *out, const FlowValue *value, FlowJsonLimits limits,
                            FlowError *error)
{
    Writer writer = {.out = out, .limits = limits, .sorted = true, .error = error};

    return write_all_or_nothing(&writer, value);
}

bool flow_json_write_as_text(FlowBuffer *out, const FlowValue *value, FlowJsonLimits limits,
                             FlowError *error)
{
    const char *text = flow_string_get(value);
    size_t length = flow_string_length(value);

    if (text == NULL)
        return flow_json_write_sorted(out, value, limits, error);
    if (length > limits.bytes)
        return flow_json_fail_size(limits, error);
    if (memchr(text, '\0', length) != NULL)
        return fail_nul(error);
    flow_buffer_add(out, text, length);
    return true;
}
