/*
 * What CEL has beyond JSON, carried in JSON's values for as long as an evaluation lasts.
 *
 * A timestamp, a duration or a type is a string tagged with its FlowType. A key that is a whole
 * number or a boolean is its text, after a byte that UTF-8 never holds. None of these may outlive
 * the evaluation: storing a value would lose them, and a flow must behave the same whether or not
 * it was stored between two nodes. flow_value_to_json() removes them.
 */
#ifndef FLOW_EXPR_TYPES_H
#define FLOW_EXPR_TYPES_H

#include "expr/eval.h"

typedef enum FlowType
{
    TYPE_NULL = FLOW_NULL,
    TYPE_BOOL = FLOW_BOOL,
    TYPE_NUMBER = FLOW_NUMBER,
    TYPE_STRING = FLOW_STRING,
    TYPE_LIST = FLOW_LIST,
    TYPE_OBJECT = FLOW_OBJECT,
    TYPE_TIMESTAMP,
    TYPE_DURATION,
    TYPE_TYPE, /* only a tag: to all but type(), a type is the string that names it */
} FlowType;

FlowType flow_type_of(const FlowValue *value);

static inline bool flow_type_is_temporal(FlowType type)
{
    return type == TYPE_TIMESTAMP || type == TYPE_DURATION;
}

/* As type() gives it. */
const char *flow_type_name(FlowType type);

/* For messages, as flow_value_describe(). */
const char *flow_type_describe(const FlowValue *value);

typedef char FlowKeyText[24];

#define FLOW_BAD_KEY "a key must be a string, a whole number or a boolean, not %s"

/* The name under which an object holds `key`, lent by it or by `room`; NULL if it cannot be one. */
const char *flow_key_encode(const FlowValue *key, FlowKeyText room);

/* The other way, as a new value; and as the text that JSON has for it. */
FlowValue *flow_key_new(const char *name);
const char *flow_key_text(const char *name);

/*
 * An object's members in the order of their keys: jsonb reorders them, and a result must not depend
 * on the host. Adds to the cost. The caller calls free().
 */
FlowMember *flow_members_sort(FlowEvaluation *evaluation, const FlowValue *object);

/* The cost of working on a value, but not on what it contains. */
static inline uint64_t flow_value_cost(const FlowValue *value)
{
    size_t extent = flow_value_extent(value);

    if (extent == 0)
        return 0;
    return extent / BYTES_PER_UNIT + (flow_value_kind(value) == FLOW_NUMBER ? COST_OF_DECIMAL : 0);
}

/* flow_json_measure() against the scope's limits, and charged for. */
bool flow_value_admit(FlowEvaluation *evaluation, const FlowValue *value, int depth, size_t *bytes);

/* Adds to the cost, and leaves it to the caller to check that. */
bool flow_values_equal(FlowEvaluation *evaluation, const FlowValue *a, const FlowValue *b);

/* Fails if two keys of an object, such as 1 and '1', become the same. */
bool flow_value_to_json(FlowEvaluation *evaluation, const FlowValue *value, FlowValue **result);

#endif
