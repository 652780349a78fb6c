/* MATORDERINGMICFLOW */
#pragma once

#include <petscmic.h>
#include "compat.h"

PetscErrorCode MatGetOrdering_MICFlow(Mat, MatOrderingType, IS *row, IS *col);
