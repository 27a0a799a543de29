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

static uint64_t read_stat(const struct tc_cpu_reader *reader, const char *key)
{
	TC_AUTO_FREE char *stats = NULL;
	TC_AUTO(tc_error) *err = tc_tracefs_read_text(
		reader->instance, tc_cpu_file(reader->cpu, "stats").text, &stats);

	return err ? 0 : key ? tc_cpu_stat(stats, key) : tc_cpu_stat_lost(stats);
}

static uint64_t read_lost(const struct tc_cpu_reader *reader)
{
	uint64_t lost = read_stat(reader, NULL);

	/* Clearing a buffer starts its counters again. */
	return lost >= reader->lost_before ? lost - reader->lost_before : lost;
}

static void follow_kernel_count(struct tc_cpu_reader *reader)
{
	uint64_t count = read_stat(reader, "read events");

	__atomic_fetch_add(&reader->kept,
			   count - (count >= reader->kernel_count ? reader->kernel_count : 0),
			   __ATOMIC_RELAXED);
	reader->kernel_count = count;
	reader->counted_at = tc_now();
}

static void close_pipe(struct tc_cpu_reader *reader)
{
	for (size_t i = 0; i < 2; i++)
		tc_auto_close(&(int){ tc_take_fd(&reader->pipe[i]) });
}

static struct tc_error *open_reader(struct tc_cpu_reader *reader, const char *file, bool splice)
{
	TC_AUTO_FREE char *size = NULL;

	TC_TRY(tc_tracefs_open(reader->instance, tc_cpu_file(reader->cpu, file).text,
			       O_RDONLY | O_NONBLOCK, &reader->fd));
	TC_TRY(tc_tracefs_read_text(reader->instance,
				    tc_cpu_file(reader->cpu, "buffer_size_kb").text, &size));
	reader->ring_size = strtoull(size, NULL, 10) << 10;
	reader->space_size = TC_ROUND_UP(BATCH_SIZE, (size_t)reader->layout.page_size);
	reader->space = malloc(reader->space_size);
	TC_TRY_ALLOC(reader->space);
	if (splice && pipe2(reader->pipe, O_CLOEXEC) == 0)
		fcntl(reader->pipe[0], F_SETPIPE_SZ, BATCH_SIZE);
	return NULL;
}

/* A reader that splices takes three files, and a sink may take two more for it. */
static bool can_afford_pipes(size_t nr_readers)
{
	struct rlimit files;

	tc_raise_file_limit();
	return getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	       files.rlim_cur >= nr_readers * 5 + SPARE_FILES;
}

struct tc_error *tc_cpu_readers_open(struct tc_cpu_readers *readers, const struct tc_meta *meta,
				     const char *file)
{
	bool splice = can_afford_pipes(meta->nr_buffers * meta->nr_cpus);

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const struct tc_buffer *buffer = &meta->buffers[i];

		if (tc_metadata_is_own_buffer(meta, i))
			continue;
		for (uint32_t cpu = 0; !buffer->is_latency && cpu < buffer->nr_cpus; cpu++) {
			struct tc_cpu_reader *reader;

			if (!tc_tracefs_exists(buffer->name, tc_cpu_file(cpu, "").text))
				continue;
			reader = TC_PUSH(readers->items, readers->count);
			TC_TRY_ALLOC(reader);
			*reader = (struct tc_cpu_reader){ .fd = -1,
							  .pipe = { -1, -1 },
							  .buffer = i,
							  .cpu = cpu,
							  .instance = buffer->name,
							  .layout = meta->layout,
							  .ids = readers->ids,
							  .tap = readers->tap };
			reader->layout.page_size = buffer->page_size;
			TC_TRY(open_reader(reader, file, splice));
		}
	}
	return NULL;
}

void tc_cpu_readers_forget_losses(struct tc_cpu_readers *readers)
{
	for (size_t i = 0; i < readers->count; i++)
		readers->items[i].lost_before = read_stat(&readers->items[i], NULL);
}

void tc_cpu_readers_go_direct(struct tc_cpu_readers *readers)
{
	for (size_t i = 0; i < readers->count; i++) {
		readers->items[i].direct = true;
		readers->items[i].kernel_count = read_stat(&readers->items[i], "read events");
	}
}

void tc_cpu_readers_close(struct tc_cpu_readers *readers)
{
	for (size_t i = 0; i < readers->count; i++) {
		struct tc_cpu_reader *reader = &readers->items[i];

		if (reader->fd < 0)
			continue;
		if (reader->direct)
			follow_kernel_count(reader);
		reader->lost = read_lost(reader);
		close(tc_take_fd(&reader->fd));
		close_pipe(reader);
		free(TC_TAKE(reader->space));
	}
}

void tc_cpu_readers_free(struct tc_cpu_readers *readers)
{
	tc_cpu_readers_close(readers);
	free(TC_TAKE(readers->items));
	readers->count = 0;
}

static void count_events(struct tc_cpu_reader *reader, size_t size)
{
	uint64_t events = 0;
	uint16_t last_id = 0;

	for (size_t at = 0; at < size; at += reader->layout.page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, &reader->layout, reader->space + at);
		for (; tc_page_next_inline(&page, &record); events++) {
			uint16_t id = record.size < 2 ? last_id : tc_load16(record.data, false);

			if (id != last_id &&
			    !(__atomic_load_n(&reader->ids[id / 8], __ATOMIC_RELAXED) >> id % 8 &
			      1))
				__atomic_fetch_or(&reader->ids[id / 8], 1 << id % 8,
						  __ATOMIC_RELAXED);
			last_id = id;
		}
	}
	if (!reader->direct)
		__atomic_fetch_add(&reader->kept, events, __ATOMIC_RELAXED);
}

