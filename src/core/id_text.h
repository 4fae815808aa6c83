/*
 * id_text.h
 *		IDs as text, read as unsigned numbers.
 */
#ifndef SNOWFLAKE_ID_TEXT_H
#define SNOWFLAKE_ID_TEXT_H

#include <stdint.h>

/* Room for an ID in any format. */
#define ID_TEXT_SIZE 21

typedef enum IdFormat
{
	FORMAT_BASE62,
	FORMAT_BASE32,
	FORMAT_HEX,
	FORMAT_DECIMAL,
	FORMAT_UNKNOWN
} IdFormat;

typedef enum IdTextResult
{
	ID_TEXT_OK,
	ID_TEXT_EMPTY,
	ID_TEXT_BAD_CHARACTER,
	ID_TEXT_OVERFLOW
} IdTextResult;

extern IdFormat id_format_named(const char *name);
extern const char *id_format_name(IdFormat format);
extern void id_to_text(uint64_t id, IdFormat format, char text[ID_TEXT_SIZE]);
extern IdTextResult id_from_text(const char *text, IdFormat format,
								 uint64_t *id, const char **bad_character);

#endif
