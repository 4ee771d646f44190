/*
 * format(), of CEL's strings extension. Numbers are rounded as decimals, half to even, and nothing
 * depends on the locale.
 */
#include <stdlib.h>
#include <string.h>

#include "expr/functions.h"
#include "value/number.h"

#define DEFAULT_PRECISION 6
#define MAX_PRECISION 100

/* Such as %.2f. */
typedef struct Clause
{
    char verb;
    int precision;
} Clause;

static bool write_value(FlowCall *call, const FlowValue *value, FlowBuffer *out);

static bool write_list(FlowCall *call, const FlowValue *list, FlowBuffer *out)
{
    flow_buffer_add_char(out, '[');
    for (size_t i = 0; i < flow_list_length(list); i++)
    {
        flow_buffer_add_text(out, i > 0 ? ", " : "");
        if (!write_value(call, flow_list_get(list, i), out))
            return false;
    }
    flow_buffer_add_char(out, ']');
    return true;
}

static bool write_object(FlowCall *call, const FlowValue *object, FlowBuffer *out)
{
    FlowMember *members = flow_members_sort(call->evaluation, object);
    bool ok = true;

    flow_buffer_add_char(out, '{');
    for (size_t i = 0; ok && i < flow_object_size(object); i++)
    {
        flow_buffer_printf(out, "%s%s: ", i > 0 ? ", " : "", flow_key_text(members[i].key));
        ok = write_value(call, members[i].value, out);
    }
    flow_buffer_add_char(out, '}');
    free(members);
    return ok;
}

static bool write_value(FlowCall *call, const FlowValue *value, FlowBuffer *out)
{
    if (!flow_charge(call->evaluation, COST_OF_VALUE) || !flow_call_check_text(call, out))
        return false;
    if (flow_value_kind(value) == FLOW_LIST)
        return write_list(call, value, out);
    if (flow_value_kind(value) == FLOW_OBJECT)
        return write_object(call, value, out);
    return flow_call_write_scalar(call, value, out);
}

static bool write_rounded(FlowCall *call, const FlowValue *number, int places, FlowBuffer *out)
{
    FlowValue *rounded = NULL;
    bool ok = flow_number_round(number, places, FLOW_ROUND_HALF_EVEN, &rounded, call->error) &&
              flow_call_write_scalar(call, rounded, out);

    flow_value_release(rounded);
    return ok;
}

static bool write_fixed(FlowCall *call, const FlowValue *number, int precision, FlowBuffer *out)
{
    size_t start = out->length;
    const char *point;
    int written;

    if (!write_rounded(call, number, precision, out))
        return false;
    point = strchr(out->data + start, '.');
    written = point != NULL ? (int)strlen(point + 1) : 0;
    if (point == NULL && precision > 0)
        flow_buffer_add_char(out, '.');
    for (; written < precision; written++)
        flow_buffer_add_char(out, '0');
    return true;
}

/* The power of ten of the first digit that counts in `text`, a number in plain notation. */
static int exponent_of(const char *text)
{
    int first = (int)strspn(text, "-0.");
    int point = (int)strcspn(text, ".");

    if (text[first] == '\0')
        return 0;
    return first < point ? point - first - 1 : point - first;
}

static void write_mantissa(const char *text, int precision, FlowBuffer *out)
{
    flow_buffer_add_text(out, *text == '-' ? "-" : "");
    text += strspn(text, "-0.");
    for (int i = 0; i <= precision; i++)
    {
        flow_buffer_add_text(out, i == 1 ? "." : "");
        text += *text == '.';
        flow_buffer_add(out, *text != '\0' ? text++ : "0", 1);
    }
}

static bool write_scientific(FlowCall *call, const FlowValue *number, int precision,
                             FlowBuffer *out)
{
    FlowBuffer exact = {0};
    FlowBuffer rounded = {0};
    bool ok = flow_call_write_scalar(call, number, &exact) &&
              write_rounded(call, number, precision - exponent_of(exact.data), &rounded);

    if (ok)
    {
        write_mantissa(rounded.data, precision, out);
        flow_buffer_printf(out, "e%+03d", exponent_of(rounded.data));
    }
    flow_buffer_free(&exact);
    flow_buffer_free(&rounded);
    return ok;
}

static const char *digits_for(char verb)
{
    return verb == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
}

