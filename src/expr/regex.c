/*
 * Regular expressions on PCRE2. Options give most of a dialect's meaning; the few items that no
 * option covers are rewritten before PCRE2 sees them.
 */
#include "expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>

#include "base/buffer.h"

#define MAX_PATTERN_BYTES 20000
#define MAX_GROUP_NESTING 64
#define MAX_BACKTRACK_DEPTH 250000
#define MAX_HEAP_KILOBYTES 32768

/* What PCRE2 does between two callouts grows with the pattern; so many of each make a step. */
#define REPEATS_PER_STEP 16     /* that a failing x{n} compares */
#define GROUPS_PER_STEP 16      /* that are saved for backtracking */
#define CLASS_BYTES_PER_STEP 64 /* that a character is looked for in */

/* To ignore case in a range, PCRE2's compiler visits each of up to a million code points. */
#define WIDE_RANGE_STEPS 200000

struct FlowRegex
{
    pcre2_code *code;
    uint64_t item_steps; /* what trying one item counts for */
    uint64_t byte_steps; /* and passing over one byte */
};

typedef struct Dialect
{
    uint32_t options;
    uint32_t extra_options;
    const char *dot;
    const char *spaces; /* \s and \S, as the inside of a class */
    const char *non_spaces;
} Dialect;

static const Dialect dialects[] = {
    [FLOW_REGEX_RE2] =
        {
            .options = PCRE2_ALT_CIRCUMFLEX,
            .dot = ".",
            .spaces = "\\t\\n\\f\\r ",
            .non_spaces = "\\x00-\\x08\\x0b\\x0e-\\x1f!-\\x{10ffff}",
        },
    [FLOW_REGEX_ECMASCRIPT] =
        {
            .options = PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF,
            .extra_options = PCRE2_EXTRA_ALT_BSUX,
            .dot = "[^\\n\\r\\u2028\\u2029]",
            .spaces = "\\t-\\r\\p{Z}\\ufeff",
            .non_spaces = "\\x00-\\x08\\x0e-\\x1f!-\\x9f\\xa1-\\u167f\\u1681-\\u1fff\\u200b-\\u2027"
                          "\\u202a-\\u202e\\u2030-\\u205e\\u2060-\\u2fff\\u3001-\\ufefe"
                          "\\uff00-\\u{10ffff}",
        },
};

typedef struct Translation
{
    const Dialect *dialect;
    FlowBuffer out;
    bool in_class;
    size_t class_start; /* in `out` */

    /* What makes a pattern slow. */
    unsigned long longest_repeat;
    size_t longest_class;
    size_t wide_ranges;
    bool ignores_case;
} Translation;

/* Each function that translates takes the item at `text`, and returns its end. */
static const char *copy(Translation *translation, const char *text, size_t length)
{
    flow_buffer_add(&translation->out, text, length);
    return text + length;
}

static const char *copy_through(Translation *translation, const char *text, const char *closer)
{
    const char *end = strstr(text, closer);

    return copy(translation, text, end ? (size_t)(end - text) + strlen(closer) : strlen(text));
}

/* PCRE2 knows a general category only by its short name: \p{L}, but not \p{Letter}. */
static const char *translate_property(Translation *translation, const char *text)
{
    const char *name = text + strlen("\\p{");
    size_t length = strcspn(name, "}");
    const char *short_name;
    char typed[64];

    (void)snprintf(typed, sizeof(typed), "%.*s", (int)length, name);
    if (strncmp(typed, "gc=", 3) == 0 || strncmp(typed, "General_Category=", 17) == 0)
        memmove(typed, strchr(typed, '=') + 1, strlen(strchr(typed, '=')));
    short_name =
        strcmp(typed, "digit") ? uc_general_category_name(uc_general_category_byname(typed)) : "Nd";
    if (short_name == NULL || name[length] == '\0')
        return copy_through(translation, text, "}");
    flow_buffer_printf(&translation->out, "\\%c{%s}", text[1], short_name);
    return name + length + 1;
}

