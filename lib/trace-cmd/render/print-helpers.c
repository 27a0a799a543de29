/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's __print_flags() and its kin. */
#include "render/print.h"
#include "schema/decoders.h"

enum { DUMP_PREFIX_NONE, DUMP_PREFIX_ADDRESS, DUMP_PREFIX_OFFSET };

static void print_prefixed_hex(uint64_t value, struct tc_buf *out)
{
	tc_buf_add(out, "0x", 2);
	tc_print_hex(value, 0, out);
}

static void print_flags(const struct tc_expr *e, uint64_t flags, struct tc_buf *out)
{
	const struct tc_expr_name *end = e->names + e->count;
	bool first = true;

	for (const struct tc_expr_name *entry = e->names; entry < end && flags; entry++) {
		if (entry->value & ~flags)
			continue;
		flags &= ~entry->value;
		if (!first)
			tc_print_padded(e->text, out);
		first = false;
		tc_print_padded(entry->name, out);
	}
	if (!flags)
		return;
	if (!first)
		tc_print_padded(e->text, out);
	print_prefixed_hex(flags, out);
}

static void print_symbolic(const struct tc_expr *e, uint64_t value, struct tc_buf *out)
{
	size_t i = 0;

	while (i < e->count && e->names[i].value != value)
		i++;
	/* The kernel goes by whether it has written anything. */
	if (i < e->count && e->names[i].name.size)
		tc_print_padded(e->names[i].name, out);
	else
		print_prefixed_hex(value, out);
}

/* The first `count` elements of `size` bytes. */
static struct tc_blob counted_bytes(struct tc_print_context *context, const struct tc_expr *array,
				    const struct tc_expr *count, size_t size)
{
	struct tc_blob bytes = tc_print_evaluate_bytes(context, array);
	int32_t given = (int32_t)tc_print_evaluate(context, count);
	uint64_t wanted = (uint64_t)TC_MAX(given, 0) * size;

	if (wanted > bytes.size)
		context->failure = TC_PRINT_OUT_OF_BOUNDS;
	else
		bytes.size = wanted;
	return bytes;
}

static void print_elements(struct tc_print_context *context, const struct tc_expr *e,
			   struct tc_buf *out)
{
	size_t size = tc_print_evaluate(context, e->c);
	struct tc_blob bytes;

	if (!tc_is_int_size(size)) {
		context->failure = "the format has an array of elements of an odd size";
		return;
	}
	bytes = counted_bytes(context, e->a, e->b, size);
	tc_buf_puts(out, e->value ? "{" : "");
	for (size_t at = 0; at + size <= bytes.size; at += size) {
		tc_buf_puts(out, at ? "," : "");
		print_prefixed_hex(tc_load((const char *)bytes.data + at, size, context->swap),
				   out);
	}
	tc_buf_puts(out, e->value ? "}" : "");
}

static void print_stack(struct tc_print_context *context, struct tc_blob bytes, struct tc_buf *out)
{
	size_t size = context->long_size;

	tc_buf_puts(out, "STACK:\n");
	for (size_t at = 0; at + size <= bytes.size; at += size) {
		uint64_t address = tc_load((const char *)bytes.data + at, size, context->swap);

		if (!address)
			break;
		tc_buf_puts(out, "=> ");
		tc_print_address(context, address, true, out);
		tc_buf_putc(out, '\n');
	}
}

static bool is_printable(uint8_t c)
{
	return c >= ' ' && c <= '~';
}

static void print_ascii(const uint8_t *bytes, size_t count, struct tc_buf *out)
{
	for (size_t i = 0; i < count; i++)
		tc_buf_putc(out, is_printable(bytes[i]) ? (char)bytes[i] : '.');
}

void tc_print_user_data(struct tc_print_context *context, const struct tc_expr *data,
			const struct tc_field *size, struct tc_buf *out)
{
	struct tc_blob blob = tc_print_evaluate_bytes(context, data);
	bool is_cut = blob.size < tc_field_number(size, context->data, context->size);
	const uint8_t *bytes = blob.data;
	bool has_text = false;

	tc_print_hex_bytes(bytes, blob.size, ':', out);
	tc_buf_puts(out, is_cut ? ", ...)" : ")");
	for (size_t i = 0; i < blob.size && !has_text; i++)
		has_text = is_printable(bytes[i]);
	if (!has_text)
		return;
	tc_buf_puts(out, " \"");
	print_ascii(bytes, blob.size, out);
	tc_buf_puts(out, is_cut ? "\"..." : "\"");
}

