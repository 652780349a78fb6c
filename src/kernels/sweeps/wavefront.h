/* Updates of which each reads the result of the one before */
#pragma once

#include "kernels/base/update.h"
#include "kernels/formats/packed.h"

typedef struct MICWavefront MICWavefront;

MICWavefront *MICWavefrontCreate(const MICPacked *, const MICSparse *, const bool boundary[]); /* NULL if none helps */
void          MICWavefrontDestroy(MICWavefront *);
int           MICWavefrontDepth(const MICWavefront *);
void          MICWavefrontRunAhead(MICWavefront *, int steps, const MICUpdate[]);
void          MICWavefrontCatchUp(const MICWavefront *, int step, const MICUpdate *);
