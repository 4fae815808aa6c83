/*
 * survey.h
 *		Inheriting every database's copy of the horizon, on a new timeline.
 */
#ifndef SNOWFLAKE_HORIZON_SURVEY_H
#define SNOWFLAKE_HORIZON_SURVEY_H

#include "core/generator.h"

/* For the first, the horizon file must have been loaded. */
extern void survey_databases(const Policy *policy);
extern const char *survey_problem(const Policy *policy);
extern void survey_start_again(void);

#endif
