/*
  The linker puts this before the C library's posix_memalign(), from which the kernels take their arrays. It can deny
  them their memory, and fills the rest with signalling NaNs. Arithmetic on an entry that was never written then spoils
  a result, or ends a run under -fp_trap, every time and not by the chance of what the heap last held.
*/
#include <errno.h>
#include "check.h"

#define POISON 0x7ff400007fa00000u /* as a double, and its lower half as a float */

size_t largestAllocation = SIZE_MAX;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_posix_memalign(void **, size_t, size_t);

int __wrap_posix_memalign(void **memptr, size_t alignment, size_t size)
{
  const int code = size > largestAllocation ? ENOMEM : __real_posix_memalign(memptr, alignment, size);

  for (size_t k = 0; !code && k < size / sizeof(uint64_t); k++) ((uint64_t *)*memptr)[k] = POISON;
  return code;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
