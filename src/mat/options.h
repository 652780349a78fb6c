/* The -mat_miccsr_ options */
#pragma once

#include "dist/info.h"

#include "compat.h"
#include "kernels/base/settings.h"

typedef struct {
  MatMICCSRISA     isa;
  MatMICCSRLoads   loads;
  MatMICCSRFormat  format;
  MatMICCSRTune    tune;
  MatMICCSRSOR     sor;
  MatMICCSRReorder reorder;
  MatMICCSRDevice  device;
  PetscInt         threads, expectedProducts, haloDepth; /* or PETSC_DECIDE */
  PetscBool        verify, singleFactors;
  PetscBool        transfer;  /* it has been the P of a P^T A P, whose copies would not pay */
  PetscBool        plainName; /* it goes by AIJ's name, as do its blocks and all that is made from it */
} MICMatOptions;

extern const MICMatOptions MICMatDefaults;
extern const char *const   MatMICCSRFormats[];

PetscErrorCode MICMatOptionsCheck(Mat, const MICMatOptions *);
PetscErrorCode MICMatOptionsRead(Mat, MICOptionItems, MICMatOptions *);
PetscErrorCode MICMatOptionsLoad(Mat, MICMatOptions *); /* overrides them by the database, under the Mat's prefix */
PetscBool      MICMatOptionsEqual(const MICMatOptions *, const MICMatOptions *);
MICSettings    MICMatOptionsResolve(const MICMatOptions *);
