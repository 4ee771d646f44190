/*
 * Functions and macros. To add one, add a row to the table of its family.
 */
#ifndef FLOW_EXPR_FUNCTIONS_H
#define FLOW_EXPR_FUNCTIONS_H

#include "expr/types.h"

/* The most that a function with `apply` may take. */
#define FLOW_MAX_ARGUMENTS 4

typedef enum FlowCallStyle
{
    CALL_GLOBAL = 1, /* f(x, y), or math.f(x, y) */
    CALL_METHOD = 2, /* x.f(y) */
} FlowCallStyle;

/* What a function is given. The arguments are on loan, and are of the types that it takes. */
typedef struct FlowCall
{
    FlowEvaluation *evaluation;
    FlowError *error; /* may quote the arguments only if the evaluation is not discreet */
    int variant;
    size_t count;
    FlowValue *arguments[FLOW_MAX_ARGUMENTS];
    const void *prepared;
} FlowCall;

typedef struct FlowFunction
{
    const char *name;
    unsigned styles;

    /*
     * A letter for each argument, counting a method's receiver: s string, n number, i whole number
     * that fits int64, l list, t timestamp, and a dot for anything. Those after a | may be left
     * out, and a final * allows any number more.
     */
    const char *takes;

    /* The arguments and the result are charged for by size; any further work it must charge. */
    bool (*apply)(FlowCall *call, FlowValue **result);
    int variant; /* tells apart the rows that share their code */

    /*
     * Turn the second argument, a string, into `prepared`, which `arena` owns; NULL on failure.
     * For a constant that is done once, when compiling. It adds its work to `*cost`. The error must
     * not quote the text.
     */
    const void *(*prepare)(FlowArena *arena, const char *text, uint64_t *cost, FlowError *error);

    bool exceeds_json; /* it may make the values that types.h adds to JSON's */

    /* A macro binds its own arguments, and either rewrites the call or evaluates it. */
    bool (*bind)(FlowCompilation *compilation, FlowTerm *call);
    bool (*eval)(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result);
} FlowFunction;

/* The families. Each ends in a row without a name. */
extern const FlowFunction flow_calendar_functions[];
extern const FlowFunction flow_conversion_functions[];
extern const FlowFunction flow_encoding_functions[];
extern const FlowFunction flow_format_functions[];
extern const FlowFunction flow_macro_functions[];
extern const FlowFunction flow_math_functions[];
extern const FlowFunction flow_string_functions[];

/* The function that `call` means. NULL on failure. */
const FlowFunction *flow_function_resolve(FlowCompilation *compilation, const FlowTerm *call);

/* Do for a bound call what need not wait for its evaluation. */
bool flow_call_prepare(FlowCompilation *compilation, FlowTerm *call);

bool flow_call_eval(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result);

/* An argument that is taken as "i", or `otherwise` if it was left out. */
int64_t flow_call_int(const FlowCall *call, size_t index, int64_t otherwise);

/* Fail if `text` has grown past the limit on values. */
bool flow_call_check_text(FlowCall *call, const FlowBuffer *text);

/* If all went well and `text` is within that limit, make it the result. Frees it either way. */
bool flow_call_give_text(FlowCall *call, bool ok, FlowBuffer *text, FlowValue **result);

/* Report that the first argument cannot become `target`, such as "a number". Returns false. */
bool flow_call_fail_conversion(FlowCall *call, const char *target);

/* Append a number, a boolean, a string, a timestamp or a duration as string() gives it. */
bool flow_call_write_scalar(FlowCall *call, const FlowValue *value, FlowBuffer *text);

#endif
