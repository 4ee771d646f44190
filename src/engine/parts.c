#include "engine/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/run.h"
#include "value/number.h"

/* Of text, beside the newest value. Parsed, that may be some twenty times as much. */
#define CACHED_BYTES ((size_t)4 << 20)

bool flow_parse_record(const char *text, FlowValue **value, FlowError *error)
{
    *value = NULL;
    return text == NULL || flow_json_parse(text, strlen(text), FLOW_RECORD_LIMITS, value, error);
}

bool flow_write_record(FlowArena *arena, const FlowValue *value, const char **text,
                       FlowError *error)
{
    FlowBuffer buffer = {0};
    bool ok = flow_json_write(&buffer, value, FLOW_RECORD_LIMITS, error);

    flow_arena_defer(arena, free, buffer.data);
    *text = buffer.data;
    return ok;
}

size_t flow_value_weigh(const FlowValue *value, size_t at_most)
{
    FlowJsonLimits limits = {at_most, FLOW_MAX_RECORD_DEPTH};
    FlowError ignored;
    size_t bytes = 0;

    return flow_json_measure(value, 0, limits, &bytes, &ignored) ? bytes : at_most;
}

bool flow_part_write(FlowRun *run, const FlowValue *value, int64_t *number, FlowError *error)
{
    FlowArena scratch = {0};
    const char *text;
    bool ok;

    *number = ++run->instance.parts;
    run->ledger.has_parts = run->is_changed = true;
    ok = flow_write_record(&scratch, value, &text, error) &&
         flow_store_add_part(run->host, run->instance.id, *number, text, error);
    flow_arena_free(&scratch);
    return ok;
}

static bool read_part(FlowRun *run, int64_t number, FlowValue **value, size_t *bytes,
                      FlowError *error)
{
    FlowArena scratch = {0};
    const char *text = NULL;
    bool ok = flow_store_get_part(run->host, &scratch, run->instance.id, number, &text, error);

    if (ok && text == NULL)
        ok = flow_fail(error, FLOW_FAULT_DATABASE,
                       "instance %" PRId64 " has lost its part %" PRId64, run->instance.id, number);
    *bytes = ok ? strlen(text) : 0;
    ok = ok && flow_parse_record(text, value, error);
    flow_arena_free(&scratch);
    return ok;
}

bool flow_part_read(FlowRun *run, int64_t number, FlowValue **value, FlowError *error)
{
    size_t bytes;

    return read_part(run, number, value, &bytes, error);
}

static void evict(FlowCachedPart *entry)
{
    flow_value_release(entry->value);
    *entry = (FlowCachedPart){0};
}

/* The entries are in order of use, the newest first. */
static void move_to_front(FlowCachedPart *entries, size_t position)
{
    FlowCachedPart entry = entries[position];
    size_t bytes = 0;

    memmove(entries + 1, entries, position * sizeof(FlowCachedPart));
    entries[0] = entry;
    for (size_t i = 1; i < FLOW_CACHED_PARTS; i++)
        if ((bytes += entries[i].bytes) > CACHED_BYTES)
            evict(&entries[i]);
}

static bool read_cached(FlowRun *run, int64_t number, const char *tag, FlowValue **value,
                        FlowError *error)
{
    FlowCachedPart *entries = run->engine->parts;
    size_t position = 0;
    FlowCachedPart *entry;

    while (position < FLOW_CACHED_PARTS - 1 && strcmp(entries[position].tag.text, tag) != 0)
        position++;
    entry = &entries[position];
    if (strcmp(entry->tag.text, tag) != 0)
    {
        evict(entry);
        if (!read_part(run, number, &entry->value, &entry->bytes, error))
            return false;
        entry->instance_id = run->instance.id;
        memcpy(entry->tag.text, tag, FLOW_DIGEST_LENGTH);
    }
    *value = flow_value_retain(entry->value);
    move_to_front(entries, position);
    return true;
}

bool flow_part_deposit(FlowRun *run, const FlowValue *value, FlowValue **ticket, FlowError *error)
{
    FlowDigest tag = flow_digest_random();
    int64_t number;

    if (!flow_part_write(run, value, &number, error))
        return false;
    *ticket = flow_list_new();
    flow_list_add(*ticket, flow_int_new(number));
    flow_list_add(*ticket, flow_string_new(tag.text));
    return true;
}

bool flow_part_redeem(FlowRun *run, const FlowValue *ticket, FlowValue **value, FlowError *error)
{
    return read_cached(run, flow_item_int(ticket, 0), flow_string_get(flow_list_get(ticket, 1)),
                       value, error);
}

bool flow_part_read_input(FlowRun *run, FlowValue **input, FlowError *error)
{
    return read_cached(run, 0, run->instance.salt, input, error);
}

void flow_parts_forget(FlowEngine *engine, int64_t instance_id)
{
    for (size_t i = 0; i < FLOW_CACHED_PARTS; i++)
        if (instance_id == 0 || engine->parts[i].instance_id == instance_id)
            evict(&engine->parts[i]);
}