static void write_in_base(int64_t number, char verb, FlowBuffer *out)
{
    unsigned base = verb == 'b' ? 2 : verb == 'o' ? 8 : 16;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char text[sizeof("-") + 64] = "";
    char *start = text + sizeof(text) - 1;

    do
        *--start = digits_for(verb)[magnitude % base];
    while ((magnitude /= base) > 0);
    if (number < 0)
        *--start = '-';
    flow_buffer_add_text(out, start);
}

static void write_bytes(const char *text, char verb, FlowBuffer *out)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte != '\0'; byte++)
    {
        flow_buffer_add_char(out, digits_for(verb)[*byte / 16]);
        flow_buffer_add_char(out, digits_for(verb)[*byte % 16]);
    }
}

static bool write_clause(FlowCall *call, Clause clause, const FlowValue *value, FlowBuffer *out)
{
    FlowType type = flow_type_of(value);
    int64_t whole;

    if (clause.verb == 's' || (clause.verb == 'd' && type == TYPE_NUMBER))
        return write_value(call, value, out);
    if (clause.verb == 'f' && type == TYPE_NUMBER)
        return write_fixed(call, value, clause.precision, out);
    if (clause.verb == 'e' && type == TYPE_NUMBER)
        return write_scientific(call, value, clause.precision, out);
    if (strchr("boxX", clause.verb) != NULL && flow_int_get(value, &whole))
        write_in_base(whole, clause.verb, out);
    else if (clause.verb == 'b' && type == TYPE_BOOL)
        write_in_base(flow_bool_get(value), clause.verb, out);
    else if (strchr("xX", clause.verb) != NULL && type == TYPE_STRING)
        write_bytes(flow_string_get(value), clause.verb, out);
    else
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "a clause cannot format %s%s",
                         flow_type_describe(value),
                         type == TYPE_NUMBER ? " that is not whole" : "");
    return true;
}

/* Read what follows a %. */
static bool read_clause(FlowCall *call, const char **text, Clause *clause)
{
    size_t digits = **text == '.' ? strspn(*text + 1, "0123456789") : 0;
    long precision = digits > 0 ? strtol(*text + 1, NULL, 10) : DEFAULT_PRECISION;

    *text += digits > 0 ? digits + 1 : 0;
    if (**text == '\0' || strchr("sdfeboxX", **text) == NULL || precision > MAX_PRECISION)
    {
        flow_error_set(call->error, FLOW_ERROR_EXPRESSION, "the format has an invalid clause");
        return flow_hint(call->error,
                         "Use %%s, %%d, %%f, %%e, %%b, %%o, %%x, %%X or %%%%; "
                         "and a precision of at most %d, as in %%.2f.",
                         MAX_PRECISION);
    }
    *clause = (Clause){*(*text)++, (int)precision};
    return true;
}

/* Write the clause after a %, with the item at `*used`. */
static bool write_next(FlowCall *call, const char **text, size_t *used, FlowBuffer *out)
{
    const FlowValue *value = flow_list_get(call->arguments[1], *used);
    Clause clause;

    if (**text == '%')
    {
        flow_buffer_add_char(out, *(*text)++);
        return flow_charge(call->evaluation, 1);
    }
    if (!read_clause(call, text, &clause))
        return false;
    if ((*used)++ == flow_list_length(call->arguments[1]))
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION,
                         "the format has more clauses than values");
    return flow_charge(call->evaluation, COST_OF_DECIMAL + 4 * flow_value_cost(value)) &&
           write_clause(call, clause, value, out) && flow_call_check_text(call, out);
}

static bool apply_format(FlowCall *call, FlowValue **result)
{
    const char *rest = flow_string_get(call->arguments[0]);
    FlowBuffer text = {0};
    size_t used = 0;
    bool ok = true;

    while (ok && *rest != '\0')
    {
        size_t plain = strcspn(rest, "%");

        flow_buffer_add(&text, rest, plain);
        rest += plain;
        if (*rest == '%')
        {
            rest++;
            ok = write_next(call, &rest, &used, &text);
        }
    }
    return flow_call_give_text(call, ok, &text, result);
}

const FlowFunction flow_format_functions[] = {
    {"format", CALL_METHOD, "sl", .apply = apply_format},
    {0},
};
