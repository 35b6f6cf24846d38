# make            build/pinnc                  make library    build/libpinn.so.VERSION
# make demo       solves an example            make man        the manual pages, in build/man
# make test       all the tests                make install    under PREFIX, inside DESTDIR
# make sanitize   the tests under sanitizers   make uninstall
# make races      tests for data races         make dist       the last commit, as a tarball
# make lint       formatting, static analysis  make deb        Debian packages
# make bench      timings beside other tools   make clean
# make baselines  the paper's GA and TD3       make fuzz       libFuzzer, for 20 minutes
# make test-ports a Cortex-M7, pip from git    make wheel      the Python package
#
# LLVM_CONFIG picks LLVM, from 15 to 22, and SHARED_LLVM=1 does without its static libraries.
# WERROR=-Werror makes warnings errors. PACKAGES= neither checks nor installs Debian's packages.
# MPI=1 builds with Open MPI, for mpirun. `make test-mpi` builds so, and tests on local ranks.
BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
INCLUDES = -Icompiler -Iruntime -I$(BUILD)/gen -D_GNU_SOURCE $(CPPFLAGS) $(SUNDIALS_INCLUDES)
LDLIBS = $(LLVM_LIBS) -lutf8proc -ljansson -lcsv -lpng $(SUNDIALS_LIBS) -lpthread -lm
# One set of objects serves the command and the shared library.
COMPILE = $(CC) -std=gnu17 $(CFLAGS) -fPIC -fvisibility=hidden $(WARNINGS) $(INCLUDES) -MMD -MP
# Undefined behaviour traps, and AddressSanitizer shows where. UBSan's own reports would take 11 MB of
# data, which each run of the command must register and scan. `UBSAN=-fno-sanitize-recover=all` has them.
UBSAN := -fsanitize-undefined-trap-on-error
SANITIZERS = -fsanitize=address,undefined $(UBSAN) -fno-omit-frame-pointer
# The innermost loops keep only the checks on the heap, since the rest slow them tenfold.
HOT_SANITIZERS := -O2 -fno-sanitize=undefined --param=asan-stack=0 -fno-sanitize-address-use-after-scope

SOURCES := $(wildcard compiler/*/*.c compiler/check/*/*.c runtime/*/*.c)
GENERATED := $(addprefix $(BUILD)/gen/,syntax/lexer.c syntax/parser.c check/standard.c \
  backend/runtime_text.c device/text.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(GENERATED:.c=.o)
LIBRARY_OBJECTS = $(filter $(BUILD)/compiler/library/%,$(OBJECTS))
VERSION := $(shell sed -n 's/^.define PINN_VERSION "\(.*\)"/\1/p' runtime/pinn.h)
SONAME := libpinn.so.0
LIBRARY := $(BUILD)/libpinn.so.$(VERSION)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
C_FILES := $(SOURCES) $(wildcard compiler/*/*.h compiler/check/*/*.h runtime/*.h runtime/*/*.h tests/*/*.[ch])
MAN_PAGES := $(patsubst %.md,$(BUILD)/%,$(wildcard man/*.[1-8].md))

# Use every core, unless `clean` would race with another goal.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || echo 1)
endif

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.PHONY: all library demo test test-code test-ports test-mpi sanitize races lint lint-python format-check man bench baselines clean
all: $(BUILD)/pinnc

include compiler/package/needs.mk

$(BUILD)/gen/syntax/lexer.c: compiler/syntax/lexer.re | packages
	@mkdir -p $(@D)
	re2c -W -Werror --utf8 --input-encoding utf8 --no-generation-date --no-version $< -o $@

$(BUILD)/gen/syntax/parser.c: compiler/syntax/parser.y | packages
	@mkdir -p $(@D)
	lemon -q -d$(@D) $<

# Lemon writes this beside the parser, and leaves it alone while the tokens stay the same.
$(BUILD)/gen/syntax/parser.h: $(BUILD)/gen/syntax/parser.c ;
$(BUILD)/gen/syntax/parser.o: WARNINGS += -Wno-unused-parameter -Wno-unused-variable -Wno-type-limits

# Makes the table of PinnText $(1), of the files $(3) by their paths under $(2).
define embed_files
@mkdir -p $(@D)
@{ echo '#include "pinn.h"'; echo 'const PinnText $(1)[] = {'; \
  for file in $(3); do echo "{\"$${file#$(2)/}\", \"\""; \
    od -An -v -tx1 $$file | sed 's/ /\\x/g; s/.*/"&"/'; echo '},'; done; echo '{0}};'; } > $@
endef

