#include "engine/stack.h"

#include <stdlib.h>

#include "engine/convert.h"
#include "engine/parts.h"
#include "value/number.h"

#define TOP_BYTES 1024
#define PART_BYTES 8192

/* Both a part and a saved top are lists of [part below, its remaining values, value...]. */
#define HEADING 2

bool flow_stack_is_empty(const FlowStack *stack)
{
    return stack->count == 0 && stack->part == 0;
}

void flow_stack_push(FlowStack *stack, FlowValue *value)
{
    if (stack->count == stack->capacity)
    {
        stack->capacity = 2 * stack->capacity + 8;
        stack->top = flow_allocated(realloc(stack->top, stack->capacity * sizeof(FlowValue *)));
    }
    stack->top[stack->count++] = value;
}

static void rest_on(FlowStack *stack, int64_t part, int64_t remaining)
{
    stack->part = part;
    stack->remaining = remaining;
    flow_value_replace(&stack->loaded, NULL);
}

bool flow_stack_pop(FlowRun *run, FlowStack *stack, FlowValue **value, FlowError *error)
{
    if (stack->count > 0)
    {
        *value = stack->top[--stack->count];
        return true;
    }
    if (stack->loaded == NULL && !flow_part_read(run, stack->part, &stack->loaded, error))
        return false;
    *value = flow_value_retain(flow_list_get(stack->loaded, HEADING + (size_t)--stack->remaining));
    if (stack->remaining == 0)
        rest_on(stack, flow_item_int(stack->loaded, 0), flow_item_int(stack->loaded, 1));
    return true;
}

FlowStack flow_stack_copy(const FlowStack *stack)
{
    FlowStack copy = {.part = stack->part, .remaining = stack->remaining};

    for (size_t i = 0; i < stack->count; i++)
        flow_stack_push(&copy, flow_value_retain(stack->top[i]));
    return copy;
}

/* The values of the top from `*next` on, until they weigh `bytes`. */
static FlowValue *new_layer(const FlowStack *stack, size_t *next, size_t bytes)
{
    FlowValue *layer = flow_list_new();

    flow_list_add(layer, flow_int_new(stack->part));
    flow_list_add(layer, flow_int_new(stack->remaining));
    for (size_t weight = 0; *next < stack->count && weight < bytes; ++*next)
    {
        weight += flow_value_weigh(stack->top[*next], bytes);
        flow_list_add(layer, flow_value_retain(stack->top[*next]));
    }
    return layer;
}

static void clear_top(FlowStack *stack)
{
    while (stack->count > 0)
        flow_value_release(stack->top[--stack->count]);
}

static bool sink_top(FlowRun *run, FlowStack *stack, FlowError *error)
{
    for (size_t next = 0; next < stack->count;)
    {
        size_t first = next;
        FlowValue *layer = new_layer(stack, &next, PART_BYTES);
        int64_t part;
        bool ok = flow_part_write(run, layer, &part, error);

        flow_value_release(layer);
        if (!ok)
            return false;
        rest_on(stack, part, (int64_t)(next - first));
    }
    clear_top(stack);
    return true;
}

bool flow_stack_save(FlowRun *run, FlowStack *stack, FlowValue *record, const char *key,
                     FlowError *error)
{
    size_t weight = 0;
    size_t next = 0;

    for (size_t i = 0; i < stack->count && weight < TOP_BYTES; i++)
        weight += flow_value_weigh(stack->top[i], TOP_BYTES);
    if (weight >= TOP_BYTES && !sink_top(run, stack, error))
        return false;
    if (!flow_stack_is_empty(stack))
        flow_object_set(record, key, new_layer(stack, &next, TOP_BYTES));
    return true;
}

FlowStack flow_stack_load(const FlowValue *record, const char *key)
{
    const FlowValue *layer = flow_object_get(record, key);
    FlowStack stack = {.part = flow_item_int(layer, 0), .remaining = flow_item_int(layer, 1)};

    for (size_t i = HEADING; i < flow_list_length(layer); i++)
        flow_stack_push(&stack, flow_value_retain(flow_list_get(layer, i)));
    return stack;
}

void flow_stack_free(FlowStack *stack)
{
    clear_top(stack);
    flow_value_release(stack->loaded);
    free(stack->top);
    *stack = (FlowStack){0};
}
