/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/view.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>

#include "analyze/guest.h"
#include "base/escape.h"
#include "base/units.h"
#include "cli/output.h"

#define LOOK_EVERY (2 * TC_NSEC_PER_MSEC)
#define FIRST_WAIT_MS 50
#define MAX_NOTES 20

/* A file has one context for all who read it, so each thread knows for whom it works. */
static _Thread_local struct view_question *asked;

static bool is_cancelled(void *user)
{
	struct viewer *view = user;
	struct pollfd peer = { asked ? asked->fd : -1, POLLRDHUP, 0 };

	if (view->closing)
		return true;
	if (peer.fd < 0 || tc_now() < asked->next_look)
		return false;
	if (poll(&peer, 1, 0) > 0)
		return true;
	asked->next_look = tc_now() + LOOK_EVERY;
	return false;
}

static void note(void *user TC_UNUSED, enum tc_log_level level, const char *text)
{
	if (!asked || level != TC_LOG_WARNING)
		cli_context.log(cli_context.user, level, text);
	else if (asked->notes.count < MAX_NOTES && !tc_strings_has(&asked->notes, text))
		tc_strings_add(&asked->notes, text);
}

/* Of the buffers that are drawn: another clock's times would stretch the axis. */
static struct tc_error *widen_axis(struct viewer *view, const struct view_file *file)
{
	const struct tc_trace *trace = file->trace;

	for (const struct tc_source *s = trace->sources; s < trace->sources + trace->nr_sources;
	     s++) {
		if (!tc_span_options_read(&file->scope, s))
			continue;
		for (uint32_t cpu = 0; cpu < s->buffer->nr_cpus; cpu++) {
			struct tc_stamp first, last;

			TC_TRY(tc_file_first_event(s->file, s->buffer_index, cpu, &first));
			TC_TRY(tc_file_last_event(s->file, s->buffer_index, cpu, &last));
			if (first.found)
				view->start = TC_MIN(view->start,
						     tc_clock_correct(s->clock, cpu, first.ts));
			if (last.found)
				view->end =
					TC_MAX(view->end, tc_clock_correct(s->clock, cpu, last.ts));
		}
	}
	return NULL;
}

static struct tc_error *open_file(struct viewer *view, struct view_file *file)
{
	bool in_ticks;

	TC_TRY(tc_trace_open_path(file->path, &view->ctx, &file->trace));
	file->scope.only_clock_of = tc_spans_default_clock(file->trace);
	in_ticks = !tc_span_options_source(&file->scope, file->trace)->in_ns;
	if (file > view->files && in_ticks != view->in_ticks)
		return tc_error_new(TC_EUSAGE,
				    "%s and %s cannot share an axis: only one has a clock in "
				    "nanoseconds",
				    view->files->path, file->path);
	view->in_ticks = in_ticks;
	file->index.file = file - view->files;
	TC_TRY(widen_axis(view, file));
	return tc_lod_new(file->trace, NULL, NULL, &file->index.lod);
}

static struct tc_error *relate_files(struct viewer *view)
{
	TC_AUTO_FREE struct tc_trace_input *inputs = calloc(view->nr_files, sizeof(*inputs));
	struct view_file *end = view->files + view->nr_files;

	TC_TRY_ALLOC(inputs);
	for (struct view_file *file = view->files; file < end; file++) {
		inputs[file - view->files].path = file->path;
		for (struct view_file *host = view->files; host < end; host++) {
			if (host != file && tc_trace_is_host_of(host->trace, file->trace)) {
				file->host = host;
				host->is_host = true;
			}
		}
	}
	return tc_trace_open(inputs, view->nr_files,
			     &(struct tc_trace_options){ .ctx = &view->ctx }, &view->merged);
}

