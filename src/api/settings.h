/*
 * The settings, described once. PostgreSQL makes parameters of them, and SQLite keeps them in a
 * table.
 */
#ifndef FLOW_API_SETTINGS_H
#define FLOW_API_SETTINGS_H

#include <stddef.h>

#include "base/error.h"
#include "engine/settings.h"

typedef struct FlowSetting
{
    const char *name; /* NULL ends the table */
    const char *description;
    size_t offset; /* in FlowSettings */

    /* A text has a check, for when it is not empty, and starts empty. */
    bool (*check)(const char *text, FlowError *error);

    /* An integer has these. */
    int initial;
    int lowest;
    int highest;
} FlowSetting;

extern const FlowSetting flow_settings[];

/* NULL if there is none. */
const FlowSetting *flow_setting_find(const char *name);

/* The setting's `int` or `char *`. */
static inline void *flow_setting_place(FlowSettings *values, const FlowSetting *setting)
{
    return (char *)values + setting->offset;
}

#endif
