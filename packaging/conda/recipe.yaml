# rattler-build build --recipe packaging/conda -c conda-forge
# The variants are in variants.yaml. PETSc's own run exports pin the package to the build that it was compiled for.
package:
  name: petscmic
  version: 0.3.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - >-
      make -j"$CPU_COUNT" install BUILD=build-conda PREFIX="$PREFIX" PETSC_DIR="$PREFIX" PYTHON_DIR="$SP_DIR"
      CC="$PREFIX/bin/mpicc" CFLAGS="$CFLAGS -O3"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - libgomp
    - make
    - pkg-config
  host:
    - ${{ mpi }}
    - libarchive
    - libgomp
    - ocl-icd
    - opencl-headers
    - petsc * ${{ scalar }}_*
    - petsc4py # so that the module goes to a Python that has it
    - python
    - slepc
    - zlib
  run:
    - libgomp
    - python

tests:
  - script:
      - petscmic-solve -n 20
      - python -c "import petscmic, scipy.sparse; assert 'miccsr' in petscmic.convert(scipy.sparse.eye(9)).getType()"
      - echo "from petsc4py import PETSc" > script.py
      - python -m petscmic --summary script.py | grep "petscmic summary"
    requirements:
      run:
        - petsc4py
        - scipy

about:
  summary: One line that makes PETSc and SLEPc programs solve sooner
  license: BSD-2-Clause
  license_file: LICENSE
