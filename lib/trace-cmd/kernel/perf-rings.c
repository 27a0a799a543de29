/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/perf-rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

struct tc_error *tc_perf_rings_new(struct tc_perf_rings **out)
{
	TC_AUTO(tc_perf_rings) *rings = calloc(1, sizeof(*rings));

	TC_TRY_ALLOC(rings);
	rings->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (rings->epoll < 0)
		return tc_error_errno(errno, "epoll_create1");
	*out = TC_TAKE(rings);
	return NULL;
}

void tc_perf_rings_free(struct tc_perf_rings *rings)
{
	if (!rings)
		return;
	for (size_t i = 0; i < rings->count; i++) {
		if (rings->items[i].map != MAP_FAILED)
			munmap(rings->items[i].map, getpagesize() + rings->items[i].size);
		close(rings->items[i].fd);
	}
	tc_auto_close(&rings->epoll);
	free(rings->items);
	free(rings);
}

static struct tc_error *explain_open(int errnum)
{
	struct tc_error *err = tc_error_errno(errnum, "perf_event_open");

	if (errnum == ENOSYS)
		return tc_error_hint(err, "the kernel needs CONFIG_PERF_EVENTS");
	if (errnum == EACCES || errnum == EPERM)
		return tc_error_hint(err, "it takes root or CAP_PERFMON: see the sysctl "
					  "kernel.perf_event_paranoid");
	return err;
}

static struct tc_error *explain_map(int errnum, const struct tc_perf_ring *ring)
{
	struct tc_error *err = tc_error_errno(errnum, "perf's buffer of %zu KiB for CPU %u",
					      ring->size >> 10, ring->cpu);

	if (errnum == EPERM)
		return tc_error_hint(err, "it is locked memory: raise 'ulimit -l' or the sysctl "
					  "kernel.perf_event_mlock_kb");
	return err;
}

struct tc_error *tc_perf_rings_add(struct tc_perf_rings *rings, const struct perf_event_attr *attr,
				   uint32_t cpu, size_t size)
{
	TC_AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct tc_perf_ring *ring;

	if (fd < 0)
		return errno == ENODEV ? NULL : explain_open(errno);
	ring = TC_PUSH(rings->items, rings->count);
	TC_TRY_ALLOC(ring);
	ring->fd = tc_take_fd(&fd);
	ring->cpu = cpu;
	ring->size = TC_MAX(size, (size_t)getpagesize());
	ring->map = mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED,
			 ring->fd, 0);
	if (ring->map == MAP_FAILED || epoll_ctl(rings->epoll, EPOLL_CTL_ADD, ring->fd,
						 &(struct epoll_event){ .events = EPOLLIN }) < 0)
		return explain_map(errno, ring);
	return NULL;
}

void tc_perf_rings_mark(struct tc_perf_rings *rings)
{
	for (size_t i = 0; i < rings->count; i++)
		rings->items[i].head =
			__atomic_load_n(&rings->items[i].map->data_head, __ATOMIC_ACQUIRE);
}

/* Records are whole multiples of 8 bytes, so a header never wraps. */
static const struct perf_event_header *peek(struct tc_perf_rings *rings,
					    const struct tc_perf_ring *ring)
{
	const char *data = (const char *)ring->map + getpagesize();
	size_t start = ring->map->data_tail & (ring->size - 1), first = ring->size - start;
	const struct perf_event_header *header = (const void *)(data + start);

	if (header->size <= first)
		return header;
	memcpy(rings->joined, header, first);
	memcpy((char *)rings->joined + first, data, header->size - first);
	return (const void *)rings->joined;
}

struct tc_error *tc_perf_rings_read(struct tc_perf_rings *rings, tc_perf_take_fn *take,
				    void *context)
{
	for (size_t i = 0; i < rings->count; i++) {
		const struct tc_perf_ring *ring = &rings->items[i];

		while (ring->map->data_tail < ring->head) {
			const struct perf_event_header *header = peek(rings, ring);

			if (header->size < sizeof(*header))
				return tc_error_new(TC_ECORRUPT,
						    "perf's buffer for CPU %u has an empty record",
						    ring->cpu);
			TC_TRY(take(context, ring->cpu, header,
				    (struct tc_blob){ header + 1,
						      header->size - sizeof(*header) }));
			__atomic_store_n(&ring->map->data_tail, ring->map->data_tail + header->size,
					 __ATOMIC_RELEASE);
		}
	}
	return NULL;
}
