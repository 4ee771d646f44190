#include "expr/lexer.h"

#include <inttypes.h>
#include <string.h>
#include <unistr.h>

#include "value/number.h"

/* <ctype.h> would depend on the locale. */
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define WORD_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static bool is_one_of(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte) != NULL;
}

static const char *skip_blanks(const char *text)
{
    for (;;)
    {
        text += strspn(text, " \t\n\f\r");
        if (text[0] != '/' || text[1] != '/')
            return text;
        text += strcspn(text, "\n");
    }
}

/* False unless `count` digits of that base stand at `text`, and fit. */
static bool read_digits(const char *text, size_t count, unsigned base, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < count; i++)
    {
        unsigned digit = (unsigned)(text[i] <= '9' ? text[i] - '0' : (text[i] | 0x20) - 'a' + 10);

        if (!is_one_of(text[i], HEX_DIGITS) || digit >= base || *number > UINT64_MAX / base)
            return false;
        *number = *number * base + digit;
    }
    return true;
}

bool flow_decimal_read(const char *text, size_t length, FlowValue **result, FlowError *error)
{
    const char *end = text + length;
    FlowBuffer json = {0};
    bool ok;

    if (length > 1 && is_one_of(text[0], "+-") && is_one_of(text[1], DIGITS "."))
        flow_buffer_add_text(&json, *text++ == '-' ? "-" : "");
    while (end - text > 1 && text[0] == '0' && is_one_of(text[1], DIGITS))
        text++;
    if (text < end && *text == '.')
        flow_buffer_add_char(&json, '0');
    flow_buffer_add(&json, text, (size_t)(end - text));
    ok = flow_number_parse(json.data, json.length, result, error);
    flow_buffer_free(&json);
    return ok;
}

static const char *skip_decimal(const char *text)
{
    text += strspn(text, DIGITS);
    if (text[0] == '.' && is_one_of(text[1], DIGITS))
        text += 1 + strspn(text + 1, DIGITS);
    if (is_one_of(text[0], "eE"))
    {
        const char *digits = text + 1 + is_one_of(text[1], "+-");

        if (is_one_of(*digits, DIGITS))
            text = digits + strspn(digits, DIGITS);
    }
    return text;
}

static bool read_decimal(FlowCompilation *compilation, FlowToken *token)
{
    token->end = skip_decimal(token->start);
    return flow_decimal_read(token->start, (size_t)(token->end - token->start), &token->value,
                             compilation->error) ||
           flow_compilation_fail(compilation, token->start, "%s", compilation->error->message);
}

static bool read_hexadecimal(FlowCompilation *compilation, FlowToken *token)
{
    const char *digits = token->start + strlen("0x");
    size_t count = strspn(digits, HEX_DIGITS);
    FlowBuffer decimal = {0};
    uint64_t number;
    bool ok;

    if (!read_digits(digits, count, 16, &number))
        return flow_compilation_fail(compilation, token->start,
                                     "a hexadecimal number has more than 64 bits");
    token->end = digits + count;
    flow_buffer_printf(&decimal, "%" PRIu64, number);
    ok = flow_number_parse(decimal.data, decimal.length, &token->value, compilation->error);
    flow_buffer_free(&decimal);
    return ok;
}

static bool read_number(FlowCompilation *compilation, FlowToken *token)
{
    const char *text = token->start;
    bool is_hex = text[0] == '0' && is_one_of(text[1], "xX") && is_one_of(text[2], HEX_DIGITS);

    if (!(is_hex ? read_hexadecimal(compilation, token) : read_decimal(compilation, token)))
        return false;
    token->kind = TOKEN_LITERAL;
    flow_value_keep(compilation->compiler->arena, token->value);
    if (is_one_of(token->end[0], "uU") && !is_one_of(token->end[1], WORD_CHARACTERS))
    {
        flow_compilation_fail(compilation, text, "uint literals are not supported");
        return flow_hint(compilation->error, "There is one number type: leave out the \"u\".");
    }
    return !is_one_of(*token->end, WORD_CHARACTERS) ||
           flow_compilation_fail(compilation, text, "invalid number");
}

/* Decode the escape at `text`. Returns its length, or 0 if it is none. */
static size_t decode_escape(const char *text, uint64_t *code)
{
    static const char letters[] = "abfnrtv\\?\"'`";
    static const char meanings[] = "\a\b\f\n\r\t\v\\?\"'`";
    size_t count = text[1] == 'U' ? 8 : text[1] == 'u' ? 4 : 2;

    if (is_one_of(text[1], letters))
    {
        *code = (uint64_t)meanings[strchr(letters, text[1]) - letters];
        return 2;
    }
    if (is_one_of(text[1], "xXuU"))
        return read_digits(text + 2, count, 16, code) ? 2 + count : 0;
    return is_one_of(text[1], "0123") && read_digits(text + 1, 3, 8, code) ? 4 : 0;
}

