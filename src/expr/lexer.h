/*
 * CEL's tokens.
 */
#ifndef FLOW_EXPR_LEXER_H
#define FLOW_EXPR_LEXER_H

#include "expr/syntax.h"

typedef enum FlowTokenKind
{
    TOKEN_END,
    TOKEN_LITERAL,     /* a number or a string: `value` */
    TOKEN_WORD,        /* a name, a reserved word, true, false or null */
    TOKEN_QUOTED_NAME, /* `content-type` */
    TOKEN_OPERATOR,    /* a binary operator: `op` */
    TOKEN_MARK,        /* any other character */
} FlowTokenKind;

typedef struct FlowToken
{
    FlowTokenKind kind;
    const char *start;
    const char *end;
    FlowOperator op;
    FlowValue *value; /* the arena's */
} FlowToken;

/* Read the first token at or after `text`. */
bool flow_token_read(FlowCompilation *compilation, const char *text, FlowToken *token);

/* Read a number as CEL writes them, which unlike JSON allows +1, 007 and .5. */
bool flow_decimal_read(const char *text, size_t length, FlowValue **result, FlowError *error);

#endif
