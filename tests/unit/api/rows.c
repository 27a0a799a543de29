/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Metadata, readers, fields and formatters. */
#include <pthread.h>
#include <sys/stat.h>

#include "common.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SELECTED(...) selected(input, (struct tracecmd_selection){ __VA_ARGS__ })

Test(rows, metadata)
{
	TC_AUTO(generator) *g = generator_new(&(struct tc_layout){ true, false, 4, 8192 });
	struct tracecmd_counts counts = { .size = sizeof(counts) };
	struct tracecmd_info info = { .size = sizeof(info) };
	TC_AUTO(tracecmd_input) *input = NULL;
	uint64_t offset;
	char name[5];

	generator_run(g,
		      "clock mono\noption 5 \"Linux box 6.1 ppc\"\ncpus 5\nsymbol 0x1000 do_work\n"
		      "symbol 0x2000 end\n1.0 0 1 sched_waking\nlost 0 9\n2.0 0 1 sched_waking\n"
		      "instance side\nlost 1\n3.0 1 1 sched_waking");
	input = open_generated(g, (struct tc_file_format){ 7, TC_CODEC_ZLIB });
	must(tracecmd_input_info(input, &info));
	cr_assert_str_eq(info.uname, "Linux box 6.1 ppc");
	cr_assert_str_eq(info.clock, "mono");
	cr_assert_str_eq(info.compression, "zlib");
	cr_assert(info.first_ts == START && info.last_ts == 3 * START && !info.latency_text);
	cr_assert(info.nr_cpus == 5 && info.page_size == 8192 && info.long_size == 4);
	cr_assert(info.file_version == 7 && info.nr_instances == 1);
	cr_assert_eq(info.flags, TRACECMD_INFO_BIG_ENDIAN | TRACECMD_INFO_NANOSECONDS);
	must(tracecmd_input_count(input, NULL, &counts));
	cr_assert(counts.events == 3 && counts.lost == 9 && counts.uncounted_losses == 1);
	cr_assert(tracecmd_input_symbol(input, 0x1010, name, sizeof(name), &offset));
	cr_assert(tc_streq(name, "do_w") && offset == 0x10);
	cr_assert_not(tracecmd_input_symbol(input, 1, name, sizeof(name), NULL));
}

Test(rows, options_change_times)
{
	TC_AUTO(generator) *g = ticks(1);
	const struct {
		uint32_t flags;
		int64_t offset;
		uint64_t first;
	} cases[] = { { 0, 5, START + 2035 },
		      { TRACECMD_INPUT_NO_DATE, 0, START + 30 },
		      { TRACECMD_INPUT_RAW_TIMES, 0, START } };

	generator_run(g, "option 1 2\noption 7 30");
	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		struct tracecmd_input_options options = { .size = sizeof(options),
							  .ts_offset = cases[i].offset,
							  .flags = cases[i].flags };
		TC_AUTO(tracecmd_input) *input = NULL;

		must(tracecmd_input_open(generator_file(g, PLAIN), &options, &input));
		cr_assert_eq(tracecmd_get_first_ts(input), cases[i].first);
	}
}

Test(rows, structs_of_other_releases)
{
	TC_AUTO(generator) *g = ticks(4);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	TC_AUTO(tracecmd_reader) *reader = NULL;
	struct {
		struct tracecmd_selection known;
		uint64_t added;
	} later = { { .size = sizeof(later) }, 1 };
	struct {
		struct tracecmd_row known;
		uint64_t added;
	} rows[2] = { { .added = 1 } };
	struct tracecmd_counts earlier = { offsetof(struct tracecmd_counts, lost), .lost = 77 };
	size_t count;

	fails(tracecmd_reader_new(input, &later.known, &reader), TRACECMD_EUNSUPPORTED, "member");
	later.added = 0;
	must(tracecmd_reader_new(input, &later.known, &reader));
	must(tracecmd_reader_read(reader, &rows[0].known, sizeof(rows[0]), 2, &count));
	cr_assert(count == 2 && !rows[0].added && rows[1].known.cpu == 1);
	fails(tracecmd_reader_read(reader, &rows[0].known, 8, 2, &count), TRACECMD_EUSAGE,
	      "row_size");
	must(tracecmd_input_count(input, NULL, &earlier));
	cr_assert(earlier.events == 4 && earlier.lost == 77);
	fails(tracecmd_input_info(input, &(struct tracecmd_info){ 0 }), TRACECMD_EUSAGE, "`size`");
}

