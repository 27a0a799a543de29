/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps track of what a damaged file lacks, and tells it. */
#include "base/escape.h"
#include "base/units.h"
#include "dat/file-private.h"

/* Enough for a cut that takes every CPU. */
#define MAX_LOSSES (TC_MAX_CPUS + 64)
#define MAX_LINES 64

static bool same_cpu(const struct tc_loss *loss, const struct tc_spot *spot)
{
	return loss->has_spot && loss->spot.buffer == spot->buffer && loss->spot.cpu == spot->cpu;
}

/* Data may be read many times, and damage often goes on from one page to the next. */
static bool absorb(struct tc_loss *loss, const struct tc_spot *spot, const char *cause)
{
	if (!spot)
		return !loss->has_spot && tc_streq(loss->cause, cause);
	if (!same_cpu(loss, spot) || spot->start > loss->spot.end || spot->end < loss->spot.start)
		return false;
	loss->spot.start = TC_MIN(loss->spot.start, spot->start);
	loss->spot.end = TC_MAX(loss->spot.end, spot->end);
	return true;
}

static void add_loss(struct tc_file *file, const struct tc_spot *spot, char **cause)
{
	struct tc_loss *loss = NULL;

	if (file->more_losses)
		return;
	for (size_t i = file->nr_losses; *cause && i; i--) {
		if (absorb(&file->losses[i - 1], spot, *cause))
			return;
	}
	if (*cause && file->nr_losses < MAX_LOSSES)
		loss = TC_PUSH(file->losses, file->nr_losses);
	if (!loss) {
		file->more_losses = true;
		return;
	}
	loss->cause = TC_TAKE(*cause);
	loss->has_spot = spot;
	if (spot)
		loss->spot = *spot;
}

void tc_file_note(struct tc_file *file, const struct tc_spot *spot, const char *fmt, ...)
{
	TC_AUTO_FREE char *cause = NULL;
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&cause, fmt, args) < 0)
		cause = NULL;
	va_end(args);
	pthread_mutex_lock(&file->lock);
	add_loss(file, spot, &cause);
	pthread_mutex_unlock(&file->lock);
}

struct tc_error *tc_file_tolerate(struct tc_file *file, const struct tc_spot *spot,
				  struct tc_error *err)
{
	if (!err || err->code != TC_ECORRUPT)
		return err;
	tc_file_note(file, spot, "%s", err->text);
	tc_error_free(err);
	return NULL;
}

struct tc_error *tc_file_note_damage(struct tc_file *file, struct tc_error *err)
{
	return tc_file_tolerate(file, NULL, err);
}

/* Threads find losses in any order, but the message is always the same. */
static int by_place(const void *a, const void *b)
{
	const struct tc_loss *x = a, *y = b;
	const uint64_t keys[][2] = {
		{ x->has_spot, y->has_spot },
		{ x->spot.buffer, y->spot.buffer },
		{ x->spot.cpu, y->spot.cpu },
		{ x->spot.start, y->spot.start },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(keys); i++) {
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	}
	return strcmp(x->cause, y->cause);
}

struct telling {
	struct tc_file *file;
	const struct tc_time_printer *printer;
	struct tc_loss *losses; /* a copy, since finding their times may add to the file's */
	size_t count, next;
	struct tc_buf text;
};

static void put_time(struct telling *t, const char *word, const struct tc_spot *spot, uint64_t ts)
{
	tc_buf_puts(&t->text, word);
	if (t->printer)
		t->printer->print(t->printer->context, spot->buffer, spot->cpu, ts, &t->text);
	else
		tc_buf_printf(&t->text, "%" PRIu64 ".%09" PRIu64, ts / TC_NSEC_PER_SEC,
			      ts % TC_NSEC_PER_SEC);
}

static void put_range(struct telling *t, const struct tc_spot *spot)
{
	/* A page with a fault has events before it. */
	uint64_t limit = TC_MIN(spot->end, spot->start + 1);
	struct tc_stamp before, after;

	tc_error_free(tc_file_event_before(t->file, spot->buffer, spot->cpu, limit, &before));
	tc_error_free(tc_file_event_after(t->file, spot->buffer, spot->cpu, spot->end, &after));
	tc_buf_puts(&t->text, before.found || after.found ? "events" : "all events");
	if (before.found)
		put_time(t, after.found ? " between " : " after ", spot, before.ts);
	if (after.found)
		put_time(t, before.found ? " and " : " before ", spot, after.ts);
}

/* What was read of a file that has changed since cannot be read again, to find its times. */
static void put_share(struct telling *t, const struct tc_spot *spot)
{
	const struct tc_cpu_data *data = tc_file_cpu(t->file, spot->buffer, spot->cpu);
	bool to_end = spot->end >= data->length;

	if (to_end && !spot->start) {
		tc_buf_puts(&t->text, "all events");
		return;
	}
	tc_buf_printf(
		&t->text, "%s%s of its %s of events", to_end ? "the last " : "",
		tc_show_size(TC_MIN(spot->end, data->length) - TC_MIN(spot->start, data->length))
			.text,
		tc_show_size(data->length).text);
	if (data->indexed && data->nr_chunks) {
		size_t chunk = tc_file_chunk_at(t->file, spot->buffer, spot->cpu, spot->start);

		put_time(t, ", from ", spot, data->chunks[chunk].first_ts);
		tc_buf_puts(&t->text, " on,");
	}
}

