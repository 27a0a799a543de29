/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/print.h"

enum step_kind {
	STEP_LITERAL, /* nothing follows the literal text */
	STEP_FIELD, /* a quick number, straight from the record */
	STEP_NUMBER, /* a quick number, from an expression */
	STEP_POINTER, /* a plain %p */
	STEP_STRING, /* %s of a fixed array */
	STEP_TEXT, /* any other %s without a width */
	STEP_PROBED, /* a string that a probe fetched, with its quotes */
	STEP_USER_DATA, /* the start of a system call's buffer, and the ")" after it */
	STEP_GENERAL,
};

/*
 * How to get a field, converted to a conversion's type, without a branch: load the 8 bytes at
 * `offset`, shift them left and then arithmetically right, and mask them.
 */
struct load {
	uint32_t offset;
	uint8_t left, right;
	uint64_t mask;
};

struct step {
	const char *literal;
	uint32_t literal_length;
	uint8_t kind;
	struct tc_quick_number quick;
	struct load load;
	const struct tc_expr *value;
	const struct tc_print_piece *piece;
};

/* The tracers' events whose format does not describe their text. */
enum special { SPECIAL_NONE, SPECIAL_BPRINT, SPECIAL_STACK };

struct tc_printer {
	enum special special;
	const struct tc_field *ip, *format, *arguments; /* of a bprint */
	const struct tc_event *stack; /* kernel_stack, or NULL */
	const struct tc_field *user_size; /* for STEP_USER_DATA */
	struct tc_print_fmt *fmt;
	struct step *steps;
	size_t nr_steps;
	uint32_t min_size;
	size_t room; /* for all steps but STEP_TEXT and those after it */
};

static bool plan_load(const struct tc_expr *e, struct tc_int_type to, bool big_endian,
		      struct load *out)
{
	struct tc_int_type kept = e->type.size < to.size ? e->type : to;
	unsigned int end = e->value + e->type.size;

	if (e->op != TC_OP_FIELD || end < 8)
		return false;
	out->offset = end - 8;
	out->right = 64 - 8 * kept.size;
	out->left = big_endian ? out->right : 8 * (e->type.size - kept.size);
	out->mask = tc_int_convert(UINT64_MAX, kept.is_signed ? to : kept);
	return true;
}

static void plan_step(struct tc_printer *printer, const struct tc_print_piece *piece,
		      bool big_endian, struct step *step)
{
	const struct tc_conversion *conversion = &piece->conversion;
	bool is_bare = !piece->width && !piece->precision && conversion->width < 0 &&
		       conversion->precision < 0;
	const struct tc_expr *value = piece->value;

	*step = (struct step){ .literal = piece->literal.at,
			       .literal_length = tc_scan_left(piece->literal),
			       .kind = value ? STEP_GENERAL : STEP_LITERAL,
			       .quick = tc_print_quick(conversion),
			       .value = value,
			       .piece = piece };
	printer->room += step->literal_length + TC_QUICK_ROOM;
	if (!value)
		return;
	if (step->quick.style) {
		step->value = tc_expr_uncast(value, conversion->type.size);
		step->kind = plan_load(step->value, conversion->type, big_endian, &step->load) ?
				     STEP_FIELD :
				     STEP_NUMBER;
	} else if (is_bare && conversion->letter == 'p' && !*conversion->extension) {
		step->value = tc_expr_uncast(value, conversion->type.size);
		step->kind = STEP_POINTER;
	} else if (is_bare && conversion->letter == 's') {
		step->kind = STEP_TEXT;
		if (value->op == TC_OP_ARRAY && !(value->field->flags & TC_FIELD_DYNAMIC) &&
		    value->field->size && value->field->size <= 256) {
			step->kind = STEP_STRING;
			printer->room += value->field->size;
			printer->min_size = TC_MAX(printer->min_size,
						   value->field->offset + value->field->size);
		}
	}
}

/* As in libtraceevent, a variable's address stands in for it. */
static void give_stand_ins(struct tc_schema *schema, struct tc_expr *e, unsigned int *lookups)
{
	if (!e || !e->gap)
		return;
	if (e->op == TC_OP_GLOBAL && *lookups) {
		--*lookups;
		e->value = tc_schema_symbol_address(schema, e->text.data);
	}
	give_stand_ins(schema, e->a, lookups);
	give_stand_ins(schema, e->b, lookups);
	give_stand_ins(schema, e->c, lookups);
}

static struct tc_error *plan_steps(struct tc_printer *printer, struct tc_schema *schema)
{
	const struct tc_print_fmt *fmt = printer->fmt;
	const struct tc_expr *gap = tc_print_fmt_gap(fmt);
	unsigned int lookups = 8; /* each searches all symbols */

