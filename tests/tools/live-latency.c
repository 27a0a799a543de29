/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * live-latency KIND PRESET COMMAND...: gives the pages of one recording to a live analysis and to
 * KIND.dat. It writes the tables of the first to KIND.live, and those of the file to KIND.file.
 */
#include <err.h>
#include <inttypes.h>

#include "analyze/analysis.h"
#include "capture/spool-sink.h"
#include "kernel/presets.h"
#include "record/live.h"

static const char *kind;
static struct tc_analysis_settings settings;
static struct tc_analysis *analysis;
static struct tc_sink *spool;
static struct tc_live live;
static struct tc_consumer untapped;
static uint64_t rounds_with_rows, fresh_rows;

static void must(struct tc_error *error)
{
	if (error)
		errx(1, "%s", error->text);
}

static void write_value(FILE *out, const struct tc_datum *value)
{
	if (value->type == TC_DATUM_NAME || value->type == TC_DATUM_TEXT)
		fputs(value->bytes, out);
	else if (value->type == TC_DATUM_REAL)
		fprintf(out, "%.17g", value->real);
	else if (value->type == TC_DATUM_INT || value->type == TC_DATUM_UINT)
		fprintf(out, "%" PRId64, value->number);
	for (size_t i = 0; value->type == TC_DATUM_BLOB && i < value->size; i++)
		fprintf(out, "%02x", (uint8_t)value->bytes[i]);
}

static void write_tables(const char *extension)
{
	TC_AUTO_FREE char *path = tc_format("%s.%s", kind, extension);
	TC_AUTO_RESULT result = { 0 };
	FILE *out = path ? fopen(path, "w") : NULL;

	if (!out)
		err(1, "%s", extension);
	must(tc_analysis_result(analysis, NULL, &result));
	for (size_t i = 0; i < result.nr_tables; i++) {
		TC_AUTO_CURSOR c = { .table = &result.tables[i] };

		while (tc_table_next(&c)) {
			fputs(c.table->name, out);
			for (size_t column = 0; column < c.table->nr_columns; column++) {
				fprintf(out, "\t%s=", c.table->keys[column]);
				write_value(out, &c.row[column]);
			}
			fputc('\n', out);
		}
		must(c.err);
	}
	fclose(out);
	tc_analysis_free(TC_TAKE(analysis));
}

static void start_analysis(struct tc_trace *trace)
{
	static const struct tc_span_options all;

	must(tc_analysis_new(settings.type, trace, &all, settings.values, &analysis));
}

static struct tc_error *begin(struct tc_live *self)
{
	start_analysis(self->trace);
	self->reading = analysis->stream;
	return NULL;
}

static struct tc_error *add(struct tc_live *self TC_UNUSED, struct tc_row *rows, size_t count)
{
	fresh_rows += count;
	return tc_analysis_feed(analysis, rows, count);
}

static struct tc_error *count_round(struct tc_live *self TC_UNUSED, bool *stop TC_UNUSED)
{
	rounds_with_rows += fresh_rows > 0;
	fresh_rows = 0;
	return NULL;
}

static struct tc_error *end(struct tc_live *self TC_UNUSED)
{
	return tc_analysis_finish(analysis);
}

static struct tc_error *tee_begin(struct tc_sink *tee TC_UNUSED, const struct tc_meta *meta)
{
	return spool->begin(spool, meta);
}

static struct tc_error *tee_pages(struct tc_sink *tee TC_UNUSED, size_t buffer, uint32_t cpu,
				  const void *pages, size_t size)
{
	TC_TRY(spool->pages(spool, buffer, cpu, pages, size));
	return live.sink.pages(&live.sink, buffer, cpu, pages, size);
}

static struct tc_error *tee_end(struct tc_sink *tee TC_UNUSED, const struct tc_meta *meta)
{
	return spool->end(spool, meta);
}

static struct tc_error *open_tee(struct tc_consumer *consumer, struct tc_session *session,
				 struct tc_sink **sink)
{
	static struct tc_sink tee = { .begin = tee_begin, .pages = tee_pages, .end = tee_end };

	TC_TRY(untapped.open(consumer, session, sink));
	*sink = &tee;
	return NULL;
}

static void record(const char *path, const char *preset, char **command)
{
	struct tc_recorder_options options = {
		.file = { .output = path, .format = TC_FILE_FORMAT_DEFAULT },
		.consumer = &live.consumer,
		.argv = command,
		.take_signals = true,
	};
	TC_AUTO(tc_plan) *plan = NULL;
	TC_AUTO(tc_recorder) *recorder = NULL;

	must(tc_plan_new(&plan));
	plan->buffers->used = true;
	must(tc_plan_add_preset(plan->buffers, preset));
	live = (struct tc_live){ .begin = begin, .add = add, .pause = count_round, .end = end };
	must(tc_live_init(&live, plan, &options.session));
	untapped = live.consumer;
	live.consumer.open = open_tee;
	must(tc_spool_sink_new(&options.file, &spool));
	must(tc_recorder_new(plan, &options, &recorder));
	must(tc_recorder_start(recorder));
	must(tc_recorder_stop(recorder, tc_recorder_wait(recorder)));
}

int main(int argc, char **argv)
{
	TC_AUTO_FREE char *path = argc > 3 ? tc_format("%s.dat", argv[1]) : NULL;
	const struct tc_analysis_type *type;
	TC_AUTO(tc_trace) *trace = NULL;

	if (!path)
		return 2;
	kind = argv[1];
	must(tc_analysis_find("latency", &type));
	must(tc_analysis_settings_init(&settings, type));
	must(tc_analysis_set(&settings, "kind", kind));
	must(tc_analysis_set(&settings, "worst", "10"));
	record(path, argv[2], argv + 3);
	write_tables("live");
	tc_live_free(&live);
	tc_sink_free(spool);

	must(tc_trace_open_path(path, NULL, &trace));
	start_analysis(trace);
	must(tc_analysis_run(analysis));
	write_tables("file");
	tc_analysis_settings_free(&settings);
	printf("%" PRIu64 " rounds\n", rounds_with_rows);
	return 0;
}
