/*
 * id_text.c
 *		IDs as text, read as unsigned numbers.
 *
 * The formats of fixed width sort bytewise as the IDs do.
 */
#include "core/id_text.h"

#include <string.h>

#include "core/ascii.h"

typedef struct Alphabet
{
	const char *name;
	const char *digits;
	unsigned base;
	int width; /* shorter text is padded to this with zeroes */
} Alphabet;

static const Alphabet alphabets[] = {
	[FORMAT_BASE62] =
		{"base62",
		 "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 62,
		 11},
	[FORMAT_BASE32] = {"base32", "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 32, 13},
	[FORMAT_HEX] = {"hex", "0123456789abcdef", 16, 16},
	[FORMAT_DECIMAL] = {"decimal", "0123456789", 10, 1},
};

IdFormat
id_format_named(const char *name)
{
	int format = 0;

	while (format < FORMAT_UNKNOWN &&
		   !ascii_spells(name, name + strlen(name), alphabets[format].name))
		format++;
	return (IdFormat) format;
}

const char *
id_format_name(IdFormat format)
{
	return alphabets[format].name;
}

void
id_to_text(uint64_t id, IdFormat format, char text[ID_TEXT_SIZE])
{
	const Alphabet *alphabet = &alphabets[format];
	char digits[ID_TEXT_SIZE];
	char *first = &digits[ID_TEXT_SIZE - 1];

	*first = '\0';
	for (int length = 0; length < alphabet->width || id > 0; length++)
	{
		*--first = alphabet->digits[id % alphabet->base];
		id /= alphabet->base;
	}
	memcpy(text, first, &digits[ID_TEXT_SIZE] - first);
}

/* A character's value as a digit, or -1. */
static int
digit_value(int c, IdFormat format)
{
	const Alphabet *alphabet = &alphabets[format];

	/* Crockford's alphabet leaves out the letters that look like 0 and 1. */
	if (format == FORMAT_BASE32 && ascii_lower(c) == 'o')
		return 0;
	if (format == FORMAT_BASE32 &&
		(ascii_lower(c) == 'i' || ascii_lower(c) == 'l'))
		return 1;

	for (int value = 0; value < (int) alphabet->base; value++)
		if (format == FORMAT_BASE62 ?
				alphabet->digits[value] == c :
				ascii_lower(alphabet->digits[value]) == ascii_lower(c))
			return value;
	return -1;
}

/* Read an ID, padded or not.  On ID_TEXT_BAD_CHARACTER, points to it. */
IdTextResult
id_from_text(const char *text, IdFormat format, uint64_t *id,
			 const char **bad_character)
{
	unsigned base = alphabets[format].base;
	IdTextResult result = ID_TEXT_EMPTY;

	while (ascii_is_separator(*text))
		text++;
	if (format == FORMAT_HEX && text[0] == '0' && ascii_lower(text[1]) == 'x')
		text += 2;

	for (*id = 0; *text != '\0'; text++)
	{
		int digit = digit_value(*text, format);

		if (ascii_is_separator(*text) ||
			(format == FORMAT_BASE32 && *text == '-'))
			continue;
		*bad_character = text;
		if (digit < 0)
			return ID_TEXT_BAD_CHARACTER;
		if (*id > (UINT64_MAX - digit) / base)
			return ID_TEXT_OVERFLOW;
		*id = *id * base + digit;
		result = ID_TEXT_OK;
	}
	return result;
}
