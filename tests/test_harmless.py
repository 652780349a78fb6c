"""Other people's programs, with and without the line. The oracle is what each prints without it."""

import re
import shutil
from pathlib import Path

import pytest
from blocks import cases_of
from harness import THE_LINE, examples_of, run, tutorial
from test_python import ENV, PYTHON, has

# Most tutorials are so small that the line alone would leave them as they are
AT_ANY_SIZE = [*THE_LINE, "-petscmic_summary", "-petscmic_min_rows", 0]

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
FAILURE = re.compile(r"DIVERGED|not converge|\bnan\b|\bfailed\b", re.I)
# These tell the way to a result, which may differ
PROGRESS = re.compile(r"KSP .*[Rr]esid|SNES Function|\bdt\b|\b[Tt]ime\b|TIME|[Cc]onverged (due|in)|^INFO:")
TOO_LONG = 30  # seconds
DEMOS = sorted(Path("/usr/share/dolfinx/demo-python").glob("demo_*.py"))  # of Debian's dolfinx-doc, if it is installed


def results_of(output):
    """The figures of the last line of each form, other than counts; and how often something has failed."""
    lines, view = [], None
    for line in re.sub(r"(?s)petscmic summary.*?was loaded.*?\n", "", output).splitlines():
        indent = len(line) - len(line.lstrip())
        if view is None or indent <= view:
            view = indent if re.search(r"\w Object:", line) else None
        if view is None:
            lines.append(line)
    figures = {
        "".join(NUMBER.sub("#", line).split()): [float(n) for n in NUMBER.findall(line)]
        for line in (re.sub(r"(?<![\d.eE+-])\d+(?![\d.eE])", "", line) for line in lines if not PROGRESS.search(line))
        if NUMBER.search(line)
    }
    return figures, sum(bool(FAILURE.search(line)) for line in lines)


def is_as_good(ours, theirs):
    """A small figure is an error or a residual, which another solver of the same tolerance moves by a factor."""
    return ours == pytest.approx(theirs, rel=1e-3) or (abs(theirs) < 1e-2 and abs(ours) <= max(10 * abs(theirs), 1e-8))


def assert_unharmed(got, wanted):
    (ours, our_failures), (theirs, their_failures) = results_of(got), results_of(wanted)
    assert our_failures <= their_failures
    assert not {
        line: (ours.get(line), figures)
        for line, figures in theirs.items()
        if line not in ours or not all(map(is_as_good, ours[line], figures))
    }


@pytest.mark.parametrize(
    "got", ["Error: 1.07", "Error: 2.1e-3\n", "no error", "Error: 0.000175\nLinear solve did not converge"]
)
def test_harm_would_be_seen(got):
    assert_unharmed("Error: 0.000174\n  3 KSP Residual norm 0.5", "Error: 0.000175\n  7 KSP Residual norm 0.1")
    with pytest.raises(AssertionError):
        assert_unharmed(got, "Error: 0.000175")


def as_written(package, source, ranks, arguments=None):
    """The command of its first test that runs here, and the output; or None."""
    path = examples_of(package) / "examples/src" / source
    for data in path.parent.iterdir():
        if data.is_file() and data.suffix not in (".c", ".cxx", ".F", ".F90", ".h"):
            shutil.copy(data, ".")
    cases = [words for _, words in cases_of(path) if "DATAFILESPATH" not in " ".join(words)] or [[]]
    for words in [arguments.split()] if arguments is not None else cases[:3]:
        shared = (re.sub(r"\$\{w?(\w+)_DIR\}/share/\w+", lambda m: str(examples_of(m[1].lower())), w) for w in words)
        command = [tutorial(source, package), *shared]
        done = run("timeout", TOO_LONG, *command, ranks=ranks, ok=None)
        if done.returncode in (0, 124):
            return None if done.returncode else (command, done.stdout)
    return None


