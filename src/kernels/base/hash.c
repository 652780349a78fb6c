#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#define CHAINS 8 /* independent ones keep the multiplier busy, so that hashing runs at the speed of memory */

static inline void HashBlock(const char block[], uint64_t chain[CHAINS])
{
#pragma GCC unroll 8
  for (int c = 0; c < CHAINS; c++) {
    uint64_t word;

    memcpy(&word, block + c * sizeof word, sizeof word);
    word = (chain[c] ^ word) * 0x9e3779b97f4a7c15u;
    __asm__("" : "+r"(word)); /* else the compiler builds this product from vector shifts */
    chain[c] = word << 32 | word >> 32;
  }
}

uint64_t MICHashBytes(const void *data, size_t bytes, uint64_t seed)
{
  uint64_t chain[CHAINS]      = {seed};
  char     rest[sizeof chain] = {0};
  size_t   at                 = 0;

  for (; at + sizeof chain <= bytes; at += sizeof chain) {
    MICReadAhead((const char *)data + at, sizeof chain);
    HashBlock((const char *)data + at, chain);
  }
  HashBlock(memcpy(rest, (const char *)data + at, bytes - at), chain);
  for (int c = 0; c < CHAINS; c++) seed = MICMix(seed + chain[c]);
  return seed;
}
