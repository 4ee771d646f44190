/*
 * CEL's grammar, by recursive descent. A function that returns a term returns NULL on failure.
 *
 *   expression = chain ["?" expression ":" expression]
 *   chain      = unary {operator unary}              grouped by precedence
 *   unary      = {"!" | "-"} member
 *   member     = primary {"." name ["(" items ")"] | "[" expression "]"}
 *   primary    = literal | ["."] name ["(" items ")"] | "(" expression ")"
 *              | "[" items "]" | "{" entries "}"
 */
#include <string.h>

#include "base/text.h"
#include "expr/lexer.h"

/* How much of a token a message quotes. */
#define QUOTED_LENGTH 40

typedef struct Parser
{
    FlowCompilation *compilation;
    FlowArena *arena;
    const char *start;
    const char *consumed; /* the end of the last token that was taken */
    FlowToken token;      /* the next one; what follows it is unread, and need not be CEL */
    int nesting;
    int term_count;
} Parser;

static const char *const reserved_words[] = {
    "as",  "break", "const",     "continue", "else",   "for", "function", "if",    "import",
    "let", "loop",  "namespace", "package",  "return", "var", "void",     "while", NULL,
};

static FlowTerm *parse_expression(Parser *parser);

static bool fail_here(Parser *parser, const char *problem)
{
    return flow_compilation_fail(parser->compilation, parser->token.start, "%s", problem);
}

static bool fail_limit(Parser *parser, int limit, const char *unit)
{
    return flow_compilation_fail(parser->compilation, parser->token.start,
                                 "the expression has more than %d %s", limit, unit);
}

static bool at_mark(const Parser *parser, char mark)
{
    return parser->token.kind == TOKEN_MARK && *parser->token.start == mark;
}

static bool at_operator(const Parser *parser, FlowOperator op)
{
    return parser->token.kind == TOKEN_OPERATOR && parser->token.op == op;
}

static bool fail_expected(Parser *parser, const char *expected)
{
    const FlowToken *token = &parser->token;
    int length = token->end - token->start < QUOTED_LENGTH ? (int)(token->end - token->start)
                                                           : QUOTED_LENGTH;

    if (token->kind == TOKEN_END)
        return flow_compilation_fail(parser->compilation, token->start,
                                     "expected %s but found the end", expected);
    flow_compilation_fail(parser->compilation, token->start, "expected %s but found \"%.*s\"",
                          expected, length, token->start);
    if (at_mark(parser, '=') || at_mark(parser, '&') || at_mark(parser, '|'))
        flow_error_set_hint(parser->compilation->error, "The operator is written \"%c%c\".",
                            *token->start, *token->start);
    return false;
}

static bool advance(Parser *parser)
{
    parser->consumed = parser->token.end;
    if (!flow_token_read(parser->compilation, parser->consumed, &parser->token))
        return false;
    return parser->token.end - parser->start <= FLOW_EXPR_MAX_BYTES ||
           fail_limit(parser, FLOW_EXPR_MAX_BYTES, "bytes");
}

static bool expect(Parser *parser, char mark)
{
    if (at_mark(parser, mark))
        return advance(parser);
    return fail_expected(parser, (char[]){'"', mark, '"', '\0'});
}

static bool check_nesting(Parser *parser, int nesting)
{
    return nesting <= FLOW_EXPR_MAX_NESTING ||
           fail_limit(parser, FLOW_EXPR_MAX_NESTING, "levels of nesting");
}

static FlowTerm *begin_term(Parser *parser, FlowTermKind kind, const char *start)
{
    FlowTerm *term = flow_arena_alloc(parser->arena, sizeof(*term));

    term->kind = kind;
    term->start = start;
    return term;
}

/* False if `operand` is NULL, so that what a parsing function returned can be passed straight on.
 */
static bool add_operand(Parser *parser, FlowTerm *term, FlowTerm *operand)
{
    if (operand == NULL)
        return false;
    term->operands =
        flow_arena_grow(parser->arena, term->operands, term->count, sizeof(FlowTerm *));
    term->operands[term->count++] = operand;
    if (term->height <= operand->height)
        term->height = operand->height + 1;
    return check_nesting(parser, term->height);
}

