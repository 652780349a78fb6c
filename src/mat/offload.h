/* MATMICCSR on a device. All is collective. */
#pragma once

#include "mat/data.h"

PetscErrorCode MatMICCSRFindDevice(Mat); /* fails if the options ask for one that is not there */
/* Brings its copy there up to date for a solve, or gives the obstacle. Without one, the second follows it.
 */
PetscErrorCode MatMICCSRBeginOnDevice(Mat, MICDevice, MICObstacle *);
void           MatMICCSREndOnDevice(Mat);
PetscErrorCode MatMICCSRLeaveDevice(Mat ofAnyType); /* frees the copy, unless a solve is using it */
/* Only during such a solve, and with lent vectors */
PetscErrorCode MatMICCSRMultiplyOnDevice(Mat, Vec x, Vec y, PetscBool *done);
