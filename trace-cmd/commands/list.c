/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/regexp.h"
#include "cli/cat.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "codec/codec.h"
#include "kernel/clock.h"
#include "kernel/events.h"
#include "kernel/functions.h"
#include "kernel/presets.h"
#include "kernel/tracefs.h"
#include "render/arguments.h"
#include "render/plugins.h"
#include "symbols/find-program.h"
#include "symbols/sites.h"

struct list_args {
	const char *events, *functions; /* regular expressions; "" for all */
	const char *usdt;
	const char **awaiting; /* the one that the next operand is for */
	bool formats, full, filters, triggers, prototypes;
	bool systems, tracers, options, plugins, plugin_options, instances, clocks, codecs, presets;
};

static struct tc_error *want_events(void *context, const char *pattern)
{
	struct list_args *args = context;

	if (args->events && *args->events)
		cli_warn("-e: given again, so '%s' is dropped", args->events);
	args->events = pattern ? pattern : "";
	args->awaiting = pattern ? NULL : &args->events;
	return NULL;
}

static struct tc_error *want_functions(void *context, const char *pattern)
{
	struct list_args *args = context;

	if (args->functions && *args->functions)
		cli_warn("-f: given again, so '%s' is dropped", args->functions);
	args->functions = pattern ? pattern : "";
	args->awaiting = pattern ? NULL : &args->functions;
	return NULL;
}

static struct tc_error *take_pattern(void *context, const char *pattern)
{
	struct list_args *args = context;

	if (!args->awaiting)
		return tc_error_new(TC_EUSAGE, "'%s' must follow -e or -f", pattern);
	*TC_TAKE(args->awaiting) = pattern;
	return NULL;
}

/* Keeps the lines that match, or whose part after a colon does. */
static struct tc_error *search(const char *pattern, const struct tc_strings *lines,
			       struct tc_strings *out)
{
	bool added = true;
	regex_t regex;
	struct tc_regex_fault fault = tc_regex_compile(&regex, pattern, REG_ICASE);

	if (*fault.why)
		return tc_error_new(TC_EUSAGE, "'%s' is not a valid regular expression: %s",
				    pattern, fault.why);
	for (size_t i = 0; added && i < lines->count; i++) {
		const char *line = lines->items[i], *colon = strchr(line, ':');

		if (!*pattern || !regexec(&regex, line, 0, NULL, 0) ||
		    (colon && !regexec(&regex, colon + 1, 0, NULL, 0)))
			added = tc_strings_add(out, line);
	}
	regfree(&regex);
	return added ? NULL : tc_error_nomem();
}

static void add_lines(struct tc_buf *out, const char *indent, const struct tc_strings *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		tc_buf_printf(out, "%s%s\n", indent, lines->items[i]);
}

static struct tc_error *add_format(struct tc_buf *out, const char *event, bool full)
{
	TC_AUTO_BUF text = { 0 };
	const char *print_fmt;

	TC_TRY(tc_tracefs_read("", tc_event_file(event, "format").text, &text));
	print_fmt = full ? NULL : strstr(tc_buf_str(&text), "\nprint fmt:");
	tc_buf_printf(out, "system: %.*s\n", (int)strcspn(event, ":"), event);
	tc_buf_add(out, text.data, print_fmt ? (size_t)(print_fmt + 1 - text.data) : text.len);
	return NULL;
}

static struct tc_error *add_event(struct tc_buf *out, const struct list_args *args,
				  const char *event)
{
	if (args->formats)
		TC_TRY(add_format(out, event, args->full));
	else
		tc_buf_printf(out, "%s\n", event);
	if (args->triggers)
		TC_TRY(tc_tracefs_read("", tc_event_file(event, "trigger").text, out));
	if (args->filters)
		TC_TRY(tc_tracefs_read("", tc_event_file(event, "filter").text, out));
	if (args->triggers || args->filters)
		tc_buf_putc(out, '\n');
	return NULL;
}

static struct tc_error *add_events(struct tc_buf *out, const struct list_args *args)
{
	TC_AUTO_STRINGS all = { 0 };
	TC_AUTO_STRINGS found = { 0 };

	TC_TRY(tc_tracefs_read_lines("", "available_events", &all));
	TC_TRY(search(args->events, &all, &found));
	for (size_t i = 0; i < found.count; i++)
		TC_TRY(add_event(out, args, found.items[i]));
	return NULL;
}

