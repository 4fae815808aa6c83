/*
 * own_ids.h
 *		The IDs of a layout that this server can make.
 */
#ifndef SNOWFLAKE_OWN_IDS_H
#define SNOWFLAKE_OWN_IDS_H

#include "core/layout.h"

/* If the server's numbers are not known, any ID may be its own. */
typedef struct OwnIds
{
	const Layout *layout;
	bool known;
	int64 mask; /* the datacenter and worker fields, or zero if not known */
	int64 bits; /* what this server puts there */
} OwnIds;

extern OwnIds own_ids(const Layout *layout);
extern int64 own_ids_highest(const OwnIds *own, int64 tick);

static inline bool
own_ids_include(const OwnIds *own, int64 id)
{
	return (id & own->mask) == own->bits;
}

#endif
