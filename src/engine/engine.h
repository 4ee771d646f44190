/*
 * An engine: all that one connection keeps between calls. One thread uses it at a time.
 */
#ifndef FLOW_ENGINE_ENGINE_H
#define FLOW_ENGINE_ENGINE_H

#include "base/digest.h"
#include "engine/cache.h"

typedef struct FlowRun FlowRun;

#define FLOW_CACHED_PARTS 16

/* See parts.h. */
typedef struct FlowCachedPart
{
    FlowDigest tag; /* empty in a free entry */
    int64_t instance_id;
    size_t bytes;
    FlowValue *value;
} FlowCachedPart;

struct FlowEngine
{
    FlowHost *host;
    const FlowNodeType *const *types; /* ends in NULL */
    FlowCache cache;
    FlowCachedPart parts[FLOW_CACHED_PARTS];
    FlowRun *innermost; /* of the runs that are open; users' SQL can make them nest */
    int64_t statements; /* of users' SQL, run so far */
};

/* The limits on a user's value. */
static inline FlowJsonLimits flow_value_limits(const FlowHost *host)
{
    return (FlowJsonLimits){(size_t)host->settings->max_value_bytes, FLOW_MAX_DEPTH};
}

#endif