static bool has_nothing(struct tc_file *file, const struct tc_loss *loss)
{
	return !tc_file_cpu_size(file, loss->spot.buffer, loss->spot.cpu);
}

/* CPUs that lack everything for the same reason share a line: "CPUs 2-5, 7". */
static void put_cpus(struct telling *t, const struct tc_loss *first)
{
	const struct tc_loss *end = first + 1;

	while (has_nothing(t->file, first) && end < t->losses + t->count &&
	       end->spot.buffer == first->spot.buffer && has_nothing(t->file, end) &&
	       tc_streq(end->cause, first->cause))
		end++;
	t->next = end - t->losses;
	tc_buf_puts(&t->text, end - first > 1 ? "CPUs " : "CPU ");
	for (const struct tc_loss *run = first, *last; run < end; run = last + 1) {
		for (last = run; last + 1 < end && last[1].spot.cpu == last->spot.cpu + 1;)
			last++;
		tc_buf_printf(&t->text, "%s%u", run > first ? ", " : "", run->spot.cpu);
		if (last > run)
			tc_buf_printf(&t->text, "-%u", last->spot.cpu);
	}
}

static void put_loss(struct telling *t)
{
	const struct tc_loss *loss = &t->losses[t->next++];
	struct tc_spot spot = loss->spot;

	tc_buf_puts(&t->text, "\n  ");
	if (loss->has_spot) {
		if (spot.buffer)
			tc_buf_printf(&t->text, "instance '%s', ",
				      t->file->meta->buffers[spot.buffer].name);
		put_cpus(t, loss);
		for (; t->next < t->count && same_cpu(&t->losses[t->next], &spot) &&
		       t->losses[t->next].spot.start <= spot.end;
		     t->next++)
			spot.end = TC_MAX(spot.end, t->losses[t->next].spot.end);
		tc_buf_puts(&t->text, ": ");
		if (!has_nothing(t->file, loss) && tc_input_has_changed(&t->file->input))
			put_share(t, &spot);
		else
			put_range(t, &spot);
		tc_buf_puts(&t->text, " are missing: ");
	}
	tc_buf_puts(&t->text, loss->cause);
}

/* A line for each of the file's options `id`, between `before` and `after`. Returns their count. */
static size_t put_remarks(const struct tc_file *file, uint16_t id, const char *before,
			  const char *after, struct tc_buf *out)
{
	size_t count = 0;

	for (size_t i = 0; i < file->meta->nr_options; i++) {
		const char *text = file->meta->options[i].payload.data;

		if (file->meta->options[i].id != id || count++ >= MAX_LINES)
			continue;
		tc_buf_puts(out, before);
		tc_escape_terminal(out, text, strlen(text), false);
		tc_buf_puts(out, after);
	}
	if (count > MAX_LINES)
		tc_buf_printf(out, "%sand %zu more, which 'trace-cmd dump --options' shows%s",
			      before, count - MAX_LINES, after);
	return count;
}

struct tc_error *tc_file_tell_notices(const struct tc_file *file)
{
	TC_AUTO_BUF lines = { 0 };

	put_remarks(file, TC_OPTION_NOTICE, "", "\n", &lines);
	TC_TRY(tc_buf_error(&lines));
	for (const char *line = tc_buf_str(&lines), *end; (end = strchr(line, '\n'));
	     line = end + 1)
		tc_log(file->ctx, TC_LOG_WARNING, "%s: %.*s", file->name, (int)(end - line), line);
	return NULL;
}

bool tc_file_is_intact(struct tc_file *file)
{
	bool intact;

	pthread_mutex_lock(&file->lock);
	intact = !file->nr_losses && !file->more_losses;
	pthread_mutex_unlock(&file->lock);
	return intact;
}

struct tc_error *tc_file_damage_with(struct tc_file *file, const struct tc_time_printer *printer)
{
	struct telling t = { .file = file, .printer = printer };
	struct tc_error *err;
	bool more;

	pthread_mutex_lock(&file->lock);
	more = file->more_losses;
	t.losses = file->nr_losses ? calloc(file->nr_losses, sizeof(*t.losses)) : NULL;
	if (t.losses) {
		t.count = file->nr_losses;
		memcpy(t.losses, file->losses, t.count * sizeof(*t.losses));
		qsort(t.losses, t.count, sizeof(*t.losses), by_place);
	}
	more |= t.count < file->nr_losses;
	pthread_mutex_unlock(&file->lock);
	if (!put_remarks(file, TC_OPTION_INCOMPLETE, "\n  ", "", &t.text) && !t.count && !more)
		return NULL;
	for (int lines = 0; t.next < t.count && lines < MAX_LINES; lines++)
		put_loss(&t);
	if (t.next < t.count || more)
		tc_buf_puts(&t.text, "\n  and there is more damage than can be listed");
	err = tc_error_new(TC_EDAMAGED, "%s: the file is %s:%s", file->name,
			   t.count || more ? "damaged" : "incomplete", tc_buf_str(&t.text));
	tc_buf_free(&t.text);
	free(t.losses);
	return err;
}

struct tc_error *tc_file_damage(struct tc_file *file)
{
	return tc_file_damage_with(file, NULL);
}
