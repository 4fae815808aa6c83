/*
 * copy.h
 *		The current database's copy of the horizon.
 */
#ifndef SNOWFLAKE_HORIZON_COPY_H
#define SNOWFLAKE_HORIZON_COPY_H

extern void copy_open(void);
extern Oid copy_oid(void);
extern int64 copy_read_if_foreign(void);

/* These follow copy_open(). */
extern void copy_lock(void);
extern void copy_unlock(void);
extern int64 copy_read(void);
extern void copy_write(int64 horizon_us);

/* These need Shared.lock. */
extern bool copy_is_own(int64 horizon_us);
extern void copy_note_own(int64 horizon_us);
extern void copy_forget_own(void);

#endif
