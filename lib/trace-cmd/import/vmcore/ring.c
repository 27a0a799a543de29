/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * One CPU's ring buffer in a dead kernel. Its oldest events are on the reader's page, which is
 * outside the ring; the others follow around the ring, and end on the writer's tail page.
 */
#include <inttypes.h>

#include "import/vmcore/vmcore.h"

/* The bits above these count interrupts that the writer met. */
#define WRITE_MASK 0xfffffU
#define COMMIT_MASK ((1U << 27) - 1)
/* A step back in time that is damage, and not a quirk of the clock. */
#define TIME_SLACK TC_NSEC_PER_SEC
#define MIN_RECORD_SIZE 8U

struct ring_page {
	uint64_t data; /* the address of its struct buffer_data_page */
	uint64_t ts;
	uint32_t write, entries;
	uint32_t read; /* of the reader's page: the bytes that were consumed */
	bool after_gap; /* pages before it are missing */
};

struct copy {
	struct tc_vmcore *vm;
	const struct tc_dead_ring *ring;
	uint32_t cpu;
	uint64_t cpu_buffer;
	struct tc_layout layout;
	uint32_t header; /* of a page */
	uint8_t *bytes; /* of the page that is being read */
	uint64_t last_ts, nr_events;
	bool met_writer; /* an event was unfinished */
	bool one_writer; /* and no other, that interrupted it */
	uint64_t bad_pages;
	char first_fault[TC_VMCORE_FAULT_SIZE];
};

/* What decoding a page up to some length gives. */
struct survey {
	uint32_t count;
	uint64_t first_ts, last_ts;
	const char *fault;
};

static uint64_t counter(struct copy *c, const char *path)
{
	return tc_vmcore_get(c->vm, c->cpu_buffer, path);
}

static void mark_lost(struct copy *c, int64_t count)
{
	if (count)
		tc_vmcore_check(c->vm, tc_writer_add_lost(c->vm->out->writer, c->ring->buffer,
							  c->cpu, count));
}

/* If a read has failed, that costs one page. */
static bool lost_page(struct copy *c, uint32_t entries)
{
	if (!*c->vm->fault)
		return false;
	if (!c->bad_pages++)
		memcpy(c->first_fault, c->vm->fault, sizeof(c->first_fault));
	mark_lost(c, entries && entries < c->layout.page_size ? entries : TC_LOST_UNKNOWN);
	return tc_vmcore_passed_over(c->vm);
}

static struct ring_page describe(struct copy *c, uint64_t page)
{
	struct tc_vmcore *vm = c->vm;
	struct ring_page p = {
		.data = tc_vmcore_get(vm, page, "buffer_page.page"),
		.write = tc_vmcore_get(vm, page, "buffer_page.write") & WRITE_MASK,
		.entries = tc_vmcore_get(vm, page, "buffer_page.entries") & WRITE_MASK,
	};

	/* The page is then missed when its turn comes. */
	if (tc_vmcore_passed_over(vm))
		return (struct ring_page){ .write = 1 };
	p.ts = tc_vmcore_number(vm, p.data, sizeof(p.ts));
	tc_vmcore_passed_over(vm);
	return p;
}

/* A reader that moves on from a page clears these. */
static bool is_unread(const struct ring_page *p)
{
	return p->write || p->entries;
}

static void open_page(struct copy *c, uint32_t length, struct tc_page *page)
{
	tc_store(c->bytes + 8, c->layout.long_size, length, c->vm->swap);
	tc_page_open(page, &c->layout, c->bytes);
}

static struct survey survey(struct copy *c, uint32_t length)
{
	struct survey s = { 0 };
	struct tc_record record;
	struct tc_page page;

	open_page(c, length, &page);
	s.first_ts = s.last_ts = page.ts;
	while (!s.fault && tc_page_next(&page, &record)) {
		if (record.size < MIN_RECORD_SIZE)
			s.fault = "a record is too short to be an event";
		s.count++;
		s.last_ts = record.ts;
	}
	s.fault = s.fault ? s.fault : page.fault;
	return s;
}

/* Writes the records between two offsets in the page's data. It can leave out the first. */
static void write_records(struct copy *c, uint32_t from, uint32_t to, bool skip_first)
{
	struct tc_vmcore *vm = c->vm;
	struct tc_record record;
	struct tc_page page;

	open_page(c, to, &page);
	while (!vm->err && tc_page_next(&page, &record)) {
		if (record.offset < c->header + from)
			continue;
		if (skip_first) {
			skip_first = false;
			continue;
		}
		tc_vmcore_use_event(vm, tc_load16(record.data, vm->swap));
		tc_vmcore_check(vm, tc_output_record(vm->out, c->ring->buffer, c->cpu, record.ts,
						     (struct tc_blob){ record.data, record.size }));
		c->last_ts = record.ts;
		c->nr_events++;
	}
}

