#include "base/buffer.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define FIRST_CAPACITY 256

static void reserve(FlowBuffer *buffer, size_t more)
{
    size_t capacity = buffer->capacity > 0 ? buffer->capacity : FIRST_CAPACITY;

    if (buffer->length + more < buffer->capacity)
        return;
    while (capacity <= buffer->length + more)
        capacity *= 2;
    buffer->data = flow_allocated(realloc(buffer->data, capacity));
    buffer->capacity = capacity;
}

void flow_buffer_add(FlowBuffer *buffer, const char *bytes, size_t length)
{
    reserve(buffer, length);
    if (length > 0)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void flow_buffer_add_text(FlowBuffer *buffer, const char *text)
{
    flow_buffer_add(buffer, text, strlen(text));
}

void flow_buffer_add_char(FlowBuffer *buffer, char byte)
{
    reserve(buffer, 1);
    buffer->data[buffer->length++] = byte;
    buffer->data[buffer->length] = '\0';
}

/* Every step of history writes several of these, and printf is slow. */
void flow_buffer_add_int(FlowBuffer *buffer, int64_t number)
{
    char digits[20];
    size_t first = sizeof(digits);
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    do
    {
        digits[--first] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (number < 0)
        digits[--first] = '-';
    flow_buffer_add(buffer, digits + first, sizeof(digits) - first);
}

void flow_buffer_printf(FlowBuffer *buffer, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;
    int length;

    va_start(arguments, format);
    length = vasprintf(&text, format, arguments);
    va_end(arguments);
    flow_buffer_add(buffer, flow_allocated(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

void flow_buffer_add_url_encoded(FlowBuffer *buffer, const char *bytes, size_t length)
{
    /* libcurl refuses long input, and takes a length of zero to mean strlen(). */
    const size_t piece = 65536;

    for (size_t done = 0; done < length; done += piece)
    {
        int count = (int)(length - done < piece ? length - done : piece);
        char *encoded = flow_allocated(curl_easy_escape(NULL, bytes + done, count));

        flow_buffer_add_text(buffer, encoded);
        curl_free(encoded);
    }
}

const char *flow_buffer_text(const FlowBuffer *buffer)
{
    return buffer->data != NULL ? buffer->data : "";
}

void flow_buffer_truncate(FlowBuffer *buffer, size_t length)
{
    if (length >= buffer->length)
        return;
    buffer->length = length;
    buffer->data[length] = '\0';
}

void flow_buffer_free(FlowBuffer *buffer)
{
    free(buffer->data);
    *buffer = (FlowBuffer){0};
}
