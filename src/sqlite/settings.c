/*
 * Settings. They are kept in the file, so that every process that opens it agrees on them.
 */
#include "api/settings.h"

#include <stdlib.h>

#include "api/functions.h"
#include "base/text.h"
#include "engine/store/sql.h"
#include "sqlite/connection.h"
#include "value/number.h"

/* A text that has not changed stays where it is, as a caller further out may be using it. */
static void set_text(char **place, const char *text)
{
    char *before = *place;

    if (before != NULL && strcmp(before, text) == 0)
        return;
    *place = flow_strdup(text);
    free(before);
}

static const FlowDatum *find_stored(const FlowRows *rows, const char *name)
{
    for (int64_t row = 0; row < rows->count; row++)
        if (strcmp(rows->cells[2 * row].text, name) == 0)
            return &rows->cells[2 * row + 1];
    return NULL;
}

bool lite_load_settings(Connection *connection, FlowError *error)
{
    static const FlowStatement all = {"SELECT name, value FROM @settings"};
    FlowArena scratch = {0};
    FlowRows rows = {.arena = &scratch};
    bool ok = lite_store_execute(&connection->host, &all, NULL, 0, &rows, error);

    for (const FlowSetting *setting = flow_settings; ok && setting->name != NULL; setting++)
    {
        const FlowDatum *stored = find_stored(&rows, setting->name);
        void *place = flow_setting_place(&connection->settings, setting);

        if (setting->check != NULL)
            set_text(place, stored != NULL && stored->text != NULL ? stored->text : "");
        else
            *(int *)place = stored != NULL ? (int)stored->integer : setting->initial;
    }
    flow_arena_free(&scratch);
    return ok;
}

void lite_free_settings(Connection *connection)
{
    for (const FlowSetting *setting = flow_settings; setting->name != NULL; setting++)
        if (setting->check != NULL)
            free(*(char **)flow_setting_place(&connection->settings, setting));
}

static bool refuse_name(const char *name, FlowError *error)
{
    FlowNearest nearest = {.typed = name};

    for (const FlowSetting *setting = flow_settings; setting->name != NULL; setting++)
        flow_nearest_consider(&nearest, setting->name);
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "there is no setting \"%s\"", name);
    return flow_hint(error, "Did you mean \"%s\"?", nearest.name);
}

/* An integer may come as text, as it may in PostgreSQL. */
static bool read_value(FlowCall *call, const FlowSetting *setting, FlowDatum *datum,
                       FlowError *error)
{
    const FlowValue *value = call->arguments[1];
    const char *text = flow_string_get(value);
    FlowValue *number;

    if (setting->check != NULL)
    {
        *datum = text_datum(text);
        return *text == '\0' || setting->check(text, error);
    }
    if (flow_number_parse(text, strlen(text), &number, error))
        value = flow_value_keep(call->arena, number);
    *datum = int_datum(0);
    return flow_to_integer(value, setting->lowest, setting->highest, &datum->integer, error);
}

bool lite_configure(FlowCall *call, FlowError *error)
{
    static const FlowStatement reset = {"DELETE FROM @settings WHERE name = $1"};
    static const FlowStatement set = {"REPLACE INTO @settings (name, value) VALUES ($1, $2)"};
    const FlowSetting *setting;
    const char *name;
    FlowDatum value;

    if (!flow_call_name(call, 0, "setting", &name, error))
        return false;
    if ((setting = flow_setting_find(name)) == NULL)
        return refuse_name(name, error);
    ((Connection *)call->host)->wakeups.overflowed = true;
    if (call->arguments[1] == NULL)
        return EXECUTE(call->host, &reset, NO_ROWS, error, text_datum(name));
    if (read_value(call, setting, &value, error))
        return EXECUTE(call->host, &set, NO_ROWS, error, text_datum(name), value);
    error->code = FLOW_ERROR_INVALID_ARGUMENT;
    return flow_context(error, "setting %s", name);
}