	if (gap)
		return tc_error_new(gap->gap == TC_GAP_FUNCTION ? TC_EUNSUPPORTED : TC_EFAILED,
				    "the print format needs %s", gap->missing);
	printer->steps = calloc(fmt->nr_pieces + 1, sizeof(*printer->steps));
	TC_TRY_ALLOC(printer->steps);
	printer->nr_steps = fmt->nr_pieces;
	printer->min_size = fmt->min_size;
	printer->room = TC_PRINT_FMT_PADDING;
	for (size_t i = 0; i < fmt->nr_pieces; i++) {
		give_stand_ins(schema, fmt->pieces[i].value, &lookups);
		plan_step(printer, &fmt->pieces[i], tc_schema_layout(schema)->big_endian,
			  &printer->steps[i]);
	}
	return NULL;
}

/* Where a probe could not read a string, the kernel shows "(fault)" in place of it and its quotes.
 */
static void plan_probed_strings(struct tc_printer *printer)
{
	for (size_t i = 0; i + 1 < printer->nr_steps; i++) {
		struct step *step = &printer->steps[i], *next = step + 1;

		if (step->kind != STEP_TEXT || step->value->op != TC_OP_ARRAY ||
		    !step->literal_length || step->literal[step->literal_length - 1] != '"' ||
		    !next->literal_length || *next->literal != '"')
			continue;
		step->kind = STEP_PROBED;
		step->literal_length--;
		next->literal++;
		next->literal_length--;
	}
}

/* The field after a buffer's address, which is "buf" for the data "__buf_val", is its size. */
static const struct tc_field *size_of_user_data(const struct tc_event *event,
						const struct tc_field *data)
{
	for (uint32_t i = event->nr_common; i + 1 < event->nr_fields; i++) {
		struct tc_scan name =
			tc_scan_of((struct tc_blob){ data->name, strlen(data->name) });

		if (tc_scan_accept(&name, "__") && tc_scan_accept(&name, event->fields[i].name) &&
		    tc_scan_is(name, "_val"))
			return &event->fields[i + 1];
	}
	return NULL;
}

/* The format of a call such as write() has "(%s)" for an array. The kernel's own code says more. */
static void plan_user_data(struct tc_printer *printer, const struct tc_event *event)
{
	for (size_t i = 0; i + 1 < printer->nr_steps && !printer->user_size; i++) {
		struct step *step = &printer->steps[i], *next = step + 1;

		if (step->kind != STEP_TEXT || step->value->op != TC_OP_ELEMENTS ||
		    step->value->a->op != TC_OP_ARRAY || !next->literal_length ||
		    *next->literal != ')')
			continue;
		printer->user_size = size_of_user_data(event, step->value->a->field);
		if (!printer->user_size)
			continue;
		step->kind = STEP_USER_DATA;
		next->literal++;
		next->literal_length--;
	}
}

/* A stack's format is one line for each of eight callers. The first serves for any number. */
static bool is_stack_format(const struct tc_print_fmt *fmt, const struct tc_field *callers)
{
	return callers && fmt->nr_pieces > 1 && tc_is_int_size(callers->element_size) &&
	       tc_is_one_of(fmt->pieces[0].conversion.letter, "px") &&
	       memchr(fmt->pieces[1].literal.at, '\n', tc_scan_left(fmt->pieces[1].literal));
}

struct tc_error *tc_printer_compile(struct tc_schema *schema, const struct tc_event *event,
				    struct tc_printer **out)
{
	TC_AUTO(tc_printer) *printer = calloc(1, sizeof(*printer));
	bool is_tracer = tc_streq(event->system, "ftrace");

	TC_TRY_ALLOC(printer);
	if (is_tracer && tc_streq(event->name, "bprint")) {
		printer->ip = tc_event_field(event, "ip");
		printer->format = tc_event_field(event, "fmt");
		printer->arguments = tc_event_field(event, "buf");
	} else if (is_tracer && tc_streq(event->name, "kernel_stack")) {
		printer->stack = event;
	}
	if (printer->ip && printer->format && printer->arguments) {
		printer->special = SPECIAL_BPRINT;
		printer->min_size = event->min_size;
	} else {
		TC_TRY(tc_print_fmt_parse(event, tc_schema_layout(schema), &printer->fmt));
		TC_TRY(plan_steps(printer, schema));
		if (tc_event_field(event, "__probe_ip") || tc_event_field(event, "__probe_func"))
			plan_probed_strings(printer);
		if (tc_streq(event->system, "syscalls"))
			plan_user_data(printer, event);
		if (printer->stack && is_stack_format(printer->fmt, event->stack.callers))
			printer->special = SPECIAL_STACK;
	}
	*out = TC_TAKE(printer);
	return NULL;
}

void tc_printer_free(struct tc_printer *printer)
{
	if (!printer)
		return;
	tc_print_fmt_free(printer->fmt);
	free(printer->steps);
	free(printer);
}