/* A CPU that has never been online has no ring yet, and says ENODEV. */
static struct tc_error *read_failure(const struct tc_cpu_reader *reader, ssize_t result)
{
	if (result >= 0 || errno == EAGAIN || errno == EINTR || errno == ENODEV)
		return NULL;
	return tc_error_errno(errno, "cannot read the buffer of CPU %u%s%s", reader->cpu,
			      *reader->instance ? " in " : "", reader->instance);
}

static struct tc_error *pass_on(struct tc_cpu_reader *reader, struct tc_sink *sink, size_t size)
{
	TC_TRY(sink->pages(sink, reader->buffer, reader->cpu, reader->space, size));
	count_events(reader, size);
	if (reader->tap)
		tc_address_tap_scan(reader->tap, &reader->layout, reader->space, size);
	return NULL;
}

/* The kernel hands over full pages without copying them, many to a call. */
static struct tc_error *splice_pages(struct tc_cpu_reader *reader, struct tc_sink *sink,
				     size_t *size)
{
	ssize_t got = splice(reader->fd, NULL, reader->pipe[1], NULL, reader->space_size,
			     SPLICE_F_MOVE | SPLICE_F_NONBLOCK);

	if (got < 0 && (errno == EINVAL || errno == ENOSYS)) {
		close_pipe(reader);
		return NULL;
	}
	if (got <= 0)
		return read_failure(reader, got);
	reader->mid_page = false;
	*size = got;
	if (reader->direct)
		return sink->splice(sink, reader->buffer, reader->cpu, reader->pipe[0], got);
	for (ssize_t done = 0, part; done < got; done += TC_MAX(part, 0)) {
		part = read(reader->pipe[0], reader->space + done, got - done);
		TC_TRY(read_failure(reader, part));
	}
	return pass_on(reader, sink, got);
}

/* One page, which may be the one that is being written. */
static struct tc_error *read_page(struct tc_cpu_reader *reader, struct tc_sink *sink, size_t *size)
{
	ssize_t got = read(reader->fd, reader->space, reader->layout.page_size);
	struct tc_page page;

	TC_TRY(read_failure(reader, got));
	if (got <= 0)
		return NULL;
	memset(reader->space + got, 0, reader->layout.page_size - got);
	*size = reader->layout.page_size;
	tc_page_open(&page, &reader->layout, reader->space);
	reader->mid_page = page.end < reader->layout.page_size / 8 * 7;
	return pass_on(reader, sink, *size);
}

/* Before Linux 6.1, splice() does not get past a page that was read in part. */
static bool is_stuck(const struct tc_cpu_reader *reader)
{
	return reader->mid_page &&
	       read_stat(reader, "bytes") > 2 * (uint64_t)reader->layout.page_size;
}

struct tc_error *tc_cpu_reader_read(struct tc_cpu_reader *reader, enum tc_reach reach,
				    struct tc_sink *sink, uint64_t *moved)
{
	/* Even at the end there is a limit, since another program may turn tracing on again. */
	uint64_t most = (reader->ring_size + reader->ring_size / 16 +
			 8 * (uint64_t)reader->layout.page_size) *
			(reach == TC_REACH_END ? 4 : 1);
	/* The rest of a page that was read in part, and the start of the newest. */
	unsigned int short_pages = reach == TC_REACH_NOW || reader->pipe[0] < 0 ? 2 : 0;
	size_t size = 1;

	for (*moved = 0; size && *moved < most; *moved += size) {
		size = 0;
		if (reader->pipe[0] >= 0)
			TC_TRY(splice_pages(reader, sink, &size));
		if (!size && (short_pages || reach == TC_REACH_END ||
			      (reach == TC_REACH_BACKLOG && is_stuck(reader)))) {
			TC_TRY(read_page(reader, sink, &size));
			short_pages -= short_pages && reader->mid_page;
		}
		__atomic_fetch_add(&reader->bytes, size, __ATOMIC_RELAXED);
	}
	if (reader->direct && *moved && tc_now() - reader->counted_at >= COUNT_INTERVAL)
		follow_kernel_count(reader);
	return NULL;
}

struct tc_error *tc_cpu_readers_read(struct tc_cpu_readers *readers, enum tc_reach reach,
				     struct tc_sink *sink)
{
	uint64_t moved;

	for (size_t i = 0; i < readers->count; i++)
		TC_TRY(tc_cpu_reader_read(&readers->items[i], reach, sink, &moved));
	return NULL;
}

struct tc_cpu_counts tc_cpu_readers_counts(const struct tc_cpu_readers *readers, size_t buffer,
					   uint32_t cpu)
{
	for (size_t i = 0; i < readers->count; i++) {
		const struct tc_cpu_reader *reader = &readers->items[i];

		if (reader->buffer == buffer && reader->cpu == cpu)
			return (struct tc_cpu_counts){
				.kept = __atomic_load_n(&reader->kept, __ATOMIC_RELAXED),
				.bytes = __atomic_load_n(&reader->bytes, __ATOMIC_RELAXED),
				.lost = reader->fd >= 0 ? read_lost(reader) : reader->lost,
			};
	}
	return (struct tc_cpu_counts){ 0 };
}
