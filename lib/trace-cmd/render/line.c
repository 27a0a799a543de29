/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/line.h"

#include <inttypes.h>
#include <time.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/plain.h"
#include "render/twins.h"

/* For the CPU, the flags, the time and its difference, and what pieces write past their ends. */
#define PREFIX_ROOM 256
#define SECONDS_WIDTH 5U
#define COUNTER_WIDTH 12U
#define DIFFERENCE_WIDTH 8
#define COMMON_SIZE 8U

struct tc_error *tc_line_writer_init(struct tc_line_writer *writer,
				     const struct tc_renderer *renderer)
{
	writer->renderer = renderer;
	writer->seconds = UINT64_MAX;
	return tc_print_contexts_init(&writer->contexts, renderer->trace);
}

void tc_line_writer_free(struct tc_line_writer *writer)
{
	tc_print_contexts_free(&writer->contexts);
	tc_buf_free(&writer->bridged);
	tc_buf_free(&writer->spare);
}

static inline char *put_right(char *to, uint64_t value, unsigned int width)
{
	unsigned int length = tc_dec_length(value);

	for (; width > length; width--)
		*to++ = ' ';
	return tc_put_dec_fixed(to, value, length);
}

static void set_seconds(struct tc_line_writer *writer, uint64_t seconds)
{
	char *text = writer->seconds_text;
	time_t time = (time_t)seconds;
	struct tm date;

	writer->seconds = seconds;
	if (writer->renderer->options.wall_clock && localtime_r(&time, &date)) {
		writer->seconds_length =
			strftime(text, sizeof(writer->seconds_text), " %FT%T.", &date);
		return;
	}
	text[0] = ' ';
	writer->seconds_length =
		TC_PUT_LITERAL(put_right(text + 1, seconds, SECONDS_WIDTH), ".") - text;
}

static inline char *put_six_digits(char *to, uint32_t value)
{
	memcpy(to, tc_digit_pairs + 2 * (value / 10000), 2);
	memcpy(to + 2, tc_digit_quads + 4 * (value % 10000), 4);
	return to + 6;
}

static inline bool in_seconds(const struct tc_line_writer *writer, const struct tc_source *source)
{
	return source->in_ns && !writer->renderer->options.bare_times;
}

/* Seconds come after a space, and a bare counter does not. */
static TC_ALWAYS_INLINE char *put_time(struct tc_line_writer *writer, char *to,
				       const struct tc_source *source, uint64_t ts)
{
	const struct tc_formatter_options *options = &writer->renderer->options;
	uint64_t seconds;
	uint32_t ns;

	if (TC_UNLIKELY(!in_seconds(writer, source)))
		return put_right(to, ts, COUNTER_WIDTH);
	ts += options->nanoseconds ? 0 : TC_NSEC_PER_USEC / 2;
	seconds = ts / TC_NSEC_PER_SEC;
	ns = ts % TC_NSEC_PER_SEC;
	if (TC_UNLIKELY(seconds != writer->seconds))
		set_seconds(writer, seconds);
	memcpy(to, writer->seconds_text, sizeof(writer->seconds_text));
	to = put_six_digits(to + writer->seconds_length, ns / 1000);
	return options->nanoseconds ? tc_put_dec_fixed(to, ns % 1000, 3) : to;
}

void tc_line_time(struct tc_line_writer *writer, const struct tc_source *source, uint64_t ts,
		  struct tc_buf *out)
{
	char text[PREFIX_ROOM];
	char *end = put_time(writer, text, source, ts);
	size_t gap = in_seconds(writer, source);

	tc_buf_add(out, text + gap, end - text - gap);
}

static char *put_difference(struct tc_line_writer *writer, char *to, uint64_t ts)
{
	char *start = to + 1;

	*to++ = ' ';
	if (writer->previous_ts) {
		int64_t difference = (int64_t)(ts - writer->previous_ts);

		to = difference < 0 ? TC_PUT_LITERAL(to, "(") : TC_PUT_LITERAL(to, "(+");
		to = tc_put_sdec(to, difference);
		*to++ = ')';
	}
	while (to - start < DIFFERENCE_WIDTH)
		*to++ = ' ';
	writer->previous_ts = ts;
	return to;
}

