#include "net/content.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* <ctype.h> follows the host's locale, and HTTP does not. */
static char to_lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static bool is_token_character(char byte)
{
    return (to_lower(byte) >= 'a' && to_lower(byte) <= 'z') ||
           (byte != '\0' && strchr("-0123456789!#$%&'*+.^_`|~", byte) != NULL);
}

bool flow_http_is_token(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!is_token_character(text[i]))
            return false;
    return length > 0;
}

bool flow_http_is_header_value(const char *text)
{
    for (; *text != '\0'; text++)
        if (((unsigned char)*text < ' ' && *text != '\t') || *text == '\x7f')
            return false;
    return true;
}

bool flow_http_is_framing_header(const char *name)
{
    return strcasecmp(name, "content-length") == 0 || strcasecmp(name, "transfer-encoding") == 0;
}

const char *flow_http_find_header(const FlowHttpContent *content, const char *name)
{
    for (size_t i = 0; i < content->header_count; i++)
        if (strcasecmp(content->headers[i].name, name) == 0)
            return content->headers[i].value;
    return NULL;
}

static bool make_room_for_field(FlowFields *fields)
{
    size_t capacity = fields->capacity > 0 ? 2 * fields->capacity : 16;
    FlowHeader *items;

    if (fields->count < fields->capacity)
        return true;
    items = reallocarray(fields->items, capacity, sizeof(FlowHeader));
    if (items == NULL)
        return false;
    fields->items = items;
    fields->capacity = capacity;
    return true;
}

/* Takes over `name` and `value`. Either is NULL if it could not be allocated. */
static bool adopt_field(FlowFields *fields, char *name, char *value)
{
    if (name == NULL || value == NULL || !make_room_for_field(fields))
    {
        free(name);
        free(value);
        return false;
    }
    fields->items[fields->count++] = (FlowHeader){name, value};
    return true;
}

bool flow_fields_add(FlowFields *fields, const char *name, const char *value)
{
    return adopt_field(fields, strdup(name), strdup(value));
}

void flow_fields_free(FlowFields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
    {
        free((char *)fields->items[i].name);
        free((char *)fields->items[i].value);
    }
    free(fields->items);
    *fields = (FlowFields){0};
}

static char *copy_lowered(const char *text, size_t length)
{
    char *copy = strndup(text, length);

    for (size_t i = 0; copy != NULL && copy[i] != '\0'; i++)
        copy[i] = to_lower(copy[i]);
    return copy;
}

static char *copy_trimmed(const char *text, size_t length)
{
    const char *end = text + length;

    while (text < end && is_space(*text))
        text++;
    while (text < end && is_space(end[-1]))
        end--;
    return strndup(text, (size_t)(end - text));
}

bool flow_received_add_header(FlowReceived *received, const char *name, size_t name_length,
                              const char *value, size_t value_length)
{
    return adopt_field(&received->headers, copy_lowered(name, name_length),
                       copy_trimmed(value, value_length));
}

bool flow_received_continue_header(FlowReceived *received, const char *line, size_t length)
{
    FlowHeader *last;
    char *more;
    char *joined;
    bool added;

    if (received->headers.count == 0)
        return true;
    last = &received->headers.items[received->headers.count - 1];
    more = copy_trimmed(line, length);
    added = more != NULL && asprintf(&joined, "%s %s", last->value, more) >= 0;
    free(more);
    if (added)
    {
        free((char *)last->value);
        last->value = joined;
    }
    return added;
}

bool flow_received_add_body(FlowReceived *received, const char *bytes, size_t length)
{
    size_t needed = received->body_length + length + 1;

    if (length == 0)
        return true;
    if (needed > received->body_capacity)
    {
        size_t capacity = needed + received->body_length / 2;
        char *body = realloc(received->body, capacity);

        if (body == NULL)
            return false;
        received->body = body;
        received->body_capacity = capacity;
    }
    memcpy(received->body + received->body_length, bytes, length);
    received->body_length += length;
    received->body[received->body_length] = '\0';
    return true;
}

FlowHttpContent flow_received_content(const FlowReceived *received)
{
    return (FlowHttpContent){.headers = received->headers.items,
                             .header_count = received->headers.count,
                             .body = received->body,
                             .body_length = received->body_length};
}

void flow_received_free(FlowReceived *received)
{
    flow_fields_free(&received->headers);
    free(received->body);
    *received = (FlowReceived){0};
}
