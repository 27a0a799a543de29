/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/cpu-reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/io.h"
#include "kernel/cpus.h"
#include "kernel/tracefs.h"
#include "ring/page.h"

#define BATCH_SIZE (256U << 10)
/* Open files that are left for the sink and the rest of the program. */
#define SPARE_FILES 128U
#define COUNT_INTERVAL (400 * TC_NSEC_PER_MSEC)

static uint64_t read_stat(const struct tc_cpu_reader *lane, const char *key)
{
	TC_AUTO_FREE char *stats = NULL;
	TC_AUTO(tc_error) *err =
		tc_tracefs_read_text(lane->instance, tc_cpu_file(lane->cpu, "stats").text, &stats);

	return err ? 0 : key ? tc_cpu_stat(stats, key) : tc_cpu_stat_lost(stats);
}

static uint64_t read_lost(const struct tc_cpu_reader *lane)
{
	uint64_t lost = read_stat(lane, NULL);

	/* Clearing a buffer starts its counters again. */
	return lost >= lane->lost_before ? lost - lane->lost_before : lost;
}

static void follow_kernel_count(struct tc_cpu_reader *lane)
{
	uint64_t count = read_stat(lane, "read events");

	__atomic_fetch_add(&lane->kept,
			   count - (count >= lane->kernel_count ? lane->kernel_count : 0),
			   __ATOMIC_RELAXED);
	lane->kernel_count = count;
	lane->counted_at = tc_now();
}

static void close_pipe(struct tc_cpu_reader *lane)
{
	for (size_t i = 0; i < 2; i++)
		tc_auto_close(&(int){ tc_take_fd(&lane->pipe[i]) });
}

static struct tc_error *open_lane(struct tc_cpu_reader *lane, const char *file, bool splice)
{
	TC_AUTO_FREE char *size = NULL;

	TC_TRY(tc_tracefs_open(lane->instance, tc_cpu_file(lane->cpu, file).text,
			       O_RDONLY | O_NONBLOCK, &lane->fd));
	TC_TRY(tc_tracefs_read_text(lane->instance, tc_cpu_file(lane->cpu, "buffer_size_kb").text,
				    &size));
	lane->ring_size = strtoull(size, NULL, 10) << 10;
	lane->space_size = TC_ROUND_UP(BATCH_SIZE, (size_t)lane->layout.page_size);
	lane->space = malloc(lane->space_size);
	TC_TRY_ALLOC(lane->space);
	if (splice && pipe2(lane->pipe, O_CLOEXEC) == 0)
		fcntl(lane->pipe[0], F_SETPIPE_SZ, BATCH_SIZE);
	return NULL;
}

/* A lane that splices takes three files, and a sink may take two more for it. */
static bool can_afford_pipes(size_t nr_lanes)
{
	struct rlimit files;

	tc_raise_file_limit();
	return getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	       files.rlim_cur >= nr_lanes * 5 + SPARE_FILES;
}

struct tc_error *tc_cpu_readers_open(struct tc_cpu_readers *lanes, const struct tc_meta *meta,
				     const char *file)
{
	bool splice = can_afford_pipes(meta->nr_buffers * meta->nr_cpus);

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const struct tc_buffer *buffer = &meta->buffers[i];

		for (uint32_t cpu = 0; !buffer->is_latency && cpu < buffer->nr_cpus; cpu++) {
			struct tc_cpu_reader *lane;

			if (!tc_tracefs_exists(buffer->name, tc_cpu_file(cpu, "").text))
				continue;
			lane = TC_PUSH(lanes->items, lanes->count);
			TC_TRY_ALLOC(lane);
			*lane = (struct tc_cpu_reader){ .fd = -1,
							.pipe = { -1, -1 },
							.buffer = i,
							.cpu = cpu,
							.instance = buffer->name,
							.layout = meta->layout,
							.ids = lanes->ids };
			lane->layout.page_size = buffer->page_size;
			TC_TRY(open_lane(lane, file, splice));
		}
	}
	return NULL;
}

void tc_cpu_readers_forget_losses(struct tc_cpu_readers *lanes)
{
	for (size_t i = 0; i < lanes->count; i++)
		lanes->items[i].lost_before = read_stat(&lanes->items[i], NULL);
}

void tc_cpu_readers_go_direct(struct tc_cpu_readers *lanes)
{
	for (size_t i = 0; i < lanes->count; i++) {
		lanes->items[i].direct = true;
		lanes->items[i].kernel_count = read_stat(&lanes->items[i], "read events");
	}
}

void tc_cpu_readers_close(struct tc_cpu_readers *lanes)
{
	for (size_t i = 0; i < lanes->count; i++) {
		struct tc_cpu_reader *lane = &lanes->items[i];

		if (lane->fd < 0)
			continue;
		if (lane->direct)
			follow_kernel_count(lane);
		lane->lost = read_lost(lane);
		close(tc_take_fd(&lane->fd));
		close_pipe(lane);
		free(TC_TAKE(lane->space));
	}
}

void tc_cpu_readers_free(struct tc_cpu_readers *lanes)
{
	tc_cpu_readers_close(lanes);
	free(TC_TAKE(lanes->items));
	lanes->count = 0;
}

