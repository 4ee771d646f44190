/*
 * JSON and base64. There are no bytes, so base64 goes from text and to text.
 */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "expr/functions.h"

/* Both the standard alphabet and the one for URLs. */
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"

static bool apply_json_encode(FlowCall *call, FlowValue **result)
{
    FlowEvaluation *evaluation = call->evaluation;
    FlowValue *value = NULL;
    FlowBuffer text = {0};
    size_t bytes = 0;
    bool ok = flow_value_admit(evaluation, call->arguments[0], 0, &bytes) &&
              flow_charge(evaluation, bytes / 2) &&
              flow_value_to_json(evaluation, call->arguments[0], &value) &&
              flow_json_write_sorted(&text, value, evaluation->scope->limits, call->error);

    flow_value_release(value);
    return flow_call_give_text(call, ok, &text, result);
}

/* Text can hold an object in every three bytes, and an exponent can make a number long. */
static bool apply_json_decode(FlowCall *call, FlowValue **result)
{
    const char *text = flow_string_get(call->arguments[0]);
    size_t length = flow_string_length(call->arguments[0]);
    uint64_t cost = length;
    FlowValue *value;
    size_t bytes = 0;

    for (const char *brace = text; (brace = strchr(brace, '{')) != NULL; brace++)
        cost += COST_OF_OBJECT;
    if (!flow_charge(call->evaluation, cost))
        return false;
    if (flow_json_parse(text, length, call->evaluation->scope->limits, &value, call->error))
        return flow_deliver(flow_value_admit(call->evaluation, value, 0, &bytes), value, result);
    if (call->error->code == FLOW_ERROR_INVALID_JSON)
    {
        FlowError cause = *call->error;

        flow_error_set(call->error, FLOW_ERROR_EXPRESSION, "%s",
                       call->evaluation->discreet ? "the text is not JSON" : cause.message);
    }
    return false;
}

static bool apply_base64_encode(FlowCall *call, FlowValue **result)
{
    FlowJsonLimits limits = call->evaluation->scope->limits;
    size_t length = flow_string_length(call->arguments[0]);
    size_t size = (length + 2) / 3 * 4;
    char *text;

    if (size > limits.bytes)
        return flow_json_fail_size(limits, call->error);
    text = flow_alloc(size + 1);
    EVP_EncodeBlock((uint8_t *)text, (const uint8_t *)flow_string_get(call->arguments[0]),
                    (int)length);
    *result = flow_string_new_sized(text, size);
    free(text);
    return true;
}

/* OpenSSL wants the standard alphabet, and padding. The caller calls free(). */
static char *decode_digits(const char *digits, size_t count)
{
    size_t padded = (count + 3) / 4 * 4;
    uint8_t *standard = memset(flow_alloc(padded + 1), '=', padded);
    char *bytes = flow_alloc(padded + 1);

    for (size_t i = 0; i < count; i++)
        standard[i] = digits[i] == '-' ? '+' : digits[i] == '_' ? '/' : digits[i];
    EVP_DecodeBlock((uint8_t *)bytes, standard, (int)padded);
    free(standard);
    return bytes;
}

static bool apply_base64_decode(FlowCall *call, FlowValue **result)
{
    const char *text = flow_string_get(call->arguments[0]);
    size_t count = strspn(text, BASE64_DIGITS);
    size_t padding = strspn(text + count, "=");
    size_t length = count * 3 / 4;
    char *bytes;
    bool ok;

    if (text[count + padding] != '\0' || count % 4 == 1 ||
        (padding > 0 && padding != (4 - count % 4) % 4))
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "the text is not base64");
    bytes = decode_digits(text, count);
    ok = flow_text_is_valid(bytes, length) ||
         flow_fail(call->error, FLOW_ERROR_EXPRESSION, "the decoded bytes are not UTF-8 text");
    if (ok)
        *result = flow_string_new_sized(bytes, length);
    free(bytes);
    return ok;
}

const FlowFunction flow_encoding_functions[] = {
    {"base64.decode", CALL_GLOBAL, "s", .apply = apply_base64_decode},
    {"base64.encode", CALL_GLOBAL, "s", .apply = apply_base64_encode},
    {"json.decode", CALL_GLOBAL, "s", .apply = apply_json_decode},
    {"json.encode", CALL_GLOBAL, ".", .apply = apply_json_encode},
    {0},
};
