/*
 * URIs as the names of schemas. Nothing is ever fetched.
 */
#ifndef FLOW_SCHEMA_URI_H
#define FLOW_SCHEMA_URI_H

#include "base/memory.h"

#define FLOW_MAX_URI_LENGTH 1000

/*
 * What `reference`, without its fragment, means in a document at the absolute URI `base`. The
 * result is `base` or is in `arena`; NULL if there is none, or if it is too long.
 */
const char *flow_uri_resolve(FlowArena *arena, const char *base, const char *reference);

/* The decoded text after the '#', in `arena`: empty if there is none, NULL if it holds a NUL. */
char *flow_uri_fragment(FlowArena *arena, const char *reference);

#endif
