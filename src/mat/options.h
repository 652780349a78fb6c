/* The -mat_miccsr_ options */
#pragma once

#include "compat.h"
#include "kernels/base/settings.h"

typedef struct {
  MatMICCSRISA     isa;
  MatMICCSRLoads   loads;
  MatMICCSRFormat  format;
  MatMICCSRTune    tune;
  MatMICCSRSOR     sor;
  MatMICCSRReorder reorder;
  PetscInt         threads, expectedProducts; /* or PETSC_DECIDE */
  PetscBool        verify, singleFactors;
  PetscBool        transfer; /* it has been the P of a P^T A P, whose copies would not pay */
} MICOptions;

extern const MICOptions  MICDefaults;
extern const char *const MatMICCSRISAs[], *const MatMICCSRFormats[];

PetscErrorCode MICOptionsCheck(Mat, const MICOptions *);
PetscErrorCode MICOptionsRead(Mat, MICOptionItems, MICOptions *);
PetscErrorCode MICOptionsLoad(Mat, MICOptions *); /* overrides them by the database, under the Mat's prefix */
PetscBool      MICOptionsEqual(const MICOptions *, const MICOptions *);
MICSettings    MICOptionsResolve(const MICOptions *);
