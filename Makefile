# `make` builds build/pinnc. See README.md for the other targets.
BUILD ?= build
LLVM_CONFIG ?= llvm-config-19
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
INCLUDES = -Icompiler -Iruntime -I$(BUILD)/gen -D_GNU_SOURCE -isystem $(shell $(LLVM_CONFIG) --includedir)
LDLIBS = $(shell $(LLVM_CONFIG) --ldflags --libs) -lutf8proc -ljansson -lcsv -lpthread -lm

SOURCES := $(wildcard compiler/*/*.c runtime/*/*.c)
GENERATED :=
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(GENERATED:.c=.o)

.DELETE_ON_ERROR:
all: $(BUILD)/pinnc

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu17 $(CFLAGS) $(WARNINGS) $(INCLUDES) -MMD -MP -c $< -o $@

$(BUILD)/pinnc: $(OBJECTS)
	$(CC) $(CFLAGS) $^ $(LDLIBS) -o $@

-include $(OBJECTS:.o=.d)
