/*
 * JSON text. What is read or written here can be stored by both databases.
 */
#ifndef FLOW_VALUE_JSON_H
#define FLOW_VALUE_JSON_H

#include "base/buffer.h"
#include "base/error.h"
#include "value/value.h"

/* How deep users' values may nest, and the engine's own records, which wrap them. */
#define FLOW_MAX_DEPTH 100
#define FLOW_MAX_RECORD_DEPTH (FLOW_MAX_DEPTH + 16)

typedef struct FlowJsonLimits
{
    size_t bytes; /* of the text, with exponents written out */
    int depth;
} FlowJsonLimits;

#define FLOW_RECORD_LIMITS ((FlowJsonLimits){SIZE_MAX, FLOW_MAX_RECORD_DEPTH})

/*
 * Read RFC 8259 JSON, after a byte-order mark if there is one. Broken text, bad UTF-8 and \u0000
 * are FLOW_ERROR_INVALID_JSON, with the line and column; past a limit is FLOW_ERROR_LIMIT_EXCEEDED.
 */
bool flow_json_parse(const char *text, size_t length, FlowJsonLimits limits, FlowValue **result,
                     FlowError *error);

/* Append `value`, compactly. Stops as soon as it passes a limit, and then appends nothing. */
bool flow_json_write(FlowBuffer *out, const FlowValue *value, FlowJsonLimits limits,
                     FlowError *error);

/* The same with sorted keys: jsonb reorders them, and text must not depend on the host. */
bool flow_json_write_sorted(FlowBuffer *out, const FlowValue *value, FlowJsonLimits limits,
                            FlowError *error);

/* Append `text` as a JSON string. It should hold no NUL: one would become U+FFFD. */
void flow_json_write_string(FlowBuffer *out, const char *text, size_t length);

/* Append `value` as it appears among text: a string as it is, anything else as sorted JSON. */
bool flow_json_write_as_text(FlowBuffer *out, const FlowValue *value, FlowJsonLimits limits,
                             FlowError *error);

/*
 * Add the length of `value` as JSON to `*bytes`, and fail if that passes a limit or if the value
 * does when placed inside `depth` containers. Escapes are not counted, so the cost depends on the
 * number of values and not on the length of strings.
 */
bool flow_json_measure(const FlowValue *value, int depth, FlowJsonLimits limits, size_t *bytes,
                       FlowError *error);

/* Report that a value is past the one limit or the other. Both return false. */
bool flow_json_fail_size(FlowJsonLimits limits, FlowError *error);
bool flow_json_fail_depth(FlowJsonLimits limits, FlowError *error);

#endif
