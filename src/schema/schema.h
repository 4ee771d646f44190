/*
 * JSON Schema 2020-12, compiled once and checked many times. See docs/schemas.md.
 */
#ifndef FLOW_SCHEMA_SCHEMA_H
#define FLOW_SCHEMA_SCHEMA_H

#include "base/error.h"
#include "value/value.h"

#define FLOW_SCHEMA_MAX_PROBLEMS 100

typedef struct FlowSchema FlowSchema;

/*
 * The result lives in `arena`, which keeps a reference to `schema`. NULL for a schema that cannot
 * be honoured in full: FLOW_ERROR_INVALID_DOCUMENT, naming the place as in "#/properties/qty/type".
 */
const FlowSchema *flow_schema_compile(FlowArena *arena, const FlowValue *schema, FlowError *error);

/*
 * Set `*problems` to NULL if `value` is valid. Otherwise give the caller a list of {path, message},
 * one for each bad path and sorted by it. A path reads like "items[2].qty", and is empty for the
 * value itself; a message reads on from it, like "must be at least 1", and never quotes the value.
 *
 * Fails only if a limit on the cost is passed before the answer is known:
 * FLOW_ERROR_LIMIT_EXCEEDED, with `*problems` NULL.
 */
bool flow_schema_check(const FlowSchema *schema, const FlowValue *value, FlowValue **problems,
                       FlowError *error);

#endif
