/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Markers in Android's form, which Perfetto turns into slices and counters itself. An "E" ends
 * whichever slice of its thread is open, so every "B" and "E" must reach Perfetto with its partner.
 */
#include "export/perfetto.h"
#include "render/formatter.h"
#include "schema/text.h"

#define WRITER "tracing_mark_write"

struct marker_thread {
	struct tc_buf open; /* for each open slice, whether its "B" is exported */
	struct tc_buf ends; /* the same for each exported "E" that is yet to be asked about */
	size_t ends_used;
};

struct perfetto_markers {
	struct tc_trace *trace;
	const struct tc_selection *selection;
	struct tc_formatter *formatter;
	struct tc_buf text;

	/* Where the selection can part a pair, a stream of its own reads all the markers. */
	struct tc_selection any_cpu;
	const struct tc_event **events;
	size_t nr_events;
	struct tc_stream *stream;
	struct tc_batch *batch;
	size_t next_row;
	bool ended;
	struct tc_map threads;
};

static void free_thread(void *value)
{
	struct marker_thread *thread = value;

	tc_buf_free(&thread->open);
	tc_buf_free(&thread->ends);
	free(thread);
}

struct perfetto_markers *tc_perfetto_markers_new(struct tc_trace *trace,
						 const struct tc_selection *selection)
{
	struct perfetto_markers *m = calloc(1, sizeof(*m));

	if (m)
		*m = (struct perfetto_markers){ .trace = trace, .selection = selection };
	return m;
}

void tc_perfetto_markers_free(struct perfetto_markers *m)
{
	if (!m)
		return;
	tc_formatter_auto(&m->formatter);
	tc_buf_free(&m->text);
	tc_batch_free(m->batch);
	tc_stream_free(m->stream);
	free(m->events);
	tc_map_free(&m->threads, free_thread);
	free(m);
}

bool tc_perfetto_is_kernel_marker(const char *system, const char *name)
{
	return tc_streq(name, WRITER) || (tc_streq(system, "ftrace") &&
					  (tc_streq(name, "bputs") || tc_streq(name, "bprint")));
}

static bool is_from_writer(const struct perfetto_markers *m, const struct tc_row *row)
{
	uint64_t ip = tc_field_number(tc_event_field(row->event, "ip"), row->data, row->size);
	struct tc_symbol symbol;

	return tc_schema_symbol(m->trace->sources[row->source].schema, ip, &symbol) &&
	       symbol.name_length == strlen(WRITER) && !memcmp(symbol.name, WRITER, strlen(WRITER));
}

/* Valid until the next call. It is empty for a trace_printk() that is no marker. */
static struct tc_error *find_text(struct perfetto_markers *m, const struct tc_row *row,
				  struct tc_scan *out)
{
	const struct tc_formatter_options options = { .no_plugins = true };

	if (tc_streq(row->event->name, "print")) {
		*out = tc_scan_trim(tc_scan_of(
			tc_field_string(tc_event_field(row->event, "buf"), row->data, row->size)));
		return NULL;
	}
	m->text.len = 0;
	if (tc_streq(row->event->name, WRITER) || is_from_writer(m, row)) {
		if (!m->formatter)
			TC_TRY(tc_formatter_new(m->trace, &options, &m->formatter));
		TC_TRY(tc_formatter_body(m->formatter, row, &m->text));
	}
	out->at = tc_buf_str(&m->text);
	TC_TRY(tc_buf_error(&m->text));
	out->end = out->at + m->text.len;
	tc_scan_accept(out, WRITER ":");
	*out = tc_scan_trim(*out);
	return NULL;
}

static bool is_integer(struct tc_scan text, uint64_t *out)
{
	bool negative = tc_scan_accept(&text, "-");

	if (!negative)
		tc_scan_accept(&text, "+");
	if (!tc_scan_number(&text, 10, out) || tc_scan_left(text))
		return false;
	*out = negative ? -*out : *out;
	return true;
}

