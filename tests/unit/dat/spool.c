/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/spool.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "dat/file.h"
#include "dat/writer.h"
#include "ring/encode.h"
#include "support/check.h"
#include "support/folder.h"
#include "support/generator.h"
#include "support/random.h"

#define PAGE 4096
#define NR_CPUS 2
#define CHUNK_PAGES (TC_CHUNK_SIZE / PAGE)

static struct tc_spool_options options = { .output = "trace.dat", .format = { 7, TC_CODEC_ZSTD } };
static char warning[512];

static void keep_warning(void *context TC_UNUSED, enum tc_log_level level TC_UNUSED,
			 const char *text)
{
	snprintf(warning, sizeof(warning), "%s", text);
}

static const struct tc_context logger = { .log = keep_warning };

static struct tc_error *try_spool(uint32_t nr_cpus, struct tc_spool **out)
{
	TC_AUTO(generator) *g = generator_new(NULL);

	generator_run(g, "cpus %u\ntask 1 init\nsymbol 0x1000 start\nevent a/first \"int x\"",
		      nr_cpus);
	options.ctx = &logger;
	return tc_spool_new(&options, generator_meta(g), out);
}

static struct tc_spool *new_spool(void)
{
	struct tc_spool *spool = NULL;

	assert_ok(try_spool(NR_CPUS, &spool));
	return spool;
}

/* A page without records, whose stamp is its number. Half of it cannot be compressed. */
static void make_page(uint64_t *page, uint32_t cpu, uint64_t number)
{
	struct random r = { number * 1000 + cpu };

	memset(page, 0, PAGE);
	tc_store64(page, number, TC_HOST_BIG_ENDIAN);
	for (size_t i = 2; i < PAGE / 16; i++)
		page[i] = random_next(&r);
}

static struct tc_error *add_pages(struct tc_spool *spool, uint32_t cpu, uint64_t first,
				  uint64_t count)
{
	uint64_t pages[7][PAGE / 8];

	for (uint64_t done = 0, n; done < count; done += n) {
		n = TC_MIN(count - done, TC_ARRAY_SIZE(pages));
		for (uint64_t i = 0; i < n; i++)
			make_page(pages[i], cpu, first + done + i);
		TC_TRY(tc_spool_add_pages(spool, 0, cpu, pages, n * PAGE));
	}
	return NULL;
}

/* How many pages the CPU has. They must be an unbroken run from the number `first`. */
static uint64_t count_pages(const char *path, uint32_t cpu, uint64_t first)
{
	TC_AUTO(tc_file) *file = NULL;
	uint64_t expected[PAGE / 8], count = 0;

	assert_ok(tc_file_open(path, NULL, &file));
	for (size_t i = 0; i < tc_file_nr_chunks(file, 0, cpu); i++) {
		TC_AUTO(tc_chunk) *chunk = NULL;

		assert_ok(tc_file_load_chunk(file, 0, cpu, i, &chunk));
		for (size_t at = 0; chunk->data && at < chunk->size; at += PAGE) {
			make_page(expected, cpu, first + count++);
			if (memcmp(chunk->data + at, expected, PAGE) != 0)
				cr_assert_fail("page %zu of chunk %zu is wrong", at / PAGE, i);
		}
	}
	cr_assert(tc_file_is_intact(file));
	return count;
}

static void await_packing(struct tc_spool *spool, uint64_t raw_offset)
{
	TC_AUTO_FREE char *path =
		tc_format("%s/0-0-%d.raw", tc_spool_folder(spool), (int)raw_offset);

	for (int i = 0; i < 60000 && access(path, F_OK) == 0; i++)
		usleep(1000);
	cr_assert_neq(access(path, F_OK), 0);
}

TestSuite(spool, .init = folder_enter, .fini = folder_leave);

