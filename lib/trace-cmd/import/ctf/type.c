/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/ctf/type.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "import/ctf/names.h"
#include "import/draft.h"
#include "schema/text.h"

/* LTTng takes MAX_RT_PRIO off the kernel's priorities. */
#define PRIORITY_BIAS 100
#define RWBS_SIZE 16U
/* Some releases of LTTng give the task's own word for an idle one, which reads as blocked. */
#define TASK_IDLE 0x402
#define TASK_REPORT_IDLE 0x80

#define STATES "{ 1, \"S\" }, { 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }, "
/* Linux 4.14 and later report one bit for each state. Before, it was the task's own word. */
#define NEW_STATES STATES "{ 16, \"X\" }, { 32, \"Z\" }, { 64, \"P\" }, { 128, \"I\" }"
#define OLD_STATES STATES "{ 16, \"Z\" }, { 32, \"X\" }, { 64, \"x\" }, { 128, \"K\" }"

enum ctf_conversion { AS_IT_IS, LEFT_OUT, PRIORITY, RWBS, TASK_STATE };

struct ctf_column {
	struct tc_ctf_shape shape;
	enum ctf_conversion conversion;
	char name[TC_CTF_NAME_SIZE];
	const char *labels;
	const struct ctf_column *symbols; /* of an exported address or stack: its names */
	uint32_t offset;
	struct tc_ctf_value value;
};

struct tc_ctf_type {
	char system[TC_CTF_NAME_SIZE], name[TC_CTF_NAME_SIZE];
	struct ctf_column *columns;
	size_t count;
	const struct ctf_column *roles[TC_CTF_NR_ROLES];
	const struct ctf_column *frames; /* if it is an exported stack */
	bool has_old_states;
	uint16_t id; /* 0 until it has a format */
	uint32_t fixed_size;
};

static struct ctf_column *find_column(const struct tc_ctf_type *type, const char *name,
				      bool is_context)
{
	for (size_t i = 0; i < type->count; i++) {
		if (type->columns[i].shape.is_context == is_context &&
		    tc_streq(type->columns[i].name, name))
			return &type->columns[i];
	}
	return NULL;
}

/* Where `name` ends with the word `word`, or NULL. */
static char *last_word(char *name, const char *word)
{
	char *last = strrchr(name, '_');

	last = last ? last + 1 : name;
	return tc_streq(last, word) ? last : NULL;
}

/* For LTTng a thread is a tid and its process a pid. For ftrace they are a pid and a tgid. */
static void rename_tasks(struct tc_ctf_type *type)
{
	for (struct ctf_column *column = type->columns; column < type->columns + type->count;
	     column++) {
		char name[sizeof(column->name)], *word;
		struct ctf_column *process;

		memcpy(name, column->name, sizeof(name));
		word = last_word(name, "tid");
		if (!word || column->shape.is_context)
			continue;
		*word = 'p';
		process = find_column(type, name, false);
		if (process)
			memcpy(process->name + (word - name), "tgid", sizeof("tgid"));
		memcpy(column->name, name, sizeof(name));
	}
}

static enum ctf_conversion conversion_of(const struct tc_ctf_type *type, struct ctf_column *column,
					 const struct tc_ctf_origin *origin)
{
	const char *name = column->name;

	if (column->shape.kind != TC_CTF_NUMBER || column->shape.is_context)
		return AS_IT_IS;
	if (tc_streq(type->name, "sched_switch") && tc_streq(name, "prev_state"))
		return TASK_STATE;
	if (origin->is_exported)
		return name[0] == '_' && last_word(column->name, "length") ? LEFT_OUT : AS_IT_IS;
	if (origin->is_lttng && tc_streq(type->system, "sched") &&
	    (last_word(column->name, "prio") || tc_streq(name, "oldprio") ||
	     tc_streq(name, "newprio")))
		return PRIORITY;
	return origin->is_lttng && tc_streq(type->system, "block") && tc_streq(name, "rwbs") ?
		       RWBS :
		       AS_IT_IS;
}

