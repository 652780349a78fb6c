"""Every way to load the library, every host, and the errors that options can cause."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from harness import BUILD, PLUGIN, PREFIX, ROOT, SOLVE, launcher, run, tutorial

LIBRARY = BUILD / "libpetscmic.so"
OURS = "-mat_type miccsr -ksp_type cg -pc_type montecarlo -ksp_view -ksp_converged_reason".split()


def assert_ours_ran(output):
    for words in ("CONVERGED_RTOL", "aijmiccsr", "type: montecarlo"):
        assert words in output


def test_dll_append_and_petsc_options():
    ex2 = tutorial("ksp/ksp/tutorials/ex2.c")
    assert_ours_ran(run(ex2, "-dll_append", LIBRARY, *OURS))
    assert_ours_ran(run(ex2, env={"PETSC_OPTIONS": " ".join(map(str, [*PLUGIN, *OURS]))}))
    assert "Unknown Mat type" in run(ex2, *OURS, ok=False)


def test_the_committed_options_file():
    Path("build").symlink_to(BUILD)
    assert_ours_ran(run(tutorial("ksp/ksp/tutorials/ex2.c"), "-options_file", ROOT / "petsc-plugin.conf", *OURS))


def test_loading_selects_nothing_and_is_silent():
    ex2 = tutorial("ksp/ksp/tutorials/ex2.c")
    assert run(ex2, *PLUGIN, "-ksp_view") == run(ex2, "-ksp_view")
    assert len(run(ex2, *PLUGIN, *OURS[:6]).splitlines()) == 1


def test_fortran():
    assert_ours_ran(run(tutorial("ksp/ksp/tutorials/ex2f.F90"), *PLUGIN, *OURS, ranks=2))


def test_petsc4py():
    env = {"PYTHONPATH": str(PREFIX / "lib/python3/dist-packages"), "PETSC_DIR": str(PREFIX)}
    if run(sys.executable, "-c", "import petsc4py", env=env, ok=None).returncode:
        pytest.skip("petsc4py is not installed")
    output = run(sys.executable, ROOT / "examples/minimal.py", *PLUGIN, *OURS, env=env, ranks=2)
    assert_ours_ran(output)
    assert "largest value 125250" in output  # n (n + 2) / 8


@pytest.mark.core
@pytest.mark.parametrize("options", [[], ["-dll_append", LIBRARY]], ids=["linked", "loaded"])
def test_a_second_petscinitialize(options):
    assert run(BUILD / "tests/relaunch", *options, env={"OMP_NUM_THREADS": "2"}).count("converged") == 3


def test_another_version_of_petsc_is_refused():
    Path("version.c").write_text(
        "int PetscGetVersionNumber(int *a, int *b, int *c, int *r) { *a = 3; *b = 99; *c = 1; return 0; }"
    )
    run(shlex.split(os.environ["PLAIN_CC"])[0], "-shared", "-fPIC", "version.c", "-o", "version.so")
    output = run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, env={"LD_PRELOAD": "./version.so"}, ok=False)
    assert re.search(r"built for PETSc 3\.\d+\.\d+, but this program runs PETSc 3\.99\.1", output)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int PetscDataTypeGetSize(int t, unsigned long *s) { *s = 8; return 0; }", "and 64-bit indices. Rebuild"),
        ("int PetscDataTypeFromString(char *n, int *t, int *f) { *t = *n == 's' ? 2 : 1; return 0; }", "runs complex"),
        ("int PetscDataTypeFromString(char *n, int *t, int *f) { *t = 5; return 0; }", "scalars of 32-bit reals"),
        ('int MPI_Get_library_version(char *s, int *n) { __builtin_strcpy(s, "MPICH 4"); return 0; }', "MPICH's"),
    ],
    ids=["indices", "scalars", "precision", "mpi"],
)
def test_another_build_of_petsc_is_refused(source, words):
    Path("other.c").write_text(source)
    run(shlex.split(os.environ["PLAIN_CC"])[0], "-shared", "-fPIC", "other.c", "-o", "other.so")
    assert words in run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, env={"LD_PRELOAD": "./other.so"}, ok=False)


def test_the_types_work_without_shims():
    assert_ours_ran(run(tutorial("ksp/ksp/tutorials/ex2.c"), *PLUGIN, "-petscmic_shims", 0, *OURS, ranks=2))


@pytest.mark.parametrize(
    ("options", "env", "threads"),
    [
        (["-omp_num_threads", 3], {}, 3),
        ([], {"SLURM_STEP_TASKS_PER_NODE": "512(x3),1", "SLURM_NODEID": "2"}, 1),
        ([], {"SLURM_STEP_TASKS_PER_NODE": "512(x3),1", "SLURM_NODEID": "3"}, 0),
    ],
)
def test_other_ways_to_give_the_threads(options, env, threads):
    """0 stands for all cores. Open MPI's own count, which would come first, is taken away."""
    alone = [*launcher(2), "--bind-to", "none", "env", "-u", "OMPI_COMM_WORLD_LOCAL_SIZE"]
    variables = [f"{name}={value}" for name, value in env.items()]
    output = run(*alone, *variables, SOLVE, "-n", 50, "-ksp_view", *options, env={"OMP_NUM_THREADS": None})
    found = max(map(int, re.findall(r"threads: (\d+),", output)))
    assert found == threads if threads else found >= min(2, len(os.sched_getaffinity(0)))


