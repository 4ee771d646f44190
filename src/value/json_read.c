/*
 * Reading JSON. json-c's tokener is not used: even in its strict mode it clamps big integers
 * without a word, cuts keys short at \u0000, and accepts NaN, single quotes and broken UTF-8.
 */
#include "value/json.h"

#include <unistr.h>

#include "value/private.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct Reader
{
    const char *start;
    const char *next;
    const char *end;
    FlowJsonLimits limits;
    size_t spare_bytes; /* how much longer exponents may yet make the text */
    int depth;
    FlowBuffer strings; /* a stack: the keys of the open objects, then the string being decoded */
    FlowError *error;
} Reader;

static bool read_value(Reader *reader, FlowValue **result);

static bool fail_syntax(const Reader *reader, const char *problem)
{
    size_t line = 1;
    size_t column = 1;

    for (const char *byte = reader->start; byte < reader->next; byte++)
    {
        if (*byte == '\n')
        {
            line++;
            column = 1;
        }
        else if ((*byte & 0xC0) != 0x80)
            column++;
    }
    return flow_fail(reader->error, FLOW_ERROR_INVALID_JSON,
                     "invalid JSON at line %zu, column %zu: %s", line, column,
                     reader->next < reader->end ? problem : "the text ends too soon");
}

/* The next byte that is not white space, or NUL at the end. */
static inline char peek(Reader *reader)
{
    for (; reader->next < reader->end; reader->next++)
    {
        char byte = *reader->next;

        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')
            return byte;
    }
    return '\0';
}

static inline bool take(Reader *reader, char byte)
{
    if (peek(reader) != byte)
        return false;
    reader->next++;
    return true;
}

static bool take_word(Reader *reader, const char *word)
{
    size_t length = strlen(word);

    if ((size_t)(reader->end - reader->next) < length || memcmp(reader->next, word, length) != 0)
        return false;
    reader->next += length;
    return true;
}

