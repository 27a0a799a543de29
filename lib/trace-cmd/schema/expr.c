/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/parser.h"

#define MAX_DEPTH 500U
#define MAX_WEIGHT 100000U

static void inherit(struct tc_expr *e, const struct tc_expr *child)
{
	if (!child)
		return;
	e->depth = TC_MAX(e->depth, child->depth + 1);
	e->weight = TC_MIN(e->weight + child->weight, MAX_WEIGHT + 1);
	e->has_effect |= child->has_effect;
	if (child->gap > e->gap) {
		e->gap = child->gap;
		e->missing = child->missing;
	}
}

struct tc_expr *tc_expr_new(struct tc_parser *p, struct tc_expr model)
{
	bool has_items = model.op == TC_OP_LIST || model.op == TC_OP_CALL ||
			 model.op == TC_OP_HEX_DUMP;
	struct tc_expr *e = p->err ? NULL : tc_parser_alloc(p, sizeof(*e));

	if (!e)
		return &p->dummy;
	*e = model;
	e->weight = 1;
	inherit(e, e->a);
	inherit(e, e->b);
	inherit(e, e->c);
	for (size_t i = 0; has_items && i < e->count; i++)
		inherit(e, e->items[i]);
	if (e->depth > MAX_DEPTH || e->weight > MAX_WEIGHT)
		return tc_parser_fail(p, "the expression is too large");
	return e;
}

static struct tc_expr *new_number(struct tc_parser *p, enum tc_op op, struct tc_int_type type,
				  struct tc_expr *a, struct tc_expr *b)
{
	return tc_expr_new(p, (struct tc_expr){ .op = op, .type = type, .a = a, .b = b });
}

struct tc_expr *tc_expr_constant(struct tc_parser *p, uint64_t value, struct tc_int_type type)
{
	return tc_expr_new(p, (struct tc_expr){ .op = TC_OP_CONSTANT,
						.type = type,
						.value = tc_int_convert(value, type) });
}

struct tc_expr *tc_expr_string(struct tc_parser *p, const void *text, size_t size)
{
	return tc_expr_new(p, (struct tc_expr){ .op = TC_OP_STRING,
						.kind = TC_EXPR_BYTES,
						.type = { 1, true },
						.text = tc_parser_keep(p, text, size) });
}

/* A node that lacks "WHATname". */
struct tc_expr *tc_expr_gap(struct tc_parser *p, enum tc_gap gap, const char *what,
			    struct tc_scan name)
{
	static const uint8_t ops[] = { [TC_GAP_VALUE] = TC_OP_GLOBAL,
				       [TC_GAP_FUNCTION] = TC_OP_CALL,
				       [TC_GAP_MEANING] = TC_OP_UNKNOWN };
	size_t size = strlen(what) + tc_scan_left(name) + 1;
	char *missing = tc_parser_alloc(p, size);

	if (!missing)
		return &p->dummy;
	snprintf(missing, size, "%s%.*s", what, TC_SCAN_ARGS(name));
	return tc_expr_new(p,
			   (struct tc_expr){ .op = ops[gap],
					     .gap = gap,
					     .type = p->ulong,
					     .text = { missing + strlen(what), tc_scan_left(name) },
					     .missing = missing });
}

struct tc_expr *tc_expr_unknown(struct tc_parser *p, const char *what)
{
	return tc_expr_gap(p, TC_GAP_MEANING, what, tc_scan_of((struct tc_blob){ 0 }));
}

/* Memory behind the pointer `e`. If the pointer itself is not known, that says more. */
static struct tc_expr *unknown_memory(struct tc_parser *p, const struct tc_expr *e)
{
	return tc_expr_unknown(p, e->gap ? e->missing : "kernel memory that is not in the record");
}

struct tc_expr *tc_expr_as(struct tc_parser *p, struct tc_expr *e, enum tc_expr_kind kind)
{
	if (e->kind == kind || e->gap == TC_GAP_MEANING)
		return e;
	if (kind == TC_EXPR_BYTES)
		return unknown_memory(p, e);
	return tc_expr_unknown(p, "an address within the kernel's buffer");
}

static struct tc_expr *number_at(struct tc_parser *p, const struct tc_field *field, uint32_t offset,
				 struct tc_int_type type)
{
	p->fmt->min_size = TC_MAX(p->fmt->min_size, offset + type.size);
	return tc_expr_new(
		p, (struct tc_expr){
			   .op = TC_OP_FIELD, .type = type, .field = field, .value = offset });
}

