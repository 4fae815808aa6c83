/*
 * host_name.c
 *		Judging whether a host name's number was assigned on purpose.
 *
 * A generated name can end in digits by chance, and another server's name can
 * then end in the same ones.  We know such names only by their shape, so the
 * answer is good for a warning, and must never decide which number is taken.
 */
#include <stddef.h>
#include <string.h>

#include "core/ascii.h"
#include "core/host_name.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* Kubernetes draws random suffixes from the first, and hashes from the second. */
#define SUFFIX_ALPHABET "bcdfghjklmnpqrstvwxz2456789"
#define HASH_ALPHABET "456789bcdf"

/* DNS allows 63 characters, and Linux one more. */
#define MAX_LABEL 64

/* No shape that we know is told by more than its last four words. */
#define WORDS 4

/*
 * Split a name, less its domain, into lower-case words at its hyphens.  The
 * last word becomes words[0], the one before it words[1], and so on; those that
 * the name lacks are empty.  The words point into "label".
 */
static void
split_backwards(const char *name, char label[MAX_LABEL + 1],
				const char *words[WORDS])
{
	size_t length = strcspn(name, ".");

	if (length > MAX_LABEL)
	{
		name += length - MAX_LABEL;
		length = MAX_LABEL;
	}
	for (size_t i = 0; i < length; i++)
		label[i] = (char) (name[i] == '-' ? '\0' : ascii_lower(name[i]));
	label[length] = '\0';

	for (int i = 0; i < WORDS; i++)
	{
		while (length > 0 && label[length - 1] != '\0')
			length--;
		words[i] = label + length;
		if (length > 0)
			length--;
		else
			label += strlen(label);
	}
}

static bool
is_made_of(const char *word, const char *alphabet, size_t shortest,
		   size_t longest)
{
	size_t length = strlen(word);

	return length >= shortest && length <= longest &&
		   strspn(word, alphabet) == length;
}

/*
 * Could a person have written this word?  Abbreviations such as "pgdb2" have no
 * vowels either, and "dc01db02" is hexadecimal.
 */
static bool
has_abbreviation(const char *word)
{
	static const char *const abbreviations[] = {
		"db", "dc", "pg", "prd", "sql", "srv", "stg", "svr", "tst", NULL};

	for (int i = 0; abbreviations[i] != NULL; i++)
	{
		if (strstr(word, abbreviations[i]) != NULL)
			return true;
	}
	return false;
}

static bool
is_drawn_from(const char *word, const char *alphabet, size_t shortest,
			  size_t longest)
{
	return is_made_of(word, alphabet, shortest, longest) &&
		   !has_abbreviation(word);
}

/* 10.0.0.12, or four numbers with any prefix, as in ip-10-0-0-12. */
static bool
is_address(const char *name, const char *const words[WORDS])
{
	if (is_made_of(name, DIGITS ".", 7, 15) && strchr(name, '.') != NULL)
		return true;
	for (int i = 0; i < 3; i++)
	{
		if (!is_made_of(words[i], DIGITS, 1, 3))
			return false;
	}
	return is_made_of(words[3] + strcspn(words[3], DIGITS), DIGITS, 1, 3);
}

static bool
is_random(const char *const words[WORDS])
{
	/* A container's ID, an EC2 instance's, or the end of a UUID. */
	if (is_made_of(words[0], HEX_DIGITS, 12, MAX_LABEL) ||
		is_drawn_from(words[0], HEX_DIGITS, 8, 11))
		return true;

	/* A Deployment's pod: the hash of its template, then a suffix. */
	if (is_made_of(words[0], SUFFIX_ALPHABET, 5, 5) &&
		is_made_of(words[1], HASH_ALPHABET, 6, 10))
		return true;

	/* The pod of a DaemonSet or a Job has the suffix alone. */
	if (is_drawn_from(words[0], SUFFIX_ALPHABET, 5, 5) && words[1][0] != '\0')
		return true;

	/*
	 * Crunchy's operator gives each server a StatefulSet of its own, so every
	 * pod is called cluster-set-suffix-0, and only the suffix differs.
	 */
	return strcmp(words[0], "0") == 0 &&
		   is_drawn_from(words[1], SUFFIX_ALPHABET, 4, 4) &&
		   words[3][0] != '\0';
}

const char *
host_name_doubt(const char *name)
{
	char label[MAX_LABEL + 1];
	const char *words[WORDS];

	split_backwards(name, label, words);
	if (is_address(name, words))
		return "like an address";
	return is_random(words) ? "random" : NULL;
}
