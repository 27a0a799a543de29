/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The helpers of the kernel's trace events, and the functions of its compiler. */
#include "schema/decoders.h"
#include "schema/parser.h"

struct call {
	struct tc_expr **args;
	size_t nr_args;
	unsigned int variant;
};

static struct tc_expr *new_text(struct tc_parser *p, struct tc_expr model)
{
	model.kind = TC_EXPR_TEXT;
	return tc_expr_new(p, model);
}

static struct tc_expr *length_of(struct tc_parser *p, enum tc_op op, struct tc_expr *bytes)
{
	return tc_expr_new(p, (struct tc_expr){ .op = op,
						.type = { 4, false },
						.a = tc_expr_as(p, bytes, TC_EXPR_BYTES) });
}

/*
 * Fills in the { value, "name" } pairs. One whose value the kernel left as the name of an
 * enumerator is left out, so that such values are shown as numbers.
 */
static struct tc_expr *with_names(struct tc_parser *p, struct tc_expr model,
				  const struct call *call, size_t first)
{
	struct tc_int_type type = call->variant ? TC_TYPE_U64 : p->ulong;

	model.a = tc_expr_convert(p, call->args[0], type);
	model.names = tc_parser_alloc(p, call->nr_args * sizeof(*model.names));
	for (size_t i = first; model.names && i < call->nr_args; i++) {
		const struct tc_expr *pair = call->args[i];

		if (pair->op != TC_OP_LIST)
			return tc_expr_unknown(p, pair->gap ? pair->missing : "a table of names");
		/* A NULL name ends the table. */
		if (pair->count < 2 || pair->items[1]->op == TC_OP_CONSTANT)
			break;
		if (pair->items[0]->op == TC_OP_CONSTANT && pair->items[1]->op == TC_OP_STRING)
			model.names[model.count++] =
				(struct tc_expr_name){ tc_int_convert(pair->items[0]->value, type),
						       pair->items[1]->text };
	}
	return new_text(p, model);
}

static struct tc_expr *call_flags(struct tc_parser *p, const struct call *call)
{
	const struct tc_expr *separator = call->args[1];
	struct tc_expr model = { .op = TC_OP_FLAGS, .text = tc_parser_keep(p, "", 0) };

	if (separator->op == TC_OP_STRING)
		model.text = separator->text;
	else if (separator->op != TC_OP_CONSTANT)
		return tc_expr_unknown(p, "the separator of its flags");
	return with_names(p, model, call, 2);
}

static struct tc_expr *call_symbolic(struct tc_parser *p, const struct call *call)
{
	return with_names(p, (struct tc_expr){ .op = TC_OP_SYMBOLIC }, call, 1);
}

static struct tc_expr *call_hex(struct tc_parser *p, const struct call *call)
{
	return new_text(p, (struct tc_expr){ .op = TC_OP_HEX,
					     .a = tc_expr_as(p, call->args[0], TC_EXPR_BYTES),
					     .b = tc_expr_convert(p, call->args[1], TC_TYPE_INT),
					     .text = tc_parser_keep(p, " ", call->variant) });
}

static struct tc_expr *new_elements(struct tc_parser *p, struct tc_expr *bytes,
				    struct tc_expr *count, struct tc_expr *size, bool in_braces)
{
	return new_text(p, (struct tc_expr){ .op = TC_OP_ELEMENTS,
					     .a = tc_expr_as(p, bytes, TC_EXPR_BYTES),
					     .b = tc_expr_convert(p, count, TC_TYPE_INT),
					     .c = tc_expr_convert(p, size, TC_TYPE_INT),
					     .value = in_braces });
}

static struct tc_expr *call_array(struct tc_parser *p, const struct call *call)
{
	return new_elements(p, call->args[0], call->args[1], call->args[2], true);
}

/* The forerunners of __print_array(), which some vendors' kernels have. */
static struct tc_expr *call_sized_array(struct tc_parser *p, const struct call *call)
{
	p->fmt->is_plain = false;
	return new_elements(p, call->args[0], call->args[1],
			    tc_expr_constant(p, call->variant, TC_TYPE_INT), false);
}

