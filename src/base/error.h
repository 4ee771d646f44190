/*
 * Errors. A function that can fail returns false (or NULL, where it says so) and fills in the
 * FlowError that it was given. An error owns no memory.
 */
#ifndef FLOW_BASE_ERROR_H
#define FLOW_BASE_ERROR_H

#include <stdbool.h>

typedef enum FlowErrorCode
{
    FLOW_ERROR_INVALID_JSON,
    FLOW_ERROR_INVALID_ARGUMENT,
    FLOW_ERROR_INVALID_DOCUMENT,
    FLOW_ERROR_UNKNOWN_FLOW,
    FLOW_ERROR_UNKNOWN_INSTANCE,
    FLOW_ERROR_UNKNOWN_JOB,
    FLOW_ERROR_PERMISSION_DENIED,
    FLOW_ERROR_WRONG_STATE,
    FLOW_ERROR_LIMIT_EXCEEDED,
    FLOW_ERROR_EXPRESSION,
    FLOW_ERROR_INVALID_VALUE,
    FLOW_ERROR_INVALID_INPUT,
    FLOW_ERROR_NO_ROUTE,
    FLOW_ERROR_AMBIGUOUS_ROUTE,
    FLOW_ERROR_STEP_LIMIT,
    FLOW_ERROR_SQL,
    FLOW_ERROR_UNEXPECTED_COUNT,
    FLOW_ERROR_TIMEOUT,
    FLOW_ERROR_HTTP_STATUS,
    FLOW_ERROR_HTTP_TRANSPORT,
    FLOW_ERROR_ADDRESS_REFUSED,
    FLOW_ERROR_INVALID_RESPONSE,
    FLOW_ERROR_FAILED,
    FLOW_ERROR_ENDED,
    FLOW_ERROR_ALL_FAILED,
    FLOW_ERROR_TOO_MANY_FAILURES,
    FLOW_ERROR_REJECTED,
    FLOW_ERROR_LEASE_EXPIRED,
    FLOW_ERROR_CANCELED,
    FLOW_ERROR_WORKER_DIED,
    FLOW_ERROR_COMMIT_FAILED,

    /*
     * Faults say that the transaction cannot go on, not that a flow went wrong. They are passed up
     * to the host and never recorded as a node's error.
     */
    FLOW_FAULT_TRANSIENT, /* a cancel, a shutdown, a deadlock, a lock that was not granted */
    FLOW_FAULT_DATABASE,  /* any other failure of the database */
} FlowErrorCode;

typedef struct FlowError
{
    FlowErrorCode code;
    char sqlstate[6];   /* the code's own, unless the database gave one */
    char message[1024]; /* the fact: lower case, no full stop; always valid UTF-8 */
    char hint[320];     /* the cure, as sentences; may be empty */
} FlowError;

/* Setting an error clears its hint. */
bool flow_error_set(FlowError *error, FlowErrorCode code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool flow_error_set_hint(FlowError *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Put "<where>: " before the message. */
bool flow_error_set_context(FlowError *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same three as a visible false, so that a function can end in `return flow_fail(...)`. */
static inline bool flow_false(bool ignored)
{
    (void)ignored;
    return false;
}
#define flow_fail(...) flow_false(flow_error_set(__VA_ARGS__))
#define flow_hint(...) flow_false(flow_error_set_hint(__VA_ARGS__))
#define flow_context(...) flow_false(flow_error_set_context(__VA_ARGS__))

bool flow_error_is_fault(const FlowError *error);

/* The code as users see it, such as "no_route". */
const char *flow_error_name(FlowErrorCode code);

/* The code of that name; FLOW_ERROR_FAILED for one that a user made up. */
FlowErrorCode flow_error_find(const char *name);

#endif
