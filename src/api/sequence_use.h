/*
 * sequence_use.h
 *		What the catalog says that a sequence is for.
 */
#ifndef SNOWFLAKE_SEQUENCE_USE_H
#define SNOWFLAKE_SEQUENCE_USE_H

typedef enum SequenceUse
{
	SEQUENCE_USE_UNKNOWN,
	SEQUENCE_USE_OWNED,	 /* a column owns it, and no default names it */
	SEQUENCE_USE_NEXTVAL /* an identity column or a default draws from it */
} SequenceUse;

extern SequenceUse sequence_use(Oid sequence);

#endif