static struct tc_error *add_functions(struct tc_buf *out, const struct list_args *args)
{
	__attribute__((cleanup(tc_functions_free))) struct tc_functions all = { 0 };
	TC_AUTO_STRINGS found = { 0 };
	TC_AUTO(tc_btf) *btf = NULL;
	TC_AUTO_BUF types = { 0 };

	if (args->prototypes) {
		TC_TRY(tc_tracefs_read("", "/sys/kernel/btf/vmlinux", &types));
		TC_TRY(tc_btf_new((struct tc_blob){ types.data, types.len }, &btf));
	}
	TC_TRY(tc_functions_load(&all));
	TC_TRY(search(args->functions, &all.lines, &found));
	for (size_t i = 0; i < found.count; i++) {
		const char *line = found.items[i];
		size_t length = strcspn(line, " ");
		uint32_t function = tc_btf_function(btf, line, length);

		tc_buf_add(out, line, length);
		if (function)
			tc_btf_print_parameters(btf, function, out);
		tc_buf_printf(out, "%s\n", line + length);
	}
	return NULL;
}

static struct tc_error *add_plugins(struct tc_buf *out, const struct list_args *args)
{
	TC_AUTO(tep_handle) *tep = tep_alloc();
	TC_AUTO(tc_plugins) *plugins = NULL;
	TC_AUTO_STRINGS paths = { 0 };

	TC_TRY_ALLOC(tep);
	TC_TRY(tc_plugins_load(tep, &(struct tc_plugin_options){ .ctx = &cli_context }, &plugins));
	if (args->plugins)
		TC_TRY(tc_plugins_paths(plugins, &paths));
	add_lines(out, "  ", &paths);
	return args->plugin_options ? tc_plugins_describe_options(out) : NULL;
}

static struct tc_error *add_names(struct tc_buf *out,
				  struct tc_error *(*list)(struct tc_strings *names),
				  const char *if_none)
{
	TC_AUTO_STRINGS names = { 0 };

	TC_TRY(list(&names));
	add_lines(out, "", &names);
	tc_buf_puts(out, names.count ? "" : if_none);
	return NULL;
}

static struct tc_error *add_systems(struct tc_buf *out)
{
	TC_TRY(add_names(out, tc_events_systems, ""));
	tc_buf_putc(out, '\n');
	return NULL;
}

static struct tc_error *list_options(struct tc_strings *names)
{
	return tc_tracefs_options("", names);
}

static struct tc_error *add_clocks(struct tc_buf *out)
{
	TC_AUTO_FREE char *clocks = NULL;
	struct tc_tsc_scale scale;
	TC_AUTO(tc_error) *no_scale = tc_clock_tsc_scale(&scale);

	TC_TRY(tc_tracefs_read_text("", "trace_clock", &clocks));
	tc_buf_printf(out, "%s%s\n", clocks,
		      !no_scale && strstr(clocks, TC_CLOCK_TSC) ? " " TC_CLOCK_TSC2NSEC : "");
	return NULL;
}

static void add_codecs(struct tc_buf *out)
{
	tc_buf_puts(out, "Supported compression algorithms:\n");
	for (enum tc_codec codec = TC_CODEC_ZSTD; codec <= TC_CODEC_ZLIB; codec++)
		tc_buf_printf(out, "\t%s, %s\n", tc_codec_name(codec), tc_codec_version(codec));
}

static struct tc_error *add_presets(struct tc_buf *out)
{
	size_t count;
	const struct tc_preset *presets = tc_presets(&count);

	for (size_t i = 0; i < count; i++) {
		TC_AUTO_STRINGS events = { 0 };

		TC_TRY_ALLOC(tc_strings_split(&events, presets[i].events, " ?"));
		tc_buf_printf(out, "%s: %s\n", presets[i].name, presets[i].question);
		add_lines(out, "    ", &events);
	}
	return NULL;
}

static struct tc_error *add_usdt(struct tc_buf *out, const char *name)
{
	TC_AUTO_STRINGS lines = { 0 };
	TC_AUTO_FREE char *path = NULL;

	TC_TRY(tc_find_program(name, &path));
	TC_TRY(tc_usdt_list(path, &lines));
	if (!lines.count)
		cli_warn("%s has no USDT probes", path);
	add_lines(out, "", &lines);
	return NULL;
}

