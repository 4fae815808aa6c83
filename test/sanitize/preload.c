/*
 * preload.c
 *		Lets ASan see the bounds of what the extension takes from palloc.
 *
 * tools/sanitize links the extension with --wrap, and preloads this file into
 * the server.
 */
#include "postgres.h"

/* Enough that the chunk gets a block of its own, straight from malloc. */
#define GUARD_BYTES 8200

/* NOLINTBEGIN: the linker and ASan choose these names */
extern void __asan_poison_memory_region(const volatile void *start,
										size_t size);

void *
__wrap_palloc(Size size)
{
	char *chunk = palloc(size + GUARD_BYTES);

	__asan_poison_memory_region(chunk + size, GUARD_BYTES);
	return chunk;
}

void *
__wrap_palloc0(Size size)
{
	return memset(__wrap_palloc(size), 0, size);
}
/* NOLINTEND */
