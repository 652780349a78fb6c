/* The fused products, which petscmic.h declares */
#pragma once

#include <petscmic.h>

extern PetscLogEvent MIC_MultFused;
