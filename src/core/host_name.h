/*
 * host_name.h
 *		Judging whether a host name's number was assigned on purpose.
 */
#ifndef SNOWFLAKE_HOST_NAME_H
#define SNOWFLAKE_HOST_NAME_H

/*
 * The words that complete "The host name looks ...", which are "random" or
 * "like an address", or NULL if the name gives no cause for doubt.  The name
 * may have a domain.  Whether it ends in a number at all is not checked.
 */
extern const char *host_name_doubt(const char *name);

#endif
