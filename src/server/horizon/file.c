/*
 * file.c
 *		The horizon file in the data directory.
 *
 * The file has two checksummed blocks.  A write goes to one block, is flushed,
 * and is then repeated in the other; the next write takes them in the opposite
 * order.  So a torn write never touches the one block that is known to be on
 * disk, and later damage to either block leaves the newest horizon in the other.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "port/pg_crc32c.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "server/horizon/file.h"
#include "server/wait.h"

#define NEW_HORIZON_FILE HORIZON_FILE ".tmp"
#define HORIZON_MAGIC 0x574F4E53 /* "SNOW" on a little-endian machine */
#define HORIZON_VERSION 1
#define BLOCK_COUNT 2
#define BLOCK_BYTES 4096

/* In the machine's byte order, like the rest of the data directory. */
typedef struct BlockFields
{
	uint32 magic;
	uint32 version;
	pg_crc32c crc; /* of the whole block, with this field zero */
	uint32 unused;
	uint64 generation; /* the higher one wins: a reset lowers the horizon */
	HorizonRecord record;
} BlockFields;

/* Zeroes after the fields leave room for new ones within this version. */
typedef union Block
{
	char bytes[BLOCK_BYTES];
	BlockFields fields;
} Block;

static pg_crc32c
block_crc(Block block)
{
	pg_crc32c crc;

	block.fields.crc = 0;
	INIT_CRC32C(crc);
	COMP_CRC32C(crc, block.bytes, sizeof(block));
	FIN_CRC32C(crc);
	return crc;
}

/*
 * A failed flush need not panic: every retry writes the whole block again.  We
 * close the file, because the status catches this error without an abort.
 */
static void
fail(int fd, const char *action, const char *path)
{
	int cause = errno;

	if (fd >= 0)
		CloseTransientFile(fd);
	errno = cause;
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not %s file \"%s\": %m", action, path),
			errdetail("No ID is issued until this file covers it."),
			errhint("Make sure that the data directory has free space and that the server may write the file, then try again."));
}

/* Unlike pg_fdatasync(), pg_fsync() gets through the disk's cache on macOS. */
static void
flush(int fd, const char *path)
{
	int result;

	pgstat_report_wait_start(wait_event(WAIT_FOR_HORIZON_FILE));
	result = pg_fsync(fd);
	pgstat_report_wait_end();
	if (result != 0)
		fail(fd, "fsync", path);
}

/*
 * Read the newest good block; a missing file gives a record of zeroes.  Returns
 * false if the file exists but has no good block.
 */
bool
horizon_file_read(HorizonFile *file, HorizonRecord *record)
{
	Block blocks[BLOCK_COUNT] = {0};
	int fd = OpenTransientFile(HORIZON_FILE, O_RDWR | PG_BINARY);
	bool found = false;

	*record = (HorizonRecord){0};
	if (fd < 0 && errno == ENOENT)
		return true;
	if (fd < 0)
		fail(fd, "open", HORIZON_FILE);
	if (read(fd, blocks, sizeof(blocks)) < 0)
		fail(fd, "read", HORIZON_FILE);

	/* What we have read may be a write that was never flushed. */
	flush(fd, HORIZON_FILE);
	CloseTransientFile(fd);

	for (int i = 0; i < BLOCK_COUNT; i++)
	{
		const BlockFields *fields = &blocks[i].fields;

		if (fields->magic != HORIZON_MAGIC ||
			!EQ_CRC32C(fields->crc, block_crc(blocks[i])))
			continue;
		if (fields->version != HORIZON_VERSION)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("file \"%s\" was written by a later release of snowflake",
						   HORIZON_FILE),
					errdetail("It has format version %u, but this release reads version %d.",
							  fields->version, HORIZON_VERSION),
					errhint("Install the later release again."));
		if (found && fields->generation <= file->generation)
			continue;

		found = true;
		file->generation = fields->generation;
		file->durable_block = i;
		*record = fields->record;
	}
	return found;
}

