/*
 * Compiling an expression, and saying where that went wrong.
 */
#include "expr/expr.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uniwidth.h>

#include "expr/syntax.h"

/* How many bytes an excerpt shows on each side of a mistake. */
#define EXCERPT_REACH 40

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static void describe_position(const char *text, const char *place, char *position, size_t size)
{
    size_t line = 1;
    size_t column = 1;

    for (const char *byte = text; byte < place; byte++)
    {
        line += *byte == '\n';
        column = *byte == '\n' ? 1 : column + !continues_character(*byte);
    }
    if (strchr(text, '\n') != NULL)
        (void)snprintf(position, size, "line %zu, column %zu", line, column);
    else
        (void)snprintf(position, size, "column %zu", column);
}

/* Returns how many cells of a terminal the excerpt takes before `place`. */
static int describe_surroundings(const char *text, const char *place, char *excerpt, size_t size)
{
    const char *start = place;
    const char *end = place;
    const char *cut;

    while (start > text && start[-1] != '\n' &&
           (place - start < EXCERPT_REACH || continues_character(*start)))
        start--;
    while (*end != '\0' && *end != '\n' &&
           (end - place < EXCERPT_REACH || continues_character(*end)))
        end++;
    cut = start > text && start[-1] != '\n' ? "..." : "";
    (void)snprintf(excerpt, size, "%s%.*s%s", cut, (int)(end - start), start,
                   *end != '\0' && *end != '\n' ? "..." : "");
    for (char *byte = excerpt; *byte != '\0'; byte++)
        if ((unsigned char)*byte < ' ')
            *byte = ' ';
    return u8_width((const uint8_t *)excerpt,
                    strnlen(excerpt, strlen(cut) + (size_t)(place - start)), "UTF-8");
}

bool flow_compilation_fail(FlowCompilation *compilation, const char *place, const char *format, ...)
{
    char problem[256];
    char position[64];
    char excerpt[2 * EXCERPT_REACH + 16];
    int indent;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(problem, sizeof(problem), format, arguments);
    va_end(arguments);
    describe_position(compilation->text, place, position, sizeof(position));
    indent = describe_surroundings(compilation->text, place, excerpt, sizeof(excerpt));
    return flow_fail(compilation->error, FLOW_ERROR_INVALID_DOCUMENT, "%s at %s:\n  %s\n  %*s^",
                     problem, position, excerpt, indent, "");
}

bool flow_compilation_blame(FlowCompilation *compilation, const char *place)
{
    FlowError cause = *compilation->error;

    flow_compilation_fail(compilation, place, "%s", cause.message);
    return flow_hint(compilation->error, "%s", cause.hint);
}

static FlowExpr *compile(FlowCompilation *compilation, const char **cursor, bool embedded)
{
    FlowArena *arena = compilation->compiler->arena;
    const char *start = *cursor;
    FlowTerm *root = flow_expr_parse(compilation, cursor, embedded);
    FlowExpr *expr;

    if (root == NULL || !flow_term_bind(compilation, root))
        return NULL;
    expr = flow_arena_alloc(arena, sizeof(*expr));
    expr->source =
        embedded ? flow_arena_strndup(arena, start, (size_t)(*cursor - 1 - start)) : start;
    compilation->compiler->expressions++;
    expr->root = root;
    expr->reads_secrets = compilation->reads_secrets;
    expr->exceeds_json = compilation->exceeds_json;
    return expr;
}

const FlowExpr *flow_expr_compile(FlowCompiler *compiler, const char *source, FlowError *error)
{
    const char *cursor = flow_arena_strdup(compiler->arena, source);
    FlowCompilation compilation = {.compiler = compiler, .text = cursor, .error = error};

    return compile(&compilation, &cursor, false);
}

const FlowExpr *flow_expr_compile_embedded(FlowCompiler *compiler, const char *text,
                                           const char **cursor, FlowError *error)
{
    FlowCompilation compilation = {.compiler = compiler, .text = text, .error = error};

    return compile(&compilation, cursor, true);
}

const char *flow_expr_source(const FlowExpr *expr)
{
    return expr->source;
}
