/*
 * The names that $id, $anchor and $dynamicAnchor give to schemas, known only while compiling.
 */
#ifndef FLOW_SCHEMA_NAMES_H
#define FLOW_SCHEMA_NAMES_H

#include "schema/compile.h"

/* Begin, making up a URI for a root that has no $id; and forget all names. */
void flow_names_open(FlowSchemaCompiler *compiler, const FlowValue *root);
void flow_names_close(FlowSchemaCompiler *compiler);

/* The resource at `uri`, or with an `anchor` that is not empty, that schema in it. May be NULL. */
FlowSchema *flow_names_find(FlowSchemaCompiler *compiler, const char *uri, const char *anchor);

/* The schemas of all resources that have this $dynamicAnchor. The array lives with the result. */
FlowSubschema *flow_names_find_dynamic(FlowSchemaCompiler *compiler, const char *anchor,
                                       size_t *count);

#endif
