/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which checkpoints suit an engine, and where they are found or put. */
#include "spans/checkpoints.h"

#include <fcntl.h>

#include "dat/index.h"
#include "spans/cache.h"
#include "spans/directory.h"
#include "spans/transfer.h"
#include "stream/clock.h"

static uint64_t hash_clock(uint64_t hash, const struct tc_clock *clock)
{
	hash = TC_HASH(hash, clock->interpolate, clock->multiplier, clock->shift, clock->offset,
		       clock->in_ns, tc_hash_bytes(&clock->ns_per_tick, sizeof(double)));
	for (const struct tc_shift_cpu *cpu = clock->shifts;
	     cpu && cpu < clock->shifts + clock->nr_shifts; cpu++)
		hash = TC_HASH(hash,
			       tc_hash_bytes(cpu->samples, cpu->count * sizeof(*cpu->samples)));
	return hash;
}

static uint64_t place_of(const struct tc_span_end *end, const struct tc_field *field)
{
	return field ? field - end->event->fields + 1 : 0;
}

/* Of all that the state depends on, but for the kinds and paths. */
static uint64_t key_of(const struct tc_spans *e)
{
	const struct tc_span_options *options = &e->options;
	uint64_t hash = TC_HASH(TC_SPANS_STATE_VERSION, TC_NR_SPAN_KINDS, NR_FAMILIES,
				options->bare_exits, e->naming,
				options->only_source ? options->only_source->index + 1 : 0);

	for (size_t i = 0; i < TC_ARRAY_SIZE(options->between); i++) {
		const struct tc_span_end *end = &options->between[i];
		const char *condition = end->condition ? end->condition : "";

		if (!end->event)
			continue;
		hash = TC_HASH(hash, end->event->index, place_of(end, end->by),
			       tc_hash_bytes(condition, strlen(condition)));
		for (size_t j = 0; j < end->nr_fields; j++)
			hash = TC_HASH(hash, place_of(end, end->fields[j]));
	}
	for (size_t i = 0; i < e->trace->nr_files; i++)
		hash = TC_HASH(hash, tc_file_fingerprint(e->trace->files[i]));
	for (size_t i = 0; i < e->trace->nr_sources; i++) {
		const struct tc_source *source = &e->trace->sources[i];

		hash = hash_clock(TC_HASH(hash, tc_span_options_read(options, source)),
				  source->clock);
	}
	return hash;
}

/* Of the files as they are on disk now. 0 if one is a pipe, or has changed since it was opened. */
static uint64_t identity_of(const struct tc_trace *trace)
{
	uint64_t hash = 1;

	for (size_t i = 0; i < trace->nr_files && hash; i++) {
		uint64_t identity = tc_file_identity(trace->files[i]);

		hash = identity ? TC_HASH(hash, identity) : 0;
	}
	return hash;
}

static bool is_long(const struct tc_spans *e)
{
	return e->options.dense_checkpoints || tc_cache_suits(e->trace);
}

/* Whether the engine would have come to the same state as one that followed these kinds. */
static bool agrees(const struct tc_spans *e, uint64_t tracked, uint64_t shaping)
{
	uint32_t of_paths = e->tracked & PATH_KINDS;

	if (e->options.paths && wants(e, TC_SPAN_PREEMPT) && of_paths &&
	    of_paths != (tracked & PATH_KINDS))
		return false;
	return !(e->tracked & ~tracked) && !(shaping & ~e->tracked);
}

static bool suits(const struct tc_directory *d, const struct tc_spans *e)
{
	return d && d->paths >= e->options.paths && agrees(e, d->tracked, d->shaping);
}

/* General checkpoints follow every kind, and so suit most engines. The others are made for one. */
static uint64_t name_of(const struct tc_spans *e, uint64_t key, bool general)
{
	return general ? key : TC_HASH(key, e->tracked, e->options.paths);
}

static void release(void *directory)
{
	tc_directory_free(directory);
}

static const struct tc_directory *keep(const struct tc_spans *e, uint64_t name,
				       struct tc_directory *d)
{
	return d ? tc_file_attach(e->trace->files[0], name, d, release) : NULL;
}

static struct tc_directory *read_directory(int fd, uint64_t base, uint64_t size, uint64_t key)
{
	TC_AUTO(tc_directory) *d = fd < 0 ? NULL : tc_directory_read(fd, base, size);

	return d && d->key == key ? TC_TAKE(d) : NULL;
}

static struct tc_directory *read_section(const struct tc_spans *e, uint64_t key)
{
	uint64_t offset = 0, size = 0;
	int fd = tc_file_open_checkpoints(e->trace->files[0], &offset, &size);

