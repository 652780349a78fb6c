/* A rank's own matrix on a device */
#pragma once

#include "dist/offload/passes.h"
#include "kernels/formats/device.h"

typedef struct {
  MICStamp        stamp;
  PetscInt        rows, cols;
  MICDeviceFormat format; /* whose arrays are gone */
  MICSpan         index, value;
} MICDeviceMatrix;

/* The format has the fields that MICDeviceFormatFill() takes */
PetscErrorCode MICDeviceMatrixPlace(MICPlacement *, const MICSparse *, MICDeviceFormat, int threads, MICDeviceMatrix *);
/* An update with no dot products, whose vectors have been brought to its device */
PetscErrorCode MICDeviceMatrixApply(const MICDeviceMatrix *, const MICUpdate *, const MICSpan[MIC_UPDATE_OPERANDS]);