static const char *translate_spaces(Translation *translation, const char *text)
{
    const Dialect *dialect = translation->dialect;
    bool negated = text[1] == 'S';

    if (translation->in_class)
        flow_buffer_add_text(&translation->out, negated ? dialect->non_spaces : dialect->spaces);
    else
        flow_buffer_printf(&translation->out, "[%s%s]", negated ? "^" : "", dialect->spaces);
    translation->wide_ranges += translation->in_class && negated;
    return text + 2;
}

static const char *translate_escape(Translation *translation, const char *text)
{
    if (text[1] == 'Q')
        return copy_through(translation, text, "\\E");
    if ((text[1] == 'p' || text[1] == 'P') && text[2] == '{')
        return translate_property(translation, text);
    if (text[1] == 's' || text[1] == 'S')
        return translate_spaces(translation, text);
    if (text[1] != 'v')
        return copy(translation, text, text[1] == '\0' ? 1 : 2);
    flow_buffer_add_text(&translation->out, "\\x0b");
    return text + 2;
}

static const char *open_class(Translation *translation, const char *text)
{
    size_t length = text[1] == '^' ? 2 : 1;

    translation->in_class = true;
    translation->class_start = translation->out.length;
    if (text[length] == ']' && !(translation->dialect->options & PCRE2_ALLOW_EMPTY_CLASS))
        length++;
    return copy(translation, text, length);
}

/* In [\w-.] the dash stands for itself, where PCRE2 would refuse it as a range. */
static const char *translate_in_class(Translation *translation, const char *text)
{
    bool follows_set = *text == '-' && strchr("dDsSwW", text[-1]) != NULL && text[-2] == '\\';

    if (text[0] == '[' && text[1] == ':' &&
        strncmp(text + 2 + strcspn(text + 2, ":]"), ":]", 2) == 0)
        return copy_through(translation, text, ":]");
    if (follows_set)
        flow_buffer_add_char(&translation->out, '\\');
    translation->in_class = *text != ']';
    return copy(translation, text, 1);
}

static void note_slowness(Translation *translation, const char *text)
{
    size_t class_length = translation->out.length - translation->class_start;

    if (translation->in_class)
    {
        if (class_length > translation->longest_class)
            translation->longest_class = class_length;
        if (*text == '-' &&
            ((unsigned char)text[1] >= 0xE0 || (text[1] == '\\' && strspn(text + 2, "xuoNQE") > 0)))
            translation->wide_ranges++;
    }
    else if (*text == '{')
    {
        unsigned long count = strtoul(text + 1, NULL, 10);

        if (count > translation->longest_repeat && count <= UINT16_MAX)
            translation->longest_repeat = count;
    }
    else if (text[0] == '(' && text[1] == '?' && text[2 + strspn(text + 2, "^JUmnsx")] == 'i')
        translation->ignores_case = true;
}

static const char *translate_item(Translation *translation, const char *text)
{
    note_slowness(translation, text);
    if (*text == '\\')
        return translate_escape(translation, text);
    if (translation->in_class)
        return translate_in_class(translation, text);
    if (*text == '[')
        return open_class(translation, text);
    if (*text != '.')
        return copy(translation, text, 1);
    flow_buffer_add_text(&translation->out, translation->dialect->dot);
    return text + 1;
}

static void free_code(void *code)
{
    pcre2_code_free(code);
}

static pcre2_code *compile(const Dialect *dialect, const char *pattern, FlowError *error)
{
    const uint32_t options =
        PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    pcre2_compile_context *context = flow_allocated(pcre2_compile_context_create(NULL));
    PCRE2_UCHAR problem[128];
    PCRE2_SIZE offset;
    pcre2_code *code;
    int status;

    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    pcre2_set_parens_nest_limit(context, MAX_GROUP_NESTING);
    pcre2_set_compile_extra_options(context, dialect->extra_options);
    code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options | dialect->options,
                         &status, &offset, context);
    pcre2_compile_context_free(context);
    if (code != NULL)
        return code;
    pcre2_get_error_message(status, problem, sizeof(problem));
    flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "invalid regular expression: %s", problem);
    return NULL;
}

