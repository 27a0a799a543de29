/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <criterion/criterion.h>
#include <errno.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "base/digits.h"
#include "base/escape.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/suggest.h"
#include "base/units.h"

Test(error, context_goes_outermost_first)
{
	TC_AUTO(tc_error) *err = tc_error_wrap(tc_error_errno(ENOENT, "cpu %d", 3), "a.dat");

	cr_assert_str_eq(err->text, "a.dat: cpu 3: No such file or directory");
	cr_assert_eq(err->errnum, ENOENT);
}

Test(cursor, the_first_failure_sticks)
{
	struct tc_cursor c = { .data = (const uint8_t *)"\1\2\3", .size = 3, .base = 0x10 };

	cr_assert_eq(tc_cursor_u8(&c, "first"), 1);
	cr_assert_eq(tc_cursor_u32(&c, "count"), 0);
	cr_assert_eq(tc_cursor_u8(&c, "later"), 0);
	cr_assert_str_eq(c.err->text, "count: need 4 bytes at 0x11, have 2");
	tc_error_free(c.err);
}

Test(digits, equal_printf_around_every_power)
{
	for (unsigned int i = 0; i < 64 + 20; i++) {
		for (int step = -1; step <= 1; step++) {
			uint64_t v = (i < 64 ? UINT64_C(1) << i : tc_powers_of_ten[i - 64]) + step;
			TC_AUTO_BUF ours = { 0 };
			char expected[80];

			tc_buf_udec(&ours, v);
			tc_buf_sdec(&ours, (int64_t)v);
			tc_buf_hex(&ours, v);
			snprintf(expected, sizeof(expected), "%" PRIu64 "%" PRId64 "%" PRIx64, v,
				 (int64_t)v, v);
			cr_assert_str_eq(tc_buf_str(&ours), expected);
		}
	}
}

Test(map, agrees_with_an_array)
{
	static char values[512];
	bool present[512] = { 0 };
	struct tc_map map = { 0 };
	unsigned int seed = 1;

	for (int i = 0; i < 50000; i++) {
		int key = rand_r(&seed) % 512;

		cr_assert_eq(tc_map_get(&map, key), present[key] ? &values[key] : NULL);
		present[key] = rand_r(&seed) % 2;
		if (present[key])
			tc_map_put(&map, key, &values[key]);
		else
			tc_map_remove(&map, key);
	}
	tc_map_free(&map, NULL);
}

static void check_escape(void (*escape)(struct tc_buf *, const char *, size_t), const char *text,
			 const char *expected)
{
	TC_AUTO_BUF out = { 0 };

	escape(&out, text, strlen(text));
	cr_assert_str_eq(tc_buf_str(&out), expected);
}

static void escape_line(struct tc_buf *out, const char *text, size_t size)
{
	tc_escape_terminal(out, text, size, false);
}

Test(escape, text_stays_text)
{
	check_escape(escape_line, "é\033[2J\n\xc2\x9b\xff", "é\\x1b[2J\\x0a\\xc2\\x9b\\xff");
	check_escape(tc_escape_json, "a\"\\\n\1\xff", "\"a\\\"\\\\\\n\\u0001\xef\xbf\xbd\"");
	check_escape(tc_escape_csv, "=1+1", "'=1+1");
	check_escape(tc_escape_csv, "a,\"b\"", "\"a,\"\"b\"\"\"");
	check_escape(tc_escape_xml, "</svg>&\1", "&#x3c;/svg&#x3e;&#x26;\\x01");
}

Test(units, durations_are_exact)
{
	TC_AUTO(tc_error) *err = NULL;
	uint64_t ns;

	cr_assert_null(tc_parse_duration("1700000000.123456789", &ns));
	cr_assert_eq(ns, UINT64_C(1700000000123456789));
	cr_assert_null(tc_parse_duration("1.5ms", &ns));
	cr_assert_eq(ns, 1500000);
	err = tc_parse_duration("99999999999h", &ns);
	cr_assert_eq(err->code, TC_EUSAGE);
	cr_assert_eq(strcmp(tc_show_duration(1250000).text, "1.25 ms"), 0);
	cr_assert_eq(strcmp(tc_show_count(1234567).text, "1,234,567"), 0);
}

Test(units, a_size_needs_a_unit)
{
	static const char *const wrong[] = { "",    "5",   "M",	  "1.2.3K",  "1e3K",
					     "-1K", "1BB", "1Kx", "9999999T" };
	uint64_t bytes;

	cr_assert_null(tc_parse_size("1.5M", &bytes));
	cr_assert_eq(bytes, 3 << 19);
	cr_assert_null(tc_parse_size("2GiB", &bytes));
	cr_assert_eq(bytes, UINT64_C(2) << 30);
	cr_assert_null(tc_parse_size("64kB", &bytes));
	cr_assert_eq(bytes, 65536);
	for (size_t i = 0; i < TC_ARRAY_SIZE(wrong); i++) {
		TC_AUTO(tc_error) *err = tc_parse_size(wrong[i], &bytes);

		cr_assert(err && err->code == TC_EUSAGE, "%s", wrong[i]);
	}
}

Test(suggest, picks_the_nearest_or_nothing)
{
	struct tc_suggest near = { .wanted = "sched_swtich" }, far = { .wanted = "zebra" };

	tc_suggest_offer(&near, "sched_waking");
	tc_suggest_offer(&near, "sched_switch");
	tc_suggest_offer(&far, "sched");
	cr_assert_str_eq(near.best, "sched_switch");
	cr_assert_str_empty(far.best);
}

struct counting_job {
	struct tc_job job;
	int runs;
};

static void count_run(struct tc_job *job)
{
	TC_CONTAINER_OF(job, struct counting_job, job)->runs++;
}

Test(pool, runs_each_job_once_for_any_size)
{
	for (unsigned int threads = 1; threads <= 4; threads++) {
		struct counting_job jobs[200] = { 0 };
		TC_AUTO(tc_pool) *pool = NULL;

		cr_assert_null(tc_pool_new(threads, &pool));
		for (size_t i = 0; i < TC_ARRAY_SIZE(jobs); i++) {
			jobs[i].job.run = count_run;
			tc_pool_submit(pool, &jobs[i].job);
		}
		for (size_t i = TC_ARRAY_SIZE(jobs); i--;) {
			tc_pool_wait(pool, &jobs[i].job);
			cr_assert_eq(jobs[i].runs, 1);
		}
	}
}
