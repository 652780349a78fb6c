# `make help` lists the targets. BUILD=dir moves the output.
BUILD   ?= build
PREFIX  ?= /usr/local
CFLAGS  ?= -O3 -g
PYTHON  ?= $(firstword $(wildcard /usr/bin/python3) python3)
VERSION := $(shell sed -n 's/^.define PETSCMIC_VERSION_[A-Z]* *//p' include/petscmic.h | paste -sd. -)
comma   := ,
# Before 1.0, each minor version may change the binary interface
ABI     := $(basename $(VERSION))

# PETSc comes from PETSC_DIR and PETSC_ARCH, else from pkg-config's own path, and so does the compiler
PC_PATH    := $(if $(PETSC_DIR),$(PETSC_DIR)/$(PETSC_ARCH)/lib/pkgconfig:$(PETSC_DIR)/lib/pkgconfig:)$(if $(SLEPC_DIR),$(SLEPC_DIR)/$(PETSC_ARCH)/lib/pkgconfig:$(SLEPC_DIR)/lib/pkgconfig:)
pkg         = $(shell PKG_CONFIG_PATH='$(PC_PATH)$(PKG_CONFIG_PATH)' pkg-config $(1) 2>/dev/null)
PETSC_ROOT := $(abspath $(call pkg,--variable=pcfiledir PETSc))
ifneq ($(PETSC_DIR),)
PETSC_ROOT := $(filter $(abspath $(PETSC_DIR))/%,$(PETSC_ROOT))
endif
ifeq ($(PETSC_ROOT),)
ifneq ($(filter-out deps help clean dist uninstall demo test,$(or $(MAKECMDGOALS),all)),)
$(error PETSc was not found$(if $(shell command -v pkg-config),,$(comma) since pkg-config is missing): run `make deps`, or set PETSC_DIR and PETSC_ARCH)
endif
endif
ifeq ($(origin CC),default)
CC := $(firstword $(wildcard $(call pkg,--variable=prefix PETSc)/bin/$(call pkg,--variable=ccompiler PETSc)) $(call pkg,--variable=ccompiler PETSc))
endif
MPIEXEC ?= $(or $(call pkg,--variable=mpiexec PETSc),mpiexec)

with_rpath    = $(1) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$(1)))
as_system     = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(filter -I%,$(1))))
PETSC_CFLAGS := $(call as_system,$(call pkg,--cflags PETSc))
PETSC_LIBS   := $(call with_rpath,$(call pkg,--libs PETSc))
MPI_CFLAGS    = $(call as_system,$(shell $(CC) -show))
# The system's SLEPc belongs to the system's PETSc
SLEPC_ROOT   := $(abspath $(call pkg,--variable=pcfiledir SLEPc))
HAVE_SLEPC   := $(if $(SLEPC_ROOT),$(or $(SLEPC_DIR),$(filter $(SLEPC_ROOT),$(PETSC_ROOT)),$(if $(PETSC_DIR),,yes)))
SLEPC_CFLAGS := $(call as_system,$(call pkg,--cflags SLEPc))
SLEPC_LIBS   := $(call with_rpath,$(call pkg,--libs SLEPc))
# Only the drivers need these two, to read compressed files
HAVE_ARCHIVE := $(shell echo 'int main(void) { return !archive_version_number() + !zlibVersion(); }' | $(CC) $(PETSC_CFLAGS) $(CPPFLAGS) \
  -include archive.h -include zlib.h -x c - -o /dev/null $(LDFLAGS) $(filter -L%,$(PETSC_LIBS)) -larchive -lz 2>/dev/null && echo yes)
NO_ARCHIVE    = libarchive or zlib was not found (Debian: libarchive-dev zlib1g-dev; conda: libarchive zlib)
# Only the back end for accelerators needs this
HAVE_OPENCL  := $(shell echo 'int main(void) { return clFinish(0); }' | $(CC) $(PETSC_CFLAGS) $(CPPFLAGS) -DCL_TARGET_OPENCL_VERSION=120 \
  -include CL/cl.h -x c - -o /dev/null $(LDFLAGS) $(filter -L%,$(PETSC_LIBS)) -lOpenCL 2>/dev/null && echo yes)
NO_OPENCL     = OpenCL was not found (Debian: ocl-icd-opencl-dev; conda: ocl-icd)

