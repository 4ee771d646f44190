/*
 * What the tests of values and expressions share: going between JSON text and values.
 */
#ifndef FLOW_TEST_VALUE_H
#define FLOW_TEST_VALUE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "value/json.h"

static inline FlowValue *json(const char *text)
{
    FlowValue *value;
    FlowError error;

    if (!flow_json_parse(text, strlen(text), FLOW_RECORD_LIMITS, &value, &error))
        fail_msg("%s: %s", text, error.message);
    return value;
}

/* Releases `value`. `label` says which case this is. */
static inline void assert_json(const char *label, FlowValue *value, const char *expected)
{
    FlowBuffer text = {0};
    FlowError error;

    assert_true(flow_json_write(&text, value, FLOW_RECORD_LIMITS, &error));
    if (strcmp(text.data, expected) != 0)
        fail_msg("%s: got %s, expected %s", label, text.data, expected);
    flow_buffer_free(&text);
    flow_value_release(value);
}

static inline void assert_failed(const char *label, bool ok, const FlowError *error,
                                 FlowErrorCode code, const char *part)
{
    if (ok)
        fail_msg("%.200s: succeeded, expected \"%s\"", label, part);
    if (error->code != code || strstr(error->message, part) == NULL)
        fail_msg("%.200s: got %s \"%s\", expected %s \"%s\"", label, flow_error_name(error->code),
                 error->message, flow_error_name(code), part);
}

/* `before` repeated, then `middle`, then `after` repeated. The caller calls free(). */
static inline char *repeated(const char *before, const char *middle, const char *after, int count)
{
    FlowBuffer text = {0};

    for (int i = 0; i < count; i++)
        flow_buffer_add_text(&text, before);
    flow_buffer_add_text(&text, middle);
    for (int i = 0; i < count; i++)
        flow_buffer_add_text(&text, after);
    return text.data;
}

/* The same sequence on every platform, from 0 to below `bound`. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 32) % bound;
}

#endif
