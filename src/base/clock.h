/*
 * Times and durations, both in microseconds; times count from the Unix epoch.
 */
#ifndef FLOW_BASE_CLOCK_H
#define FLOW_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

typedef int64_t FlowTime;
typedef int64_t FlowDuration;

#define FLOW_MILLISECOND INT64_C(1000)
#define FLOW_SECOND (1000 * FLOW_MILLISECOND)
#define FLOW_DAY (86400 * FLOW_SECOND)
#define FLOW_MAX_DURATION (36525 * FLOW_DAY) /* a century */

/* Later than any time, and longer than any duration. Stored as NULL. */
#define FLOW_NEVER INT64_MAX

static inline int64_t flow_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t flow_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline FlowTime flow_time_after(FlowTime time, FlowDuration duration)
{
    return duration == FLOW_NEVER ? FLOW_NEVER : time + duration;
}

FlowTime flow_clock_now(void);

typedef struct FlowTimeText
{
    char text[48];
} FlowTimeText;

/* RFC 3339, in UTC. */
FlowTimeText flow_time_format(FlowTime time);

/* RFC 3339, or with a space for the T as SQL prints it. The zone is required. */
bool flow_time_parse(const char *text, FlowTime *time);

/* One or more amounts with units, such as "250ms", "2 days" or "1h 30m"; or just seconds. */
bool flow_duration_parse(const char *text, FlowDuration *duration);

#endif
