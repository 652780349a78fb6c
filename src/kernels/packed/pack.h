/* The life of a packed matrix */
#pragma once

#include "kernels/formats/packed.h"

MICPacked *MICPackedCreate(const MICSource *); /* NULL when memory runs out */
/* Takes new values. Returns false, leaving a copy fit only to destroy, if more has changed. */
bool MICPackedRefresh(MICPacked *, const MICSource *);
void MICPackedDestroy(MICPacked *);
void MICPackedAddInfo(const MICPacked *, MatMICCSRInfo *);