static struct tc_error *add_overview(struct tc_buf *out)
{
	tc_buf_puts(out, "event systems:\n");
	TC_TRY(add_systems(out));
	tc_buf_puts(out, "events:\n");
	TC_TRY(tc_tracefs_read("", "available_events", out));
	tc_buf_puts(out, "\ntracers:\n");
	TC_TRY(tc_tracefs_read("", "available_tracers", out));
	tc_buf_puts(out, "\noptions:\n");
	TC_TRY(add_names(out, list_options, ""));
	add_codecs(out);
	return NULL;
}

static struct tc_error *add_chosen(struct tc_buf *out, const struct list_args *args)
{
	if (args->events)
		TC_TRY(add_events(out, args));
	if (args->tracers)
		TC_TRY(tc_tracefs_read("", "available_tracers", out));
	if (args->options)
		TC_TRY(add_names(out, list_options, ""));
	if (args->plugins || args->plugin_options)
		TC_TRY(add_plugins(out, args));
	if (args->functions)
		TC_TRY(add_functions(out, args));
	if (args->instances)
		TC_TRY(add_names(out, tc_tracefs_instances, "No buffer instances defined\n"));
	if (args->clocks)
		TC_TRY(add_clocks(out));
	if (args->systems)
		TC_TRY(add_systems(out));
	if (args->codecs)
		add_codecs(out);
	if (args->usdt)
		TC_TRY(add_usdt(out, args->usdt));
	return args->presets ? add_presets(out) : NULL;
}

static struct tc_error *list_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct list_args *args = context;
	TC_AUTO_BUF text = { 0 };

	args->formats |= args->full;
	if (!args->events && (args->formats || args->filters || args->triggers))
		return tc_error_new(TC_EUSAGE, "-F, --full, -l and -R need -e");
	if (!args->functions && args->prototypes)
		return tc_error_new(TC_EUSAGE, "--proto needs -f");
	if (args->events || args->functions || args->systems || args->tracers || args->options ||
	    args->plugins || args->plugin_options || args->instances || args->clocks ||
	    args->codecs || args->usdt || args->presets)
		TC_TRY(add_chosen(&text, args));
	else
		TC_TRY(add_overview(&text));
	TC_TRY(tc_buf_error(&text));
	return cat_text(text.data, text.len);
}

static const struct cli_option list_option_rows[] = {
	CLI_CALL(want_events, 'e', NULL, "[EVENT]", "the events, or those that match a regex"),
	CLI_FLAG(struct list_args, formats, 'F', NULL, "with -e, their fields"),
	CLI_FLAG(struct list_args, full, 0, "full", "with -e, their fields and print formats"),
	CLI_FLAG(struct list_args, filters, 'l', NULL, "with -e, their filters"),
	CLI_FLAG(struct list_args, triggers, 'R', NULL, "with -e, their triggers"),
	CLI_FLAG(struct list_args, systems, 's', NULL, "the event systems"),
	CLI_FLAG(struct list_args, presets, 0, "presets", "the presets of record --preset"),
	CLI_FLAG(struct list_args, tracers, 't', NULL, "the tracers"),
	CLI_FLAG(struct list_args, tracers, 'p', NULL, "the same as -t"),
	CLI_CALL(want_functions, 'f', NULL, "[FUNCTION]",
		 "the functions, or those that match a regex"),
	CLI_FLAG(struct list_args, prototypes, 0, "proto", "with -f, their parameters"),
	CLI_STR(struct list_args, usdt, 0, "usdt", "FILE",
		"the USDT probes of a program or library"),
	CLI_FLAG(struct list_args, options, 'o', NULL, "ftrace's options"),
	CLI_FLAG(struct list_args, instances, 'B', NULL, "the instances"),
	CLI_FLAG(struct list_args, clocks, 'C', NULL,
		 "the clocks, with the present one in brackets"),
	CLI_FLAG(struct list_args, codecs, 'c', NULL, "the kinds of compression"),
	CLI_FLAG(struct list_args, plugins, 'P', NULL, "the plugins that report loads"),
	CLI_FLAG(struct list_args, plugin_options, 'O', NULL, "their options"),
	CLI_END
};

CLI_COMMAND(cmd_list) = {
	.name = "list",
	.summary = "list the events, tracers, functions and options that there are",
	.operands = "[REGEX]",
	.group = CLI_GROUP_RECORD,
	.options = list_option_rows,
	.operand = take_pattern,
	.args_size = sizeof(struct list_args),
	.run = list_run,
};