static void count_events(struct tc_cpu_reader *lane, size_t size)
{
	uint64_t events = 0;
	uint16_t last_id = 0;

	for (size_t at = 0; at < size; at += lane->layout.page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, &lane->layout, lane->space + at);
		for (; tc_page_next_inline(&page, &record); events++) {
			uint16_t id = record.size < 2 ? last_id : tc_load16(record.data, false);

			if (id != last_id &&
			    !(__atomic_load_n(&lane->ids[id / 8], __ATOMIC_RELAXED) >> id % 8 & 1))
				__atomic_fetch_or(&lane->ids[id / 8], 1 << id % 8,
						  __ATOMIC_RELAXED);
			last_id = id;
		}
	}
	if (!lane->direct)
		__atomic_fetch_add(&lane->kept, events, __ATOMIC_RELAXED);
}

/* A CPU that has never been online has no ring yet, and says ENODEV. */
static struct tc_error *read_failure(const struct tc_cpu_reader *lane, ssize_t result)
{
	if (result >= 0 || errno == EAGAIN || errno == EINTR || errno == ENODEV)
		return NULL;
	return tc_error_errno(errno, "cannot read the buffer of CPU %u%s%s", lane->cpu,
			      *lane->instance ? " in " : "", lane->instance);
}

static struct tc_error *pass_on(struct tc_cpu_reader *lane, struct tc_sink *sink, size_t size)
{
	TC_TRY(sink->pages(sink, lane->buffer, lane->cpu, lane->space, size));
	count_events(lane, size);
	return NULL;
}

/* The kernel hands over full pages without copying them, many to a call. */
static struct tc_error *splice_pages(struct tc_cpu_reader *lane, struct tc_sink *sink, size_t *size)
{
	ssize_t got = splice(lane->fd, NULL, lane->pipe[1], NULL, lane->space_size,
			     SPLICE_F_MOVE | SPLICE_F_NONBLOCK);

	if (got < 0 && (errno == EINVAL || errno == ENOSYS)) {
		close_pipe(lane);
		return NULL;
	}
	if (got <= 0)
		return read_failure(lane, got);
	lane->mid_page = false;
	*size = got;
	if (lane->direct)
		return sink->splice(sink, lane->buffer, lane->cpu, lane->pipe[0], got);
	for (ssize_t done = 0, part; done < got; done += TC_MAX(part, 0)) {
		part = read(lane->pipe[0], lane->space + done, got - done);
		TC_TRY(read_failure(lane, part));
	}
	return pass_on(lane, sink, got);
}

/* One page, which may be the one that is being written. */
static struct tc_error *read_page(struct tc_cpu_reader *lane, struct tc_sink *sink, size_t *size)
{
	ssize_t got = read(lane->fd, lane->space, lane->layout.page_size);
	struct tc_page page;

	TC_TRY(read_failure(lane, got));
	if (got <= 0)
		return NULL;
	memset(lane->space + got, 0, lane->layout.page_size - got);
	*size = lane->layout.page_size;
	tc_page_open(&page, &lane->layout, lane->space);
	lane->mid_page = page.end < lane->layout.page_size / 8 * 7;
	return pass_on(lane, sink, *size);
}

/* Before Linux 6.1, splice() does not get past a page that was read in part. */
static bool is_stuck(const struct tc_cpu_reader *lane)
{
	return lane->mid_page && read_stat(lane, "bytes") > 2 * (uint64_t)lane->layout.page_size;
}

struct tc_error *tc_cpu_reader_read(struct tc_cpu_reader *lane, enum tc_reach reach,
				    struct tc_sink *sink, uint64_t *moved)
{
	/* Even at the end there is a limit, since another program may turn tracing on again. */
	uint64_t most =
		(lane->ring_size + lane->ring_size / 16 + 8 * (uint64_t)lane->layout.page_size) *
		(reach == TC_REACH_END ? 4 : 1);
	/* The rest of a page that was read in part, and the start of the newest. */
	unsigned int short_pages = reach == TC_REACH_NOW || lane->pipe[0] < 0 ? 2 : 0;
	size_t size = 1;

	for (*moved = 0; size && *moved < most; *moved += size) {
		size = 0;
		if (lane->pipe[0] >= 0)
			TC_TRY(splice_pages(lane, sink, &size));
		if (!size && (short_pages || reach == TC_REACH_END ||
			      (reach == TC_REACH_BACKLOG && is_stuck(lane)))) {
			TC_TRY(read_page(lane, sink, &size));
			short_pages -= short_pages && lane->mid_page;
		}
		__atomic_fetch_add(&lane->bytes, size, __ATOMIC_RELAXED);
	}
	if (lane->direct && *moved && tc_now() - lane->counted_at >= COUNT_INTERVAL)
		follow_kernel_count(lane);
	return NULL;
}

struct tc_error *tc_cpu_readers_read(struct tc_cpu_readers *lanes, enum tc_reach reach,
				     struct tc_sink *sink)
{
	uint64_t moved;

	for (size_t i = 0; i < lanes->count; i++)
		TC_TRY(tc_cpu_reader_read(&lanes->items[i], reach, sink, &moved));
	return NULL;
}

struct tc_cpu_counts tc_cpu_readers_counts(const struct tc_cpu_readers *lanes, size_t buffer,
					   uint32_t cpu)
{
	for (size_t i = 0; i < lanes->count; i++) {
		const struct tc_cpu_reader *lane = &lanes->items[i];

		if (lane->buffer == buffer && lane->cpu == cpu)
			return (struct tc_cpu_counts){
				.kept = __atomic_load_n(&lane->kept, __ATOMIC_RELAXED),
				.bytes = __atomic_load_n(&lane->bytes, __ATOMIC_RELAXED),
				.lost = lane->fd >= 0 ? read_lost(lane) : lane->lost,
			};
	}
	return (struct tc_cpu_counts){ 0 };
}
