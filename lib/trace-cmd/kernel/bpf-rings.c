/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads the ring buffers of the BPF objects. */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>

#include "ring/encode.h"

/* After that of CPU samples, and far above the kernel's. */
#define FIRST_ID 65001
#define MAX_RINGS 256
/* The kernel's fast clock can be a little ahead of the one that user space reads. */
#define CLOCK_SLACK TC_NSEC_PER_MSEC

struct tc_error *tc_bpf_add_ring(struct tc_bpf *bpf, const struct tc_bpf_file *file,
				 struct bpf_map *map)
{
	const struct btf *btf = bpf_object__btf(file->object);
	int32_t id = (int32_t)bpf_map__btf_value_type_id(map);
	struct tc_bpf_ring *ring;

	if (bpf->nr_rings == MAX_RINGS)
		return tc_error_new(TC_ELIMIT, "more than %d ring buffers", MAX_RINGS);
	TC_TRY_ALLOC(ring = TC_PUSH(bpf->rings, bpf->nr_rings));
	*ring = (struct tc_bpf_ring){ bpf, map, .name = strdup(bpf_map__name(map)),
				      .id = FIRST_ID + bpf->nr_rings - 1 };
	TC_TRY_ALLOC(ring->name);
	tc_bpf_clean_name(ring->name);
	if (!id && btf)
		id = btf__find_by_name_kind(btf, "event", BTF_KIND_STRUCT);
	if (id > 0)
		ring->type = (struct tc_bpf_type){ btf, id, (uint32_t)btf__resolve_size(btf, id) };
	/* The type of the value is only for us: the kernel wants none. */
	bpf_map__set_value_size(map, 0);
	return NULL;
}

void tc_bpf_ring_release(struct tc_bpf_ring *ring)
{
	ring_buffer__free(ring->reader);
	tc_bpf_fields_free(&ring->fields);
	free(ring->name);
}

static int take_record(void *context, void *data, size_t size)
{
	struct tc_bpf_ring *ring = context;
	struct tc_bpf *bpf = ring->bpf;
	struct tc_buf *out = bpf->records;
	size_t start = out->len;
	struct tc_bpf_record record;
	uint64_t now = tc_now();

	if (size < ring->type.size) {
		bpf->padded.len = 0;
		tc_buf_add(&bpf->padded, data, size);
		tc_buf_fill(&bpf->padded, 0, ring->type.size - size);
		if (bpf->padded.failed)
			return -ENOMEM;
		data = bpf->padded.data;
	}
	tc_buf_fill(out, 0, sizeof(record));
	record = tc_bpf_ring_encode(ring, data, size, out);
	tc_buf_fill(out, 0, -out->len % 8);
	if (out->failed)
		return -ENOMEM;
	if (record.ts + CLOCK_SLACK < bpf->attached_at || record.ts > now + CLOCK_SLACK) {
		record.ts = now;
		ring->nr_mistimed++;
	}
	record.cpu = record.cpu < bpf->nr_cpus ? record.cpu : 0;
	memcpy(out->data + start, &record, sizeof(record));
	bpf->budget -= (int64_t)size + BPF_RINGBUF_HDR_SZ;
	return bpf->budget > 0 ? 0 : -EAGAIN;
}

static struct tc_error *open_ring(struct tc_bpf_ring *ring, struct tc_meta *meta)
{
	struct epoll_event wanted = { .events = EPOLLIN };
	int fd = bpf_map__fd(ring->map);
	TC_AUTO_BUF format = { 0 };

	ring->max_size = TC_MIN(tc_ring_max_payload(&meta->layout), UINT16_MAX);
	TC_TRY(tc_bpf_ring_describe(ring, &format));
	if (!ring->type.id)
		tc_log(ring->bpf->ctx, TC_LOG_WARNING,
		       "the records of %s will be bytes: give that map a __type(value, struct NAME)",
		       ring->name);
	ring->reader = ring_buffer__new(fd, take_record, ring, NULL);
	if (!ring->reader || epoll_ctl(ring->bpf->epoll, EPOLL_CTL_ADD, fd, &wanted) < 0)
		return tc_error_errno(errno, "cannot read it");
	return tc_meta_add_format(meta, TC_BPF_SYSTEM, format.data, format.len);
}

struct tc_error *tc_bpf_open_rings(struct tc_bpf *bpf, struct tc_meta *meta)
{
	bpf->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (bpf->epoll < 0)
		return tc_error_errno(errno, "cannot wait for BPF records");
	for (size_t i = 0; i < bpf->nr_rings; i++)
		TC_TRY(tc_error_wrap(open_ring(&bpf->rings[i], meta), "the ring buffer %s",
				     bpf->rings[i].name));
	return NULL;
}

int tc_bpf_fd(const struct tc_bpf *bpf)
{
	return bpf->epoll;
}

struct tc_error *tc_bpf_read(struct tc_bpf *bpf, struct tc_buf *records)
{
	bpf->records = records;
	for (size_t i = 0; i < bpf->nr_rings; i++) {
		int status;

		bpf->budget = bpf_map__max_entries(bpf->rings[i].map);
		status = ring_buffer__consume(bpf->rings[i].reader);
		if (status < 0 && status != -EAGAIN)
			return tc_error_errno(-status, "cannot read the ring buffer %s",
					      bpf->rings[i].name);
	}
	return NULL;
}

struct tc_error *tc_bpf_count_dropped(const struct tc_bpf *bpf, uint64_t *counts)
{
	TC_AUTO_FREE uint64_t *values = calloc(bpf->nr_possible_cpus, sizeof(*values));

	TC_TRY_ALLOC(values);
	for (size_t i = 0; i < bpf->nr_files; i++) {
		const struct bpf_map *map =
			bpf_object__find_map_by_name(bpf->files[i].object, TC_BPF_DROPPED_MAP);

		if (map && bpf_map__lookup_elem(map, &(uint32_t){ 0 }, sizeof(uint32_t), values,
						bpf->nr_possible_cpus * sizeof(*values), 0) < 0)
			return tc_error_errno(errno, "%s: cannot read " TC_BPF_DROPPED_MAP,
					      bpf->files[i].path);
		for (uint32_t cpu = 0; map && cpu < bpf->nr_possible_cpus; cpu++)
			counts[cpu < bpf->nr_cpus ? cpu : 0] += values[cpu];
	}
	return NULL;
}

static struct tc_error *tell(const struct tc_bpf_ring *ring, uint64_t count, const char *what,
			     struct tc_meta *meta)
{
	TC_AUTO_FREE char *text = NULL;

	if (!count)
		return NULL;
	TC_TRY_ALLOC(
		text = tc_format("BPF records of %s that %s: %" PRIu64, ring->name, what, count));
	tc_log(ring->bpf->ctx, TC_LOG_WARNING, "%s", text);
	return tc_meta_add_text_option(meta, TC_OPTION_NOTICE, text);
}

struct tc_error *tc_bpf_save(const struct tc_bpf *bpf, struct tc_meta *meta)
{
	for (const struct tc_bpf_ring *ring = bpf->rings; ring && ring < bpf->rings + bpf->nr_rings;
	     ring++) {
		TC_TRY(tell(ring, ring->nr_cut, "were too long, and lost their end", meta));
		TC_TRY(tell(
			ring, ring->nr_mistimed,
			"have the time of their reading, for lack of a ts from bpf_ktime_get_ns()",
			meta));
	}
	return tc_bpf_save_tables(bpf, meta);
}

#endif
