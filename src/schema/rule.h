/*
 * A compiled schema, private to this module.
 *
 * Each subschema is a list of rules, one for each keyword that it uses. A file that implements a
 * family of keywords exports only a table of them. Rules are compiled and checked in the order of
 * those tables, never in the document's, so a keyword can rely on the ones that stand before it.
 */
#ifndef FLOW_SCHEMA_RULE_H
#define FLOW_SCHEMA_RULE_H

#include "base/buffer.h"
#include "expr/regex.h"
#include "schema/schema.h"
#include "value/number.h"

/* How many subschemas may be in the middle of being applied. This bounds the stack. */
#define FLOW_SCHEMA_MAX_NESTING 512

/* A set of types. Each value has exactly one, so that sets can be intersected. */
typedef unsigned FlowTypes;
enum
{
    TYPE_BOOLEAN = 1 << 0,
    TYPE_INTEGER = 1 << 1,
    TYPE_FRACTION = 1 << 2,
    TYPE_STRING = 1 << 3,
    TYPE_LIST = 1 << 4,
    TYPE_OBJECT = 1 << 5,
    TYPE_NULL = 1 << 6,

    TYPE_NUMBER = TYPE_INTEGER | TYPE_FRACTION,
    TYPE_ANY = (TYPE_NULL << 1) - 1,
};

typedef struct FlowRule FlowRule;
typedef struct FlowSchemaCompiler FlowSchemaCompiler;
typedef struct FlowVisit FlowVisit;

/* What a keyword's subschemas are applied to. */
typedef enum FlowReach
{
    REACH_PARTS,  /* the value's members or items, or nothing */
    REACH_MAYBE,  /* the value itself, which need not match all of them */
    REACH_ALWAYS, /* the value itself, which must */
} FlowReach;

typedef struct FlowKeyword
{
    const char *name; /* NULL ends a table */

    /* Refuses a wrong argument, and fills in the rule. */
    bool (*compile)(FlowSchemaCompiler *compiler, FlowRule *rule);

    /* Is the visit's value valid? Called only for a value of one of `types`. */
    bool (*check)(FlowVisit *visit, const FlowRule *rule);
    FlowTypes types;

    FlowReach reach;
} FlowKeyword;

extern const FlowKeyword flow_outdated_keywords[];
extern const FlowKeyword flow_annotation_keywords[];
extern const FlowKeyword flow_naming_keywords[];
extern const FlowKeyword flow_scalar_keywords[];
extern const FlowKeyword flow_equality_keywords[];
extern const FlowKeyword flow_reference_keywords[];
extern const FlowKeyword flow_logic_keywords[];
extern const FlowKeyword flow_list_keywords[];
extern const FlowKeyword flow_object_keywords[];

/* A subschema that a rule holds or refers to. */
typedef struct FlowSubschema
{
    FlowSchema *schema;
    const char *name;       /* its key, if the argument is an object of schemas */
    const FlowRegex *regex; /* that key, in patternProperties */
} FlowSubschema;

/* How a rule's argument holds its subschemas. */
typedef enum FlowShape
{
    SHAPE_NONE, /* it holds none, though it may refer to some */
    SHAPE_ONE,
    SHAPE_LIST,
    SHAPE_OBJECT, /* they are sorted by name */
} FlowShape;

struct FlowRule
{
    const FlowKeyword *keyword;
    const FlowValue *argument;
    FlowSchema *owner;
    FlowRule *next;
    size_t cost; /* of one check, beyond a step and what the check itself spends */

    FlowShape shape;
    FlowSubschema *subschemas;
    size_t count;

    const FlowRule *siblings[2]; /* rules of the same owner that this one reads; may be NULL */
    union
    {
        FlowTypes types;                     /* type */
        size_t limit;                        /* minLength and the like */
        FlowDivisor divisor;                 /* multipleOf */
        const FlowRegex *regex;              /* pattern */
        const struct FlowValueSet *accepted; /* const, enum */
        FlowSubschema target;                /* a reference, as it is written */
    };
};

struct FlowSchema
{
    FlowRule *rules;
    FlowTypes types;  /* a value of any other type is certain to be invalid */
    FlowTypes tracks; /* for these it must know which members or items were evaluated */
    bool is_false;

    /* Where it is written: the rule that holds it, NULL for the root, and its position there. */
    const FlowRule *holder;
    size_t position;

    FlowSchema *resource; /* the nearest schema around it, or itself, that has a URI */
    const char *uri;      /* of that resource: absolute, and without a fragment */

    /* For the compiler. */
    FlowSchema *next;
    enum
    {
        SEARCH_NOT_BEGUN,
        SEARCH_OPEN,
        SEARCH_DONE,
    } search;
};

FlowTypes flow_schema_type_of(const FlowValue *value);

/* The rule for that keyword, or NULL. */
const FlowRule *flow_schema_find_rule(const FlowSchema *schema, const char *keyword);

/* The subschema of that name in a rule of SHAPE_OBJECT, or NULL. */
FlowSchema *flow_rule_find_subschema(const FlowRule *rule, const char *name);

#endif
