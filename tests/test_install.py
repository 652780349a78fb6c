"""From an archive or a clone to an installation that works with the sources gone."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, EIGEN, ROOT, run, tutorial

QUICK = ["-s", f"-j{os.cpu_count()}", "CFLAGS=-O0", "BUILD=build"]


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("origin", ["archive", pytest.param("clone", marks=pytest.mark.long)])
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
    Path("archive.h").write_text("#error there is no libarchive")
    Path("CL").mkdir()
    Path("CL/cl.h").write_text("#error there is no OpenCL")
    said = run("make", *QUICK, "install", f"PREFIX={tmp_path}/bare", f"CPPFLAGS=-I{tmp_path}", cwd=sources)
    assert "libarchive or zlib was not found" in said
    assert "the back end for -mat_miccsr_device is left out" in said
    run("make", *QUICK, "install", f"PREFIX={prefix}", cwd=sources)
    assert files_under(tmp_path / "bare") == {
        name for name in files_under(prefix) if not re.match("bin/|.*opencl", name)
    }
    run("make", *QUICK, "install", "PREFIX=/opt/x", f"DESTDIR={stage}", cwd=sources)
    assert files_under(stage / "opt/x") == files_under(prefix)
    assert str(stage) not in (stage / "opt/x/share/petscmic/petsc-plugin.conf").read_text()
    run("make", *QUICK, "uninstall", "PREFIX=/opt/x", f"DESTDIR={stage}", cwd=sources)
    assert files_under(stage) == set()
    shutil.copy(sources / "examples/minimal.c", ".")
    shutil.rmtree(sources)

    options = ["-options_file", prefix / "share/petscmic/petsc-plugin.conf", "-mat_type", "miccsr", "-ksp_view"]
    assert "seqaijmiccsr" in run(tutorial("ksp/ksp/tutorials/ex2.c"), *options, "-pc_type", "montecarlo")
    bare = ["-options_file", tmp_path / "bare/share/petscmic/petsc-plugin.conf", "-mat_type", "miccsr"]
    on_device = [tutorial("ksp/ksp/tutorials/ex2.c"), "-mat_miccsr_device", "cpu"]
    assert "the back end did not load" in run(*on_device, *bare, ok=False)
    if any(BUILD.glob("libpetscmic_opencl.*")):
        assert "device: " in run(*on_device, *options)
    (module,) = prefix.glob("lib/*/*/petscmic")
    library = run(
        sys.executable, "-c", "import petscmic; print(petscmic.LIBRARY)", env={"PYTHONPATH": str(module.parent)}
    )
    assert library.strip() == str(prefix / "lib/libpetscmic.so")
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


def test_deps_without_apt_names_what_to_install():
    assert re.search("no apt.*PETSc.*libarchive", run("/bin/sh", ROOT / "scripts/deps.sh", "", env={"PATH": "."}), re.S)


def test_the_packages_have_this_version_and_conda_sets_variables_that_make_reads():
    version = ".".join(re.findall(r"#define PETSCMIC_VERSION_\w+ +(\d+)", (ROOT / "include/petscmic.h").read_text()))
    recipe = (ROOT / "packaging/conda/recipe.yaml").read_text()
    assert f"version: {version}\n" in recipe
    assert f'version("{version}"' in next(ROOT.glob("packaging/spack/**/package.py")).read_text()
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
    makefile = (ROOT / "makefile").read_text()
    assert [name for name in re.findall(r"([A-Z_]+)=", recipe) if f"$({name})" not in makefile] == []
