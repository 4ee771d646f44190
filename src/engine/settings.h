/*
 * The values of the settings, which the host owns. api/settings.c describes each.
 */
#ifndef FLOW_ENGINE_SETTINGS_H
#define FLOW_ENGINE_SETTINGS_H

#define FLOW_MAX_WORKERS 16

typedef struct FlowSettings
{
    int workers;
    int inline_steps;
    int max_steps;
    int max_requests;
    int max_value_bytes;
    int max_document_bytes;

    /* Never NULL; empty means unset. */
    char *listen;
    char *public_url;
    char *http_allow;
} FlowSettings;

#endif