static bool add_escaped(FlowCompilation *compilation, const char **cursor, FlowBuffer *string)
{
    uint64_t code;
    size_t typed = decode_escape(*cursor, &code);
    uint8_t bytes[4];
    int length;

    if (typed == 0)
        return flow_compilation_fail(compilation, *cursor, "invalid escape");
    if (code == 0)
        return flow_compilation_fail(compilation, *cursor, "a string cannot hold NUL");
    length = u8_uctomb(bytes, (ucs4_t)code, sizeof(bytes));
    if (length < 0)
        return flow_compilation_fail(compilation, *cursor, "the escape is not a character");
    flow_buffer_add(string, (const char *)bytes, (size_t)length);
    *cursor += typed;
    return true;
}

static bool decode_string(FlowCompilation *compilation, FlowToken *token, FlowBuffer *string)
{
    bool raw = is_one_of(*token->start, "rR");
    const char *quotes = token->start + raw;
    size_t quote_count = quotes[1] == quotes[0] && quotes[2] == quotes[0] ? 3 : 1;
    const char *next = quotes + quote_count;

    while (strncmp(next, quotes, quote_count) != 0)
    {
        if (*next == '\0' || (quote_count == 1 && is_one_of(*next, "\r\n")))
            return flow_compilation_fail(compilation, token->start, "a string is not closed");
        if (raw || *next != '\\')
            flow_buffer_add_char(string, *next++);
        else if (!add_escaped(compilation, &next, string))
            return false;
    }
    token->end = next + quote_count;
    return true;
}

static bool read_string(FlowCompilation *compilation, FlowToken *token)
{
    FlowBuffer string = {0};
    bool ok = decode_string(compilation, token, &string);

    token->kind = TOKEN_LITERAL;
    if (ok)
        token->value = flow_value_keep(compilation->compiler->arena,
                                       flow_string_new_sized(string.data, string.length));
    flow_buffer_free(&string);
    return ok;
}

static bool starts_string(const char *text)
{
    return is_one_of(text[is_one_of(text[0], "rR")], "'\"");
}

static bool starts_bytes(const char *text)
{
    if (is_one_of(text[0], "rR"))
        return is_one_of(text[1], "bB") && is_one_of(text[2], "'\"");
    return is_one_of(text[0], "bB") && starts_string(text + 1);
}

static bool read_quoted_name(FlowCompilation *compilation, FlowToken *token)
{
    size_t length = strspn(token->start + 1, WORD_CHARACTERS ".-/ ");

    if (length == 0 || token->start[1 + length] != '`')
        return flow_compilation_fail(compilation, token->start, "invalid name in backquotes");
    token->kind = TOKEN_QUOTED_NAME;
    token->end = token->start + length + 2;
    return true;
}

/* A word, an operator or a mark. */
static void read_plain(FlowToken *token)
{
    size_t word_length = strspn(token->start, WORD_CHARACTERS);

    for (token->op = 0; token->op < OPERATOR_COUNT; token->op++)
    {
        const char *symbol = flow_operator_symbol(token->op);
        size_t length = strlen(symbol);

        if (word_length <= length && strncmp(token->start, symbol, length) == 0)
        {
            token->kind = TOKEN_OPERATOR;
            token->end = token->start + length;
            return;
        }
    }
    token->kind = word_length > 0 ? TOKEN_WORD : TOKEN_MARK;
    token->end = token->start + (word_length > 0 ? word_length : 1);
    while (token->kind == TOKEN_MARK && (*token->end & 0xC0) == 0x80)
        token->end++;
}

bool flow_token_read(FlowCompilation *compilation, const char *text, FlowToken *token)
{
    text = skip_blanks(text);
    *token = (FlowToken){.kind = TOKEN_END, .start = text, .end = text};
    if (*text == '\0')
        return true;
    if (is_one_of(text[text[0] == '.'], DIGITS))
        return read_number(compilation, token);
    if (starts_string(text))
        return read_string(compilation, token);
    if (starts_bytes(text))
        return flow_compilation_fail(compilation, text, "bytes literals are not supported");
    if (*text == '`')
        return read_quoted_name(compilation, token);
    read_plain(token);
    return true;
}
