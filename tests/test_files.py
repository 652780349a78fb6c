"""The readers and the writer, with SciPy and hand-written values as oracles."""

import bz2
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from harness import BUILD, COMPLEX, DATA, SOLVE, needs_data, run

DUMP = BUILD / "tests/dump"
SCALAR = np.dtype(">c16" if COMPLEX else ">f8")
BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "3 3 4\n1 1 150\n2 2 3\n3 1 -0.25\n3 3 1e-100\n"
VALUES = np.array([[150, 0, 0], [0, 3, 0], [-0.25, 0, 1e-100]])


def read_all(paths, ranks=1):
    """The matrices as the drivers read them, by way of the ordinary AIJ file that a MICCSR matrix writes."""
    run(DUMP, "-o", "out.petsc", "-f", *paths, ranks=ranks)
    matrices = []
    with open("out.petsc", "rb") as file:
        index = ">i4" if any(file.peek(4)[:4]) else ">i8"
        for _ in paths:
            _, rows, cols, entries = np.fromfile(file, index, 4)
            starts = np.concatenate([[0], np.cumsum(np.fromfile(file, index, rows))])
            columns = np.fromfile(file, index, entries).astype(int)
            values = np.fromfile(file, SCALAR, entries).astype(SCALAR.newbyteorder("="))
            matrices.append(sp.csr_matrix((values, columns, starts), (rows, cols)))
    return matrices


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "tabs": CLEAN.replace(" ", "\t"),
    "blank lines": "\n" + CLEAN.replace("\n", " \n\n  "),
    "comments": CLEAN.replace("\n", "\n% матрица 行列\n").replace("150", "150 % the first"),
    "latin-1 comment": CLEAN.replace("\n", "\n% é\n", 1).encode("latin-1"),
    "no final newline": CLEAN.rstrip(),
    "fortran": CLEAN.replace("150", "1.5D+02").replace("-0.25", "-2.5d-1").replace("1e-100", "1.0-100"),
    "signs": CLEAN.replace("2 2 3", "+2 2 +3.").replace("-0.25", "-.25"),
    "duplicates": CLEAN.replace("3 3 4", "3 3 5").replace("1 1 150", "1 1 100") + "1 1 50\n",
    "array": "%%MatrixMarket matrix array real general\n3 3\n" + "\n".join(map(repr, VALUES.T.ravel().tolist())),
    "across the buffer": CLEAN.replace("\n", "\r\n" + "%\r\n" * 400000),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.core
@pytest.mark.parametrize("ranks", [1, 2])
def test_files_as_people_save_them(ranks):
    matrices = read_all([write(name, content) for name, content in SAME.items()], ranks)
    assert [name for name, got in zip(SAME, matrices, strict=True) if (got.toarray() != VALUES).any()] == []


@pytest.mark.core
def test_every_layout_field_and_symmetry():
    rng = np.random.default_rng(2)
    wanted = {}
    for field in ["real", "integer", "pattern"] + ["complex"] * COMPLEX:
        base = rng.integers(-9, 9, (7, 7)) * rng.integers(0, 2, (7, 7))
        base = {"real": base / 7, "complex": base + 1j * base[::-1], "pattern": 1 * (base > 0)}.get(field, base)
        lower = np.tril(base, -1)
        forms = {"general": base[:5], "symmetric": np.tril(base) + lower.T}
        forms |= {} if field == "pattern" else {"skew-symmetric": lower - lower.T}
        forms |= {"hermitian": lower + lower.conj().T + np.eye(7)} if field == "complex" else {}
        for symmetry, matrix in forms.items():
            for layout in [sp.coo_matrix] + [np.asarray] * (field != "pattern"):
                name = f"{field}-{symmetry}-{layout.__name__}.mtx"
                scipy.io.mmwrite(name, layout(matrix), field=field, symmetry=symmetry, precision=17)
                wanted[name] = matrix
    if COMPLEX:  # SciPy writes the diagonal of this one, which the format leaves out
        del wanted["complex-skew-symmetric-asarray.mtx"]
    wanted[write("either.mtx", BANNER.replace("general", "symmetric") + "3 3 2\n2 1 5\n1 3 7\n")] = np.array(
        [[0, 5, 7], [5, 0, 0], [7, 0, 0]]
    )
    for (name, matrix), got in zip(wanted.items(), read_all(list(wanted)), strict=True):
        assert (got.toarray() == matrix).all(), name


