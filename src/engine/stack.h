/*
 * A stack of values that outlasts a run, at a cost that does not grow with its height: a loop's
 * coming items and its results, an instance's visits to undo.
 *
 * The bottom lies in parts, each of which says where the one below it ends. Only a light top is in
 * the row of whoever has the stack. A stack starts zeroed.
 */
#ifndef FLOW_ENGINE_STACK_H
#define FLOW_ENGINE_STACK_H

#include "engine/engine.h"

typedef struct FlowStack
{
    int64_t part;      /* the topmost, or 0 */
    int64_t remaining; /* of its values */
    FlowValue *loaded; /* that part, once it has been read */

    FlowValue **top; /* above the parts */
    size_t count;
    size_t capacity;
} FlowStack;

bool flow_stack_is_empty(const FlowStack *stack);

/* Takes over the caller's reference. */
void flow_stack_push(FlowStack *stack, FlowValue *value);

/* The stack must not be empty. */
bool flow_stack_pop(FlowRun *run, FlowStack *stack, FlowValue **value, FlowError *error);

/* A stack that can be popped while `stack` stays as it is. */
FlowStack flow_stack_copy(const FlowStack *stack);

/* Move the top into parts if it is heavy, and set the member `key` of `record` to what is left. */
bool flow_stack_save(FlowRun *run, FlowStack *stack, FlowValue *record, const char *key,
                     FlowError *error);
FlowStack flow_stack_load(const FlowValue *record, const char *key);

/* Leaves it empty. */
void flow_stack_free(FlowStack *stack);

#endif
