/*
 * handback.h
 *		Giving a lease back, even if the registry is away.
 */
#ifndef SNOWFLAKE_HANDBACK_H
#define SNOWFLAKE_HANDBACK_H

extern void handback_now_or_later(const char *token, int64 used_us);
extern char *handback_pending(void);

#endif