/*
 * A writer commits what interrupted it together with its own event. If the machine died in the
 * middle of just that one, those after it are whole.
 */
static void pass_writer(struct copy *c, const struct ring_page *p, uint32_t commit, uint32_t length,
			uint32_t committed)
{
	struct survey all = survey(c, length);
	bool is_first = !c->met_writer;

	c->met_writer = true;
	c->one_writer &= !all.fault && all.count == p->entries;
	if (!c->one_writer) {
		mark_lost(c, p->entries > committed ? p->entries - committed : TC_LOST_UNKNOWN);
		return;
	}
	mark_lost(c, is_first);
	write_records(c, commit, length, is_first);
}

/* `next_ts` is the stamp of the page after it, or 0. */
static void copy_page(struct copy *c, const struct ring_page *p, uint64_t next_ts)
{
	struct tc_vmcore *vm = c->vm;
	uint32_t length = TC_MIN(p->write, c->layout.page_size - c->header), commit;
	const char *fault;
	struct survey s;

	if (p->after_gap)
		mark_lost(c, TC_LOST_UNKNOWN);
	tc_vmcore_read(vm, p->data, c->bytes, c->layout.page_size);
	if (lost_page(c, p->entries))
		return;
	commit = tc_load(c->bytes + 8, c->layout.long_size, vm->swap) & COMMIT_MASK;
	s = survey(c, commit);
	fault = s.fault;
	if (!fault && commit >= length && p->entries && s.count != p->entries)
		fault = "it has not as many events as the kernel counted";
	if (!fault && s.count &&
	    (s.first_ts + TIME_SLACK < c->last_ts ||
	     (next_ts > c->last_ts && next_ts + TIME_SLACK < s.last_ts)))
		fault = "its times do not fit between those of its neighbours";
	if (fault)
		tc_vmcore_fail(vm, "the page at %#" PRIx64 " is damaged: %s", p->data, fault);
	if (lost_page(c, p->entries))
		return;
	write_records(c, p->read, commit, false);
	if (commit < length)
		pass_writer(c, p, commit, length, s.count);
}

/*
 * A page that was consumed has lost its length, but a full one ends in padding. Those before
 * `end` are taken back for as long as they lead up to the reader's page, which is left to follow.
 */
static void copy_consumed(struct copy *c, const struct ring_page *pages, size_t end,
			  const struct ring_page *reader)
{
	uint32_t capacity = c->layout.page_size - c->header;
	uint64_t left = counter(c, "ring_buffer_per_cpu.read"), before = reader->ts;
	size_t first = end;

	tc_vmcore_read(c->vm, reader->data, c->bytes, c->layout.page_size);
	left -= TC_MIN(left, survey(c, TC_MIN(reader->read, capacity)).count);
	for (; first && tc_vmcore_read(c->vm, pages[first - 1].data, c->bytes, c->layout.page_size);
	     first--) {
		struct survey s = survey(c, capacity);

		if (s.fault || !s.count || s.count > left || s.last_ts > before)
			break;
		left -= s.count;
		before = s.first_ts;
	}
	tc_vmcore_passed_over(c->vm);
	mark_lost(c, (int64_t)(counter(c, "ring_buffer_per_cpu.last_overrun") + left));
	for (; first < end && !c->vm->err; first++) {
		if (tc_vmcore_read(c->vm, pages[first].data, c->bytes, c->layout.page_size))
			write_records(c, 0, capacity, false);
	}
}

/* The pages of the ring, from the oldest. The caller frees them. */
static struct ring_page *read_ring(struct copy *c, size_t *count)
{
	struct tc_vmcore *vm = c->vm;
	uint64_t link = tc_vmcore_offset(vm, "buffer_page.list");
	uint64_t head = counter(c, "ring_buffer_per_cpu.head_page");
	uint64_t tail = counter(c, "ring_buffer_per_cpu.tail_page");
	TC_AUTO_OBJECTS others = tc_vmcore_list(vm, head + link, "buffer_page.list");
	bool broken = tc_vmcore_missed(vm, "%s, CPU %u: some pages", c->ring->title, c->cpu);
	struct ring_page *pages = calloc(others.count + 1, sizeof(*pages));
	size_t oldest = tail == head;

