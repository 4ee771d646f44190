/*
 * Allocation that does not return NULL, and arenas for things that die together.
 */
#ifndef FLOW_BASE_MEMORY_H
#define FLOW_BASE_MEMORY_H

#include <stddef.h>

#define FLOW_LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/*
 * When memory runs out the calling thread's handler is called, and must not return: a host
 * abandons the call and its transaction. Returns the handler that was in place.
 */
typedef void (*FlowOutOfMemoryHandler)(void);
FlowOutOfMemoryHandler flow_on_out_of_memory(FlowOutOfMemoryHandler handler);

/* Pass on what a library allocated; NULL means that memory ran out. */
void *flow_allocated(void *pointer) __attribute__((returns_nonnull));

/* Zeroed memory, and a copy of a string. The caller calls free(). */
void *flow_alloc(size_t size) __attribute__((returns_nonnull));
char *flow_strdup(const char *text) __attribute__((returns_nonnull));

/* An arena starts zeroed. What it hands out is valid until flow_arena_free(). */
typedef struct FlowArena
{
    struct FlowArenaBlock *blocks;
    struct FlowArenaCleanup *cleanups;
} FlowArena;

void *flow_arena_alloc(FlowArena *arena, size_t size) __attribute__((returns_nonnull));
char *flow_arena_strndup(FlowArena *arena, const char *text, size_t length);

/* NULL stays NULL. */
char *flow_arena_strdup(FlowArena *arena, const char *text);

/*
 * Make room for one more item in an array of `count` that only this function has grown, and return
 * the array. The new item is zeroed.
 */
void *flow_arena_grow(FlowArena *arena, void *items, size_t count, size_t item_size);

/* Have flow_arena_free() call `cleanup(object)`; the newest is called first. */
void flow_arena_defer(FlowArena *arena, void (*cleanup)(void *), void *object);

/* Leaves the arena empty and ready for use. */
void flow_arena_free(FlowArena *arena);

#endif
