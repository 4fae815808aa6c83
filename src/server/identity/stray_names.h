/*
 * stray_names.h
 *		Values given to snowflake.* names that are not settings.
 */
#ifndef SNOWFLAKE_STRAY_NAMES_H
#define SNOWFLAKE_STRAY_NAMES_H

#include "nodes/pg_list.h"

typedef struct StrayName
{
	const char *problem; /* sentences that name it, and what was meant */
	bool dangerous;		 /* was it meant to change the IDs? */
	bool server_wide;	 /* or given to this session alone? */
} StrayName;

extern List *stray_names(void);

#endif
