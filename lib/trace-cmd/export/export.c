/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/export.h"

#include <sys/stat.h>

#include "base/relay.h"
#include "base/suggest.h"
#include "export/exporter.h"
#include "export/folder.h"
#include "schema/text.h"

/* The serial steps cannot feed more workers than this, and each holds memory. */
#define MAX_THREADS 16U

static const struct {
	const char *name;
	const char *extensions; /* each between two spaces */
	const struct tc_export_ops *ops;
} formats[] = {
	[TC_EXPORT_PERFETTO] = { "perfetto", " .pftrace .perfetto-trace .perfetto .pb ",
				 &tc_export_perfetto },
	[TC_EXPORT_CTF] = { "ctf", " .ctf ", &tc_export_ctf },
	[TC_EXPORT_JSON] = { "json", " .json .jsonl .ndjson ", &tc_export_json },
	[TC_EXPORT_CSV] = { "csv", " .csv ", &tc_export_csv },
	[TC_EXPORT_PPROF] = { "pprof", " .pprof ", &tc_export_pprof },
};

struct run {
	struct tc_exporter *exporter;
	struct tc_pool *pool;
	struct tc_relay *relay;
	pthread_mutex_t output_lock; /* between a new type and a commit */
	struct tc_stream *stream;
	/* For each input: by the event's index, and then that of all unknown events. */
	struct tc_export_type ***types;
	struct tc_export_job **jobs; /* one for each of the relay's slots */
	size_t nr_jobs;
	uint64_t events;
};

struct tc_error *tc_export_format_parse(const char *name, enum tc_export_format *out)
{
	struct tc_suggest nearest = { .wanted = name };

	for (size_t i = 0; i < TC_ARRAY_SIZE(formats); i++) {
		tc_suggest_offer(&nearest, formats[i].name);
		if (tc_streq(name, formats[i].name)) {
			*out = i;
			return NULL;
		}
	}
	return tc_suggest_hint(
		&nearest,
		tc_error_new(TC_EUSAGE,
			     "unknown format '%s': use perfetto, ctf, json, csv or pprof", name));
}

bool tc_export_format_of_path(const char *path, enum tc_export_format *out)
{
	const char *dot = strrchr(path, '.');
	char key[32];

	if (!dot || dot[strcspn(dot, "/") + strspn(dot + strcspn(dot, "/"), "/")])
		return false;
	snprintf(key, sizeof(key), " %.*s ", (int)strcspn(dot, "/"), dot);
	for (size_t i = 0; i < TC_ARRAY_SIZE(formats); i++) {
		if (strcasestr(formats[i].extensions, key)) {
			*out = i;
			return true;
		}
	}
	return false;
}

bool tc_export_makes_folder(enum tc_export_format format)
{
	return formats[format].ops->makes_folder;
}

static void free_job(const struct tc_export_ops *ops, struct tc_export_job *job)
{
	if (ops->release_job)
		ops->release_job(job);
	tc_batch_free(job->batch);
	tc_column_reader_free(&job->reader);
	tc_buf_free(&job->out);
	free(job->types);
	free(job->ends);
	free(job);
}

static void free_run(struct run *r)
{
	struct tc_exporter *e = r->exporter;

	if (!e)
		return;
	for (size_t i = 0; i < r->nr_jobs; i++)
		free_job(e->ops, r->jobs[i]);
	free(r->jobs);
	tc_stream_free(r->stream);
	tc_pool_free(r->pool);
	tc_relay_free(r->relay);
	if (e->ops->release)
		e->ops->release(e);
	for (size_t i = 0; i < e->nr_types; i++) {
		if (e->ops->release_type)
			e->ops->release_type(e->types[i]);
		tc_event_columns_free(&e->types[i]->columns);
		free(e->types[i]->direct);
		free(e->types[i]->system);
		free(e->types[i]->name);
		free(e->types[i]);
	}
	for (size_t i = 0; r->types && i < e->trace->nr_files; i++)
		free(r->types[i]);
	free(r->types);
	free(e->types);
	tc_outfile_free(e->file);
	tc_folder_free(e->folder);
	free(e);
}

static void format_job(void *user, size_t slot)
{
	const struct run *r = user;

	r->jobs[slot]->out.len = 0;
	if (r->exporter->ops->format)
		r->exporter->ops->format(r->exporter, r->jobs[slot]);
}

static struct tc_error *make_jobs(struct run *r, size_t count)
{
	struct tc_exporter *e = r->exporter;

