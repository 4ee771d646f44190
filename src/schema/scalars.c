/*
 * The keyword "type", and those for numbers and strings.
 */
#include "base/text.h"
#include "schema/compile.h"
#include "schema/visit.h"

static bool add_type(FlowSchemaCompiler *compiler, FlowRule *rule, const FlowValue *type)
{
    static const char *const names[] = {"null",   "boolean", "integer", "number",
                                        "string", "array",   "object",  NULL};
    static const FlowTypes types[] = {TYPE_NULL,   TYPE_BOOLEAN, TYPE_INTEGER, TYPE_NUMBER,
                                      TYPE_STRING, TYPE_LIST,    TYPE_OBJECT};
    const char *name = flow_string_get(type);
    int index = name != NULL ? flow_text_index(names, name) : -1;

    if (index >= 0)
    {
        rule->types |= types[index];
        return true;
    }
    if (name != NULL)
        flow_rule_set_error(compiler, rule, "there is no type \"%.100s\"", name);
    else
        flow_rule_set_error(compiler, rule, "a type must be a string, not %s",
                            flow_value_describe(type));
    return flow_hint(compiler->error, "The types are \"null\", \"boolean\", \"integer\", "
                                      "\"number\", \"string\", \"array\" and \"object\".");
}

static bool compile_type(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (flow_value_kind(rule->argument) != FLOW_LIST && !add_type(compiler, rule, rule->argument))
        return false;
    for (size_t i = 0; i < flow_list_length(rule->argument); i++)
        if (!add_type(compiler, rule, flow_list_get(rule->argument, i)))
            return false;
    rule->owner->types &= rule->types;
    return rule->types != 0 || flow_refuse(compiler, rule, "must list at least one type");
}

static bool check_type(FlowVisit *visit, const FlowRule *rule)
{
    return (visit->type & rule->types) != 0 || flow_visit_report_type(visit, rule->types);
}

static bool compile_bound(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (!flow_rule_expect(compiler, rule, FLOW_NUMBER))
        return false;
    rule->cost = flow_number_length(rule->argument) / FLOW_BYTES_PER_STEP;
    return true;
}

static bool compile_exclusive_bound(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (compile_bound(compiler, rule))
        return true;
    if (flow_value_kind(rule->argument) == FLOW_BOOL)
        flow_error_set_hint(compiler->error, "In 2020-12 it is the bound itself, as in \"%s\": 0.",
                            rule->keyword->name);
    return false;
}

static bool check_minimum(FlowVisit *visit, const FlowRule *rule)
{
    return flow_number_compare(visit->value, rule->argument) >= 0 ||
           flow_visit_report_argument(visit, "be at least", rule);
}

static bool check_maximum(FlowVisit *visit, const FlowRule *rule)
{
    return flow_number_compare(visit->value, rule->argument) <= 0 ||
           flow_visit_report_argument(visit, "be at most", rule);
}

static bool check_exclusive_minimum(FlowVisit *visit, const FlowRule *rule)
{
    return flow_number_compare(visit->value, rule->argument) > 0 ||
           flow_visit_report_argument(visit, "be greater than", rule);
}

static bool check_exclusive_maximum(FlowVisit *visit, const FlowRule *rule)
{
    return flow_number_compare(visit->value, rule->argument) < 0 ||
           flow_visit_report_argument(visit, "be less than", rule);
}

static bool compile_multiple(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    const FlowValue *zero = flow_value_keep(&compiler->scratch, flow_int_new(0));

    if (!flow_rule_expect(compiler, rule, FLOW_NUMBER))
        return false;
    if (flow_number_compare(rule->argument, zero) <= 0)
        return flow_refuse(compiler, rule, "must be greater than 0");
    return flow_divisor_get(rule->argument, &rule->divisor) ||
           flow_refuse(compiler, rule, "must have at most %d significant digits",
                       FLOW_MAX_DIVISOR_DIGITS);
}

static bool check_multiple(FlowVisit *visit, const FlowRule *rule)
{
    /* A division for each digit. */
    if (!flow_visit_spend(visit, flow_number_length(visit->value)))
        return false;
    return flow_number_is_multiple(visit->value, rule->divisor) ||
           flow_visit_report_argument(visit, "be a multiple of", rule);
}

static size_t count_code_points(const FlowVisit *visit)
{
    const unsigned char *text = (const unsigned char *)flow_string_get(visit->value);
    size_t length = flow_string_length(visit->value);
    size_t count = 0;

    for (size_t i = 0; i < length; i++)
        count += (text[i] & 0xC0) != 0x80;
    (void)flow_visit_spend(visit, length / FLOW_BYTES_PER_STEP);
    return count;
}

/* A code point has one to four bytes, so the length in bytes often settles these two. */
static bool check_min_length(FlowVisit *visit, const FlowRule *rule)
{
    return flow_string_length(visit->value) / 4 >= rule->limit ||
           flow_visit_at_least(visit, rule->limit, count_code_points(visit), "character");
}

static bool check_max_length(FlowVisit *visit, const FlowRule *rule)
{
    return flow_string_length(visit->value) <= rule->limit ||
           flow_visit_at_most(visit, rule->limit, count_code_points(visit), "character");
}

static bool compile_pattern(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (!flow_rule_expect(compiler, rule, FLOW_STRING))
        return false;
    rule->regex = flow_rule_compile_pattern(compiler, rule, flow_string_get(rule->argument));
    return rule->regex != NULL;
}

static bool check_pattern(FlowVisit *visit, const FlowRule *rule)
{
    return flow_visit_search(visit, rule->regex, flow_string_get(visit->value),
                             flow_string_length(visit->value)) ||
           flow_visit_report_argument(visit, "match the pattern", rule);
}

const FlowKeyword flow_scalar_keywords[] = {
    {"type", compile_type, check_type, TYPE_ANY, REACH_PARTS},
    {"minimum", compile_bound, check_minimum, TYPE_NUMBER, REACH_PARTS},
    {"maximum", compile_bound, check_maximum, TYPE_NUMBER, REACH_PARTS},
    {"exclusiveMinimum", compile_exclusive_bound, check_exclusive_minimum, TYPE_NUMBER,
     REACH_PARTS},
    {"exclusiveMaximum", compile_exclusive_bound, check_exclusive_maximum, TYPE_NUMBER,
     REACH_PARTS},
    {"multipleOf", compile_multiple, check_multiple, TYPE_NUMBER, REACH_PARTS},
    {"minLength", flow_rule_compile_limit, check_min_length, TYPE_STRING, REACH_PARTS},
    {"maxLength", flow_rule_compile_limit, check_max_length, TYPE_STRING, REACH_PARTS},
    {"pattern", compile_pattern, check_pattern, TYPE_STRING, REACH_PARTS},
    {0},
};
