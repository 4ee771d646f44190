/*
 * Parts: values that an instance writes once, apart from the rows that change.
 *
 * A large input or result would otherwise be rewritten, or at least read, at every wait, and a loop
 * over n items would cost n squared. Parts never change, so the large ones that a process read last
 * stay parsed in its engine.
 */
#ifndef FLOW_ENGINE_PARTS_H
#define FLOW_ENGINE_PARTS_H

#include "engine/engine.h"

/* An input or a result of more than this is not kept in a row that waits. */
#define FLOW_LARGE_BYTES 8192

/* Parse JSON that the engine stored; no text is null. */
bool flow_parse_record(const char *text, FlowValue **value, FlowError *error);

/* Write a value for the engine to store, into `arena`. */
bool flow_write_record(FlowArena *arena, const FlowValue *value, const char **text,
                       FlowError *error);

/* About how long a value is as JSON, or `at_most` if it is longer. */
size_t flow_value_weigh(const FlowValue *value, size_t at_most);

bool flow_part_write(FlowRun *run, const FlowValue *value, int64_t *number, FlowError *error);
bool flow_part_read(FlowRun *run, int64_t number, FlowValue **value, FlowError *error);

/*
 * Write a large value, and give a ticket for it. A rollback lets a part's number come again, so the
 * ticket also holds a random tag for the cache.
 */
bool flow_part_deposit(FlowRun *run, const FlowValue *value, FlowValue **ticket, FlowError *error);
bool flow_part_redeem(FlowRun *run, const FlowValue *ticket, FlowValue **value, FlowError *error);

/* A large input is part 0. */
bool flow_part_read_input(FlowRun *run, FlowValue **input, FlowError *error);

/* Drop from the cache what belongs to an instance, or with 0 all. */
void flow_parts_forget(FlowEngine *engine, int64_t instance_id);

#endif