# The runtime's text, for emitted trainers. A folder is newer when a file has left it.
RUNTIME_FILES := $(sort $(wildcard runtime/*.h runtime/*/*.[ch]))
$(BUILD)/gen/backend/runtime_text.c: $(RUNTIME_FILES) $(wildcard runtime/*/)
	$(call embed_files,C_RUNTIME_FILES,runtime,$(RUNTIME_FILES))

$(BUILD)/gen/device/text.c: compiler/device/layout.h $(wildcard compiler/device/*.cl)
	$(call embed_files,DEVICE_FILES,compiler/device,$^)

$(BUILD)/gen/check/standard.c: compiler/check/embed $(sort $(wildcard stdlib/*.pinn))
	@mkdir -p $(@D)
	$^ > $@

$(BUILD)/runtime/net/basis.o: COMPILE += $(HOT_FLAGS)
$(BUILD)/runtime/linalg/%.o: COMPILE += $(HOT_FLAGS)
$(BUILD)/runtime/net/interpret.o: COMPILE += $(HOT_FLAGS) -ffp-contract=off
$(BUILD)/%.o: %.c | $(BUILD)/gen/syntax/parser.h
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# Only these objects depend on LLVM_CONFIG and on MPI=1.
$(BUILD)/compiler/backend/llvm.o: $(BUILD)/llvm.stamp
$(BUILD)/compiler/cli/ranks.o: $(BUILD)/mpi.stamp
$(BUILD)/compiler/backend/llvm.o $(BUILD)/tidy/compiler/backend/llvm.c.ok: INCLUDES += $(LLVM_INCLUDES)
ifdef WITH_MPI
$(BUILD)/compiler/cli/ranks.o $(BUILD)/tidy/compiler/cli/ranks.c.ok: INCLUDES += -DPINN_MPI $(MPI_INCLUDES)
$(BUILD)/pinnc $(UNIT_TESTS): LDLIBS += $(MPI_LIBS)
endif

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(BUILD)/gen/syntax/parser.h
	$(COMPILE) -c $< -o $@

# Loading all of the shared LLVM takes longer than solving a small problem.
STATIC_LLVM_LIBS = -static-libgcc -Wl,--as-needed,--gc-sections \
  $(shell $(LLVM_CONFIG) --link-static --ldflags --libs --system-libs orcjit native) -l:libstdc++.a
ifneq ($(SHARED_LLVM),1)
$(BUILD)/pinnc: private LLVM_LIBS = -no-pie $(STATIC_LLVM_LIBS)
endif
$(BUILD)/pinnc: $(filter-out $(LIBRARY_OBJECTS),$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libpinnc.a: $(filter-out %/cli/main.o,$(OBJECTS))
	@rm -f $@
	$(AR) qcs $@ $^

library: $(LIBRARY)

$(LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/libpinnc.a compiler/library/libpinn.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--as-needed,-z,defs \
	  -Wl,--version-script=$(filter %.map,$^) $(filter-out %.map,$^) $(LDLIBS) -o $@

# This test makes allocations fail.
$(BUILD)/tests/unit/library_test: LDLIBS += -Wl,--wrap=posix_memalign,--wrap=calloc

# This one has a copy of its loops with every check.
ifdef HOT_FLAGS
$(BUILD)/tests/unit/basis_test: $(BUILD)/checked/basis.o
$(BUILD)/checked/basis.o: runtime/net/basis.c $(BUILD)/runtime/net/basis.o
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@
endif

$(UNIT_TESTS): %: %.o $(BUILD)/libpinnc.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) -lcmocka -o $@

demo: $(BUILD)/pinnc
	$< --jit run examples/pendulum.pinn -o $(BUILD)/pendulum.out

include compiler/package/package.mk
include compiler/package/wheel.mk
include tests/fuzz/fuzz.mk

export EMITTED_OBJECTS ?= $(abspath $(BUILD))/emitted

# The slow ones come first. The tests of installing and of the manual need a plain build.
CODE_TESTS = tests/problems/run tests/language/run $(UNIT_TESTS)

test: $(BUILD)/pinnc $(UNIT_TESTS) installable wheel
	@PINNC=$(abspath $<) tests/run tests/device/run tests/shipping/run tests/manual/run tests/python/run $(CODE_TESTS)

test-ports: $(BUILD)/pinnc
	@tests/shipping/run $< Cortex 'git URL'

test-code: $(BUILD)/pinnc $(UNIT_TESTS)
	@PINNC=$(abspath $<) tests/run $(CODE_TESTS)

test-mpi: | packages
	$(MAKE) MPI=1 all
	@PINNC=$(abspath $(BUILD)/pinnc) tests/run tests/problems/ranks

# Their own status would be 1, which a test of an unsolved run expects.
sanitize: export ASAN_OPTIONS = exitcode=99:handle_sigill=1:handle_sigtrap=1
sanitize: export UBSAN_OPTIONS = exitcode=99
sanitize: | packages
	$(MAKE) BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g1 $(SANITIZERS)' HOT_FLAGS='$(HOT_SANITIZERS)' \
	  LDFLAGS='$(LDFLAGS) -static-libasan -static-libubsan' test-code

RACE_TESTS := $(patsubst %,$(BUILD)/races/tests/unit/%_test,library jit)
races: | packages
	$(MAKE) BUILD=$(BUILD)/races CFLAGS='-O1 -g1 -fsanitize=thread' all $(RACE_TESTS)
	@PINNC=$(abspath $(BUILD)/races/pinnc) tests/run tests/problems/races $(RACE_TESTS)

lint-python: | packages
	@.ci/lint-python $(BUILD)/mypy

lint: format-check lint-python $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

format-check: | packages
	@clang-format --dry-run -Werror $(C_FILES) $(wildcard examples/*/*.c)

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(BUILD)/gen/syntax/parser.h
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- -std=gnu17 $(WARNINGS) $(INCLUDES)
	@touch $@

man: $(MAN_PAGES)

# The first line has `man` format the tables, whose narrow columns cannot be justified.
$(BUILD)/man/%: man/%.md | packages
	@mkdir -p $(@D)
	printf '%s\n' "'\\\" t" > $@
	lowdown -s -Tman --out-no-smarty -M title=$(basename $*) -M section=$(subst .,,$(suffix $*)) $< > $@.body
	sed '/^\.TH /a .ad l' $@.body >> $@ && rm $@.body

bench: $(BUILD)/pinnc $(LIBRARY) python
	tests/bench/run $<

baselines: $(BUILD)/pinnc
	tests/bench/run $< --only baselines

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
