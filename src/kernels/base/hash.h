/* Numbers that look random, but depend on their key alone */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t MICHashBytes(const void *, size_t bytes, uint64_t seed);

/* A bijection under which each bit of the input flips about half of the output's (the SplitMix64 finaliser) */
static inline uint64_t MICMix(uint64_t z)
{
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
  return z ^ (z >> 31);
}

/* In [0, 1) */
static inline double MICUniform(uint64_t key)
{
  return (double)(MICMix((key + 1) * 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53;
}
