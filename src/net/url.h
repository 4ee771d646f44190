/*
 * An http or https URL. libcurl parses it once and is handed the result, so the host that is
 * checked is the host that is called.
 */
#ifndef FLOW_NET_URL_H
#define FLOW_NET_URL_H

#include <curl/curl.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct FlowUrl
{
    CURLU *parsed;
    char *host;
    char *origin; /* "scheme://host:port": all that a message may tell of the URL */
} FlowUrl;

/* Parse `text`, which may be relative if there is a `base`. A failure leaves `url` empty. */
bool flow_url_parse(FlowUrl *url, const FlowUrl *base, const char *text, FlowError *error);

/* Give `url` the user name and password of `source`, or none for NULL. */
bool flow_url_set_credentials(FlowUrl *url, const FlowUrl *source);

/* Add what "Authorization: Basic" will carry for the URL's user name and password, if it has any.
 */
void flow_url_write_basic_token(const FlowUrl *url, FlowBuffer *out);

/* Leaves `url` empty. */
void flow_url_free(FlowUrl *url);

#endif
