/* A matrix as a device holds it */
#pragma once

#include "kernels/base/sparse.h"

typedef struct {
  int    height, width; /* of its blocks. They divide the matrix, and the first divides a tile. */
  bool   narrow;
  size_t indexBytes, valueBytes;
  char  *index, *value;
} MICDeviceFormat;

/* Given the first three fields, or with no height to have square blocks chosen. The columns of a row may come in any
   order. Returns false when memory runs out. */
bool MICDeviceFormatFill(const MICSparse *, int threads, MICDeviceFormat *);
void MICDeviceFormatFree(MICDeviceFormat *);
