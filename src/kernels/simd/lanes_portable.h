/* The vocabulary of lanes.h in loops that a compiler can vectorise, for any processor and any PetscScalar */
#pragma once

typedef struct {
  PetscScalar at[4];
} Quad;

typedef struct {
  Quad low, high;
} Lanes;

MIC_INLINE PetscScalar ScalarMul(PetscScalar a, PetscScalar b)
{
#if defined(PETSC_USE_COMPLEX)
  /* C's own product calls the run-time library to recover infinities, which keeps a loop from being vectorised */
  const PetscReal ar = PetscRealPart(a), ai = PetscImaginaryPart(a), br = PetscRealPart(b), bi = PetscImaginaryPart(b);

  return PetscCMPLX(ar * br - ai * bi, ar * bi + ai * br);
#else
  return a * b;
#endif
}

MIC_INLINE PetscScalar ScalarFMA(PetscScalar a, PetscScalar b, PetscScalar c)
{
  return ScalarMul(a, b) + c;
}

MIC_INLINE Quad QuadAdd(Quad a, Quad b)
{
  for (int l = 0; l < 4; l++) a.at[l] += b.at[l];
  return a;
}

MIC_INLINE Quad QuadMul(Quad a, Quad b)
{
  for (int l = 0; l < 4; l++) a.at[l] = ScalarMul(a.at[l], b.at[l]);
  return a;
}

MIC_INLINE void QuadStore(PetscScalar *p, Quad a)
{
  for (int l = 0; l < 4; l++) p[l] = a.at[l];
}

MIC_INLINE Quad QuadLoadMasked(const PetscScalar *p, unsigned m)
{
  return (Quad){{m & 1 ? p[0] : 0, m & 2 ? p[1] : 0, m & 4 ? p[2] : 0, m & 8 ? p[3] : 0}};
}

MIC_INLINE Quad QuadPick(const PetscScalar *a, const PetscScalar *b, const PetscScalar *c, const PetscScalar *d)
{
  return (Quad){{*a, *b, *c, *d}};
}

/* clang-format off */
MIC_INLINE Quad QuadSplat(PetscScalar a)        { return (Quad){{a, a, a, a}}; }
MIC_INLINE Quad QuadLoad(const PetscScalar *p)  { return (Quad){{p[0], p[1], p[2], p[3]}}; }
MIC_INLINE Quad QuadWiden(const MICSingle *p)   { return (Quad){{p[0], p[1], p[2], p[3]}}; }
MIC_INLINE Quad QuadFMA(Quad a, Quad b, Quad c) { return QuadAdd(QuadMul(a, b), c); }

MIC_INLINE Lanes LanesJoin(Quad a, Quad b)                         { return (Lanes){a, b}; }
MIC_INLINE Lanes LanesSplat(PetscScalar a)                         { return (Lanes){QuadSplat(a), QuadSplat(a)}; }
MIC_INLINE Lanes LanesLoad(const PetscScalar *p)                   { return (Lanes){QuadLoad(p), QuadLoad(p + 4)}; }
MIC_INLINE Lanes LanesWiden(const MICSingle *p)                    { return (Lanes){QuadWiden(p), QuadWiden(p + 4)}; }
MIC_INLINE Lanes LanesLoadMasked(const PetscScalar *p, unsigned m) { return (Lanes){QuadLoadMasked(p, m), QuadLoadMasked(p + 4, m >> 4)}; }
MIC_INLINE Lanes LanesKeep(Lanes a, unsigned m)                    { return (Lanes){QuadLoadMasked(a.low.at, m), QuadLoadMasked(a.high.at, m >> 4)}; }
MIC_INLINE Quad  LanesFold(Lanes a)                                { return QuadAdd(a.low, a.high); }
MIC_INLINE void  LanesStore(PetscScalar *p, Lanes a)               { QuadStore(p, a.low), QuadStore(p + 4, a.high); }
MIC_INLINE Lanes LanesAdd(Lanes a, Lanes b)                        { return (Lanes){QuadAdd(a.low, b.low), QuadAdd(a.high, b.high)}; }
MIC_INLINE Lanes LanesMul(Lanes a, Lanes b)                        { return (Lanes){QuadMul(a.low, b.low), QuadMul(a.high, b.high)}; }
MIC_INLINE Lanes LanesFMA(Lanes a, Lanes b, Lanes c)               { return LanesAdd(LanesMul(a, b), c); }
/* clang-format on */

MIC_INLINE bool LanesHaveNaN(Lanes a)
{
  const Quad q = LanesFold(a);

  return PetscIsNanScalar((q.at[0] + q.at[2]) + (q.at[1] + q.at[3]));
}
