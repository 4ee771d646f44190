/*
 * Text. Inside the engine it is UTF-8 without NUL, which is what both databases can store.
 */
#ifndef FLOW_BASE_TEXT_H
#define FLOW_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Is this UTF-8 without NUL? */
bool flow_text_is_valid(const char *bytes, size_t length);

/* Replace each byte that is not part of a UTF-8 character with '?'. For messages, never data. */
void flow_text_mend(char *text);

/* The position of `text` in a list that ends in NULL, or -1. */
int flow_text_index(const char *const *list, const char *text);

/* Looks for the name that a user most likely meant. Start with only `typed` set. */
typedef struct FlowNearest
{
    const char *typed;
    const char *name; /* the best so far, borrowed; NULL before the first */
    size_t distance;
} FlowNearest;

void flow_nearest_consider(FlowNearest *nearest, const char *name);
void flow_nearest_consider_all(FlowNearest *nearest, const char *const *list);

#endif
