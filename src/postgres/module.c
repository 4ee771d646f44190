/*
 * Loading the library: its settings, and its launcher when it is preloaded.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "api/settings.h"
#include "postgres/host.h"
#include "postgres/registry.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* A check hook is not told which parameter it checks, so each text has a hook of its own. */
static bool check_text(const char *name, const char *text)
{
    const FlowSetting *setting = flow_setting_find(name);
    FlowError error;

    if (text == NULL || *text == '\0' || setting->check(text, &error))
        return true;
    GUC_check_errdetail("%s", error.message);
    if (error.hint[0] != '\0')
        GUC_check_errhint("%s", error.hint);
    return false;
}

static bool check_listen(char **text, void **extra, GucSource source)
{
    return check_text("listen", *text);
}

static bool check_public_url(char **text, void **extra, GucSource source)
{
    return check_text("public_url", *text);
}

static bool check_http_allow(char **text, void **extra, GucSource source)
{
    return check_text("http_allow", *text);
}

static char *parameter_name(const FlowSetting *setting)
{
    return psprintf(EXTENSION_NAME ".%s", setting->name);
}

static void define_text(const char *name, GucStringCheckHook check)
{
    const FlowSetting *setting = flow_setting_find(name);

    DefineCustomStringVariable(parameter_name(setting), setting->description, NULL,
                               flow_setting_place(&pg_settings, setting), "", PGC_SUSET, 0, check,
                               NULL, NULL);
}

static void define_settings(void)
{
    for (const FlowSetting *setting = flow_settings; setting->name != NULL; setting++)
        if (setting->check == NULL)
            DefineCustomIntVariable(parameter_name(setting), setting->description, NULL,
                                    flow_setting_place(&pg_settings, setting), setting->initial,
                                    setting->lowest, setting->highest, PGC_SUSET, 0, NULL, NULL,
                                    NULL);
    define_text("listen", check_listen);
    define_text("public_url", check_public_url);
    define_text("http_allow", check_http_allow);
    MarkGUCPrefixReserved(EXTENSION_NAME);
}

/* An ERROR would jump through the core and leave it half done, so this ends the session. */
static void run_out_of_memory(void)
{
    ereport(FATAL, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory in flowengine"));
}

void _PG_init(void)
{
    flow_on_out_of_memory(run_out_of_memory);
    define_settings();
    pg_engine = flow_engine_new(&pg_host);
    registry_init();
}
