#include "nodes/http_message.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <uniconv.h>

#include "base/text.h"

const char *flow_http_header(const FlowHttpContent *content, const char *name)
{
    for (size_t i = 0; i < content->header_count; i++)
        if (strcasecmp(content->headers[i].name, name) == 0)
            return content->headers[i].value;
    return NULL;
}

/* Does the type, without its parameters, end in `suffix`? */
static bool type_ends_in(const char *type, const char *suffix)
{
    size_t length = type != NULL ? strcspn(type, "; \t") : 0;

    return length >= strlen(suffix) &&
           strncasecmp(type + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

bool flow_http_type_is_json(const char *type)
{
    return type_ends_in(type, "/json") || type_ends_in(type, "+json");
}

FlowValue *flow_http_headers_new(const FlowHttpContent *content)
{
    FlowValue *headers = flow_object_new();
    FlowBuffer text = {0};

    for (size_t i = 0; i < content->header_count; i++)
    {
        const char *earlier = flow_string_get(flow_object_get(headers, content->headers[i].name));

        if (!flow_text_is_valid(content->headers[i].name, strlen(content->headers[i].name)))
            continue;
        flow_buffer_truncate(&text, 0);
        if (earlier != NULL)
            flow_buffer_printf(&text, "%s, ", earlier);
        flow_buffer_add_text(&text, content->headers[i].value);
        flow_text_mend(text.data);
        flow_object_set(headers, content->headers[i].name, flow_string_new(text.data));
    }
    flow_buffer_free(&text);
    return headers;
}

bool flow_http_add_field(FlowValue *fields, const char *name, const char *value, FlowError *error)
{
    FlowValue *earlier = flow_object_get(fields, name);

    if (!flow_text_is_valid(name, strlen(name)) || !flow_text_is_valid(value, strlen(value)))
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "the field \"%.80s\" is not UTF-8", name);
    if (earlier == NULL)
    {
        flow_object_set(fields, name, flow_string_new(value));
        return true;
    }
    if (flow_value_kind(earlier) != FLOW_LIST)
    {
        FlowValue *list = flow_list_new();

        flow_list_add(list, flow_value_retain(earlier));
        flow_object_set(fields, name, earlier = list);
    }
    flow_list_add(earlier, flow_string_new(value));
    return true;
}

/* Decode in place. False if that gives a NUL. */
static bool decode(char *text)
{
    int length;
    char *decoded;

    for (char *plus = strchr(text, '+'); plus != NULL; plus = strchr(plus, '+'))
        *plus = ' ';
    decoded = flow_allocated(curl_easy_unescape(NULL, text, 0, &length));
    memcpy(text, decoded, (size_t)length + 1);
    curl_free(decoded);
    return strlen(text) == (size_t)length;
}

bool flow_http_parse_fields(FlowValue *fields, const char *text, FlowError *error)
{
    char *copy = flow_strdup(text);
    char *rest = copy;
    char *value;
    bool ok = true;

    while (ok && (value = strsep(&rest, "&")) != NULL)
    {
        char *name = strsep(&value, "=");

        if (!decode(name) || (value != NULL && !decode(value)))
            ok = flow_fail(error, FLOW_ERROR_INVALID_VALUE, "a field holds a NUL");
        else if (*name != '\0' || value != NULL)
            ok = flow_http_add_field(fields, name, value != NULL ? value : "", error);
    }
    free(copy);
    return ok;
}

static bool write_field(FlowBuffer *out, const char *name, const FlowValue *value, FlowError *error)
{
    FlowBuffer text = {0};
    bool ok = flow_json_write_as_text(&text, value, FLOW_RECORD_LIMITS, error);

    if (ok && value != NULL)
    {
        if (out->length > 0)
            flow_buffer_add_char(out, '&');
        flow_buffer_add_url_encoded(out, name, strlen(name));
        flow_buffer_add_char(out, '=');
        flow_buffer_add_url_encoded(out, text.data, text.length);
    }
    flow_buffer_free(&text);
    return ok;
}

bool flow_http_write_fields(FlowBuffer *out, const FlowValue *fields, FlowError *error)
{
    FLOW_FOREACH_MEMBER (field, fields)
    {
        if (flow_value_kind(field.value) != FLOW_LIST &&
            !write_field(out, field.key, field.value, error))
            return false;
        for (size_t i = 0; i < flow_list_length(field.value); i++)
            if (!write_field(out, field.key, flow_list_get(field.value, i), error))
                return false;
    }
    return true;
}

/* The caller frees it. */
static char *find_charset(const char *type)
{
    const char *name = type != NULL ? strcasestr(type, "charset=") : NULL;

    if (name == NULL)
        return flow_strdup("UTF-8");
    name += strlen("charset=");
    name += *name == '"';
    return flow_allocated(strndup(name, strcspn(name, "\";/ \t")));
}

bool flow_http_body_text(const FlowHttpContent *content, FlowValue **text, FlowError *error)
{
    char *charset =
        find_charset(content->is_decoded ? NULL : flow_http_header(content, "content-type"));
    size_t length = 0;
    char *converted = (char *)u8_conv_from_encoding(charset, iconveh_error,
                                                    content->body != NULL ? content->body : "",
                                                    content->body_length, NULL, NULL, &length);
    bool ok =
        content->body_length == 0 || (converted != NULL && memchr(converted, '\0', length) == NULL);

    *text = ok ? flow_string_new_sized(length > 0 ? converted : "", length) : NULL;
    if (!ok)
        flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "the body is not %.40s text without NUL",
                       charset);
    free(converted);
    free(charset);
    return ok;
}

bool flow_http_body_value(const FlowHttpContent *content, const FlowValue *text,
                          FlowJsonLimits limits, FlowValue **value, FlowError *error)
{
    const char *type = flow_http_header(content, "content-type");

    *value = NULL;
    if (flow_string_length(text) == 0)
        return true;
    if (flow_http_type_is_json(type))
        return flow_json_parse(flow_string_get(text), flow_string_length(text), limits, value,
                               error) ||
               flow_context(error, "the body, whose type is JSON");
    if (!type_ends_in(type, "application/x-www-form-urlencoded"))
    {
        *value = flow_value_retain(text);
        return true;
    }
    *value = flow_object_new();
    if (flow_http_parse_fields(*value, flow_string_get(text), error))
        return true;
    flow_value_replace(value, NULL);
    return false;
}

bool flow_http_make_headers(FlowArena *arena, const FlowValue *object, size_t spare,
                            FlowHeader **headers, size_t *count, FlowError *error)
{
    FlowBuffer text = {0};
    bool ok = true;

    *headers = flow_arena_alloc(arena, (flow_object_size(object) + spare) * sizeof(FlowHeader));
    *count = 0;
    FLOW_FOREACH_MEMBER (header, object)
    {
        flow_buffer_truncate(&text, 0);
        ok = ok && flow_json_write_as_text(&text, header.value, FLOW_RECORD_LIMITS, error);
        if (ok && header.value != NULL)
            (*headers)[(*count)++] = (FlowHeader){
                flow_arena_strdup(arena, header.key),
                flow_arena_strdup(arena, flow_buffer_text(&text)),
            };
    }
    flow_buffer_free(&text);
    return ok;
}