def test_small_work_takes_one_thread():
    assert set(re.findall(r"threads: (\d+),", run(SOLVE, "-n", 16, "-ksp_view", env={"OMP_NUM_THREADS": "4"}))) == {"1"}


@pytest.mark.core
def test_only_the_header_and_the_hook_are_exported():
    declared = set(re.findall(r"PETSC_EXTERN PetscErrorCode (\w+)", (ROOT / "include/petscmic.h").read_text()))
    listed = set((ROOT / "tests/exports.txt").read_text().split())
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", LIBRARY).splitlines()}
    assert {name for name in exported if not name.startswith("_")} == listed
    assert listed == declared | {"PetscDLLibraryRegister_petscmic"}


def test_unbound_ranks_share_the_cores():
    cores = len(os.sched_getaffinity(0))
    for ranks in (1, 2, 3):
        unbound = [*launcher(ranks), "--bind-to", "none"]
        output = run(*unbound, SOLVE, "-n", 40, "-ksp_view", env={"OMP_NUM_THREADS": None})
        threads = max(map(int, re.findall(r"threads: (\d+),", output)))
        assert min(2, cores // ranks) <= threads <= max(1, cores // ranks)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-mat_miccsr_format ellpack", "Unknown option ellpack for -mat_miccsr_format"),
        ("-mat_miccsr_threads 0", "-mat_miccsr_threads must be between 1 and"),
        ("-pc_montecarlo_weights best", "Unknown option best for -pc_montecarlo_weights"),
        ("-pc_montecarlo_levels -1", "-pc_montecarlo_levels must be at least 0, not -1, which is negative"),
    ],
)
def test_a_bad_option_names_its_cause(options, words):
    assert words in run(SOLVE, "-n", 4, *options.split(), ranks=2, ok=False, timeout=60).replace('"', "")


def test_measuring_prints_the_options_that_replay_it():
    output = run(SOLVE, "-n", 20, "-mat_miccsr_tune", "measure", ranks=2)
    (replay,) = re.findall(r"replay with (.*)", output)
    assert "replay" not in run(SOLVE, "-n", 20, *replay.split(), ranks=2)


def test_info_and_log_view_show_what_was_done():
    options = "-n 12 -ksp_type miccg -pc_montecarlo_type random -ksp_max_it 1 -info -log_view"
    output = run(SOLVE, *options.split(), ok=False)
    assert "KSP miccg needs a fixed operator" in output
    assert re.search(r"^MICPack ", output, re.M)
    assert float(re.search(r"^MatMult +\d+ \S+ \S+ \S+ (\S+)", output, re.M)[1]) > 0