static void
write_block(int fd, const char *path, const Block *block, int number)
{
	ssize_t written;

	pgstat_report_wait_start(wait_event(WAIT_FOR_HORIZON_FILE));
	errno = ENOSPC; /* the likely cause of a short write, which sets none */
	written = pg_pwrite(fd, block, BLOCK_BYTES, (off_t) number * BLOCK_BYTES);
	pgstat_report_wait_end();
	if (written != BLOCK_BYTES)
		fail(fd, "write", path);
}

/* Write the record to both blocks of an open file, and close it. */
static void
write_record(int fd, const char *path, HorizonFile *file,
			 const HorizonRecord *record)
{
	Block block = {0};

	block.fields.magic = HORIZON_MAGIC;
	block.fields.version = HORIZON_VERSION;
	block.fields.generation = ++file->generation;
	block.fields.record = *record;
	block.fields.crc = block_crc(block);

	write_block(fd, path, &block, 1 - file->durable_block);
	flush(fd, path);
	file->durable_block = 1 - file->durable_block;
	write_block(fd, path, &block, 1 - file->durable_block);

	if (CloseTransientFile(fd) != 0)
		fail(-1, "close", path);
}

static void
write_in_place(int fd, HorizonFile *file, const HorizonRecord *record)
{
	Assert(!file->must_replace);
	write_record(fd, HORIZON_FILE, file, record);

	/* An earlier start may have created the file and got no further. */
	if (!file->durable_name)
	{
		pgstat_report_wait_start(wait_event(WAIT_FOR_HORIZON_FILE));
		fsync_fname_ext(".", true, false, ERROR);
		pgstat_report_wait_end();
	}
	file->durable_name = true;
}

/* A crash must not leave an empty file, which would count as damaged. */
static void
replace(HorizonFile *file, const HorizonRecord *record)
{
	int fd = OpenTransientFile(NEW_HORIZON_FILE,
							   O_RDWR | O_CREAT | O_TRUNC | PG_BINARY);

	if (fd < 0)
		fail(fd, "open", NEW_HORIZON_FILE);

	/* Should we fail, "file" would describe the new file and not the old. */
	file->must_replace = true;
	write_record(fd, NEW_HORIZON_FILE, file, record);

	pgstat_report_wait_start(wait_event(WAIT_FOR_HORIZON_FILE));
	durable_rename(NEW_HORIZON_FILE, HORIZON_FILE, ERROR);
	pgstat_report_wait_end();
	file->durable_name = true;
	file->must_replace = false;
}

/* Make a record durable, or raise an error. */
void
horizon_file_write(HorizonFile *file, const HorizonRecord *record)
{
	int fd = -1;

	file->failing = true;
	if (!file->must_replace)
	{
		fd = OpenTransientFile(HORIZON_FILE, O_RDWR | PG_BINARY);
		if (fd < 0 && errno != ENOENT)
			fail(fd, "open", HORIZON_FILE);
	}
	if (fd >= 0)
		write_in_place(fd, file, record);
	else
		replace(file, record);
	file->failing = false;
}

/*
 * The same, but only in place, and only if may_write() agrees once the file is
 * open.  Returns whether it did.
 */
bool
horizon_file_overwrite(HorizonFile *file, const HorizonRecord *record,
					   bool (*may_write)(void))
{
	int fd;
	bool agreed;

	file->failing = true;
	fd = OpenTransientFile(HORIZON_FILE, O_RDWR | PG_BINARY);
	if (fd < 0)
		fail(fd, "open", HORIZON_FILE);
	agreed = may_write();
	if (agreed)
		write_in_place(fd, file, record);
	else
		CloseTransientFile(fd);
	file->failing = false;
	return agreed;
}

/* Is there a sign that the next write would fail?  This needs no turn. */
bool
horizon_file_is_suspect(const HorizonFile *file)
{
	return file->failing ||
		   (access(HORIZON_FILE, W_OK) != 0 && errno != ENOENT);
}
