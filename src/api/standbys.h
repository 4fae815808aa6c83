/*
 * standbys.h
 *		Making a commit wait for synchronous standbys.
 */
#ifndef SNOWFLAKE_STANDBYS_H
#define SNOWFLAKE_STANDBYS_H

#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/pg_control.h"

/*
 * A number that leaves the database is covered by a WAL record that another
 * session may have written, and that no standby need have yet.  A commit waits
 * for standbys only if its transaction has an XID and has written WAL itself.
 * So get both, and return the end of our record, which lies behind that one.
 */
static inline XLogRecPtr
make_commit_wait_for_standbys(void)
{
	char nothing = 0;

	(void) GetTopTransactionId();
	XLogBeginInsert();
	XLogRegisterData(&nothing, sizeof(nothing));
	return XLogInsert(RM_XLOG_ID, XLOG_NOOP);
}

#endif