static void find_roles(struct tc_ctf_type *type, const struct tc_ctf_origin *origin)
{
	static const struct {
		const char *event; /* NULL for the context of any */
		const char *field;
		enum tc_ctf_role role;
		enum tc_ctf_column_kind kind;
	} roles[] = {
		{ NULL, "tid", TC_CTF_TID, TC_CTF_NUMBER },
		{ NULL, "vtid", TC_CTF_VTID, TC_CTF_NUMBER },
		{ NULL, "procname", TC_CTF_PROCNAME, TC_CTF_TEXT },
		{ NULL, "flags", TC_CTF_FLAGS, TC_CTF_NUMBER },
		{ NULL, "preempt_count", TC_CTF_PREEMPT_COUNT, TC_CTF_NUMBER },
		{ "sched_switch", "prev_pid", TC_CTF_PREV_PID, TC_CTF_NUMBER },
		{ "sched_switch", "prev_comm", TC_CTF_PREV_COMM, TC_CTF_TEXT },
		{ "sched_switch", "next_pid", TC_CTF_NEXT_PID, TC_CTF_NUMBER },
		{ "sched_switch", "next_comm", TC_CTF_NEXT_COMM, TC_CTF_TEXT },
		{ "lttng_statedump_process_state", "tid", TC_CTF_LISTED_PID, TC_CTF_NUMBER },
		{ "lttng_statedump_process_state", "name", TC_CTF_LISTED_COMM, TC_CTF_TEXT },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(roles); i++) {
		struct ctf_column *column = find_column(type, roles[i].field, !roles[i].event);
		enum tc_ctf_role role = roles[i].role;

		if (!column || column->shape.kind != roles[i].kind ||
		    (roles[i].event && !tc_streq(type->name, roles[i].event)) ||
		    (!origin->is_exported &&
		     (role == TC_CTF_FLAGS || role == TC_CTF_PREEMPT_COUNT)))
			continue;
		type->roles[role] = column;
		/* These become the record's common fields, and the task's name. */
		if (!roles[i].event && role != TC_CTF_VTID)
			column->conversion = LEFT_OUT;
	}
}

/* Our export has FIELD_symbol beside each address. */
static void find_symbols(struct tc_ctf_type *type)
{
	for (struct ctf_column *column = type->columns; column < type->columns + type->count;
	     column++) {
		char name[sizeof(column->name) + 8];
		const struct ctf_column *symbols;

		if (column->shape.kind == TC_CTF_TEXT)
			continue;
		snprintf(name, sizeof(name), "%s_symbol", column->name);
		symbols = find_column(type, name, false);
		if (symbols && symbols->shape.kind == TC_CTF_TEXT &&
		    !tc_streq(type->name, "user_stack"))
			column->symbols = symbols;
		if (column->shape.kind == TC_CTF_NUMBERS && tc_streq(column->name, "caller") &&
		    (tc_streq(type->name, "kernel_stack") || tc_streq(type->name, "user_stack")))
			type->frames = column;
	}
}

static bool is_taken(const struct tc_ctf_type *type, const struct ctf_column *column)
{
	for (const struct ctf_column *other = type->columns; other < column; other++) {
		if (other->conversion != LEFT_OUT && tc_streq(other->name, column->name))
			return true;
	}
	return false;
}

static void make_names_unique(struct tc_ctf_type *type)
{
	for (struct ctf_column *column = type->columns; column < type->columns + type->count;
	     column++) {
		char name[sizeof(column->name)];

		memcpy(name, column->name, sizeof(name));
		if (tc_starts_with(name, "common_") ||
		    (column->shape.is_context && is_taken(type, column)))
			tc_ctf_identifier(column->name,
					  column->shape.is_context ? "context_" : "ctf_", name,
					  strlen(name));
		for (size_t n = 2, length = strlen(column->name); is_taken(type, column); n++)
			snprintf(column->name + length, sizeof(name) - length, "_%zu", n);
	}
}

