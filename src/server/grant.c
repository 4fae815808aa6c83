/*
 * grant.c
 *		The session's cache of grants, one for each recent layout.
 */
#include "postgres.h"

#include "server/grant.h"

Grant grants[GRANT_COUNT];

void
grants_init(void)
{
	default_grant->layout = default_layout;
}

/* Send the session's next call, in any layout, through the lock. */
void
grants_revoke(void)
{
	for (int i = 0; i < GRANT_COUNT; i++)
		grants[i].span_us = 0;
}

/* The layout's grant, which need not be in force. */
Grant *
grant_for(const Layout *layout)
{
	static int victim = 0;

	for (int i = 0; i < GRANT_COUNT; i++)
		if (memcmp(&grants[i].layout, layout, sizeof(Layout)) == 0)
			return &grants[i];

	victim = victim % (GRANT_COUNT - 1) + 1; /* never the default layout's */
	grants[victim] = (Grant){.layout = *layout};
	return &grants[victim];
}
