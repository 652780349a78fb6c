"""Write more saddle points as PETSc binary files, beside those of the hard suite.

The needs and the files are those of forms.py.
"""

from collections.abc import Callable

import ufl
from forms import Problem, cube, everywhere, fixed, left, pair, right, square, write
from hard import hooke, mixed, rock, shaken, vortex, walls
from ufl import div, dot, dx, grad, inner, sym


def mantle(scale: float) -> Problem:
    """Stokes flow whose viscosity spans three orders, on Taylor-Hood triangles. Symmetric."""
    domain = shaken(square(130, scale))
    space = mixed(domain, ("vector", 2), ("Lagrange", 1))
    (u, p), (v, q) = map(ufl.split, pair(space))
    form = 2 * rock(domain, 3) * inner(sym(grad(u)), sym(grad(v))) - p * div(v) - div(u) * q
    return Problem(form * dx, [fixed(space, walls, field=0)])


def oseen(scale: float) -> Problem:
    """A Picard step of steady flow at a Reynolds number of 100, on Taylor-Hood triangles."""
    domain = shaken(square(130, scale))
    space = mixed(domain, ("vector", 2), ("Lagrange", 1))
    (u, p), (v, q) = map(ufl.split, pair(space))
    form = inner(grad(u), grad(v)) / 100 + dot(grad(u) * vortex(domain), v) - p * div(v) - div(u) * q
    return Problem(form * dx(degree=5), [fixed(space, walls, field=0)])


def biot(scale: float) -> Problem:
    """A time step of poroelasticity in SI units, on Taylor-Hood tetrahedra, drained at x = 1. Symmetric."""
    domain = shaken(cube(15, scale))
    space = mixed(domain, ("vector", 2), ("Lagrange", 1))
    (u, p), (v, q) = map(ufl.split, pair(space))
    young, storage, conductance = 1e9, 1e-11, 1e-12
    flow = storage * p * q + conductance * rock(domain, 2) * dot(grad(p), grad(q))
    form = young * hooke(u, v, 0.3) - p * div(v) - div(u) * q - flow
    return Problem(form * dx, [fixed(space, left, field=0), fixed(space, right, field=1)])


def cavity(scale: float) -> Problem:
    """Enclosed Stokes flow on stabilised equal-order tetrahedra. All its diagonal is positive, and it is singular."""
    domain = shaken(cube(32, scale))
    space = mixed(domain, ("vector", 1), ("Lagrange", 1))
    (u, p), (v, q) = map(ufl.split, pair(space))
    form = (
        inner(grad(u), grad(v)) - p * div(v) + div(u) * q + ufl.CellDiameter(domain) ** 2 / 12 * dot(grad(p), grad(q))
    )
    return Problem(form * dx, [fixed(space, everywhere, field=0)])


PROBLEMS: dict[str, Callable[[float], Problem]] = {build.__name__: build for build in (mantle, oseen, biot, cavity)}

if __name__ == "__main__":
    write(PROBLEMS, __doc__)
