/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtraceevent plugins, loaded into one handle. Plugins and their options are global to the
 * process: these calls hold tc_tep_lock(), as should whoever runs their handlers.
 */
#pragma once

#include "base/buf.h"
#include "schema/tep.h"

struct tc_plugins;

/* Zeroed loads every plugin, with its default options. */
struct tc_plugin_options {
	bool local_only; /* -L: only those of the user */
	const struct tc_strings *settings; /* -O: "[plugin:]name[=value]"; may be NULL */
	const struct tc_context *ctx;
};

/*
 * Call it before adding events to `tep`, which must outlive the result. `options` may be NULL. A
 * plugin that fails to load is a warning.
 */
struct tc_error *tc_plugins_load(struct tep_handle *tep, const struct tc_plugin_options *options,
				 struct tc_plugins **out);
void tc_plugins_free(struct tc_plugins *plugins);
TC_DEFINE_AUTO(tc_plugins, tc_plugins_free)

/* False in a static program, which loads none, and has the twins stand in for the stock ones. */
bool tc_plugins_can_load(void);

/* Appends the path of each, in the order of loading. */
struct tc_error *tc_plugins_paths(const struct tc_plugins *plugins, struct tc_strings *out);
/* "kmem" if `handler` is in the system's own plugin_kmem.so, NULL if in no plugin of the system. */
const char *tc_plugins_stock_name(const struct tc_plugins *plugins, tep_event_handler_func handler);

/* These two cover the loaded plugins and the built-in handlers. */
struct tc_error *tc_plugins_describe_options(struct tc_buf *out);
/* Warns of each setting that names no option, or gives a switch an unknown value. */
struct tc_error *tc_plugins_check_settings(const struct tc_strings *settings,
					   const struct tc_context *ctx);

/* The value that `settings` (which may be NULL) give to an on-or-off option. */
bool tc_plugin_switch(const struct tc_strings *settings, const char *plugin, const char *name,
		      bool initial);
/* Whether any of the settings is for this option. */
bool tc_plugin_is_set(const struct tc_strings *settings, const char *plugin, const char *name);
