/*
 * Between HTTP's bytes and JSON values, for requests and responses alike.
 */
#ifndef FLOW_NODES_HTTP_MESSAGE_H
#define FLOW_NODES_HTTP_MESSAGE_H

#include "net/net.h"
#include "value/json.h"

/* The value of the header `name`, in any case, or NULL. */
const char *flow_http_header(const FlowHttpContent *content, const char *name);

/* Is this Content-Type, which may be NULL, one of JSON's? */
bool flow_http_type_is_json(const char *type);

/* An object of headers; the values of a repeated one are joined with commas. */
FlowValue *flow_http_headers_new(const FlowHttpContent *content);

/* Add to an object of query or form fields; the values of a repeated one make a list. */
bool flow_http_add_field(FlowValue *fields, const char *name, const char *value, FlowError *error);

/* Add the fields of "a=1&b=2". */
bool flow_http_parse_fields(FlowValue *fields, const char *text, FlowError *error);

/* The other way round. Nulls are left out, and a list repeats its field. */
bool flow_http_write_fields(FlowBuffer *out, const FlowValue *fields, FlowError *error);

/* The body as a string, from the charset that its type names, or else from UTF-8. */
bool flow_http_body_text(const FlowHttpContent *content, FlowValue **text, FlowError *error);

/* What that text means by the content's type: JSON, form fields or itself. Null if it is empty. */
bool flow_http_body_value(const FlowHttpContent *content, const FlowValue *text,
                          FlowJsonLimits limits, FlowValue **value, FlowError *error);

/* Turn an object into headers, in `arena`, leaving room for `spare` more. Nulls are left out. */
bool flow_http_make_headers(FlowArena *arena, const FlowValue *object, size_t spare,
                            FlowHeader **headers, size_t *count, FlowError *error);

#endif
