#include "engine/cache.h"

#include "base/hash.h"
#include "engine/engine.h"

#define MAX_ENTRIES 512
#define MAX_DOCUMENT_BYTES ((size_t)16 << 20) /* in all; a graph is some ten times its text */

/* It lives in its graph's arena. */
typedef struct FlowCacheEntry
{
    FlowVersion version;
    const char *hash;
    size_t document_bytes;
    int holders;
    UT_hash_handle hh;
} FlowCacheEntry;

static void evict(FlowCache *cache, FlowCacheEntry *entry)
{
    HASH_DEL(cache->entries, entry);
    cache->document_bytes -= entry->document_bytes;
    flow_graph_free(entry->version.graph);
}

static void trim(FlowCache *cache)
{
    FlowCacheEntry *entry;
    FlowCacheEntry *next;

    HASH_ITER(hh, cache->entries, entry, next)
    {
        if (HASH_COUNT(cache->entries) < MAX_ENTRIES && cache->document_bytes < MAX_DOCUMENT_BYTES)
            return;
        if (entry->holders == 0)
            evict(cache, entry);
    }
}

static FlowCacheEntry *compile(FlowEngine *engine, const FlowDefinitionRow *row, FlowError *error)
{
    size_t length = strlen(row->document);
    FlowCacheEntry *entry;
    FlowValue *document;
    FlowGraph *graph;

    if (!flow_json_parse(row->document, length, FLOW_RECORD_LIMITS, &document, error))
        return NULL;
    graph = flow_graph_require(engine->host, engine->types, document, error);
    flow_value_release(document);
    if (graph == NULL)
        return NULL;
    entry = flow_arena_alloc(&graph->arena, sizeof(*entry));
    entry->version.flow = flow_arena_strdup(&graph->arena, row->name);
    entry->version.search_path = flow_arena_strdup(&graph->arena, row->search_path);
    entry->version.graph = graph;
    entry->hash = flow_arena_strdup(&graph->arena, row->hash);
    entry->document_bytes = length;
    return entry;
}

static FlowCacheEntry *load(FlowEngine *engine, int64_t id, FlowError *error)
{
    FlowCacheEntry *entry = NULL;
    FlowArena scratch = {0};
    FlowDefinitionRow row;

    trim(&engine->cache);
    if (flow_store_get_definition(engine->host, &scratch, id, true, &row, error))
    {
        if (row.id == 0)
            flow_error_set(error, FLOW_ERROR_UNKNOWN_FLOW, "the flow was dropped");
        else if ((entry = compile(engine, &row, error)) == NULL)
            flow_error_set_context(error, "flow \"%s\"", row.name);
    }
    flow_arena_free(&scratch);
    return entry;
}

static void let_go(void *entry)
{
    ((FlowCacheEntry *)entry)->holders--;
}

bool flow_cache_get(FlowEngine *engine, const FlowDefinitionRow *definition, FlowArena *holder,
                    const FlowVersion **version, FlowError *error)
{
    FlowCache *cache = &engine->cache;
    FlowCacheEntry *entry;

    HASH_FIND_STR(cache->entries, definition->hash, entry);
    if (entry == NULL)
    {
        if ((entry = load(engine, definition->id, error)) == NULL)
            return false;
        cache->document_bytes += entry->document_bytes;
        HASH_ADD_KEYPTR(hh, cache->entries, entry->hash, strlen(entry->hash), entry);
    }
    else if (entry->hh.next != NULL)
    {
        HASH_DEL(cache->entries, entry);
        HASH_ADD_KEYPTR(hh, cache->entries, entry->hash, strlen(entry->hash), entry);
    }
    entry->holders++;
    flow_arena_defer(holder, let_go, entry);
    *version = &entry->version;
    return true;
}

void flow_cache_free(FlowCache *cache)
{
    while (cache->entries != NULL)
        evict(cache, cache->entries);
}