/* Takes over `code`. */
static FlowRegex *regex_new(FlowArena *arena, pcre2_code *code, const Translation *translation)
{
    FlowRegex *regex = flow_arena_alloc(arena, sizeof(*regex));
    uint32_t groups = 0;

    flow_arena_defer(arena, free_code, code);
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
    regex->code = code;
    regex->byte_steps = 1 + translation->longest_class / CLASS_BYTES_PER_STEP;
    regex->item_steps = regex->byte_steps * (1 + translation->longest_repeat / REPEATS_PER_STEP) +
                        groups / GROUPS_PER_STEP;
    return regex;
}

const FlowRegex *flow_regex_compile_counted(FlowArena *arena, const char *pattern,
                                            FlowRegexDialect dialect, uint64_t *steps,
                                            FlowError *error)
{
    Translation translation = {.dialect = &dialects[dialect]};
    bool too_long = strlen(pattern) > MAX_PATTERN_BYTES;
    pcre2_code *code = NULL;
    uint64_t work;

    while (!too_long && *pattern != '\0')
        pattern = translate_item(&translation, pattern);
    work = translation.ignores_case ? translation.wide_ranges * WIDE_RANGE_STEPS : 0;
    if (too_long || work > FLOW_REGEX_MAX_STEPS)
        flow_error_set(error, FLOW_ERROR_INVALID_ARGUMENT, "the regular expression is too large");
    else
    {
        *steps += work;
        code = compile(translation.dialect, flow_buffer_text(&translation.out), error);
    }
    flow_buffer_free(&translation.out);
    return code != NULL ? regex_new(arena, code, &translation) : NULL;
}

const FlowRegex *flow_regex_compile(FlowArena *arena, const char *pattern, FlowRegexDialect dialect,
                                    FlowError *error)
{
    return flow_regex_compile_counted(arena, pattern, dialect, &(uint64_t){0}, error);
}

typedef struct Search
{
    const FlowRegex *regex;
    size_t position;
    uint64_t steps;
} Search;

/*
 * Called before each item of the pattern. PCRE2's own match limit starts afresh at each position in
 * the text and ignores how far a repeat runs, so alone it would let a search take quadratic time.
 */
static int count_steps(pcre2_callout_block *block, void *argument)
{
    Search *search = argument;

    search->steps += search->regex->item_steps;
    if (block->current_position > search->position)
        search->steps += (block->current_position - search->position) * search->regex->byte_steps;
    search->position = block->current_position;
    return search->steps > FLOW_REGEX_MAX_STEPS ? PCRE2_ERROR_MATCHLIMIT : 0;
}

bool flow_regex_search(const FlowRegex *regex, const char *text, size_t length, bool *found,
                       uint64_t *steps, FlowError *error)
{
    pcre2_match_context *context = flow_allocated(pcre2_match_context_create(NULL));
    pcre2_match_data *match = flow_allocated(pcre2_match_data_create(1, NULL));
    Search search = {.regex = regex};
    int status;

    pcre2_set_match_limit(context, FLOW_REGEX_MAX_STEPS);
    pcre2_set_depth_limit(context, MAX_BACKTRACK_DEPTH);
    pcre2_set_heap_limit(context, MAX_HEAP_KILOBYTES);
    pcre2_set_callout(context, count_steps, &search);
    status =
        pcre2_match(regex->code, (PCRE2_SPTR)text, length, 0, PCRE2_NO_UTF_CHECK, match, context);
    pcre2_match_data_free(match);
    pcre2_match_context_free(context);
    if (steps != NULL)
        *steps += search.steps;
    *found = status >= 0;
    if (*found || status == PCRE2_ERROR_NOMATCH)
        return true;
    flow_error_set(error, FLOW_ERROR_LIMIT_EXCEEDED, "the regular expression takes too %s",
                   status == PCRE2_ERROR_MATCHLIMIT ? "many steps" : "much memory");
    return flow_hint(error, "Anchor it with ^, and avoid a repeat within a repeat, as in (a+)+.");
}
