/*
 * Evaluating a bound tree. A function with a `result` sets it only when it succeeds.
 */
#ifndef FLOW_EXPR_EVAL_H
#define FLOW_EXPR_EVAL_H

#include "expr/syntax.h"

typedef struct FlowEvaluation
{
    FlowScope *scope;
    bool discreet; /* the expression reads a secret, so messages must not quote values */
    bool aborted;  /* a lookup failed, which no operator may absorb */
    FlowError *error;
} FlowEvaluation;

bool flow_term_eval(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result);

/* Put the text of `term` before the error's message. Returns false. */
bool flow_term_blame(FlowEvaluation *evaluation, const FlowTerm *term);

/* How much of the text of `term` a message quotes. */
int flow_term_quoted_length(const FlowTerm *term);

/* A path is a reference, a field or an index: a term that can be absent. */
bool flow_term_is_path(const FlowTerm *term);
bool flow_path_eval(FlowEvaluation *evaluation, const FlowTerm *path, FlowValue **result);
bool flow_path_exists(FlowEvaluation *evaluation, const FlowTerm *path, bool *exists);

/* Apply an operator that needs both its operands: any but ??, || and &&. */
bool flow_operator_apply(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                         const FlowValue *b, FlowValue **result);

#endif
