/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/perf/record.h"

#include <linux/perf_event.h>

#include "base/endian.h"

#define WORD sizeof(uint64_t)
/* PERF_FORMAT_LOST, which is new in Linux 6.0. */
#define FORMAT_LOST (1U << 4)

#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define TRAILER                                                                                    \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | AFTER_ID | PERF_SAMPLE_IDENTIFIER)

static size_t bytes_of(uint64_t fields)
{
	return __builtin_popcountll(fields) * WORD;
}

/* perf sees to it that the id is in the same place for all of a file's events. */
static const struct tc_perf_attr *find_attr(const struct tc_perf_file *file,
					    const struct tc_cursor *c, bool is_sample)
{
	uint64_t type = file->nr_attrs ? file->attrs->sample_type : 0, id;
	size_t skip = 0, place;

	if (file->nr_attrs < 2 || (!is_sample && !file->attrs->sample_id_all))
		return file->attrs;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		skip = bytes_of(type & (is_sample ? BEFORE_ID : AFTER_ID));
	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || c->size < skip + WORD)
		return NULL;
	id = tc_load64(c->data + (is_sample ? skip : c->size - WORD - skip), c->swap);
	place = (uintptr_t)tc_map_get(&file->by_id, id);
	/* The records that perf makes up itself have no id. */
	return place ? &file->attrs[place - 1] : id ? NULL : file->attrs;
}

/* The fields of `type`, in the order that samples and trailers share. */
static void read_fields(struct tc_cursor *c, uint64_t type, struct tc_perf_sample *sample)
{
	if (type & PERF_SAMPLE_TID) {
		sample->pid = (int32_t)tc_cursor_u32(c, "a pid");
		sample->tid = (int32_t)tc_cursor_u32(c, "a tid");
	}
	if (type & PERF_SAMPLE_TIME)
		sample->time = tc_cursor_u64(c, "a time");
	tc_cursor_take(c,
		       bytes_of(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)),
		       "an id");
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = tc_cursor_u32(c, "a CPU");
		tc_cursor_u32(c, "a CPU");
	}
}

static struct tc_blob take_array(struct tc_cursor *c, uint64_t count, size_t size, const char *what)
{
	uint64_t bytes = count > UINT32_MAX ? UINT64_MAX : count * size;
	const void *data = tc_cursor_take(c, bytes, what);

	return (struct tc_blob){ data, data ? bytes : 0 };
}

static void skip_counts(struct tc_cursor *c, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? tc_cursor_u64(c, "a group's size") : 1;

	tc_cursor_take(c,
		       bytes_of(format &
				(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
		       "a counter's times");
	take_array(c, count, WORD + bytes_of(format & (PERF_FORMAT_ID | FORMAT_LOST)), "counts");
}

void tc_perf_read_sample(const struct tc_perf_file *file, struct tc_cursor *c,
			 struct tc_perf_sample *sample)
{
	uint64_t type;

	*sample = (struct tc_perf_sample){ .attr = find_attr(file, c, true) };
	if (!sample->attr)
		return;
	type = sample->attr->sample_type;
	tc_cursor_take(c, bytes_of(type & PERF_SAMPLE_IDENTIFIER), "an id");
	if (type & PERF_SAMPLE_IP)
		sample->ip = tc_cursor_u64(c, "an address");
	read_fields(c, type, sample);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = tc_cursor_u64(c, "a period");
	else
		sample->period = sample->attr->frequency ?
					 TC_NSEC_PER_SEC / sample->attr->frequency :
					 sample->attr->period;
	if (type & PERF_SAMPLE_READ)
		skip_counts(c, sample->attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain =
			take_array(c, tc_cursor_u64(c, "a call chain"), WORD, "a call chain");
	if (type & PERF_SAMPLE_RAW)
		sample->raw = take_array(c, tc_cursor_u32(c, "an event"), 1, "an event");
}

void tc_perf_read_trailer(const struct tc_perf_file *file, struct tc_cursor *c,
			  struct tc_perf_sample *sample)
{
	size_t pos = c->pos, size;

	*sample = (struct tc_perf_sample){ .attr = find_attr(file, c, false) };
	if (!sample->attr || !sample->attr->sample_id_all)
		return;
	size = bytes_of(sample->attr->sample_type & TRAILER);
	if (size > tc_cursor_left(c))
		return;
	c->pos = c->size - size;
	read_fields(c, sample->attr->sample_type & TRAILER, sample);
	c->pos = pos;
}
