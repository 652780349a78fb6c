"""How the tests find and run programs. `make test` sets the variables."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
SUITE = os.environ.get("SUITE", "all")
PLUGIN = ["-options_file", BUILD / "petsc-plugin.conf"]
THE_LINE = ["-options_file", BUILD / "petsc-plugin-all.conf"]
SOLVE, EIGEN, HPCG = (BUILD / "examples" / name for name in ("solve", "eigen", "hpcg"))

# A folder with matrices/, mmformat/ and tutorials.tsv; docs/architecture.md describes it
DATA = Path(os.environ["PETSCMIC_TEST_DATA"]).resolve() if os.environ.get("PETSCMIC_TEST_DATA") else None

PREFIX = Path(os.environ.get("PETSC_PREFIX", "/usr"))
CONFIGURATION = "".join(path.read_text() for path in PREFIX.glob("include/petscconf.h"))
COMPLEX = "PETSC_USE_COMPLEX 1" in CONFIGURATION

# The tests run more ranks and threads than there may be cores, and in containers as root
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "SCOTCH_PTHREAD_NUMBER": "1",  # with threads, its partitions differ from run to run
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_ess_singleton_isolated": "1",  # one rank then starts no daemon
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(BUILD / "cache")),  # for compiled kernels
}

# Each rank writes to a file in the folder $0, since mpiexec would cut one rank's lines with another's
TO_OWN_FILE = 'exec "$@" >"$0/$OMPI_COMM_WORLD_RANK$PMI_RANK.$$" 2>&1'

needs_data = pytest.mark.skipif(DATA is None, reason="PETSCMIC_TEST_DATA is not set")
needs_opencl = pytest.mark.skipif(not any(BUILD.glob("libpetscmic_opencl.*")), reason="OpenCL was not found")
needs_slepc = pytest.mark.skipif(not EIGEN.exists(), reason="SLEPc was not found")


def launcher(ranks):
    return [*shlex.split(os.environ.get("MPIEXEC", "mpiexec")), "-n", str(ranks)]


def run(*command, ranks=1, ok=True, env=None, cwd=None, timeout=300):
    """The command's output. It must succeed, or with ok=False fail; with ok=None the process is returned."""
    words = [*map(str, command)]
    # Ranks that share a core must yield it. The others would lose theirs to any background job, at every wait.
    waiting = {"OMPI_MCA_mpi_yield_when_idle": str(int(ranks > len(os.sched_getaffinity(0))))}
    variables = {k: v for k, v in {**os.environ, **ENVIRONMENT, **waiting, **(env or {})}.items() if v is not None}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*launcher(ranks), "sh", "-c", TO_OWN_FILE, folder, *words] if ranks > 1 else words,
            env=variables,
            cwd=cwd,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        done.stdout = "".join(path.read_text(errors="replace") for path in sorted(Path(folder).iterdir())) + done.stdout
    if ok is None:
        return done
    assert (done.returncode == 0) == ok, f"{shlex.join(words)} ended with {done.returncode}:\n{done.stdout[-5000:]}"
    return done.stdout


def examples_of(package):
    """The folder of PETSc's or SLEPc's installed examples and data files."""
    found = [PREFIX / "share" / package, *sorted(Path("/usr/share", package).glob(f"*/share/{package}"))]
    for folder in found:
        if (folder / "examples/src").is_dir():
            return folder
    pytest.skip(f"the examples of {package} are not installed")


def compile_plain(source, program, others=()):
    """Builds a program against PETSc and SLEPc alone, as its author would have."""
    if not program.exists():
        compiler, *flags = shlex.split(os.environ["PLAIN_CC"])
        if source.suffix == ".cxx":
            compiler = compiler.replace("mpicc", "mpicxx")
        if source.suffix in (".F", ".F90"):
            compiler = compiler.replace("mpicc", "mpif90")
            flags = ["-I" if flag == "-isystem" else flag for flag in flags]
            flags += ["-ffree-line-length-none", "-ffixed-line-length-none"]
        program.parent.mkdir(parents=True, exist_ok=True)
        libraries = shlex.split(os.environ["PLAIN_LIBS"])
        with tempfile.TemporaryDirectory() as modules:
            run(compiler, *flags, "-w", source, *others, "-o", program, *libraries, cwd=modules)
    return program


def tutorial(source, package="petsc"):
    path = examples_of(package) / "examples/src" / source
    others = " ".join(re.findall(r"^ *depends: (.*)", path.read_text(errors="replace"), re.M)).split()
    name = f"{package}-{source.replace('/', '-').replace('.', '-')}"
    return compile_plain(path, BUILD / "tutorials" / name, [path.parent / other for other in others])
