"""The Python module, under the petsc4py that belongs to this build's PETSc."""

import re
import sys
from functools import cache
from pathlib import Path

import pytest
from harness import BUILD, COMPLEX, PREFIX, ROOT, run

PYTHON = next((path for path in [PREFIX / "bin/python3"] if path.exists()), sys.executable)
ENV = {"PYTHONPATH": f"{BUILD}/python:{PREFIX}/lib/python3/dist-packages", "PETSC_DIR": str(PREFIX)}

SOLVE = """
A = PETSc.Mat().createAIJ((9, 9), nnz=1)
for i in range(*A.getOwnershipRange()):
    A[i, i] = 4
A.assemble()
A.convert("miccsr")
x, b = A.createVecs()
b.set(2)
ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setType("miccg")
ksp.getPC().setType("montecarlo")
ksp.solve(b, x)
assert abs(x.sum() - 4.5) < 1e-6
"""

# A solver that is chosen in code, and reads no options
SCRIPT = """
from petsc4py import PETSc
A = PETSc.Mat().createAIJ(3000, nnz=1)
A.assemble()
A.shift(4)
x, b = A.createVecs()
b.set(2)
ksp = PETSc.KSP().create()
ksp.setOperators(A)
ksp.setType("cg")
ksp.getPC().setType("sor")
ksp.solve(b, x)
assert abs(x.sum() - 1500) < 1e-6 and A.getType() == "seqaij"
"""
RAN = r"3000 rows: asked for cg with sor\n    ran "

CONVERT = """
import numpy as np, petscmic, scipy.sparse as sp
from petsc4py import PETSc

def is_ours(matrix):
    return "miccsr" in matrix.getDiagonalBlock().getType()

def identity():
    made = PETSc.Mat().createAIJ(8, nnz=1)
    made.assemble()
    made.shift(1)
    return made

rng = np.random.default_rng(1)
given = sp.coo_matrix((rng.integers(1, 9, 900), (rng.integers(0, 41, 900), rng.integers(0, 30, 900))), (41, 30))
unsorted = sp.csr_matrix((given.data, given.col, np.linspace(0, 900, 42).astype(int)), given.shape)
for matrix in (given, given.tocsc(), unsorted):
    stored = matrix.nnz
    A = petscmic.convert(matrix)
    x, y = A.createVecs()
    x.array = np.arange(*x.getOwnershipRange())
    A.mult(x, y)
    assert "miccsr" in A.getType() or A.comm.size > 1
    assert matrix.nnz == stored
    assert np.array_equal(y.array, (matrix @ np.arange(30))[slice(*y.getOwnershipRange())])

assert is_ours(petscmic.convert(sp.eye(8)))
plain = identity()
plain.setNearNullSpace(PETSc.NullSpace().create(constant=True))
for source in (plain, plain.convert("dense", PETSc.Mat())):
    assert is_ours(petscmic.convert(source)) and not is_ours(source)
assert petscmic.convert(plain).getNearNullSpace().hasConstant()
assert petscmic.convert(plain, inplace=True) is plain and is_ours(plain)
blocked = identity().convert("baij")
blocked.setNullSpace(PETSc.NullSpace().create(constant=True))
assert petscmic.convert(blocked, inplace=True).getNullSpace().hasConstant()
"""


@cache
def has(module):
    return not run(PYTHON, "-c", f"import {module}", env=ENV, ok=None).returncode


def python(*arguments, needs="petsc4py.PETSc", **options):
    if not has(needs):
        pytest.skip(f"{needs} is not installed for this PETSc")
    return run(PYTHON, *arguments, env=ENV, **options)


@pytest.mark.core
@pytest.mark.parametrize(
    "start",
    [
        "petscmic.load(); petscmic.load(); from petsc4py import PETSc",
        "from petsc4py import PETSc; petscmic.load(); petscmic.load()",
        "petscmic.load(); petsc4py.init(['', '-x']); from petsc4py import PETSc; assert 'x' in PETSc.Options()",
    ],
    ids=["before", "after", "before init"],
)
def test_load(start):
    assert python("-c", f"import petsc4py, petscmic; {start}{SOLVE}") == ""


