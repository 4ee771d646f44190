/*
 * The bodies of the public functions, and what they share.
 */
#ifndef FLOW_API_FUNCTIONS_H
#define FLOW_API_FUNCTIONS_H

#include "api/api.h"
#include "engine/orders.h"
#include "engine/path.h"

typedef bool FlowBody(FlowCall *call, FlowError *error);

/* define.c */
FlowBody flow_api_define, flow_api_validate, flow_api_set_config, flow_api_set_secret;

/* start.c */
FlowBody flow_api_start, flow_api_run;

/* settle.c */
FlowBody flow_api_resume, flow_api_fail, flow_api_answer, flow_api_signal;

/* tasks.c */
FlowBody flow_api_claim, flow_api_heartbeat;

/* control.c */
FlowBody flow_api_cancel, flow_api_pause, flow_api_unpause, flow_api_retry;
FlowBody flow_api_disable, flow_api_enable, flow_api_drop;

/* inspect.c */
FlowBody flow_api_status, flow_api_output, flow_api_find, flow_api_await, flow_api_health;

/* request.c */
FlowBody flow_api_request;

/* An argument whose type is FLOW_TYPE_INTEGER. */
int64_t flow_call_integer(const FlowCall *call, int position);

/* An argument that names a flow, a secret or the like. */
bool flow_call_name(const FlowCall *call, int position, const char *noun, const char **name,
                    FlowError *error);

/* flow_definition_find() for the caller. */
bool flow_call_find_flow(FlowCall *call, const char *name, int64_t version, bool to_start,
                         FlowDefinitionRow *definition, FlowError *error);

/* Look at an instance that the caller may use. */
bool flow_call_peek(FlowCall *call, int64_t id, FlowInstanceRow *instance, FlowError *error);

/* flow_run_acquire() for one. */
bool flow_call_acquire(FlowCall *call, int64_t id, FlowRun **run, FlowError *error);

/* Whose job is it? Fails if there is no such job. */
bool flow_call_find_job(FlowCall *call, int64_t job_id, int64_t *instance_id, FlowError *error);

#endif