static struct tc_error *read_columns(struct tc_ctf_type *type, struct tc_cursor *c)
{
	while (tc_cursor_left(c) && !c->err) {
		const void *shape = tc_cursor_take(c, sizeof(struct tc_ctf_shape), "a field");
		const char *name = tc_cursor_str(c, "its name");
		const char *labels = tc_cursor_str(c, "its labels");
		struct ctf_column *column;

		if (c->err)
			break;
		if (type->count == TC_CTF_MAX_COLUMNS)
			return tc_error_new(TC_ELIMIT, "the event %s has more than %u fields",
					    type->name, TC_CTF_MAX_COLUMNS);
		TC_TRY_ALLOC(column = TC_PUSH(type->columns, type->count));
		memcpy(&column->shape, shape, sizeof(column->shape));
		/* Fixed arrays must leave room for the rest within a record's 16-bit offsets. */
		if (type->count > TC_CTF_MAX_FIXED_BYTES)
			column->shape.count = 0;
		tc_ctf_identifier(column->name, "", name, strlen(name));
		column->labels = labels;
	}
	return c->err;
}

struct tc_error *tc_ctf_type_new(struct tc_blob message, const struct tc_ctf_origin *origin,
				 struct tc_ctf_type **out)
{
	TC_AUTO(tc_ctf_type) *type = calloc(1, sizeof(*type));
	struct tc_cursor c = { .data = message.data, .size = message.size };

	TC_TRY_ALLOC(type);
	tc_ctf_name_event(tc_cursor_str(&c, "an event's name"), origin, type->system, type->name);
	TC_TRY(read_columns(type, &c));
	if (origin->is_lttng && tc_streq(type->system, "sched"))
		rename_tasks(type);
	for (size_t i = 0; i < type->count; i++)
		type->columns[i].conversion = conversion_of(type, &type->columns[i], origin);
	find_roles(type, origin);
	if (origin->is_exported)
		find_symbols(type);
	make_names_unique(type);
	type->has_old_states = origin->release[0] && strverscmp(origin->release, "4.14") < 0;
	*out = TC_TAKE(type);
	return NULL;
}

void tc_ctf_type_free(struct tc_ctf_type *type)
{
	if (type)
		free(type->columns);
	free(type);
}

struct tc_error *tc_ctf_type_read(struct tc_ctf_type *type, struct tc_blob values)
{
	struct tc_cursor c = { .data = values.data, .size = values.size };

	for (size_t i = 0; i < type->count; i++) {
		struct tc_ctf_value *value = &type->columns[i].value;

		if (type->columns[i].shape.kind == TC_CTF_NUMBER) {
			value->number = tc_cursor_u64(&c, "a number");
		} else {
			value->data.size = tc_cursor_u32(&c, "a size");
			value->data.data = tc_cursor_take(&c, value->data.size, "a value");
		}
	}
	return c.err;
}

const struct tc_ctf_value *tc_ctf_type_value(const struct tc_ctf_type *type, enum tc_ctf_role role)
{
	return type->roles[role] ? &type->roles[role]->value : NULL;
}

static size_t count_numbers(const struct ctf_column *column)
{
	return column->shape.kind == TC_CTF_NUMBER ?
		       1 :
		       TC_MIN(column->value.data.size / column->shape.width, TC_IMPORT_MAX_FRAMES);
}

static uint64_t number_at(const struct ctf_column *column, size_t index)
{
	return column->shape.kind == TC_CTF_NUMBER ?
		       column->value.number :
		       tc_load(tc_chars(column->value.data) + index * column->shape.width,
			       column->shape.width, false);
}

struct tc_error *tc_ctf_type_name_addresses(const struct tc_ctf_type *type, struct tc_map *named,
					    struct tc_buf *kallsyms)
{
	for (const struct ctf_column *column = type->columns; column < type->columns + type->count;
	     column++) {
		struct tc_scan names =
			tc_scan_of(column->symbols ? column->symbols->value.data : tc_text_of(""));

		for (size_t i = 0; tc_scan_left(names) && i < count_numbers(column); i++) {
			struct tc_scan name = tc_scan_word(&names);
			uint64_t address = number_at(column, i);

			if (!address || !tc_scan_left(name) || tc_map_get(named, address))
				continue;
			TC_TRY_ALLOC(tc_map_put(named, address, named));
			tc_buf_printf(kallsyms, "%016" PRIx64 " t %.*s\n", address,
				      (int)tc_scan_left(name), name.at);
		}
	}
	return NULL;
}

