/*
 * rejected.h
 *		Values that a setting rejected when the library was loaded.
 */
#ifndef SNOWFLAKE_REJECTED_H
#define SNOWFLAKE_REJECTED_H

/* These two come before and after the settings are defined. */
extern void rejected_note_placeholders(void);
extern void rejected_forget_accepted(void);

extern const char *rejected_setting(void);
extern void rejected_refuse(void);

#endif
