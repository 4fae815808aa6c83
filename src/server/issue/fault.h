/*
 * fault.h
 *		Telling the user about the clock, and about a layout that it does not suit.
 */
#ifndef SNOWFLAKE_FAULT_H
#define SNOWFLAKE_FAULT_H

#include "core/generator.h"

extern void fault_report_change(ClockState old_fault, ClockState new_fault,
								Reading reading, int64 now_us);
extern void fault_check_epoch(const Layout *layout);
extern void fault_refuse(const Decision *decision, const Layout *layout,
						 Reading reading);

#endif