struct hex_dump {
	size_t row, group;
	bool ascii;
};

static void print_dump_row(const struct tc_print_context *context, struct hex_dump dump,
			   const uint8_t *bytes, size_t count, struct tc_buf *out)
{
	size_t group = tc_is_int_size(dump.group) && count % dump.group == 0 ? dump.group : 1;
	size_t ascii_column = out->len + dump.row * 2 + dump.row / group + 1;

	for (size_t at = 0; at < count; at += group) {
		tc_buf_puts(out, at ? " " : "");
		tc_print_hex(tc_load(bytes + at, group, context->swap), 2 * group, out);
	}
	if (dump.ascii) {
		tc_buf_fill(out, ' ', ascii_column - out->len);
		print_ascii(bytes, count, out);
	}
	tc_buf_putc(out, '\n');
}

/* The arguments are the prefix, its type, the row size, the group size, bytes, a count, ascii. */
static void print_hex_dump(struct tc_print_context *context, struct tc_expr *const *args,
			   struct tc_buf *out)
{
	uint64_t prefix_type = tc_print_evaluate(context, args[1]);
	struct tc_blob bytes = counted_bytes(context, args[4], args[5], 1);
	const struct hex_dump dump = {
		.row = tc_print_evaluate(context, args[2]) == 32 ? 32 : 16,
		.group = tc_print_evaluate(context, args[3]),
		.ascii = tc_print_evaluate(context, args[6]),
	};
	struct tc_blob prefix = tc_print_evaluate_bytes(context, args[0]);

	tc_buf_putc(out, '\n');
	for (size_t at = 0; at < bytes.size; at += dump.row) {
		tc_buf_add(out, prefix.data, strnlen(prefix.data, TC_MIN(prefix.size, 256)));
		/* The address was one in the kernel's buffer, so the offset says as much. */
		if (prefix_type == DUMP_PREFIX_ADDRESS || prefix_type == DUMP_PREFIX_OFFSET) {
			tc_print_hex(at, 8, out);
			tc_buf_puts(out, ": ");
		}
		print_dump_row(context, dump, (const uint8_t *)bytes.data + at,
			       TC_MIN(dump.row, bytes.size - at), out);
	}
}

static void print_decoded(struct tc_print_context *context, const struct tc_expr *e,
			  struct tc_buf *out)
{
	struct tc_decoding in = { .table = e->decoder->table };
	size_t nr_numbers = 0;

	for (size_t i = 0; i < e->count; i++) {
		if (e->decoder->arguments[i] == 'b')
			in.bytes = tc_print_evaluate_bytes(context, e->items[i]);
		else if (e->decoder->arguments[i] == 'n')
			in.numbers[nr_numbers++] = tc_print_evaluate(context, e->items[i]);
	}
	if (!e->decoder->print(&in, out))
		context->failure = TC_PRINT_OUT_OF_BOUNDS;
}

void tc_print_helper(struct tc_print_context *context, const struct tc_expr *e, struct tc_buf *out)
{
	struct tc_blob bytes;

	switch (e->op) {
	case TC_OP_FLAGS:
		print_flags(e, tc_print_evaluate(context, e->a), out);
		break;
	case TC_OP_SYMBOLIC:
		print_symbolic(e, tc_print_evaluate(context, e->a), out);
		break;
	case TC_OP_HEX:
		bytes = counted_bytes(context, e->a, e->b, 1);
		tc_print_hex_bytes(bytes.data, bytes.size, *(const char *)e->text.data, out);
		break;
	case TC_OP_ELEMENTS:
		print_elements(context, e, out);
		break;
	case TC_OP_BITMASK:
		bytes = tc_print_evaluate_bytes(context, e->a);
		tc_print_bitmap(context, bytes, 8 * bytes.size, out);
		break;
	case TC_OP_CALL:
		print_decoded(context, e, out);
		break;
	case TC_OP_STACK:
		print_stack(context, tc_print_evaluate_bytes(context, e->a), out);
		break;
	default:
		print_hex_dump(context, e->items, out);
	}
}
