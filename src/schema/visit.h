/*
 * What keywords use while a value is checked.
 *
 * A visit applies one subschema to one value. Visits live on the C stack and point to their
 * parents, which gives both the path of a problem and $dynamicRef's scope without allocating.
 *
 * Once a check has stopped, at a limit or with its list of problems full, every visit is false and
 * nothing more is reported. A keyword therefore need not tell that from a mismatch.
 */
#ifndef FLOW_SCHEMA_VISIT_H
#define FLOW_SCHEMA_VISIT_H

#include "schema/rule.h"

/* Reading this much text costs one step. */
#define FLOW_BYTES_PER_STEP 16

typedef struct FlowProblem
{
    const char *path;
    const char *message;
} FlowProblem;

typedef struct FlowSchemaCheck
{
    const FlowValue *root;
    FlowError *error; /* says why it stopped, if there are no problems */
    bool stopped;

    size_t spent; /* in steps */
    size_t budget;

    FlowArena arena; /* owns the problems */
    FlowProblem *problems;
    size_t problem_count;
} FlowSchemaCheck;

struct FlowVisit
{
    FlowSchemaCheck *check;
    FlowVisit *parent;
    const FlowSchema *schema;
    const FlowValue *value;

    /* Where the value is in the parent's: under `key`, at `index` if `is_item`, or the same. */
    const char *key;
    size_t index;
    bool is_item;

    bool reports; /* a mismatch makes the whole value invalid, so it is a problem */
    uint16_t depth;
    FlowTypes type;

    /* A bit for each member or item that was evaluated; NULL if no schema will ask. */
    uint64_t *marks;
    uint64_t first_marks;
};

/* Check the same value against a schema that it must match, or against one that it may. */
bool flow_visit_apply(FlowVisit *visit, const FlowSchema *schema);
bool flow_visit_try(FlowVisit *visit, const FlowSchema *schema);

/* Check a part of the value against a schema that it must match, and mark it as evaluated. */
bool flow_visit_item(FlowVisit *visit, const FlowSchema *schema, size_t index);
bool flow_visit_member(FlowVisit *visit, const FlowSchema *schema, const FlowMember *member,
                       size_t position);

/* Does another value match? Reports and marks nothing. */
bool flow_visit_matches(FlowVisit *visit, const FlowSchema *schema, const FlowValue *value);

void flow_visit_mark(FlowVisit *visit, size_t position);
void flow_visit_mark_all(FlowVisit *visit);
bool flow_visit_is_marked(const FlowVisit *visit, size_t position);

/* Pay for work. False if the check has stopped. */
bool flow_visit_spend(const FlowVisit *visit, size_t steps);

/* Is `regex` found in the text? A runaway search stops the check. */
bool flow_visit_search(const FlowVisit *visit, const FlowRegex *regex, const char *text,
                       size_t length);

/* Would a problem be recorded? */
static inline bool flow_visit_reports(const FlowVisit *visit)
{
    return visit->reports && !visit->check->stopped;
}

/* Is there a reason to look further, given whether all was `valid` so far? */
static inline bool flow_visit_goes_on(const FlowVisit *visit, bool valid)
{
    return valid || flow_visit_reports(visit);
}

/* Record a problem with the value, or with its member `key` if that is not NULL. All are false. */
bool flow_visit_report(const FlowVisit *visit, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for "must <verb> <the rule's argument as JSON>", and for a value of the wrong type. */
bool flow_visit_report_argument(const FlowVisit *visit, const char *verb, const FlowRule *rule);
bool flow_visit_report_type(const FlowVisit *visit, FlowTypes expected);

/* Check a `count` of things called `noun` against a limit, and report a miss. */
bool flow_visit_at_least(const FlowVisit *visit, size_t limit, size_t count, const char *noun);
bool flow_visit_at_most(const FlowVisit *visit, size_t limit, size_t count, const char *noun);

/* The problems as flow_schema_check() gives them. */
FlowValue *flow_problems_new(FlowSchemaCheck *check);

#endif
