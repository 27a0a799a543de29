/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/ahead.h"

#include "base/relay.h"

/* The visitor keeps up with no more. */
#define MAX_THREADS 2U
#define BATCH_LINES 1024U
#define BATCH_BYTES (256U << 10)

struct line_batch {
	struct tc_buf text; /* each line, with a NUL */
	size_t count;
	double progress;
	struct tc_parsed_line lines[BATCH_LINES];
};

struct line_reading {
	struct tc_lines *lines;
	tc_lines_visitor *visit;
	void *user;
	struct tc_relay *relay;
	struct line_batch *batches;
	bool ended;
};

void tc_parsed_line_fill(struct tc_parsed_line *parsed)
{
	const char *text = parsed->line.text;

	parsed->prefix = tc_prefix_find(text);
	parsed->has_columns = tc_line_columns_parse(text + parsed->prefix.length, &parsed->head);
}

static struct tc_error *read_lines(void *user, size_t slot, bool *found)
{
	struct line_reading *reading = user;
	struct line_batch *batch = &reading->batches[slot];

	batch->text.len = batch->count = 0;
	while (!reading->ended && batch->count < BATCH_LINES && batch->text.len < BATCH_BYTES) {
		struct tc_line *line = &batch->lines[batch->count].line;

		TC_TRY(tc_lines_next(reading->lines, line));
		reading->ended = !line->text;
		if (reading->ended)
			break;
		tc_buf_add(&batch->text, line->text, line->length + 1);
		batch->count++;
	}
	batch->progress = tc_lines_progress(reading->lines);
	*found = batch->count;
	return tc_buf_error(&batch->text);
}

static void parse_lines(void *user, size_t slot)
{
	struct line_batch *batch = &((struct line_reading *)user)->batches[slot];
	const char *text = batch->text.data;

	for (size_t i = 0; i < batch->count; i++) {
		batch->lines[i].line.text = text;
		text += batch->lines[i].line.length + 1;
		tc_parsed_line_fill(&batch->lines[i]);
	}
}

static struct tc_error *visit_lines(void *user, size_t slot)
{
	const struct line_reading *reading = user;
	struct line_batch *batch = &reading->batches[slot];

	return reading->visit(reading->user, batch->lines, batch->count, batch->progress);
}

static void free_reading(struct line_reading *reading)
{
	for (size_t i = 0; reading->batches && i < tc_relay_nr_slots(reading->relay); i++)
		tc_buf_free(&reading->batches[i].text);
	free(reading->batches);
	tc_relay_free(reading->relay);
}

struct tc_error *tc_lines_visit(struct tc_lines *lines, unsigned int threads,
				tc_lines_visitor *visit, void *user)
{
	static const struct tc_relay_ops steps = { read_lines, parse_lines, visit_lines };
	__attribute__((cleanup(free_reading))) struct line_reading reading = { lines, visit,
									       .user = user };
	TC_AUTO(tc_pool) *pool = NULL;

	TC_TRY(tc_pool_new(TC_MIN(threads, MAX_THREADS), &pool));
	TC_TRY(tc_relay_new(pool, NULL, &reading.relay));
	reading.batches = calloc(tc_relay_nr_slots(reading.relay), sizeof(*reading.batches));
	TC_TRY_ALLOC(reading.batches);
	return tc_relay_run(reading.relay, &steps, &reading);
}