	return read_directory(fd, offset, size, key);
}

static struct tc_directory *read_cache(const struct tc_spans *e, uint64_t key, uint64_t name)
{
	uint64_t identity = identity_of(e->trace), size = 0;
	TC_AUTO_FREE char *path = NULL;
	int fd = identity ? tc_cache_open(TC_HASH(name, identity), &path, &size) : -1;
	struct tc_directory *d = read_directory(fd, 0, size, key);

	if (d)
		d->path = TC_TAKE(path);
	return d;
}

static const struct tc_directory *find(const struct tc_spans *e, uint64_t key, bool general)
{
	uint64_t name = name_of(e, key, general);
	const struct tc_directory *d = tc_file_attachment(e->trace->files[0], name);

	if (!d && general)
		d = keep(e, name, read_section(e, key));
	return d ? d : keep(e, name, read_cache(e, key, name));
}

/* -1 on failure. */
static int open_scratch(void)
{
	int fd;

	tc_error_free(tc_scratch_open(NULL, &fd));
	return fd;
}

/* Reads the trace into `fd`, which it takes over. It gives up once they cannot suit `e`. */
static struct tc_error *build(const struct tc_spans *e, bool general, int fd,
			      struct tc_directory **out)
{
	struct tc_span_options options = e->options;
	const struct tc_span_batch *batch;
	TC_AUTO(tc_spans) *builder = NULL;
	TC_AUTO_CLOSE int owned = fd;

	*out = NULL;
	if (fd < 0)
		return NULL;
	options.kinds = 0;
	options.selection = NULL;
	options.nr_ranges = 0;
	options.paths |= general;
	options.to_the_end = true;
	options.revisit = options.revisit_all = options.all_rows = false;
	TC_TRY(tc_spans_new(e->trace, &options, &builder));
	builder->tracked = general ? EVERY_KIND : e->tracked;
	builder->naming = e->naming;
	builder->building = true;
	TC_TRY(tc_checkpointer_start(builder, tc_take_fd(&owned), key_of(builder)));
	do {
		TC_TRY(tc_spans_next(builder, &batch));
		if (builder->checkpointer->failed || !agrees(e, builder->tracked, builder->shaping))
			return NULL;
	} while (batch);
	*out = tc_checkpointer_finish(builder);
	return NULL;
}

static struct tc_error *build_and_keep(const struct tc_spans *e, uint64_t key, bool general,
				       const struct tc_directory **out)
{
	uint64_t name = name_of(e, key, general), identity = identity_of(e->trace);
	TC_AUTO(tc_outfile) *file = identity ? tc_cache_create(TC_HASH(name, identity)) : NULL;
	struct tc_directory *d;

	TC_TRY(build(e, general, file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : open_scratch(), &d));
	/* A later reader would pass over the damage, and not tell of it. */
	if (d && file && tc_trace_is_intact(e->trace) && identity_of(e->trace) == identity)
		tc_cache_commit(file);
	*out = keep(e, name, d);
	return NULL;
}

bool tc_checkpoints_apply(const struct tc_trace *trace)
{
	return !trace->ctx || (!trace->ctx->symfs && !trace->ctx->lines);
}

const struct tc_directory *tc_checkpoints_find(const struct tc_spans *e)
{
	const struct tc_directory *d;
	uint64_t key;

	if (!tc_checkpoints_apply(e->trace))
		return NULL;
	key = key_of(e);
	d = find(e, key, true);
	d = suits(d, e) ? d : find(e, key, false);
	return suits(d, e) ? d : NULL;
}

struct tc_error *tc_checkpoints_get(struct tc_spans *e, const struct tc_directory **out)
{
	uint64_t key = key_of(e);
	const struct tc_directory *general = find(e, key, true);

	*out = suits(general, e) ? general : find(e, key, false);
	if (!*out && !general && is_long(e))
		TC_TRY(build_and_keep(e, key, true, out));
	if (!suits(*out, e) && is_long(e))
		TC_TRY(build_and_keep(e, key, false, out));
	if (!suits(*out, e))
		*out = NULL;
	return NULL;
}

