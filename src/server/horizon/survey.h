/*
 * survey.h
 *		Inheriting every database's copy of the horizon, on a new timeline.
 */
#ifndef SNOWFLAKE_HORIZON_SURVEY_H
#define SNOWFLAKE_HORIZON_SURVEY_H

/* The horizon file must have been loaded. */
extern void survey_databases(void);

#endif
