/*
 * Headers and bodies: what may be sent, and room for what is received. That room grows on the
 * network thread, where running out of memory must fail one transfer only: so it is not a
 * FlowBuffer, and adding to it can return false.
 */
#ifndef FLOW_NET_CONTENT_H
#define FLOW_NET_CONTENT_H

#include "net/net.h"

/* Is this a method or a header's name? */
bool flow_http_is_token(const char *text, size_t length);

/* Is this free of control characters, but for tabs? */
bool flow_http_is_header_value(const char *text);

/* Does this header say where the body ends? Only the libraries may write those. */
bool flow_http_is_framing_header(const char *name);

/* The value of the first header called `name`, in any case, or NULL. */
const char *flow_http_find_header(const FlowHttpContent *content, const char *name);

/* Names with values. The list starts zeroed and owns its text. */
typedef struct FlowFields
{
    FlowHeader *items;
    size_t count;
    size_t capacity;
} FlowFields;

bool flow_fields_add(FlowFields *fields, const char *name, const char *value);
void flow_fields_free(FlowFields *fields);

/* A response or a call as it arrives. It starts zeroed. */
typedef struct FlowReceived
{
    FlowFields headers;
    char *body;
    size_t body_length;
    size_t body_capacity;
} FlowReceived;

/* Lowers the name and trims the value. */
bool flow_received_add_header(FlowReceived *received, const char *name, size_t name_length,
                              const char *value, size_t value_length);

/* Add a folded line to the last header's value. */
bool flow_received_continue_header(FlowReceived *received, const char *line, size_t length);

bool flow_received_add_body(FlowReceived *received, const char *bytes, size_t length);

/* A view, valid until `received` changes. */
FlowHttpContent flow_received_content(const FlowReceived *received);

/* Leaves `received` empty and ready for use. */
void flow_received_free(FlowReceived *received);

#endif
