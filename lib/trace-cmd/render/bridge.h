/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plugins' handlers and print helpers through libtraceevent, for one file. One thread only. */
#pragma once

#include "render/plugins.h"
#include "stream/stream.h"

struct tc_bridge;

/* How libtraceevent would print one event type. */
struct tc_bridged {
	struct tep_event *event; /* NULL if it cannot be trusted with this format */
	bool has_handler;
	const char *stock_plugin; /* the handler's, if it is one of the system's plugins */
	bool has_format; /* it parsed the print format, with any helpers that it calls */
};

/* Loads the plugins. */
struct tc_error *tc_bridge_new(struct tc_file *file, const struct tc_plugin_options *options,
			       struct tc_bridge **out);
void tc_bridge_free(struct tc_bridge *bridge);

struct tc_error *tc_bridge_find(struct tc_bridge *bridge, const struct tc_event *event,
				struct tc_bridged *out);

/* Appends the handler's text. Returns whether the event's own format should follow it. */
bool tc_bridge_run_handler(struct tc_bridge *bridge, struct tep_event *event,
			   const struct tc_row *row, struct tc_buf *out);
/* Appends the text of the event's own format. */
void tc_bridge_run_format(struct tc_bridge *bridge, struct tep_event *event,
			  const struct tc_row *row, struct tc_buf *out);

/*
 * Handlers may both learn task names and ask for them. The first call gives NULL if none has learnt
 * it. The second borrows `name` for the life of the bridge.
 */
const char *tc_bridge_task_name(struct tc_bridge *bridge, int32_t pid);
void tc_bridge_name_task(struct tc_bridge *bridge, int32_t pid, const char *name);