size_t tc_ctf_type_record_size(const struct tc_ctf_type *type)
{
	size_t size = TC_COMMON_SIZE;

	if (type->frames)
		return tc_output_stack_size(count_numbers(type->frames));
	for (size_t i = 0; i < type->count; i++) {
		const struct ctf_column *column = &type->columns[i];

		size += 2 * sizeof(uint64_t) + (column->conversion == RWBS ? RWBS_SIZE : 0) +
			TC_MAX(column->value.data.size,
			       (size_t)column->shape.count * column->shape.width);
	}
	return size;
}

static void declare_number(const struct tc_ctf_type *type, struct ctf_column *column,
			   const char *c_type, struct tc_draft *draft)
{
	struct tc_ctf_shape shape = column->shape;
	const char *name = column->name;

	column->offset = tc_draft_number(draft, c_type, name, shape.width, shape.is_signed);
	if (column->conversion == TASK_STATE) {
		tc_buf_puts(&draft->format, "%s ==>");
		tc_buf_printf(
			&draft->arguments,
			", (REC->%1$s & 255) ? __print_flags(REC->%1$s & 255, \"|\", %2$s) : (REC->%1$s ? \"R+\" : \"R\")",
			name, type->has_old_states ? OLD_STATES : NEW_STATES);
	} else if (*column->labels) {
		tc_buf_puts(&draft->format, "%s");
		tc_buf_printf(&draft->arguments, ", __print_symbolic(REC->%s%s)", name,
			      column->labels);
	} else {
		tc_buf_printf(&draft->format, "%s%%%s%s", shape.is_hex ? "0x" : "",
			      shape.width == 8 ? "ll" : "",
			      shape.is_hex    ? "x" :
			      shape.is_signed ? "d" :
						"u");
		tc_buf_printf(&draft->arguments, ", REC->%s", name);
	}
}

static void declare_column(const struct tc_ctf_type *type, struct ctf_column *column,
			   struct tc_draft *draft)
{
	struct tc_ctf_shape shape = column->shape;
	const char *name = column->name;
	char c_type[8], dynamic[32];

	snprintf(c_type, sizeof(c_type), "%c%d", shape.is_signed ? 's' : 'u', shape.width * 8);
	tc_buf_printf(&draft->format, "%s%s=", draft->format.len ? " " : "", name);
	if (shape.kind == TC_CTF_TEXT || column->conversion == RWBS) {
		column->offset = tc_draft_string(draft, name);
		tc_draft_print_string(draft, name);
	} else if (shape.kind == TC_CTF_NUMBER) {
		declare_number(type, column, c_type, draft);
	} else if (shape.count) {
		column->offset = tc_draft_array(draft, c_type, name, shape.width, shape.count);
		tc_buf_puts(&draft->format, "%s");
		tc_buf_printf(&draft->arguments, ", __print_array(REC->%s, %u, %u)", name,
			      shape.count, shape.width);
	} else {
		snprintf(dynamic, sizeof(dynamic), "__data_loc %s[]", c_type);
		column->offset = tc_draft_number(draft, dynamic, name, 4, shape.is_signed);
		tc_buf_puts(&draft->format, "%s");
		tc_buf_printf(
			&draft->arguments,
			", __print_array(__get_dynamic_array(%1$s), __get_dynamic_array_len(%1$s) / %2$u, %2$u)",
			name, shape.width);
	}
}

static struct tc_error *declare(struct tc_ctf_type *type, struct tc_output *out)
{
	TC_AUTO_DRAFT draft = { .out = out };

	for (size_t i = 0; i < type->count; i++) {
		if (type->columns[i].conversion != LEFT_OUT)
			declare_column(type, &type->columns[i], &draft);
	}
	TC_TRY(tc_draft_add(&draft, type->system, type->name, &type->id));
	type->fixed_size = draft.size;
	out->result->event_types++;
	return NULL;
}

