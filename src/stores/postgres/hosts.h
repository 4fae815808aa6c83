/*
 * hosts.h
 *		Taking a connection string apart, into one for each address.
 */
#ifndef SNOWFLAKE_HOSTS_H
#define SNOWFLAKE_HOSTS_H

#include "nodes/pg_list.h"

typedef struct Hosts
{
	long timeout_s; /* connect_timeout; zero if it is not given */

	/* The rest is private. */
	char *options;	 /* the string, in the form of keywords and values */
	List *names;	 /* the elements of host, */
	List *numbers;	 /* of hostaddr, */
	List *ports;	 /* and of port; NIL if the option is empty */
	int count;		 /* how many hosts they list */
	int begun;		 /* how many of those we have looked up */
	List *addresses; /* those of the last one that are still to be tried */
} Hosts;

extern char *hosts_parse(const char *conninfo, Hosts *hosts);
extern char *hosts_next(Hosts *hosts);

#endif
