"""Write the finite-element matrices of the mesh suite as PETSc binary files.

Needs DOLFINx 0.5 with real scalars, as Debian's python3-dolfinx-real, on one rank. Dirichlet rows and columns are those
of the identity. NAME.petsc.info holds a block size, and NAME.coords the nodes' coordinates. Files that exist are kept.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI
from numpy.typing import NDArray
from petsc4py import PETSc
from ufl import div, dot, dx, grad, inner, sym

COMM = MPI.COMM_SELF
Points = NDArray[np.float64]


class Problem(NamedTuple):
    form: ufl.Form
    conditions: list[Any]
    coordinates: Points | None = None


def cube(edge: int, scale: float) -> mesh.Mesh:
    n = max(2, round(edge * scale ** (1 / 3)))
    return mesh.create_unit_cube(COMM, n, n, n)


def square(edge: int, scale: float) -> mesh.Mesh:
    n = max(2, round(edge * scale ** (1 / 2)))
    return mesh.create_unit_square(COMM, n, n)


def cantilever(scale: float) -> mesh.Mesh:
    """A 10 x 1 x 1 bar of tetrahedra."""
    n = max(2, round(17 * scale ** (1 / 3)))
    return mesh.create_box(COMM, [np.zeros(3), np.array([10.0, 1.0, 1.0])], [10 * n, n, n])


def pair(space: fem.FunctionSpace) -> tuple[Any, Any]:
    return ufl.TrialFunction(space), ufl.TestFunction(space)


def everywhere(x: Points) -> NDArray[np.bool_]:
    return np.full(x.shape[1], True)


def left(x: Points) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(x[0], 0))


def right(x: Points) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(x[0], 1))


def fixed(space: fem.FunctionSpace, where: Callable[[Points], NDArray[np.bool_]], field: int | None = None) -> Any:
    """A zero Dirichlet condition on part of the boundary, for the whole space or for one field of a mixed one."""
    dim = space.mesh.topology.dim - 1
    facets = mesh.locate_entities_boundary(space.mesh, dim, where)
    if field is None:
        return fem.dirichletbc(fem.Function(space), fem.locate_dofs_topological(space, dim, facets))
    part = space.sub(field)
    collapsed = part.collapse()[0]
    return fem.dirichletbc(fem.Function(collapsed), fem.locate_dofs_topological((part, collapsed), dim, facets), part)


def p2_poisson(scale: float) -> Problem:
    """Poisson's equation on P2 tetrahedra. SPD."""
    space = fem.FunctionSpace(cube(26, scale), ("Lagrange", 2))
    u, v = pair(space)
    return Problem(inner(grad(u), grad(v)) * dx, [fixed(space, everywhere)])


def heat(scale: float) -> Problem:
    """A backward Euler step on P1 tetrahedra; the conductivity is a 4 x 4 x 4 chequerboard of 1 and 1000. SPD."""
    domain = cube(56, scale)
    space = fem.FunctionSpace(domain, ("Lagrange", 1))
    conductivity = fem.Function(fem.FunctionSpace(domain, ("DG", 0)))
    conductivity.interpolate(lambda x: np.where(np.floor(4 * x).sum(axis=0) % 2 == 0, 1.0, 1000.0))
    u, v = pair(space)
    dt = 1e-3
    return Problem((inner(u, v) + dt * conductivity * inner(grad(u), grad(v))) * dx, [fixed(space, left)])


def beam(scale: float) -> Problem:
    """P1 linear elasticity on a cantilever, with Young's modulus 1 and Poisson's ratio 0.3. SPD, block size 3."""
    space = fem.VectorFunctionSpace(cantilever(scale), ("Lagrange", 1))
    u, v = pair(space)
    nu = 0.3
    mu, lam = 1 / (2 * (1 + nu)), nu / ((1 + nu) * (1 - 2 * nu))
    form = (2 * mu * inner(sym(grad(u)), sym(grad(v))) + lam * inner(div(u), div(v))) * dx
    return Problem(form, [fixed(space, left)], space.tabulate_dof_coordinates())


def supg(scale: float) -> Problem:
    """Advection and diffusion in a recirculating wind, P1 with SUPG; |wind| L / diffusion is 100. Nonsymmetric."""
    domain = square(450, scale)
    space = fem.FunctionSpace(domain, ("Lagrange", 1))
    u, v = pair(space)
    x, y = (2 * c - 1 for c in ufl.SpatialCoordinate(domain))
    wind, diffusion = ufl.as_vector([y * (1 - x**2), -x * (1 - y**2)]), 1e-2
    h = ufl.CellDiameter(domain)
    tau = 1 / ufl.sqrt(4 * dot(wind, wind) / h**2 + (12 * diffusion / h**2) ** 2)
    form = diffusion * inner(grad(u), grad(v)) + inner(dot(wind, grad(u)), v + tau * dot(wind, grad(v)))
    return Problem(form * dx(degree=4), [fixed(space, everywhere)])


PROBLEMS: dict[str, Callable[[float], Problem]] = {build.__name__: build for build in (p2_poisson, heat, beam, supg)}


def save(item: PETSc.Mat | PETSc.Vec, path: Path) -> None:
    viewer = PETSc.Viewer().createBinary(str(path), "w", comm=COMM)
    item.view(viewer)
    viewer.destroy()


def write(problems: dict[str, Callable[[float], Problem]], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the output directory")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(problems)}; all by default")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="the rows grow in proportion; 1 gives 90 to 320 thousand"
    )
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in problems]:
        parser.error(f"unknown matrix: {', '.join(unknown)}")
    if not args.scale > 0:
        parser.error("the scale must be positive")
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names or problems:
        if (args.out / f"{name}.petsc").exists():
            continue
        problem = problems[name](args.scale)
        matrix = fem.petsc.assemble_matrix(fem.form(problem.form), bcs=problem.conditions)
        matrix.assemble()
        save(matrix, args.out / f"{name}.petsc")
        if problem.coordinates is not None:
            save(
                PETSc.Vec().createWithArray(problem.coordinates.ravel(), bsize=3, comm=COMM),
                args.out / f"{name}.coords",
            )
        print(f"{name}: {matrix.getSize()[0]} rows, {matrix.getInfo()['nz_used']:.0f} entries", flush=True)
        matrix.destroy()


if __name__ == "__main__":
    write(PROBLEMS, __doc__)