struct tc_expr *tc_expr_array(struct tc_parser *p, const struct tc_field *field)
{
	uint8_t size = tc_is_int_size(field->element_size) ? field->element_size : 0;

	return tc_expr_new(p, (struct tc_expr){ .op = TC_OP_ARRAY,
						.kind = TC_EXPR_BYTES,
						.type = { size, field->flags & TC_FIELD_SIGNED },
						.field = field });
}

struct tc_expr *tc_expr_field(struct tc_parser *p, const struct tc_field *field)
{
	if (field->flags & TC_FIELD_ARRAY || !tc_is_int_size(field->size))
		return tc_expr_array(p, field);
	return number_at(p, field, field->offset,
			 (struct tc_int_type){ field->size, field->flags & TC_FIELD_SIGNED });
}

struct tc_expr *tc_expr_convert(struct tc_parser *p, struct tc_expr *e, struct tc_int_type type)
{
	e = tc_expr_as(p, e, TC_EXPR_NUMBER);
	if (e->type.size == type.size && e->type.is_signed == type.is_signed && !e->is_pointer &&
	    !e->is_bool)
		return e;
	if (e->op == TC_OP_CONSTANT)
		return tc_expr_constant(p, e->value, type);
	return new_number(p, TC_OP_CAST, type, e, NULL);
}

/* Pointers into the record, and the texts of helpers, are never NULL. */
static struct tc_expr *as_condition(struct tc_parser *p, struct tc_expr *e)
{
	if (e->kind == TC_EXPR_NUMBER || e->gap)
		return tc_expr_as(p, e, TC_EXPR_NUMBER);
	return tc_expr_constant(p, 1, TC_TYPE_INT);
}

static struct tc_expr *compare_with_zero(struct tc_parser *p, enum tc_op op, struct tc_expr *e)
{
	return tc_expr_binary(p, op, as_condition(p, e), tc_expr_constant(p, 0, TC_TYPE_INT));
}

struct tc_expr *tc_expr_cast(struct tc_parser *p, struct tc_expr *e, struct tc_c_type type)
{
	struct tc_int_type target = type.stars > 1 ? p->ulong : type.base;
	struct tc_expr model;

	if (!type.stars && type.is_bool) {
		model = *tc_expr_convert(p, compare_with_zero(p, TC_OP_UNEQUAL, e), type.base);
		model.is_bool = true;
		return tc_expr_new(p, model);
	}
	/* A typedef that is not known is taken to be wide enough, as it nearly always is. */
	if (!type.stars)
		return type.base.size ? tc_expr_convert(p, e, type.base) : e;
	if (e->kind == TC_EXPR_NUMBER) {
		model = *tc_expr_convert(p, e, p->ulong);
		model.is_pointer = true;
		model.stride = target.size;
	} else {
		model = *e;
		model.type = target;
	}
	return tc_expr_new(p, model);
}

static struct tc_int_type promoted(struct tc_int_type type)
{
	return type.size < 4 ? TC_TYPE_INT : type;
}

/* C's "usual arithmetic conversions". */
static struct tc_int_type common_type(struct tc_int_type a, struct tc_int_type b)
{
	a = promoted(a);
	b = promoted(b);
	if (a.size != b.size)
		return a.size > b.size ? a : b;
	return (struct tc_int_type){ a.size, a.is_signed && b.is_signed };
}

/* Converts to a type that is no narrower. Only a loss of sign changes the 64 bits that are kept. */
static struct tc_expr *widen(struct tc_parser *p, struct tc_expr *e, struct tc_int_type type)
{
	return e->type.is_signed && !type.is_signed && type.size < 8 ? tc_expr_convert(p, e, type) :
								       e;
}

static struct tc_expr *logical(struct tc_parser *p, enum tc_op op, struct tc_expr *a,
			       struct tc_expr *b)
{
	a = as_condition(p, a);
	if (a->op != TC_OP_CONSTANT)
		return new_number(p, op, TC_TYPE_INT, a, as_condition(p, b));
	if (!a->value == (op == TC_OP_AND_ALSO))
		return tc_expr_constant(p, op == TC_OP_OR_ELSE, TC_TYPE_INT);
	return compare_with_zero(p, TC_OP_UNEQUAL, b);
}

static struct tc_expr *arithmetic(struct tc_parser *p, enum tc_op op, struct tc_expr *a,
				  struct tc_expr *b)
{
	bool shifts = op == TC_OP_SHIFT_LEFT || op == TC_OP_SHIFT_RIGHT;
	bool divides = op == TC_OP_DIVIDE || op == TC_OP_REMAINDER;
	struct tc_int_type type = shifts ? promoted(a->type) : common_type(a->type, b->type);
	struct tc_expr model = {
		.op = op,
		.type = op >= TC_OP_EQUAL ? TC_TYPE_INT : type,
		.signed_operands = type.is_signed,
		.a = widen(p, a, type),
		.b = widen(p, b, type),
	};