static char *put_old_flag(char *to, const struct tc_field *field, const struct tc_row *row)
{
	int32_t value = (int32_t)tc_field_number(field, row->data, row->size);

	if (!field)
		return to;
	return value < 0 ? TC_PUT_LITERAL(to, ".") : tc_put_udec(to, value);
}

static inline char *put_flags(char *to, const struct tc_row *row, const struct tc_style *style)
{
	static const char counts[] = ".123456789abcdef";
	uint8_t flags = row->size > 2 ? row->data[2] : 0, depths = row->size > 3 ? row->data[3] : 0;

	memcpy(to, style->input->flag_letters[flags], 4);
	to[3] = counts[depths & 15];
	to[4] = counts[depths >> 4];
	return put_old_flag(put_old_flag(to + 5, style->migrate_disable, row), style->lock_depth,
			    row);
}

static inline char *put_cpu(const struct tc_formatter_options *options, char *to,
			    const struct tc_row *row, const struct tc_style *style)
{
	if (options->latency)
		return put_flags(put_right(to, row->cpu, 3), row, style);
	*to++ = '[';
	if (TC_LIKELY(row->cpu < 100)) {
		*to = '0';
		to = mempcpy(to + 1, tc_digit_pairs + 2 * row->cpu, 2);
	} else {
		to = tc_put_udec(to, row->cpu);
	}
	*to++ = ']';
	return options->flags ? put_flags(TC_PUT_LITERAL(to, " "), row, style) : to;
}

static inline void put_prefix(struct tc_line_writer *writer, const struct tc_row *row,
			      const struct tc_note *note, struct tc_buf *out)
{
	const struct tc_renderer *renderer = writer->renderer;
	const struct tc_piece *source = renderer->source_labels[row->source];
	const struct tc_piece *column = note->style->column;
	char *to = tc_buf_reserve(out, source->length + note->task->length + column->length +
					       PREFIX_ROOM);

	if (TC_UNLIKELY(!to))
		return;
	if (source->length)
		to = tc_put_piece(to, source);
	to = tc_put_piece(to, note->task);
	to = put_cpu(&renderer->options, to, row, note->style);
	to = put_time(writer, to, &renderer->trace->sources[row->source], row->ts);
	*to++ = ':';
	if (TC_UNLIKELY(renderer->options.time_difference))
		to = put_difference(writer, to, row->ts);
	out->len = tc_put_piece(to, column) - out->data;
}

static void put_loss(const struct tc_line_writer *writer, const struct tc_row *row,
		     struct tc_buf *out)
{
	const struct tc_piece *source = writer->renderer->source_labels[row->source];

	tc_buf_add(out, source->text, source->length);
	tc_buf_printf(out, "CPU:%u [", row->cpu);
	if (row->lost > 0)
		tc_buf_printf(out, "%" PRId64 " ", row->lost);
	tc_buf_puts(out, "EVENTS DROPPED]\n");
}

static void put_unknown(const struct tc_line_writer *writer, const struct tc_row *row,
			struct tc_style *style, struct tc_buf *out)
{
	if (!atomic_exchange(&style->warned, true))
		tc_log(writer->renderer->options.ctx, TC_LOG_WARNING,
		       "%s: some events have no readable format, and are shown as bytes",
		       tc_file_name(style->input->file));
	tc_buf_printf(out, "id=%u data=", row->id);
	for (uint32_t at = COMMON_SIZE; at < row->size; at++) {
		char digits[2];

		tc_put_hex_fixed(digits, row->data[at], sizeof(digits));
		tc_buf_add(out, digits, sizeof(digits));
	}
}

/* `why` is NULL if there is no printer: then only a plugin's helper is left to warn for. */
static void put_fields_instead(struct tc_line_writer *writer, const struct tc_row *row,
			       struct tc_style *style, const char *why, struct tc_buf *out)
{
	struct tc_buf *fields = &writer->spare;

