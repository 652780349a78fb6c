/* MATMICCSR on a device. All is collective. */
#pragma once

#include "mat/data.h"

PetscErrorCode MatMICCSRFindDevice(Mat); /* fails if the options ask for one that is not there */
/* Brings its copy there up to date for a solve, or gives the obstacle. Without one, the solve must end by the second.
 */
PetscErrorCode MatMICCSRBeginOnDevice(Mat, MICDevice, MICObstacle *);
PetscErrorCode MatMICCSREndOnDevice(Mat, MICObstacle); /* which frees the copy, if there is one */
/* Only during such a solve, and with lent vectors */
PetscErrorCode MatMICCSRMultiplyOnDevice(Mat, Vec x, Vec y, PetscBool *done);
