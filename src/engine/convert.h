/*
 * Reading what users give as a duration, a time, a key or a name.
 * A failure is FLOW_ERROR_INVALID_VALUE; the caller says which field it was.
 */
#ifndef FLOW_ENGINE_CONVERT_H
#define FLOW_ENGINE_CONVERT_H

#include "base/clock.h"
#include "value/json.h"

#define FLOW_MAX_KEY_BYTES 1024

/* Fail with "must be <expected>, not <value>". */
bool flow_refuse_value(const FlowValue *value, const char *expected, FlowError *error);

bool flow_check_object(const FlowValue *value, FlowError *error);
bool flow_to_duration(const FlowValue *value, FlowDuration *duration, FlowError *error);
bool flow_to_time(const FlowValue *value, FlowTime *time, FlowError *error);
bool flow_to_integer(const FlowValue *value, int64_t lowest, int64_t highest, int64_t *integer,
                     FlowError *error);

/* A string or a number, as text in `arena` that is neither empty nor too long to index. */
bool flow_to_key(const FlowValue *value, FlowArena *arena, const char **key, FlowError *error);

/* A string that is neither empty nor long and has no control characters. It is lent. */
bool flow_to_name(const FlowValue *value, const char **name, FlowError *error);

/* A whole number that the engine stored itself; `absent` if it is not there. */
int64_t flow_member_int(const FlowValue *object, const char *key, int64_t absent);

/* Likewise an item of a list; 0 if it is not there. */
int64_t flow_item_int(const FlowValue *list, size_t index);

/* A string member, lent; NULL if it is not there. */
const char *flow_member_text(const FlowValue *object, const char *key);

/* Set a member unless it is null or zero, which is what readers take a missing one for. */
void flow_member_keep(FlowValue *object, const char *key, const FlowValue *value);
void flow_member_keep_int(FlowValue *object, const char *key, int64_t number);

/* Checks for fields, in the form of a FlowCheck. */
bool flow_check_name(const FlowValue *value, FlowError *error);
bool flow_check_key(const FlowValue *value, FlowError *error);

FlowValue *flow_time_new(FlowTime time);

#endif
