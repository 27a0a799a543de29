/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/writer.h"

#include <sys/resource.h>

#include "dat/file.h"
#include "support/check.h"
#include "support/folder.h"
#include "support/generator.h"

static const struct tc_writer_options usual = { .format = { 7, TC_CODEC_ZSTD } };

TestSuite(writer, .init = folder_enter, .fini = folder_leave);

Test(writer, an_unfinished_file_leaves_the_old_one_and_nothing_else)
{
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO_BUF before = { 0 };
	TC_AUTO_BUF after = { 0 };
	struct tc_writer *writer;

	generator_write(g, "trace.dat", usual.format);
	assert_ok(tc_read_file("trace.dat", &before));
	assert_ok(tc_writer_new("trace.dat", generator_meta(g), &usual, &writer));
	assert_ok(tc_writer_add_record(writer, 0, 0, 1, "12345678", 8));
	cr_assert_str_eq(folder_listing(), "trace.dat");
	assert_ok(tc_writer_add_record(writer, 0, 5, 1, "12345678", 8));
	assert_fails(tc_writer_finish(writer), TC_EUSAGE, "has no CPU 5");
	tc_writer_free(writer);
	cr_assert_str_eq(folder_listing(), "trace.dat");
	assert_ok(tc_read_file("trace.dat", &after));
	cr_assert_eq(after.len, before.len);
	cr_assert_arr_eq(after.data, before.data, before.len);
}

Test(writer, an_impossible_output_shows_at_once)
{
	TC_AUTO(generator) *g = generator_new(NULL);
	struct tc_writer_options old = { .format.version = 6 };
	struct tc_writer *writer;

	assert_fails(tc_writer_new("no/trace.dat", generator_meta(g), &usual, &writer), TC_ESYSTEM,
		     "no/trace.dat: cannot create: No such file");
	assert_fails(tc_writer_new(".", generator_meta(g), &usual, &writer), TC_ESYSTEM,
		     "Is a directory");
	generator_run(g, "latency text\ninstance other");
	assert_fails(tc_writer_new("trace.dat", generator_meta(g), &old, &writer), TC_EUNSUPPORTED,
		     "both instances and latency text");
}

Test(writer, a_head_reads_back)
{
	const struct tc_file_format formats[] = { { 6, TC_CODEC_NONE }, usual.format };
	TC_AUTO(generator) *g = generator_new(NULL);

	generator_run(g, "cpus 3\ntask 7 bash\noption 5 Linux\n1 0 7 sched_waking");
	for (size_t i = 0; i < TC_ARRAY_SIZE(formats); i++) {
		TC_AUTO(tc_meta) *meta = NULL;
		struct tc_file_format format;
		TC_AUTO_BUF head = { 0 };

		assert_ok(tc_writer_encode_head(generator_meta(g), formats[i], &head));
		assert_ok(tc_file_parse_head(head.data, head.len, &meta, &format));
		cr_assert_eq(format.version, formats[i].version);
		cr_assert_eq(meta->nr_cpus, 3);
		cr_assert_eq(meta->nr_formats, 1);
		cr_assert_str_eq(meta->parts[TC_PART_CMDLINES].data, "7 bash\n");
		cr_assert_str_eq(tc_meta_option(meta, TC_OPTION_UNAME)->payload.data, "Linux");
	}
}

Test(writer, over_2_gib_go_through_the_compressor)
{
	const uint64_t nr_chunks = (UINT64_C(2) << 30) / TC_CHUNK_SIZE + 10;
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO(tc_writer) *writer = NULL;
	TC_AUTO(tc_file) *file = NULL;
	TC_AUTO_BUF pages = { 0 };
	struct tc_stamp last;
	struct rusage usage;

	generator_run(g, "0 0 7 sched_waking");
	while (pages.len < TC_CHUNK_SIZE)
		generator_pages(g, 0, 0, &pages);
	assert_ok(tc_writer_new("trace.dat", generator_meta(g), &usual, &writer));
	for (uint64_t i = 1; i <= nr_chunks; i++) {
		for (size_t at = 0; at < pages.len; at += 4096)
			tc_store64(pages.data + at, i, TC_HOST_BIG_ENDIAN);
		assert_ok(tc_writer_add_pages(writer, 0, 0, pages.data, pages.len));
	}
	assert_ok(tc_writer_finish(writer));
	getrusage(RUSAGE_SELF, &usage);
	cr_assert_lt(usage.ru_maxrss, 256 << 10, "%ld KiB", usage.ru_maxrss);

	assert_ok(tc_file_open("trace.dat", NULL, &file));
	cr_assert_eq(tc_file_cpu_size(file, 0, 0), nr_chunks * TC_CHUNK_SIZE);
	assert_ok(tc_file_last_event(file, 0, 0, &last));
	cr_assert_eq(last.ts, nr_chunks);
	assert_ok(tc_file_damage(file));
}

Test(writer, many_cpus_share_a_budget_of_memory)
{
	const uint32_t nr_cpus = 512, rounds = 20;
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO(tc_writer) *writer = NULL;
	TC_AUTO(tc_file) *file = NULL;
	static const char payload[4000];

	generator_run(g, "cpus %u", nr_cpus);
	assert_ok(tc_writer_new("trace.dat", generator_meta(g), &usual, &writer));
	for (uint32_t i = 0; i < nr_cpus * rounds; i++)
		assert_ok(
			tc_writer_add_record(writer, 0, i % nr_cpus, i, payload, sizeof(payload)));
	assert_ok(tc_writer_finish(writer));
	assert_ok(tc_file_open("trace.dat", NULL, &file));
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		cr_assert_eq(tc_file_cpu_size(file, 0, cpu), rounds * 4096);
		cr_assert_eq(tc_file_nr_chunks(file, 0, cpu), 2);
	}
}
