/*
 * identity.h
 *		The datacenter and worker numbers that this server puts in its IDs.
 */
#ifndef SNOWFLAKE_IDENTITY_H
#define SNOWFLAKE_IDENTITY_H

#include "core/layout.h"

typedef enum IdentitySource
{
	SOURCE_UNKNOWN, /* no session has looked yet */
	SOURCE_UNSET,
	SOURCE_SETTING
} IdentitySource;

/* Built from zeroes and without padding, so that memcmp() compares two. */
typedef struct Identity
{
	IdentitySource source;
	int32 datacenter;
	int32 worker;
	char problem[200]; /* if not empty, why the numbers are unusable */
} Identity;

extern const char *const identity_source_names[];

extern void identity_refresh(void);
extern bool identity_fits(const Identity *identity, const Layout *layout);
extern int errdetail_field(const Layout *layout, Field field);
extern void identity_refuse(const Identity *identity, const Layout *layout);
extern void identity_report_unset(int elevel);

/* What an identity that fits contributes to each ID. */
static inline int64
identity_bits(const Identity *identity, const Layout *layout)
{
	return layout_put(layout, FIELD_DATACENTER, identity->datacenter) |
		   layout_put(layout, FIELD_WORKER, identity->worker);
}

#endif