static inline uint64_t load_field(const struct load *load, const uint8_t *data, bool swap)
{
	uint64_t word = tc_load64(data + load->offset, swap) << load->left;

	return (uint64_t)((int64_t)word >> load->right) & load->mask;
}

static inline char *put_string(char *to, const struct tc_field *field, const uint8_t *data)
{
	const char *text = (const char *)data + field->offset;

	/* Task names. A copy of a known size is two instructions. */
	if (field->size == 16)
		memcpy(to, text, 16);
	else
		memcpy(to, text, field->size);
	return to + strnlen(text, field->size);
}

static inline char *put_pointer(char *to, uint64_t address)
{
	if (!address)
		return mempcpy(to, "(nil)", 5);
	return tc_put_quick_hex(mempcpy(to, "0x", 2), address, 0);
}

static inline uint64_t evaluate(struct tc_print_context *context, const struct step *step)
{
	return tc_int_convert(tc_print_evaluate(context, step->value),
			      step->piece->conversion.type);
}

static void print_probed(struct tc_print_context *context, const struct tc_expr *string,
			 struct tc_buf *out)
{
	if (!tc_print_evaluate_bytes(context, string).size) {
		tc_buf_puts(out, "(fault)");
		return;
	}
	tc_buf_putc(out, '"');
	tc_print_text(context, string, out);
	tc_buf_putc(out, '"');
}

static void run_steps(const struct tc_printer *printer, struct tc_print_context *context,
		      struct tc_buf *out)
{
	const struct step *end = printer->steps + printer->nr_steps;
	char *to = tc_buf_reserve(out, printer->room);
	const uint8_t *data = context->data;
	const bool swap = context->swap;

	for (const struct step *step = printer->steps; step < end && to; step++) {
		to = tc_put_padded(to, step->literal, step->literal_length);
		if (TC_LIKELY(step->kind == STEP_FIELD)) {
			to = tc_put_quick(to, step->quick, load_field(&step->load, data, swap));
		} else if (step->kind == STEP_STRING) {
			to = put_string(to, step->value->field, data);
		} else if (step->kind == STEP_POINTER) {
			to = put_pointer(to, evaluate(context, step));
		} else if (step->kind == STEP_NUMBER) {
			to = tc_put_quick(to, step->quick, evaluate(context, step));
		} else if (step->kind != STEP_LITERAL) {
			out->len = to - out->data;
			if (step->kind == STEP_TEXT)
				tc_print_text(context, step->value, out);
			else if (step->kind == STEP_PROBED)
				print_probed(context, step->value, out);
			else if (step->kind == STEP_USER_DATA)
				tc_print_user_data(context, step->value->a, printer->user_size,
						   out);
			else
				tc_print_piece(context, step->piece, out);
			to = tc_buf_reserve(out, printer->room);
		}
	}
	if (to)
		out->len = to - out->data;
}

static void run_bprint(const struct tc_printer *printer, struct tc_print_context *context,
		       struct tc_buf *out)
{
	const uint8_t *data = context->data;
	uint32_t size = context->size, start = printer->arguments->offset;

	tc_print_address(context, tc_field_number(printer->ip, data, size), false, out);
	tc_buf_add(out, ": ", 2);
	tc_print_bprint(context, tc_field_number(printer->format, data, size),
			(struct tc_blob){ data + start, size - start }, out);
}

static void run_stack(const struct tc_printer *printer, struct tc_print_context *context,
		      struct tc_buf *out)
{
	const struct tc_print_piece *first = printer->fmt->pieces;
	struct tc_scan after = first[1].literal, line_end = tc_scan_until(&after, '\n');
	struct tc_frames frames = tc_frames_decode(printer->stack, context->data, context->size);

	for (size_t i = 0; i < frames.count; i++) {
		uint64_t caller = tc_frames_get(&frames, i).address;

		tc_buf_add(out, first->literal.at, tc_scan_left(first->literal));
		if (first->conversion.letter == 'p')
			tc_print_pointer(context, &first->conversion, caller, out);
		else
			tc_print_number(&first->conversion, caller, out);
		tc_buf_add(out, line_end.at, tc_scan_left(line_end) + 1);
	}
}

const char *tc_printer_run(const struct tc_printer *printer, struct tc_print_context *context,
			   const uint8_t *data, uint32_t size, struct tc_buf *out)
{
	size_t start = out->len;

	if (TC_UNLIKELY(size < printer->min_size))
		return TC_PRINT_TOO_SHORT;
	context->data = data;
	context->size = size;
	context->failure = NULL;
	if (TC_LIKELY(printer->special == SPECIAL_NONE))
		run_steps(printer, context, out);
	else if (printer->special == SPECIAL_BPRINT)
		run_bprint(printer, context, out);
	else
		run_stack(printer, context, out);
	if (TC_UNLIKELY(context->failure))
		out->len = start;
	return context->failure;
}
