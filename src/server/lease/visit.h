/*
 * visit.h
 *		Loading the module for the registry's store, and opening it.
 */
#ifndef SNOWFLAKE_VISIT_H
#define SNOWFLAKE_VISIT_H

#include "server/store.h"

extern const char *visit_begin(bool during_shutdown, const Store **store);
extern void visit_end(const Store *store);

#endif
