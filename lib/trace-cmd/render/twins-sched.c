/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The twin of plugin_sched_switch, which also learns task names. */
#include "base/digits.h"
#include "render/print.h"
#include "render/twins.h"
#include "render/values.h"

#define COMM_SIZE 16
/* A kernel has a few dozen task states; a damaged file may have any number. */
#define MAX_CACHED_STATES 1024
#define MAX_RECORD_SIZE 4096
#define MAX_STATE_LENGTH 64
#define TASK_CACHE_BITS 9
/* A name, a pid and a priority, which every kernel stores one after the other. */
#define TASK_SIZE (COMM_SIZE + 2 * sizeof(int32_t))

enum { PREV_COMM, PREV_PID, PREV_PRIO, PREV_STATE, NEXT_COMM, NEXT_PID, NEXT_PRIO };
enum { COMM, PID, PRIO, SUCCESS, TARGET_CPU };

/* What was last printed for some bytes of a record. */
struct tc_task_text {
	const struct tc_field *comm;
	uint8_t bytes[TASK_SIZE];
	char text[48];
	size_t length;
};

struct tc_task_states {
	struct tc_map by_value;
	struct tc_intern texts;
};

void tc_task_states_free(struct tc_task_states *states)
{
	if (!states)
		return;
	tc_map_free(&states->by_value, NULL);
	tc_intern_free(&states->texts);
	free(states);
}

/* For formats that do not spell the states out: the letters that kernels of their age had. */
static void put_classic_state(uint64_t state, struct tc_buf *out)
{
	static const char letters[] = "SDTtZXxW";

	for (size_t bit = 0; letters[bit]; bit++) {
		if (!(state >> bit & 1))
			continue;
		tc_buf_puts(out, out->len ? "|" : "");
		tc_buf_putc(out, letters[bit]);
	}
	tc_buf_puts(out, out->len ? "" : "R");
}

/* The letters change between kernels, so the format prints a record that has only this state. */
static struct tc_blob spell_state(struct tc_print_context *context, const struct tc_style *style,
				  uint64_t state, struct tc_buf *text)
{
	const struct tc_field *field = style->fields[PREV_STATE];
	uint32_t size = style->event->min_size;
	uint8_t record[MAX_RECORD_SIZE] = { 0 };
	const char *found = NULL;

	if (style->printer && size <= sizeof(record) && field->offset + field->size <= size) {
		tc_store(record + field->offset, field->size, state, field->swap);
		if (!tc_printer_run(style->printer, context, record, size, text))
			found = strstr(tc_buf_str(text), "prev_state=");
	}
	if (found) {
		found += strlen("prev_state=");
		return (struct tc_blob){ found, TC_MIN(strcspn(found, " "), MAX_STATE_LENGTH) };
	}
	text->len = 0;
	put_classic_state(state, text);
	return (struct tc_blob){ tc_buf_str(text), text->failed ? 0 : text->len };
}

static const char *add_state(struct tc_print_context *context, const struct tc_style *style,
			     uint64_t state)
{
	struct tc_task_states **states = &style->input->task_states;
	TC_AUTO_BUF text = { 0 };
	struct tc_blob letters = spell_state(context, style, state, &text);
	const char *kept;

	if (!*states)
		*states = calloc(1, sizeof(**states));
	if (!*states || text.failed)
		return NULL;
	if ((*states)->by_value.count >= MAX_CACHED_STATES)
		tc_map_free(&(*states)->by_value, NULL);
	kept = tc_intern(&(*states)->texts, letters.data, letters.size);
	return kept && tc_map_put_hot(&(*states)->by_value, state, (void *)kept) ? kept : NULL;
}

static bool prepare_switch(struct tc_print_context *context, const struct tc_row *row,
			   struct tc_note *note)
{
	const struct tc_field *const *fields = note->style->fields;
	struct tc_render_input *input = note->style->input;
	uint64_t state = tc_twin_unsigned(note, row, PREV_STATE);

	if (TC_LIKELY(input->task_states))
		note->sched.state = tc_map_get(&input->task_states->by_value, state);
	if (TC_UNLIKELY(!note->sched.state))
		note->sched.state = add_state(context, note->style, state);
	return note->sched.state &&
	       tc_labels_learn(&input->labels, row, fields[PREV_PID], fields[PREV_COMM]) &&
	       tc_labels_learn(&input->labels, row, fields[NEXT_PID], fields[NEXT_COMM]);
}

static bool prepare_wakeup(struct tc_print_context *context TC_UNUSED, const struct tc_row *row,
			   struct tc_note *note)
{
	const struct tc_style *style = note->style;

	return tc_labels_learn(&style->input->labels, row, style->fields[PID], style->fields[COMM]);
}

