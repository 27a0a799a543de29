/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The gate to libtraceevent. It is given only formats that are known not to crash it; any other
 * event gets a print format that shows its fields. Nothing is printed. libtraceevent keeps global
 * state: these calls exclude each other, but the caller must keep its own use to one thread.
 */
#pragma once

#include <event-parse.h>

#include "schema/schema.h"

/*
 * A handle with the byte order and sizes, and no events. It finds symbols through the schema,
 * which must outlive it unless TC_TEP_SYMBOLS is filled in. Free it with tep_free(). Load plugins
 * before adding events, so that formats can call their helpers.
 */
struct tc_error *tc_tep_new(struct tc_schema *schema, struct tep_handle **out);
TC_DEFINE_AUTO(tep_handle, tep_free)

/* Adds one event, unless it is there already. `out` may be NULL, and is the handle's. */
struct tc_error *tc_tep_add_event(struct tep_handle *tep, const struct tc_event *event,
				  struct tep_event **out);

enum tc_tep_content {
	TC_TEP_EVENTS = 1 << 0, /* all whose fields can be parsed */
	TC_TEP_SYMBOLS = 1 << 1,
	TC_TEP_PRINTK = 1 << 2,
	TC_TEP_TASKS = 1 << 3,
	TC_TEP_ALL = (1 << 4) - 1,
};

/* Copies parts of the schema into the handle. Ask for each once. */
struct tc_error *tc_tep_fill(struct tep_handle *tep, struct tc_schema *schema,
			     unsigned int contents);

/*
 * Whether the handle would print `event` by its print format. False if it would show the fields
 * instead, as it does when no plugin defines a function that the format calls.
 */
bool tc_tep_can_print(const struct tep_event *event);

/* The lock that the calls above take, for other uses of libtraceevent's globals. Recursive. */
void tc_tep_lock(void);
void tc_tep_unlock(void);
