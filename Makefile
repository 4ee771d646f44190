# make               both extensions: flowengine.so and build/sqlite/flowengine.so
# make install       into PostgreSQL (PG_CONFIG) and, for SQLite, PREFIX/lib; honours DESTDIR
# make installcheck  pg_regress against a running server that has the extension installed
# make demo, test, bench, lint: see mk/develop.mk

PG_CONFIG ?= pg_config
PREFIX ?= /usr/local

FLOW_VERSION := $(shell sed -n "s/^default_version *= *'\(.*\)'.*/\1/p" control/flowengine.control)

SQLITE_SOURCES := $(wildcard src/sqlite/*.c)
POSTGRES_SOURCES := $(wildcard src/postgres/*.c)
CORE_SOURCES := $(filter-out $(SQLITE_SOURCES) $(POSTGRES_SOURCES),$(wildcard src/*/*.c src/*/*/*.c))
CORE_OBJECTS := $(CORE_SOURCES:%.c=build/%.o)
SQLITE_EXTENSION := build/sqlite/flowengine.so

# Our own flags rather than PGXS's, so that the core is compiled once for both hosts.
FLOW_CPPFLAGS = -Isrc -D_GNU_SOURCE -DFLOW_VERSION='"$(FLOW_VERSION)"'
FLOW_CFLAGS = -std=c11 -O2 -g -fPIC -fno-semantic-interposition -fstack-protector-strong -pthread \
	-Wall -Wextra -Wmissing-prototypes -Wshadow -Wno-unused-parameter \
	$(if $(filter 1,$(WERROR)),-Werror) $(COPT)
FLOW_LIBS = -ljson-c -lcurl -lmicrohttpd -lcrypto -lunistring -lpcre2-8 \
	-l:libbidgcc000.a -lm -pthread
COMPILE = $(CC) $(FLOW_CPPFLAGS) $(FLOW_CFLAGS) -MD -MP

# PostgreSQL's headers and inline functions assume the first three.
POSTGRES_FLAGS = -std=gnu11 -fno-strict-aliasing -fwrapv \
	$(patsubst -I%,-isystem %,$(filter-out -I. -I./,$(CPPFLAGS)))

# SQLite is reached through the loading program's own copy, so no symbol may stay undefined.
# The worker thread may outlive the connection that loaded the library: hence nodelete.
SQLITE_LINK = -shared -Wl,-z,defs,-z,nodelete,-z,relro,-z,now,--version-script=mk/sqlite.map

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all sqlite install install-sqlite uninstall uninstall-sqlite clean

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifneq ($(PGXS),)
MODULE_big = flowengine
OBJS = $(CORE_OBJECTS) $(POSTGRES_SOURCES:%.c=build/%.o)
SHLIB_LINK = -Wl,--version-script=mk/postgres.map $(FLOW_LIBS)
EXTENSION = control/flowengine
DATA = $(wildcard control/flowengine--*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --encoding=UTF8 --no-locale
EXTRA_CLEAN = build
override with_llvm = no
include $(PGXS)

all: sqlite
install: install-sqlite
uninstall: uninstall-sqlite
flowengine.so: mk/postgres.map
else
all install installcheck uninstall flowengine.so:
	$(error PostgreSQL's development files were not found through '$(PG_CONFIG)'. \
	Run scripts/setup postgres, set PG_CONFIG, or use 'make sqlite' for SQLite alone)
clean:
	rm -rf build flowengine.so
endif

build/src/postgres/%.o: src/postgres/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(POSTGRES_FLAGS) -c -o $@ $<

build/src/%.o: src/%.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

sqlite: $(SQLITE_EXTENSION)

$(SQLITE_EXTENSION): $(CORE_OBJECTS) $(SQLITE_SOURCES:%.c=build/%.o) mk/sqlite.map
	@mkdir -p $(@D)
	$(CC) $(FLOW_CFLAGS) $(SQLITE_LINK) -o $@ $(filter %.o,$^) $(FLOW_LIBS)

install-sqlite: $(SQLITE_EXTENSION)
	install -D -m 755 $< '$(DESTDIR)$(PREFIX)/lib/flowengine.so'

uninstall-sqlite:
	rm -f '$(DESTDIR)$(PREFIX)/lib/flowengine.so'

include mk/develop.mk mk/cel.mk mk/fuzz.mk
-include $(wildcard build/src/*/*.d build/src/*/*/*.d build/asan/*/*/*.d build/asan/*/*/*/*.d)
