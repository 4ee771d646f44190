/*
 * The bodies of the public functions, and what they share.
 */
#ifndef FLOW_API_FUNCTIONS_H
#define FLOW_API_FUNCTIONS_H

#include "api/api.h"
#include "engine/convert.h"
#include "engine/path.h"

typedef bool FlowBody(FlowCall *call, FlowError *error);

/* define.c */
FlowBody flow_api_define, flow_api_validate, flow_api_set_config, flow_api_set_secret;

/* start.c */
FlowBody flow_api_start, flow_api_run;

/* settle.c */
FlowBody flow_api_resume, flow_api_fail;

/* control.c */
FlowBody flow_api_cancel;

/* inspect.c */
FlowBody flow_api_status, flow_api_output, flow_api_find, flow_api_await, flow_api_health;

/* request.c */
FlowBody flow_api_request;

/* An argument whose type is FLOW_TYPE_INTEGER. */
int64_t flow_call_integer(const FlowCall *call, int position);

/* An argument that names a flow, a secret or the like. */
bool flow_call_name(const FlowCall *call, int position, const char *noun, const char **name,
                    FlowError *error);

/* Find a version (0 for the latest) of a flow that the caller may use. */
bool flow_call_find_flow(FlowCall *call, const char *name, int64_t version,
                         FlowDefinitionRow *definition, FlowError *error);

/* Look at an instance that the caller may use. */
bool flow_call_peek(FlowCall *call, int64_t id, FlowInstanceRow *instance, FlowError *error);

/* Lock one. It must not be open already. */
bool flow_call_open(FlowCall *call, int64_t id, FlowRun **run, FlowError *error);

#endif