FLAGS   = -std=c99 -fopenmp -Wall -Wextra -Iinclude -Isrc $(PETSC_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LIBRARY = $(BUILD)/libpetscmic.so
BACKEND = $(if $(HAVE_OPENCL),$(BUILD)/libpetscmic_opencl.so.$(VERSION))
# Programs find the library beside them in the build, and in ../lib once installed
LINK    = $(CC) -fopenmp $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) -L$(BUILD) -Wl,-rpath,'$$ORIGIN/..:$$ORIGIN/../lib' -lpetscmic $(LDLIBS) $(PETSC_LIBS) -lm

# These are compiled once more for each instruction set, and only they get its flags
PER_ISA  = $(filter-out %/isa.c,$(wildcard src/kernels/simd/*.c))
COMPLEX := $(shell grep -s "define PETSC_USE_COMPLEX " $(PETSC_ROOT)/../../include/petscconf.h)
ISAS    := $(if $(COMPLEX),,$(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512))
avx2     = -DMIC_AVX2 -mavx2 -mfma
avx512   = -DMIC_AVX512 -mavx512f -mavx2 -mfma
SOURCES  = $(filter-out src/device/%,$(wildcard src/*.c src/*/*.c src/*/*/*.c))
KERNELS  = $(addprefix src/device/,layout.h vectors.cl product.cl blocks.cl)
OBJECTS  = $(SOURCES:%.c=$(BUILD)/obj/%.o) $(foreach isa,$(ISAS),$(PER_ISA:%.c=$(BUILD)/obj/%.$(isa).o))
SUPPORT  = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard examples/support/*.c))
DRIVERS  = $(if $(HAVE_ARCHIVE),solve $(if $(HAVE_SLEPC),eigen))
LINKED   = $(addprefix $(BUILD)/examples/,minimal normal)
EXAMPLES = $(LINKED) $(addprefix $(BUILD)/examples/,$(DRIVERS) $(if $(HAVE_ARCHIVE),hpcg))
CONFS    = petsc-plugin.conf petsc-plugin-all.conf
MODULE   = $(addprefix $(BUILD)/python/petscmic/,__init__.py __main__.py py.typed libpetscmic.so)

.PHONY: all libraries deps demo run-demo tidy test bench lint fuzz install uninstall dist clean help
.SECONDARY:
.DELETE_ON_ERROR:

libraries: $(LIBRARY) $(BACKEND)
	$(if $(HAVE_OPENCL),,@echo "$(NO_OPENCL), so the back end for -mat_miccsr_device is left out")

all: libraries $(addprefix $(BUILD)/,$(CONFS)) $(MODULE) $(EXAMPLES) ## build the library and the examples
	$(if $(HAVE_ARCHIVE),,@echo "$(NO_ARCHIVE), so the drivers solve, eigen and hpcg are left out")
	$(if $(HAVE_SLEPC),,@echo "SLEPc was not found, so the eigenvalue driver is left out")

# Kernels that must give equal bits fuse a product and a sum only where they say so
$(BUILD)/obj/src/%: FLAGS += -fPIC -fvisibility=hidden -fno-math-errno -ffp-contract=off -Wmissing-prototypes
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.avx2.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(avx2) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.avx512.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(avx512) -MMD -MP -c -o $@ $<

# nodelete: PetscFinalize() unloads plugins, and OpenMP's runtime does not survive that. It finds the back end beside it.
$(LIBRARY).$(VERSION): $(OBJECTS)
	$(CC) -shared -fopenmp $(CFLAGS) $(LDFLAGS) -Wl,-soname,libpetscmic.so.$(ABI),-z,nodelete -o $@ $^ $(PETSC_LIBS) -Wl,-rpath,'$$ORIGIN' -lm

$(BUILD)/obj/src/device/source.o: $(KERNELS)
	@mkdir -p $(@D)
	{ echo 'const char MICKernelSource[] = {'; sed '/^#pragma once/d' $^ | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'; echo '0};'; } | \
	  $(CC) $(FLAGS) -x c -c -o $@ -

$(BUILD)/libpetscmic_opencl.so.$(VERSION): $(addprefix $(BUILD)/obj/src/device/,opencl.o program.o source.o)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(call with_rpath,$(filter -L%,$(PETSC_LIBS))) -lOpenCL

$(LIBRARY): $(LIBRARY).$(VERSION)
	ln -sf $(<F) $@.$(ABI)
	ln -sf $(<F) $@

# An options file, for the library at the first path
write_conf = sed -e '/^\# This path/d' -e 's|^-dll_append .*|-dll_append "$(1)"|' $(2)
$(BUILD)/%.conf: %.conf
	@mkdir -p $(@D)
	$(call write_conf,$(abspath $(LIBRARY)),$<) > $@

# The module finds the library by a relative link, so the two may move together
$(BUILD)/python/%.so: | $(LIBRARY)
	@mkdir -p $(@D)
	ln -sf ../../$(@F) $@
$(BUILD)/python/%: python/%
	install -D -m 644 $< $@

$(BUILD)/obj/examples/eigen.o $(BUILD)/obj/bench/lobpcg.o: FLAGS += $(SLEPC_CFLAGS)
$(BUILD)/examples/eigen $(BUILD)/bench/lobpcg: LDLIBS += $(SLEPC_LIBS)

$(BUILD)/examples/solve: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard examples/compare/*.c))
$(BUILD)/examples/solve: private LDLIBS += -ldl

$(LINKED): $(BUILD)/examples/%: $(BUILD)/obj/examples/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

$(BUILD)/examples/%: $(BUILD)/obj/examples/%.o $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -larchive -lz

deps: ## install what is missing, by apt
	@scripts/deps.sh '$(PETSC_ROOT)'

# `make deps demo` must see what deps has installed, so these start make again
demo test: | $(filter deps,$(MAKECMDGOALS))
demo: ## solve beside stock PETSc, solve a saddle point, then load the plugin into a PETSc tutorial
	@$(MAKE) --no-print-directory -s -j$$(nproc) run-demo
test: ## run the tests; SUITE=core for the quick ones, SUITE=long for the slow ones too
	@$(MAKE) --no-print-directory -s -j$$(nproc) run-test

TUTORIAL = $(firstword $(wildcard $(addsuffix /src/ksp/ksp/tutorials/ex2.c,$(PETSC_DIR) $(call pkg,--variable=prefix PETSc)/share/petsc/examples /usr/share/petsc/*/share/petsc/examples)))
$(BUILD)/ex2: $(TUTORIAL)
	@mkdir -p $(@D)
	$(CC) $(PETSC_CFLAGS) -o $@ $< $(PETSC_LIBS) -lm