Test(spool, indexes_the_ids_in_each_chunk)
{
	const uint32_t nr_chunks = 3;
	struct tc_ring_encoder encoder = { .layout = { .page_size = PAGE, .long_size = 8 } };
	TC_AUTO(tc_spool) *spool = new_spool();
	TC_AUTO(tc_file) *file = NULL;
	TC_AUTO_BUF pages = { 0 };

	/* A page for each record, whose id is the number of its chunk. The last chunk stays raw. */
	for (uint32_t i = 0; i < nr_chunks * CHUNK_PAGES - 1; i++) {
		uint16_t record[4] = { i / CHUNK_PAGES };

		assert_ok(tc_ring_add(&encoder, &pages, i + 1, record, sizeof(record)));
		tc_ring_close_page(&encoder, &pages);
	}
	assert_ok(tc_spool_add_pages(spool, 0, 0, pages.data, pages.len));
	await_packing(spool, TC_CHUNK_SIZE);
	assert_ok(tc_spool_finish(spool));
	assert_ok(tc_file_open(options.output, NULL, &file));
	for (uint32_t i = 0; i < nr_chunks * nr_chunks; i++) {
		struct tc_id_set ids = { 0 };

		tc_id_set_add(&ids, i % nr_chunks);
		cr_assert_eq(tc_file_chunk_may_hold(file, 0, 0, i / nr_chunks, &ids),
			     i % nr_chunks == i / nr_chunks);
	}
}

Test(spool, finishes_in_every_format_with_what_was_learnt_late)
{
	const struct tc_file_format formats[] = { { 6, TC_CODEC_NONE },
						  { 7, TC_CODEC_NONE },
						  { 7, TC_CODEC_ZSTD },
						  { 7, TC_CODEC_ZLIB } };
	static const char late[] =
		"name: late\nID: 9\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n";

	for (size_t i = 0; i < TC_ARRAY_SIZE(formats); i++) {
		TC_AUTO(tc_spool) *spool = NULL;
		TC_AUTO(tc_file) *file = NULL;
		struct stat status;

		options.format = formats[i];
		spool = new_spool();
		assert_ok(add_pages(spool, 1, 0, 150));
		assert_ok(tc_spool_set_part(spool, TC_PART_CMDLINES, "2 sh\n", 5));
		assert_ok(tc_spool_add_option(spool, TC_OPTION_CPUSTAT, "CPU: 0", 7));
		assert_ok(tc_spool_add_format(spool, "b", late, strlen(late)));
		assert_ok(tc_spool_finish(spool));

		cr_assert_str_eq(folder_listing(), "trace.dat");
		cr_assert_eq(count_pages("trace.dat", 0, 0), 0);
		cr_assert_eq(count_pages("trace.dat", 1, 0), 150);
		cr_assert_eq(stat("trace.dat", &status), 0);
		cr_assert_eq(tc_spool_totals(spool).file_bytes, (uint64_t)status.st_size);
		cr_assert_eq(tc_spool_totals(spool).page_bytes, 150 * PAGE);
		assert_ok(tc_file_open("trace.dat", NULL, &file));
		cr_assert_eq(tc_file_format(file).codec, formats[i].codec);
		cr_assert_str_eq(tc_schema_task(tc_file_schema(file), 2), "sh");
		cr_assert_not_null(tc_schema_find(tc_file_schema(file), "b", "late"));
		cr_assert_not_null(tc_meta_option(tc_file_meta(file), TC_OPTION_CPUSTAT));
	}
}

Test(spool, takes_pages_from_a_pipe_whether_or_not_they_can_be_spliced)
{
	TC_AUTO(tc_spool) *spool = new_spool();
	/* With no pipe at either end, splice() fails as it does on a file system without it. */
	TC_AUTO_CLOSE int file = memfd_create("pages", 0);
	uint64_t page[PAGE / 8];
	int ends[2];

	cr_assert_eq(pipe(ends), 0);
	for (uint64_t i = 0; i < CHUNK_PAGES + 6; i++) {
		make_page(page, 0, i);
		cr_assert_eq(write(ends[1], page, PAGE), PAGE);
		make_page(page, 1, i);
		cr_assert_eq(pwrite(file, page, PAGE, i * PAGE), PAGE);
		if (i % 7 == 6)
			assert_ok(tc_spool_splice_pages(spool, 0, 0, ends[0], 7 * PAGE));
	}
	assert_ok(tc_spool_splice_pages(spool, 0, 1, file, (CHUNK_PAGES + 6) * PAGE));
	assert_ok(tc_spool_finish(spool));
	cr_assert_eq(count_pages("trace.dat", 0, 0), CHUNK_PAGES + 6);
	cr_assert_eq(count_pages("trace.dat", 1, 0), CHUNK_PAGES + 6);
}

