/* Relaxation of a square matrix with a full diagonal */
#pragma once

#include "kernels/formats/packed.h"

typedef struct MICColors MICColors;

MICColors *MICColorsCreate(const MICPacked *, const MICSparse *); /* NULL when memory runs out */
void       MICColorsDestroy(MICColors *);
double     MICColorsMemory(const MICColors *);
void       MICColorsRelax(const MICColors *, const PetscScalar b[], PetscReal omega, PetscReal shift, bool forward,
                          bool backward, bool fromZero, PetscScalar x[]);