	if (!atomic_exchange(&style->warned, true))
		tc_log(writer->renderer->options.ctx, TC_LOG_WARNING,
		       "%s:%s is shown as raw fields: %s", row->event->system, row->event->name,
		       why ? why : "a record is shorter than its fields");
	fields->len = 0;
	tc_print_fields(writer->contexts.by_source[row->source], row->event, row->data, row->size,
			fields);
	if (fields->len)
		tc_buf_add(out, fields->data + 1, fields->len - 1);
	out->failed |= fields->failed;
}

static TC_ALWAYS_INLINE void put_body(struct tc_line_writer *writer, const struct tc_row *row,
				      const struct tc_note *note, struct tc_buf *out)
{
	struct tc_print_context *context = writer->contexts.by_source[row->source];
	struct tc_style *style = note->style;
	const char *why = NULL;

	if (style->twin && (!style->twin->accepts || style->twin->accepts(row, note))) {
		style->twin->print(context, row, note, out);
		if (!style->twin->format_follows)
			return;
	}
	if (TC_UNLIKELY(style->needs_preparing) && note->bridged.length)
		tc_buf_add(out, writer->bridged.data + note->bridged.start, note->bridged.length);
	if (TC_UNLIKELY(note->said_all))
		return;
	if (TC_LIKELY(style->printer)) {
		size_t start = out->len;

		why = tc_printer_run(style->printer, context, row->data, row->size, out);
		if (TC_UNLIKELY(style->user_code.any) && !why)
			tc_print_user_code(context, &style->user_code, row, start, out);
		if (TC_LIKELY(!why))
			return;
	}
	if (style->raw)
		tc_print_fields(context, row->event, row->data, row->size, out);
	else if (row->event)
		put_fields_instead(writer, row, style, why, out);
	else
		put_unknown(writer, row, style, out);
}

static TC_ALWAYS_INLINE void put_trimmed_body(struct tc_line_writer *writer,
					      const struct tc_row *row, const struct tc_note *note,
					      struct tc_buf *out)
{
	size_t start = out->len;

	put_body(writer, row, note, out);
	if (out->len > start && out->data[out->len - 1] == '\n')
		out->len--;
}

void tc_line_body(struct tc_line_writer *writer, const struct tc_row *row,
		  const struct tc_note *note, struct tc_buf *out)
{
	put_trimmed_body(writer, row, note, out);
}

static void escape_from(struct tc_line_writer *writer, size_t start, struct tc_buf *out)
{
	struct tc_buf *copy = &writer->spare;

	if (TC_LIKELY(out->len == start || tc_is_plain_text(out->data + start, out->len - start)))
		return;
	copy->len = 0;
	tc_buf_add(copy, out->data + start, out->len - start);
	out->len = start;
	out->failed |= copy->failed;
	tc_escape_terminal(out, copy->data, copy->len, true);
}

static inline void put_line(struct tc_line_writer *writer, const struct tc_row *row,
			    const struct tc_note *note, struct tc_buf *out)
{
	if (TC_UNLIKELY(row->lost))
		put_loss(writer, row, out);
	put_prefix(writer, row, note, out);
	put_trimmed_body(writer, row, note, out);
	if (TC_UNLIKELY(note->has_wakeup_latency))
		tc_buf_printf(out, " Latency: %" PRIu64 ".%03" PRIu64 " usecs",
			      note->wakeup_latency / TC_NSEC_PER_USEC,
			      note->wakeup_latency % TC_NSEC_PER_USEC);
	tc_buf_putc(out, '\n');
}

void tc_line_write(struct tc_line_writer *writer, const struct tc_row *rows,
		   const struct tc_note *notes, size_t count, struct tc_buf *out)
{
	/* Text is checked in stretches that are still in the processor's nearest cache. */
	const size_t stretch = 16384;
	size_t checked = out->len;

	for (size_t i = 0; i < count; i++) {
		if (rows[i].flags & TC_ROW_HIDDEN)
			continue;
		put_line(writer, &rows[i], &notes[i], out);
		if (out->len - checked >= stretch) {
			escape_from(writer, checked, out);
			checked = out->len;
		}
	}
	escape_from(writer, checked, out);
}
