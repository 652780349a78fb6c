"""Poisson's equation on a cube, assembled by DOLFINx and solved by petscmic.

mpiexec -n 2 python3 poisson_dolfinx.py [CELLS_ALONG_AN_EDGE]
"""

import sys

import petscmic
import ufl
from dolfinx import fem, mesh
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

cells = int(sys.argv[1]) if len(sys.argv) > 1 else 40
cube = mesh.create_unit_cube(MPI.COMM_WORLD, cells, cells, cells)
space = getattr(fem, "functionspace", fem.FunctionSpace)(cube, ("Lagrange", 1))  # renamed in DOLFINx 0.7

# -div grad u + u = f, with no flux through the boundary, for u = cos(pi x)
u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
exact = ufl.cos(ufl.pi * ufl.SpatialCoordinate(cube)[0])
A = petsc.assemble_matrix(fem.form((ufl.inner(ufl.grad(u), ufl.grad(v)) + ufl.inner(u, v)) * ufl.dx))
A.assemble()
b = petsc.assemble_vector(fem.form(ufl.inner((1 + ufl.pi**2) * exact, v) * ufl.dx))
b.ghostUpdate(PETSc.InsertMode.ADD, PETSc.ScatterMode.REVERSE)

ksp = PETSc.KSP().create(cube.comm)
ksp.setOperators(petscmic.convert(A, inplace=True))
ksp.setType("micauto")
ksp.setTolerances(rtol=1e-8)
x = b.duplicate()
ksp.solve(b, x)

solution = fem.Function(space)
solution.x.array[: x.getLocalSize()] = x.array
solution.x.scatter_forward()
squares = fem.assemble_scalar(fem.form(ufl.inner(solution - exact, solution - exact) * ufl.dx))
error = abs(cube.comm.allreduce(squares)) ** 0.5
kind = A.getDiagonalBlock().getType()
PETSc.Sys.Print(f"{kind}, {x.getSize()} unknowns: {ksp.its} iterations, L2 error {error:.2e}")
sys.exit(ksp.reason < 0)
