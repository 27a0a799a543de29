/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * feed-spool OUTPUT MAX_CPU_BYTES: feeds a spool as a recording does, with a thread for each CPU.
 * Each gives it PAGES pages without records. It prints how many bytes of pages the file has.
 */
#include <err.h>
#include <inttypes.h>

#include "base/pool.h"
#include "dat/spool.h"
#include "support/generator.h"

enum { CPUS = 4, PAGES = 500, PAGE = 4096 };

static struct tc_spool *spool;

static void check(const struct tc_error *error)
{
	if (error)
		errx(1, "%s", error->text);
}

static void *feed(void *cpu)
{
	static const char names[] = "1 init\n";
	uint8_t page[PAGE] = { 0 };

	for (int i = 0; i < PAGES; i++) {
		tc_store64(page, i + 1, TC_HOST_BIG_ENDIAN);
		check(tc_spool_add_pages(spool, 0, *(uint32_t *)cpu, page, sizeof(page)));
		if (i % 100 == 0)
			check(tc_spool_set_part(spool, TC_PART_CMDLINES, names, strlen(names)));
		if (!tc_spool_totals(spool).page_bytes)
			errx(1, "the spool has counted no page");
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct tc_spool_options options = { .format = TC_FILE_FORMAT_DEFAULT };
	TC_AUTO(generator) *g = generator_new(NULL);
	pthread_t threads[CPUS];
	uint32_t cpus[CPUS];

	if (argc != 3)
		errx(2, "usage: feed-spool OUTPUT MAX_CPU_BYTES");
	options.output = argv[1];
	options.max_cpu_bytes = strtoull(argv[2], NULL, 10);
	generator_run(g, "cpus %d\nsymbol 0x1000 start\nevent a/first \"int x\"", CPUS);
	check(tc_spool_new(&options, generator_meta(g), &spool));
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		cpus[cpu] = cpu;
		check(tc_thread_start(&threads[cpu], feed, &cpus[cpu]));
	}
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		pthread_join(threads[cpu], NULL);
	check(tc_spool_finish(spool));
	printf("%" PRIu64 "\n", tc_spool_totals(spool).page_bytes);
	tc_spool_free(spool);
	return 0;
}
