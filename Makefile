# The usual PGXS targets, against the installation that PG_CONFIG names:
#
#   make, make install, make installcheck
#   make install-zookeeper, make install-etcd
#                 the modules for those registries; each needs its client library
#   make snowflake_portable.sql, snowflake_tle.sql, snowflake_registry_portable.sql
#                 the SQL edition, the same for pg_tle, and the registry as a
#                 script; these need no PostgreSQL
#   make unit     the tests of src/core; needs no PostgreSQL
#   make tap      the TAP tests, after make install; needs libfaketime
#   make dist     the PGXN archive of the last commit
#
# Targets that install the packages they need and leave your servers alone.
# Each script's header lists its options.
#
#   make demo     tools/demo: the README's example on a throwaway server
#   make test     tools/test: every test, or SUITES=regress TESTS=decode
#   make test-all tools/test-all: the same on PostgreSQL 14 to 18, preloaded and not
#   make test-packages  tools/test-packages: install the zip, the .deb and a clone
#   make test-minors  tools/test-minors: the newest headers, the oldest server
#   make test-cassert  tools/test-cassert: the tests on a server with assertions
#   make test-arm64  tools/test-arm64: the unit tests, under emulation
#   make test-upgrade  tools/test-upgrade: pg_upgrade from 14 to 18
#   make clients  test/clients/run: the recipes, against real drivers and daemons
#   make test-stores  test/stores/run: ZooKeeper and etcd as registries
#   make test-extensions  test/extensions/run: Citus, TimescaleDB and pg_tle, if installed
#   make soak     test/soak/run: faults against real servers, for some minutes
#   make bench    bench/run: every benchmark, or TOPICS=calls
#   make fuzz     tools/fuzz: the parsers under libFuzzer, ASan and UBSan
#   make sanitize tools/sanitize: the tests under ASan and UBSan
#   make coverage tools/coverage: the branches that the tests take
#   make model    test/model/run: Spin models of both generators and the horizon
#   make lint     tools/lint: warnings as errors, formatting, static checks
#   make format   rewrite the C files in the project's style

# The build may be in another directory (make -f DIR/Makefile). File names here
# are relative to the top of the source, where make finds them through VPATH.
TOP := $(dir $(firstword $(MAKEFILE_LIST)))
matching = $(sort $(patsubst $(TOP)%,%,$(wildcard $(addprefix $(TOP),$(1)))))

# PGXS sets VPATH only if PostgreSQL itself was built in another directory.
ifneq ($(TOP),./)
VPATH := $(TOP)
endif

EXTENSION = snowflake snowflake_registry
EXTVERSION := $(shell sed -n "s/^default_version *= *'\(.*\)'.*/\1/p" $(TOP)snowflake.control)

MODULE_big = snowflake
CORE_SOURCES := $(call matching,src/core/*.c)
SOURCES := $(CORE_SOURCES) $(call matching,src/*.c src/server/*.c \
	src/server/*/*.c src/api/*.c src/api/*/*.c)
INCLUDES := $(call matching,src/*.h src/*/*.h src/*/*/*.h)
OBJS = $(SOURCES:.c=.o)
PG_CPPFLAGS = -I$(TOP)src
SHLIB_LINK = -lcrypto
SHLIB_EXPORTS = src/exports.txt

STORES = postgres zookeeper etcd

# The install script is these parts, joined in this order.
CHECK_PARTS = $(addprefix src/api/check/, server.sql dates.sql widths.sql \
	partitions.sql citus.sql check.sql)
CONVERT_PARTS = $(addprefix src/api/convert/, arguments.sql analysis.sql \
	functions.sql recreate.sql blockers.sql notices.sql locks.sql rehearsal.sql \
	partition_indexes.sql offline.sql shadows.sql online_blockers.sql copy.sql \
	swap.sql plan.sql citus.sql timescaledb.sql)
SHARED_PARTS = $(addprefix src/api/, columns.sql layout_of.sql advice.sql citus.sql) \
	$(CONVERT_PARTS)
SQL_PARTS = $(addprefix src/api/, install.sql private.sql layout.sql generate.sql \
	decode.sql range.sql encode.sql encrypt.sql operate.sql counters.sql \
	defaults.sql) $(SHARED_PARTS) $(CHECK_PARTS)
REGISTRY_PARTS = $(addprefix src/registry/, install.sql tables.sql functions.sql \
	grants.sql dumped.sql)

# The SQL edition. tools/join-portable makes a table of the presets' C file.
PORTABLE_PARTS = src/portable/install.sql src/core/presets.c \
	$(addprefix src/portable/, types.sql layout_text.sql epoch_doubt.sql layout.sql \
	decode.sql range.sql encode.sql clock.sql generate.sql operate.sql defaults.sql) \
	src/api/private.sql $(SHARED_PARTS)
PORTABLE_SQL = snowflake_portable.sql snowflake_tle.sql snowflake_registry_portable.sql

# The update script from the last release is a head in updates/next, followed
# by the parts that have changed since. See updates/README.md.
LAST_RELEASE = 0.1.0
CHANGED_PARTS = src/registry/functions.sql $(SHARED_PARTS) $(CHECK_PARTS) \
	$(addprefix src/api/, generate.sql encode.sql defaults.sql)

INSTALL_SQL = snowflake--$(EXTVERSION).sql
UPDATE_SQL = snowflake--$(LAST_RELEASE)--$(EXTVERSION).sql
REGISTRY_INSTALL_SQL = snowflake_registry--$(EXTVERSION).sql
REGISTRY_UPDATE_SQL = snowflake_registry--$(LAST_RELEASE)--$(EXTVERSION).sql
DATA_built = $(INSTALL_SQL) $(UPDATE_SQL) $(REGISTRY_INSTALL_SQL) $(REGISTRY_UPDATE_SQL)

