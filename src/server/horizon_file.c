/*
 * horizon_file.c
 *		The copy of the horizon in the data directory.
 *
 * The file has two checksummed slots, each in a block of its own.  A write
 * goes to one slot, is flushed, and is then repeated in the other; the next
 * write takes them in the opposite order.  So a torn write never touches the
 * one slot that is known to be on disk, and later damage to either slot leaves
 * the newest horizon in the other.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "port/pg_crc32c.h"
#include "storage/fd.h"

#include "server/horizon_file.h"

#define NEW_HORIZON_FILE HORIZON_FILE ".tmp"
#define HORIZON_MAGIC 0x574F4E53 /* "SNOW" on a little-endian machine */
#define HORIZON_VERSION 1
#define SLOT_COUNT 2
#define BLOCK_BYTES 4096

/* In the machine's byte order, like the rest of the data directory. */
typedef struct FileSlot
{
	uint32 magic;
	uint32 version;
	pg_crc32c crc; /* of the whole block, with this field zero */
	uint32 unused;
	uint64 generation; /* the higher one wins: a reset lowers the horizon */
	HorizonRecord record;
} FileSlot;

/* Zeroes after the slot leave room for new fields within this version. */
typedef union Block
{
	char bytes[BLOCK_BYTES];
	FileSlot slot;
} Block;

static pg_crc32c
block_crc(Block block)
{
	pg_crc32c crc;

	block.slot.crc = 0;
	INIT_CRC32C(crc);
	COMP_CRC32C(crc, block.bytes, sizeof(block));
	FIN_CRC32C(crc);
	return crc;
}

/* A failed flush need not panic: every retry writes the whole slot again. */
static void
fail(const char *action, const char *path)
{
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not %s file \"%s\": %m", action, path),
			errdetail("No ID is issued until this file covers it."),
			errhint("Make sure that the data directory has free space and that the server may write the file, then try again."));
}

/*
 * Read the newest good slot; a missing file gives a record of zeroes.  Returns
 * false if the file exists but has no good slot.
 */
bool
horizon_file_read(HorizonFile *file, HorizonRecord *record)
{
	Block blocks[SLOT_COUNT] = {0};
	int fd = OpenTransientFile(HORIZON_FILE, O_RDWR | PG_BINARY);
	bool found = false;

	*record = (HorizonRecord){0};
	if (fd < 0 && errno == ENOENT)
		return true;
	if (fd < 0)
		fail("open", HORIZON_FILE);
	if (read(fd, blocks, sizeof(blocks)) < 0)
		fail("read", HORIZON_FILE);

	/* What we have read may be a write that was never flushed. */
	if (pg_fsync(fd) != 0)
		fail("fsync", HORIZON_FILE);
	CloseTransientFile(fd);

	for (int i = 0; i < SLOT_COUNT; i++)
	{
		const FileSlot *slot = &blocks[i].slot;

		if (slot->magic != HORIZON_MAGIC ||
			!EQ_CRC32C(slot->crc, block_crc(blocks[i])))
			continue;
		if (slot->version != HORIZON_VERSION)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("file \"%s\" was written by a later release of snowflake",
						   HORIZON_FILE),
					errdetail("It has format version %u, but this release reads version %d.",
							  slot->version, HORIZON_VERSION),
					errhint("Install the later release again."));
		if (found && slot->generation <= file->generation)
			continue;

		found = true;
		file->generation = slot->generation;
		file->durable_slot = i;
		*record = slot->record;
	}
	return found;
}

static void
write_block(int fd, const char *path, const Block *block, int slot)
{
	errno = ENOSPC; /* the likely cause of a short write, which sets none */
	if (pg_pwrite(fd, block, BLOCK_BYTES, (off_t) slot * BLOCK_BYTES) !=
		BLOCK_BYTES)
		fail("write", path);
}

/* Make a record durable, or raise an error. */
void
horizon_file_write(HorizonFile *file, const HorizonRecord *record)
{
	Block block = {0};
	const char *path = HORIZON_FILE;
	int fd = OpenTransientFile(path, O_RDWR | PG_BINARY);
	bool create = fd < 0 && errno == ENOENT;

	/* A crash must not leave an empty file, which would count as damaged. */
	if (create)
	{
		path = NEW_HORIZON_FILE;
		fd = OpenTransientFile(path, O_RDWR | O_CREAT | O_TRUNC | PG_BINARY);
	}
	if (fd < 0)
		fail("open", path);

	block.slot.magic = HORIZON_MAGIC;
	block.slot.version = HORIZON_VERSION;
	block.slot.generation = ++file->generation;
	block.slot.record = *record;
	block.slot.crc = block_crc(block);

	write_block(fd, path, &block, 1 - file->durable_slot);
	if (pg_fdatasync(fd) != 0)
		fail("fsync", path);
	file->durable_slot = 1 - file->durable_slot;
	write_block(fd, path, &block, 1 - file->durable_slot);

	if (CloseTransientFile(fd) != 0)
		fail("close", path);
	if (create)
	{
		file->durable_name = false;
		durable_rename(path, HORIZON_FILE, ERROR);
	}
	else if (!file->durable_name)
		fsync_fname_ext(".", true, false,
						ERROR); /* a creation may have failed */
	file->durable_name = true;
}
