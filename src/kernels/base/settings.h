/* How to pack and compute */
#pragma once

#include <stdbool.h>
#include <petscmic.h>

typedef struct {
  MatMICCSRISA     isa; /* resolved, and supported */
  MatMICCSRLoads   loads;
  MatMICCSRFormat  format;
  MatMICCSRReorder reorder;
  MatMICCSRDevice  device;
  int              threads;
  int              haloDepth; /* or 0 to have it chosen */
  bool             single;    /* snapshots round their values to single precision */
} MICSettings;
