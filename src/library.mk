# PGXS, and how every library of ours is built with it.

# Install no bitcode. A function that the JIT compiler inlined from it could not
# reach the symbols that the library hides, and that would end the session.
override with_llvm = no

include $(PGXS)

ifdef VPATH
$(shell $(MKDIR_P) $(sort $(dir $(OBJS) $(UNIT_TESTS))))
endif

# Given a list of exports, PGXS no longer tells the compiler what is hidden (16
# and later), and on macOS it does not pass the list when it links a module.
override CFLAGS += $(CFLAGS_SL_MODULE)
ifeq ($(PORTNAME),darwin)
SHLIB_LINK += $(exported_symbols_list)
endif

# Call the library's own functions directly, and skip the PLT for the others.
# Without preloading each session maps the library, which is quicker in fewer segments.
ifeq ($(PORTNAME),linux)
override CFLAGS += -fno-plt -fno-semantic-interposition
SHLIB_LINK += -Wl,-Bsymbolic-functions,-z,noseparate-code
endif

# The core includes no header of PostgreSQL, so it has to be told.
ifneq ($(findstring --enable-cassert,$(shell $(PG_CONFIG) --configure)),)
override CPPFLAGS += -DUSE_ASSERT_CHECKING=1
endif