/* LTTng's RWBS_FLAG_* bits, as the letters of the kernel's blk_fill_rwbs(). */
static struct tc_blob spell_rwbs(uint64_t bits, char text[RWBS_SIZE])
{
	static const struct {
		unsigned int bit;
		char letter;
	} letters[] = { { 10, 'F' }, { 0, 'W' }, { 1, 'D' }, { 7, 'E' }, { 8, 'F' }, { 2, 'R' },
			{ 9, 'F' },  { 3, 'A' }, { 4, 'B' }, { 5, 'S' }, { 6, 'M' } };
	size_t length = 0;

	for (size_t i = 0; i < TC_ARRAY_SIZE(letters); i++) {
		if (bits >> letters[i].bit & 1)
			text[length++] = letters[i].letter;
	}
	return length ? (struct tc_blob){ text, length } : tc_text_of("N");
}

static uint64_t number_of(const struct tc_ctf_type *type, const struct ctf_column *column)
{
	uint64_t number = column->value.number;

	if (column->conversion == TASK_STATE && number == TASK_IDLE && !type->has_old_states)
		return TASK_REPORT_IDLE;
	return column->conversion == PRIORITY ? number + PRIORITY_BIAS : number;
}

static void encode_column(const struct tc_ctf_type *type, const struct ctf_column *column,
			  struct tc_output *out)
{
	struct tc_ctf_shape shape = column->shape;
	struct tc_blob data = column->value.data;
	char letters[RWBS_SIZE];

	if (column->conversion == RWBS) {
		tc_record_set_string(out, column->offset,
				     spell_rwbs(column->value.number, letters));
	} else if (shape.kind == TC_CTF_TEXT) {
		tc_record_set_string(out, column->offset, data);
	} else if (shape.kind == TC_CTF_NUMBER) {
		tc_record_set_number(out, column->offset, shape.width, number_of(type, column));
	} else if (shape.count) {
		memcpy(out->record.data + column->offset, data.data,
		       TC_MIN(data.size, (size_t)shape.count * shape.width));
	} else {
		tc_buf_fill(&out->record, 0,
			    TC_ROUND_UP(out->record.len, shape.width) - out->record.len);
		tc_record_set_number(out, column->offset, 4, data.size << 16 | out->record.len);
		tc_buf_text(&out->record, data);
	}
}

static struct tc_error *write_stack(const struct tc_ctf_type *type,
				    const struct tc_ctf_place *place, const void *common,
				    struct tc_output *out)
{
	const struct ctf_column *tgid = find_column(type, "tgid", false);
	struct tc_stack stack = { tc_streq(type->name, "user_stack"),
				  tgid ? (int32_t)tgid->value.number : place->pid,
				  count_numbers(type->frames),
				  { 0 } };

	for (uint32_t i = 0; i < stack.count; i++)
		stack.frames[i] = number_at(type->frames, i);
	return tc_output_stack(out, place->buffer, place->cpu, place->ts, common, &stack);
}

struct tc_error *tc_ctf_type_write(struct tc_ctf_type *type, const struct tc_ctf_place *place,
				   struct tc_output *out)
{
	const struct tc_ctf_value *flags = tc_ctf_type_value(type, TC_CTF_FLAGS);
	const struct tc_ctf_value *count = tc_ctf_type_value(type, TC_CTF_PREEMPT_COUNT);
	uint8_t common[TC_COMMON_SIZE] = { 0, 0, flags ? flags->number : 0,
					   count ? count->number : 0 };

	tc_store32(common + TC_COMMON_PID, place->pid, out->swap);
	if (type->frames)
		return write_stack(type, place, common, out);
	TC_TRY(type->id ? NULL : declare(type, out));
	out->record.len = 0;
	TC_TRY_ALLOC(tc_buf_reserve(&out->record, tc_ctf_type_record_size(type)));
	tc_buf_add(&out->record, common, sizeof(common));
	tc_buf_fill(&out->record, 0, type->fixed_size - sizeof(common));
	tc_record_set_number(out, 0, 2, type->id);
	for (size_t i = 0; i < type->count; i++) {
		if (type->columns[i].conversion != LEFT_OUT)
			encode_column(type, &type->columns[i], out);
	}
	TC_TRY(tc_buf_error(&out->record));
	return tc_output_record(out, place->buffer, place->cpu, place->ts,
				(struct tc_blob){ out->record.data, out->record.len });
}
