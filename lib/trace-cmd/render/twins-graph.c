/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The built-in handlers for the function_graph tracer. */
#include "base/digits.h"
#include "render/twins.h"

#define INDENT_WIDTH 2
/* Far deeper than a kernel's return stack: a damaged depth must not make a gigabyte of spaces. */
#define MAX_DEPTH 1024
#define USUAL_INDENT 64
#define DURATION_WIDTH 7
#define MAX_ERRNO 4095

enum { FUNCTION, DEPTH, ARGUMENTS, RETURN_ADDRESS };
enum { CALL_TIME = DEPTH + 1, RETURN_TIME, VALUE };

static char overhead_mark(uint64_t ns)
{
	if (ns <= 10 * TC_NSEC_PER_USEC)
		return ' ';
	if (ns <= 100 * TC_NSEC_PER_USEC)
		return '+';
	return ns <= TC_NSEC_PER_MSEC ? '!' : ns <= TC_NSEC_PER_SEC ? '#' : '$';
}

/* "+ 75.516 us  |  ": from a second up, there is no fraction. */
static inline char *put_duration(char *to, uint64_t ns)
{
	char *number = to + 2;
	size_t length;

	to[0] = overhead_mark(ns);
	to[1] = ' ';
	to = tc_put_number(number, ns / TC_NSEC_PER_USEC);
	length = to - number;
	if (length < DURATION_WIDTH) {
		*to++ = '.';
		to = tc_put_dec_fixed(to, ns % TC_NSEC_PER_USEC, 3);
		length = to - number;
	}
	to = TC_PUT_LITERAL(to, " us   ") - 2;
	to += DURATION_WIDTH - TC_MIN(length, DURATION_WIDTH);
	return TC_PUT_LITERAL(to, "|  ");
}

/* Everything before the function's name or the brace. */
static inline void put_margin(const struct tc_row *row, const struct tc_note *note, bool timed,
			      uint64_t duration, struct tc_buf *out)
{
	int64_t depth = (int32_t)tc_twin_number(note, row, DEPTH);
	size_t indent = INDENT_WIDTH * (depth < 0 ? 0 : TC_MIN(depth, MAX_DEPTH));
	char *to = tc_buf_reserve(out, 2 * TC_DIGITS_MAX + TC_MAX(indent, USUAL_INDENT));

	if (!to)
		return;
	to = timed ? put_duration(to, duration) : TC_PUT_LITERAL(to, "             |  ");
	memset(to, ' ', USUAL_INDENT);
	if (TC_UNLIKELY(indent > USUAL_INDENT))
		memset(to, ' ', indent);
	out->len = to + indent - out->data;
}

static inline const struct tc_symbol *put_name(struct tc_print_context *context, uint64_t address,
					       struct tc_buf *out)
{
	const struct tc_symbol *symbol = tc_print_symbol(context, address);

	if (TC_LIKELY(symbol))
		tc_buf_add(out, symbol->name, symbol->name_length);
	else
		tc_buf_hex(out, address);
	return symbol;
}

static inline void put_depth(const struct tc_row *row, const struct tc_note *note,
			     struct tc_buf *out)
{
	if (!note->style->input->settings.depth)
		return;
	tc_buf_puts(out, " (");
	tc_buf_sdec(out, (int32_t)tc_twin_number(note, row, DEPTH));
	tc_buf_putc(out, ')');
}

/* Error numbers are in decimal, even those of functions that return an int; the rest in hex. */
static void put_value(const struct tc_note *note, uint64_t value, struct tc_buf *out)
{
	const struct tc_render_input *input = note->style->input;
	const struct tc_twin_settings *settings = &input->settings;
	int64_t number = tc_sign_extend(value, tc_file_meta(input->file)->layout.long_size);
	int64_t narrow = value >> 32 ? number : (int32_t)value;
	bool is_error = narrow < 0 && narrow >= -MAX_ERRNO;

	if (settings->skip_value)
		return;
	tc_buf_puts(out, " (ret=");
	if (settings->decimal_value || (is_error && !settings->hex_value)) {
		tc_buf_sdec(out, is_error ? narrow : number);
	} else {
		tc_buf_puts(out, "0x");
		tc_buf_hex(out, value);
	}
	tc_buf_putc(out, ')');
}

static void print_entry(struct tc_print_context *context, const struct tc_row *row,
			const struct tc_note *note, struct tc_buf *out)
{
	const struct tc_field *arguments = note->style->fields[ARGUMENTS];
	const struct tc_symbol *symbol;

	put_margin(row, note, note->is_leaf, note->leaf.duration, out);
	symbol = put_name(context, tc_twin_unsigned(note, row, FUNCTION), out);
	if (!arguments || !tc_twin_print_arguments(row, note, arguments, symbol, out))
		tc_buf_puts(out, "()");
	if (note->is_leaf)
		tc_buf_putc(out, ';');
	else
		tc_buf_puts(out, " {");
	if (note->style->fields[RETURN_ADDRESS]) {
		tc_buf_puts(out, " /* <-");
		put_name(context, tc_twin_unsigned(note, row, RETURN_ADDRESS), out);
		tc_buf_puts(out, " */");
	}
	put_depth(row, note, out);
	if (note->has_value)
		put_value(note, note->leaf.value, out);
}

static inline uint64_t duration_of(const struct tc_row *exit, const struct tc_note *note)
{
	return tc_twin_unsigned(note, exit, RETURN_TIME) - tc_twin_unsigned(note, exit, CALL_TIME);
}

static void print_exit(struct tc_print_context *context, const struct tc_row *row,
		       const struct tc_note *note, struct tc_buf *out)
{
	put_margin(row, note, true, duration_of(row, note), out);
	tc_buf_putc(out, '}');
	if (note->style->input->settings.tail) {
		const struct tc_symbol *symbol =
			tc_print_symbol(context, tc_twin_unsigned(note, row, FUNCTION));

		if (symbol)
			tc_buf_printf(out, " /* %.*s */", (int)symbol->name_length, symbol->name);
	}
	put_depth(row, note, out);
	if (note->style->fields[VALUE])
		put_value(note, tc_twin_unsigned(note, row, VALUE), out);
}

#define ENTRY_TWIN(event)                                                                          \
	{                                                                                          \
		.system = "ftrace", .name = (event),                                               \
		.fields = { "func", "depth", "?args", "?retaddr" }, .print = print_entry,          \
		.is_graph_entry = true                                                             \
	}

const struct tc_twin tc_graph_twins[] = {
	ENTRY_TWIN("funcgraph_entry"),
	ENTRY_TWIN("fgraph_retaddr_entry"),
	{ .system = "ftrace",
	  .name = "funcgraph_exit",
	  .fields = { "func", "depth", "calltime", "rettime", "?retval" },
	  .print = print_exit },
	{ 0 },
};

bool tc_graph_fold(const struct tc_row *entry, struct tc_note *note, const struct tc_row *next,
		   const struct tc_style *next_style)
{
	const struct tc_note exit = { .style = (struct tc_style *)next_style };

	if (!next_style->twin || next_style->twin->print != print_exit || next->pid != entry->pid ||
	    next->cpu != entry->cpu || next->lost || next->flags & TC_ROW_AFTER_DAMAGE ||
	    tc_twin_unsigned(&exit, next, FUNCTION) != tc_twin_unsigned(note, entry, FUNCTION))
		return false;
	note->is_leaf = true;
	note->has_value = next_style->fields[VALUE];
	note->leaf.duration = duration_of(next, &exit);
	note->leaf.value = tc_twin_unsigned(&exit, next, VALUE);
	return true;
}
