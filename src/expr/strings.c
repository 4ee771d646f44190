/*
 * CEL's functions on strings, and its strings extension. Positions count code points. Searching
 * goes by bytes, since in UTF-8 one character never matches in the middle of another.
 */
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "expr/functions.h"
#include "expr/regex.h"
#include "value/number.h"

#define COST_OF_PATTERN 100 /* that is compiled */
#define COST_OF_PATTERN_BYTE 16

/* Borrowed bytes. */
typedef struct Span
{
    const char *start;
    const char *end;
} Span;

static Span span_of(const FlowValue *string)
{
    const char *text = flow_string_get(string);

    return (Span){text, text + flow_string_length(string)};
}

static size_t length_of(Span span)
{
    return (size_t)(span.end - span.start);
}

static FlowValue *string_new(const char *start, const char *end)
{
    return flow_string_new_sized(start, (size_t)(end - start));
}

static const char *next_character(const char *text)
{
    for (text++; (*text & 0xC0) == 0x80;)
        text++;
    return text;
}

static const char *previous_character(const char *text)
{
    for (text--; (*text & 0xC0) == 0x80;)
        text--;
    return text;
}

/* The first place of `part` from `start` to `end`, or NULL. */
static const char *find(const char *start, const char *end, Span part)
{
    return memmem(start, (size_t)(end - start), part.start, length_of(part));
}

/* Where in the receiver the argument at `index` points; `*place` stays if it was left out. */
static bool locate(FlowCall *call, size_t index, const char **place)
{
    Span text = span_of(call->arguments[0]);
    int64_t position = flow_call_int(call, index, 0);

    if (index >= call->count)
        return true;
    for (*place = text.start; position > 0 && *place < text.end; position--)
        *place = next_character(*place);
    return position == 0 ||
           flow_fail(call->error, FLOW_ERROR_EXPRESSION, "the position is outside the string");
}

static bool apply_contains(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);

    *result = flow_bool_new(find(text.start, text.end, span_of(call->arguments[1])) != NULL);
    return true;
}

/* The variant is true for the end. */
static bool apply_affix(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);
    Span part = span_of(call->arguments[1]);
    size_t length = length_of(part);

    *result = flow_bool_new(
        length <= length_of(text) &&
        memcmp(call->variant ? text.end - length : text.start, part.start, length) == 0);
    return true;
}

static const void *prepare_pattern(FlowArena *arena, const char *pattern, uint64_t *cost,
                                   FlowError *error)
{
    const FlowRegex *regex =
        flow_regex_compile_counted(arena, pattern, FLOW_REGEX_RE2, cost, error);

    *cost += COST_OF_PATTERN + COST_OF_PATTERN_BYTE * strlen(pattern);
    if (regex == NULL)
    {
        FlowError cause = *error;

        flow_error_set(error, FLOW_ERROR_EXPRESSION, "%s", cause.message);
    }
    return regex;
}

static bool apply_matches(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);
    bool found;

    call->evaluation->cost += COST_OF_DECIMAL;
    if (!flow_regex_search(call->prepared, text.start, length_of(text), &found,
                           &call->evaluation->cost, call->error))
        return false;
    *result = flow_bool_new(found);
    return true;
}

static bool apply_char_at(FlowCall *call, FlowValue **result)
{
    const char *place = "";

    if (!locate(call, 1, &place))
        return false;
    *result = string_new(place, *place == '\0' ? place : next_character(place));
    return true;
}

static bool apply_substring(FlowCall *call, FlowValue **result)
{
    Span part = span_of(call->arguments[0]);

    if (!locate(call, 1, &part.start) || !locate(call, 2, &part.end))
        return false;
    if (part.end < part.start)
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "the end is before the start");
    *result = string_new(part.start, part.end);
    return true;
}

