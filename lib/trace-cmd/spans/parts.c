/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/parts.h"

#include "spans/directory.h"
#include "stream/processes.h"

/* Each part holds a chunk of each CPU: this many chunks are 256 MiB as we write them. */
#define MAX_CHUNKS_HELD 1024U

struct reader {
	struct tc_error *(*read)(void *user, size_t part);
	void *user;
	size_t part;
	struct tc_span_parts *parts;
	pthread_t thread;
	sem_t *done;
	struct tc_error *err;
};

static size_t most_parts(const struct tc_trace *trace)
{
	size_t lanes = 0;

	for (const struct tc_source *s = trace->sources; s < trace->sources + trace->nr_sources;
	     s++) {
		for (uint32_t cpu = 0; cpu < s->buffer->nr_cpus; cpu++)
			lanes += tc_file_nr_chunks(s->file, s->buffer_index, cpu) != 0;
	}
	return TC_MIN(TC_MIN(tc_context_threads(trace->ctx), TC_MAX_SPAN_PARTS),
		      MAX_CHUNKS_HELD / TC_MAX(lanes, 1));
}

static uint64_t nr_rows(const struct tc_directory *d)
{
	return d->slices[d->nr_slices].first_row;
}

bool tc_spans_split(struct tc_spans *whole, struct tc_span_parts *out)
{
	const struct tc_trace *trace = whole->trace;
	size_t most = most_parts(trace);
	const struct tc_directory *d;

	if (most < 2 || whole->from || whole->to != UINT64_MAX || whole->options.nr_ranges ||
	    whole->options.from_start || !tc_trace_is_intact(trace))
		return false;
	d = tc_checkpoints_find(whole);
	whole->leaves_checkpoints = !d;
	if (!d)
		return false;
	*out = (struct tc_span_parts){ .directory = d, .count = 1 };
	for (size_t i = 1; i < d->nr_slices && out->count < most; i++) {
		if (d->slices[i].first_row >= nr_rows(d) / most * out->count)
			out->slices[out->count++] = i;
	}
	out->slices[out->count] = d->nr_slices;
	tc_background_init(&out->background, trace);
	out->background.detached = true;
	if (whole->options.selection->processes.count)
		tc_processes_load_all(trace);
	return out->count > 1;
}

static void *run_reader(void *reader)
{
	struct reader *r = reader;

	r->err = r->read(r->user, r->part);
	if (r->err)
		r->parts->background.stopped = true;
	sem_post(r->done);
	return NULL;
}

static struct tc_error *watch(struct tc_span_parts *parts, sem_t *done, size_t count)
{
	const struct tc_context *ctx = parts->background.asker_ctx;
	double total = (double)TC_MAX(nr_rows(parts->directory), 1);

	while (count) {
		count -= tc_background_poll(done);
		TC_TRY(tc_context_progress(ctx, TC_MIN((double)parts->rows_read / total, 1)));
	}
	return NULL;
}

struct tc_error *tc_span_parts_read(struct tc_span_parts *parts,
				    struct tc_error *(*read)(void *user, size_t part), void *user,
				    bool *sound)
{
	struct reader readers[TC_MAX_SPAN_PARTS];
	struct tc_error *err = NULL;
	size_t started = 0;
	sem_t done;

	tc_log(parts->background.asker_ctx, TC_LOG_DEBUG, "reading the trace in %zu parts",
	       parts->count);
	sem_init(&done, 0, 0);
	while (!err && started < parts->count) {
		readers[started] = (struct reader){ read, user, started, parts, .done = &done };
		err = tc_thread_start(&readers[started].thread, run_reader, &readers[started]);
		started += !err;
	}
	err = err ?: watch(parts, &done, started);
	parts->background.stopped = err;
	*sound = true;
	for (struct reader *r = readers; r < readers + started; r++) {
		pthread_join(r->thread, NULL);
		*sound &= !r->err;
		/* The first to fail cancels the others. */
		if (r->err && (r->err->code == TC_ECORRUPT || r->err->code == TC_ECANCELLED))
			tc_error_free(r->err);
		else
			err = tc_error_first(err, r->err);
	}
	sem_destroy(&done);
	*sound &= tc_trace_is_intact(&parts->background.trace);
	return err;
}

struct tc_error *tc_spans_join(struct tc_spans *whole, struct tc_spans *part,
			       struct tc_span_batch *out)
{
	struct span_texts *texts = TC_PUSH(whole->joined, whole->nr_joined);
	struct tc_span_counts before = whole->counts, *counts = &whole->counts;

	TC_TRY_ALLOC(texts && !part->ended_inherited.failed);
	*texts = (struct span_texts){ part->names, part->paths };
	part->names = (struct tc_intern){ 0 };
	part->paths = (struct tc_paths){ 0 };
	/* The counts of events come with a checkpoint, and so are of all the parts so far. */
	*counts = part->counts;
	for (size_t kind = 0; kind < TC_NR_SPAN_KINDS; kind++) {
		counts->whole[kind] += before.whole[kind];
		counts->broken[kind] += before.broken[kind];
	}
	counts->clashes.reopened += before.clashes.reopened;
	for (size_t i = 0; i < TC_SPAN_MAX_SHARED; i++)
		counts->clashes.differing[i] += before.clashes.differing[i];
	whole->finished = true;
	*out = (struct tc_span_batch){ .ended = (const void *)part->ended_inherited.data,
				       .nr_ended = part->ended_inherited.len / sizeof(uint64_t) };
	return NULL;
}