static struct tc_expr *call_hex_dump(struct tc_parser *p, const struct call *call)
{
	for (size_t i = 0; i < call->nr_args; i++)
		call->args[i] = tc_expr_as(p, call->args[i],
					   i == 0 || i == 4 ? TC_EXPR_BYTES : TC_EXPR_NUMBER);
	return new_text(p, (struct tc_expr){ .op = TC_OP_HEX_DUMP,
					     .items = call->args,
					     .count = call->nr_args });
}

static struct tc_expr *call_split_ns(struct tc_parser *p, const struct call *call)
{
	p->fmt->is_plain = false;
	return tc_expr_binary(p, call->variant, tc_expr_convert(p, call->args[0], TC_TYPE_U64),
			      tc_expr_constant(p, TC_NSEC_PER_SEC, TC_TYPE_U64));
}

static struct tc_expr *byte_swap(struct tc_parser *p, struct tc_expr *e, unsigned int size)
{
	struct tc_expr model = { .op = TC_OP_BYTE_SWAP, .type = { size, false } };

	model.a = tc_expr_convert(p, e, model.type);
	if (model.a->op == TC_OP_CONSTANT)
		return tc_expr_constant(p, tc_expr_byte_swap(&model, model.a->value), model.type);
	return tc_expr_new(p, model);
}

static struct tc_expr *call_byte_swap(struct tc_parser *p, const struct call *call)
{
	p->fmt->is_plain = false;
	return byte_swap(p, call->args[0], call->variant);
}

static struct tc_expr *load(struct tc_parser *p, const struct call *call, bool big_endian)
{
	struct tc_c_type type = { .base.size = call->variant, .stars = 1 };
	struct tc_expr *e = tc_expr_unary(p, '*', tc_expr_cast(p, call->args[0], type));

	return big_endian == p->big_endian ? e : byte_swap(p, e, call->variant);
}

static struct tc_expr *call_load_little(struct tc_parser *p, const struct call *call)
{
	return load(p, call, false);
}

static struct tc_expr *call_load_big(struct tc_parser *p, const struct call *call)
{
	return load(p, call, true);
}

static struct tc_expr *call_divide(struct tc_parser *p, const struct call *call)
{
	struct tc_int_type type = { 8, call->variant };

	p->fmt->is_plain = false;
	return tc_expr_binary(p, TC_OP_DIVIDE, tc_expr_convert(p, call->args[0], type),
			      tc_expr_convert(p, call->args[1], type));
}

static struct tc_expr *call_either(struct tc_parser *p, const struct call *call)
{
	static const char *const words[][2] = {
		{ "yes", "no" },	 { "on", "off" },     { "enabled", "disabled" },
		{ "enable", "disable" }, { "true", "false" }, { "read", "write" },
	};
	const char *yes = words[call->variant][0], *no = words[call->variant][1];

	p->fmt->is_plain = false;
	return tc_expr_choose(p, call->args[0], tc_expr_string(p, yes, strlen(yes)),
			      tc_expr_string(p, no, strlen(no)));
}

static struct tc_expr *call_strlen(struct tc_parser *p, const struct call *call)
{
	return length_of(p, TC_OP_STRING_LENGTH, call->args[0]);
}

static struct tc_expr *call_expect(struct tc_parser *p TC_UNUSED, const struct call *call)
{
	return call->args[0];
}

static struct tc_expr *call_constant_p(struct tc_parser *p, const struct call *call)
{
	return tc_expr_constant(p, call->args[0]->op == TC_OP_CONSTANT, TC_TYPE_INT);
}

/* The kernel uses it to pick between two ways to one value, and the second always works. */
static struct tc_expr *call_choose_expr(struct tc_parser *p TC_UNUSED, const struct call *call)
{
	const struct tc_expr *condition = call->args[0];

