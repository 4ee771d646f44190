/*
 * Expressions: CEL over JSON values, compiled once and evaluated many times.
 */
#ifndef FLOW_EXPR_EXPR_H
#define FLOW_EXPR_EXPR_H

#include "base/error.h"
#include "value/json.h"

/* What an expression can read. */
typedef enum FlowRoot
{
    FLOW_ROOT_INPUT,
    FLOW_ROOT_VARS,
    FLOW_ROOT_INSTANCE,
    FLOW_ROOT_NOW,
    FLOW_ROOT_ITEM,
    FLOW_ROOT_INDEX,
    FLOW_ROOT_REQUEST,
    FLOW_ROOT_VALUE,

    /* These are read by a name that is written out, so that it is known before the flow runs. */
    FLOW_ROOT_NODES,        /* nodes.NAME or nodes['NAME'] */
    FLOW_ROOT_CONFIG,       /* likewise */
    FLOW_ROOT_SECRETS,      /* likewise */
    FLOW_ROOT_CALLBACK_URL, /* callback_url('NAME') */
} FlowRoot;

/* As it is written in an expression. */
const char *flow_root_name(FlowRoot root);

typedef struct FlowReference
{
    FlowRoot root;
    const char *name;  /* in the compiler's arena; NULL for the roots that take none */
    size_t expression; /* which of the compiler's it stands in */
} FlowReference;

typedef struct FlowCompiler FlowCompiler;
struct FlowCompiler
{
    FlowArena *arena;   /* owns all that is compiled */
    size_t expressions; /* compiled so far */

    /* Told of each reference, and may refuse it. */
    bool (*admit)(FlowCompiler *compiler, FlowReference reference, FlowError *error);

    /* CEL's mode without checks: an unknown name or function fails only when it is evaluated. */
    bool unchecked;
};

typedef enum FlowLookup
{
    FLOW_LOOKUP_FOUND,
    FLOW_LOOKUP_ABSENT,
    FLOW_LOOKUP_FAILED, /* ends the evaluation with that error, whatever operator surrounds it */
} FlowLookup;

typedef struct FlowScope FlowScope;
struct FlowScope
{
    /* Lends `*value` until the evaluation or the rendering ends. */
    FlowLookup (*lookup)(FlowScope *scope, FlowReference reference, FlowValue **value,
                         FlowError *error);

    FlowJsonLimits limits; /* on the strings and lists that an evaluation builds */
    bool masks_secrets;    /* render a ${} that reads a secret as FLOW_SECRET_MASK, unevaluated */

    /*
     * May be NULL. While secrets are masked, what each other ${} gives is noted in this object;
     * when they are not, it is taken from there.
     */
    FlowValue *notes;
    uint64_t max_cost; /* of one evaluation; 0 means FLOW_EXPR_MAX_COST */
};

/* A unit of cost is about the work of evaluating one term. */
#define FLOW_EXPR_MAX_COST 10000000

#define FLOW_SECRET_MASK "[secret]"

typedef struct FlowExpr FlowExpr;

/* NULL on failure: FLOW_ERROR_INVALID_DOCUMENT, with the column and a caret under it. */
const FlowExpr *flow_expr_compile(FlowCompiler *compiler, const char *source, FlowError *error);

/* The text that it was compiled from. */
const char *flow_expr_source(const FlowExpr *expr);

/* A failure is FLOW_ERROR_EXPRESSION and names the path or the operator, or is past a limit. */
bool flow_expr_eval(const FlowExpr *expr, FlowScope *scope, FlowValue **result, FlowError *error);

/* Evaluate a condition. Anything but true or false is an error. */
bool flow_expr_test(const FlowExpr *expr, FlowScope *scope, bool *holds, FlowError *error);

#endif
