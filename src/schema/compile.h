/*
 * What keywords use while a schema is compiled. After a failure the compiler is of no more use.
 */
#ifndef FLOW_SCHEMA_COMPILE_H
#define FLOW_SCHEMA_COMPILE_H

#include "schema/rule.h"

struct FlowSchemaCompiler
{
    FlowArena *arena;  /* owns the result */
    FlowArena scratch; /* lasts until the compilation ends */
    FlowError *error;

    FlowSchema *root; /* the first of all subschemas, which are chained through `next` */
    FlowSchema *last;
    size_t count;

    struct FlowSchemaName *names; /* a hash table of $id and anchors */
};

/* Fail, naming the place of `rule`. The message reads on from there, as in "must be a number". */
bool flow_rule_set_error(FlowSchemaCompiler *compiler, const FlowRule *rule, const char *format,
                         ...) __attribute__((format(printf, 3, 4)));
#define flow_refuse(...) flow_false(flow_rule_set_error(__VA_ARGS__))

/* Refuse an argument of another kind. */
bool flow_rule_expect(FlowSchemaCompiler *compiler, const FlowRule *rule, FlowKind kind);

/* Compile an argument that is a schema, a list or an object of schemas, or a count. */
bool flow_rule_compile_one(FlowSchemaCompiler *compiler, FlowRule *rule);
bool flow_rule_compile_list(FlowSchemaCompiler *compiler, FlowRule *rule);
bool flow_rule_compile_object(FlowSchemaCompiler *compiler, FlowRule *rule);
bool flow_rule_compile_limit(FlowSchemaCompiler *compiler, FlowRule *rule);

/* Compile a regular expression in ECMA-262's dialect, or refuse `rule` and return NULL. */
const FlowRegex *flow_rule_compile_pattern(FlowSchemaCompiler *compiler, const FlowRule *rule,
                                           const char *pattern);

/* Once all is compiled: point each reference at its target. */
bool flow_schema_link(FlowSchemaCompiler *compiler);

/* Once all is linked: refuse endless cycles, and narrow each schema's `types`. */
bool flow_schema_analyze(FlowSchemaCompiler *compiler);

#endif