	r->types = calloc(e->trace->nr_files + 1, sizeof(*r->types));
	r->jobs = calloc(count, sizeof(*r->jobs));
	TC_TRY_ALLOC(r->types && r->jobs);
	pthread_mutex_init(&r->output_lock, NULL);
	for (size_t i = 0; i < e->trace->nr_files; i++) {
		r->types[i] = calloc(1 + tc_schema_nr_events(tc_file_schema(e->trace->files[i])),
				     sizeof(*r->types[i]));
		TC_TRY_ALLOC(r->types[i]);
	}
	while (r->nr_jobs < count) {
		struct tc_export_job *job = calloc(1, e->ops->job_size);

		TC_TRY_ALLOC(job);
		job->reader.trace = e->trace;
		r->jobs[r->nr_jobs++] = job;
	}
	return NULL;
}

static struct tc_error *start(struct run *r, const char *path)
{
	struct tc_exporter *e = r->exporter;
	struct tc_stream_options reading = { .selection = e->options->selection,
					     .mark_gaps = e->ops->mark_gaps,
					     .naming = e->ops->current_names ? TC_NAMING_CURRENT :
									       TC_NAMING_SAVED };
	unsigned int threads = tc_context_threads(e->options->ctx);

	TC_TRY(tc_pool_new(TC_MIN(threads, MAX_THREADS), &r->pool));
	TC_TRY(tc_relay_new(r->pool, e->trace->ctx, &r->relay));
	reading.pool = r->pool;
	reading.ctx = tc_relay_context(r->relay);
	TC_TRY(tc_stream_new(e->trace, &reading, &r->stream));
	TC_TRY(make_jobs(r, tc_relay_nr_slots(r->relay)));
	TC_TRY(e->ops->makes_folder ? tc_folder_open(path, e->options->ctx, &e->folder) :
				      tc_outfile_open(path, &e->file));
	if (e->file)
		e->file->ctx = e->options->ctx;
	return e->ops->begin ? e->ops->begin(e) : NULL;
}

static char *plain_name(const char *name)
{
	char *plain = strndup(*name ? name : "_", 200);

	for (char *c = plain; c && *c; c++) {
		if (!tc_is_word(*c) && (c == plain || (*c != '.' && *c != '-')))
			*c = '_';
	}
	return plain;
}

static struct tc_error *find_direct(struct tc_export_type *type)
{
	TC_TRY_ALLOC(type->direct = calloc(type->columns.count + 1, sizeof(*type->direct)));
	for (size_t i = 0; i < type->columns.count; i++) {
		const struct tc_event_column *column = &type->columns.items[i];
		bool is_text = column->kind == TC_COLUMN_STRING;

		type->direct[i] = tc_direct_of(
			is_text || column->kind == TC_COLUMN_NUMBER ? column->field : NULL,
			is_text);
	}
	return NULL;
}

static struct tc_error *add_type(struct tc_exporter *e, const struct tc_row *row,
				 struct tc_export_type **out)
{
	TC_AUTO_FREE struct tc_export_type *type = calloc(1, e->ops->type_size);
	uint32_t input = e->trace->sources[row->source].input;

	TC_TRY_ALLOC(type && TC_PUSH(e->types, e->nr_types));
	type->input = input;
	type->index = e->nr_types - 1;
	*out = e->types[e->nr_types - 1] = TC_TAKE(type);
	(*out)->system = plain_name(row->event ? row->event->system : "unknown");
	(*out)->name = plain_name(row->event ? row->event->name : "unknown");
	TC_TRY_ALLOC((*out)->system && (*out)->name);
	TC_TRY(tc_event_columns_init(&(*out)->columns, tc_file_schema(e->trace->files[input]),
				     row->event, e->options->all_columns ? TC_COLUMNS_ALL : 0));
	TC_TRY(find_direct(*out));
	return e->ops->add_type ? e->ops->add_type(e, *out) : NULL;
}

static struct tc_error *prepare(struct run *r, struct tc_export_job *job)
{
	struct tc_exporter *e = r->exporter;
	size_t count = job->batch->nr_rows;

	if (job->capacity < count) {
		free(job->types);
		free(job->ends);
		job->types = calloc(count, sizeof(*job->types));
		job->ends = calloc(count, sizeof(*job->ends));
		TC_TRY_ALLOC(job->types && job->ends);
		job->capacity = count;
	}
	for (size_t i = 0; i < count; i++) {
		const struct tc_row *row = &job->batch->rows[i];
		struct tc_export_type **slot = &r->types[e->trace->sources[row->source].input]
							[row->event ? 1 + row->event->index : 0];

		if (TC_UNLIKELY(!*slot)) {
			struct tc_error *err;

			pthread_mutex_lock(&r->output_lock);
			err = add_type(e, row, slot);
			pthread_mutex_unlock(&r->output_lock);
			TC_TRY(err);
		}
		job->types[i] = *slot;
		r->events += !(row->flags & TC_ROW_HIDDEN);
	}
	return e->ops->prepare ? e->ops->prepare(e, job) : NULL;
}