	return call->args[condition->op == TC_OP_CONSTANT && condition->value ? 1 : 2];
}

#define OR_MORE 0x80

static const struct function {
	const char *names;
	struct tc_expr *(*build)(struct tc_parser *p, const struct call *call);
	uint8_t nr_args, variant;
} functions[] = {
	{ " __print_flags ", call_flags, 2 | OR_MORE, false },
	{ " __print_flags_u64 ", call_flags, 2 | OR_MORE, true },
	{ " __print_symbolic ", call_symbolic, 1 | OR_MORE, false },
	{ " __print_symbolic_u64 ", call_symbolic, 1 | OR_MORE, true },
	{ " __print_hex ", call_hex, 2, 1 },
	{ " __print_hex_str ", call_hex, 2, 0 },
	{ " __print_array ", call_array, 3, 0 },
	{ " __print_u8_array ", call_sized_array, 2, 1 },
	{ " __print_u16_array ", call_sized_array, 2, 2 },
	{ " __print_u32_array ", call_sized_array, 2, 4 },
	{ " __print_u64_array ", call_sized_array, 2, 8 },
	{ " __print_hex_dump ", call_hex_dump, 7, 0 },
	{ " __print_ns_to_secs ", call_split_ns, 1, TC_OP_DIVIDE },
	{ " __print_ns_without_secs ", call_split_ns, 1, TC_OP_REMAINDER },
	{ " __fswab16 __builtin_bswap16 ", call_byte_swap, 1, 2 },
	{ " __fswab32 __builtin_bswap32 ", call_byte_swap, 1, 4 },
	{ " __fswab64 __builtin_bswap64 ", call_byte_swap, 1, 8 },
	{ " __le16_to_cpup get_unaligned_le16 ", call_load_little, 1, 2 },
	{ " __le32_to_cpup get_unaligned_le32 ", call_load_little, 1, 4 },
	{ " __le64_to_cpup get_unaligned_le64 ", call_load_little, 1, 8 },
	{ " __be16_to_cpup get_unaligned_be16 ", call_load_big, 1, 2 },
	{ " __be32_to_cpup get_unaligned_be32 ", call_load_big, 1, 4 },
	{ " __be64_to_cpup get_unaligned_be64 ", call_load_big, 1, 8 },
	{ " div_u64 div64_u64 ", call_divide, 2, false },
	{ " div_s64 div64_s64 ", call_divide, 2, true },
	{ " str_yes_no yesno ", call_either, 1, 0 },
	{ " str_on_off onoff ", call_either, 1, 1 },
	{ " str_enabled_disabled enableddisabled ", call_either, 1, 2 },
	{ " str_enable_disable enabledisable ", call_either, 1, 3 },
	{ " str_true_false ", call_either, 1, 4 },
	{ " str_read_write ", call_either, 1, 5 },
	{ " strlen __builtin_strlen ", call_strlen, 1, 0 },
	{ " __builtin_expect ", call_expect, 2, 0 },
	{ " __builtin_constant_p ", call_constant_p, 1, 0 },
	{ " __builtin_choose_expr ", call_choose_expr, 3, 0 },
};

/* Those whose first argument is the bare name of a field. */
static const struct accessor {
	const char *names;
	enum tc_op op;
} accessors[] = {
	{ " __get_str __get_rel_str ", TC_OP_STRING },
	{ " __get_dynamic_array __get_rel_dynamic_array __get_sockaddr __get_rel_sockaddr ",
	  TC_OP_ARRAY },
	{ " __get_dynamic_array_len __get_rel_dynamic_array_len ", TC_OP_LENGTH },
	{ " __get_bitmask __get_rel_bitmask __get_cpumask __get_rel_cpumask ", TC_OP_BITMASK },
	{ " __get_stacktrace ", TC_OP_STACK },
	{ " __print_dynamic_array ", TC_OP_ELEMENTS },
};

