/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stream/lane.h"

/* Of one chunk, each of which costs its decompression. */
#define MAX_WINDOWS 64

static void load_job(struct tc_job *job)
{
	struct tc_lane *lane = TC_CONTAINER_OF(job, struct tc_lane, job);

	lane->ahead_err = tc_file_load_chunk(lane->source->file, lane->source->buffer_index,
					     lane->cpu, lane->next_chunk, &lane->ahead);
}

void tc_lane_init(struct tc_lane *lane, struct tc_lane_group *group, const struct tc_source *source,
		  uint32_t cpu)
{
	*lane = (struct tc_lane){
		.clock_offset = source->clock->offset,
		.clock_only_adds = tc_clock_only_adds(source->clock),
		.nr_chunks = tc_file_nr_chunks(source->file, source->buffer_index, cpu),
		.source = source,
		.cpu = cpu,
		.group = group,
		.job.run = load_job,
	};
}

void tc_lane_close(struct tc_lane *lane)
{
	if (lane->job_submitted)
		tc_pool_wait(lane->group->pool, &lane->job);
	lane->job_submitted = false;
	tc_chunk_put(TC_TAKE(lane->ahead));
	tc_chunk_put(TC_TAKE(lane->chunk));
	tc_error_free(TC_TAKE(lane->ahead_err));
	lane->page = (struct tc_page){ 0 };
	lane->next_chunk = lane->nr_chunks;
	tc_buf_free(&lane->fed);
	lane->closed = true;
}

struct tc_error *tc_lane_seek(struct tc_lane *lane, uint64_t from)
{
	const struct tc_source *source = lane->source;
	size_t high = lane->nr_chunks;

	/* The last chunk that is known to start earlier: equal times may span two chunks. */
	while (high - lane->next_chunk > 1) {
		size_t middle = lane->next_chunk + (high - lane->next_chunk) / 2;
		struct tc_stamp stamp;

		TC_TRY(tc_file_chunk_stamp(source->file, source->buffer_index, lane->cpu, middle,
					   &stamp));
		if (stamp.found && tc_clock_correct(source->clock, lane->cpu, stamp.ts) < from)
			lane->next_chunk = middle;
		else
			high = middle;
	}
	return NULL;
}

bool tc_lane_resume(struct tc_lane *lane, uint64_t chunk, uint32_t page, uint32_t record)
{
	if (chunk >= lane->nr_chunks || page % lane->source->layout.page_size)
		return false;
	lane->next_chunk = chunk;
	lane->next_start = page;
	while (tc_lane_advance(lane) && lane->chunk_index == chunk &&
	       lane->chunk_start + lane->page_start == page) {
		if (lane->record.offset == record)
			return true;
	}
	return false;
}

static bool may_hold(const struct tc_lane *lane, size_t index, const struct tc_id_set *ids)
{
	return tc_file_chunk_may_hold(lane->source->file, lane->source->buffer_index, lane->cpu,
				      index, ids);
}

static void skip_unneeded(struct tc_lane *lane)
{
	const struct tc_source *source = lane->source;

	for (; lane->next_chunk < lane->nr_chunks &&
	       !may_hold(lane, lane->next_chunk, &lane->needs->events) &&
	       !may_hold(lane, lane->next_chunk + 1, &lane->needs->stacks);
	     lane->next_chunk++)
		lane->group->bytes_read +=
			tc_file_cpu_size(source->file, source->buffer_index, lane->cpu) /
			lane->nr_chunks;
}

void tc_lane_load_ahead(struct tc_lane *lane)
{
	if (lane->needs)
		skip_unneeded(lane);
	if (!lane->group->pool || lane->next_chunk == lane->nr_chunks)
		return;
	lane->job_submitted = true;
	tc_pool_submit(lane->group->pool, &lane->job);
}

/* With very many CPUs, a chunk is decompressed several times rather than all held at once. */
static struct tc_error *take_next(struct tc_lane *lane)
{
	size_t page_size = lane->source->layout.page_size, start = lane->next_start, size;
	TC_AUTO(tc_chunk) *whole = NULL;

	/* Here, since any number of chunks may pass without a row. */
	TC_TRY(tc_context_check(lane->group->ctx));
	if (lane->fed.len) {
		struct tc_blob pages = { lane->fed.data, lane->fed.len };

		lane->fed.len = 0;
		return tc_chunk_of_pages(lane->source->file, pages, &lane->chunk);
	}
	if (lane->job_submitted)
		tc_pool_wait(lane->group->pool, &lane->job);
	else
		load_job(&lane->job);
	lane->job_submitted = false;
	TC_TRY(TC_TAKE(lane->ahead_err));
	whole = TC_TAKE(lane->ahead);
	size = TC_MAX(lane->group->window, whole->size / MAX_WINDOWS);
	size = TC_MAX(size / page_size, 1) * page_size;
	lane->chunk_index = lane->next_chunk;
	lane->chunk_start = start;
	if (start >= whole->size || (!start && whole->size <= size)) {
		lane->chunk_start = 0;
		lane->next_start = 0;
		lane->chunk = TC_TAKE(whole);
	} else {
		size = TC_MIN(size, whole->size - start);
		lane->next_start = (start + size) % whole->size;
		TC_TRY(tc_chunk_copy_part(whole, start, size, &lane->chunk));
	}
	lane->next_chunk += !lane->next_start;
	tc_lane_load_ahead(lane);
	return NULL;
}

static bool next_chunk(struct tc_lane *lane)
{
	struct tc_lane_group *group = lane->group;

	do {
		tc_chunk_put(TC_TAKE(lane->chunk));
		if ((lane->next_chunk == lane->nr_chunks && !lane->fed.len) || group->err)
			return false;
		group->err = take_next(lane);
		if (!lane->chunk)
			return false;
		if (!lane->chunk->data)
			lane->after_damage = lane->new_gap = true;
	} while (!lane->chunk->data);
	group->bytes_read += lane->chunk->size;
	lane->page_start = 0;
	return true;
}

bool tc_lane_turn_page(struct tc_lane *lane)
{
	const struct tc_layout *layout = &lane->source->layout;

	do {
		if (lane->page.fault) {
			tc_chunk_note_fault(lane->chunk, &lane->page);
			lane->after_damage = lane->new_gap = true;
			lane->page.fault = NULL;
		}
		lane->page_start += layout->page_size;
		if ((!lane->chunk || lane->page_start >= lane->chunk->size) && !next_chunk(lane))
			return false;
		tc_page_open(&lane->page, layout, lane->chunk->data + lane->page_start);
		lane->lost = tc_lost_sum(lane->lost, lane->page.lost);
		lane->new_gap |= lane->page.lost != 0;
	} while (!tc_page_next(&lane->page, &lane->record));
	return true;
}