	if (model.a->op == TC_OP_CONSTANT && model.b->op == TC_OP_CONSTANT &&
	    (model.b->value || !divides))
		return tc_expr_constant(
			p, tc_expr_arithmetic(&model, model.a->value, model.b->value), model.type);
	return tc_expr_new(p, model);
}

/* `count` objects of `size` bytes, in bytes. Where the size is not known, 1 stands in for it. */
static struct tc_expr *scaled(struct tc_parser *p, struct tc_expr *count, unsigned int size)
{
	struct tc_expr model = *tc_expr_convert(p, count, (struct tc_int_type){ 8, true });

	if (!size && !model.gap) {
		model = (struct tc_expr){ .op = TC_OP_CAST, .type = model.type, .a = count };
		model.gap = TC_GAP_VALUE;
		model.missing = "the size of a kernel structure";
	}
	count = tc_expr_new(p, model);
	if (size <= 1)
		return count;
	return arithmetic(p, TC_OP_MULTIPLY, count, tc_expr_constant(p, size, TC_TYPE_INT));
}

static struct tc_expr *advance(struct tc_parser *p, struct tc_expr *bytes, struct tc_expr *count)
{
	return tc_expr_new(
		p, (struct tc_expr){
			   .op = TC_OP_ADVANCE,
			   .kind = TC_EXPR_BYTES,
			   .type = bytes->type,
			   .a = bytes,
			   .b = scaled(p, tc_expr_as(p, count, TC_EXPR_NUMBER), bytes->type.size),
		   });
}

struct tc_expr *tc_expr_binary(struct tc_parser *p, enum tc_op op, struct tc_expr *a,
			       struct tc_expr *b)
{
	struct tc_expr *moved;

	if (op == TC_OP_AND_ALSO || op == TC_OP_OR_ELSE)
		return logical(p, op, a, b);
	if (op == TC_OP_ADD && a->kind == TC_EXPR_BYTES)
		return advance(p, a, b);
	if ((op == TC_OP_EQUAL || op == TC_OP_UNEQUAL) && b->op == TC_OP_CONSTANT && !b->value)
		a = as_condition(p, a);
	a = tc_expr_as(p, a, TC_EXPR_NUMBER);
	b = tc_expr_as(p, b, TC_EXPR_NUMBER);
	if (!a->is_pointer || b->is_pointer || (op != TC_OP_ADD && op != TC_OP_SUBTRACT))
		return arithmetic(p, op, a, b);
	moved = arithmetic(p, op, a, scaled(p, b, a->stride));
	return tc_expr_cast(p, moved, (struct tc_c_type){ .base.size = a->stride, .stars = 1 });
}

static struct tc_expr *dereference(struct tc_parser *p, struct tc_expr *e)
{
	const struct tc_expr *array = e->op == TC_OP_ADVANCE ? e->a : e;
	uint64_t offset = e->op == TC_OP_ADVANCE ? e->b->value : 0;

	if (e->kind != TC_EXPR_BYTES || !e->type.size)
		return unknown_memory(p, e);
	if (array->op == TC_OP_ARRAY && !(array->field->flags & TC_FIELD_DYNAMIC) &&
	    (e == array || e->b->op == TC_OP_CONSTANT) && offset < array->field->size &&
	    offset + e->type.size <= array->field->size)
		return number_at(p, array->field, array->field->offset + offset, e->type);
	return new_number(p, TC_OP_LOAD, e->type, e, NULL);
}

static struct tc_expr *address_of(struct tc_parser *p, struct tc_expr *e)
{
	struct tc_expr *start;

	if (e->kind == TC_EXPR_BYTES)
		return e;
	if (e->op == TC_OP_LOAD)
		return e->a;
	if (e->op != TC_OP_FIELD)
		return unknown_memory(p, e);
	start = tc_expr_array(p, e->field);
	if (e->value != e->field->offset) {
		start = tc_expr_cast(p, start, (struct tc_c_type){ .base.size = 1, .stars = 1 });
		start = advance(p, start,
				tc_expr_constant(p, e->value - e->field->offset, p->ulong));
	}
	return tc_expr_cast(p, start, (struct tc_c_type){ .base = e->type, .stars = 1 });
}

