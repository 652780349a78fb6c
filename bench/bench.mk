# Peers that need a library are built if its header is there; run.py says which are absent
has_header = $(shell $(CC) $(PETSC_CFLAGS) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo yes)
BENCHES    = product fused order factor solve walks iteration balance growth steps messages $(if $(HAVE_OPENCL),device) $(if $(HAVE_SLEPC),lobpcg) \
  $(if $(call has_header,GraphBLAS.h),spgemm) $(if $(call has_header,suitesparse/cholmod.h),reader)

$(BUILD)/obj/bench/spgemm.o $(BUILD)/tidy/bench/spgemm: FLAGS += -std=c11
$(BUILD)/bench/spgemm: LDLIBS += -lgraphblas
$(BUILD)/bench/messages: $(BUILD)/obj/bench/counts.o
$(BUILD)/bench/device: $(OBJECTS) $(BACKEND) # the library hides the products that stay on the device
$(BUILD)/bench/device: private LDFLAGS += -Wl,--copy-dt-needed-entries
$(BUILD)/bench/reader: LDLIBS += -lcholmod
$(addprefix $(BUILD)/bench/,product factor spgemm): $(BUILD)/obj/bench/mkl.o
$(BUILD)/bench/%: $(addprefix $(BUILD)/obj/bench/,%.o race.o) $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -larchive -lz -ldl

# PETSc's tutorials among the applications, if they are installed
APPLICATIONS = $(if $(TUTORIAL),$(addprefix $(BUILD)/bench/applications/,snes-ex5 snes-ex19 ts-ex13))
$(APPLICATIONS): $(BUILD)/bench/applications/%:
	@mkdir -p $(@D)
	$(CC) -O2 -w $(PETSC_CFLAGS) -o $@ $(TUTORIAL:%ksp/ksp/tutorials/ex2.c=%)$(subst -,/tutorials/,$*).c $(PETSC_LIBS) -lm

.PHONY: bench-programs
bench-programs: $(LIBRARY)
	@$(MAKE) --no-print-directory $(addprefix $(BUILD)/bench/,$(BENCHES))

# The generators keep the files that exist. They need SciPy and DOLFINx, and write 2.5 GB and 1.1 GB.
GENERATE = $(PYTHON) -B bench/matrices/$(1).py $(BUILD)/bench/matrices/$(2)
.PHONY: bench-mesh-matrices bench-hard-matrices
bench-mesh-matrices:
	$(call GENERATE,large,mesh)
	$(call GENERATE,forms,mesh) --scale 2
bench-hard-matrices:
	$(call GENERATE,hard,hard)
	$(call GENERATE,saddles,hard)

bench: all bench-programs $(APPLICATIONS) $(SUITES:%=bench-%-matrices) ## measure; SUITES='mesh hard' MATRICES='folder or file...' ONLY=name PARTS='product solve...'
	$(PYTHON) bench/run.py --build '$(BUILD)' --mpiexec '$(MPIEXEC)' $(addprefix --only ,$(ONLY)) $(addprefix --part ,$(PARTS)) $(if $(APPEND),--append) $(addprefix --device ,$(DEVICE)) \
	  $(if $(filter hard,$(SUITES)),--hard $(BUILD)/bench/matrices/hard) $(if $(filter mesh,$(SUITES)),$(BUILD)/bench/matrices/mesh) $(MATRICES)