run-demo: all $(if $(TUTORIAL),$(BUILD)/ex2)
	$(if $(HAVE_ARCHIVE),$(BUILD)/examples/solve -compare)
	$(if $(HAVE_ARCHIVE),printf '\n%s\n' 'Stokes flow: a saddle point with no fields given and no options.' && \
	  $(BUILD)/examples/solve -problem stokes -n 32 -ksp_view | grep -E '^Solving|candidate [0-9]|^matrix|converged$$')
ifeq ($(TUTORIAL),)
	printf '\n%s\n' "PETSc's tutorials are not installed, so the last part of the demo is left out"
else
	printf '\n%s\n' "PETSc's tutorial ex2, compiled without petscmic:" && set -x && \
	  $(BUILD)/ex2 -m 400 -n 400 -options_file $(BUILD)/petsc-plugin.conf -mat_type miccsr -ksp_type micauto \
	  -ksp_view | grep -E 'candidate [0-9]|method:|grid [0-9]|Norm of error'
endif

include tests/tests.mk bench/bench.mk

DEST = $(DESTDIR)$(PREFIX)
# Where the Python of PREFIX, or else ours, looks for modules under PREFIX
PYTHON_DIR ?= $(shell $(firstword $(wildcard $(PREFIX)/bin/python3) $(PYTHON)) scripts/module_folder.py '$(abspath $(PREFIX))' 2>/dev/null)
MODULE_DEST = $(DESTDIR)$(PYTHON_DIR)/petscmic
install: all ## install under PREFIX, staged in DESTDIR
	install -d '$(DEST)'/bin '$(DEST)'/include '$(DEST)'/lib/pkgconfig '$(DEST)'/share/petscmic
	install -m 644 include/petscmic.h '$(DEST)'/include
	install -m 755 $(LIBRARY).$(VERSION) $(BACKEND) '$(DEST)'/lib
	cp -P $(LIBRARY) $(LIBRARY).$(ABI) '$(DEST)'/lib
	for driver in $(DRIVERS); do install -m 755 $(BUILD)/examples/$$driver '$(DEST)'/bin/petscmic-$$driver; done
	for conf in $(CONFS); do $(call write_conf,$(abspath $(PREFIX))/lib/libpetscmic.so,$$conf) > '$(DEST)'/share/petscmic/$$conf; done
	$(if $(PYTHON_DIR),install -D -m 644 -t '$(MODULE_DEST)' $(filter-out %.so,$(MODULE)),@echo "Python was not found, so the module is left out")
	$(if $(PYTHON_DIR),ln -sfr '$(DEST)'/lib/libpetscmic.so '$(MODULE_DEST)')
	printf '%s\n' 'prefix=$(abspath $(PREFIX))' 'ccompiler=$(CC)' '' 'Name: petscmic' \
	  'Description: A vectorised sparse product and a Monte Carlo preconditioner for PETSc' 'Version: $(VERSION)' \
	  'Cflags: -I$${prefix}/include $(call pkg,--cflags-only-I PETSc)' \
	  'Libs: -L$${prefix}/lib -Wl,-rpath,$${prefix}/lib -lpetscmic $(PETSC_LIBS)' > '$(DEST)'/lib/pkgconfig/petscmic.pc

