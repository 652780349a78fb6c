"""A petsc4py program that knows nothing of petscmic; its options bring it in.

python3 minimal.py -options_file petsc-plugin.conf -mat_type miccsr -ksp_type cg -pc_type montecarlo
"""

import sys

import petsc4py

petsc4py.init(sys.argv)
from petsc4py import PETSc  # noqa: E402  (it reads the options when it is imported)

n = 1000
A = PETSc.Mat().createAIJ((n, n), nnz=3)
A.setFromOptions()
for i in range(*A.getOwnershipRange()):
    A.setValues(i, [i - 1, i, i + 1 if i + 1 < n else -1], [-1, 2, -1])
A.assemble()
x, b = A.createVecs()
b.set(1)

ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setFromOptions()
ksp.solve(b, x)
PETSc.Sys.Print(f"{A.getType()} and {ksp.getPC().getType()}: {ksp.its} iterations, largest value {x.max()[1]:.0f}")
sys.exit(ksp.reason < 0)
