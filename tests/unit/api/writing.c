/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writers and copies. Debian's report reads their files in the command tests. */
#include <errno.h>

#include "common.h"

static const uint8_t record[8200];

Test(writing, bad_options_are_refused)
{
	const struct {
		struct tracecmd_writer_options options;
		const char *words;
	} cases[] = {
		{ { .file_version = 5 }, "6 or 7" },
		{ { .file_version = 6, .compression = "zstd" }, "cannot be compressed" },
		{ { .compression = "lz4" }, "lz4" },
		{ { .page_size = 5000 }, "power of two" },
		{ { .long_size = 2 }, "4 or 8" },
		{ { .byte_order = 3 }, "byte order" },
		{ { .clock = "a b" }, "clock" },
	};
	struct tracecmd_writer *writer;
	struct tracecmd_error *error = tracecmd_writer_new("/no/such/file", NULL, &writer);

	cr_assert_eq(tracecmd_error_errno(error), ENOENT);
	fails(error, TRACECMD_ESYSTEM, "/no/such/file");
	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		struct tracecmd_writer_options options = cases[i].options;

		options.size = sizeof(options);
		fails(tracecmd_writer_new("unmade.dat", &options, &writer), TRACECMD_EUSAGE,
		      cases[i].words);
	}
}

Test(writing, mistakes_are_refused_and_the_rest_is_written)
{
	TC_AUTO(generator) *g = ticks(1);
	const struct tc_blob format = generator_meta(g)->formats[0].text;
	const char *path = generator_file(g, PLAIN);
	struct tracecmd_counts counts = { .size = sizeof(counts) };
	TC_AUTO(tracecmd_writer) *w = NULL;
	TC_AUTO(tracecmd_input) *input = NULL;
	uint32_t buffer;

	must(tracecmd_writer_new(path, NULL, &w));
	must(tracecmd_writer_add_format(w, "test", format.data, format.size));
	fails(tracecmd_writer_add_format(w, "again", format.data, format.size), TRACECMD_EUSAGE,
	      "ID");
	fails(tracecmd_writer_add_format(w, "test", "junk", 4), TRACECMD_EUSAGE, "starts with");
	fails(tracecmd_writer_add_format(w, "test", "name: a\nID: 1\nformat:\n\tfield:x", 30),
	      TRACECMD_EUSAGE, "test:a");
	fails(tracecmd_writer_add_task(w, 1, "a\n2 b"), TRACECMD_EUSAGE, "task");
	fails(tracecmd_writer_add_symbol(w, 1, "a b", NULL), TRACECMD_EUSAGE, "symbol");
	must(tracecmd_writer_add_instance(w, "side", &buffer));
	fails(tracecmd_writer_add_instance(w, "side", &buffer), TRACECMD_EUSAGE, "already");
	must(tracecmd_writer_add_record(w, 0, 0, 10, record, 8));
	fails(tracecmd_writer_add_record(w, 0, 0, 9, record, 8), TRACECMD_EUSAGE, "goes back");
	fails(tracecmd_writer_add_record(w, 2, 0, 20, record, 8), TRACECMD_EUSAGE, "no buffer 2");
	fails(tracecmd_writer_add_record(w, 0, 1 << 20, 20, record, 8), TRACECMD_ELIMIT, "CPU");
	fails(tracecmd_writer_add_record(w, 0, 0, 20, record, 7), TRACECMD_EUSAGE, "size");
	fails(tracecmd_writer_add_record(w, 0, 0, 20, record, 8200), TRACECMD_ELIMIT, "8200");
	must(tracecmd_writer_add_record(w, buffer, 0, 5, record, 8));
	must(tracecmd_writer_finish(w));
	fails(tracecmd_writer_finish(w), TRACECMD_EUSAGE, "finished");

	must(tracecmd_input_open(path, NULL, &input));
	must(tracecmd_input_count(input, NULL, &counts));
	must(tracecmd_input_damage(input));
	cr_assert_eq(counts.events, 2);
}

Test(writing, an_unfinished_writer_leaves_the_old_file)
{
	TC_AUTO(generator) *g = ticks(2);
	const char *path = generator_file(g, PLAIN);
	TC_AUTO(tracecmd_input) *input = NULL;
	struct tracecmd_writer *writer;

	must(tracecmd_writer_new(path, NULL, &writer));
	must(tracecmd_writer_add_record(writer, 0, 0, 10, record, 8));
	tracecmd_writer_free(writer);
	input = tracecmd_open(path, 0);
	cr_assert_str_eq(selected(input, (struct tracecmd_selection){ 0 }), "0 1");
}

Test(writing, a_full_disk_is_an_error)
{
	TC_AUTO(tracecmd_writer) *writer = NULL;

	must(tracecmd_writer_new("/dev/full", NULL, &writer));
	fails(tracecmd_writer_finish(writer), TRACECMD_ESYSTEM, "No space left");
}

static const char *copied(struct tracecmd_selection selection, struct tracecmd_copy_options options,
			  size_t *nr_types)
{
	TC_AUTO(generator) *g = ticks(6);
	TC_AUTO(tracecmd_input) *input = NULL;
	TC_AUTO(tracecmd_input) *copy = NULL;
	const char *path;

	generator_run(
		g,
		"event other/tock \"u32 n\"\ninstance side\n2.0 0 9 tock n=50\n2.1 0 9 tick n=51");
	path = generator_file(g, PLAIN);
	input = tracecmd_open(path, 0);
	selection.size = sizeof(selection);
	options.size = sizeof(options);
	must(tracecmd_input_copy(input, path, &selection, &options));
	copy = tracecmd_open(path, 0);
	*nr_types = tracecmd_input_nr_events(copy);
	return selected(copy, (struct tracecmd_selection){ 0 });
}

Test(writing, copies)
{
	const struct tracecmd_copy_options v6 = { .file_version = 6 },
					   trim = { .flags = TRACECMD_COPY_TRIM };
	const char *const tock[] = { "tock", NULL }, *const odd[] = { "odd", NULL };
	size_t all, fewer;

	cr_assert_str_eq(copied((struct tracecmd_selection){ 0 }, v6, &all), "0 1 2 3 4 5 50 51");
	cr_assert_str_eq(copied((struct tracecmd_selection){ .comms = odd }, v6, &all), "1 3 5");
	cr_assert_str_eq(copied((struct tracecmd_selection){ .instance = "side" }, v6, &all),
			 "50 51");
	cr_assert_str_eq(copied((struct tracecmd_selection){ .events = tock }, trim, &fewer), "50");
	cr_assert_lt(fewer, all);
}

Test(writing, a_recording_checks_its_use_before_it_touches_the_kernel)
{
	struct tracecmd_recording_options options = { .size = sizeof(options), .flags = 1 << 30 };
	struct tracecmd_recording *recording;

	fails(tracecmd_recording_new("x.dat", &options, &recording), TRACECMD_EUNSUPPORTED,
	      "flags");
	must(tracecmd_recording_new("x.dat", NULL, &recording));
	fails(tracecmd_recording_stop(recording, NULL), TRACECMD_EUSAGE, "not running");
	tracecmd_recording_free(recording);
}
