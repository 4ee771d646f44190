/*
 * Telling users what is wrong with a value, and where. Messages quote the schema but never the
 * value, which may be large or private.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "schema/visit.h"
#include "value/json.h"

#define MAX_QUOTED_BYTES 200
#define MAX_MESSAGE_BYTES 400

/* Besides its path: a report is formatted, and compared with the earlier ones. */
#define STEPS_PER_REPORT 16

#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_REST NAME_START "0123456789"

static bool is_plain_name(const char *key)
{
    return strnlen(key, MAX_QUOTED_BYTES) < MAX_QUOTED_BYTES && strspn(key, NAME_START) > 0 &&
           key[strspn(key, NAME_REST)] == '\0';
}

/* As a CEL string. A long key is cut between two characters. */
static void add_quoted_key(FlowBuffer *path, const char *key)
{
    const unsigned char *next = (const unsigned char *)key;

    flow_buffer_add_text(path, "['");
    for (size_t i = 0; *next != '\0' && (i < MAX_QUOTED_BYTES || (*next & 0xC0) == 0x80);
         i++, next++)
    {
        if (*next < ' ')
            flow_buffer_printf(path, "\\x%02x", *next);
        else if (*next == '\'' || *next == '\\')
            flow_buffer_printf(path, "\\%c", *next);
        else
            flow_buffer_add_char(path, (char)*next);
    }
    flow_buffer_add_text(path, *next != '\0' ? "...']" : "']");
}

static void add_key(FlowBuffer *path, const char *key)
{
    if (is_plain_name(key))
        flow_buffer_printf(path, "%s%s", path->length > 0 ? "." : "", key);
    else
        add_quoted_key(path, key);
}

/* Recurs once for each level of the value, not for each visit. */
static void add_path(FlowBuffer *path, const FlowVisit *visit)
{
    while (visit != NULL && visit->key == NULL && !visit->is_item)
        visit = visit->parent;
    if (visit == NULL)
        return;
    add_path(path, visit->parent);
    if (visit->is_item)
        flow_buffer_printf(path, "[%zu]", visit->index);
    else
        add_key(path, visit->key);
}

/* Only a path's first problem is kept: later ones tend to follow from it. */
static void add_problem(FlowSchemaCheck *check, const char *path, const char *message)
{
    for (size_t i = 0; i < check->problem_count; i++)
        if (strcmp(check->problems[i].path, path) == 0)
            return;
    check->problems =
        flow_arena_grow(&check->arena, check->problems, check->problem_count, sizeof(FlowProblem));
    check->problems[check->problem_count++] = (FlowProblem){
        flow_arena_strdup(&check->arena, path), flow_arena_strdup(&check->arena, message)};
    if (check->problem_count == FLOW_SCHEMA_MAX_PROBLEMS)
        check->stopped = true;
}

bool flow_visit_report(const FlowVisit *visit, const char *key, const char *format, ...)
{
    char message[MAX_MESSAGE_BYTES];
    FlowBuffer path = {0};
    va_list arguments;

    if (!flow_visit_reports(visit))
        return false;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    flow_text_mend(message);
    add_path(&path, visit);
    if (key != NULL)
        add_key(&path, key);
    add_problem(visit->check, flow_buffer_text(&path), message);
    (void)flow_visit_spend(visit, STEPS_PER_REPORT + visit->depth + path.length);
    flow_buffer_free(&path);
    return false;
}

bool flow_visit_report_argument(const FlowVisit *visit, const char *verb, const FlowRule *rule)
{
    FlowJsonLimits limits = {MAX_QUOTED_BYTES, FLOW_MAX_DEPTH};
    FlowBuffer text = {0};
    FlowError too_long;
    size_t bytes = 0;

    if (!flow_visit_reports(visit))
        return false;

    /* Measure first, so as not to sort the keys of an argument that is too long to quote. */
    if (flow_json_measure(rule->argument, 0, limits, &bytes, &too_long) &&
        flow_json_write_sorted(&text, rule->argument, limits, &too_long))
        flow_visit_report(visit, NULL, "must %s %s", verb, text.data);
    else
        flow_visit_report(visit, NULL, "does not satisfy the schema's \"%s\"", rule->keyword->name);
    flow_buffer_free(&text);
    return false;
}

/* As in "a string, a list or null". */
static void add_types(FlowBuffer *out, FlowTypes types)
{
    static const struct
    {
        FlowTypes types;
        const char *words;
    } names[] = {
        {TYPE_BOOLEAN, "a boolean"}, {TYPE_NUMBER, "a number"}, {TYPE_INTEGER, "a whole number"},
        {TYPE_STRING, "a string"},   {TYPE_LIST, "a list"},     {TYPE_OBJECT, "an object"},
        {TYPE_NULL, "null"},
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(names); i++)
    {
        if ((types & names[i].types) != names[i].types)
            continue;
        types &= ~names[i].types;
        if (out->length > 0)
            flow_buffer_add_text(out, types != 0 ? ", " : " or ");
        flow_buffer_add_text(out, names[i].words);
    }
}

bool flow_visit_report_type(const FlowVisit *visit, FlowTypes expected)
{
    bool is_fraction = visit->type == TYPE_FRACTION && (expected & TYPE_INTEGER);
    FlowBuffer words = {0};

    if (!flow_visit_reports(visit))
        return false;
    add_types(&words, expected);
    flow_visit_report(visit, NULL, "must be %s, not %s", flow_buffer_text(&words),
                      is_fraction ? "a fraction" : flow_value_describe(visit->value));
    flow_buffer_free(&words);
    return false;
}

bool flow_visit_at_least(const FlowVisit *visit, size_t limit, size_t count, const char *noun)
{
    return count >= limit || flow_visit_report(visit, NULL, "must have at least %zu %s%s", limit,
                                               noun, limit == 1 ? "" : "s");
}

bool flow_visit_at_most(const FlowVisit *visit, size_t limit, size_t count, const char *noun)
{
    return count <= limit || flow_visit_report(visit, NULL, "must have at most %zu %s%s", limit,
                                               noun, limit == 1 ? "" : "s");
}

/* This order puts [2] before [10]. */
static int compare_paths(const void *a, const void *b)
{
    return strverscmp(((const FlowProblem *)a)->path, ((const FlowProblem *)b)->path);
}

FlowValue *flow_problems_new(FlowSchemaCheck *check)
{
    FlowValue *list = flow_list_new();

    /* They were found in the order of the value's keys, which depends on the host. */
    qsort(check->problems, check->problem_count, sizeof(FlowProblem), compare_paths);
    for (size_t i = 0; i < check->problem_count; i++)
    {
        FlowValue *problem = flow_object_new();

        flow_object_set(problem, "path", flow_string_new(check->problems[i].path));
        flow_object_set(problem, "message", flow_string_new(check->problems[i].message));
        flow_list_add(list, problem);
    }
    return list;
}