/* The term, if it was `parsed` and is not one too many. */
static FlowTerm *end_term(Parser *parser, FlowTerm *term, bool parsed)
{
    term->end = parser->consumed;
    if (parsed && ++parser->term_count > FLOW_EXPR_MAX_TERMS)
        parsed = fail_limit(parser, FLOW_EXPR_MAX_TERMS, "terms");
    return parsed ? term : NULL;
}

/* Parse from an opening bracket to past `closer`, adding what is between to `term`. */
static bool parse_items(Parser *parser, FlowTerm *term, char closer)
{
    if (!advance(parser))
        return false;
    while (!at_mark(parser, closer))
    {
        if (!add_operand(parser, term, parse_expression(parser)))
            return false;
        if (term->kind == TERM_MAP &&
            !(expect(parser, ':') && add_operand(parser, term, parse_expression(parser))))
            return false;
        if (!at_mark(parser, ','))
            break;
        if (!advance(parser))
            return false;
    }
    return expect(parser, closer);
}

/* Take the token as the name of `term`, which becomes a call if arguments follow. */
static bool parse_name(Parser *parser, FlowTerm *term)
{
    size_t quotes = parser->token.kind == TOKEN_QUOTED_NAME;
    size_t length = (size_t)(parser->token.end - parser->token.start) - 2 * quotes;

    term->name = flow_arena_strndup(parser->arena, parser->token.start + quotes, length);
    if (!advance(parser))
        return false;
    if (!at_mark(parser, '('))
        return true;
    term->is_method = term->count > 0;
    term->kind = TERM_CALL;
    return parse_items(parser, term, ')');
}

static bool parse_identifier(Parser *parser, FlowTerm *term)
{
    /* A leading dot means the outermost scope, past the macros' variables; the binder sees to it.
     */
    if (at_mark(parser, '.') && !advance(parser))
        return false;
    if (parser->token.kind != TOKEN_WORD)
        return fail_expected(parser, "a value");
    if (!parse_name(parser, term))
        return false;
    return flow_text_index(reserved_words, term->name) < 0 ||
           flow_compilation_fail(parser->compilation, term->start, "\"%s\" is a reserved word",
                                 term->name);
}

static FlowTerm *parse_parenthesized(Parser *parser)
{
    FlowTerm *term = advance(parser) ? parse_expression(parser) : NULL;

    return term != NULL && expect(parser, ')') ? term : NULL;
}

static FlowTerm *parse_primary(Parser *parser)
{
    FlowTerm *term;

    if (at_mark(parser, '('))
        return parse_parenthesized(parser);
    term = begin_term(parser, TERM_NAME, parser->token.start);
    if (parser->token.kind == TOKEN_LITERAL)
    {
        term->kind = TERM_CONSTANT;
        term->value = parser->token.value;
        return end_term(parser, term, advance(parser));
    }
    if (at_mark(parser, '[') || at_mark(parser, '{'))
    {
        term->kind = at_mark(parser, '[') ? TERM_LIST : TERM_MAP;
        return end_term(parser, term,
                        parse_items(parser, term, term->kind == TERM_LIST ? ']' : '}'));
    }
    return end_term(parser, term, parse_identifier(parser, term));
}

/* Data's keys are not ours to choose, so after a dot every word is a name. */
static bool parse_field(Parser *parser, FlowTerm *term)
{
    if (parser->token.kind != TOKEN_WORD && parser->token.kind != TOKEN_QUOTED_NAME &&
        !at_operator(parser, OPERATOR_IN))
        return fail_expected(parser, "a field's name");
    return parse_name(parser, term);
}

static bool parse_index(Parser *parser, FlowTerm *term)
{
    return add_operand(parser, term, parse_expression(parser)) && expect(parser, ']');
}

