/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/sideband.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/endian.h"
#include "kernel/cpus.h"

/* Each CPU's ring holds the records of about a thousand processes. */
#define RING_SIZE (128U << 10)

struct ring {
	int fd;
	struct perf_event_mmap_page *map;
};

struct tc_sideband {
	int epoll;
	size_t ring_size;
	struct ring *rings;
	size_t nr_rings;
	struct tc_task_news *pending; /* newer than the last call, so another CPU may have older */
	size_t nr_pending;
};

static struct tc_error *open_ring(struct tc_sideband *sideband, uint32_t cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.comm = 1,
		.task = 1,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = sideband->ring_size / 4,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	TC_AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct ring *ring;

	if (fd < 0) /* ENODEV is a CPU that is offline. */
		return errno == ENODEV ? NULL : tc_error_errno(errno, "perf_event_open");
	ring = TC_PUSH(sideband->rings, sideband->nr_rings);
	TC_TRY_ALLOC(ring);
	ring->map = mmap(NULL, getpagesize() + sideband->ring_size, PROT_READ | PROT_WRITE,
			 MAP_SHARED, fd, 0);
	ring->fd = tc_take_fd(&fd);
	if (ring->map == MAP_FAILED || epoll_ctl(sideband->epoll, EPOLL_CTL_ADD, ring->fd,
						 &(struct epoll_event){ .events = EPOLLIN }) < 0)
		return tc_error_errno(errno, "perf's buffer for CPU %u", cpu);
	return NULL;
}

struct tc_error *tc_sideband_open(struct tc_sideband **out)
{
	TC_AUTO(tc_sideband) *sideband = calloc(1, sizeof(*sideband));

	TC_TRY_ALLOC(sideband);
	sideband->ring_size = TC_MAX(RING_SIZE, (size_t)getpagesize());
	sideband->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (sideband->epoll < 0)
		return tc_error_errno(errno, "epoll_create1");
	for (uint32_t cpu = 0, count = tc_kernel_cpus(); cpu < count; cpu++)
		TC_TRY(open_ring(sideband, cpu));
	*out = TC_TAKE(sideband);
	return NULL;
}

void tc_sideband_free(struct tc_sideband *sideband)
{
	if (!sideband)
		return;
	for (size_t i = 0; i < sideband->nr_rings; i++) {
		if (sideband->rings[i].map != MAP_FAILED)
			munmap(sideband->rings[i].map, getpagesize() + sideband->ring_size);
		close(sideband->rings[i].fd);
	}
	tc_auto_close(&sideband->epoll);
	free(sideband->rings);
	free(sideband->pending);
	free(sideband);
}

int tc_sideband_fd(const struct tc_sideband *sideband)
{
	return sideband->epoll;
}

/* A record may wrap around the ring's end. */
static void copy_out(const struct tc_sideband *sideband, const struct ring *ring, uint64_t at,
		     void *to, size_t size)
{
	const char *data = (const char *)ring->map + getpagesize();
	size_t start = at & (sideband->ring_size - 1);
	size_t first = TC_MIN(size, sideband->ring_size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

/* Both kinds end with the time. A FORK starts pid, ppid, tid, ptid; a COMM pid, tid, the name. */
static struct tc_error *queue_record(struct tc_sideband *sideband, uint32_t type,
				     const uint8_t *body, size_t size)
{
	struct tc_task_news *news = TC_PUSH(sideband->pending, sideband->nr_pending);

	TC_TRY_ALLOC(news);
	news->time = tc_load64(body + size - 8, false);
	news->pid = (int32_t)tc_load32(body + (type == PERF_RECORD_FORK ? 8 : 4), false);
	if (type == PERF_RECORD_FORK)
		news->parent = (int32_t)tc_load32(body + 12, false);
	else
		memcpy(news->name, body + 8, TC_MIN(size - 16, sizeof(news->name) - 1));
	return NULL;
}

static struct tc_error *empty_ring(struct tc_sideband *sideband, const struct ring *ring)
{
	uint64_t head = __atomic_load_n(&ring->map->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header header;
	uint8_t body[64];

	for (uint64_t at = ring->map->data_tail; at < head; at += header.size) {
		size_t size;

		copy_out(sideband, ring, at, &header, sizeof(header));
		if (header.size < sizeof(header))
			break;
		size = header.size - sizeof(header);
		if ((header.type != PERF_RECORD_FORK && header.type != PERF_RECORD_COMM) ||
		    size < 24 || size > sizeof(body))
			continue;
		copy_out(sideband, ring, at + sizeof(header), body, size);
		TC_TRY(queue_record(sideband, header.type, body, size));
	}
	__atomic_store_n(&ring->map->data_tail, head, __ATOMIC_RELEASE);
	return NULL;
}

static int compare_times(const void *first, const void *second)
{
	const struct tc_task_news *a = first, *b = second;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return !!b->parent - !!a->parent;
}

struct tc_error *tc_sideband_read(struct tc_sideband *sideband,
				  struct tc_error *(*take)(void *context,
							   const struct tc_task_news *news),
				  void *context)
{
	uint64_t now = tc_now();
	size_t taken = 0;

	for (size_t i = 0; i < sideband->nr_rings; i++)
		TC_TRY(empty_ring(sideband, &sideband->rings[i]));
	if (!sideband->nr_pending)
		return NULL;
	qsort(sideband->pending, sideband->nr_pending, sizeof(*sideband->pending), compare_times);
	for (; taken < sideband->nr_pending && sideband->pending[taken].time <= now; taken++)
		TC_TRY(take(context, &sideband->pending[taken]));
	sideband->nr_pending -= taken;
	memmove(sideband->pending, sideband->pending + taken,
		sideband->nr_pending * sizeof(*sideband->pending));
	return NULL;
}
