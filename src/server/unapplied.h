/*
 * unapplied.h
 *		Values that were given to a setting but are not in force.
 */
#ifndef SNOWFLAKE_UNAPPLIED_H
#define SNOWFLAKE_UNAPPLIED_H

#include "nodes/pg_list.h"

/* These two come before and after the settings are defined. */
extern void unapplied_note_placeholders(void);
extern void unapplied_forget_accepted(void);

extern const char *unapplied_rejected(void);
extern void unapplied_refuse_rejected(void);
extern List *unapplied_pending(void);

#endif
