# Builds the module of one store. The top Makefile calls this from its own build
# directory, with STORE set to a folder here and TOP to the top of the source.

MODULE_big = snowflake_$(STORE)
OBJS = $(patsubst $(TOP)%.c,%.o,$(wildcard $(TOP)src/stores/$(STORE)/*.c))
SHLIB_EXPORTS = src/stores/exports.txt
PG_CPPFLAGS = -I$(TOP)src -I$(includedir)
SHLIB_LINK = $($(STORE)_LIBS)

postgres_LIBS = $(libpq)
zookeeper_LIBS = -lzookeeper_st -lssl -lcrypto
etcd_LIBS = -lcurl

VPATH = $(TOP)
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(TOP)src/library.mk

$(OBJS): $(wildcard $(TOP)src/*/*.h $(TOP)src/stores/$(STORE)/*.h)
