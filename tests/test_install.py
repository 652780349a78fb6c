"""From an archive or a clone to an installation that works with the sources gone."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from harness import EIGEN, ROOT, run, tutorial

QUICK = ["-s", f"-j{os.cpu_count()}", "CFLAGS=-O0", "BUILD=build"]


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("origin", ["archive", "clone"])
def test_install(origin, tmp_path):
    if origin == "archive":
        run("make", "-s", "-C", ROOT, "dist", f"DIST_DIR={tmp_path}")
        (archive,) = tmp_path.glob("petscmic-*.tar.gz")
        shutil.unpack_archive(archive, "unpacked")
        (sources,) = Path("unpacked").iterdir()
        assert f"{sources.name}.tar.gz" == archive.name
    elif (ROOT / ".git").exists():
        sources = Path("clone")
        run("git", "clone", "-q", ROOT.as_uri(), sources)
    else:
        pytest.skip("these sources are not a git repository")
    prefix, stage = tmp_path / "prefix", tmp_path / "stage"
    run("make", *QUICK, "install", f"PREFIX={prefix}", cwd=sources)
    run("make", *QUICK, "install", "PREFIX=/opt/x", f"DESTDIR={stage}", cwd=sources)
    assert files_under(stage / "opt/x") == files_under(prefix)
    assert str(stage) not in (stage / "opt/x/share/petscmic/petsc-plugin.conf").read_text()
    run("make", *QUICK, "uninstall", "PREFIX=/opt/x", f"DESTDIR={stage}", cwd=sources)
    assert files_under(stage) == set()
    shutil.copy(sources / "examples/minimal.c", ".")
    shutil.rmtree(sources)

    options = ["-options_file", prefix / "share/petscmic/petsc-plugin.conf", "-mat_type", "miccsr", "-ksp_view"]
    assert "seqaijmiccsr" in run(tutorial("ksp/ksp/tutorials/ex2.c"), *options, "-pc_type", "montecarlo")
    assert "converged" in run(prefix / "bin/petscmic-solve")
    assert (prefix / "bin/petscmic-eigen").exists() == EIGEN.exists()
    flags = run("pkg-config", "--cflags", "--libs", "petscmic", env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")})
    run(shlex.split(os.environ["PLAIN_CC"])[0], "minimal.c", *shlex.split(flags), "-o", "minimal")
    assert "CONVERGED" in run("./minimal")


def test_make_without_petsc_says_so_in_one_line():
    (line,) = run("make", "-s", "-C", ROOT, "PETSC_DIR=/nowhere", ok=False).splitlines()
    assert "PETSc was not found" in line


def test_help_lists_the_targets():
    listed = {line.split()[0] for line in run("make", "-s", "-C", ROOT, "help").splitlines()}
    assert listed >= {"all", "deps", "demo", "test", "bench", "lint", "dist", "install", "uninstall"}
