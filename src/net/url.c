#include "net/url.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static CURLUcode find_origin(FlowUrl *url)
{
    char *scheme = NULL;
    char *port = NULL;
    CURLUcode code = curl_url_get(url->parsed, CURLUPART_SCHEME, &scheme, 0);

    if (code == CURLUE_OK && strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0)
        code = CURLUE_UNSUPPORTED_SCHEME;
    if (code == CURLUE_OK)
        code = curl_url_get(url->parsed, CURLUPART_HOST, &url->host, 0);
    if (code == CURLUE_OK)
        code = curl_url_get(url->parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    if (code == CURLUE_OK && asprintf(&url->origin, "%s://%s:%s", scheme, url->host, port) < 0)
    {
        url->origin = NULL;
        code = CURLUE_OUT_OF_MEMORY;
    }
    curl_free(scheme);
    curl_free(port);
    return code;
}

bool flow_url_parse(FlowUrl *url, const FlowUrl *base, const char *text, FlowError *error)
{
    /* Encode spaces and what is not ASCII, as browsers do. */
    unsigned flags = CURLU_URLENCODE | CURLU_ALLOW_SPACE;
    CURLUcode code = CURLUE_OUT_OF_MEMORY;

    *url = (FlowUrl){.parsed = base != NULL ? curl_url_dup(base->parsed) : curl_url()};
    if (url->parsed != NULL)
        code = curl_url_set(url->parsed, CURLUPART_URL, text, flags);
    if (code == CURLUE_OK)
        code = find_origin(url);
    if (code == CURLUE_OK)
        return true;

    flow_url_free(url);
    if (code == CURLUE_OUT_OF_MEMORY)
        return flow_fail(error, FLOW_ERROR_HTTP_TRANSPORT, "out of memory for the request");
    flow_error_set(error, FLOW_ERROR_INVALID_VALUE, "the URL is not valid: %s",
                   curl_url_strerror(code));
    return flow_hint(error, "A URL starts with http:// or https:// and a host.");
}

static bool copy_part(FlowUrl *url, const FlowUrl *source, CURLUPart part)
{
    char *text = NULL;
    bool copied;

    if (source != NULL && curl_url_get(source->parsed, part, &text, 0) == CURLUE_OUT_OF_MEMORY)
        return false;
    copied = curl_url_set(url->parsed, part, text, 0) == CURLUE_OK;
    curl_free(text);
    return copied;
}

bool flow_url_set_credentials(FlowUrl *url, const FlowUrl *source)
{
    return copy_part(url, source, CURLUPART_USER) && copy_part(url, source, CURLUPART_PASSWORD);
}

static void add_decoded_part(FlowBuffer *out, const FlowUrl *url, CURLUPart part)
{
    char *text = NULL;
    char *decoded;
    int length;

    if (curl_url_get(url->parsed, part, &text, 0) != CURLUE_OK)
        return;
    decoded = flow_allocated(curl_easy_unescape(NULL, text, 0, &length));
    flow_buffer_add(out, decoded, (size_t)length);
    curl_free(decoded);
    curl_free(text);
}

void flow_url_write_basic_token(const FlowUrl *url, FlowBuffer *out)
{
    FlowBuffer pair = {0};

    add_decoded_part(&pair, url, CURLUPART_USER);
    flow_buffer_add_char(&pair, ':');
    add_decoded_part(&pair, url, CURLUPART_PASSWORD);
    if (pair.length > strlen(":"))
    {
        unsigned char *token = flow_alloc((pair.length + 2) / 3 * 4 + 1);

        EVP_EncodeBlock(token, (unsigned char *)pair.data, (int)pair.length);
        flow_buffer_add_text(out, (char *)token);
        free(token);
    }
    flow_buffer_free(&pair);
}

void flow_url_free(FlowUrl *url)
{
    curl_url_cleanup(url->parsed);
    curl_free(url->host);
    free(url->origin);
    *url = (FlowUrl){0};
}
