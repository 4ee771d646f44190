/*
 * const, enum and uniqueItems. Values are sorted by their hashes, and only those that share one are
 * compared. Each comparison is paid for, so collisions that were made on purpose end at the limit.
 */
#include <stdlib.h>

#include "schema/compile.h"
#include "schema/visit.h"

/* A list up to this long is checked without allocating. */
#define FEW_ITEMS 32

/* Sorting, for each item. */
#define STEPS_PER_SORTED_ITEM 8

typedef struct Entry
{
    uint64_t hash;
    const FlowValue *value;
    size_t index;
    size_t cost; /* of reading the value */
} Entry;

typedef struct FlowValueSet
{
    FlowTypes types;
    size_t count;
    Entry entries[]; /* sorted */
} FlowValueSet;

static Entry entry_for(const FlowValue *value, size_t index)
{
    Entry entry = {.value = value, .index = index};

    entry.hash = flow_value_hash(value, &entry.cost);
    return entry;
}

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = left;
    const Entry *b = right;

    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool are_equal(const FlowVisit *visit, const Entry *a, const Entry *b)
{
    return flow_visit_spend(visit, a->cost + b->cost) && flow_value_equal(a->value, b->value);
}

static void compile_set(FlowSchemaCompiler *compiler, FlowRule *rule, bool is_list)
{
    size_t count = is_list ? flow_list_length(rule->argument) : 1;
    FlowValueSet *set = flow_arena_alloc(compiler->arena, sizeof(*set) + count * sizeof(Entry));

    for (size_t i = 0; i < count; i++)
    {
        set->entries[i] = entry_for(is_list ? flow_list_get(rule->argument, i) : rule->argument, i);
        set->types |= flow_schema_type_of(set->entries[i].value);
    }
    set->count = count;
    qsort(set->entries, count, sizeof(Entry), compare_entries);
    rule->accepted = set;

    /* Messages name these types, and have no word for the fractions alone. */
    rule->owner->types &= set->types & TYPE_NUMBER ? set->types | TYPE_NUMBER : set->types;
}

/* The position of the first entry whose hash is not below `hash`. */
static size_t lower_bound(const FlowValueSet *set, uint64_t hash)
{
    size_t low = 0;
    size_t high = set->count;

    while (low < high)
    {
        size_t middle = low + (high - low) / 2;

        if (set->entries[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_in_set(const FlowVisit *visit, const FlowValueSet *set)
{
    Entry wanted;

    if ((set->types & visit->type) == 0)
        return false;
    wanted = entry_for(visit->value, 0);
    if (!flow_visit_spend(visit, wanted.cost))
        return false;
    for (size_t i = lower_bound(set, wanted.hash);
         i < set->count && set->entries[i].hash == wanted.hash; i++)
        if (are_equal(visit, &wanted, &set->entries[i]))
            return true;
    return false;
}

static bool compile_const(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    compile_set(compiler, rule, false);
    return true;
}

static bool check_const(FlowVisit *visit, const FlowRule *rule)
{
    return is_in_set(visit, rule->accepted) || flow_visit_report_argument(visit, "be", rule);
}

static bool compile_enum(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (!flow_rule_expect(compiler, rule, FLOW_LIST))
        return false;
    compile_set(compiler, rule, true);
    return true;
}

static bool check_enum(FlowVisit *visit, const FlowRule *rule)
{
    return is_in_set(visit, rule->accepted) || flow_visit_report_argument(visit, "be one of", rule);
}

static bool compile_unique(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    return flow_rule_expect(compiler, rule, FLOW_BOOL);
}

static bool are_unique(const FlowVisit *visit, Entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
    {
        entries[i] = entry_for(flow_list_get(visit->value, i), i);
        if (!flow_visit_spend(visit, entries[i].cost + STEPS_PER_SORTED_ITEM))
            return false;
    }
    qsort(entries, count, sizeof(Entry), compare_entries);
    for (size_t i = 0; i < count && !visit->check->stopped; i++)
        for (size_t j = i + 1; j < count && entries[j].hash == entries[i].hash; j++)
            if (are_equal(visit, &entries[i], &entries[j]))
                return flow_visit_report(visit, NULL,
                                         "must not repeat an item, but [%zu] equals [%zu]",
                                         entries[j].index, entries[i].index);
    return true;
}

static bool check_unique(FlowVisit *visit, const FlowRule *rule)
{
    size_t count = flow_list_length(visit->value);
    Entry few[FEW_ITEMS];
    Entry *entries;
    bool valid;

    if (!flow_bool_get(rule->argument))
        return true;
    entries = count <= FEW_ITEMS ? few : flow_alloc(count * sizeof(Entry));
    valid = are_unique(visit, entries, count);
    if (entries != few)
        free(entries);
    return valid;
}

const FlowKeyword flow_equality_keywords[] = {
    {"const", compile_const, check_const, TYPE_ANY, REACH_PARTS},
    {"enum", compile_enum, check_enum, TYPE_ANY, REACH_PARTS},
    {"uniqueItems", compile_unique, check_unique, TYPE_LIST, REACH_PARTS},
    {0},
};
