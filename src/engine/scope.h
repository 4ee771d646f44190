/*
 * What expressions see from a path.
 */
#ifndef FLOW_ENGINE_SCOPE_H
#define FLOW_ENGINE_SCOPE_H

#include "engine/engine.h"
#include "engine/node_type.h"
#include "engine/secrets.h"

typedef struct FlowPathScope
{
    FlowScope base;
    FlowRun *run;
    FlowPath *path; /* NULL in `auth` */

    /* Borrowed, and set only for the fields that see them. */
    const FlowValue *value;
    const FlowValue *request;
    const FlowValue *own_result; /* in place of what the path holds for its node */
    FlowSecrets *secrets;
} FlowPathScope;

FlowPathScope flow_scope_new(FlowRun *run, FlowPath *path);

/* Apply an object of changes to the instance's variables. */
bool flow_scope_set_vars(FlowRun *run, const FlowValue *changes, FlowError *error);

bool flow_scope_span(FlowPathScope *scope, const FlowSpan *span, FlowDuration *duration,
                     FlowError *error);

/* Render the field `key`, which an error names. A field that is not there is null. */
bool flow_render_field(FlowScope *scope, const char *key, const FlowTemplate *template,
                       FlowValue **result, FlowError *error);

/*
 * The same into a member of `*object`, which is made if need be. The value must pass `check`, if
 * that is not NULL, and the limits on users' values.
 */
bool flow_render_member(FlowScope *scope, FlowValue **object, const char *key,
                        const FlowTemplate *template, FlowCheck check, FlowError *error);

/* Fail if `value` is past the limits on users' values. */
bool flow_check_size(const FlowValue *value, FlowJsonLimits limits, FlowError *error);

/*
 * Secrets are read only when a request is sent. For the fields to give the same request then, the
 * node renders them in a scope that takes notes; adds what the ${} with secrets in them read
 * besides; and later thaws all that into a scope.
 */
bool flow_scope_freeze(FlowPathScope *scope, const FlowNode *node, FlowValue **frozen,
                       FlowError *error);

typedef struct FlowThawedScope
{
    FlowScope base;
    const FlowValue *frozen;
    FlowSecrets *secrets;
} FlowThawedScope;

FlowThawedScope flow_scope_thaw(const FlowValue *frozen, FlowSecrets *secrets);

#endif