struct tc_error *view_open(struct viewer *view, const struct tc_strings *paths)
{
	view->ctx = cli_context;
	view->ctx.log = note;
	view->ctx.cancelled = is_cancelled;
	view->ctx.user = view;
	view->start = UINT64_MAX;
	if (paths->count > 1 && tc_strings_has(paths, "-"))
		return tc_error_new(TC_EUSAGE, "standard input cannot be one of several files");
	TC_TRY_ALLOC(view->files = calloc(paths->count, sizeof(*view->files)));
	while (view->nr_files < paths->count) {
		view->files[view->nr_files].path = paths->items[view->nr_files];
		TC_TRY(open_file(view, &view->files[view->nr_files++]));
	}
	if (view->start == UINT64_MAX)
		view->start = view->end;
	view->end = TC_MAX(view->start, view->end);
	return view->nr_files > 1 ? relate_files(view) : NULL;
}

/* Asking for the trace's last moment leaves the checkpoints that every selection needs. */
static struct tc_error *make_checkpoints(const struct view_file *file)
{
	struct tc_selection last = { .from.set = true };
	struct tc_span_options options = file->scope;
	const struct tc_span_batch *batch;
	TC_AUTO(tc_spans) *engine = NULL;

	TC_TRY(tc_trace_time_range(file->trace, NULL, &last.from.value));
	options.kinds = TC_SPAN_BIT(TC_NR_SPAN_KINDS) - 1;
	options.selection = &last;
	TC_TRY(tc_spans_new(file->trace, &options, &engine));
	return tc_spans_next(engine, &batch);
}

static void *build_index(void *argument)
{
	struct view_index *index = argument;

	index->err = tc_lod_build(index->lod);
	if (!index->err && !index->field)
		tc_error_free(make_checkpoints(TC_CONTAINER_OF(index, struct view_file, index)));
	return NULL;
}

static struct tc_error *start_index(struct view_index *index)
{
	int failure = pthread_create(&index->thread, NULL, build_index, index);

	index->has_thread = !failure;
	return failure ? tc_error_errno(failure, "cannot start a thread") : NULL;
}

/* So that a small trace is whole in its first picture, and a large one has begun. */
static void wait_a_moment(const struct view_index *index)
{
	for (int i = 0; i < FIRST_WAIT_MS && tc_lod_status(index->lod).progress < 1; i++)
		usleep(1000);
}

struct tc_error *view_start(struct viewer *view)
{
	for (size_t i = 0; i < view->nr_files; i++)
		TC_TRY(start_index(&view->files[i].index));
	wait_a_moment(&view->files->index);
	return NULL;
}

static struct tc_error *find_counter(struct viewer *view, size_t file, const struct tc_event *event,
				     const struct tc_field *field, struct view_index **out)
{
	for (*out = view->counters; *out < view->counters + view->nr_counters; ++*out) {
		if ((*out)->field == field)
			return NULL;
	}
	if (view->nr_counters == VIEW_MAX_COUNTERS)
		return tc_error_new(TC_ELIMIT, "more than %d fields were drawn as counters",
				    VIEW_MAX_COUNTERS);
	**out = (struct view_index){ .file = file, .field = field };
	TC_TRY(tc_lod_new(view->files[file].trace, event, field, &(*out)->lod));
	view->nr_counters++;
	TC_TRY(start_index(*out));
	wait_a_moment(*out);
	return NULL;
}

struct tc_error *view_counter(struct viewer *view, size_t file, const struct tc_event *event,
			      const struct tc_field *field, struct view_index **out)
{
	struct tc_error *err;

	pthread_mutex_lock(&view->lock);
	err = find_counter(view, file, event, field, out);
	pthread_mutex_unlock(&view->lock);
	return err;
}

void view_stop(struct viewer *view)
{
	view->closing = true;
}

static void close_index(struct view_index *index)
{
	if (index->has_thread)
		pthread_join(index->thread, NULL);
	tc_error_free(index->err);
	tc_lod_free(index->lod);
}