# With other arguments than those of the first test, where they are given; and whether ours must run on one rank
VARIED = [
    ("petsc", "ksp/ksp/tutorials/ex2.c", "-m 60 -n 60", True),
    ("petsc", "ksp/ksp/tutorials/ex8.c", None, True),
    ("petsc", "ksp/ksp/tutorials/ex13f90.F90", None, True),
    ("petsc", "ksp/ksp/tutorials/ex49.c", None, True),
    ("petsc", "ksp/ksp/tutorials/ex50.c", "-da_refine 3 -ksp_converged_reason", True),
    ("petsc", "ksp/ksp/tutorials/ex52.c", "-use_mumps_lu", False),
    ("petsc", "ksp/ksp/tutorials/ex7.c", None, False),
    ("petsc", "ksp/ksp/tests/ex33.c", None, False),
    ("petsc", "dm/impls/stag/tutorials/ex2.c", "-stag_grid_x 24 -stag_grid_y 24", True),
    ("petsc", "dm/impls/stag/tutorials/ex4.c", None, False),
    ("petsc", "snes/tutorials/ex5.c", "-da_refine 4 -mms 2", True),
    ("petsc", "snes/tutorials/ex19.c", None, False),
    ("petsc", "snes/tutorials/ex9.c", None, True),
    ("petsc", "snes/tutorials/ex70.c", None, True),
    ("petsc", "ts/tutorials/ex13.c", None, True),
    ("petsc", "ts/tutorials/ex29.c", None, True),
    ("petsc", "ts/tutorials/advection-diffusion-reaction/ex5adj.c", None, True),
    ("petsc", "tao/complementarity/tutorials/blackscholes.c", None, True),
    ("petsc", "tao/bound/tutorials/jbearing2.c", None, False),
    ("slepc", "eps/tutorials/ex13.c", None, True),
    ("slepc", "eps/tutorials/ex25.c", None, False),
    ("slepc", "eps/tutorials/ex46.c", None, True),
    ("slepc", "pep/tutorials/nlevp/damped_beam.c", None, True),
    ("slepc", "nep/tutorials/ex22.c", None, True),
]


@pytest.mark.parametrize(("package", "source", "arguments", "taken"), VARIED, ids=[row[1] for row in VARIED])
def test_a_varied_two_dozen(package, source, arguments, taken):
    for ranks in (1, 2):
        written = as_written(package, source, ranks, arguments)
        assert written or ranks > 1
        if written:
            output = run(*written[0], *AT_ANY_SIZE, ranks=ranks)
            assert_unharmed(output, written[1])
            assert not taken or ranks > 1 or re.search("^    ran |ours gave way", output, re.M)


NO_ORACLE = {
    "eps/tutorials/ex29.c": "each of its ranks stops by its own clock, so it can hang as it is",
    "tao/leastsquares/tutorials/tomography.c": "it stops short, where a weight moved by 1e-10 moves its result by 8%",
}


def all_tutorials():
    folders = {"petsc": ["ksp", "snes", "ts", "tao", "dm/impls/stag"], "slepc": ["."]}
    for package, parts in folders.items():
        try:
            root = examples_of(package) / "examples/src"
        except pytest.skip.Exception:
            continue
        for path in (path for part in parts for path in sorted((root / part).glob("**/tutorials/**/*.*"))):
            if path.suffix in (".c", ".cxx", ".F", ".F90") and "/*TEST" in path.read_text(errors="replace"):
                yield package, str(path.relative_to(root))


@pytest.mark.long
@pytest.mark.parametrize(("package", "source"), list(all_tutorials()))
def test_every_tutorial(package, source):
    if source in NO_ORACLE:
        pytest.skip(NO_ORACLE[source])
    try:
        tutorial(source, package)
    except AssertionError:
        pytest.skip("it does not build here")
    runs = {ranks: written for ranks in (1, 2) if (written := as_written(package, source, ranks))}
    if not runs:
        pytest.skip("it does not run here")
    for ranks, (command, wanted) in runs.items():
        for options in (THE_LINE, AT_ANY_SIZE):
            assert_unharmed(run(*command, *options, ranks=ranks), wanted)


@pytest.mark.long
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("demo", DEMOS, ids=[demo.stem for demo in DEMOS])
def test_dolfinx_demo(demo, ranks):
    if not has("dolfinx"):
        pytest.skip("DOLFINx is not installed for this PETSc")
    stock = run(PYTHON, demo, env=ENV, ranks=ranks, ok=None, timeout=1200)
    if stock.returncode:
        pytest.skip("it does not run here")
    for options in (THE_LINE, AT_ANY_SIZE):
        env = {**ENV, "PETSC_OPTIONS": " ".join(map(str, options))}
        assert_unharmed(run(PYTHON, demo, env=env, ranks=ranks), stock.stdout)
