#include "base/memory.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#define ARENA_BLOCK_SIZE 4000

typedef struct FlowArenaBlock
{
    struct FlowArenaBlock *next;
    size_t size;
    size_t used;
    alignas(max_align_t) char data[];
} FlowArenaBlock;

typedef struct FlowArenaCleanup
{
    struct FlowArenaCleanup *next;
    void (*cleanup)(void *);
    void *object;
} FlowArenaCleanup;

static _Thread_local FlowOutOfMemoryHandler out_of_memory;

FlowOutOfMemoryHandler flow_on_out_of_memory(FlowOutOfMemoryHandler handler)
{
    FlowOutOfMemoryHandler before = out_of_memory;

    out_of_memory = handler;
    return before;
}

void *flow_allocated(void *pointer)
{
    if (pointer != NULL)
        return pointer;
    if (out_of_memory != NULL)
        out_of_memory();
    abort();
}

void *flow_alloc(size_t size)
{
    return flow_allocated(calloc(1, size > 0 ? size : 1));
}

char *flow_strdup(const char *text)
{
    return flow_allocated(strdup(text));
}

static FlowArenaBlock *add_block(FlowArena *arena, size_t size)
{
    FlowArenaBlock *block = flow_allocated(malloc(sizeof(FlowArenaBlock) + size));

    block->next = arena->blocks;
    block->size = size;
    block->used = 0;
    arena->blocks = block;
    return block;
}

void *flow_arena_alloc(FlowArena *arena, size_t size)
{
    size_t aligned = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    FlowArenaBlock *block = arena->blocks;

    if (block == NULL || block->size - block->used < aligned)
        block = add_block(arena, aligned > ARENA_BLOCK_SIZE ? aligned : ARENA_BLOCK_SIZE);
    block->used += aligned;
    return memset(block->data + block->used - aligned, 0, size);
}

char *flow_arena_strndup(FlowArena *arena, const char *text, size_t length)
{
    return memcpy(flow_arena_alloc(arena, length + 1), text, length);
}

char *flow_arena_strdup(FlowArena *arena, const char *text)
{
    return text == NULL ? NULL : flow_arena_strndup(arena, text, strlen(text));
}

void *flow_arena_grow(FlowArena *arena, void *items, size_t count, size_t item_size)
{
    /* Capacity doubles, so an array is full exactly when its count is a power of two. */
    if (count == 0)
        return flow_arena_alloc(arena, item_size);
    if ((count & (count - 1)) != 0)
        return items;
    return memcpy(flow_arena_alloc(arena, 2 * count * item_size), items, count * item_size);
}

void flow_arena_defer(FlowArena *arena, void (*cleanup)(void *), void *object)
{
    FlowArenaCleanup *entry = flow_arena_alloc(arena, sizeof(*entry));

    *entry = (FlowArenaCleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
}

void flow_arena_free(FlowArena *arena)
{
    for (; arena->cleanups != NULL; arena->cleanups = arena->cleanups->next)
        arena->cleanups->cleanup(arena->cleanups->object);
    while (arena->blocks != NULL)
    {
        FlowArenaBlock *block = arena->blocks;

        arena->blocks = block->next;
        free(block);
    }
}
