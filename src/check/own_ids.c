/*
 * own_ids.c
 *		The IDs of a layout that this server can make.
 */
#include "postgres.h"

#include "access/xact.h"

#include "check/own_ids.h"
#include "server/identity/identity.h"
#include "server/status.h"

/*
 * This server's numbers, or NULL if they are not known.  They are read once in
 * a statement, so that a scan does not take the generator's lock for each row.
 */
static const Identity *
known_identity(void)
{
	static TimestampTz read_in_statement = 0;
	static Identity identity;
	static bool known;

	if (read_in_statement != GetCurrentStatementStartTimestamp())
	{
		Status status = status_read();

		identity = status.identity;
		known = identity.source != SOURCE_UNKNOWN &&
				(status.leased || identity.source != SOURCE_LEASE);
		read_in_statement = GetCurrentStatementStartTimestamp();
	}
	return known ? &identity : NULL;
}

static int64
field_mask(const Layout *layout, Field field)
{
	return layout_put(layout, field, layout_field_max(layout, field));
}

/* Numbers that do not fit the layout must change, so they count as unknown. */
OwnIds
own_ids(const Layout *layout)
{
	const Identity *identity = known_identity();
	OwnIds own = {.layout = layout};

	if (identity != NULL && identity_fits(identity, layout))
	{
		own.known = true;
		own.mask = field_mask(layout, FIELD_DATACENTER) |
				   field_mask(layout, FIELD_WORKER);
		own.bits = identity_bits(identity, layout);
	}
	return own;
}

/* The highest of them in a tick. */
int64
own_ids_highest(const OwnIds *own, int64 tick)
{
	const Layout *layout = own->layout;
	int64 id = layout_put(layout, FIELD_TIME, tick);

	Assert(tick >= 0 && tick <= layout_last_tick(layout));
	for (Field field = FIELD_TIME + 1; field < FIELD_COUNT; field++)
		id |= field_mask(layout, field);
	return (id & ~own->mask) | own->bits;
}
