"""The C suites in builds that check what an ordinary one cannot. Each takes minutes."""

import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.long
CLANG = {"OMPI_CC": "clang", "MPICH_CC": "clang"}


def build(folder, *variables, env=None):
    program = folder / "tests/check"
    jobs = f"-j{os.cpu_count()}"
    run("make", "-s", jobs, "-C", ROOT, f"BUILD={folder}", *variables, program, env=env, timeout=1200)
    return program


def test_a_debug_petsc_finds_no_misuse(tmp_path):
    """It checks locks, stacks, and that collective calls agree."""
    petsc = next(Path("/usr/lib/petscdir").glob("petsc3.*/*-real-debug"), None)
    if petsc is None:
        pytest.skip("Debian's debug PETSc is not installed (libpetsc-real3.18-dbg)")
    program = build(tmp_path, "CFLAGS=-O1", f"PETSC_DIR={petsc}")
    for suite in ("interface", "upkeep", "dropin", "multilevel", "factors", "krylov", "contracts", "extension"):
        assert " cases, 0 failures" in run(program, "-suite", suite, ranks=2, timeout=1200)


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
def test_clang_keeps_the_bits_and_raises_no_exception(tmp_path):
    """Unlike GCC in C99, it fuses products and sums unless it is told not to."""
    program = build(tmp_path, "CFLAGS=-O2 -ftrapping-math", env=CLANG)
    for suite in ("promises", "sparse_products", "factors", "krylov", "handback"):
        assert " cases, 0 failures" in run(program, "-suite", suite, "-fp_trap", timeout=1200)


def test_threads_have_no_races(tmp_path):
    """Wavefronts and triangular solves wait on counters of their own. Archer tells the sanitizer of OpenMP's waits."""
    archer = next(Path("/usr/lib").glob("llvm-*/lib/libarcher.so"), None)
    if archer is None or not shutil.which("clang"):
        pytest.skip("clang with its OpenMP and sanitizer runtimes is not installed (libomp-dev, libclang-rt-dev)")
    program = build(tmp_path, "CFLAGS=-O1 -g -fsanitize=thread", env=CLANG)
    env = {
        "OMP_TOOL_LIBRARIES": str(archer),
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 halt_on_error=1",
        "CHECK_OPTIONS": "-mat_miccsr_isa portable",  # the sanitizer does not see loads and stores of 32 bytes
    }
    for suite in ("promises", "factors", "relaxation", "fused", "sparse_products"):
        # The sanitizer needs addresses that are not randomised
        assert " cases, 0 failures" in run("setarch", "-R", program, "-suite", suite, env=env, timeout=1800)