REFUSED = {
    "decimal comma": (CLEAN.replace("-0.25", "2,5"), ":5: the value '2,5' has a comma"),
    "too few": (CLEAN.replace("3 3 4", "3 3 5"), ":6: too few entries"),
    "too many": (CLEAN + "1 2 1\n", ":7: too many entries"),
    "index 0": (CLEAN.replace("2 2 3", "0 2 3"), ":4: the row index 0 is out of range"),
    "index high": (CLEAN.replace("2 2 3", "2 4 3"), ":4: the column index 4 is out of range"),
    "index real": (CLEAN.replace("2 2 3", "2.5 2 3"), ":4: the row index '2.5' is not a whole number"),
    "surplus field": (CLEAN.replace("2 2 3", "2 2 3 0"), ":4: the line has too many fields"),
    "cut in a line": (CLEAN[:-8], ":6: the line has too few fields"),
    "a range": (CLEAN.replace("150", "1-5"), ":3: the value '1-5' is not a number"),
    "overflow": (CLEAN.replace("150", "1D310"), ":3: the value 1D310 overflows"),
    "empty": ("", ": the file is empty"),
    "banner only": (BANNER, ":1: the file is truncated"),
    "no banner": (CLEAN.removeprefix(BANNER), ":1: expected a banner"),
    "utf-16": (CLEAN.encode("utf-16"), ":1: the file is not plain text"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-20], "damaged or truncated"),
    "wrong checksum": (gzip.compress(CLEAN.encode())[:-8] + bytes(4) + len(CLEAN).to_bytes(4, "little"), "damaged"),
    "10^12 entries": (BANNER + "9 9 1000000000000\n", ":2: the number of entries 1000000000000 is out of range"),
    "beyond PetscInt": (BANNER + f"{10**20} 9 1\n", f":2: the number of rows {10**20} is out of range"),
    "empty rows": (BANNER + "2000000000 2000000000 1\n1 1 1\n", "past the limit of 10000000 empty rows"),
    "long line": (BANNER + "%" * 2**21, ":2: the line is longer than the limit"),
    "both triangles": (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 5\n1 2 5\n", ":4: both triangles"),
}
if not COMPLEX:
    REFUSED["complex"] = (BANNER.replace("real", "complex") + "1 1 1\n1 1 1 1\n", ":1: the values are complex")


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_gives_file_line_and_cause(name):
    content, words = REFUSED[name]
    (line,) = run(SOLVE, "-f", write("bad.mtx", content), ok=False).splitlines()
    assert line.startswith("bad.mtx:")
    assert words in line


def test_every_rank_refuses():
    output = run("sh", "-c", '"$@"; echo status $?', "-", SOLVE, "-f", write("bad.mtx", CLEAN[:-8]), ranks=3)
    assert output.count("status 1") == 3


def test_binary_files_read_back_and_broken_ones_are_refused():
    read_all([write("a.mtx", CLEAN)])
    good = Path("out.petsc").read_bytes()
    assert (read_all([write("a.petsc", good)], ranks=2)[0].toarray() == VALUES).all()
    far = good[:28] + (99).to_bytes(4, "big") + good[32:]
    for content, words in ((good[:-5], "truncated"), (far, "out of range"), (b"\0" * 64, "neither Matrix Market")):
        assert words in run(SOLVE, "-f", write("bad.petsc", content), ranks=2, ok=False)


def binary(rows, cols, lengths, columns, values):
    integers = np.array([1211216, rows, cols, len(columns), *lengths, *columns], ">i4")
    return integers.tobytes() + np.array(values, SCALAR).tobytes()


def binary_of(matrix):
    return binary(*matrix.shape, np.diff(matrix.indptr), matrix.indices, matrix.data)


