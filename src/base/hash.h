/*
 * Hash tables: uthash, on our allocator.
 */
#ifndef FLOW_BASE_HASH_H
#define FLOW_BASE_HASH_H

#include "base/memory.h"

#define uthash_malloc(size) flow_alloc(size)
#include <uthash.h>

#endif
