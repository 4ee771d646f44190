#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const struct
{
    const char *name;
    char sqlstate[6];
} codes[] = {
    [FLOW_ERROR_INVALID_JSON] = {"invalid_json", "22P02"},
    [FLOW_ERROR_INVALID_ARGUMENT] = {"invalid_argument", "22023"},
    [FLOW_ERROR_INVALID_DOCUMENT] = {"invalid_document", "42P17"},
    [FLOW_ERROR_UNKNOWN_FLOW] = {"unknown_flow", "42704"},
    [FLOW_ERROR_UNKNOWN_INSTANCE] = {"unknown_instance", "P0002"},
    [FLOW_ERROR_UNKNOWN_JOB] = {"unknown_job", "P0002"},
    [FLOW_ERROR_PERMISSION_DENIED] = {"permission_denied", "42501"},
    [FLOW_ERROR_WRONG_STATE] = {"wrong_state", "55000"},
    [FLOW_ERROR_LIMIT_EXCEEDED] = {"limit_exceeded", "54000"},
    [FLOW_ERROR_EXPRESSION] = {"expression_error", "22000"},
    [FLOW_ERROR_INVALID_VALUE] = {"invalid_value", "22023"},
    [FLOW_ERROR_INVALID_INPUT] = {"invalid_input", "22023"},
    [FLOW_ERROR_NO_ROUTE] = {"no_route", "20000"},
    [FLOW_ERROR_AMBIGUOUS_ROUTE] = {"ambiguous_route", "21000"},
    [FLOW_ERROR_STEP_LIMIT] = {"step_limit", "54001"},
    [FLOW_ERROR_SQL] = {"sql_error", "42000"},
    [FLOW_ERROR_UNEXPECTED_COUNT] = {"unexpected_count", "21000"},
    [FLOW_ERROR_TIMEOUT] = {"timeout", "P0001"},
    [FLOW_ERROR_HTTP_STATUS] = {"http_status", "38000"},
    [FLOW_ERROR_HTTP_TRANSPORT] = {"http_transport", "38000"},
    [FLOW_ERROR_ADDRESS_REFUSED] = {"address_refused", "42501"},
    [FLOW_ERROR_INVALID_RESPONSE] = {"invalid_response", "38000"},
    [FLOW_ERROR_FAILED] = {"failed", "P0001"},
    [FLOW_ERROR_ENDED] = {"ended", "P0001"},
    [FLOW_ERROR_ALL_FAILED] = {"all_failed", "P0001"},
    [FLOW_ERROR_TOO_MANY_FAILURES] = {"too_many_failures", "P0001"},
    [FLOW_ERROR_REJECTED] = {"rejected", "P0001"},
    [FLOW_ERROR_LEASE_EXPIRED] = {"lease_expired", "P0001"},
    [FLOW_ERROR_CANCELED] = {"canceled", "P0001"},
    [FLOW_ERROR_WORKER_DIED] = {"worker_died", "XX000"},
    [FLOW_ERROR_COMMIT_FAILED] = {"commit_failed", "40002"},
    [FLOW_FAULT_TRANSIENT] = {"transient_fault", "40001"},
    [FLOW_FAULT_DATABASE] = {"database_fault", "58000"},
};

static void __attribute__((format(printf, 3, 0)))
format_text(char *text, size_t size, const char *format, va_list arguments)
{
    (void)vsnprintf(text, size, format, arguments);
    flow_text_mend(text);
}

bool flow_error_set(FlowError *error, FlowErrorCode code, const char *format, ...)
{
    va_list arguments;

    error->code = code;
    memcpy(error->sqlstate, codes[code].sqlstate, sizeof(error->sqlstate));
    error->hint[0] = '\0';
    va_start(arguments, format);
    format_text(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    return false;
}

bool flow_error_set_hint(FlowError *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_text(error->hint, sizeof(error->hint), format, arguments);
    va_end(arguments);
    return false;
}

bool flow_error_set_context(FlowError *error, const char *format, ...)
{
    char where[sizeof(error->message) / 2];
    char fact[sizeof(error->message)];
    va_list arguments;

    va_start(arguments, format);
    format_text(where, sizeof(where), format, arguments);
    va_end(arguments);
    memcpy(fact, error->message, sizeof(fact));
    if (snprintf(error->message, sizeof(error->message), "%s: %s", where, fact) >=
        (int)sizeof(error->message))
        flow_text_mend(error->message);
    return false;
}

bool flow_error_is_fault(const FlowError *error)
{
    return error->code >= FLOW_FAULT_TRANSIENT;
}

const char *flow_error_name(FlowErrorCode code)
{
    return codes[code].name;
}

FlowErrorCode flow_error_find(const char *name)
{
    for (FlowErrorCode code = 0; code < FLOW_FAULT_TRANSIENT; code++)
        if (strcmp(codes[code].name, name) == 0)
            return code;
    return FLOW_ERROR_FAILED;
}
