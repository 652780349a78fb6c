"""Builds the clone that this file lies in. docs/installing.md has the commands."""

from pathlib import Path

from spack.package import depends_on, extends, license, variant, version
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Petscmic(MakefilePackage):  # type: ignore[misc]
    """A vectorised sparse product and a Monte Carlo preconditioner for PETSc, loaded as a plugin."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("BSD-2-Clause")

    version("0.3.0", branch="main")

    variant("drivers", default=True, description="Build petscmic-solve")
    variant("slepc", default=False, when="+drivers", description="Build petscmic-eigen")
    variant("opencl", default=False, description="Build the back end for accelerators")
    variant("python", default=False, description="Install the module for petsc4py")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi")
    depends_on("petsc@3.18: +shared +mpi")
    depends_on("libarchive", when="+drivers")
    depends_on("zlib-api", when="+drivers")
    depends_on("slepc", when="+slepc")
    depends_on("opencl@1.2:", when="+opencl")
    depends_on("py-petsc4py", when="+python", type=("build", "run"))
    extends("python", when="+python")

    @property
    def build_targets(self) -> list[str]:
        """An empty variable leaves its part out, whatever else the system has."""
        spec = self.spec
        settings = {"CC": spec["mpi"].mpicc, "PREFIX": self.prefix, "PETSC_DIR": spec["petsc"].prefix, "PETSC_ARCH": ""}
        settings |= {"SLEPC_DIR": spec["slepc"].prefix} if spec.satisfies("+slepc") else {"HAVE_SLEPC": ""}
        settings |= {} if spec.satisfies("+drivers") else {"HAVE_ARCHIVE": ""}
        settings |= {} if spec.satisfies("+opencl") else {"HAVE_OPENCL": ""}
        settings["PYTHON_DIR"] = self.prefix.join(spec["python"].package.purelib) if spec.satisfies("+python") else ""
        return [f"{name}={value}" for name, value in settings.items()]

    @property
    def install_targets(self) -> list[str]:
        return ["install", *self.build_targets]
