/*
 * Time zones, from the system's tz database. The C library can only convert in the zone that TZ
 * names for the whole process, which belongs to our host; so the files are read here.
 */
#ifndef FLOW_EXPR_ZONE_H
#define FLOW_EXPR_ZONE_H

#include <stdint.h>

#include "base/memory.h"

typedef struct FlowZone FlowZone;

/* By its IANA name, or as an offset such as "-02:30". It belongs to `arena`. NULL if unknown. */
const FlowZone *flow_zone_load(FlowArena *arena, const char *name);

/* How many seconds east of UTC the zone is, at that many seconds since the epoch. */
int flow_zone_offset(const FlowZone *zone, int64_t time);

#endif
