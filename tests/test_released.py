"""Programs and binaries of each release work with today's header and library. `released` holds their interfaces."""

import os
import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run

each_release = pytest.mark.parametrize("release", sorted((ROOT / "tests/released").iterdir()), ids=lambda p: p.name)


def build_and_run(source, headers):
    libraries = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpetscmic", *shlex.split(os.environ["PLAIN_LIBS"])]
    run(*shlex.split(os.environ["PLAIN_CC"]), "-I", headers, source, "-o", "program", *libraries)
    return run("./program")


@each_release
def test_declarations_constants_and_layouts_stand(release):
    header = re.sub(r"/\*.*?\*/", "", (release / "petscmic.h").read_text(), flags=re.S)
    numbers = re.findall(r"\w+", " ".join(re.findall(r"enum \{(.*?)\}", header, re.S)))
    for body, name in re.findall(r"struct \{(.*?)\} (\w+);", header, re.S):
        fields = re.findall(r"(\w+)(?:\[.*\])?[,;]", body)
        numbers += [f"sizeof({name})", *(f"offsetof({name}, {field})" for field in fields)]
    statements = [f'printf("{number} %d\\n", (int){number});' for number in numbers]
    statements += [f"puts({name});" for name in re.findall(r'#define (\w+) +"', header)]
    # A prototype that has changed conflicts with its repetition here
    prototypes = re.findall(r"PETSC_EXTERN .*?;", header, re.S)
    Path("probe.c").write_text("\n".join(["#include <petscmic.h>", *prototypes, "int main(void) {", *statements, "}"]))
    released = build_and_run("probe.c", release)
    assert "offsetof(MatMICCSRInfo, products)" in released
    assert build_and_run("probe.c", ROOT / "include") == released


@each_release
def test_exports_and_soname_stand(release):
    library = BUILD / "libpetscmic.so"
    assert set((release / "exports.txt").read_text().split()) <= set(run("nm", "-D", "--defined-only", library).split())
    assert "[libpetscmic.so.0]" in run("readelf", "-d", library)


@each_release
def test_a_program_built_with_the_released_header_runs(release):
    assert "CONVERGED" in build_and_run(ROOT / "examples/minimal.c", release)