@pytest.mark.core
@pytest.mark.parametrize(
    "start",
    [
        "petscmic.enable(summary=True); from petsc4py import PETSc",
        "from petsc4py import PETSc; petscmic.enable(summary=True); petscmic.enable()",
        "petscmic.load(); from petsc4py import PETSc; petscmic.enable(summary=True)",
    ],
    ids=["before", "after", "after loading"],
)
def test_enable(start):
    assert re.search(RAN, python("-c", f"import petscmic; {start}{SCRIPT}"))


def test_the_module_runs_a_script():
    Path("folder").mkdir()
    Path("folder/beside.py").write_text("")
    Path("folder/script.py").write_text(f"import beside, sys; print(__name__, sys.argv){SCRIPT}sys.exit(3)")
    done = python("-m", "petscmic", "--summary", "folder/script.py", "-h", "--summary", ok=None)
    assert done.returncode == 3
    assert "__main__ ['folder/script.py', '-h', '--summary']" in done.stdout
    assert re.search(RAN, done.stdout)
    assert "there is no file absent.py" in python("-m", "petscmic", "absent.py", ok=False)


@pytest.mark.parametrize(
    "origin",
    [
        pytest.param("built", marks=pytest.mark.core),
        pytest.param("folder", marks=pytest.mark.long),
        pytest.param("git", marks=pytest.mark.long),
    ],
)
def test_pip_install(origin, tmp_path):
    """Into a new environment, with pip's isolation. Only the first takes the library that make has built."""
    if not has("petsc4py.PETSc, pip, venv"):
        pytest.skip("petsc4py or pip is not installed for this PETSc")
    if origin == "git" and not (ROOT / ".git").exists():
        pytest.skip("these sources are not a git repository")
    env = {"PYTHONPATH": None, "PETSC_DIR": str(PREFIX) if PYTHON == sys.executable else None, "BUILD": None}
    run(PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", "fresh", env=env)
    fresh = tmp_path / "fresh/bin/python"
    source = {
        "built": [ROOT, f"--config-settings=build-dir={BUILD}"],
        "folder": [ROOT],
        "git": [f"git+{ROOT.as_uri()}"],
    }
    run(fresh, "-m", "pip", "install", "--no-index", "--no-cache-dir", *source[origin], env=env, timeout=1200)
    Path("script.py").write_text(f"import petscmic; print(petscmic.LIBRARY){SCRIPT}")
    output = run(fresh, "-m", "petscmic", "--summary", "script.py", env=env)
    assert output.startswith(str(tmp_path / "fresh"))
    assert re.search(RAN, output)
    run(fresh, "-m", "pip", "uninstall", "-y", "petscmic", env=env)
    assert not list(Path("fresh").rglob("*petscmic*"))


@pytest.mark.core
@pytest.mark.parametrize("ranks", [1, 2])
def test_convert(ranks):
    python("-c", CONVERT, needs="petsc4py.PETSc, scipy", ranks=ranks)


@pytest.mark.parametrize(("matrix", "words"), [("[[1]]", "not list"), ("1j * sp.eye(2)", "real scalars")])
def test_convert_refuses(matrix, words):
    if COMPLEX:
        pytest.skip("this PETSc takes complex matrices")
    assert words in python("-c", f"import petscmic, scipy.sparse as sp; petscmic.convert({matrix})", ok=False)


def test_dolfinx():
    """Linear elements are of second order."""
    outputs = [python(ROOT / "examples/poisson_dolfinx.py", n, needs="dolfinx", ranks=2) for n in (10, 20)]
    coarse, fine = (float(re.search(r"seqaijmiccsr.* L2 error (\S+)", output)[1]) for output in outputs)
    assert fine < 3e-3
    assert coarse / fine == pytest.approx(4, rel=0.1)
