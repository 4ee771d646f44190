/*
 * control/flowengine--*.sql declares the same functions to PostgreSQL.
 */
#include "api/functions.h"

#define READS false
#define WRITES true

/* clang-format off */
#define NAME           {"name", FLOW_TYPE_TEXT, false, NULL}
#define ID             {"id", FLOW_TYPE_INTEGER, false, NULL}
#define ID_OR_NULL     {"id", FLOW_TYPE_INTEGER, true, NULL}
#define JOB_ID         {"job_id", FLOW_TYPE_INTEGER, false, NULL}
#define DOCUMENT       {"document", FLOW_TYPE_DOCUMENT, false, NULL}
#define JSON(name, initial)  {name, FLOW_TYPE_JSON, true, initial}
#define TEXT(name)           {name, FLOW_TYPE_TEXT, false, NULL}
#define TEXT_OR_NULL(name)   {name, FLOW_TYPE_TEXT, true, NULL}

const FlowFunction flow_functions[] = {
    {"flow_define",     flow_api_define,     FLOW_TYPE_INTEGER, WRITES, {NAME, DOCUMENT}},
    {"flow_validate",   flow_api_validate,   FLOW_TYPE_JSON,    READS,  {DOCUMENT}},
    {"flow_set_config", flow_api_set_config, FLOW_TYPE_VOID,    WRITES, {NAME, JSON("value", NULL)}},
    {"flow_set_secret", flow_api_set_secret, FLOW_TYPE_VOID,    WRITES, {NAME, TEXT_OR_NULL("value")}},

    {"flow_start",      flow_api_start,      FLOW_TYPE_INTEGER, WRITES, {NAME, JSON("input", "{}"), JSON("options", "null")}},
    {"flow_run",        flow_api_run,        FLOW_TYPE_JSON,    WRITES, {NAME, JSON("input", "{}")}},
    {"flow_resume",     flow_api_resume,     FLOW_TYPE_BOOLEAN, WRITES, {JOB_ID, JSON("result", "null")}},
    {"flow_fail",       flow_api_fail,       FLOW_TYPE_BOOLEAN, WRITES, {JOB_ID, JSON("error", "null")}},
    {"flow_request",    flow_api_request,    FLOW_TYPE_JSON,    WRITES, {JSON("request", NULL)}},
    {"flow_signal",     flow_api_signal,     FLOW_TYPE_TEXT,    WRITES, {ID, TEXT("event"), JSON("payload", "null"), {"dedupe_id", FLOW_TYPE_TEXT, true, "null"}}},
    {"flow_answer",     flow_api_answer,     FLOW_TYPE_BOOLEAN, WRITES, {JOB_ID, TEXT("assignee"), {"approved", FLOW_TYPE_BOOLEAN, false, NULL}, JSON("values", "null")}},
    {"flow_claim",      flow_api_claim,      FLOW_TYPE_JSON,    WRITES, {TEXT("queue"), {"count", FLOW_TYPE_INTEGER, false, "1"}, {"lease_seconds", FLOW_TYPE_NUMBER, false, "60"}}},
    {"flow_heartbeat",  flow_api_heartbeat,  FLOW_TYPE_BOOLEAN, WRITES, {JOB_ID}},

    {"flow_cancel",     flow_api_cancel,     FLOW_TYPE_BOOLEAN, WRITES, {ID}},
    {"flow_pause",      flow_api_pause,      FLOW_TYPE_BOOLEAN, WRITES, {ID}},
    {"flow_unpause",    flow_api_unpause,    FLOW_TYPE_BOOLEAN, WRITES, {ID}},
    {"flow_retry",      flow_api_retry,      FLOW_TYPE_BOOLEAN, WRITES, {ID}},
    {"flow_disable",    flow_api_disable,    FLOW_TYPE_BOOLEAN, WRITES, {NAME}},
    {"flow_enable",     flow_api_enable,     FLOW_TYPE_BOOLEAN, WRITES, {NAME}},
    {"flow_drop",       flow_api_drop,       FLOW_TYPE_VOID,    WRITES, {NAME}},

    {"flow_status",     flow_api_status,     FLOW_TYPE_TEXT,    READS,  {ID_OR_NULL}},
    {"flow_output",     flow_api_output,     FLOW_TYPE_JSON,    READS,  {ID_OR_NULL}},
    {"flow_find",       flow_api_find,       FLOW_TYPE_INTEGER, READS,  {NAME, TEXT_OR_NULL("key")}},
    {"flow_await",      flow_api_await,      FLOW_TYPE_TEXT,    READS,  {ID, {"seconds", FLOW_TYPE_NUMBER, false, NULL}}},
    {"flow_health",     flow_api_health,     FLOW_TYPE_JSON,    READS,  {{0}}},
    {0},
};
/* clang-format on */
