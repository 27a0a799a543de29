/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * kshark-entries [-q] FILE: prints what libkshark loads from each buffer, with some of the texts.
 * With -q it only loads.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <libkshark-tepdata.h>
#include <libkshark.h>

int main(int argc, char **argv)
{
	struct kshark_context *context = NULL;
	struct kshark_entry **entries = NULL;
	ssize_t count;
	int stream;

	if (argc < 2 || !kshark_instance(&context) ||
	    (stream = kshark_open(context, argv[argc - 1])) < 0)
		return 1;
	kshark_tep_init_all_buffers(context, stream);
	count = kshark_load_all_entries(context, &entries);
	for (ssize_t i = 0; argc == 2 && i < count; i++) {
		const struct kshark_entry *entry = entries[i];
		char *text = i % 7 ? NULL : kshark_dump_entry(entry);

		printf("%d %" PRId64 " %d %d %d %" PRId64 " %s\n", entry->stream_id, entry->ts,
		       entry->cpu, entry->pid, entry->event_id, entry->offset, text ? text : "");
		free(text);
		free(entries[i]);
	}
	free(entries);
	kshark_close_all(context);
	kshark_free(context);
	return count <= 0;
}
