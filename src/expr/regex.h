/*
 * Regular expressions over UTF-8, with limits on the time and the memory of a search.
 */
#ifndef FLOW_EXPR_REGEX_H
#define FLOW_EXPR_REGEX_H

#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

/* The most steps that one search takes. A step is an item of the pattern, or a byte passed over. */
#define FLOW_REGEX_MAX_STEPS 10000000

/* Whose meaning a pattern has where it differs from PCRE2's, as for $, \s and the dot. */
typedef enum FlowRegexDialect
{
    FLOW_REGEX_RE2,        /* CEL's */
    FLOW_REGEX_ECMASCRIPT, /* JSON Schema's */
} FlowRegexDialect;

typedef struct FlowRegex FlowRegex;

/*
 * The result belongs to `arena`. NULL on failure: FLOW_ERROR_INVALID_ARGUMENT, with a message that
 * does not quote the pattern.
 */
const FlowRegex *flow_regex_compile(FlowArena *arena, const char *pattern, FlowRegexDialect dialect,
                                    FlowError *error);

/* The same, and add to `*steps` the work that is out of proportion to the pattern's length. */
const FlowRegex *flow_regex_compile_counted(FlowArena *arena, const char *pattern,
                                            FlowRegexDialect dialect, uint64_t *steps,
                                            FlowError *error);

/*
 * Does the pattern match anywhere in `text`, which the caller vouches is UTF-8? The steps taken are
 * added to `*steps`, unless that is NULL. A failure is FLOW_ERROR_LIMIT_EXCEEDED.
 */
bool flow_regex_search(const FlowRegex *regex, const char *text, size_t length, bool *found,
                       uint64_t *steps, FlowError *error);

#endif
