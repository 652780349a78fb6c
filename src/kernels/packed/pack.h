/* The life of a packed matrix */
#pragma once

#include "kernels/formats/packed.h"

/* The public summary, whose layout is fixed, and what has no room in it */
typedef struct {
  MatMICCSRInfo  info;
  bool           gathers;
  MICOrderReason order;
} MICReport;

MICPacked *MICPackedCreate(const MICSource *); /* NULL when memory runs out */
/* Takes new values. Returns false, leaving a copy fit only to destroy, if more has changed. */
bool MICPackedRefresh(MICPacked *, const MICSource *);
void MICPackedDestroy(MICPacked *);
void MICPackedAddReport(const MICPacked *, MICReport *);
/* Visits each nonzero entry once, in no particular order. The copy must have the order that it was given. */
void MICPackedVisit(const MICPacked *snapshot, MICVisitor *, void *context);
