/*
 * Cutting a string at its expressions, and joining it again as text.
 */
#include "expr/pieces.h"

#include <string.h>

#include "expr/syntax.h"

bool flow_template_split(FlowCompiler *compiler, const char *source, FlowPieces *pieces,
                         FlowError *error)
{
    FlowArena *arena = compiler->arena;
    const char *text = flow_arena_strdup(arena, source);
    const char *cursor = text;

    for (*pieces = (FlowPieces){0};; pieces->count++)
    {
        const char *opener = strstr(cursor, "${");
        size_t last = pieces->count;

        pieces->texts = flow_arena_grow(arena, pieces->texts, last, sizeof(char *));
        pieces->texts[last] =
            opener == NULL ? cursor : flow_arena_strndup(arena, cursor, (size_t)(opener - cursor));
        if (opener == NULL)
            return true;
        cursor = opener + strlen("${");
        pieces->exprs = flow_arena_grow(arena, pieces->exprs, last, sizeof(FlowExpr *));
        pieces->exprs[last] = flow_expr_compile_embedded(compiler, text, &cursor, error);
        if (pieces->exprs[last] == NULL)
            return false;
    }
}

bool flow_piece_is_masked(const FlowExpr *expr, const FlowScope *scope)
{
    return scope->masks_secrets && expr->reads_secrets;
}

bool flow_piece_eval(const FlowExpr *expr, FlowScope *scope, FlowValue **value, FlowError *error)
{
    if (flow_object_find(scope->notes, expr->source, value))
    {
        flow_value_retain(*value);
        return true;
    }
    if (!flow_expr_eval(expr, scope, value, error))
        return false;
    if (scope->notes != NULL && scope->masks_secrets)
        flow_object_set(scope->notes, expr->source, flow_value_retain(*value));
    return true;
}

bool flow_piece_write(FlowBuffer *out, const FlowExpr *expr, FlowScope *scope, FlowError *error)
{
    FlowValue *value;
    bool ok;

    if (flow_piece_is_masked(expr, scope))
        return flow_piece_write_literal(out, FLOW_SECRET_MASK, scope, error);
    if (!flow_piece_eval(expr, scope, &value, error))
        return false;
    ok = flow_json_write_as_text(out, value, scope->limits, error);
    flow_value_release(value);
    return ok;
}

bool flow_piece_write_literal(FlowBuffer *out, const char *text, const FlowScope *scope,
                              FlowError *error)
{
    flow_buffer_add_text(out, text);
    return out->length <= scope->limits.bytes || flow_json_fail_size(scope->limits, error);
}

bool flow_pieces_join_text(FlowBuffer *out, const FlowPieces *pieces, FlowScope *scope,
                           FlowError *error)
{
    bool ok = flow_piece_write_literal(out, pieces->texts[0], scope, error);

    for (size_t i = 0; ok && i < pieces->count; i++)
        ok = flow_piece_write(out, pieces->exprs[i], scope, error) &&
             flow_piece_write_literal(out, pieces->texts[i + 1], scope, error);
    return ok;
}
