/*
 * ascii.h
 *		Character classes that, unlike those of ctype.h, ignore the locale.
 */
#ifndef SNOWFLAKE_ASCII_H
#define SNOWFLAKE_ASCII_H

#include <stdbool.h>

static inline int
ascii_lower(int c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool
ascii_is_letter(int c)
{
	return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool
ascii_is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool
ascii_is_space(int c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* What people put between words, and leave around them. */
static inline bool
ascii_is_separator(int c)
{
	return ascii_is_space(c) || c == ',';
}

/* Is the text this lower-case name, but for case, separators, "-" and "_"? */
static inline bool
ascii_spells(const char *text, const char *end, const char *name)
{
	for (;; text++, name++)
	{
		while (text < end &&
			   (ascii_is_separator(*text) || *text == '-' || *text == '_'))
			text++;
		if (*name == '_')
			name++;
		if (text == end || *name == '\0')
			return text == end && *name == '\0';
		if (ascii_lower(*text) != *name)
			return false;
	}
}

#endif