Test(rows, selections)
{
	TC_AUTO(generator) *g = ticks(6);
	TC_AUTO(tracecmd_input) *input = NULL;
	TC_AUTO(tracecmd_input) *side = NULL;

	generator_run(g, "event other/tock \"u32 n\"\ninstance side\n2.0 0 9 tock n=50");
	input = open_generated(g, TC_FILE_FORMAT_DEFAULT);
	cr_assert_str_eq(SELECTED(0), "0 1 2 3 4 5 50");
	cr_assert_str_eq(SELECTED(.events = LIST("other:tock")), "50");
	cr_assert_str_eq(SELECTED(.instance = ""), "0 1 2 3 4 5");
	cr_assert_str_eq(SELECTED(.cpus = (uint32_t[]){ 1, 2 }, .nr_cpus = 2), "1 2 4 5");
	cr_assert_str_eq(SELECTED(.pids = (int32_t[]){ 8 }, .nr_pids = 1), "1 3 5");
	cr_assert_str_eq(SELECTED(.comms = LIST("ev*")), "0 2 4");
	cr_assert_str_eq(SELECTED(.filters = LIST("tick: n > 2"), .excludes = LIST("tick: n == 4")),
			 "3 5");
	cr_assert_str_eq(SELECTED(.start = START + STEP, .end = START + 3 * STEP), "1 2");
	cr_assert_str_eq(SELECTED(.start = START + STEP, .end = START), "");
	side = tracecmd_buffer_instance_handle(input, 0);
	cr_assert_str_eq(selected(side, (struct tracecmd_selection){ 0 }), "50");
}

Test(rows, bad_selections_say_why)
{
	TC_AUTO(generator) *g = ticks(1);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	const struct {
		struct tracecmd_selection selection;
		const char *words;
	} cases[] = {
		{ { .events = LIST("tikc") }, "did you mean" },
		{ { .events = LIST("sched:tick") }, "no event type 'sched:tick'" },
		{ { .filters = LIST("tick: nope == 1") }, "nope" },
		{ { .instance = "side" }, "no instance 'side'" },
		{ { .nr_cpus = 1 }, "no array" },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		struct tracecmd_selection selection = cases[i].selection;
		struct tracecmd_reader *reader;

		selection.size = sizeof(selection);
		fails(tracecmd_reader_new(input, &selection, &reader), TRACECMD_EUSAGE,
		      cases[i].words);
		cr_assert_null(reader);
	}
}

Test(rows, a_reader_seeks_within_its_selection_after_the_close)
{
	TC_AUTO(generator) *g = ticks(9);
	struct tracecmd_input *input = open_generated(g, TC_FILE_FORMAT_DEFAULT);
	struct tracecmd_selection selection = { sizeof(selection), .start = START + 2 * STEP,
						.end = START + 6 * STEP };
	TC_AUTO(tracecmd_reader) *reader = NULL;

	must(tracecmd_reader_new(input, &selection, &reader));
	tracecmd_close(input);
	must(tracecmd_reader_seek(reader, START + 3 * STEP + 1));
	cr_assert_str_eq(rest_of(reader), "4 5");
	must(tracecmd_reader_seek(reader, 9 * START));
	cr_assert_str_eq(rest_of(reader), "");
	must(tracecmd_reader_seek(reader, 0));
	cr_assert_str_eq(rest_of(reader), "2 3 4 5");
}

