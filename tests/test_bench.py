"""The benchmark's generators write systems that montecarlo solves, in the iterations that the manual promises."""

import re

import pytest
from harness import ROOT, SOLVE, run
from test_python import python

GENERATORS = ROOT / "bench/matrices"
LONG = pytest.mark.long
DEFINITE = ("triangles", "dg_poisson", "graded", "p4_poisson", "p2_poisson")


def iterations(generator, name, scale):
    needs = "scipy" if generator == "large" else "dolfinx"
    python("-B", GENERATORS / f"{generator}.py", ".", name, "--scale", scale, needs=needs)
    output = run(SOLVE, f"{name}.petsc", "-ksp_type", "miccg" if name in DEFINITE else "micgmres")
    return int(re.search(r"montecarlo +(\d+) .* converged", output)[1])


@pytest.mark.parametrize("name", ["recirculation5", "triangles"])
def test_meshes(name):
    assert iterations("large", name, 0.2) <= 25


@pytest.mark.parametrize(
    ("generator", "name", "most"),
    [
        ("hard", "stokes3", 55),
        ("hard", "dg_transport", 5),
        ("hard", "dg_poisson", 35),
        pytest.param("hard", "darcy", 35, marks=LONG),
        pytest.param("hard", "graded", 25, marks=LONG),
        pytest.param("hard", "dg2_flow", 25, marks=LONG),
        pytest.param("hard", "p4_poisson", 20, marks=LONG),
        pytest.param("saddles", "mantle", 90, marks=LONG),
        pytest.param("saddles", "oseen", 90, marks=LONG),
        ("saddles", "biot", 75),
        pytest.param("saddles", "cavity", 55, marks=LONG),
        pytest.param("forms", "p2_poisson", 20, marks=LONG),
    ],
)
def test_finite_elements(generator, name, most):
    assert iterations(generator, name, 0.25) <= most
