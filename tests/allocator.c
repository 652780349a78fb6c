/*
  Stands before the C library's posix_memalign(), from which the kernels take their arrays. It can deny them their
  memory, and fills the rest with signalling NaNs. Arithmetic on an entry that was never written then spoils a result,
  or ends a run under -fp_trap, every time and not by the chance of what the heap last held.
*/
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include "check.h"

#define POISON 0x7ff400007fa00000u /* as a double, and its lower half as a float */

size_t largestAllocation = SIZE_MAX;

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
  int (*next)(void **, size_t, size_t);
  Dl_info caller, own; /* the kernels are linked into this program */

  *(void **)&next = dlsym(RTLD_NEXT, "posix_memalign");
  if (size > largestAllocation && dladdr(__builtin_return_address(0), &caller) && dladdr(&largestAllocation, &own) &&
      caller.dli_fbase == own.dli_fbase)
    return ENOMEM;
  const int code = next(memptr, alignment, size);

  for (size_t k = 0; !code && k < size / sizeof(uint64_t); k++) ((uint64_t *)*memptr)[k] = POISON;
  return code;
}
