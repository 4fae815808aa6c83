/*
 * handback.c
 *		Giving a lease back, even if the registry is away.
 *
 * A registry on this very server is always away when we stop, and a fixed
 * number would then be refused to our own next start.  So a hand-back that
 * fails is left in a file, to be delivered before the next claim.
 *
 * The file may be cloned with the data directory.  That is harmless: its token
 * is never used to renew, and what it says is true whoever delivers it.
 */
#include "postgres.h"

#include <unistd.h>

#include "storage/fd.h"

#include "server/lease/handback.h"
#include "server/lease/registry.h"
#include "server/settings.h"

#define HANDBACK_FILE "snowflake.handback"

/* The caller has already stopped issuing under this token, for good. */
void
handback_now_or_later(const Claim *claim, int64 used_us)
{
	FILE *file;
	bool written;

	if (registry_conninfo[0] != '\0' &&
		registry_release(claim, used_us) == NULL)
		return;

	/* The number is only free later if this fails, so a log line will do. */
	file = AllocateFile(HANDBACK_FILE ".tmp", "w");
	written = file && fprintf(file, "%s %lld\n%d %d\n", claim->token,
							  (long long) used_us, claim->datacenter,
							  claim->worker) > 0;
	if (file && FreeFile(file) == 0 && written)
		(void) durable_rename(HANDBACK_FILE ".tmp", HANDBACK_FILE, LOG);
	else
		ereport(LOG, errcode_for_file_access(),
				errmsg("could not write file \"%s\": %m",
					   HANDBACK_FILE ".tmp"));
}

/* Read a line of two numbers.  Without its newline, one may have lost digits. */
static bool
read_numbers(const char *line, int32 *datacenter, int32 *worker)
{
	char *end;

	*datacenter = (int32) strtol(line, &end, 10);
	*worker = (int32) strtol(end, &end, 10);
	return end > line && *end == '\n' && *datacenter >= 0 &&
		   *worker >= ANY_WORKER;
}

/* Deliver a hand-back that was left earlier.  Returns NULL, or why not. */
const char *
handback_pending(void)
{
	FILE *file = AllocateFile(HANDBACK_FILE, "r");
	char line[TOKEN_LENGTH + 32] = "";
	char numbers[32] = "";
	const char *problem = NULL;
	char *end = line;
	int64 used_us = 0;
	Claim claim = {0};

	if (file == NULL)
		return NULL;
	if (fgets(line, sizeof(line), file) &&
		strspn(line, "0123456789abcdef") == TOKEN_LENGTH)
		used_us = strtoll(line + TOKEN_LENGTH, &end, 10);

	/* Release 0.1.0 wrote no second line, as PostgreSQL needs only the token. */
	if (!fgets(numbers, sizeof(numbers), file) ||
		!read_numbers(numbers, &claim.datacenter, &claim.worker))
		claim = (Claim){.worker = ANY_WORKER};
	FreeFile(file);

	if (end > line + TOKEN_LENGTH && *end == '\n')
	{
		memcpy(claim.token, line, TOKEN_LENGTH);
		problem = registry_release(&claim, used_us);
	}
	if (problem == NULL)
		(void) unlink(HANDBACK_FILE);
	return problem;
}
