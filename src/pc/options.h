/* Changing the options of PCMONTECARLO; petscmic.h has the setters and getters */
#pragma once

#include <petscpc.h>
#include "compat.h"
#include "method/options.h"

PetscErrorCode PCSetFromOptions_MonteCarlo(PC, MICOptionItems);
PetscErrorCode PCMonteCarloSetOptions(PC, const MICOptions *); /* checks them first */