# Earlier versions stay installable, and can be updated.
DATA = $(filter-out $(addprefix updates/,$(DATA_built)),$(call matching,updates/*.sql))

REGRESS := $(sort $(basename $(notdir $(call matching,sql/*.sql))))
REGRESS_OPTS = --load-extension=snowflake --encoding=UTF8

UNIT_TESTS := $(basename $(call matching,test/unit/*_test.c))
UNIT_CFLAGS = -std=gnu99 -O2 -g -Wall -DUSE_ASSERT_CHECKING $(COPT)

PROVE_TESTS := $(call matching,test/tap/*.pl)

EXTRA_CLEAN = $(UNIT_TESTS) $(PORTABLE_SQL) tmp_check portlock src/stores/*/*.o $(STORES:%=snowflake_%$(DLSUFFIX))

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

ifneq ($(PGXS),)
include $(TOP)src/library.mk

# Each store of a registry is a module of its own; see src/server/store.h. They
# come after the library, whose list of exports they share.
store = $(MAKE) -f $(TOP)src/stores/Makefile TOP=$(TOP) STORE=$(1) PG_CONFIG=$(PG_CONFIG)

all: postgres
install: install-postgres
uninstall: $(STORES:%=uninstall-%)

$(STORES): $(shlib)
	+$(call store,$@) all
$(STORES:%=install-%): install-%: %
	+$(call store,$*) install
$(STORES:%=uninstall-%): uninstall-%:
	+$(call store,$*) uninstall

# A full build takes seconds, so any header rebuilds everything.
$(OBJS): $(INCLUDES)

# Release 0.1.0 installed bitcode, from which its code would still be inlined.
install uninstall: remove-bitcode
remove-bitcode:
	$(call uninstall_llvm_module,$(MODULE_big))

$(INSTALL_SQL): $(SQL_PARTS)
$(REGISTRY_INSTALL_SQL): $(REGISTRY_PARTS)
$(UPDATE_SQL): updates/next/snowflake.sql $(filter $(CHANGED_PARTS),$(SQL_PARTS))
$(REGISTRY_UPDATE_SQL): updates/next/snowflake_registry.sql \
	$(filter $(CHANGED_PARTS),$(REGISTRY_PARTS))

# Replacing an object keeps its grants, and whatever users have built on it.
$(UPDATE_SQL) $(REGISTRY_UPDATE_SQL): EDIT_SQL = \
	/^CREATE (FUNCTION|PROCEDURE|VIEW) / { sub(/CREATE/, "CREATE OR REPLACE") }

$(DATA_built): Makefile
	awk 'FNR == 1 && NR > 1 { print "" } $(EDIT_SQL) { print }' $(filter %.sql,$^) >$@

tap: PG_PROVE_FLAGS += -I test/tap/lib -j2
tap: export FAKETIME_LIB ?= $(shell $(TOP)tools/find-faketime)
tap: $(PORTABLE_SQL)
ifeq ($(enable_tap_tests),yes)
	$(prove_installcheck)
else
	$(error this PostgreSQL was built without --enable-tap-tests)
endif

else
all install installcheck tap:
	$(error "$(PG_CONFIG) --pgxs" leads to no PGXS: install PostgreSQL's \
		server development files, set PG_CONFIG, or run "make demo")

clean:
	rm -rf $(EXTRA_CLEAN)
endif

snowflake_portable.sql: $(PORTABLE_PARTS)
snowflake_tle.sql: $(PORTABLE_PARTS) src/portable/dumped.sql
snowflake_registry_portable.sql: src/portable/registry.sql src/registry/tables.sql \
	src/registry/functions.sql src/portable/registry_private.sql src/registry/grants.sql

$(PORTABLE_SQL): tools/join-portable Makefile
	$(TOP)tools/join-portable $(if $(findstring _tle,$@),tle,script) $(EXTVERSION) \
		$(filter %.sql %.c,$^) >$@

$(UNIT_TESTS): %: %.c $(CORE_SOURCES) $(INCLUDES) $(call matching,test/unit/*.h)
	$(CC) $(UNIT_CFLAGS) -I$(TOP)src -o $@ $(filter %.c,$^)

unit-programs: $(UNIT_TESTS)

unit: unit-programs
	$(if $(UNIT_TESTS),,$(error no unit tests found))
	prove --exec '' $(PROVE_FLAGS) $(UNIT_TESTS)

demo test test-upgrade fuzz lint:
	@tools/$@

test-all test-packages test-minors test-cassert test-arm64:
	@tools/$@

# With --git-dir, an unpacked archive cannot pick up a repository around it.
dist:
	git --git-dir=.git archive --prefix=snowflake-$(EXTVERSION)/ \
		--output=snowflake-$(EXTVERSION).zip HEAD
	@git diff --quiet HEAD || echo 'Uncommitted changes are not in the archive.' >&2

sanitize coverage:
	@tools/$@

clients:
	@test/clients/run

test-stores:
	@test/stores/run

test-extensions:
	@test/extensions/run

soak:
	@test/soak/run

model:
	@test/model/run

bench:
	@bench/run

format:
	@tools/lint --format

.PHONY: all install installcheck clean tap unit-programs unit
.PHONY: demo test test-upgrade fuzz lint clients soak model bench format
.PHONY: test-all test-packages test-minors test-cassert test-arm64 dist remove-bitcode
.PHONY: sanitize coverage test-stores test-extensions
.PHONY: $(STORES) $(STORES:%=install-%) $(STORES:%=uninstall-%)
.DELETE_ON_ERROR:
