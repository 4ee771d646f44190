#include "expr/template.h"

#include <string.h>

#include "expr/pieces.h"

typedef enum TemplateKind
{
    TEMPLATE_CONSTANT,
    TEMPLATE_EXPRESSION, /* a string that is one ${} and nothing else */
    TEMPLATE_TEXT,
    TEMPLATE_URL,
    TEMPLATE_LIST,
    TEMPLATE_OBJECT,
} TemplateKind;

struct FlowTemplate
{
    TemplateKind kind;
    FlowValue *source; /* part of the whole source, which the arena keeps */
    const char *key;   /* within an object; lent by that object's source */

    FlowPieces pieces;
    const char *place; /* of a string within the whole, such as "items[0].name"; NULL at the top */

    FlowTemplate *children;
    size_t count;
};

typedef struct TemplateCompilation
{
    FlowCompiler *compiler;
    FlowBuffer place;
    FlowError *error;
} TemplateCompilation;

typedef struct Rendering
{
    FlowScope *scope;
    size_t bytes; /* of what has been put into lists and objects */
    FlowError *error;
} Rendering;

static bool compile(TemplateCompilation *compilation, const FlowValue *source,
                    FlowTemplate *template);
static bool render(Rendering *rendering, const FlowTemplate *template, int depth,
                   FlowValue **result);

static bool blame(const FlowTemplate *template, FlowError *error)
{
    return template->place != NULL && flow_context(error, "%s", template->place);
}

static bool compile_string(TemplateCompilation *compilation, FlowTemplate *template)
{
    const char *text = flow_string_get(template->source);
    FlowPieces *pieces = &template->pieces;

    if (strstr(text, "${") == NULL)
        return true;
    if (compilation->place.length > 0)
        template->place = flow_arena_strdup(compilation->compiler->arena, compilation->place.data);
    if (!flow_template_split(compilation->compiler, text, pieces, compilation->error))
        return blame(template, compilation->error);
    if (pieces->count == 1 && *pieces->texts[0] == '\0' && *pieces->texts[1] == '\0')
        template->kind = TEMPLATE_EXPRESSION;
    else
        template->kind = TEMPLATE_TEXT;
    return true;
}

/* `key` is NULL for an item of a list. A parent is constant until it has a child that is not. */
static bool compile_child(TemplateCompilation *compilation, FlowTemplate *parent, const char *key,
                          const FlowValue *source)
{
    FlowBuffer *place = &compilation->place;
    size_t parent_length = place->length;
    FlowTemplate *child = &parent->children[parent->count];

    if (key == NULL)
        flow_buffer_printf(place, "[%zu]", parent->count);
    else
        flow_buffer_printf(place, "%s%.100s", parent_length > 0 ? "." : "", key);
    parent->count++;
    child->key = key;
    if (!compile(compilation, source, child))
        return false;
    if (child->kind != TEMPLATE_CONSTANT)
        parent->kind = key == NULL ? TEMPLATE_LIST : TEMPLATE_OBJECT;
    flow_buffer_truncate(place, parent_length);
    return true;
}

static bool compile(TemplateCompilation *compilation, const FlowValue *source,
                    FlowTemplate *template)
{
    size_t count = flow_list_length(source) + flow_object_size(source);

    template->source = (FlowValue *)source;
    if (flow_value_kind(source) == FLOW_STRING)
        return compile_string(compilation, template);
    if (count > 0)
        template->children =
            flow_arena_alloc(compilation->compiler->arena, count * sizeof(FlowTemplate));
    for (size_t i = 0; i < flow_list_length(source); i++)
        if (!compile_child(compilation, template, NULL, flow_list_get(source, i)))
            return false;
    FLOW_FOREACH_MEMBER (member, source)
        if (!compile_child(compilation, template, member.key, member.value))
            return false;
    return true;
}

/* Takes over the caller's reference to `source`. */
static FlowTemplate *compile_whole(FlowCompiler *compiler, FlowValue *source, FlowError *error)
{
    TemplateCompilation compilation = {.compiler = compiler, .error = error};
    FlowTemplate *template = flow_arena_alloc(compiler->arena, sizeof(*template));
    bool ok = compile(&compilation, flow_value_keep(compiler->arena, source), template);

    flow_buffer_free(&compilation.place);
    return ok ? template : NULL;
}

const FlowTemplate *flow_template_compile(FlowCompiler *compiler, const FlowValue *source,
                                          FlowError *error)
{
    return compile_whole(compiler, flow_value_retain(source), error);
}

const FlowTemplate *flow_template_compile_url(FlowCompiler *compiler, const char *source,
                                              FlowError *error)
{
    FlowTemplate *template = compile_whole(compiler, flow_string_new(source), error);

    if (template != NULL && template->kind != TEMPLATE_CONSTANT)
        template->kind = TEMPLATE_URL;
    return template;
}

bool flow_template_constant(const FlowTemplate *template, FlowValue **value)
{
    if (template->kind != TEMPLATE_CONSTANT)
        return false;
    *value = template->source;
    return true;
}

static bool render_string(Rendering *rendering, const FlowTemplate *template, FlowValue **result)
{
    const FlowPieces *pieces = &template->pieces;
    FlowScope *scope = rendering->scope;
    FlowBuffer text = {0};
    bool ok;

    if (template->kind == TEMPLATE_EXPRESSION && !flow_piece_is_masked(pieces->exprs[0], scope))
        return flow_piece_eval(pieces->exprs[0], scope, result, rendering->error);
    if (template->kind == TEMPLATE_URL)
        ok = flow_pieces_join_url(&text, pieces, scope, rendering->error);
    else
        ok = flow_pieces_join_text(&text, pieces, scope, rendering->error);
    if (ok)
        *result = flow_string_new_sized(text.data, text.length);
    flow_buffer_free(&text);
    return ok;
}

static bool render_children(Rendering *rendering, const FlowTemplate *template, int depth,
                            FlowValue *container)
{
    for (size_t i = 0; i < template->count; i++)
    {
        const FlowTemplate *child = &template->children[i];
        FlowValue *value = NULL;
        bool ok = render(rendering, child, depth + 1, &value);

        if (child->key == NULL)
            flow_list_add(container, value);
        else
            flow_object_set(container, child->key, value);
        if (!ok)
            return false;
    }
    return true;
}

/* `*result` comes in as null. The caller releases it even after a failure. */
static bool render(Rendering *rendering, const FlowTemplate *template, int depth,
                   FlowValue **result)
{
    if (template->kind == TEMPLATE_CONSTANT)
    {
        *result = flow_value_retain(template->source);
        return true;
    }
    if (template->kind == TEMPLATE_LIST || template->kind == TEMPLATE_OBJECT)
    {
        *result = template->kind == TEMPLATE_LIST ? flow_list_new() : flow_object_new();
        return render_children(rendering, template, depth, *result);
    }

    /* Only expressions can make a value grow from one rendering to the next, so only they count. */
    if (render_string(rendering, template, result) &&
        (depth == 0 || flow_json_measure(*result, depth, rendering->scope->limits,
                                         &rendering->bytes, rendering->error)))
        return true;
    return blame(template, rendering->error);
}

bool flow_template_render(const FlowTemplate *template, FlowScope *scope, FlowValue **result,
                          FlowError *error)
{
    *result = NULL;
    if (render(&(Rendering){.scope = scope, .error = error}, template, 0, result))
        return true;
    flow_value_replace(result, NULL);
    return false;
}
