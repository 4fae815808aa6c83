/*
 * invariant.h
 *		Assert() for the core, which cannot include PostgreSQL's.
 *
 * The Makefile turns it on for the unit tests, and for a server that was built
 * with --enable-cassert.
 */
#ifndef SNOWFLAKE_INVARIANT_H
#define SNOWFLAKE_INVARIANT_H

#ifndef Assert
#ifdef USE_ASSERT_CHECKING
#include <assert.h>
#define Assert(condition) assert(condition)
#else
#define Assert(condition) ((void) 0)
#endif
#endif

#endif
