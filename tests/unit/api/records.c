/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The calls that give libtraceevent's records, where Debian's library is no oracle. */
#include <errno.h>
#include <fcntl.h>

#include "common.h"
#include "support/random.h"

struct seen {
	unsigned int ticks[16], count, stop_after;
};

static int note(struct tracecmd_input *input TC_UNUSED, struct tep_record *record,
		int cpu TC_UNUSED, void *data)
{
	struct seen *seen = data;

	seen->ticks[seen->count++ % 16] = tick_of(record);
	return seen->count == seen->stop_after ? 5 : 0;
}

#define EXPECT_SEEN(seen, ...)                                                                     \
	do {                                                                                       \
		const unsigned int wanted[] = { __VA_ARGS__ };                                     \
		cr_assert_eq((seen).count, TC_ARRAY_SIZE(wanted));                                 \
		cr_assert_arr_eq((seen).ticks, wanted, sizeof(wanted));                            \
		(seen).count = 0;                                                                  \
	} while (0)

Test(records, a_walk_stops_resumes_and_turns_back)
{
	TC_AUTO(generator) *g = ticks(8);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	struct seen seen = { .stop_after = 3 };

	cr_assert_eq(tracecmd_iterate_events(input, NULL, 0, note, &seen), 5);
	EXPECT_SEEN(seen, 0, 1, 2);
	cr_assert_eq(tracecmd_iterate_events(input, NULL, 0, note, &seen), 5);
	EXPECT_SEEN(seen, 3, 4, 5);
	cr_assert_eq(tracecmd_iterate_events_reverse(input, NULL, 0, note, &seen, true), 5);
	EXPECT_SEEN(seen, 5, 4, 3);
	seen.stop_after = 0;
	cr_assert_eq(tracecmd_iterate_events_reverse(input, NULL, 0, note, &seen, false), 0);
	EXPECT_SEEN(seen, 7, 6, 5, 4, 3, 2, 1, 0);
	cr_assert_eq(tracecmd_iterate_events(input, NULL, 0, note, &seen), 0);
	cr_assert_eq(tracecmd_iterate_reset(input), 0);
	cr_assert_eq(tracecmd_iterate_events(input, NULL, 0, note, &seen), 0);
	cr_assert_eq(seen.count, 16);
}

static int expect_descending(struct tracecmd_input *input TC_UNUSED, struct tep_record *record,
			     int cpu TC_UNUSED, void *next)
{
	return tick_of(record) != --*(unsigned int *)next;
}

Test(records, going_back_crosses_pages_and_chunks)
{
	TC_AUTO(generator) *g = ticks(20000);
	TC_AUTO(tracecmd_input) *input = open_generated(g, TC_FILE_FORMAT_DEFAULT);
	unsigned int next = 20000;

	cr_assert_eq(tracecmd_iterate_events_reverse(input, NULL, 0, expect_descending, &next,
						     false),
		     0);
	cr_assert_eq(next, 0);
}

static int skip_next_cpu(struct tracecmd_input *input, struct tep_record *record, int cpu,
			 void *seen)
{
	tracecmd_free_record(tracecmd_read_data(input, (cpu + 1) % 3));
	return note(input, record, cpu, seen);
}

Test(records, a_callback_can_read)
{
	TC_AUTO(generator) *g = ticks(8);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	struct seen seen = { 0 };

	cr_assert_eq(tracecmd_iterate_events(input, NULL, 0, skip_next_cpu, &seen), 0);
	EXPECT_SEEN(seen, 0, 2, 4, 6);
}

static int keep(struct tracecmd_input *input TC_UNUSED, struct tep_record *record, int cpu,
		void *kept)
{
	record->ref_count++;
	((struct tep_record **)kept)[cpu] = record;
	return 0;
}

Test(records, a_callback_can_keep_its_record)
{
	TC_AUTO(generator) *g = ticks(3);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	struct tep_record *kept[3];

	tracecmd_iterate_events(input, NULL, 0, keep, kept);
	for (unsigned int i = 0; i < 3; i++) {
		cr_assert_eq(tick_of(kept[i]), i);
		tracecmd_free_record(kept[i]);
	}
}

Test(records, seeking_lands_on_the_first_at_or_after)
{
	TC_AUTO(generator) *g = ticks(20000);
	const struct tc_file_format formats[] = { PLAIN, TC_FILE_FORMAT_DEFAULT };

	for (size_t f = 0; f < TC_ARRAY_SIZE(formats); f++) {
		TC_AUTO(tracecmd_input) *input = open_generated(g, formats[f]);
		struct seen seen = { .stop_after = 2 };

		tracecmd_add_ts_offset(input, -500);
		for (unsigned int i = 19998; i < 20000; i -= 101) {
			must(tracecmd_input_seek(input, START - 500 + (uint64_t)i * STEP - i % 2));
			tracecmd_iterate_events(input, NULL, 0, note, &seen);
			EXPECT_SEEN(seen, i, i + 1);
		}
		must(tracecmd_input_seek(input, UINT64_MAX));
		cr_assert_null(tracecmd_read_data(input, 0));
	}
}

static int keep_offset(struct tracecmd_input *input TC_UNUSED, struct tep_record *record,
		       int cpu TC_UNUSED, void *offsets)
{
	((uint64_t *)offsets)[tick_of(record)] = record->offset;
	return 0;
}

