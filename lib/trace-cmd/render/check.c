/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/check.h"

#include "render/bridge.h"
#include "render/printer.h"

TC_DEFINE_AUTO(tc_bridge, tc_bridge_free)

/* Sets `fault` to why the event cannot be printed, if it cannot. */
static struct tc_error *check_event(struct tc_schema *schema, size_t index,
				    struct tc_bridge *bridge, struct tc_error **fault)
{
	const struct tc_event *event = tc_schema_event_at(schema, index);
	TC_AUTO(tc_printer) *printer = NULL;
	struct tc_bridged bridged;

	*fault = event ? tc_printer_compile(schema, event, &printer) :
			 tc_schema_event_error(schema, index);
	if (*fault && (*fault)->code == TC_ENOMEM)
		return TC_TAKE(*fault);
	if (!*fault || !event || !bridge)
		return NULL;
	TC_TRY(tc_bridge_find(bridge, event, &bridged));
	if (bridged.has_handler || (bridged.has_format && (*fault)->code == TC_EUNSUPPORTED))
		tc_error_free(TC_TAKE(*fault));
	return NULL;
}

struct tc_error *tc_check_formats(struct tc_file *file, const struct tc_plugin_options *plugins,
				  struct tc_strings *faults)
{
	TC_AUTO(tc_bridge) *bridge = NULL;
	struct tc_schema *schema = tc_file_schema(file);

	if (plugins)
		TC_TRY(tc_bridge_new(file, plugins, &bridge));
	for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
		TC_AUTO(tc_error) *fault = NULL;
		TC_AUTO_FREE char *line = NULL;
		const char *system, *name;

		TC_TRY(check_event(schema, i, bridge, &fault));
		if (!fault)
			continue;
		tc_schema_event_names(schema, i, &system, &name);
		line = tc_format("%s:%s: %s", system, *name ? name : "?", fault->text);
		TC_TRY_ALLOC(line && tc_strings_add(faults, line));
	}
	return NULL;
}
