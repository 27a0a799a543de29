/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "kernel/cpus.h"
#include "kernel/tracefs.h"

#define DATE_SAMPLES 16
#define PAIR_SAMPLES 4

const char *tc_clock_kernel_name(const char *clock)
{
	return clock && tc_streq(clock, TC_CLOCK_TSC2NSEC) ? TC_CLOCK_TSC : clock;
}

struct tc_error *tc_clock_list(struct tc_strings *clocks)
{
	TC_AUTO_FREE char *text = NULL;

	TC_TRY(tc_tracefs_read_text("", "trace_clock", &text));
	return tc_strings_split(clocks, text, " []") ? NULL : tc_error_nomem();
}

struct tc_error *tc_clock_current(const char *instance, char **clock)
{
	TC_AUTO_FREE char *text = NULL;
	const char *start;

	TC_TRY(tc_tracefs_read_text(instance, "trace_clock", &text));
	start = strchr(text, '[');
	*clock = start ? strndup(start + 1, strcspn(start + 1, "]")) : strdup("local");
	return *clock ? NULL : tc_error_nomem();
}

bool tc_clock_for_perf(const char *clock, struct tc_perf_clock *out)
{
	static const struct {
		const char *name;
		struct tc_perf_clock clock;
	} shared[] = {
		{ "mono", { true, CLOCK_MONOTONIC } },
		{ "mono_raw", { true, CLOCK_MONOTONIC_RAW } },
		{ "boot", { true, CLOCK_BOOTTIME } },
		{ "tai", { true, CLOCK_TAI } },
		{ "perf", { false, 0 } },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(shared); i++) {
		if (tc_streq(clock, shared[i].name)) {
			*out = shared[i].clock;
			return true;
		}
	}
	return false;
}

struct tc_error *tc_clock_tsc_scale(struct tc_tsc_scale *scale)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	TC_AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	struct perf_event_mmap_page *page;

	if (fd < 0 && errno == ENOSYS)
		return tc_error_new(TC_EUNSUPPORTED, "tsc2nsec needs CONFIG_PERF_EVENTS");
	if (fd < 0)
		return tc_error_errno(errno, "tsc2nsec: cannot ask perf for the counter's rate");
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return tc_error_errno(errno, "tsc2nsec: cannot ask perf for the counter's rate");
	*scale = (struct tc_tsc_scale){ page->time_mult, page->time_shift };
	munmap(page, getpagesize());
	if (!scale->multiplier)
		return tc_error_new(
			TC_EUNSUPPORTED,
			"tsc2nsec: the kernel gives no rate for this machine's counter, "
			"which it finds unstable");
	return NULL;
}

static int64_t time_of_day(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * (int64_t)TC_NSEC_PER_SEC + now.tv_nsec;
}

/* "now ts" is in seconds, with six decimals, or else a bare count. */
static struct tc_error *parse_now(const char *stats, const struct tc_tsc_scale *scale, int64_t *ns)
{
	const char *at = strstr(stats, "now ts:");
	uint64_t whole;
	char *rest;

	if (!at)
		return tc_error_new(TC_EUNSUPPORTED, "--date needs Linux 3.2");
	whole = strtoull(at + strlen("now ts:"), &rest, 10);
	if (*rest == '.')
		*ns = (int64_t)(whole * TC_NSEC_PER_SEC +
				strtoull(rest + 1, NULL, 10) * TC_NSEC_PER_USEC);
	else if (scale && !scale->shift)
		*ns = (int64_t)(whole * scale->multiplier);
	else if (scale)
		*ns = (int64_t)((long double)whole * scale->multiplier /
				(long double)(UINT64_C(1) << scale->shift));
	else
		return tc_error_new(TC_EUSAGE,
				    "--date needs a clock that counts time, or --tsc2nsec");
	return NULL;
}

struct tc_error *tc_clock_read_pair(const char *instance, struct tc_clock_pair *pair)
{
	TC_AUTO_CLOSE int fd = -1;
	uint64_t quickest = UINT64_MAX;

	TC_TRY(tc_tracefs_open(instance, tc_cpu_file(0, "stats").text, O_RDONLY, &fd));
	for (int i = 0; i < PAIR_SAMPLES; i++) {
		char stats[512] = "";
		uint64_t before = tc_now();
		ssize_t size = pread(fd, stats, sizeof(stats) - 1, 0);
		uint64_t after = tc_now();
		int64_t now = 0;

		if (size < 0)
			return tc_error_errno(errno, "cannot read the trace clock");
		TC_TRY(parse_now(stats, &(struct tc_tsc_scale){ .multiplier = 1 }, &now));
		if (after - before < quickest) {
			quickest = after - before;
			*pair = (struct tc_clock_pair){ now, after };
		}
	}
	return NULL;
}

struct tc_error *tc_clock_date_offset(const char *instance, const struct tc_tsc_scale *scale,
				      int64_t *offset)
{
	TC_AUTO_CLOSE int fd = -1;
	int64_t quickest = INT64_MAX;

	TC_TRY(tc_tracefs_open(instance, tc_cpu_file(0, "stats").text, O_RDONLY, &fd));
	for (int i = 0; i < DATE_SAMPLES; i++) {
		char stats[512] = "";
		int64_t before = time_of_day(), now = 0;
		ssize_t size = pread(fd, stats, sizeof(stats) - 1, 0);
		int64_t taken = time_of_day() - before;

		if (size < 0)
			return tc_error_errno(errno, "cannot read the trace clock");
		TC_TRY(parse_now(stats, scale, &now));
		if (taken < quickest) {
			quickest = taken;
			*offset = (before + taken / 2 - now) / (int64_t)TC_NSEC_PER_USEC;
		}
	}
	return NULL;
}
