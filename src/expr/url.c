/*
 * Joining the pieces of a URL so that a value stays within the part where the author put it.
 *
 * A value that opens the template is the URL, or the start of it, and is taken as it is. Any other
 * is checked if it falls before the end of the host, and percent-encoded if it falls after.
 * Messages never quote a value, which might be a secret.
 */
#include <string.h>

#include "expr/pieces.h"

/* What ends the authority, and a segment of the path. */
#define DELIMITERS "/?#"

typedef enum UrlPart
{
    URL_START,
    URL_AUTHORITY, /* or the scheme */
    URL_PATH,
    URL_REST, /* the query and the fragment */
} UrlPart;

typedef struct UrlJoin
{
    FlowBuffer *url;
    const FlowPieces *pieces;
    FlowScope *scope;
    FlowBuffer value; /* the text of the expression in hand */
    bool masked;      /* a mask hides where the parts begin; such a URL is only for show */
    FlowError *error;
} UrlJoin;

/* The part in which a value would fall if it were added to `url`. */
static UrlPart part_after(const char *url)
{
    const char *delimiter = strpbrk(url, DELIMITERS);

    if (delimiter != NULL && delimiter > url && strncmp(delimiter - 1, "://", 3) == 0)
        delimiter = strpbrk(delimiter + 2, DELIMITERS);
    if (delimiter == NULL)
        return URL_AUTHORITY;
    return strpbrk(delimiter, "?#") == NULL ? URL_PATH : URL_REST;
}

static bool fail_value(const UrlJoin *join, size_t index, const char *problem)
{
    return flow_fail(join->error, FLOW_ERROR_EXPRESSION, "${%.160s} %s",
                     flow_expr_source(join->pieces->exprs[index]), problem);
}

static bool could_leave_authority(const FlowBuffer *value)
{
    for (size_t i = 0; i < value->length; i++)
        if ((unsigned char)value->data[i] <= ' ' || strchr(DELIMITERS "@\\", value->data[i]))
            return true;
    return false;
}

/*
 * In https://example.com${x}, a harmless-looking ".other.org" makes another host. That cannot
 * happen if the author left the name open, with a separator, or wrote how it ends.
 */
static bool extends_host(const UrlJoin *join, size_t index)
{
    const char *after = "";

    if (join->value.length == 0 || join->url->length == 0 ||
        strchr("/@.-:[", join->url->data[join->url->length - 1]))
        return false;
    while (*after == '\0' && index < join->pieces->count)
        after = join->pieces->texts[++index];
    return *after == '\0' || (strchr(DELIMITERS ":", *after) && strncmp(after, "://", 3) != 0);
}

static bool check_authority(const UrlJoin *join, size_t index)
{
    if (could_leave_authority(&join->value))
        fail_value(join, index, "is in the URL's host, and holds a blank or one of / ? # @ \\");
    else if (extends_host(join, index))
        fail_value(join, index, "would change the end of the URL's host");
    else
        return true;
    return flow_hint(join->error, "To place it in the path, write a \"/\" before it.");
}

/* Check the path's segment around `offset`, unless the next value will go on with it. */
static bool check_segment(const UrlJoin *join, size_t index, size_t offset)
{
    const char *segment = (const char *)memrchr(join->url->data, '/', offset) + 1;
    size_t length = strcspn(segment, DELIMITERS);

    if (segment[length] == '\0' && index + 1 < join->pieces->count)
        return true;
    if (length == 0 || length > 2 || strspn(segment, ".") < length)
        return true;
    return fail_value(join, index, "makes a \".\" or \"..\" segment in the URL's path");
}

static UrlPart part_of_value(const UrlJoin *join, size_t index)
{
    if (index == 0 && join->url->length == 0)
        return URL_START;
    return join->masked ? URL_REST : part_after(join->url->data);
}

/* Add the expression at `index` and the text that follows it. */
static bool add_piece(UrlJoin *join, size_t index)
{
    const FlowExpr *expr = join->pieces->exprs[index];
    const char *after = join->pieces->texts[index + 1];
    UrlPart part = part_of_value(join, index);
    size_t offset = join->url->length;

    if (flow_piece_is_masked(expr, join->scope))
    {
        join->masked = join->masked || part <= URL_AUTHORITY;
        flow_buffer_add_text(join->url, FLOW_SECRET_MASK);
        return flow_piece_write_literal(join->url, after, join->scope, join->error);
    }
    flow_buffer_truncate(&join->value, 0);
    if (!flow_piece_write(&join->value, expr, join->scope, join->error) ||
        (part == URL_AUTHORITY && !check_authority(join, index)))
        return false;
    if (part <= URL_AUTHORITY)
        flow_buffer_add(join->url, join->value.data, join->value.length);
    else
        flow_buffer_add_url_encoded(join->url, join->value.data, join->value.length);
    return flow_piece_write_literal(join->url, after, join->scope, join->error) &&
           (part != URL_PATH || check_segment(join, index, offset));
}

bool flow_pieces_join_url(FlowBuffer *out, const FlowPieces *pieces, FlowScope *scope,
                          FlowError *error)
{
    UrlJoin join = {.url = out, .pieces = pieces, .scope = scope, .error = error};
    bool ok = flow_piece_write_literal(out, pieces->texts[0], scope, error);

    for (size_t i = 0; ok && i < pieces->count; i++)
        ok = add_piece(&join, i);
    flow_buffer_free(&join.value);
    return ok;
}
