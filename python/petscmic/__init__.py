"""petscmic for petsc4py. enable() speeds up the solvers of a script as it is; load() only makes the types known."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from petsc4py import PETSc
    from scipy.sparse import spmatrix

__all__ = ["LIBRARY", "convert", "enable", "load"]

# PETSc finds the plugin's hook by the file's name, so the link is followed only as far as that name
_LINK = Path(__file__).resolve().with_name("libpetscmic.so")
LIBRARY = _LINK.resolve().with_name(_LINK.name)


def _running_petsc() -> ModuleType | None:
    """Starting PETSc here would lose the arguments of a later petsc4py.init()."""
    petsc = sys.modules.get("petsc4py.PETSc")
    return petsc if petsc and petsc.Sys.isInitialized() else None


def enable(*, summary: bool = False) -> None:
    """Does what petsc-plugin-all.conf does, to the matrices and solvers that are made from now on.

    With summary, PETSc says at its end what each solver has asked for and what has run.
    """
    petsc = _running_petsc()
    for option in ["-petscmic_all", "-petscmic_summary"] if summary else ["-petscmic_all"]:
        if not petsc:  # in front, so that the user's own setting overrides it
            os.environ["PETSC_OPTIONS"] = f"{option} 1 {os.environ.get('PETSC_OPTIONS', '')}"
        elif not petsc.Options().hasName(option):
            petsc.Options().setValue(option, 1)
    load()


def load() -> None:
    """Registers the types now if PETSc has started, and else when it starts. It may be called more than once."""
    if not LIBRARY.exists():
        raise FileNotFoundError(f"{LIBRARY} is missing. Import petscmic from an installation, or from build/python")
    petsc = _running_petsc()
    if not petsc:
        option, others = f'-dll_prepend "{LIBRARY}"', os.environ.get("PETSC_OPTIONS", "")  # -dll_append is the user's
        if option not in others:
            os.environ["PETSC_OPTIONS"] = f"{others} {option}"
        return
    library, started = ctypes.CDLL(str(LIBRARY)), ctypes.c_int()
    library.PetscInitialized(ctypes.byref(started))
    if not started.value:
        raise RuntimeError(f"{LIBRARY} was built for another PETSc than petsc4py's. Rebuild it against that one")
    if code := library.PetscMICInitializePackage():
        raise petsc.Error(code)


def convert(matrix: PETSc.Mat | spmatrix, comm: PETSc.Comm | None = None, *, inplace: bool = False) -> PETSc.Mat:
    """Returns an assembled petsc4py matrix, or a SciPy sparse one, as a matrix of type miccsr. Collective.

    A petsc4py matrix is copied with its null spaces, or with inplace changes its own type. Of a SciPy matrix, each rank
    of comm (by default COMM_WORLD) passes the whole, and keeps its share of the rows.
    """
    from petsc4py import PETSc

    load()
    if not isinstance(matrix, PETSc.Mat):
        return _from_scipy(matrix, comm).convert("miccsr")
    if not matrix:
        raise ValueError("The matrix has not been created, or has been destroyed")
    # A conversion from another type than AIJ drops these, even in place
    names = ("NullSpace", "TransposeNullSpace", "NearNullSpace", "OptionsPrefix")
    attached = {name: getattr(matrix, f"get{name}")() for name in names}
    result = (matrix if inplace else matrix.convert("aij", PETSc.Mat())).convert("miccsr")
    for name, value in attached.items():
        if value:
            getattr(result, f"set{name}")(value)
    return result


def _from_scipy(matrix: spmatrix, comm: PETSc.Comm | None) -> PETSc.Mat:
    from petsc4py import PETSc

    if not hasattr(matrix, "tocsr"):
        raise TypeError(f"convert() takes a petsc4py Mat or a SciPy sparse matrix, not {type(matrix).__name__}")
    if matrix.dtype.kind == "c" and not isinstance(PETSc.ScalarType().item(), complex):
        raise TypeError("The matrix is complex, but this PETSc has real scalars")
    if max(matrix.nnz, *matrix.shape) >= 2 ** (8 * PETSc.IntType().itemsize - 1):
        raise OverflowError("The matrix is too large for this PETSc's indices")
    layout = PETSc.Vec().createMPI(matrix.shape[0], comm=comm)
    rows = matrix.tocsr(copy=True)[slice(*layout.getOwnershipRange())].astype(PETSc.ScalarType)
    rows.sum_duplicates()
    csr = rows.indptr.astype(PETSc.IntType), rows.indices.astype(PETSc.IntType), rows.data
    return PETSc.Mat().createAIJ(matrix.shape, csr=csr, comm=comm)