/* -1 if `place` is NULL. */
static FlowValue *position_new(Span text, const char *place)
{
    if (place == NULL)
        return flow_int_new(-1);
    return flow_int_new(
        (int64_t)u8_mbsnlen((const uint8_t *)text.start, (size_t)(place - text.start)));
}

static bool apply_index_of(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);
    const char *from = text.start;

    if (!locate(call, 2, &from))
        return false;
    *result = position_new(text, find(from, text.end, span_of(call->arguments[1])));
    return true;
}

static bool apply_last_index_of(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);
    Span part = span_of(call->arguments[1]);
    const char *latest = text.end;
    const char *found = NULL;
    const char *next;

    if (!locate(call, 2, &latest))
        return false;
    if (length_of(part) == 0)
        found = latest;
    for (next = text.start;
         found != latest && (next = find(next, text.end, part)) != NULL && next <= latest; next++)
    {
        if (!flow_charge(call->evaluation, COST_OF_VALUE + length_of(part) / 4))
            return false;
        found = next;
    }
    *result = position_new(text, found);
    return true;
}

/* The variant is the first letter of the case that changes. */
static bool apply_case(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);
    FlowBuffer changed = {0};

    flow_buffer_add(&changed, text.start, length_of(text));
    for (size_t i = 0; i < changed.length; i++)
        if (changed.data[i] >= call->variant && changed.data[i] < call->variant + 26)
            changed.data[i] ^= 'a' ^ 'A';
    return flow_call_give_text(call, true, &changed, result);
}

static bool is_blank(const char *character)
{
    ucs4_t code = 0;

    u8_strmbtouc(&code, (const uint8_t *)character);
    return uc_is_property_white_space(code);
}

static bool apply_trim(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);

    for (; text.start < text.end && is_blank(text.start); call->evaluation->cost++)
        text.start = next_character(text.start);
    for (; text.start < text.end && is_blank(previous_character(text.end));
         call->evaluation->cost++)
        text.end = previous_character(text.end);
    *result = string_new(text.start, text.end);
    return true;
}

static bool apply_reverse(FlowCall *call, FlowValue **result)
{
    Span text = span_of(call->arguments[0]);
    FlowBuffer reversed = {0};

    call->evaluation->cost += length_of(text) / 2;
    while (text.end > text.start)
    {
        const char *last = previous_character(text.end);

        flow_buffer_add(&reversed, last, (size_t)(text.end - last));
        text.end = last;
    }
    return flow_call_give_text(call, true, &reversed, result);
}

/* As find(), but an empty `part` is found after the first character. */
static const char *find_next(Span text, Span part)
{
    if (length_of(part) > 0)
        return find(text.start, text.end, part);
    return text.start < text.end ? next_character(text.start) : NULL;
}

static bool apply_replace(FlowCall *call, FlowValue **result)
{
    Span rest = span_of(call->arguments[0]);
    Span old = span_of(call->arguments[1]);
    Span new = span_of(call->arguments[2]);
    int64_t limit = flow_call_int(call, 3, -1);
    const char *place = find(rest.start, rest.end, old);
    FlowBuffer text = {0};
    bool ok = true;

    for (int64_t count = 0; ok && place != NULL && count != limit; count++)
    {
        flow_buffer_add(&text, rest.start, (size_t)(place - rest.start));
        flow_buffer_add(&text, new.start, length_of(new));
        rest.start = place + length_of(old);
        place = find_next(rest, old);
        ok = flow_charge(call->evaluation, 1) && flow_call_check_text(call, &text);
    }
    flow_buffer_add(&text, rest.start, length_of(rest));
    return flow_call_give_text(call, ok, &text, result);
}