/* The trace is larger than the cache, so reads come from memory, the spill file and the trace. */
static void read_at_random(struct tc_file_format format, unsigned int count, const char *tmpdir)
{
	TC_AUTO(generator) *g = ticks(count);
	TC_AUTO(tracecmd_input) *input = open_generated(g, format);
	TC_AUTO_FREE uint64_t *offsets = calloc(count, sizeof(*offsets));
	struct random random = { 1 };

	if (tmpdir)
		setenv("TMPDIR", tmpdir, 1);
	cr_assert_eq(tracecmd_iterate_events(input, NULL, 0, keep_offset, offsets), 0);
	for (int i = 0; i < 1500; i++) {
		unsigned int n = random_below(&random, count - 3);
		TC_AUTO(tep_record) *found = tracecmd_read_at(input, offsets[n], NULL);
		TC_AUTO(tep_record) *next = tracecmd_read_data(input, n % 3);

		if (tick_of(found) != n || tick_of(next) != n + 3)
			cr_assert_fail("%u gave %u and %u", n, tick_of(found), tick_of(next));
	}
	cr_assert_null(tracecmd_read_at(input, 0, NULL));
	cr_assert_eq(errno, EINVAL);
}

Test(records, random_reads_of_a_plain_file)
{
	read_at_random(PLAIN, 20000, NULL);
}

Test(records, random_reads_of_a_compressed_file)
{
	read_at_random(TC_FILE_FORMAT_DEFAULT, 350000, NULL);
}

Test(records, random_reads_without_a_temporary_folder)
{
	read_at_random(TC_FILE_FORMAT_DEFAULT, 270000, "/no/such/folder");
}

Test(records, records_and_instances_outlive_their_handle)
{
	TC_AUTO(generator) *g = ticks(2);
	TC_AUTO(tracecmd_input) *instance = NULL;
	TC_AUTO(tep_record) *first = NULL;
	TC_AUTO(tep_record) *other = NULL;
	struct tracecmd_input *top;

	generator_run(g, "instance side\n2.0 0 7 tick n=50");
	top = open_generated(g, TC_FILE_FORMAT_DEFAULT);
	first = tracecmd_read_cpu_first(top, 1);
	instance = tracecmd_buffer_instance_handle(top, 0);
	tracecmd_close(top);
	cr_assert_eq(tick_of(first), 1);
	other = tracecmd_read_data(instance, 0);
	cr_assert_eq(tick_of(other), 50);
}

Test(records, a_bad_filter_is_refused_and_changes_nothing)
{
	TC_AUTO(generator) *g = ticks(8);
	TC_AUTO(tracecmd_input) *input = open_generated(g, PLAIN);
	struct seen seen = { 0 };

	cr_assert(tracecmd_filter_add(input, "tick: n > 2", false));
	cr_assert_null(tracecmd_filter_add(input, "tick: n ==", false));
	cr_assert_null(tracecmd_filter_add(input, "tick: m == 1", false));
	cr_assert(tracecmd_filter_add(input, "tick: common_pid == 8", true));
	tracecmd_iterate_events(input, NULL, 0, note, &seen);
	EXPECT_SEEN(seen, 4, 6);
}

Test(records, a_descriptor_is_closed_only_with_its_handle)
{
	TC_AUTO(generator) *g = ticks(1);
	int good = open(generator_file(g, PLAIN), O_RDONLY);
	TC_AUTO_CLOSE int bad = open("/dev/null", O_RDONLY);

	cr_assert_null(tracecmd_open_fd(bad, 0));
	cr_assert_eq(errno, ENODATA);
	cr_assert_geq(fcntl(bad, F_GETFD), 0);
	tracecmd_close(tracecmd_open_fd(good, 0));
	cr_assert_eq(fcntl(good, F_GETFD), -1);
	cr_assert_null(tracecmd_open("/no/such/file", 0));
	cr_assert_eq(errno, ENOENT);
}

Test(records, the_tsc_conversion)
{
	TC_AUTO(generator) *g = ticks(1);
	TC_AUTO(tracecmd_input) *plain = open_generated(g, PLAIN);
	TC_AUTO(tracecmd_input) *input = NULL;
	unsigned long long offset;
	int mult, shift;

	cr_assert_eq(tracecmd_get_tsc2nsec(plain, &mult, &shift, &offset), -1);
	generator_run(g, "clock tsc2nsec\noption-bytes 14 u32:6,u32:2,u64:99");
	input = open_generated(g, PLAIN);
	cr_assert_eq(tracecmd_get_tsc2nsec(input, &mult, &shift, &offset), 0);
	cr_assert(mult == 6 && shift == 2 && offset == 99);
	cr_assert_eq(tracecmd_get_first_ts(input), START * 6 / 4);
}

Test(records, maps_survive_a_closed_peer_and_a_bad_option)
{
	TC_AUTO(generator) *host = ticks(1);
	TC_AUTO(generator) *guest = ticks(1);
	struct tracecmd_input *handles[2];

	generator_run(host, "option-bytes 13 str:bad,u64:4,u32:1,u32:9,u32:1\n"
			    "option-bytes 13 str:vm,u64:5,u32:1,u32:0,u32:501");
	generator_run(guest, "option-bytes 11 u64:5");
	handles[0] = open_generated(host, PLAIN);
	handles[1] = open_generated(guest, PLAIN);
	cr_assert_null(tracecmd_get_cpu_map(handles[1], 0));
	cr_assert_eq(tracecmd_get_guest_cpumap(handles[0], 4, NULL, NULL, NULL), -1);
	cr_assert_eq(tracecmd_map_vcpus(handles, 2), 1);
	cr_assert_eq(tracecmd_map_vcpus(handles, 2), 1);
	cr_assert(tracecmd_map_find_by_host_pid(handles[0], 501));
	tracecmd_close(handles[1]);
	cr_assert_null(tracecmd_map_find_by_host_pid(handles[0], 501));
	tracecmd_close(handles[0]);
}
