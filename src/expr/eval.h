/*
 * Evaluating a bound tree. A function with a `result` sets it only when it succeeds.
 */
#ifndef FLOW_EXPR_EVAL_H
#define FLOW_EXPR_EVAL_H

#include "expr/syntax.h"

/* Costs, in units. Work that grows with the data must be charged in proportion to it. */
#define BYTES_PER_UNIT 16 /* that are copied, compared or searched */
#define COST_OF_VALUE 2   /* that is built */
#define COST_OF_OBJECT 32
#define COST_OF_DECIMAL 16 /* an operation on numbers that are not int64, or on times */
#define COST_OF_ERROR 64   /* that is absorbed */

/* The values of the variables, in the order of FlowDeclaration. They are borrowed. */
typedef struct FlowBinding
{
    const FlowValue *value;
    const struct FlowBinding *outer;
} FlowBinding;

typedef struct FlowEvaluation
{
    FlowScope *scope;
    bool discreet; /* the expression reads a secret, so messages must not quote values */
    bool aborted;  /* a lookup failed, which no operator may absorb */
    uint64_t cost;
    uint64_t max_cost;
    const FlowBinding *bindings;
    FlowError *error;
} FlowEvaluation;

/* Report that the cost is past its limit. Returns false. */
bool flow_fail_cost(FlowEvaluation *evaluation);

/* Add to the cost. Whatever loops must call this, and stop if it fails. */
static inline bool flow_charge(FlowEvaluation *evaluation, uint64_t cost)
{
    evaluation->cost += cost;
    return evaluation->cost <= evaluation->max_cost || flow_fail_cost(evaluation);
}

/* Give `value` to the caller if all went well, and otherwise release it. */
static inline bool flow_deliver(bool ok, FlowValue *value, FlowValue **result)
{
    if (ok)
        *result = value;
    else
        flow_value_release(value);
    return ok;
}

bool flow_term_eval(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result);
bool flow_term_test(FlowEvaluation *evaluation, const FlowTerm *term, bool *holds);

/*
 * Evaluate what goes into a list or an object that has taken `*bytes` so far. Sharing makes [x, x]
 * cheap however large x is, so without measuring, a loop could build a value too big or too deep
 * to compare or to release.
 */
bool flow_term_eval_content(FlowEvaluation *evaluation, const FlowTerm *term, size_t *bytes,
                            FlowValue **result);

/*
 * ||, &&, exists and all are commutative: one condition that is `decisive` gives the answer,
 * whatever errors the others have. Without one, the first error stands.
 */
typedef struct FlowVerdict
{
    bool decisive;
    bool decided;
    FlowError *first_error; /* too large for a frame that recurses */
} FlowVerdict;

/* Test one more condition. Fails only for an error that must not be absorbed. */
bool flow_verdict_hear(FlowEvaluation *evaluation, FlowVerdict *verdict, const FlowTerm *term);

/* Always call this, with `ok` false after a failure. It frees what the verdict holds. */
bool flow_verdict_give(FlowEvaluation *evaluation, FlowVerdict *verdict, bool ok,
                       FlowValue **result);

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