uninstall: ## remove what install wrote
	cd '$(DEST)' && rm -f bin/petscmic-solve bin/petscmic-eigen include/petscmic.h lib/pkgconfig/petscmic.pc \
	  lib/libpetscmic.so lib/libpetscmic.so.$(ABI) lib/libpetscmic.so.$(VERSION) lib/libpetscmic_opencl.so.$(VERSION) \
	  $(addprefix share/petscmic/,$(CONFS))
	$(if $(PYTHON_DIR),rm -rf '$(MODULE_DEST)')
	[ ! -d '$(DEST)'/share/petscmic ] || rmdir --ignore-fail-on-non-empty '$(DEST)'/share/petscmic

DIST_DIR ?= .
dist: ## write petscmic-VERSION.tar.gz, in DIST_DIR
	tar -czf '$(DIST_DIR)'/petscmic-$(VERSION).tar.gz --transform 's,^,petscmic-$(VERSION)/,' --owner=0 --group=0 --exclude='__pycache__' --exclude='.*_cache' \
	  LICENSE README.md CHANGELOG.md makefile $(CONFS) pyproject.toml .ci .clang-format .clang-tidy bench docs examples include packaging python scripts src tests

C_FILES = $(wildcard include/*.h $(foreach dir,src src/* src/*/* examples examples/* tests bench,$(dir)/*.[ch]))
lint: ## run the formatters, linters and type checkers
	clang-format --dry-run --Werror $(C_FILES) $(filter %.cl,$(KERNELS))
	@mkdir -p $(BUILD) && sed '/^#pragma once/d' $(KERNELS) > $(BUILD)/kernels.cl
	clang-tidy --quiet --config-file=.clang-tidy --checks='clang-diagnostic-*,-bugprone-macro-parentheses,-misc-unused-parameters' $(BUILD)/kernels.cl -- -cl-std=CL1.2 -target nvptx64 -Wall
	shellcheck .ci/run scripts/*.sh
	ruff check . && ruff format --check .
	mypy
	$(MAKE) --no-print-directory -s -j$$(nproc) BUILD=$(BUILD)/lint CFLAGS='-O0 -Werror' all bench-programs tidy

TIDY = $(patsubst %.c,$(BUILD)/tidy/%,$(filter %.c,$(C_FILES)))
# Only lanes.h and this file differ between the instruction sets
tidy: $(TIDY) $(ISAS:%=$(BUILD)/tidy/src/kernels/simd/diagonals.%)
$(BUILD)/tidy/%: $(C_FILES) .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $(basename $*).c -- $(FLAGS) $($(patsubst .%,%,$(suffix $*))) $(SLEPC_CFLAGS) $(MPI_CFLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@touch $@

clean: ## remove the build folder
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter makefile %.mk,$(MAKEFILE_LIST)) | expand -t 12

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
