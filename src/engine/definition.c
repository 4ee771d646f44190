/*
 * Finding the version of a flow that is meant.
 */
#include <inttypes.h>

#include "engine/run.h"

static bool refuse_name(const char *name, int64_t version, FlowError *error)
{
    if (version != 0)
        flow_error_set(error, FLOW_ERROR_UNKNOWN_FLOW, "flow \"%s\" has no version %" PRId64, name,
                       version);
    else
        flow_error_set(error, FLOW_ERROR_UNKNOWN_FLOW, "there is no flow \"%s\"", name);
    return flow_hint(error, "Define it with flow_define(); the view flow_definitions lists yours.");
}

bool flow_definition_find(FlowHost *host, FlowArena *arena, FlowRole role, const char *name,
                          int64_t version, bool to_start, FlowDefinitionRow *definition,
                          FlowError *error)
{
    if ((to_start && !host->hold_flow(host, name, false, error)) ||
        !flow_store_find_definition(host, arena, name, version, definition, error))
        return false;
    if (definition->id == 0)
        return refuse_name(name, version, error);
    if (!host->check_acts_as(host, role, definition->owner, error))
        return flow_context(error, "flow \"%s\"", name);
    if (to_start && host->has_fixed_snapshot(host) &&
        !flow_store_keep_definition(host, arena, definition->id, error))
        return false;
    if (!to_start || !definition->is_disabled)
        return true;
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "flow \"%s\" is disabled", name);
    return flow_hint(error, "Enable it with flow_enable().");
}