struct tc_error *tc_checkpoints_times(struct tc_trace *trace, uint64_t *times, size_t capacity,
				      size_t *count)
{
	const struct tc_span_options options = { .kinds = EVERY_KIND,
						 .only_clock_of = tc_spans_default_clock(trace) };
	TC_AUTO(tc_spans) *e = NULL;
	const struct tc_directory *d;
	uint64_t last = 0;

	*count = 0;
	TC_TRY(tc_spans_new(trace, &options, &e));
	d = find(e, key_of(e), true);
	for (size_t i = 1; d && i < d->nr_slices; i++) {
		if (d->slices[i].first_ts <= last || d->slices[i].first_ts == UINT64_MAX)
			continue;
		last = d->slices[i].first_ts;
		if (*count < capacity)
			times[*count] = last;
		++*count;
	}
	return NULL;
}

struct tc_error *tc_checkpoints_leave(struct tc_spans *e)
{
	uint64_t key = key_of(e);
	int fd;

	if (!is_long(e) || suits(find(e, key, true), e) || find(e, key, false))
		return NULL;
	if (!e->options.revisit && (!identity_of(e->trace) || !tc_cache_is_writable()))
		return NULL;
	fd = open_scratch();
	return fd < 0 ? NULL : tc_checkpointer_start(e, fd, key);
}

static bool has_switch(const struct tc_batch *batch)
{
	for (size_t i = 0; i < batch->nr_rows; i++) {
		if (batch->rows[i].event && tc_streq(batch->rows[i].event->name, "sched_switch"))
			return true;
	}
	return false;
}

void tc_checkpoints_widen(struct tc_spans *e, const struct tc_batch *first)
{
	struct tc_directory *d = e->checkpointer->directory;

	/* Among several buffers, more kinds could change whose losses count. */
	if (!e->options.revisit_all || !has_one_buffer(e))
		return;
	/* The paths of calls are dear, and without switches there is no critical path. */
	if (wants(e, TC_SPAN_CALL) && !has_switch(first))
		return;
	e->borrowed = EVERY_KIND & ~e->tracked;
	d->tracked = e->tracked = EVERY_KIND;
	d->paths = e->options.paths = true;
}

static void copy_to_cache(const struct tc_spans *e, uint64_t name, const struct tc_directory *d)
{
	uint64_t identity = tc_trace_is_intact(e->trace) ? identity_of(e->trace) : 0;
	TC_AUTO(tc_outfile) *file = identity ? tc_cache_create(TC_HASH(name, identity)) : NULL;
	TC_AUTO(tc_error) *err = NULL;

	if (!file)
		return;
	err = tc_copy_all(file->fd, d->fd, "the cache");
	if (!err)
		tc_cache_commit(file);
}

void tc_checkpoints_keep(struct tc_spans *e)
{
	uint64_t name = name_of(e, e->checkpointer->directory->key, e->borrowed);
	struct tc_directory *d = tc_checkpointer_finish(e);

	if (d && d->nr_slices > 1)
		copy_to_cache(e, name, d);
	keep(e, name, d);
	e->tracked &= ~e->borrowed;
	tc_spans_forget_untracked(e);
}

static struct tc_error *append(int fd, const struct tc_context *ctx, bool dense)
{
	struct tc_span_options options = { .kinds = EVERY_KIND, .dense_checkpoints = dense };
	struct tc_trace_input input = { 0 };
	TC_AUTO(tc_trace) *trace = NULL;
	TC_AUTO(tc_spans) *e = NULL;
	TC_AUTO(tc_directory) *d = NULL;

	TC_TRY(tc_file_open_fd(fd, "the output", ctx, &input.file));
	TC_TRY(tc_trace_open(&input, 1, &(struct tc_trace_options){ .ctx = ctx }, &trace));
	options.only_clock_of = tc_spans_default_clock(trace);
	TC_TRY(tc_spans_new(trace, &options, &e));
	if (is_long(e))
		TC_TRY(build(e, true, open_scratch(), &d));
	if (!d || d->nr_slices < 2 || !tc_trace_is_intact(trace))
		return NULL;
	return tc_file_append_checkpoints(trace->files[0], fd, d->fd);
}

/* What reading the new file has to say has been said of the old, and its progress is not news. */
static struct tc_error *append_quietly(int fd, const struct tc_context *ctx, bool dense)
{
	struct tc_context quiet = ctx ? *ctx : (struct tc_context){ 0 };
	struct tc_error *err;

	quiet.log = NULL;
	quiet.progress = NULL;
	err = append(fd, &quiet, dense);
	if (err && err->code == TC_ECANCELLED)
		return err;
	tc_error_free(err);
	return NULL;
}

struct tc_error *tc_checkpoints_append(int fd, const struct tc_context *ctx)
{
	return append_quietly(fd, ctx, false);
}

struct tc_error *tc_checkpoints_append_dense(int fd, const struct tc_context *ctx)
{
	return append_quietly(fd, ctx, true);
}