	*count = 0;
	if (!pages) {
		tc_vmcore_check(vm, tc_error_nomem());
		return NULL;
	}
	*count = others.count + 1;
	/* Only a reader keeps the head up to date, and then the tail is outside the ring. */
	for (size_t i = 0; i < others.count; i++)
		oldest = others.items[i] == tail ? i + 2 : oldest;
	for (size_t i = 0; i < *count; i++) {
		size_t index = (oldest + i) % *count;

		pages[i] = describe(c, index ? others.items[index - 1] : head);
		pages[i].after_gap = broken && index == (others.before_break + 1) % *count;
	}
	return pages;
}

static void copy_pages(struct copy *c, uint64_t reader_page)
{
	struct tc_vmcore *vm = c->vm;
	uint64_t overrun = counter(c, "ring_buffer_per_cpu.overrun");
	uint64_t told = counter(c, "ring_buffer_per_cpu.last_overrun");
	struct ring_page reader = describe(c, reader_page);
	size_t count, first = 0;
	TC_AUTO_FREE struct ring_page *pages = read_ring(c, &count);

	while (first < count && !is_unread(&pages[first]))
		first++;
	reader.read = tc_vmcore_get(vm, reader_page, "buffer_page.read");
	tc_vmcore_passed_over(vm);
	if (c->ring->was_dumped && is_unread(&reader)) {
		copy_consumed(c, pages, first, &reader);
		reader.read = 0;
	} else {
		mark_lost(c, (int64_t)counter(c, "ring_buffer_per_cpu.lost_events"));
	}
	if (is_unread(&reader))
		copy_page(c, &reader, 0);
	mark_lost(c, overrun > told ? (int64_t)(overrun - told) : 0);
	for (size_t i = first; i < count && tc_vmcore_check(vm, tc_context_check(vm->ctx)); i++) {
		if (is_unread(&pages[i]))
			copy_page(c, &pages[i],
				  i + 1 < count && is_unread(&pages[i + 1]) ? pages[i + 1].ts : 0);
	}
	if (c->bad_pages)
		tc_vmcore_fail(vm, "%s", c->first_fault);
	tc_vmcore_missed(vm, "%s, CPU %u: the events of %" PRIu64 " page%s", c->ring->title, c->cpu,
			 c->bad_pages, c->bad_pages == 1 ? "" : "s");
	if (c->met_writer)
		tc_vmcore_notice(vm,
				 "%s: CPU %u stopped while it wrote an event, which is left out%s",
				 c->ring->title, c->cpu,
				 c->one_writer ? "" : " with those that interrupted it");
}

void tc_vmcore_copy_ring(struct tc_vmcore *vm, const struct tc_dead_ring *ring, uint32_t cpu,
			 struct tc_buf *stats)
{
	uint64_t buffers = tc_vmcore_get(vm, ring->address, "trace_buffer.buffers");
	TC_AUTO_FREE uint8_t *bytes = malloc(ring->page_size);
	struct copy c = {
		.vm = vm,
		.ring = ring,
		.cpu = cpu,
		.cpu_buffer = tc_vmcore_pointer(vm, buffers + (uint64_t)cpu * vm->layout.long_size),
		.layout = vm->layout,
		.header = tc_layout_page_header(&vm->layout),
		.bytes = bytes,
	};
	uint64_t reader_page, overrun, commit_overrun, dropped;

	c.layout.page_size = ring->page_size;
	tc_buf_printf(stats, "CPU: %u\n", cpu);
	tc_vmcore_check(vm, bytes ? NULL : tc_error_nomem());
	/* A CPU that was never online has no ring. */
	if (!bytes || (!*vm->fault && !c.cpu_buffer))
		return;
	reader_page = counter(&c, "ring_buffer_per_cpu.reader_page");
	overrun = counter(&c, "ring_buffer_per_cpu.overrun");
	commit_overrun = counter(&c, "ring_buffer_per_cpu.commit_overrun");
	dropped = counter(&c, "ring_buffer_per_cpu.dropped_events");
	c.one_writer = counter(&c, "ring_buffer_per_cpu.committing") <= 1;
	if (counter(&c, "ring_buffer_per_cpu.cpu") != cpu ||
	    counter(&c, "ring_buffer_per_cpu.buffer") != ring->address)
		tc_vmcore_fail(vm, "%#" PRIx64 " is not its ring buffer", c.cpu_buffer);
	if (tc_vmcore_missed(vm, "%s, CPU %u: all events", ring->title, cpu))
		return;
	copy_pages(&c, reader_page);
	vm->last_event = TC_MAX(vm->last_event, c.last_ts);
	vm->out->result->lost += overrun + commit_overrun + dropped;
	tc_buf_printf(stats,
		      "entries: 0\noverrun: %" PRIu64 "\ncommit overrun: %" PRIu64
		      "\ndropped events: %" PRIu64 "\nread events: %" PRIu64 "\n",
		      overrun, commit_overrun, dropped, c.nr_events);
}
