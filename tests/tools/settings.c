/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Prints every setting of ftrace as PATH=VALUE, with \n for a new line. It leaves out an event's
 * filter and triggers if it has none. With -q it looks only at events that are in use. For guests.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

#include "base/io.h"

#define SETTINGS                                                                                   \
	"@(buffer_percent|buffer_size_kb|buffer_subbuf_size_kb|current_tracer|dynamic_events|"     \
	"max_graph_depth|saved_cmdlines_size|set_*|trace_clock|tracing_*|stack_trace_filter)"

static void show(const char *folder, const char *name, const char *usual)
{
	TC_AUTO_BUF text = { 0 };
	char path[PATH_MAX], *rest;
	bool first = true;

	snprintf(path, sizeof(path), "%s%s", folder, name);
	tc_error_free(tc_read_file(path, &text));
	tc_buf_str(&text);
	if (usual && (!text.len || tc_starts_with(text.data, usual)))
		return;
	printf("%s=", path);
	rest = text.data;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (!*line || *line == '#' || tc_streq(line, "no pid"))
			continue;
		printf("%s%s", first ? "" : "\\n", line);
		first = false;
	}
	putchar('\n');
}

static void list(const char *folder, const char *name, struct tc_strings *names)
{
	TC_AUTO_FREE char *path = tc_format("%s%s", folder, name);
	DIR *dir = path ? opendir(path) : NULL;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (*entry->d_name != '.')
			tc_strings_add(names, entry->d_name);
	}
	if (dir)
		closedir(dir);
	tc_strings_sort(names);
}

static void show_events(const char *folder, bool quick)
{
	TC_AUTO_FREE char *path = quick ? tc_format("%sset_event", folder) :
					  strdup("available_events");
	TC_AUTO_STRINGS events = { 0 };
	TC_AUTO_BUF text = { 0 };
	char event[PATH_MAX];

	tc_error_free(tc_read_file(path, &text));
	tc_strings_split(&events, tc_buf_str(&text), "\n");
	for (size_t i = 0; i < events.count; i++) {
		*strchrnul(events.items[i], ':') = '/';
		snprintf(event, sizeof(event), "%sevents/%s/", folder, events.items[i]);
		show(event, "filter", "none");
		show(event, "trigger", "# Available");
		if (quick)
			show(event, "enable", "1");
	}
}

static void show_buffer(const char *folder, bool quick)
{
	TC_AUTO_FREE char *options = tc_format("%soptions/", folder);
	TC_AUTO_STRINGS names = { 0 };

	list(folder, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		if (!fnmatch(SETTINGS, names.items[i], FNM_EXTMATCH))
			show(folder, names.items[i], NULL);
	}
	tc_strings_free(&names);
	list(folder, "options", &names);
	for (size_t i = 0; i < names.count; i++)
		show(options, names.items[i], NULL);
	show_events(folder, quick);
}

int main(int argc, char **argv)
{
	bool quick = argc > 1 && tc_streq(argv[1], "-q");
	const char *root = getenv("T");
	TC_AUTO_STRINGS instances = { 0 };

	if (!root || chdir(root) < 0) {
		fputs("settings: $T must be the folder of tracefs\n", stderr);
		return 1;
	}
	show_buffer("./", quick);
	show("/proc/sys/kernel/", "ftrace_enabled", NULL);
	show("/proc/sys/kernel/", "kptr_restrict", NULL);
	list("", "instances", &instances);
	for (size_t i = 0; i < instances.count; i++) {
		TC_AUTO_FREE char *folder = tc_format("./instances/%s/", instances.items[i]);

		show_buffer(folder, quick);
	}
	return 0;
}