static bool is_real(struct tc_scan text)
{
	char copy[64], *end;

	if (!tc_scan_left(text) || tc_scan_left(text) >= sizeof(copy))
		return false;
	snprintf(copy, sizeof(copy), "%.*s", TC_SCAN_ARGS(text));
	/* strtod() would take its decimal point from the locale of the library's caller. */
	strtoll(copy, &end, 10);
	return strpbrk(copy, "0123456789") && !end[strspn(end, "0123456789.eE+-")];
}

/* The letter of a marker that Perfetto understands, or 0. A "B" may set `tgid`. */
static char parse(struct tc_scan text, int32_t *tgid)
{
	struct tc_scan kind = tc_scan_until(&text, '|'), pid_text = tc_scan_until(&text, '|');
	struct tc_scan first = tc_scan_until(&text, '|'), second = tc_scan_until(&text, '|');
	struct tc_scan third = tc_scan_until(&text, '|');
	bool named = tc_scan_left(first), valid;
	uint64_t pid, cookie;

	/* Perfetto would also end a slice at any prose that starts with this letter. */
	if (tc_scan_left(kind) == 1 && *kind.at == 'E')
		return 'E';
	if (!tc_scan_left(kind) || !is_integer(pid_text, &pid))
		return 0;
	switch (*kind.at) {
	case 'B': /* B|pid|name, whose name may be empty */
		if (pid && pid <= INT32_MAX)
			*tgid = (int32_t)pid;
		return 'B';
	case 'E':
		return 'E';
	case 'I': /* I|pid|name */
		valid = named;
		break;
	case 'N': /* N|pid|track|name */
		valid = named && tc_scan_left(second);
		break;
	case 'C': /* C|pid|name|value */
		valid = named && is_real(second);
		break;
	case 'S': /* S|pid|name|cookie */
	case 'F':
		valid = named && is_integer(second, &cookie);
		break;
	case 'G': /* G|pid|track|name|cookie */
		valid = named && tc_scan_left(second) && is_integer(third, &cookie);
		break;
	case 'H': /* the same, or without the name */
		valid = named && is_integer(tc_scan_left(third) ? third : second, &cookie);
		break;
	default:
		valid = false;
	}
	return (char)(valid ? *kind.at : 0);
}

/* A thread is selected as a whole, and a time range cuts only slices that nothing else is around.
 */
static bool can_part_pairs(const struct tc_selection *selection)
{
	return selection &&
	       (selection->nr_cpus || selection->nr_filters || selection->hidden_flags);
}

static struct tc_error *start_stream(struct perfetto_markers *m)
{
	struct tc_stream_options options = { .selection = &m->any_cpu, .keep_hidden = true };

	m->any_cpu = *m->selection;
	m->any_cpu.nr_cpus = 0;
	for (size_t input = 0; input < m->trace->nr_files; input++) {
		struct tc_schema *schema = tc_file_schema(m->trace->files[input]);

		for (size_t i = 0; i < tc_schema_nr_events(schema); i++) {
			const char *system, *name;

			tc_schema_event_names(schema, i, &system, &name);
			if (!(tc_streq(system, "ftrace") && tc_streq(name, "print")) &&
			    !tc_perfetto_is_kernel_marker(system, name))
				continue;
			if (!tc_schema_event_at(schema, i))
				continue;
			TC_TRY_ALLOC(TC_PUSH(m->events, m->nr_events));
			m->events[m->nr_events - 1] = tc_schema_event_at(schema, i);
		}
	}
	options.events = m->events;
	options.nr_events = m->nr_events;
	return tc_stream_new(m->trace, &options, &m->stream);
}

