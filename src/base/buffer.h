/*
 * A growing run of bytes. It starts zeroed, and always ends in a NUL that `length` does not count.
 */
#ifndef FLOW_BASE_BUFFER_H
#define FLOW_BASE_BUFFER_H

#include <stddef.h>
#include <stdint.h>

typedef struct FlowBuffer
{
    char *data; /* NULL until something is added */
    size_t length;
    size_t capacity;
} FlowBuffer;

void flow_buffer_add(FlowBuffer *buffer, const char *bytes, size_t length);
void flow_buffer_add_text(FlowBuffer *buffer, const char *text);
void flow_buffer_add_char(FlowBuffer *buffer, char byte);
void flow_buffer_add_int(FlowBuffer *buffer, int64_t number);
void flow_buffer_printf(FlowBuffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Add `bytes` with all but RFC 3986's unreserved characters percent-encoded. */
void flow_buffer_add_url_encoded(FlowBuffer *buffer, const char *bytes, size_t length);

/* The contents; "" for a buffer that was never added to. */
const char *flow_buffer_text(const FlowBuffer *buffer);

void flow_buffer_truncate(FlowBuffer *buffer, size_t length);

/* Leaves the buffer empty and ready for use. */
void flow_buffer_free(FlowBuffer *buffer);

#endif