def test_binary_files_as_people_save_them():
    whole = sp.csr_matrix(np.kron([[4, -1, 0], [-1, 4, -2], [0, -2, 4]], [[3, 1], [1, 3]]))
    blocks = sp.csr_matrix(whole.toarray() * np.kron(np.triu(np.ones((3, 3))), np.ones((2, 2))))
    vector = np.array([1211214, 6], ">i4").tobytes() + np.arange(6).astype(SCALAR).tobytes()
    same = {
        "gzip": gzip.compress(binary_of(whole)),
        "xz": lzma.compress(binary_of(whole)),
        "sbaij": binary_of(sp.triu(whole, format="csr")),
        "sbaij in blocks": binary_of(blocks),
        "with a vector": binary_of(whole) + vector,
        "after a vector": vector + binary_of(whole),
    }
    for name, got in zip(same, read_all([write(*item) for item in same.items()], ranks=2), strict=True):
        assert (got != whole).nnz == 0, name
    (twice,) = read_all([write("twice", binary(2, 2, [3, 2], [1, 0, 1, 0, 1], [1, 2, 4, 8, 16]))])
    assert twice.toarray().tolist() == [[2, 5], [8, 16]]
    for name, matrix, options in (("with a vector", whole, []), ("sbaij", sp.triu(whole), ["-triangular"])):
        run(SOLVE, name, "-rhs", "with a vector", "-o", "x.mtx", *options)
        assert matrix @ scipy.io.mmread("x.mtx").ravel() == pytest.approx(np.arange(6), abs=1e-6)
    assert "is read as symmetric" in run(SOLVE, "sbaij")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (binary(1, 200_000_000, [1], [0], [1]), "past the limit of 10000000 empty"),
        (np.array([1211216, 2 * 10**9, 2 * 10**9, 2 * 10**9], ">i4").tobytes(), "truncated"),
        (gzip.compress(binary(1, 1, [1], [0], [1]))[:-8] + bytes(8), "damaged"),
    ],
    ids=["many columns", "many entries", "wrong checksum"],
)
def test_binary_files_that_claim_too_much(content, words):
    assert words in run(SOLVE, write("bad.petsc", content), ranks=2, ok=False, timeout=60)


@pytest.mark.core
def test_vectors_read_back_exactly():
    x = np.random.default_rng(3).normal(size=40) * np.logspace(-300, 300, 40)
    column = "\r\n".join(repr(value).replace("e", "D") for value in x.tolist())
    write("b.mtx", gzip.compress(f"\ufeff%%MatrixMarket matrix array real general\r\n1 40\r\n{column}".encode()))
    run(DUMP, "-rhs", "b.mtx", "-n", 40, "-o", "once.mtx", ranks=2)
    run(DUMP, "-rhs", "once.mtx", "-n", 40, "-o", "twice.mtx")
    assert (scipy.io.mmread("twice.mtx").ravel() == x).all()
    assert "b.mtx:2: expected a vector of length 8" in run(SOLVE, "-n", 2, "-rhs", "b.mtx", ok=False)


def text_of(path):
    opener = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(path.suffix, open)
    with opener(path, "rt") as file:
        return file.read()


def as_scipy_reads(path):
    """SciPy's reading, after mending what it refuses: the banner's spelling, indentation, and vectors."""
    banner, *lines = (line.strip() for line in text_of(path).splitlines() if line.strip())
    lines = [line for line in lines if line[0] != "%"]
    words = ["%%MatrixMarket", *banner.lower().split()[1:]]
    if words[1] == "vector":
        count = len(lines) if words[2] == "coordinate" else 1
        lines[:count] = [" ".join([line.split()[0], "1", *line.split()[1:]]) for line in lines[:count]]
        words[1] = "matrix"
    return sp.csr_matrix(scipy.io.mmread(io.StringIO("\n".join([" ".join(words), *lines]))))


def readable_here(paths):
    return [path for path in paths if COMPLEX or "complex" not in text_of(path).splitlines()[0].lower()]


@needs_data
@pytest.mark.core
def test_samples_read_as_scipy_reads_them():
    paths = readable_here(sorted(DATA.glob("mmformat/**/*.mtx*")))
    valid = [path for path in paths if "long_double" not in path.parts]
    assert len(valid) > 50
    for path, got in zip(valid, read_all(valid), strict=True):
        assert (got != as_scipy_reads(path)).nnz == 0, path
    for path in set(paths) - set(valid):
        assert "overflows" in run(SOLVE, "-f", path, ok=False)


@needs_data
def test_the_real_suite_reads():
    index = [line.split("\t") for line in (DATA / "matrices/INDEX.tsv").read_text().splitlines()[1:]]
    index = [row for row in index if COMPLEX or row[4] != "complex"]
    for row, got in zip(index, read_all([DATA / f"matrices/{row[0]}.mtx.xz" for row in index]), strict=True):
        assert got.shape == (int(row[1]), int(row[2]))
        assert got.count_nonzero() == int(row[3]), row[0]