void view_close(struct viewer *view)
{
	view_stop(view);
	for (size_t i = 0; i < view->nr_counters; i++)
		close_index(&view->counters[i]);
	for (size_t i = 0; i < view->nr_files; i++) {
		close_index(&view->files[i].index);
		if (view->files[i].trace)
			tc_trace_close(view->files[i].trace);
	}
	if (view->merged)
		tc_trace_close(view->merged);
	free(view->files);
}

struct tc_error *view_answer(struct view_question *q, const char *name)
{
	static const struct {
		const char *name;
		struct tc_error *(*answer)(struct view_question *q);
	} questions[] = {
		{ "trace", view_answer_trace },	      { "tracks", view_answer_tracks },
		{ "fields", view_answer_fields },     { "tiles", view_answer_tiles },
		{ "span", view_answer_span },	      { "events", view_answer_events },
		{ "analysis", view_answer_analysis }, { "sql", view_answer_sql },
		{ "cases", view_answer_cases },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(questions); i++) {
		struct tc_error *err;

		if (!tc_streq(name, questions[i].name))
			continue;
		asked = q;
		err = questions[i].answer(q);
		asked = NULL;
		return err ? err : tc_buf_error(&q->out);
	}
	return tc_error_new(TC_EFORMAT, "there is no question '%s'", name);
}

void view_question_free(struct view_question *q)
{
	tc_strings_free(&q->parameters);
	tc_strings_free(&q->notes);
	tc_buf_free(&q->out);
}

const char *view_parameter(const struct view_question *q, const char *name, size_t *at)
{
	for (size_t i = at ? *at : 0; i + 1 < q->parameters.count; i += 2) {
		if (!tc_streq(q->parameters.items[i], name))
			continue;
		if (at)
			*at = i + 2;
		return q->parameters.items[i + 1];
	}
	return NULL;
}

struct tc_error *view_number(const struct view_question *q, const char *name, int64_t min,
			     int64_t max, int64_t *out)
{
	const char *value = view_parameter(q, name, NULL);

	return value ? tc_error_wrap(tc_parse_int(value, min, max, out), "%s", name) : NULL;
}

struct tc_error *view_time(const struct view_question *q, const char *name, uint64_t *out)
{
	uint64_t start = q->view->start;
	int64_t time = 0;

	if (!view_parameter(q, name, NULL))
		return NULL;
	TC_TRY(view_number(q, name, -INT64_MAX, INT64_MAX, &time));
	*out = time < 0 ? start - TC_MIN(start, (uint64_t)-time) :
			  start + TC_MIN((uint64_t)time, UINT64_MAX - start);
	return NULL;
}

static void separate(struct tc_buf *out)
{
	char last = out->len ? out->data[out->len - 1] : '[';

	if (last != '[' && last != '{' && last != ':')
		tc_buf_putc(out, ',');
}

void view_put(struct tc_buf *out, const char *json)
{
	separate(out);
	tc_buf_puts(out, json);
}

void view_put_text(struct tc_buf *out, const char *text)
{
	separate(out);
	if (text)
		tc_escape_json(out, text, strlen(text));
	else
		tc_buf_puts(out, "null");
}

void view_put_texts(struct tc_buf *out, const struct tc_strings *texts)
{
	view_put(out, "[");
	for (size_t i = 0; i < texts->count; i++)
		view_put_text(out, texts->items[i]);
	tc_buf_putc(out, ']');
}

void view_put_number(struct tc_buf *out, int64_t number)
{
	separate(out);
	tc_buf_sdec(out, number);
}

void view_put_real(struct tc_buf *out, double real)
{
	separate(out);
	if (isfinite(real))
		tc_buf_printf(out, "%.17g", real);
	else
		tc_buf_puts(out, "null");
}

void view_put_time(struct view_question *q, uint64_t time)
{
	view_put_number(&q->out, (int64_t)(time - q->view->start));
}

void view_put_name(struct tc_buf *out, const char *name)
{
	view_put_text(out, name);
	tc_buf_putc(out, ':');
}
