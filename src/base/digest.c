#include "base/digest.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

/* There is no result only without memory or without randomness; nothing can go on then. */
static FlowDigest to_text(unsigned char *result)
{
    const unsigned char *bytes = flow_allocated(result);
    FlowDigest digest = {{0}};

    for (size_t i = 0; i < FLOW_DIGEST_LENGTH; i++)
        digest.text[i] = "0123456789abcdef"[i % 2 == 0 ? bytes[i / 2] >> 4 : bytes[i / 2] & 15];
    return digest;
}

FlowDigest flow_digest_random(void)
{
    unsigned char bytes[FLOW_DIGEST_LENGTH / 2];

    return to_text(getentropy(bytes, sizeof(bytes)) == 0 ? bytes : NULL);
}

double flow_random_fraction(void)
{
    uint32_t bits;

    flow_allocated(getentropy(&bits, sizeof(bits)) == 0 ? &bits : NULL);
    return (double)bits / UINT32_MAX;
}

FlowDigest flow_digest_hash(const char *bytes, size_t length)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];

    return to_text(SHA256((const unsigned char *)bytes, length, hash));
}

FlowDigest flow_digest_sign(const char *key, const char *text)
{
    unsigned char signature[SHA256_DIGEST_LENGTH];

    return to_text(HMAC(EVP_sha256(), key, (int)strlen(key), (const unsigned char *)text,
                        strlen(text), signature, NULL));
}

bool flow_digest_matches(const FlowDigest *digest, const char *text)
{
    return strlen(text) == FLOW_DIGEST_LENGTH &&
           CRYPTO_memcmp(digest->text, text, FLOW_DIGEST_LENGTH) == 0;
}
