/*
 * The versions that this process has compiled.
 *
 * They are kept by the hash in the version's row, not by its id: a rollback or DROP EXTENSION lets
 * the same id mean another document.
 */
#ifndef FLOW_ENGINE_CACHE_H
#define FLOW_ENGINE_CACHE_H

#include "engine/graph/graph.h"
#include "engine/store/store.h"

typedef struct FlowEngine FlowEngine;

typedef struct FlowVersion
{
    const char *flow;
    const char *search_path;
    FlowGraph *graph;
} FlowVersion;

typedef struct FlowCache
{
    struct FlowCacheEntry *entries; /* the least recently used first */
    size_t document_bytes;
} FlowCache;

/* The version stays valid until `holder` is freed. */
bool flow_cache_get(FlowEngine *engine, const FlowDefinitionRow *definition, FlowArena *holder,
                    const FlowVersion **version, FlowError *error);

void flow_cache_free(FlowCache *cache);

#endif