static bool apply_split(FlowCall *call, FlowValue **result)
{
    Span rest = span_of(call->arguments[0]);
    Span separator = span_of(call->arguments[1]);
    int64_t limit = flow_call_int(call, 2, -1);
    FlowValue *list = flow_list_new();
    size_t bytes = strlen("[");
    bool more = limit != 0;
    bool ok = true;

    /* An empty separator gives the characters, and no empty part after the last. */
    for (int64_t count = 1; ok && more && length_of(rest) + length_of(separator) > 0; count++)
    {
        const char *place = count == limit ? NULL : find_next(rest, separator);
        FlowValue *part = string_new(rest.start, place != NULL ? place : rest.end);

        flow_list_add(list, part);
        bytes += strlen(",");
        ok = flow_charge(call->evaluation, COST_OF_VALUE) &&
             flow_value_admit(call->evaluation, part, 1, &bytes);
        more = place != NULL;
        if (more)
            rest.start = place + length_of(separator);
    }
    return flow_deliver(ok, list, result);
}

static bool apply_join(FlowCall *call, FlowValue **result)
{
    const FlowValue *list = call->arguments[0];
    const char *separator = call->count > 1 ? flow_string_get(call->arguments[1]) : "";
    FlowBuffer text = {0};
    bool ok = flow_charge(call->evaluation, flow_list_length(list));

    for (size_t i = 0; ok && i < flow_list_length(list); i++)
    {
        const FlowValue *item = flow_list_get(list, i);

        flow_buffer_add_text(&text, i > 0 ? separator : "");
        if (flow_type_of(item) == TYPE_STRING)
            flow_buffer_add(&text, flow_string_get(item), flow_string_length(item));
        else
            ok = flow_fail(call->error, FLOW_ERROR_EXPRESSION, "item %zu is %s, not a string", i,
                           flow_type_describe(item));
        ok = ok && flow_call_check_text(call, &text);
    }
    return flow_call_give_text(call, ok, &text, result);
}

static bool apply_quote(FlowCall *call, FlowValue **result)
{
    static const char specials[] = "\a\b\f\n\r\t\v\\\"";
    static const char letters[] = "abfnrtv\\\"";
    const char *rest = flow_string_get(call->arguments[0]);
    FlowBuffer text = {0};

    flow_buffer_add_char(&text, '"');
    for (;; rest++, call->evaluation->cost++)
    {
        size_t plain = strcspn(rest, specials);

        flow_buffer_add(&text, rest, plain);
        rest += plain;
        if (*rest == '\0')
            break;
        flow_buffer_add_char(&text, '\\');
        flow_buffer_add_char(&text, letters[strchr(specials, *rest) - specials]);
    }
    flow_buffer_add_char(&text, '"');
    return flow_call_give_text(call, true, &text, result);
}

const FlowFunction flow_string_functions[] = {
    {"charAt", CALL_METHOD, "si", .apply = apply_char_at},
    {"contains", CALL_METHOD, "ss", .apply = apply_contains},
    {"endsWith", CALL_METHOD, "ss", apply_affix, .variant = true},
    {"indexOf", CALL_METHOD, "ss|i", .apply = apply_index_of},
    {"join", CALL_METHOD, "l|s", .apply = apply_join},
    {"lastIndexOf", CALL_METHOD, "ss|i", .apply = apply_last_index_of},
    {"lowerAscii", CALL_METHOD, "s", apply_case, .variant = 'A'},
    {"matches", CALL_GLOBAL | CALL_METHOD, "ss", apply_matches, .prepare = prepare_pattern},
    {"replace", CALL_METHOD, "sss|i", .apply = apply_replace},
    {"reverse", CALL_METHOD, "s", .apply = apply_reverse},
    {"split", CALL_METHOD, "ss|i", .apply = apply_split},
    {"startsWith", CALL_METHOD, "ss", apply_affix, .variant = false},
    {"strings.quote", CALL_GLOBAL, "s", .apply = apply_quote},
    {"substring", CALL_METHOD, "si|i", .apply = apply_substring},
    {"trim", CALL_METHOD, "s", .apply = apply_trim},
    {"upperAscii", CALL_METHOD, "s", apply_case, .variant = 'a'},
    {0},
};
