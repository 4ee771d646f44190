/*
 * A hash that agrees with flow_value_equal(). It has no secret key, so a caller must bound the work
 * that collisions can cause.
 */
#include "value/value.h"

#include "value/private.h"

#define BYTES_PER_COST 16

static uint64_t mix(uint64_t hash, uint64_t word)
{
    /* An odd multiplier carries low bits upwards, and the shift brings high bits back down. */
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 29);
}

static uint64_t mix_bytes(uint64_t hash, const char *bytes, size_t length, size_t *cost)
{
    uint64_t word;

    *cost += length / BYTES_PER_COST;
    hash = mix(hash, length);
    for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word))
    {
        memcpy(&word, bytes, sizeof(word));
        hash = mix(hash, word);
    }
    word = 0;
    memcpy(&word, bytes, length);
    return mix(hash, word);
}

/* Equal numbers differ at most in the zeros that end their fractions. */
static uint64_t mix_number(uint64_t hash, const FlowValue *number, size_t *cost)
{
    FlowIntText room;
    const char *text = flow_number_text(number, room);
    size_t length = strlen(text);

    *cost += length / BYTES_PER_COST;
    if (memchr(text, '.', length) != NULL)
    {
        while (text[length - 1] == '0')
            length--;
        if (text[length - 1] == '.')
            length--;
    }
    return mix_bytes(hash, text, length, cost);
}

uint64_t flow_value_hash(const FlowValue *value, size_t *cost)
{
    FlowKind kind = flow_value_kind(value);
    uint64_t hash = mix(kind, UINT64_MAX);

    ++*cost;
    switch (kind)
    {
        case FLOW_NULL:
        case FLOW_BOOL:
            return mix(hash, flow_bool_get(value));
        case FLOW_NUMBER:
            return mix_number(hash, value, cost);
        case FLOW_STRING:
            return mix_bytes(hash, flow_string_get(value), flow_string_length(value), cost);
        case FLOW_LIST:
            for (size_t i = 0; i < flow_list_length(value); i++)
                hash = mix(hash, flow_value_hash(flow_list_get(value, i), cost));
            break;
        case FLOW_OBJECT:
            /* A sum does not depend on the order of the keys. */
            FLOW_FOREACH_MEMBER (member, value)
                hash += mix_bytes(flow_value_hash(member.value, cost), member.key,
                                  strlen(member.key), cost);
            break;
    }
    return hash;
}
