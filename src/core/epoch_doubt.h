/*
 * epoch_doubt.h
 *		Telling when a number is probably not the epoch that was meant.
 */
#ifndef SNOWFLAKE_EPOCH_DOUBT_H
#define SNOWFLAKE_EPOCH_DOUBT_H

#include "core/arith.h"

typedef struct EpochDoubt
{
	const char *diagnosis; /* this completes "the epoch ..." */
	char hint[96];		   /* a sentence that says what to write instead */
} EpochDoubt;

extern bool epoch_is_doubtful(int64_t epoch_ms, EpochDoubt *doubt);
extern bool epoch_is_refused(int64_t epoch_ms, EpochDoubt *doubt);

#endif
