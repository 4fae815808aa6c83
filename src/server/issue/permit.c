/*
 * permit.c
 *		The session's cache of permits, one for each recent layout.
 */
#include "postgres.h"

#include "server/issue/permit.h"

Permit permits[PERMIT_COUNT];

void
permits_init(void)
{
	default_permit->layout = default_layout;
}

/* Send the session's next call, in any layout, through the lock. */
void
permits_revoke(void)
{
	for (int i = 0; i < PERMIT_COUNT; i++)
		permits[i].span_us = 0;
}

/* The layout's permit, which need not be in force. */
Permit *
permit_for(const Layout *layout)
{
	static int victim = 0;

	for (int i = 0; i < PERMIT_COUNT; i++)
		if (memcmp(&permits[i].layout, layout, sizeof(Layout)) == 0)
			return &permits[i];

	victim = victim % (PERMIT_COUNT - 1) + 1; /* never the default layout's */
	permits[victim] = (Permit){.layout = *layout};
	return &permits[victim];
}