static struct tc_error *read_job(void *user, size_t slot, bool *found)
{
	struct run *r = user;
	struct tc_export_job *job = r->jobs[slot];

	tc_batch_free(TC_TAKE(job->batch));
	TC_TRY(tc_stream_next(r->stream, &job->batch));
	*found = job->batch;
	return job->batch ? prepare(r, job) : NULL;
}

static struct tc_error *commit_job(void *user, size_t slot)
{
	struct run *r = user;
	struct tc_exporter *e = r->exporter;
	const struct tc_export_job *job = r->jobs[slot];
	struct tc_error *err;

	TC_TRY_ALLOC(!job->out.failed && !job->reader.text.failed);
	if (!e->ops->commit)
		return tc_write_all(e->file->fd, job->out.data, job->out.len, e->file->path);
	pthread_mutex_lock(&r->output_lock);
	err = e->ops->commit(e, job);
	pthread_mutex_unlock(&r->output_lock);
	return err;
}

static const struct tc_relay_ops steps = { read_job, format_job, commit_job };

static void warn_of_sources(const struct tc_trace *trace, const struct tc_export_options *options)
{
	bool has_time = options->format == TC_EXPORT_PERFETTO || options->format == TC_EXPORT_CTF;

	for (size_t i = 0; i < trace->nr_sources; i++) {
		const struct tc_source *source = &trace->sources[i];

		if (source->buffer->is_latency)
			tc_log(options->ctx, TC_LOG_WARNING,
			       "%s: a latency tracer's text is left out; `trace-cmd import` can make "
			       "events of its report",
			       tc_file_name(source->file));
		else if (has_time && !source->in_ns)
			tc_log(options->ctx, TC_LOG_WARNING,
			       "%s: the clock %s only counts, and each tick will show as a nanosecond",
			       tc_file_name(source->file), source->buffer->clock);
	}
}

static struct tc_error *protect_inputs(const struct tc_trace *trace, const char *path)
{
	struct stat output, input;

	if (stat(path, &output) < 0 || !S_ISREG(output.st_mode))
		return NULL;
	for (size_t i = 0; i < trace->nr_files; i++) {
		if (stat(tc_file_name(trace->files[i]), &input) == 0 &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			return tc_error_new(TC_EUSAGE, "%s is an input, and would be lost", path);
	}
	return NULL;
}

struct tc_error *tc_export(struct tc_trace *trace, const char *path,
			   const struct tc_export_options *options, uint64_t *events)
{
	const struct tc_export_ops *ops = formats[options->format].ops;
	__attribute__((cleanup(free_run))) struct run r = { .exporter =
								    calloc(1, ops->exporter_size) };
	struct tc_exporter *e = r.exporter;

	TC_TRY_ALLOC(e);
	*e = (struct tc_exporter){ .ops = ops, .trace = trace, .options = options };
	TC_TRY(protect_inputs(trace, path));
	TC_TRY(start(&r, path));
	warn_of_sources(trace, options);
	TC_TRY(tc_relay_run(r.relay, &steps, &r));
	if (ops->finish)
		TC_TRY(ops->finish(e));
	*events = r.events;
	return e->folder ? tc_folder_commit(e->folder) : tc_outfile_commit(e->file);
}

struct tc_json_lines {
	struct run run;
};

struct tc_error *tc_json_lines_new(struct tc_trace *trace, struct tc_json_lines **out)
{
	static const struct tc_export_options options = { .format = TC_EXPORT_JSON };
	const struct tc_export_ops *ops = &tc_export_json;
	struct run *r;

	TC_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	r = &(*out)->run;
	TC_TRY_ALLOC(r->exporter = calloc(1, ops->exporter_size));
	*r->exporter = (struct tc_exporter){ .ops = ops, .trace = trace, .options = &options };
	TC_TRY(make_jobs(r, 1));
	return ops->begin(r->exporter);
}

void tc_json_lines_free(struct tc_json_lines *lines)
{
	if (lines)
		free_run(&lines->run);
	free(lines);
}

struct tc_error *tc_json_lines_add(struct tc_json_lines *lines, struct tc_row *row,
				   struct tc_buf *out)
{
	struct tc_export_job *job = lines->run.jobs[0];
	struct tc_batch batch = { row, 1 };
	struct tc_error *err;

	job->batch = &batch;
	err = prepare(&lines->run, job);
	if (!err)
		format_job(&lines->run, 0);
	job->batch = NULL;
	TC_TRY(err);
	TC_TRY_ALLOC(!job->out.failed && !job->reader.text.failed);
	tc_buf_add(out, job->out.data, job->out.len);
	return tc_buf_error(out);
}