/* The code unit of the \uXXXX at `text`, or -1. */
static int32_t code_unit_at(const char *text, const char *end)
{
    int32_t unit = 0;

    if (end - text < 6 || text[0] != '\\' || text[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++)
    {
        int letter = text[i] | 0x20;

        if (text[i] >= '0' && text[i] <= '9')
            unit = unit * 16 + (text[i] - '0');
        else if (letter >= 'a' && letter <= 'f')
            unit = unit * 16 + (letter - 'a' + 10);
        else
            return -1;
    }
    return unit;
}

static bool read_unicode_escape(Reader *reader)
{
    int32_t code = code_unit_at(reader->next, reader->end);
    uint8_t bytes[4];
    int length;

    if (code < 0)
        return fail_syntax(reader, "invalid escape");
    if (code == 0)
        return fail_syntax(reader, "\\u0000 cannot be stored");
    if (code >= 0xD800 && code <= 0xDFFF)
    {
        int32_t low = code_unit_at(reader->next + 6, reader->end);

        if (code >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
            return fail_syntax(reader, "half of a surrogate pair");
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        reader->next += 6;
    }
    reader->next += 6;
    length = u8_uctomb(bytes, (ucs4_t)code, sizeof(bytes));
    flow_buffer_add(&reader->strings, (const char *)bytes, (size_t)length);
    return true;
}

static bool read_escape(Reader *reader)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    char meaning = meanings[reader->end - reader->next > 1 ? (unsigned char)reader->next[1] : 0];

    if (meaning == 0)
        return read_unicode_escape(reader);
    flow_buffer_add_char(&reader->strings, meaning);
    reader->next += 2;
    return true;
}

/* Move on to the string's closing quote or its next escape. */
static bool skip_unescaped(Reader *reader)
{
    const char *first = reader->next;
    const uint8_t *broken;
    bool ascii = true;

    reader->next = skip_plain(first, reader->end, &ascii);
    broken = ascii ? NULL : u8_check((const uint8_t *)first, (size_t)(reader->next - first));
    if (broken != NULL)
    {
        reader->next = (const char *)broken;
        return fail_syntax(reader, "the text is not UTF-8");
    }
    if (reader->next == reader->end || (unsigned char)*reader->next < ' ')
        return fail_syntax(reader, "a control character in a string must be escaped");
    return true;
}

/* Push the string that begins at `first`, where skip_unescaped() last began, and step past it. */
static bool push_string(Reader *reader, const char *first)
{
    for (;;)
    {
        flow_buffer_add(&reader->strings, first, (size_t)(reader->next - first));
        if (take(reader, '"'))
            return true;
        if (!read_escape(reader))
            return false;
        first = reader->next;
        if (!skip_unescaped(reader))
            return false;
    }
}

static bool read_string(Reader *reader, FlowValue **result)
{
    const char *first = ++reader->next;
    size_t top = reader->strings.length;

    if (!skip_unescaped(reader))
        return false;
    if (*reader->next == '"')
    {
        *result = flow_string_new_sized(first, (size_t)(reader->next++ - first));
        return true;
    }
    if (!push_string(reader, first))
        return false;
    *result = flow_string_new_sized(reader->strings.data + top, reader->strings.length - top);
    flow_buffer_truncate(&reader->strings, top);
    return true;
}

/* Account for a number that took `typed` bytes before its exponent was written out. */
static bool count_growth(Reader *reader, const FlowValue *number, size_t typed)
{
    FlowIntText room;
    size_t length = strlen(flow_number_text(number, room));

    if (length <= typed)
        return true;
    if (length - typed > reader->spare_bytes)
        return flow_json_fail_size(reader->limits, reader->error);
    reader->spare_bytes -= length - typed;
    return true;
}

static bool read_number(Reader *reader, FlowValue **result)
{
    const char *first = reader->next;
    FlowDigits digits;
    const char *end = flow_digits_scan(first, reader->end, &digits);

    if (end == NULL)
        return fail_syntax(reader, "invalid number");
    reader->next = end;
    return flow_digits_to_number(&digits, result, reader->error) &&
           (digits.exponent == 0 || count_growth(reader, *result, (size_t)(end - first)));
}

static bool read_items(Reader *reader, FlowValue *list)
{
    if (take(reader, ']'))
        return true;
    do
    {
        FlowValue *item = NULL;
        bool ok = read_value(reader, &item);

        flow_list_add(list, item);
        if (!ok)
            return false;
    } while (take(reader, ','));
    return take(reader, ']') || fail_syntax(reader, "expected \",\" or \"]\"");
}

static bool read_member(Reader *reader, FlowValue *object)
{
    size_t key = reader->strings.length;
    FlowValue *member = NULL;
    const char *first;
    bool ok;

    if (!take(reader, '"'))
        return fail_syntax(reader, "expected a key in double quotes");
    first = reader->next;
    if (!skip_unescaped(reader) || !push_string(reader, first))
        return false;
    if (!take(reader, ':'))
        return fail_syntax(reader, "expected \":\"");
    ok = read_value(reader, &member);
    if (ok)
        flow_object_set(object, reader->strings.data + key, member);
    else
        flow_value_release(member);
    flow_buffer_truncate(&reader->strings, key);
    return ok;
}

static bool read_members(Reader *reader, FlowValue *object)
{
    if (take(reader, '}'))
        return true;
    do
    {
        if (!read_member(reader, object))
            return false;
    } while (take(reader, ','));
    return take(reader, '}') || fail_syntax(reader, "expected \",\" or \"}\"");
}

static bool read_container(Reader *reader, FlowValue **result)
{
    bool is_list = *reader->next++ == '[';
    bool ok;

    if (++reader->depth > reader->limits.depth)
        return flow_json_fail_depth(reader->limits, reader->error);
    *result = is_list ? flow_list_new() : flow_object_new();
    ok = is_list ? read_items(reader, *result) : read_members(reader, *result);
    reader->depth--;
    return ok;
}

/* `*result` comes in as null. The caller releases it even after a failure. */
static bool read_value(Reader *reader, FlowValue **result)
{
    char first = peek(reader);

    if (first == '"')
        return read_string(reader, result);
    if (first == '-' || (first >= '0' && first <= '9'))
        return read_number(reader, result);
    if (first == '[' || first == '{')
        return read_container(reader, result);
    if (take_word(reader, "true") || take_word(reader, "false"))
    {
        *result = flow_bool_new(first == 't');
        return true;
    }
    return take_word(reader, "null") || fail_syntax(reader, "expected a value");
}

static bool read_end(Reader *reader)
{
    peek(reader);
    return reader->next == reader->end || fail_syntax(reader, "more text follows the value");
}

bool flow_json_parse(const char *text, size_t length, FlowJsonLimits limits, FlowValue **result,
                     FlowError *error)
{
    Reader reader = {.next = length > 0 ? text : "", .limits = limits, .error = error};
    bool ok;

    *result = NULL;
    if (length > limits.bytes)
        return flow_json_fail_size(limits, error);
    reader.end = reader.next + length;
    reader.spare_bytes = limits.bytes - length;
    take_word(&reader, BYTE_ORDER_MARK);
    reader.start = reader.next;
    ok = read_value(&reader, result) && read_end(&reader);
    if (!ok)
        flow_value_replace(result, NULL);
    flow_buffer_free(&reader.strings);
    return ok;
}