static struct tc_expr *parse_accessor(struct tc_parser *p, enum tc_op op)
{
	const struct tc_field *field = tc_parse_field_name(p);
	struct tc_expr *e = field ? tc_expr_array(p, field) : &p->dummy;

	if (op == TC_OP_LENGTH) {
		e = length_of(p, op, e);
	} else if (op == TC_OP_ELEMENTS) {
		struct tc_expr *size, *count;

		tc_parser_expect(p, ",");
		size = tc_parse_argument(p);
		count = tc_expr_binary(p, TC_OP_DIVIDE, length_of(p, TC_OP_LENGTH, e), size);
		e = new_elements(p, e, count, size, true);
	} else if (op == TC_OP_BITMASK || op == TC_OP_STACK) {
		e = new_text(p, (struct tc_expr){ .op = op, .a = e });
	} else {
		e = tc_expr_cast(p, e, (struct tc_c_type){ { 1, op == TC_OP_STRING }, 1, false });
	}
	tc_parser_expect(p, ")");
	return e;
}

static struct tc_expr *foreign_call(struct tc_parser *p, struct tc_scan name,
				    const struct tc_expr *args)
{
	struct tc_expr model = *tc_expr_gap(p, TC_GAP_FUNCTION, "the kernel's function ", name);
	struct tc_expr *call;

	model.items = args->items;
	model.count = args->count;
	model.has_effect = true;
	call = tc_expr_new(p, model);
	/* Whatever else its arguments lack, the function is what to name. */
	call->missing = model.missing;
	return call;
}

static struct tc_expr *decoded_call(struct tc_parser *p, const struct tc_decoder *decoder,
				    const struct tc_expr *args)
{
	for (size_t i = 0; i < args->count; i++) {
		char letter = decoder->arguments[i];

		if (letter == 'p')
			args->items[i] = tc_expr_constant(p, 0, p->ulong);
		else
			args->items[i] = tc_expr_as(p, args->items[i],
						    letter == 'b' ? TC_EXPR_BYTES : TC_EXPR_NUMBER);
	}
	return new_text(p, (struct tc_expr){
				   .op = TC_OP_CALL,
				   .decoder = decoder,
				   .text = tc_parser_keep(p, decoder->name, strlen(decoder->name)),
				   .items = args->items,
				   .count = args->count });
}

/* What checks types at compile time. The kernel did compile, so 0 is as good as any answer. */
static bool is_compile_time_check(struct tc_scan name)
{
	return tc_scan_is(name, "__builtin_types_compatible_p") ||
	       tc_scan_accept(&name, "__compiletime_assert");
}

struct tc_expr *tc_parse_call(struct tc_parser *p, struct tc_scan name)
{
	const struct tc_decoder *decoder;
	const struct tc_expr *args;

	for (size_t i = 0; i < TC_ARRAY_SIZE(accessors); i++) {
		if (tc_scan_is_in(name, accessors[i].names))
			return parse_accessor(p, accessors[i].op);
	}
	if (is_compile_time_check(name)) {
		while (p->lexer.token != TC_TOKEN_END && !tc_lexer_accept(&p->lexer, ")"))
			tc_lexer_skip_group(&p->lexer);
		return tc_expr_constant(p, 0, TC_TYPE_INT);
	}
	args = tc_parse_list(p, ")");
	for (size_t i = 0; i < TC_ARRAY_SIZE(functions) && !p->err; i++) {
		const struct function *f = &functions[i];
		size_t wanted = f->nr_args & ~OR_MORE;

		if (!tc_scan_is_in(name, f->names))
			continue;
		if (args->count < wanted || (args->count > wanted && !(f->nr_args & OR_MORE)))
			return tc_parser_fail(p, "%.*s() takes %zu arguments", TC_SCAN_ARGS(name),
					      wanted);
		return f->build(p, &(struct call){ args->items, args->count, f->variant });
	}
	decoder = p->err ? NULL : tc_decoder_find(name, args->count);
	return decoder ? decoded_call(p, decoder, args) : foreign_call(p, name, args);
}
