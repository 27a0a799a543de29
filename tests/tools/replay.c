/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Sends a file to `trace-cmd listen` as `record -N` would: see the usage below. -k, -c and -a
 * are --key, --cert and --ca. -u is UDP, and -p leaves out the extensions. With -w it says "begun"
 * and "sent" on the way, and after each waits for a line of input. As in a recording, the task
 * names come only at the end, and so does the notice of -n.
 */
#include "dat/file.h"
#include "net/upload.h"

static bool waiting;
static const char *notice;

static void checkpoint(const char *word)
{
	if (!waiting)
		return;
	puts(word);
	fflush(stdout);
	for (int c = 0; c != '\n' && c != EOF;)
		c = getchar();
}

static void print_log(void *context TC_UNUSED, enum tc_log_level level, const char *text)
{
	if (level == TC_LOG_WARNING)
		fprintf(stderr, "%s\n", text);
}

static struct tc_error *send_cpu(struct tc_file *file, struct tc_sink *sink, size_t buffer,
				 uint32_t cpu)
{
	for (size_t left = tc_file_nr_chunks(file, buffer, cpu), index = 0; left; left--) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		TC_TRY(tc_file_load_chunk(file, buffer, cpu, index++, &chunk));
		TC_TRY(sink->pages(sink, buffer, cpu, chunk->data, chunk->size));
	}
	return NULL;
}

static struct tc_error *replay(struct tc_upload_options *options, char **argv)
{
	TC_AUTO(tc_file) *file = NULL;
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO(tc_sink) *sink = NULL;
	struct tc_blob names;

	TC_TRY(tc_address_resolve(argv[0], strtoul(argv[1], NULL, 10), &options->addresses));
	snprintf(options->host.text, sizeof(options->host.text), "%s", argv[0]);
	TC_TRY(tc_file_open(argv[2], NULL, &file));
	TC_TRY(tc_file_copy_meta(file, &meta));
	options->format = tc_file_format(file);
	if (!options->plain)
		TC_TRY(tc_meta_set_part(meta, TC_PART_CMDLINES, "", 0));
	TC_TRY(tc_upload_sink_new(options, &sink));
	TC_TRY(sink->begin(sink, meta));
	checkpoint("begun");
	for (size_t buffer = 0; buffer < meta->nr_buffers; buffer++) {
		for (uint32_t cpu = 0; cpu < meta->buffers[buffer].nr_cpus; cpu++)
			TC_TRY(send_cpu(file, sink, buffer, cpu));
	}
	checkpoint("sent");
	names = tc_file_part(file, TC_PART_CMDLINES);
	TC_TRY(tc_meta_set_part(meta, TC_PART_CMDLINES, names.data, names.size));
	if (notice)
		TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_NOTICE, notice));
	return sink->end(sink, meta);
}

int main(int argc, char **argv)
{
	const struct tc_context ctx = { .log = print_log };
	struct tc_upload_options options = { .transport = TC_TRANSPORT_TCP,
					     .limits = TC_WAIT_LIMITS_DEFAULT,
					     .ctx = &ctx };
	TC_AUTO(tc_error) *err = NULL;
	int option;

	while ((option = getopt(argc, argv, "upwn:k:c:a:")) != -1 && option != '?') {
		if (option == 'u')
			options.transport = TC_TRANSPORT_UDP;
		if (option == 'n')
			notice = optarg;
		if (option == 'k')
			options.keys.key = optarg;
		if (option == 'c')
			options.keys.cert = optarg;
		if (option == 'a')
			options.keys.ca = optarg;
		options.plain |= option == 'p';
		waiting |= option == 'w';
	}
	if (option == '?' || argc - optind != 3) {
		fputs("usage: replay [-u] [-p] [-w] [-n TEXT] [-k KEY [-c CERT -a CA]] HOST PORT FILE\n",
		      stderr);
		return 2;
	}
	err = replay(&options, argv + optind);
	if (err)
		fprintf(stderr, "%s\n", err->text);
	return err != NULL;
}
