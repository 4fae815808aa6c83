/*
 * presets.h
 *		The layouts of other systems, by name.
 */
#ifndef SNOWFLAKE_PRESETS_H
#define SNOWFLAKE_PRESETS_H

typedef struct Preset
{
	const char *name;
	const char *specification;
} Preset;

/* Ends with a null name. */
extern const Preset presets[];

#endif
