/*
 * Hashes, signatures and random values, each as 128 bits in hexadecimal.
 */
#ifndef FLOW_BASE_DIGEST_H
#define FLOW_BASE_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FLOW_DIGEST_LENGTH 32

typedef struct FlowDigest
{
    char text[FLOW_DIGEST_LENGTH + 1];
} FlowDigest;

FlowDigest flow_digest_random(void);

/* From 0 to 1. */
double flow_random_fraction(void);

FlowDigest flow_digest_hash(const char *bytes, size_t length);
FlowDigest flow_digest_sign(const char *key, const char *text);

/* Compares in constant time. */
bool flow_digest_matches(const FlowDigest *digest, const char *text);

#endif
