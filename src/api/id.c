/*
 * id.c
 *		Reading an ID that a user has passed.
 */
#include "postgres.h"

#include "api/id.h"

/* Raise the error for an ID that id_tick_us() cannot read. */
void
id_refuse(const Layout *layout, int64 id)
{
	if (layout_holds(layout, id))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("the time of ID %lld is out of range", (long long) id),
				errhint("Pass the layout that the ID was made in."));

	id_refuse_width(id, layout_bits(layout));
}

/* Raise the error for an ID that does not fit in that many bits. */
void
id_refuse_width(int64 id, int bits)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			id < 0 ?
				errmsg("ID %lld is negative", (long long) id) :
				errmsg("ID %lld is too large for the layout", (long long) id),
			errdetail("With %d bits, IDs run from 0 to %lld.", bits,
					  (long long) max_of_bits(bits)),
			errhint("Pass the layout that the ID was made in."));
}
