/*
 * The public functions, as one table that both hosts bind.
 */
#ifndef FLOW_API_API_H
#define FLOW_API_API_H

#include "engine/engine.h"

#define FLOW_MAX_ARGUMENTS 5

typedef enum FlowType
{
    FLOW_TYPE_VOID,
    FLOW_TYPE_BOOLEAN,
    FLOW_TYPE_INTEGER,
    FLOW_TYPE_NUMBER,
    FLOW_TYPE_TEXT,
    FLOW_TYPE_JSON,
    FLOW_TYPE_DOCUMENT, /* JSON, under the limit for documents */
} FlowType;

typedef struct FlowParameter
{
    const char *name; /* NULL after the last */
    FlowType type;
    bool nullable;
    const char *initial; /* JSON for when it is left out; NULL if it cannot be */
} FlowParameter;

/* One call. The arguments are values by now, and they and `result` belong to the arena. */
typedef struct FlowCall
{
    FlowEngine *engine;
    FlowHost *host;
    FlowArena *arena;
    const FlowValue *arguments[FLOW_MAX_ARGUMENTS];
    FlowValue *result; /* null is SQL's NULL */
} FlowCall;

typedef struct FlowFunction
{
    const char *name; /* NULL ends the table */
    bool (*body)(FlowCall *call, FlowError *error);
    FlowType result;
    bool writes; /* so the host must make the call atomic */
    FlowParameter parameters[FLOW_MAX_ARGUMENTS + 1];
} FlowFunction;

extern const FlowFunction flow_functions[];

/* NULL if there is none. */
const FlowFunction *flow_function_find(const char *name);

/* The result's text lives in `arena`. */
bool flow_function_call(const FlowFunction *function, FlowEngine *engine, FlowArena *arena,
                        const FlowDatum *arguments, int count, FlowDatum *result, FlowError *error);

/* An engine that has the built-in node types. */
FlowEngine flow_engine_new(FlowHost *host);
void flow_engine_free(FlowEngine *engine);

#endif
