/*
 * handback.h
 *		Giving a lease back, even if the registry is away.
 */
#ifndef SNOWFLAKE_HANDBACK_H
#define SNOWFLAKE_HANDBACK_H

#include "core/ranges.h"

extern void handback_now_or_later(const Claim *claim, int64 used_us);
extern const char *handback_pending(void);

#endif