static FlowTerm *parse_member(Parser *parser)
{
    const char *start = parser->token.start;
    FlowTerm *term = parse_primary(parser);

    while (term != NULL && (at_mark(parser, '.') || at_mark(parser, '[')))
    {
        bool is_field = at_mark(parser, '.');
        FlowTerm *step = begin_term(parser, is_field ? TERM_FIELD : TERM_INDEX, start);
        bool parsed = add_operand(parser, step, term) && advance(parser) &&
                      (is_field ? parse_field(parser, step) : parse_index(parser, step));

        term = end_term(parser, step, parsed);
    }
    if (term != NULL && (term->kind == TERM_NAME || term->kind == TERM_FIELD) &&
        at_mark(parser, '{'))
    {
        fail_here(parser, "message construction is not supported");
        flow_error_set_hint(parser->compilation->error, "Write an object as {'key': value}.");
        return NULL;
    }
    return term;
}

static FlowTerm *parse_unary(Parser *parser)
{
    FlowTerm *term;
    bool parsed;

    if (!at_mark(parser, '!') && !at_operator(parser, OPERATOR_SUBTRACT))
        return parse_member(parser);
    term = begin_term(parser, at_mark(parser, '!') ? TERM_NOT : TERM_NEGATE, parser->token.start);
    parsed = check_nesting(parser, parser->nesting++) && advance(parser) &&
             add_operand(parser, term, parse_unary(parser));
    parser->nesting--;
    return end_term(parser, term, parsed);
}

/* Of the next token; 0 if that is no operator. */
static int next_precedence(const Parser *parser)
{
    return parser->token.kind == TOKEN_OPERATOR ? flow_operator_precedence(parser->token.op) : 0;
}

static FlowTerm *parse_chains(Parser *parser, int looser_precedence);

/* Add to `chain` the operands that follow at the precedence of the next token. */
static bool parse_links(Parser *parser, FlowTerm *chain)
{
    int precedence = next_precedence(parser);

    while (next_precedence(parser) == precedence)
    {
        FlowOperator op = parser->token.op;

        if (!advance(parser) || !add_operand(parser, chain, parse_chains(parser, precedence)))
            return false;
        chain->operands[chain->count - 1]->joined_by = op;
    }
    return true;
}

/* Parse for as long as operators bind more tightly than `looser_precedence`. */
static FlowTerm *parse_chains(Parser *parser, int looser_precedence)
{
    const char *start = parser->token.start;
    FlowTerm *term = parse_unary(parser);

    while (term != NULL && next_precedence(parser) > looser_precedence)
    {
        FlowTerm *chain = begin_term(parser, TERM_CHAIN, start);
        bool parsed = check_nesting(parser, parser->nesting++) &&
                      add_operand(parser, chain, term) && parse_links(parser, chain);

        parser->nesting--;
        term = end_term(parser, chain, parsed);
    }
    return term;
}

static FlowTerm *parse_conditional(Parser *parser)
{
    const char *start = parser->token.start;
    FlowTerm *condition = parse_chains(parser, 0);
    FlowTerm *term;
    bool parsed;

    if (condition == NULL || !at_mark(parser, '?'))
        return condition;
    term = begin_term(parser, TERM_CONDITIONAL, start);
    parsed = add_operand(parser, term, condition) && advance(parser) &&
             add_operand(parser, term, parse_expression(parser)) && expect(parser, ':') &&
             add_operand(parser, term, parse_expression(parser));
    return end_term(parser, term, parsed);
}

static FlowTerm *parse_expression(Parser *parser)
{
    FlowTerm *term = check_nesting(parser, parser->nesting++) ? parse_conditional(parser) : NULL;

    parser->nesting--;
    return term;
}

FlowTerm *flow_expr_parse(FlowCompilation *compilation, const char **cursor, bool embedded)
{
    Parser parser = {.compilation = compilation,
                     .arena = compilation->compiler->arena,
                     .start = *cursor,
                     .token.end = *cursor};
    FlowTerm *term = advance(&parser) ? parse_expression(&parser) : NULL;

    if (term == NULL)
        return NULL;
    if (embedded ? !at_mark(&parser, '}') : parser.token.kind != TOKEN_END)
    {
        fail_expected(&parser, embedded ? "an operator or \"}\"" : "an operator");
        return NULL;
    }
    *cursor = parser.token.end;
    return term;
}
