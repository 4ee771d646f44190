#include "schema/uri.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <string.h>

#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-."

static bool is_absolute(const char *uri)
{
    size_t length = strspn(uri, SCHEME_CHARACTERS);

    return length > 0 && uri[length] == ':';
}

/* Is it absolute and without "//", like a URN? libcurl would take it for a relative path. */
static bool is_opaque(const char *uri)
{
    return is_absolute(uri) && strncmp(strchr(uri, ':'), "://", 3) != 0;
}

static bool succeeded(CURLUcode code)
{
    if (code == CURLUE_OUT_OF_MEMORY)
        (void)flow_allocated(NULL);
    return code == CURLUE_OK;
}

static bool go_to(CURLU *url, const char *reference)
{
    return succeeded(curl_url_set(url, CURLUPART_URL, reference, CURLU_NON_SUPPORT_SCHEME));
}

/* Under an opaque base only an absolute reference has a meaning. */
static const char *join(FlowArena *arena, const char *base, const char *reference)
{
    CURLU *url = flow_allocated(curl_url());
    const char *result = NULL;
    char *text = NULL;

    if ((is_absolute(reference) || (!is_opaque(base) && go_to(url, base))) &&
        go_to(url, reference) && succeeded(curl_url_get(url, CURLUPART_URL, &text, 0)))
        result = flow_arena_strdup(arena, text);
    curl_free(text);
    curl_url_cleanup(url);
    return result;
}

const char *flow_uri_resolve(FlowArena *arena, const char *base, const char *reference)
{
    size_t length = strcspn(reference, "#");
    const char *uri;
    const char *joined;

    if (length == 0)
        return base;
    if (length > FLOW_MAX_URI_LENGTH)
        return NULL;
    uri = flow_arena_strndup(arena, reference, length);
    joined = is_opaque(uri) ? NULL : join(arena, base, uri);

    /* An absolute URI that libcurl cannot normalize still serves as a name. */
    if (joined != NULL || !is_absolute(uri))
        uri = joined;
    return uri != NULL && strlen(uri) <= FLOW_MAX_URI_LENGTH ? uri : NULL;
}

char *flow_uri_fragment(FlowArena *arena, const char *reference)
{
    const char *mark = strchr(reference, '#');
    int length;
    char *text = flow_allocated(curl_easy_unescape(NULL, mark != NULL ? mark + 1 : "", 0, &length));
    char *result = strlen(text) == (size_t)length ? flow_arena_strdup(arena, text) : NULL;

    curl_free(text);
    return result;
}
