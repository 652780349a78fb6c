/* Restores the balance of convection and diffusion on a coarse grid */
#pragma once

#include "dist/rows.h"

PetscErrorCode MICBalanceConvection(const MICRows *sums, int threads); /* in place; collective */
