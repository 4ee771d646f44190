/*
 * Templates: JSON values whose strings may hold ${expression}. One that stands alone keeps its
 * type; among text it becomes text. Keys are literal, and what an expression gives is never
 * expanded again.
 */
#ifndef FLOW_EXPR_TEMPLATE_H
#define FLOW_EXPR_TEMPLATE_H

#include "expr/expr.h"

typedef struct FlowTemplate FlowTemplate;

/* NULL on failure. Errors, here and in rendering, name the place within `source`. */
const FlowTemplate *flow_template_compile(FlowCompiler *compiler, const FlowValue *source,
                                          FlowError *error);

/* The same for a URL, in which values placed after the host are percent-encoded. */
const FlowTemplate *flow_template_compile_url(FlowCompiler *compiler, const char *source,
                                              FlowError *error);

/* True if the template holds no expression; `*value` is then lent. */
bool flow_template_constant(const FlowTemplate *template, FlowValue **value);

bool flow_template_render(const FlowTemplate *template, FlowScope *scope, FlowValue **result,
                          FlowError *error);

/* A string cut at its expressions: texts[0] ${exprs[0]} texts[1] ... texts[count]. */
typedef struct FlowPieces
{
    size_t count;
    const char **texts;
    const FlowExpr **exprs;
} FlowPieces;

/* For those who join the pieces in their own way, as SQL does. The compiler's arena owns them. */
bool flow_template_split(FlowCompiler *compiler, const char *source, FlowPieces *pieces,
                         FlowError *error);

#endif