struct tc_expr *tc_expr_unary(struct tc_parser *p, char op, struct tc_expr *e)
{
	switch (op) {
	case '*':
		return dereference(p, e);
	case '&':
		return address_of(p, e);
	case '!':
		return compare_with_zero(p, TC_OP_EQUAL, e);
	case '~':
		return tc_expr_binary(p, TC_OP_XOR, e, tc_expr_constant(p, -1, TC_TYPE_INT));
	case '-':
		return tc_expr_binary(p, TC_OP_SUBTRACT, tc_expr_constant(p, 0, TC_TYPE_INT), e);
	default:
		return tc_expr_convert(p, e, promoted(e->type));
	}
}

struct tc_expr *tc_expr_choose(struct tc_parser *p, struct tc_expr *condition, struct tc_expr *yes,
			       struct tc_expr *no)
{
	struct tc_expr model = { .op = TC_OP_CHOOSE, .type = yes->type, .b = yes, .c = no };

	if (yes->kind == TC_EXPR_LIST || no->kind == TC_EXPR_LIST)
		return tc_parser_fail(p, "a list is not a value");
	model.a = as_condition(p, condition);
	model.kind = yes->kind == no->kind ? yes->kind : TC_EXPR_TEXT;
	if (model.kind == TC_EXPR_NUMBER) {
		model.type = common_type(yes->type, no->type);
		model.b = widen(p, yes, model.type);
		model.c = widen(p, no, model.type);
	}
	if (model.a->op != TC_OP_CONSTANT)
		return tc_expr_new(p, model);
	yes = model.a->value ? yes : no;
	return model.kind == TC_EXPR_NUMBER ? tc_expr_convert(p, yes, model.type) : yes;
}

struct tc_expr *tc_expr_sequence(struct tc_parser *p, struct tc_expr *first, struct tc_expr *then)
{
	/* The value of `first` is not used, so it does not matter if that is unknown. */
	while (first->op == TC_OP_SEQUENCE && !first->b->has_effect)
		first = first->a;
	if (!first->has_effect)
		return then;
	if (then->kind == TC_EXPR_LIST)
		return tc_parser_fail(p, "a list is not a value");
	return tc_expr_new(p, (struct tc_expr){ .op = TC_OP_SEQUENCE,
						.kind = then->kind,
						.type = then->type,
						.a = tc_expr_as(p, first, TC_EXPR_NUMBER),
						.b = then });
}

/* An array of string literals is a table of names. */
static struct tc_expr *index_list(struct tc_parser *p, struct tc_expr *list, struct tc_expr *index)
{
	struct tc_expr_name *names = tc_parser_alloc(p, list->count * sizeof(*names));

	for (size_t i = 0; names && i < list->count; i++) {
		if (list->items[i]->op != TC_OP_STRING)
			return tc_expr_unknown(p, "an array of something other than strings");
		names[i] = (struct tc_expr_name){ i, list->items[i]->text };
	}
	return tc_expr_new(p, (struct tc_expr){ .op = TC_OP_SYMBOLIC,
						.kind = TC_EXPR_TEXT,
						.a = tc_expr_convert(p, index, p->ulong),
						.names = names,
						.count = list->count });
}

struct tc_expr *tc_expr_index(struct tc_parser *p, struct tc_expr *array, struct tc_expr *index)
{
	if (array->kind == TC_EXPR_LIST)
		return index_list(p, array, index);
	if (array->kind != TC_EXPR_BYTES)
		return unknown_memory(p, array);
	return dereference(p, advance(p, array, index));
}

struct tc_expr *tc_expr_new_local(struct tc_parser *p, const struct tc_expr *like)
{
	if (p->nr_locals == TC_MAX_LOCALS)
		return tc_parser_fail(p, "an argument may have %u variables", TC_MAX_LOCALS);
	p->fmt->has_locals = true;
	p->fmt->is_plain = false;
	return tc_expr_new(p, (struct tc_expr){ .op = TC_OP_LOCAL,
						.type = like->type,
						.is_bool = like->is_bool,
						.value = p->nr_locals++ });
}

struct tc_expr *tc_expr_assign(struct tc_parser *p, struct tc_expr *local, struct tc_expr *value)
{
	struct tc_expr model = { .op = TC_OP_ASSIGN, .type = local->type, .value = local->value };

	if (local->op == TC_OP_LOCAL)
		model.a = tc_expr_cast(p, value,
				       (struct tc_c_type){ local->type, 0, local->is_bool });
	else
		model = *unknown_memory(p, local);
	model.has_effect = true;
	return tc_expr_new(p, model);
}