Test(rows, fields_and_text)
{
	TC_AUTO(generator) *g = generator_new(&(struct tc_layout){ true, false, 8, 4096 });
	struct tracecmd_formatter_options options = { sizeof(options),
						      TRACECMD_FORMAT_NANOSECONDS };
	TC_AUTO(tracecmd_formatter) *formatter = NULL;
	TC_AUTO(tracecmd_input) *input = NULL;
	TC_AUTO(tep_record) *record = NULL;
	const struct tracecmd_field *list;
	struct tracecmd_row row;
	const char *text;
	size_t length;

	generator_run(g, "task 7 sh\nevent t/e \"int a; s16 list[3]; __data_loc char[] s\" "
			 "\"\\\"%%s\\\", __get_str(s)\"\n1.5 0 7 e a=-4 list=1,-2,3 s=\"x\\x1by\"");
	input = open_generated(g, PLAIN);
	record = tracecmd_read_data(input, 0);
	must(tracecmd_row_from_record(input, record, &row, sizeof(row)));
	list = tracecmd_event_field(row.event, "list");
	cr_assert_eq((int64_t)tracecmd_row_number(&row, tracecmd_event_field(row.event, "a")), -4);
	cr_assert_eq(tracecmd_field_flags(list), TRACECMD_FIELD_ARRAY | TRACECMD_FIELD_SIGNED);
	cr_assert_eq((int64_t)tracecmd_row_element(&row, list, 1), -2);
	cr_assert_eq(tracecmd_row_element(&row, list, 3), 0);
	cr_assert_eq(tracecmd_row_element(&row, NULL, 0), 0);
	text = tracecmd_row_string(&row, tracecmd_event_field(row.event, "s"), &length);
	cr_assert(length == 3 && memcmp(text, "x\x1by", 3) == 0);
	cr_assert(tc_starts_with(tracecmd_event_format(row.event, &length), "name: e\n"));

	must(tracecmd_formatter_new(input, &options, &formatter));
	must(tracecmd_formatter_body(formatter, &row, &text, &length));
	cr_assert_str_eq(text, "x\x1by");
	must(tracecmd_formatter_line(formatter, &row, &text, NULL));
	cr_assert(strstr(text, "sh-7 ") && strstr(text, " 1.500000000: e: ") &&
		  strstr(text, "x\\x1by"));
	row.size = 4;
	must(tracecmd_formatter_line(formatter, &row, &text, NULL));
	row.cpu = 99;
	fails(tracecmd_formatter_line(formatter, &row, &text, NULL), TRACECMD_EUSAGE, "not one of");
}

Test(rows, damage_is_skipped_and_named)
{
	TC_AUTO(generator) *g = ticks(3000);
	const char *path = generator_file(g, (struct tc_file_format){ 6, TC_CODEC_NONE });
	struct tracecmd_counts counts = { .size = sizeof(counts) };
	TC_AUTO(tracecmd_input) *input = NULL;
	struct stat status;

	cr_assert(stat(path, &status) == 0 && truncate(path, status.st_size - 40000) == 0);
	must(tracecmd_input_open(path, NULL, &input));
	must(tracecmd_input_count(input, NULL, &counts));
	cr_assert(counts.events > 2600 && counts.events < 3000);
	fails(tracecmd_input_damage(input), TRACECMD_EDAMAGED, "CPU 2");
}

static int print_record(struct tracecmd_input *input, struct tep_record *record, int cpu TC_UNUSED,
			void *formatter)
{
	struct tracecmd_row row;
	const char *text;

	return tracecmd_row_from_record(input, record, &row, sizeof(row)) ||
	       tracecmd_formatter_line(formatter, &row, &text, NULL) || !strstr(text, "bash");
}

static int pass(struct tracecmd_input *input TC_UNUSED, struct tep_event *event TC_UNUSED,
		struct tep_record *record TC_UNUSED, int cpu TC_UNUSED, void *data TC_UNUSED)
{
	return 0;
}

static void *use_own_handles(void *path)
{
	bool good = true;

	for (int i = 0; i < 5; i++) {
		TC_AUTO(tracecmd_input) *input = tracecmd_open(path, 0);
		TC_AUTO(tracecmd_formatter) *formatter = NULL;

		good &= input && tracecmd_filter_add(input, "sched_switch: next_pid != 1", false) &&
			tracecmd_follow_event(input, NULL, "sched_switch", pass, NULL) == 0 &&
			!tracecmd_formatter_new(input, NULL, &formatter) &&
			tracecmd_iterate_events(input, NULL, 0, print_record, formatter) == 0;
	}
	return good ? path : NULL;
}

static void *count_shared(void *input)
{
	struct tracecmd_counts counts = { .size = sizeof(counts) };

	return !tracecmd_input_count(input, NULL, &counts) && counts.events == 500 ? input : NULL;
}

Test(rows, threads)
{
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO(tracecmd_input) *input = NULL;
	pthread_t threads[8];
	char *path;

	for (int i = 0; i < 500; i++)
		generator_run(g, "%d %d 7 sched_switch prev_comm=bash next_pid=%d", i, i % 4,
			      i % 3);
	path = (char *)generator_file(g, TC_FILE_FORMAT_DEFAULT);
	input = tracecmd_open(path, 0);
	for (size_t i = 0; i < TC_ARRAY_SIZE(threads); i++)
		pthread_create(&threads[i], NULL, i % 2 ? use_own_handles : count_shared,
			       i % 2 ? path : (void *)input);
	for (size_t i = 0; i < TC_ARRAY_SIZE(threads); i++) {
		void *result;

		pthread_join(threads[i], &result);
		cr_assert(result);
	}
}
