/*
 * CEL's timestamps and durations. They count nanoseconds, where the engine's clock has
 * microseconds. As values they are tagged strings: see types.h.
 */
#ifndef FLOW_EXPR_TEMPORAL_H
#define FLOW_EXPR_TEMPORAL_H

#include "base/error.h"
#include "value/value.h"

#define NANOS_PER_SECOND INT64_C(1000000000)

typedef struct FlowTimestamp
{
    int64_t seconds; /* since the Unix epoch */
    int64_t nanos;   /* to be added: less than a second, and never negative */
} FlowTimestamp;

/* RFC 3339; also with a space for the T and an offset of hours alone, as SQL prints it. */
bool flow_timestamp_parse(const char *text, FlowTimestamp *time);

/* The whole of `text` as +HH:MM, +HHMM or +HH, in seconds east of UTC. Without a sign it is +. */
bool flow_offset_parse(const char *text, int *offset);

/* A duration as CEL writes it, such as "-1h30m" or "250us", or as flow_duration_parse() reads. */
bool flow_nanos_parse(const char *text, int64_t *nanos);

/* Fails outside the years 1 to 9999. */
bool flow_timestamp_make(FlowTimestamp time, FlowValue **result, FlowError *error);
FlowValue *flow_duration_new(int64_t nanos);

/* The value must be of that type. */
FlowTimestamp flow_timestamp_get(const FlowValue *timestamp);
int64_t flow_duration_get(const FlowValue *duration);

/* Two values of one type: below, at or above zero. */
int flow_temporal_compare(const FlowValue *a, const FlowValue *b);

/* `b` is a duration, or else both are timestamps and are subtracted. Fails out of range. */
bool flow_temporal_add(const FlowValue *a, const FlowValue *b, FlowValue **result,
                       FlowError *error);
bool flow_temporal_subtract(const FlowValue *a, const FlowValue *b, FlowValue **result,
                            FlowError *error);

#endif
