/*
 * Functions and macros. To add one, add a row to the table in functions.c.
 */
#ifndef FLOW_EXPR_FUNCTIONS_H
#define FLOW_EXPR_FUNCTIONS_H

#include "expr/eval.h"

/* The most that a function with `apply` may take. */
#define FLOW_MAX_ARGUMENTS 4

typedef enum FlowCallStyle
{
    CALL_GLOBAL = 1, /* f(x, y) */
    CALL_METHOD = 2, /* x.f(y) */
} FlowCallStyle;

typedef struct FlowFunction
{
    const char *name;
    unsigned styles;
    size_t arity; /* counting a method's receiver; rows may share a name if they differ in this */

    /*
     * A function is given the values of its arguments, on loan. Its error may quote them only if
     * the evaluation is not discreet.
     */
    bool (*apply)(FlowEvaluation *evaluation, FlowValue *const *arguments, FlowValue **result);

    /* A macro binds its own arguments, and either rewrites the call or evaluates it. */
    bool (*bind)(FlowCompilation *compilation, FlowTerm *call);
    bool (*eval)(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result);
} FlowFunction;

/* The function that `call` means. NULL on failure. */
const FlowFunction *flow_function_resolve(FlowCompilation *compilation, const FlowTerm *call);

#endif