Test(spool, compresses_while_recording_and_recovers_the_same_file)
{
	TC_AUTO_BUF finished = { 0 };
	TC_AUTO_BUF recovered = { 0 };
	struct tc_spool *spool = new_spool();

	assert_ok(add_pages(spool, 0, 0, 3 * CHUNK_PAGES + 5));
	await_packing(spool, 2 * TC_CHUNK_SIZE);
	cr_assert_lt(tc_spool_totals(spool).file_bytes, tc_spool_totals(spool).page_bytes);
	assert_ok(tc_spool_add_option(spool, TC_OPTION_NOTICE, TC_SPOOL_RECOVERED,
				      sizeof(TC_SPOOL_RECOVERED)));
	assert_ok(tc_spool_finish(spool));
	tc_spool_free(spool);

	spool = new_spool();
	assert_ok(add_pages(spool, 0, 0, 3 * CHUNK_PAGES + 5));
	tc_spool_free(spool);
	assert_ok(tc_spool_recover("trace.dat.spool/", "recovered.dat", NULL, NULL));
	cr_assert_str_eq(folder_listing(), "recovered.dat trace.dat");
	assert_ok(tc_read_file("trace.dat", &finished));
	assert_ok(tc_read_file("recovered.dat", &recovered));
	cr_assert_eq(recovered.len, finished.len);
	cr_assert_arr_eq(recovered.data, finished.data, finished.len);
}

static _Noreturn void record_until_killed(volatile uint64_t *counts)
{
	struct tc_spool *spool;

	if (try_spool(NR_CPUS, &spool))
		_exit(1);
	for (uint32_t cpu = 0; counts[0] < 4000; cpu = (cpu + 1) % NR_CPUS) {
		if (add_pages(spool, cpu, counts[cpu], 11) ||
		    tc_spool_set_part(spool, TC_PART_CMDLINES, "1 init\n2 sh\n", 7 + 5 * cpu))
			_exit(1);
		counts[cpu] += 11;
		usleep(200);
	}
	for (;;)
		pause();
}

Test(spool, a_kill_at_any_moment_loses_no_page_that_was_taken)
{
	volatile uint64_t *counts =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct random r = { 1 };

	cr_assert_neq((void *)counts, MAP_FAILED);
	for (int round = 0; round < 20; round++) {
		uint64_t moment = 1 + random_below(&r, 400);
		pid_t child;

		counts[0] = counts[1] = 0;
		child = fork();
		cr_assert_geq(child, 0);
		if (!child)
			record_until_killed(counts);
		while (counts[0] < moment && waitpid(child, NULL, WNOHANG) == 0)
			usleep(100);
		kill(child, SIGKILL);
		cr_assert_eq(waitpid(child, NULL, 0), child);
		assert_ok(tc_spool_recover("trace.dat.spool", "trace.dat", &logger, NULL));
		for (uint32_t cpu = 0; cpu < NR_CPUS; cpu++)
			cr_assert_geq(count_pages("trace.dat", cpu, 0), counts[cpu]);
		cr_assert_str_eq(warning, "");
		cr_assert_str_eq(folder_listing(), "trace.dat");
	}
}

static void cut_end(const char *path, off_t by)
{
	struct stat status;

	cr_assert_eq(stat(path, &status), 0, "%s", path);
	cr_assert_eq(truncate(path, status.st_size - by), 0);
}

Test(spool, torn_ends_are_dropped_and_a_gap_is_told)
{
	struct tc_spool *spool = new_spool();
	TC_AUTO(tc_file) *file = NULL;

	assert_ok(add_pages(spool, 0, 0, 2 * CHUNK_PAGES + 1));
	assert_ok(add_pages(spool, 1, 0, 3));
	assert_ok(tc_spool_add_option(spool, TC_OPTION_CPUSTAT, "CPU: 0", 7));
	await_packing(spool, TC_CHUNK_SIZE);
	tc_spool_free(spool);
	cut_end("trace.dat.spool/journal", 1);
	cut_end("trace.dat.spool/0-1-0.raw", 1);
	cut_end("trace.dat.spool/0-0.packed", 1);

	assert_fails(tc_spool_recover("trace.dat.spool", "trace.dat", &logger, NULL), TC_EDAMAGED,
		     "trace.dat.spool: CPU 0: 262144 bytes of pages are missing");
	cr_assert_eq(count_pages("trace.dat", 1, 0), 2);
	assert_ok(tc_file_open("trace.dat", NULL, &file));
	cr_assert_null(tc_meta_option(tc_file_meta(file), TC_OPTION_CPUSTAT));
	/* A chunk, a page that marks the loss, and the last page. */
	cr_assert_eq(tc_file_cpu_size(file, 0, 0), TC_CHUNK_SIZE + 2 * PAGE);
}

