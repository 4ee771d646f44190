/*
 * Joining the pieces of a template's string: as text, or as a URL.
 */
#ifndef FLOW_EXPR_PIECES_H
#define FLOW_EXPR_PIECES_H

#include "expr/template.h"

/* True if `expr` is to be shown as FLOW_SECRET_MASK and not evaluated. */
bool flow_piece_is_masked(const FlowExpr *expr, const FlowScope *scope);

/* Evaluate one that is not masked, by way of the scope's notes. */
bool flow_piece_eval(const FlowExpr *expr, FlowScope *scope, FlowValue **value, FlowError *error);

/* Append what `expr` gives as it appears among text, or the mask. */
bool flow_piece_write(FlowBuffer *out, const FlowExpr *expr, FlowScope *scope, FlowError *error);

/* Append literal text, and check that all of `out` is within the scope's limit. */
bool flow_piece_write_literal(FlowBuffer *out, const char *text, const FlowScope *scope,
                              FlowError *error);

/* `out` comes in empty. */
bool flow_pieces_join_text(FlowBuffer *out, const FlowPieces *pieces, FlowScope *scope,
                           FlowError *error);
bool flow_pieces_join_url(FlowBuffer *out, const FlowPieces *pieces, FlowScope *scope,
                          FlowError *error);

#endif
