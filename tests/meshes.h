/* Makers of matrices on meshes, as programs really assemble them. They read the variable `variant`. */
#pragma once

#include "check.h"

typedef enum {
  PLAIN,   /* five points, held at one edge */
  ROUGH,   /* coefficients over six orders */
  ALONG_X, /* anisotropy of 100 to 1 */
  ALONG_Y,
  FLOATING,     /* singular */
  PIECES,       /* 7 x 7 patches that touch nothing; most of them float */
  FIXED_ROWS,   /* scattered rows of the identity, whose columns stay */
  FIXED_BOTH,   /* their columns are stored zeros */
  PENALTY,      /* their diagonal is 1e30 instead */
  BORDERED,     /* the last row and column are dense */
  STARS,        /* a chain of hubs, with 40 leaves each */
  UPWIND,       /* transport by a vortex */
  PHASES,       /* Hermitian, with small phases on the links if the scalars are complex */
  OPPOSED,      /* positive links, which no aggregate carries */
  SHIFTED_DOWN, /* indefinite, with a positive diagonal */
  CENTRAL,      /* central differences for strong transport, on which no cycle contracts */
  STIRRED,      /* the same with a hundredth of the wind, which only coarse grids feel */
  SPREAD        /* that with a wind out of the centre, and singular */
} Variant;

extern Variant variant;

RowMaker Plane; /* on a square */

/* Bars between the neighbours of a beam of 5 x 5 x anything nodes, held at one end. The other makes its points. */
RowMaker  Truss;
PetscReal TrussCoordinate(PetscInt node, PetscInt axis);