Test(spool, a_failure_to_write_sticks_and_what_came_before_can_be_recovered)
{
	struct tc_spool *spool = new_spool();
	struct rlimit limit, before;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	limit = (struct rlimit){ 10 * PAGE + 100, before.rlim_max };
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
	assert_fails(add_pages(spool, 0, 0, 20), TC_ESYSTEM, "cannot write: File too large");
	cr_assert_eq(setrlimit(RLIMIT_FSIZE, &before), 0);
	assert_fails(add_pages(spool, 1, 0, 1), TC_ESYSTEM, "File too large");
	assert_fails(tc_spool_finish(spool), TC_ESYSTEM, "File too large");
	tc_spool_free(spool);

	cr_assert_str_eq(folder_listing(), "trace.dat.spool");
	assert_fails(tc_spool_recover("trace.dat.spool", "/dev/full", NULL, NULL), TC_ESYSTEM,
		     "No space left");
	assert_ok(tc_spool_recover("trace.dat.spool", "trace.dat", NULL, NULL));
	cr_assert_eq(count_pages("trace.dat", 0, 0), 10);
}

Test(spool, a_size_limit_keeps_the_newest_pages)
{
	TC_AUTO(tc_spool) *spool = NULL;

	options.max_cpu_bytes = 50 * PAGE;
	spool = new_spool();
	assert_ok(add_pages(spool, 0, 0, 1000));
	assert_ok(add_pages(spool, 1, 0, 20));
	cr_assert_leq(tc_spool_totals(spool).file_bytes, (63 + 20) * PAGE);
	assert_ok(tc_spool_finish(spool));
	cr_assert_eq(count_pages("trace.dat", 0, 950), 50);
	cr_assert_eq(count_pages("trace.dat", 1, 0), 20);
}

Test(spool, a_live_folder_is_left_alone_and_a_dead_one_moves_aside)
{
	struct tc_spool *first = new_spool(), *second = NULL;
	TC_AUTO_STRINGS found = { 0 };
	TC_AUTO_FREE char *output = NULL;

	assert_ok(add_pages(first, 0, 0, 3));
	assert_fails(try_spool(1, &second), TC_EFAILED, "another recording is making this file");
	assert_fails(tc_spool_recover("trace.dat.spool", "x", NULL, NULL), TC_EFAILED,
		     "still running");
	assert_ok(tc_spool_find_abandoned(".", &found));
	cr_assert_eq(found.count, 0);
	tc_spool_free(first);

	second = new_spool();
	cr_assert(strstr(warning, "trace.dat.spool.1") && strstr(warning, "trace-cmd restore"));
	tc_spool_discard(second);
	tc_spool_free(second);
	cr_assert_str_eq(folder_listing(), "trace.dat.spool.1");

	cr_assert_eq(mkdir("moved", 0777), 0);
	cr_assert_eq(rename("trace.dat.spool.1", "moved/trace.dat.spool.1"), 0);
	assert_ok(tc_spool_find_abandoned("moved", &found));
	cr_assert_eq(found.count, 1);
	assert_ok(tc_spool_intended_output(found.items[0], &output));
	cr_assert_str_eq(output, "moved/trace.dat");
	assert_ok(tc_spool_recover(found.items[0], output, NULL, NULL));
	cr_assert_eq(count_pages(output, 0, 0), 3);
}

Test(spool, a_folder_that_is_no_spool_is_not_touched)
{
	TC_AUTO(tc_spool) *spool = NULL;

	cr_assert_eq(mkdir("trace.dat.spool", 0777), 0);
	spool = new_spool();
	assert_ok(tc_spool_finish(spool));
	cr_assert_str_eq(folder_listing(), "trace.dat trace.dat.spool");
	assert_fails(tc_spool_recover("trace.dat.spool", "x", NULL, NULL), TC_EFORMAT,
		     "not the spool of a recording");
}

Test(spool, takes_512_cpus_elsewhere_with_few_descriptors)
{
	TC_AUTO(tc_spool) *spool = NULL;

	cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }), 0);
	cr_assert_eq(mkdir("temp", 0777), 0);
	options.temp_dir = "temp";
	assert_ok(try_spool(512, &spool));
	for (uint32_t cpu = 0; cpu < 512; cpu++)
		assert_ok(add_pages(spool, cpu, 0, 2));
	cr_assert_str_eq(folder_listing(), "temp");
	assert_ok(tc_spool_finish(spool));
	cr_assert_eq(rmdir("temp"), 0);
	cr_assert_eq(count_pages("trace.dat", 511, 0), 2);
}
