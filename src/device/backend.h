/* What the library asks of its back end, which knows neither PETSc nor MPI */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include "device/layout.h"

#define MIC_BACKEND_SYMBOL "PetscMICBackend"

typedef enum {
  MIC_KERNEL_MULTIPLY,
  MIC_KERNEL_UPDATE,
  MIC_KERNEL_QUOTIENT,
  MIC_KERNEL_STEP,
  MIC_KERNEL_GATHER,
  MIC_KERNEL_SCATTER,
  MIC_KERNEL_DOTS,
  MIC_KERNEL_TOTAL,
  MIC_KERNEL_COMBINE,
  MIC_KERNEL_DIVIDE,
  MIC_KERNEL_ABSORB,
  MIC_KERNELS
} MICKernelName;

typedef struct {
  char        name[128];
  bool        gpu, cpu;
  bool        discrete; /* it has memory of its own */
  const void *driver;
  const char *lack;            /* what rules it out, or NULL */
  double      memory, largest; /* bytes in all, and of one buffer */
} MICDeviceFacts;

/* A buffer from some entry on, counted in doubles. A kernel takes one with no buffer as absent. */
typedef struct {
  void   *buffer;
  int64_t at;
} MICSpan;

typedef struct MICQueue_ *MICQueue;

/* Commands run in the order given. An int is OpenCL's error code, but for that of list(). */
typedef struct {
  int (*list)(int room, MICDeviceFacts[]); /* returns how many it has found */
  /* Says whether the kernels came from the cache. Gives the compiler's log if that has failed. */
  int (*open)(int number, MICQueue *, bool *cached, char log[], size_t room);
  void (*close)(MICQueue);
  int (*allocate)(MICQueue, size_t bytes, void **buffer); /* so that no later command runs out of memory */
  void (*release)(void *buffer);
  int (*zero)(MICQueue, MICSpan, size_t bytes);
  int (*copy)(MICQueue, MICSpan from, MICSpan to, size_t bytes);
  int (*write)(MICQueue, MICSpan, size_t bytes, const void *from); /* which may change once this returns */
  int (*readBegin)(MICQueue, MICSpan, size_t bytes, void *to);     /* one at a time */
  int (*readEnd)(MICQueue);                                        /* does not wait for later commands */
  int (*launch)(MICQueue, MICKernelName, size_t groups, const MICLaunch *, int spans, const MICSpan[]);
} MICBackend;