/* NULL when out of memory. */
static struct marker_thread *thread_of(struct perfetto_markers *m, const struct tc_row *row)
{
	uint64_t key = (uint64_t)m->trace->sources[row->source].input << 32 | (uint32_t)row->pid;
	struct marker_thread *thread = tc_map_get(&m->threads, key);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (thread && tc_map_put(&m->threads, key, thread))
		return thread;
	free(thread);
	return NULL;
}

static bool is_exported(const struct perfetto_markers *m, const struct tc_row *row)
{
	bool has_cpu = !m->selection->nr_cpus;

	for (size_t i = 0; i < m->selection->nr_cpus; i++)
		has_cpu |= m->selection->cpus[i] == row->cpu;
	return has_cpu && !(row->flags & TC_ROW_HIDDEN);
}

/* Pairs one row of the stream. An exported slice gets its end even if that is not selected. */
static struct tc_error *pair_row(struct perfetto_markers *m, const struct tc_row *row,
				 struct tc_buf *out)
{
	struct marker_thread *thread;
	struct tc_scan text;
	int32_t tgid;
	char kind, begun;

	TC_TRY(find_text(m, row, &text));
	kind = parse(text, &tgid);
	if (kind != 'B' && kind != 'E')
		return NULL;
	thread = thread_of(m, row);
	TC_TRY_ALLOC(thread);
	if (kind == 'B') {
		tc_buf_putc(&thread->open, is_exported(m, row));
		return tc_buf_error(&thread->open);
	}
	begun = (char)(thread->open.len && thread->open.data[--thread->open.len]);
	if (is_exported(m, row))
		tc_buf_putc(&thread->ends, begun);
	else if (begun)
		tc_perfetto_put_marker(out, m->trace, row, (struct tc_blob){ "E", 1 });
	return tc_buf_error(&thread->ends);
}

static struct tc_error *pair_next(struct perfetto_markers *m, struct tc_buf *out)
{
	if (!m->batch || m->next_row == m->batch->nr_rows) {
		tc_batch_free(TC_TAKE(m->batch));
		m->next_row = 0;
		TC_TRY(tc_stream_next(m->stream, &m->batch));
	}
	m->ended = !m->batch;
	return m->ended ? NULL : pair_row(m, &m->batch->rows[m->next_row++], out);
}

/* Whether the "B" of an exported "E" is exported too. */
static struct tc_error *has_begun(struct perfetto_markers *m, const struct tc_row *row,
				  struct tc_buf *out, bool *begun)
{
	struct marker_thread *thread = thread_of(m, row);

	TC_TRY_ALLOC(thread);
	while (!thread->ends.len && !m->ended)
		TC_TRY(pair_next(m, out));
	*begun = !thread->ends.len || thread->ends.data[thread->ends_used++];
	if (thread->ends_used == thread->ends.len)
		thread->ends_used = thread->ends.len = 0;
	return NULL;
}

struct tc_error *tc_perfetto_read_marker(struct perfetto_markers *m, const struct tc_row *row,
					 int32_t *tgid, struct tc_buf *out,
					 struct perfetto_marker *marker)
{
	struct tc_scan text;
	char kind;

	TC_TRY(find_text(m, row, &text));
	kind = parse(text, tgid);
	*marker = (struct perfetto_marker){ { text.at, tc_scan_left(text) }, kind, kind };
	if ((kind != 'B' && kind != 'E') || !can_part_pairs(m->selection))
		return NULL;
	if (!m->stream)
		TC_TRY(start_stream(m));
	if (kind == 'B')
		return NULL;
	/* Pairing reads other markers, whose text takes the place of this one's. */
	TC_TRY(has_begun(m, row, out, &marker->takes_effect));
	TC_TRY(find_text(m, row, &text));
	marker->text = (struct tc_blob){ text.at, tc_scan_left(text) };
	return NULL;
}

struct tc_error *tc_perfetto_finish_markers(struct perfetto_markers *m, struct tc_buf *out)
{
	while (m->stream && !m->ended)
		TC_TRY(pair_next(m, out));
	return NULL;
}
