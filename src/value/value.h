/*
 * JSON values. Only this module knows that they are json-c's.
 *
 * JSON null is the NULL pointer, and every function accepts it. Values are counted references: a
 * function called "new", and any `FlowValue **result`, gives the caller one to release; everything
 * else lends. A value is never changed once a second reference to it exists, so subtrees are shared
 * freely. No value is used by two threads.
 */
#ifndef FLOW_VALUE_VALUE_H
#define FLOW_VALUE_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

typedef struct FlowValue FlowValue;

typedef enum FlowKind
{
    FLOW_NULL,
    FLOW_BOOL,
    FLOW_NUMBER,
    FLOW_STRING,
    FLOW_LIST,
    FLOW_OBJECT,
} FlowKind;

FlowKind flow_value_kind(const FlowValue *value);

/* For messages: "null", "a boolean", "a number", "a string", "a list" or "an object". */
const char *flow_value_describe(const FlowValue *value);

FlowValue *flow_value_retain(const FlowValue *value);
void flow_value_release(FlowValue *value);

/* Hand the caller's reference to `arena`, and return the value. */
FlowValue *flow_value_keep(FlowArena *arena, FlowValue *value);

/* Release what `*slot` holds and put the caller's reference to `value` there. */
void flow_value_replace(FlowValue **slot, FlowValue *value);

/* Numbers are equal by value, and objects whatever the order of their keys. */
bool flow_value_equal(const FlowValue *a, const FlowValue *b);

/* Equal values have equal hashes. Adds to `*cost` one for each value and each 16 bytes read. */
uint64_t flow_value_hash(const FlowValue *value, size_t *cost);

FlowValue *flow_bool_new(bool truth);

/* False for everything but true. */
bool flow_bool_get(const FlowValue *value);

/* The caller vouches that the text is UTF-8. flow_string_new(NULL) is null. */
FlowValue *flow_string_new(const char *text);
FlowValue *flow_string_new_sized(const char *text, size_t length);

/* NULL and 0 for everything but a string. */
const char *flow_string_get(const FlowValue *value);
size_t flow_string_length(const FlowValue *value);

/*
 * A tag tells the one who made a string what it stands for, such as a time. Nothing in this module
 * looks at it. It is 0 for every other value.
 */
FlowValue *flow_string_new_tagged(const char *text, unsigned tag);
unsigned flow_string_tag(const FlowValue *value);

/* The bytes in a string, or in a number that is no plain int64. 0 for everything else. */
size_t flow_value_extent(const FlowValue *value);

FlowValue *flow_list_new(void);

/* 0 for everything but a list. */
size_t flow_list_length(const FlowValue *list);

/* Null past the end, and for everything but a list. */
FlowValue *flow_list_get(const FlowValue *list, size_t index);

/* Takes over the caller's reference to `item`. */
void flow_list_add(FlowValue *list, FlowValue *item);

FlowValue *flow_object_new(void);

/* A new object that shares the members of `object`; empty if that is no object. */
FlowValue *flow_object_new_copy(const FlowValue *object);

/* The readers treat everything but an object as an empty one. `member` may be NULL. */
size_t flow_object_size(const FlowValue *object);
bool flow_object_find(const FlowValue *object, const char *key, FlowValue **member);
FlowValue *flow_object_get(const FlowValue *object, const char *key);

/* Takes over the caller's reference to `member`, and copies `key`. */
void flow_object_set(FlowValue *object, const char *key, FlowValue *member);
void flow_object_remove(FlowValue *object, const char *key);

typedef struct FlowMember
{
    const char *key; /* NULL after the last */
    FlowValue *value;
    const void *position;
} FlowMember;

FlowMember flow_object_first(const FlowValue *object);
FlowMember flow_object_next(FlowMember member);

#define FLOW_FOREACH_MEMBER(member, object)                                                        \
    for (FlowMember member = flow_object_first(object); (member).key != NULL;                      \
         (member) = flow_object_next(member))

#endif
