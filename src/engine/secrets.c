#include "engine/secrets.h"

#include <string.h>

#include "engine/store/store.h"

FlowLookup flow_secrets_lookup(FlowSecrets *secrets, const char *name, FlowValue **value,
                               FlowError *error)
{
    FlowArena scratch = {0};
    const char *text = NULL;
    bool ok;

    if (flow_object_find(secrets->read, name, value))
        return FLOW_LOOKUP_FOUND;
    ok = flow_store_get_value(secrets->host, &scratch, FLOW_SHELF_SECRETS, secrets->owner, name,
                              &text, error);
    *value = flow_string_new(text);
    flow_arena_free(&scratch);
    if (*value == NULL)
        return ok ? FLOW_LOOKUP_ABSENT : FLOW_LOOKUP_FAILED;
    if (secrets->read == NULL)
        secrets->read = flow_object_new();
    flow_object_set(secrets->read, name, *value);
    return FLOW_LOOKUP_FOUND;
}

/* No secret has the empty name. */
void flow_secrets_set_derived(FlowSecrets *secrets, const char *text)
{
    flow_object_set(secrets->read, "", flow_string_new(text));
}

/* As most libraries write a form or a query: with + for a space. */
static void add_form_encoded(FlowBuffer *out, const char *text)
{
    for (; *text != '\0'; text++)
        if (*text == ' ')
            flow_buffer_add_char(out, '+');
        else
            flow_buffer_add_url_encoded(out, text, 1);
}

/* The spellings in which a server may echo a secret: as it is, and as it was sent. */
static FlowValue *new_spellings(const FlowSecrets *secrets)
{
    FlowValue *spellings = flow_list_new();
    FlowBuffer text = {0};

    FLOW_FOREACH_MEMBER (member, secrets->read)
    {
        const char *secret = flow_string_get(member.value);
        size_t length = flow_string_length(member.value);

        flow_list_add(spellings, flow_value_retain(member.value));
        flow_buffer_add_url_encoded(&text, secret, length);
        if (text.length != length)
            flow_list_add(spellings, flow_string_new(text.data));
        flow_buffer_truncate(&text, 0);
        if (strchr(secret, ' ') != NULL)
        {
            add_form_encoded(&text, secret);
            flow_list_add(spellings, flow_string_new(text.data));
            flow_buffer_truncate(&text, 0);
        }
        flow_json_write_string(&text, secret, length);
        if (text.length != length + 2)
            flow_list_add(spellings, flow_string_new_sized(text.data + 1, text.length - 2));
        flow_buffer_truncate(&text, 0);
    }
    flow_buffer_free(&text);
    return spellings;
}

/* Which bytes of `text` belong to a secret; NULL if none does. Secrets may overlap. */
static char *find_secret_bytes(const FlowValue *spellings, const char *text, FlowArena *arena)
{
    char *marks = NULL;

    for (size_t i = 0; i < flow_list_length(spellings); i++)
    {
        const char *secret = flow_string_get(flow_list_get(spellings, i));
        size_t length = strlen(secret);

        for (const char *at = strstr(text, secret); at != NULL; at = strstr(at + length, secret))
        {
            if (marks == NULL)
                marks = flow_arena_alloc(arena, strlen(text));
            memset(marks + (at - text), true, length);
        }
    }
    return marks;
}

/* A new string, or NULL if `text` holds no secret. */
static FlowValue *new_masked(const FlowValue *spellings, const char *text)
{
    FlowArena scratch = {0};
    const char *marks = find_secret_bytes(spellings, text, &scratch);
    FlowBuffer masked = {0};
    FlowValue *result;

    for (size_t i = 0; marks != NULL && text[i] != '\0'; i++)
        if (!marks[i])
            flow_buffer_add_char(&masked, text[i]);
        else if (i == 0 || !marks[i - 1])
            flow_buffer_add_text(&masked, FLOW_SECRET_MASK);
    result = flow_string_new(masked.data);
    flow_buffer_free(&masked);
    flow_arena_free(&scratch);
    return result;
}

static FlowValue *scrub_scalar(const FlowValue *spellings, const FlowValue *value)
{
    FlowBuffer text = {0};
    FlowValue *masked = NULL;
    FlowError ignored;

    if (flow_json_write_as_text(&text, value, FLOW_RECORD_LIMITS, &ignored))
        masked = new_masked(spellings, flow_buffer_text(&text));

    /* A number is hidden only if it is a secret; one that merely has its digits is data. */
    if (flow_value_kind(value) == FLOW_NUMBER && masked != NULL &&
        strcmp(flow_string_get(masked), FLOW_SECRET_MASK) != 0)
        flow_value_replace(&masked, NULL);
    flow_buffer_free(&text);
    return masked != NULL ? masked : flow_value_retain(value);
}

static FlowValue *scrub(const FlowValue *spellings, const FlowValue *value)
{
    FlowValue *clean;

    switch (flow_value_kind(value))
    {
        case FLOW_STRING:
        case FLOW_NUMBER:
            return scrub_scalar(spellings, value);
        case FLOW_LIST:
            clean = flow_list_new();
            for (size_t i = 0; i < flow_list_length(value); i++)
                flow_list_add(clean, scrub(spellings, flow_list_get(value, i)));
            return clean;
        case FLOW_OBJECT:
            clean = flow_object_new();
            FLOW_FOREACH_MEMBER (member, value)
            {
                FlowValue *key = new_masked(spellings, member.key);

                flow_object_set(clean, key != NULL ? flow_string_get(key) : member.key,
                                scrub(spellings, member.value));
                flow_value_release(key);
            }
            return clean;
        default:
            return flow_value_retain(value);
    }
}

void flow_secrets_scrub_members(const FlowSecrets *secrets, FlowValue *object,
                                const char *const *keys)
{
    FlowValue *spellings;
    FlowValue *member;

    if (secrets->read == NULL)
        return;
    spellings = new_spellings(secrets);
    for (; *keys != NULL; keys++)
        if (flow_object_find(object, *keys, &member))
            flow_object_set(object, *keys, scrub(spellings, member));
    flow_value_release(spellings);
}
