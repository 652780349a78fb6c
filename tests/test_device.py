"""The accelerator, on the OpenCL device of the CPU. PETSCMIC_TEST_DEVICE=gpu runs the same on a GPU."""

import os
import re
from pathlib import Path

import pytest
from harness import BUILD, COMPLEX, ENVIRONMENT, PLUGIN, ROOT, SOLVE, THE_LINE, needs_opencl, run, tutorial
from test_bench import GENERATORS
from test_python import python
from test_suites import check

pytestmark = needs_opencl
KIND = os.environ.get("PETSCMIC_TEST_DEVICE", "cpu")
THERE = ["-mat_miccsr_device", KIND]
RAN_THERE = r"ran there, and the first rank sent it (\d+) bytes and got (\d+)"
needs_kernels = pytest.mark.skipif(COMPLEX, reason="the kernels are for real scalars")


def ex2(*options, **how):
    return run(tutorial("ksp/ksp/tutorials/ex2.c"), *options, **how)


def check_there(ranks, suite, *options):
    # A sanitizer opens libraries in the program's stead, and so without its paths
    path = os.pathsep.join(filter(None, [str(BUILD), os.environ.get("LD_LIBRARY_PATH")]))
    check(ranks, "-suite", suite, *options, env={"LD_LIBRARY_PATH": path})


@pytest.mark.parametrize(
    ("suite", "ranks"),
    [
        ("device_kernels", 1),
        ("device_kernels", 2),
        pytest.param("device_kernels", 3, marks=pytest.mark.long),
        ("device_solves", 1),
        pytest.param("device_solves", 2, marks=pytest.mark.core),
        pytest.param("device_solves", 3, marks=pytest.mark.long),
    ],
)
def test_suite(suite, ranks):
    check_there(ranks, suite, "-device", KIND)


@pytest.mark.parametrize(
    ("suite", "ranks"),
    [pytest.param("contracts", 1, marks=pytest.mark.long), ("sequences", 1), ("exact", 1), ("automatic", 2)],
)
def test_the_hosts_suites_pass_there(suite, ranks):
    check_there(ranks, suite, *THERE, "-mat_seqaij_type", "seqaijmiccsr")


@needs_kernels
@pytest.mark.parametrize(
    ("name", "scale", "method"),
    [
        ("diffusion7", 0.42, "miccg"),
        pytest.param("tetra", 0.66, "miccg", marks=pytest.mark.long),
        ("elasticity", 0.56, "miccg"),
        ("convection7", 0.42, "micgmres"),
    ],
)
def test_a_solve_is_the_hosts(name, scale, method):
    python("-B", GENERATORS / "large.py", ".", name, "--scale", scale, needs="scipy")
    modes = ["-coordinates", f"{name}.coords"] if name == "elasticity" else []
    command = [SOLVE, f"{name}.petsc", *modes, "-ksp_type", method, "-ksp_view"]
    result = r"montecarlo +(\d+) +(\S+) .* converged"
    on_host = int(re.search(result, run(*command))[1])
    for ranks in (1, 2, 3):
        output = run(*command, *THERE, ranks=ranks)
        iterations, residual = re.search(result, output).groups()
        assert re.search(RAN_THERE, output)
        assert abs(int(iterations) - on_host) <= 2
        assert float(residual) <= 1e-8


@needs_kernels
def test_the_line_takes_a_program_there():
    output = ex2(*THE_LINE, *THERE, "-m", 300, "-n", 300, "-ksp_rtol", 1e-10, "-ksp_view")
    assert float(re.search(r"Norm of error (\S+)", output)[1]) < 1e-5
    assert re.search(RAN_THERE, output)


@needs_kernels
def test_the_option_reaches_a_matrix_whose_prefix_is_made_up(monkeypatch):
    monkeypatch.setenv("PETSC_OPTIONS", " ".join(map(str, [*THE_LINE, *THERE, "-petscmic_summary"])))
    output = python("-B", ROOT / "bench/programs.py", "conduction", needs="dolfinx")
    assert "by miccg on the device" in output


@needs_kernels
def test_the_log_counts_the_bytes_apart_from_those_of_mpi():
    ours = "-mat_type miccsr -ksp_type miccg -pc_type montecarlo".split()
    output = ex2(*PLUGIN, *ours, *THERE, "-m", 300, "-n", 300, "-ksp_view", "-log_view")
    down = int(re.search(RAN_THERE, output)[2])
    events = {line.split()[0]: line.split() for line in output.splitlines() if line.startswith("MICTo")}
    logged = {name: float(columns[7]) * float(columns[8]) for name, columns in events.items()}
    assert logged["MICToHost"] == pytest.approx(down, rel=0.1)
    assert logged["MICToDevice"] > 8 * 300**2
    assert re.search(r"^MPI Msg Len \(bytes\): +0\.0+e\+00", output, re.M)


@needs_kernels
def test_a_second_run_takes_the_kernels_from_a_sound_cache(tmp_path):
    """PoCL keeps its own cache where it was, which makes compiling quick."""
    env = {
        "XDG_CACHE_HOME": str(tmp_path / "new/cache"),
        "POCL_CACHE_DIR": ENVIRONMENT["XDG_CACHE_HOME"] + "/pocl/kcache",
    }

    def source():
        output = ex2(*PLUGIN, "-mat_type", "miccsr", *THERE, "-info", env=env)
        return re.search(r"with kernels from the (\w+)", output)[1]

    assert [source(), source()] == ["compiler", "cache"]
    (binary,) = Path("new/cache/petscmic").iterdir()
    binary.write_bytes(binary.read_bytes()[:-100])
    assert [source(), source()] == ["compiler", "cache"]


@pytest.mark.parametrize("options", ["-mat_type miccsr", "-ksp_type miccg", "-pc_type montecarlo"])
def test_a_device_that_is_not_there_is_an_error(options):
    Path("vendors").mkdir()
    output = ex2(*PLUGIN, *THERE, *options.split(), ok=False, env={"OCL_ICD_VENDORS": "vendors/"})
    assert f"-mat_miccsr_device {KIND}, on rank 0: there is no such OpenCL device. Found: none" in output


@pytest.mark.skipif(KIND == "gpu", reason="there is a GPU")
def test_the_error_lists_the_devices():
    output = ex2(
        *PLUGIN, "-mat_type", "miccsr", "-mat_miccsr_device", "gpu", ok=False, env={"OCL_ICD_VENDORS": "pocl.icd"}
    )
    assert re.search(r"no such OpenCL device. Found: .+ \(cpu\)", output)


def test_all_ranks_get_the_error_of_one():
    script = f"""
import os, petscmic
from petsc4py import PETSc
import scipy.sparse
if PETSc.COMM_WORLD.rank == 1:
    os.environ["OCL_ICD_VENDORS"] = "vendors/"
PETSc.Options()["mat_miccsr_device"] = "{KIND}"
A = petscmic.convert(scipy.sparse.eye(9))
try:
    A.mult(*A.createVecs())
except PETSc.Error as error:
    print("caught", error.ierr, "on rank 1: there is no such" in str(error))
"""
    Path("vendors").mkdir()
    caught = re.findall(r"caught .*", python("-c", script, needs="petsc4py.PETSc, scipy", ranks=3))
    assert len(caught) == 3
    assert set(caught) == {"caught 57 True"}


def test_the_library_itself_needs_no_opencl():
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", BUILD / "libpetscmic.so"))
    assert any("petsc" in name for name in needed)
    assert not [name for name in needed if "opencl" in name.lower()]
