/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* trace_printk() records the address of its format, and its arguments packed one after another. */
#include "render/print.h"

struct step {
	struct tc_blob literal;
	struct tc_conversion conversion;
	struct tc_quick_number quick;
};

/* One allocation, with a padded copy of the format after the steps. */
struct program {
	bool is_valid;
	size_t nr_steps;
	struct step steps[];
};

struct arguments {
	struct tc_print_context *context;
	const char *data;
	size_t size, at;
};

static struct program *compile(const char *text, unsigned int long_size)
{
	size_t length = strlen(text), max_steps = 1;
	struct program *program;
	struct tc_scan rest;

	for (const char *c = text; *c; c++)
		max_steps += *c == '%';
	program = calloc(1, sizeof(*program) + max_steps * sizeof(struct step) + length +
				    TC_PRINT_FMT_PADDING);
	if (!program)
		return NULL;
	rest.at = (char *)(program->steps + max_steps);
	rest.end = mempcpy(program->steps + max_steps, text, length);
	program->is_valid = true;
	while (rest.at < rest.end && program->is_valid) {
		struct step *step = &program->steps[program->nr_steps++];
		struct tc_scan literal;

		program->is_valid =
			tc_conversion_next(&rest, long_size, &literal, &step->conversion);
		step->literal = (struct tc_blob){ literal.at, tc_scan_left(literal) };
		step->quick = tc_print_quick(&step->conversion);
	}
	return program;
}

/* Numbers are aligned to their size, but to 4 at most. */
static inline uint64_t take_number(struct arguments *args, struct tc_int_type type)
{
	size_t mask = TC_MIN(type.size, 4) - 1, at = (args->at + mask) & ~mask;

	if (TC_UNLIKELY(at + type.size > args->size)) {
		args->context->failure = TC_PRINT_TOO_SHORT;
		return 0;
	}
	args->at = at + type.size;
	return tc_int_convert(tc_load(args->data + at, type.size, args->context->swap), type);
}

static void take_string(struct arguments *args, struct tc_buf *out)
{
	size_t left = args->size - args->at, length = strnlen(args->data + args->at, left);

	/* The kernel cuts the last string short when its buffer is full. */
	tc_buf_add(out, args->data + args->at, length);
	args->at += TC_MIN(length + 1, left);
}

/*
 * Where %p shows what it points to, kernels since 4.16 record the finished text. Older ones
 * record the pointer, whose upper bytes are never text.
 */
static bool has_text(const struct arguments *args)
{
	size_t at = args->at, size = args->context->long_size;

	while (at < args->size &&
	       (tc_is_blank(args->data[at]) || (args->data[at] >= ' ' && args->data[at] <= '~')))
		at++;
	if (at == args->size || args->data[at])
		return false;
	/* A lone NUL is an empty text, unless it begins an address in the kernel's half. */
	return at > args->at || at % 4 || args->size - at < size ||
	       tc_sign_extend(tc_load(args->data + at, size, args->context->swap), size) >= 0;
}

static void print_pointer(struct arguments *args, struct tc_conversion *conversion,
			  struct tc_buf *out)
{
	char extension = *conversion->extension;
	bool is_value = tc_conversion_pointer_use(conversion) == TC_POINTER_VALUE;

	if (extension && (!is_value || extension == 'B') && has_text(args)) {
		take_string(args, out);
		return;
	}
	if (!is_value) {
		*conversion->extension = '\0';
		conversion->width = -1;
	}
	tc_print_pointer(args->context, conversion, take_number(args, conversion->type), out);
}

static void print_conversion(struct arguments *args, struct tc_conversion conversion,
			     struct tc_buf *out)
{
	const struct tc_int_type int_type = { 4, true };
	size_t start = out->len;

	if (conversion.flags & TC_CONVERSION_WIDTH_ARGUMENT)
		tc_print_set_width(&conversion, (int32_t)take_number(args, int_type));
	if (conversion.flags & TC_CONVERSION_PRECISION_ARGUMENT)
		tc_print_set_precision(&conversion, (int32_t)take_number(args, int_type));
	if (conversion.letter == 's') {
		take_string(args, out);
		tc_print_fit(&conversion, start, out);
	} else if (conversion.letter == 'p') {
		print_pointer(args, &conversion, out);
	} else {
		tc_print_number(&conversion, take_number(args, conversion.type), out);
	}
}

static void run(const struct program *program, struct arguments *args, struct tc_buf *out)
{
	for (size_t i = 0; i < program->nr_steps; i++) {
		const struct step *step = &program->steps[i];
		char *to = tc_buf_reserve(out, step->literal.size + TC_PRINT_FMT_PADDING);

		if (TC_UNLIKELY(!to))
			return;
		to = tc_put_padded(to, step->literal.data, step->literal.size);
		if (step->quick.style)
			to = tc_put_quick(to, step->quick,
					  take_number(args, step->conversion.type));
		out->len = to - out->data;
		if (!step->quick.style && step->conversion.letter)
			print_conversion(args, step->conversion, out);
	}
}

void tc_print_bprint(struct tc_print_context *context, uint64_t address, struct tc_blob bytes,
		     struct tc_buf *out)
{
	struct program *program = tc_map_get(&context->bprint_formats, address);

	if (TC_UNLIKELY(!program)) {
		const char *text = tc_print_constant_string(context, address).data;

		if (!text) {
			tc_buf_puts(out, "(NO FORMAT FOUND at ");
			tc_print_hex(address, 0, out);
			tc_buf_puts(out, ")\n");
			return;
		}
		program = compile(text, context->long_size);
		if (!program || !tc_map_put(&context->bprint_formats, address, program)) {
			free(program);
			context->failure = "out of memory";
			return;
		}
	}
	if (program->is_valid)
		run(program, &(struct arguments){ context, bytes.data, bytes.size, 0 }, out);
	else
		context->failure = "its printk format has an unknown conversion";
}
