# The C suites are one program; pytest runs it, the drivers and PETSc's tutorials
SUITE       ?= all
TEST_MAINS   = dump relaunch
TEST_OBJECTS = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(TEST_MAINS:%=tests/%.c) tests/fuzz.c,$(wildcard tests/*.c)))

.PHONY: run-test test-programs
test-programs: $(addprefix $(BUILD)/tests/,check $(TEST_MAINS)) $(BUILD)/bench/messages $(BACKEND)

# The library hides its lower layers, which some suites call and extend, so they link its objects
$(BUILD)/tests/check: $(TEST_OBJECTS) $(OBJECTS)
$(BUILD)/tests/check: private LDFLAGS += -Wl,--copy-dt-needed-entries # for the LAPACK behind PETSc
$(BUILD)/tests/check: private LDFLAGS += -Wl,--wrap=posix_memalign # for allocator.c
$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -larchive -lz

run-test: all $(if $(HAVE_ARCHIVE),test-programs)
	$(if $(HAVE_ARCHIVE),,$(error $(NO_ARCHIVE), and the tests need them))
	MAKEFLAGS= BUILD='$(abspath $(BUILD))' SUITE=$(SUITE) MPIEXEC='$(MPIEXEC)' PETSC_PREFIX='$(call pkg,--variable=prefix PETSc)' \
	  PLAIN_CC='$(CC) $(SLEPC_CFLAGS) $(PETSC_CFLAGS)' PLAIN_LIBS='$(if $(HAVE_SLEPC),$(SLEPC_LIBS)) $(PETSC_LIBS) -lm' \
	  $(PYTHON) -m pytest -q $(PYTEST_FLAGS) tests

FUZZ_SECONDS ?= 60
fuzz: ## fuzz the Matrix Market reader for FUZZ_SECONDS, with clang
	@mkdir -p $(BUILD)/fuzz/corpus
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(PETSC_CFLAGS) $(MPI_CFLAGS) \
	  -o $(BUILD)/fuzz/fuzz tests/fuzz.c $(addprefix examples/support/,market.c entries.c) -larchive
	echo '%%MatrixMarket matrix coordinate real symmetric|2 2 2|1 1 1.5D+2|2 1 -3' | tr '|' '\n' > $(BUILD)/fuzz/corpus/seed
	cd $(BUILD)/fuzz && ./fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=512 -timeout=10 corpus