/* "comm:pid [prio]", from three fields that follow each other in the twin's list. */
static char *spell_task(char *to, const struct tc_row *row, const struct tc_note *note,
			unsigned int first)
{
	struct tc_blob name = tc_row_string(row, note->style->fields[first]);

	to = mempcpy(to, name.data, name.size);
	*to++ = ':';
	to = tc_put_number(to, (int64_t)tc_twin_number(note, row, first + 1));
	if (!note->style->fields[first + 2])
		return to;
	to = TC_PUT_LITERAL(to, " [");
	to = tc_put_number(to, (int32_t)tc_twin_number(note, row, first + 2));
	*to++ = ']';
	return to;
}

static bool is_int_at(const struct tc_field *field, uint32_t offset)
{
	return field && field->offset == offset && field->size == sizeof(int32_t);
}

static char *spell_and_keep(struct tc_task_text *kept, char *to, const struct tc_row *row,
			    const struct tc_note *note, unsigned int first)
{
	const struct tc_field *const *fields = note->style->fields + first, *comm = fields[0];
	char *end = spell_task(to, row, note, first);

	if (comm->size == COMM_SIZE && !(comm->flags & TC_FIELD_DYNAMIC) &&
	    is_int_at(fields[1], comm->offset + COMM_SIZE) &&
	    is_int_at(fields[2], fields[1]->offset + sizeof(int32_t))) {
		kept->comm = comm;
		kept->length = end - to;
		memcpy(kept->bytes, row->data + comm->offset, TASK_SIZE);
		memcpy(kept->text, to, kept->length);
	}
	return end;
}

/* The same few tasks come again and again. */
static TC_ALWAYS_INLINE char *put_task(struct tc_print_context *context, char *to,
				       const struct tc_row *row, const struct tc_note *note,
				       unsigned int first)
{
	const struct tc_field *comm = note->style->fields[first];
	struct tc_task_text *kept;
	const uint8_t *bytes;
	uint64_t key;

	if (TC_UNLIKELY(!context->task_texts))
		context->task_texts = calloc(1 << TASK_CACHE_BITS, sizeof(*kept));
	if (TC_UNLIKELY(!context->task_texts || (uint64_t)comm->offset + TASK_SIZE > row->size))
		return spell_task(to, row, note, first);
	bytes = row->data + comm->offset;
	/* The idle tasks share a pid, and differ in the second half of their names. */
	key = tc_load64(bytes + COMM_SIZE, false) + (tc_load64(bytes + 8, false) << 16) +
	      ((uintptr_t)comm << 8);
	kept = &context->task_texts[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TASK_CACHE_BITS)];
	if (TC_UNLIKELY(kept->comm != comm || memcmp(kept->bytes, bytes, TASK_SIZE) != 0))
		return spell_and_keep(kept, to, row, note, first);
	memcpy(to, kept->text, sizeof(kept->text));
	return to + kept->length;
}

static inline char *reserve(const struct tc_row *row, struct tc_buf *out)
{
	return tc_buf_reserve(out, 2 * ((size_t)row->size + COMM_SIZE) + MAX_STATE_LENGTH +
					   8 * TC_DIGITS_MAX);
}

static void print_switch(struct tc_print_context *context, const struct tc_row *row,
			 const struct tc_note *note, struct tc_buf *out)
{
	char *to = reserve(row, out);

	if (!to)
		return;
	to = put_task(context, to, row, note, PREV_COMM);
	*to++ = ' ';
	for (const char *letter = note->sched.state; *letter; letter++)
		*to++ = *letter;
	to = TC_PUT_LITERAL(to, " ==> ");
	out->len = put_task(context, to, row, note, NEXT_COMM) - out->data;
}

static void print_wakeup(struct tc_print_context *context, const struct tc_row *row,
			 const struct tc_note *note, struct tc_buf *out)
{
	char *to = reserve(row, out);

	if (!to)
		return;
	to = put_task(context, to, row, note, COMM);
	if (note->style->fields[SUCCESS]) {
		to = TC_PUT_LITERAL(to, " success=");
		to = tc_put_number(to, (int64_t)tc_twin_number(note, row, SUCCESS));
	}
	if (note->style->fields[TARGET_CPU]) {
		uint64_t cpu = tc_twin_unsigned(note, row, TARGET_CPU);

		to = TC_PUT_LITERAL(to, " CPU:");
		to = cpu < 1000 ? tc_put_dec_fixed(to, cpu, 3) : tc_put_udec(to, cpu);
	}
	out->len = to - out->data;
}

#define WAKEUP_TWIN(event)                                                                         \
	{                                                                                          \
		.plugin = "sched_switch", .system = "sched", .name = (event),                      \
		.fields = { "comm", "pid", "?prio", "?success", "?target_cpu" },                   \
		.prepare = prepare_wakeup, .print = print_wakeup                                   \
	}

const struct tc_twin tc_sched_twins[] = {
	{ .plugin = "sched_switch",
	  .system = "sched",
	  .name = "sched_switch",
	  .fields = { "prev_comm", "prev_pid", "?prev_prio", "prev_state", "next_comm", "next_pid",
		      "?next_prio" },
	  .prepare = prepare_switch,
	  .print = print_switch },
	WAKEUP_TWIN("sched_wakeup"),
	WAKEUP_TWIN("sched_wakeup_new"),
	{ 0 },
};
