/*
 * Reading secrets, and keeping those that were read out of what is stored.
 */
#ifndef FLOW_ENGINE_SECRETS_H
#define FLOW_ENGINE_SECRETS_H

#include "engine/host.h"

/* Start with `host` and `owner` set, and release `read` at the end. */
typedef struct FlowSecrets
{
    FlowHost *host;
    FlowRole owner;
    FlowValue *read; /* by name */
} FlowSecrets;

/* As FlowScope's lookup. */
FlowLookup flow_secrets_lookup(FlowSecrets *secrets, const char *name, FlowValue **value,
                               FlowError *error);

/* Treat `text`, which was made from secrets, as one that was read. There is room for one. */
void flow_secrets_set_derived(FlowSecrets *secrets, const char *text);

/*
 * Put FLOW_SECRET_MASK wherever one of those that were read stands within the members `keys` of
 * `object`. The caller names the members that came from outside, and so keeps its own intact.
 */
void flow_secrets_scrub_members(const FlowSecrets *secrets, FlowValue *object,
                                const char *const *keys);

#endif
