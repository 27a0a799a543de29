/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The PROCMAPS option: "PID COUNT PROGRAM", then "START END FILE" for each named mapping. */
#include <limits.h>

#include "kernel/metadata.h"
#include "kernel/tracefs.h"

/* The lines of /proc/PID/maps are "START-END RIGHTS OFFSET DEVICE INODE FILE". */
static size_t spell_mappings(const struct tc_strings *lines, struct tc_buf *out)
{
	size_t count = 0;

	for (size_t i = 0; i < lines->count; i++) {
		char *at;
		unsigned long long start = strtoull(lines->items[i], &at, 16);
		unsigned long long end = *at ? strtoull(at + 1, &at, 16) : 0;

		for (int skipped = 0; skipped < 4; skipped++) {
			at += strspn(at, " ");
			at += strcspn(at, " ");
		}
		at += strspn(at, " ");
		if (*at)
			tc_buf_printf(out, "%llx %llx %s\n", start, end, at);
		count += !!*at;
	}
	return count;
}

static void remove_earlier(struct tc_meta *meta, int32_t pid)
{
	for (size_t i = 0; i < meta->nr_options; i++) {
		struct tc_option *option = &meta->options[i];

		/* An id that nothing else has picks this one option out for removal. */
		if (option->id == TC_OPTION_PROCMAPS &&
		    strtol(option->payload.data, NULL, 16) == pid)
			option->id = TC_OPTION_DONE;
	}
	tc_meta_remove_options(meta, TC_OPTION_DONE);
}

struct tc_error *tc_metadata_add_process_map(struct tc_meta *meta, int32_t pid)
{
	char path[64], program[PATH_MAX] = "";
	TC_AUTO_STRINGS lines = { 0 };
	TC_AUTO_BUF mappings = { 0 };
	TC_AUTO_FREE char *text = NULL;
	size_t count;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (readlink(path, program, sizeof(program) - 1) < 0)
		return NULL;
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	TC_TRY(tc_tracefs_read_lines("", path, &lines));
	count = spell_mappings(&lines, &mappings);
	if (!count)
		return NULL;
	text = tc_format("%x %zx %s\n%s", pid, count, program, tc_buf_str(&mappings));
	TC_TRY_ALLOC(text && !mappings.failed);
	remove_earlier(meta, pid);
	return tc_meta_add_text_option(meta, TC_OPTION_PROCMAPS, text);
}
