/*
 * keeper_link.h
 *		Starting the keeper, waking it and asking it.
 */
#ifndef SNOWFLAKE_KEEPER_LINK_H
#define SNOWFLAKE_KEEPER_LINK_H

#include "core/arith.h"

/* A keeper that takes longer than this over anything counts as late. */
#define KEEPER_PATIENCE_US (2 * US_PER_SECOND)

/* What a new keeper is told of the moment before its start. */
typedef struct Summons
{
	uint32 asked;	 /* KeeperState.asked */
	uint32 vouchers; /* Shared.identity_vouchers */
} Summons;

extern bool keeper_summon(void);
extern bool keeper_confirm(void);
extern bool keeper_can_run(void);

#endif
