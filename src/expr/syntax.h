/*
 * The tree that an expression becomes. The parser builds it knowing no names; the binder then
 * resolves roots and functions and builds the constants; the evaluator walks the result.
 */
#ifndef FLOW_EXPR_SYNTAX_H
#define FLOW_EXPR_SYNTAX_H

#include "expr/expr.h"

/* Every walk of a tree recurses, so the limit on nesting is what bounds the stack. */
#define FLOW_EXPR_MAX_NESTING 128
#define FLOW_EXPR_MAX_TERMS 10000
#define FLOW_EXPR_MAX_BYTES 100000

/* The lexer tries them in this order, so <= comes before <. */
typedef enum FlowOperator
{
    OPERATOR_COALESCE,
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS_OR_EQUAL,
    OPERATOR_LESS,
    OPERATOR_GREATER_OR_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_IN,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_COUNT,
} FlowOperator;

const char *flow_operator_symbol(FlowOperator op);

/* From 1, for the operator that binds most loosely. */
int flow_operator_precedence(FlowOperator op);

typedef enum FlowTermKind
{
    TERM_CONSTANT,  /* value */
    TERM_NAME,      /* name; the binder leaves none, unless it is told not to check */
    TERM_REFERENCE, /* reference */
    TERM_FIELD,     /* operands[0].name */
    TERM_INDEX,     /* operands[0][operands[1]] */
    TERM_CALL,      /* name(operands), or operands[0].name(the others) if is_method */
    TERM_LIST,
    TERM_MAP, /* keys and values take turns */
    TERM_NOT,
    TERM_NEGATE,
    TERM_CHAIN, /* operands joined by operators of one precedence: flat, so that it may be long */
    TERM_CONDITIONAL,
    TERM_VARIABLE, /* of a macro: `distance` */
} FlowTermKind;

typedef struct FlowTerm FlowTerm;
struct FlowTerm
{
    FlowTermKind kind;
    FlowOperator joined_by; /* in a chain, the operator before this operand */
    bool is_method;
    bool absent_is_null; /* set on the paths that ?? and comparisons with null look at */
    bool is_timestamp;   /* set on the paths that the scope gives as RFC 3339 text */
    int height;
    int distance; /* how many variables were declared after the one that is meant */

    FlowTerm **operands;
    size_t count;

    const char *name;
    FlowValue *value; /* the arena's; null unless the term is a constant */
    FlowReference reference;
    const struct FlowFunction *function;
    const void *prepared; /* what the function made of a constant argument */

    /* As it was written, for messages. */
    const char *start;
    const char *end;
};

struct FlowExpr
{
    const char *source;
    const FlowTerm *root;
    bool reads_secrets;
    bool exceeds_json; /* it may make the values that types.h adds to JSON's */
};

/* The macros' variables that are in scope, innermost first. They live on the binder's stack. */
typedef struct FlowDeclaration
{
    const char *name;
    const struct FlowDeclaration *outer;
} FlowDeclaration;

/* What the stages of one compilation share. */
typedef struct FlowCompilation
{
    FlowCompiler *compiler;
    const char *text; /* in the arena: the expression, or the template's string that holds it */
    bool reads_secrets;
    bool exceeds_json;
    uint64_t cost; /* of preparing constant arguments */
    const FlowDeclaration *declarations;
    FlowError *error;
} FlowCompilation;

/* Report a mistake at `place` in the text, with its column and a caret. Returns false. */
bool flow_compilation_fail(FlowCompilation *compilation, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for an error that is already set, which keeps its hint. */
bool flow_compilation_blame(FlowCompilation *compilation, const char *place);

/*
 * Parse from `*cursor` up to the end of the text or, if `embedded`, past the brace that closes the
 * expression, and leave the cursor there. NULL on failure.
 */
FlowTerm *flow_expr_parse(FlowCompilation *compilation, const char **cursor, bool embedded);

/* Resolve the names in `term` and below it, in place. */
bool flow_term_bind(FlowCompilation *compilation, FlowTerm *term);

/* Turn `term` into a reference, if the compiler admits it. */
bool flow_term_bind_reference(FlowCompilation *compilation, FlowTerm *term, FlowRoot root,
                              const char *name);

/*
 * Compile the expression that begins at `*cursor`, just after a "${" in `text`, and move the cursor
 * past its "}". The text must be in the compiler's arena. NULL on failure.
 */
const FlowExpr *flow_expr_compile_embedded(FlowCompiler *compiler, const char *text,
                                           const char **cursor, FlowError *error);

#endif
