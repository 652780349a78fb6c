"""What pip calls to build petscmic. The library must suit the PETSc of the user's petsc4py, which no isolated
environment has, so there is nothing to fetch and make does the work."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

VERSION = ".".join(re.findall(r"#define PETSCMIC_VERSION_\w+ +(\d+)", Path("include/petscmic.h").read_text("utf-8")))
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
METADATA = f"""Metadata-Version: 2.1
Name: petscmic
Version: {VERSION}
Summary: One line that makes PETSc and SLEPc programs solve sooner
License: BSD-2-Clause
Requires-Python: >=3.9
"""
ASK = "import json, petsc4py; print(json.dumps(petsc4py.get_config()))"


def find_petsc() -> dict[str, str]:
    """PETSC_DIR and PETSC_ARCH. pip hides the user's packages by two variables, so the second look is without them."""
    unhidden = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    for env in (dict(os.environ), unhidden):
        asked = subprocess.run([sys.executable, "-c", ASK], env=env, capture_output=True, text=True)
        if not asked.returncode:
            return {name: json.loads(asked.stdout)[name] for name in ("PETSC_DIR", "PETSC_ARCH")}
    if os.environ.get("PETSC_DIR"):
        return {name: os.environ.get(name, "") for name in ("PETSC_DIR", "PETSC_ARCH")}
    sys.exit(
        f"petscmic is built for the PETSc of petsc4py, which {sys.executable} cannot import. Install that first. "
        "If it is found through PYTHONPATH, add --no-build-isolation; or set PETSC_DIR and PETSC_ARCH."
    )


def compiler_variables(petsc: Path) -> dict[str, str]:
    """conda's mpicc calls conda's compiler, which an environment need not have."""
    if not (petsc / "bin/mpicc").exists():
        return {}
    shown = subprocess.run([petsc / "bin/mpicc", "-show"], capture_output=True, text=True).stdout.split()
    return {} if shown and shutil.which(shown[0]) else {"OMPI_CC": "cc", "MPICH_CC": "cc"}


def build_libraries(folder: Path) -> dict[str, bytes]:
    """The library, and its back end if make has found OpenCL."""
    petsc = find_petsc()
    variables = {**petsc, "BUILD": folder, "CFLAGS": f"{os.environ.get('CFLAGS', '')} -O3"}
    command = [
        "make",
        "-s",
        f"-j{os.cpu_count()}",
        *(f"{name}={value}" for name, value in variables.items()),
        "libraries",
    ]
    if subprocess.run(command, env={**compiler_variables(Path(petsc["PETSC_DIR"])), **os.environ}).returncode:
        sys.exit(f"petscmic could not be built for the PETSc in {petsc['PETSC_DIR']}; the cause is above.")
    built = [folder / "libpetscmic.so", *folder.glob(f"libpetscmic_opencl.so.{VERSION}")]
    return {f"petscmic/{path.name}": path.read_bytes() for path in built}


def record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    """The setting build-dir names a folder of make's to use and keep."""
    info, name = f"petscmic-{VERSION}.dist-info", f"petscmic-{VERSION}-{TAG}.whl"
    files = {f"petscmic/{path.name}": path.read_bytes() for path in sorted(Path("python/petscmic").glob("*.*"))}
    with tempfile.TemporaryDirectory() as folder:
        files |= build_libraries(Path((config_settings or {}).get("build-dir", folder)))
    files[f"{info}/LICENSE"] = Path("LICENSE").read_bytes()
    files[f"{info}/METADATA"] = METADATA.encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: petscmic\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()
    files[f"{info}/RECORD"] = ("".join(record(*file) for file in files.items()) + f"{info}/RECORD,,\n").encode()
    with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: dict[str, str] | None = None) -> str:
    info = Path(metadata_directory, f"petscmic-{VERSION}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(METADATA, "utf-8")
    return info.name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    subprocess.run(["make", "-s", "dist", f"DIST_DIR={sdist_directory}"], check=True)
    return f"petscmic-{VERSION}.tar.gz"
