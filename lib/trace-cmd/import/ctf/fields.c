/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An event's fields as columns: structures are flattened, and what is left over becomes text. */
#include "import/ctf/fields.h"

#include <inttypes.h>

#include "base/shared-library.h"
#include "import/draft.h"

#define MAX_LABELS 256U

/* clang-format off */
#define FUNCTIONS(X) \
	X(bt_field_array_borrow_element_field_by_index_const) \
	X(bt_field_array_get_length) \
	X(bt_field_borrow_class_const) \
	X(bt_field_class_array_borrow_element_field_class_const) \
	X(bt_field_class_array_static_get_length) \
	X(bt_field_class_enumeration_get_mapping_count) \
	X(bt_field_class_enumeration_mapping_get_label) \
	X(bt_field_class_enumeration_signed_borrow_mapping_by_index_const) \
	X(bt_field_class_enumeration_signed_mapping_borrow_ranges_const) \
	X(bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const) \
	X(bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const) \
	X(bt_field_class_get_type) \
	X(bt_field_class_integer_get_field_value_range) \
	X(bt_field_class_integer_get_preferred_display_base) \
	X(bt_field_class_structure_borrow_member_by_index_const) \
	X(bt_field_class_structure_get_member_count) \
	X(bt_field_class_structure_member_get_name) \
	X(bt_field_integer_signed_get_value) \
	X(bt_field_integer_unsigned_get_value) \
	X(bt_field_real_double_precision_get_value) \
	X(bt_field_real_single_precision_get_value) \
	X(bt_field_string_get_value) \
	X(bt_field_structure_borrow_member_field_by_index_const) \
	X(bt_field_structure_borrow_member_field_by_name_const) \
	X(bt_field_variant_borrow_selected_option_field_const) \
	X(bt_integer_range_set_get_range_count) \
	X(bt_integer_range_set_signed_borrow_range_by_index_const) \
	X(bt_integer_range_set_unsigned_borrow_range_by_index_const) \
	X(bt_integer_range_signed_get_lower) \
	X(bt_integer_range_signed_get_upper) \
	X(bt_integer_range_unsigned_get_lower) \
	X(bt_integer_range_unsigned_get_upper)
/* clang-format on */
TC_SHARED_LIBRARY(bt, TC_BABELTRACE_SONAME, TC_BABELTRACE_PACKAGE, FUNCTIONS)

struct tc_error *tc_ctf_fields_load(void)
{
	return bt_load();
}

static bool is_a(const bt_field_class *class, bt_field_class_type type)
{
	return bt_field_class_type_is(bt.bt_field_class_get_type(class), type);
}

static uint64_t integer_of(const bt_field *field)
{
	return is_a(bt.bt_field_borrow_class_const(field), BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) ?
		       (uint64_t)bt.bt_field_integer_signed_get_value(field) :
		       bt.bt_field_integer_unsigned_get_value(field);
}

static const char *member_name(const bt_field_class *class, uint64_t index)
{
	return bt.bt_field_class_structure_member_get_name(
		bt.bt_field_class_structure_borrow_member_by_index_const(class, index));
}

static struct tc_ctf_shape shape_of(const bt_field_class *class)
{
	struct tc_ctf_shape shape = { .kind = TC_CTF_NUMBER, .width = 1 };
	uint64_t count = 0;

	if (is_a(class, BT_FIELD_CLASS_TYPE_STATIC_ARRAY))
		count = bt.bt_field_class_array_static_get_length(class);
	if (is_a(class, BT_FIELD_CLASS_TYPE_ARRAY)) {
		shape.kind = TC_CTF_NUMBERS;
		class = bt.bt_field_class_array_borrow_element_field_class_const(class);
	}
	if (!is_a(class, BT_FIELD_CLASS_TYPE_INTEGER))
		return (struct tc_ctf_shape){ .kind = TC_CTF_TEXT };
	while (shape.width * 8U < bt.bt_field_class_integer_get_field_value_range(class))
		shape.width *= 2;
	shape.is_signed = is_a(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);
	shape.is_hex = bt.bt_field_class_integer_get_preferred_display_base(class) ==
		       BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL;
	if (!shape.is_signed && count <= TC_CTF_MAX_FIXED_BYTES / shape.width)
		shape.count = count;
	return shape;
}

/* The label of an enumeration's mapping, if that is of one value. */
static const char *label_at(const bt_field_class *class, uint64_t index, uint64_t *value)
{
	const bt_field_class_enumeration_mapping *mapping;
	const bt_integer_range_set *ranges;
	uint64_t last;

	if (is_a(class, BT_FIELD_CLASS_TYPE_SIGNED_ENUMERATION)) {
		const void *own =
			bt.bt_field_class_enumeration_signed_borrow_mapping_by_index_const(class,
											   index);
		const void *set =
			bt.bt_field_class_enumeration_signed_mapping_borrow_ranges_const(own);
		const void *range =
			bt.bt_integer_range_set_signed_borrow_range_by_index_const(set, 0);

		*value = bt.bt_integer_range_signed_get_lower(range);
		last = bt.bt_integer_range_signed_get_upper(range);
		mapping = own;
		ranges = set;
	} else {
		const void *own =
			bt.bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(class,
											     index);
		const void *set =
			bt.bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(own);
		const void *range =
			bt.bt_integer_range_set_unsigned_borrow_range_by_index_const(set, 0);

		*value = bt.bt_integer_range_unsigned_get_lower(range);
		last = bt.bt_integer_range_unsigned_get_upper(range);
		mapping = own;
		ranges = set;
	}
	if (last != *value || bt.bt_integer_range_set_get_range_count(ranges) != 1)
		return NULL;
	return bt.bt_field_class_enumeration_mapping_get_label(mapping);
}

static void add_labels(struct tc_buf *out, const bt_field_class *class)
{
	uint64_t count = is_a(class, BT_FIELD_CLASS_TYPE_ENUMERATION) ?
				 bt.bt_field_class_enumeration_get_mapping_count(class) :
				 0;

	for (uint64_t i = 0, value; i < TC_MIN(count, MAX_LABELS); i++) {
		const char *label = label_at(class, i, &value);

		if (label && tc_draft_can_print(tc_text_of(label)) && !strchr(label, '"'))
			tc_buf_printf(out, ", { %" PRId64 ", \"%s\" }", (int64_t)value, label);
	}
	tc_buf_putc(out, '\0');
}

/* NOLINTBEGIN(misc-no-recursion) */
static void describe(struct tc_buf *out, const bt_field *field, struct tc_buf *name,
		     bool is_context)
{
	const bt_field_class *class = bt.bt_field_borrow_class_const(field);
	struct tc_ctf_shape shape = shape_of(class);
	size_t length = name->len;

	if (!is_a(class, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
		shape.is_context = is_context;
		tc_buf_add(out, &shape, sizeof(shape));
		tc_buf_add(out, tc_buf_str(name), length + !name->failed);
		add_labels(out, class);
		return;
	}
	for (uint64_t i = 0; i < bt.bt_field_class_structure_get_member_count(class); i++) {
		tc_buf_printf(name, "%s%s", length ? "_" : "", member_name(class, i));
		describe(out, bt.bt_field_structure_borrow_member_field_by_index_const(field, i),
			 name, is_context);
		name->len = length;
	}
}

/* With the fewest digits that give the value back. */
static void spell_real(struct tc_buf *out, double value, bool is_single)
{
	char text[32] = "";

	for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (is_single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value)
			break;
	}
	tc_buf_puts(out, text);
}

/* It stops soon after `out` is `limit` long. */
static void spell(struct tc_buf *out, const bt_field *field, size_t limit)
{
	const bt_field_class *class = bt.bt_field_borrow_class_const(field);
	bool is_array = is_a(class, BT_FIELD_CLASS_TYPE_ARRAY);

	if (is_a(class, BT_FIELD_CLASS_TYPE_STRING)) {
		tc_buf_puts(out, bt.bt_field_string_get_value(field));
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)) {
		tc_buf_sdec(out, (int64_t)integer_of(field));
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_INTEGER)) {
		tc_buf_udec(out, integer_of(field));
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)) {
		spell_real(out, bt.bt_field_real_single_precision_get_value(field), true);
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL)) {
		spell_real(out, bt.bt_field_real_double_precision_get_value(field), false);
	} else if (is_a(class, BT_FIELD_CLASS_TYPE_VARIANT)) {
		spell(out, bt.bt_field_variant_borrow_selected_option_field_const(field), limit);
	} else if (is_array || is_a(class, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
		uint64_t count = is_array ? bt.bt_field_array_get_length(field) :
					    bt.bt_field_class_structure_get_member_count(class);

		tc_buf_putc(out, is_array ? '[' : '{');
		for (uint64_t i = 0; i < count && out->len <= limit; i++) {
			tc_buf_puts(out, i ? "," : "");
			if (!is_array)
				tc_buf_printf(out, "%s=", member_name(class, i));
			spell(out,
			      is_array ? bt.bt_field_array_borrow_element_field_by_index_const(
						 field, i) :
					 bt.bt_field_structure_borrow_member_field_by_index_const(
						 field, i),
			      limit);
		}
		tc_buf_putc(out, is_array ? ']' : '}');
	}
}

static void add_data(struct tc_ctf_values *values, const bt_field *field, struct tc_ctf_shape shape)
{
	struct tc_buf *out = values->out;
	size_t start = out->len + sizeof(uint32_t), room = TC_CTF_MAX_DATA - values->data_size;
	uint64_t count = shape.kind == TC_CTF_NUMBERS ? bt.bt_field_array_get_length(field) : 0;

	tc_buf_fill(out, 0, sizeof(uint32_t));
	if (shape.kind == TC_CTF_TEXT)
		spell(out, field, start + room);
	for (uint64_t i = 0; i < TC_MIN(count, room + 1); i++)
		tc_buf_number(
			out, shape.width,
			integer_of(bt.bt_field_array_borrow_element_field_by_index_const(field, i)),
			false);
	if (out->failed)
		return;
	if (out->len - start > room) {
		out->len = start + room / sizeof(uint64_t) * sizeof(uint64_t);
		values->is_cut = true;
	}
	values->data_size += out->len - start;
	tc_store32(out->data + start - sizeof(uint32_t), out->len - start, false);
}

void tc_ctf_add_values(struct tc_ctf_values *values, const bt_field *field)
{
	const bt_field_class *class = bt.bt_field_borrow_class_const(field);
	bt_field_class_type type = bt.bt_field_class_get_type(class);

	if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_INTEGER)) {
		tc_buf_number(values->out, sizeof(uint64_t), integer_of(field), false);
	} else if (type != BT_FIELD_CLASS_TYPE_STRUCTURE) {
		add_data(values, field, shape_of(class));
	} else {
		for (uint64_t i = 0; i < bt.bt_field_class_structure_get_member_count(class); i++)
			tc_ctf_add_values(
				values,
				bt.bt_field_structure_borrow_member_field_by_index_const(field, i));
	}
}
/* NOLINTEND(misc-no-recursion) */

void tc_ctf_add_columns(struct tc_buf *out, const bt_field *structure, bool is_context)
{
	TC_AUTO_BUF name = { 0 };

	describe(out, structure, &name, is_context);
	out->failed |= name.failed;
}

static const bt_field *member_of(const bt_field *structure, const char *name,
				 bt_field_class_type type)
{
	const bt_field *field =
		structure ?
			bt.bt_field_structure_borrow_member_field_by_name_const(structure, name) :
			NULL;

	return field && is_a(bt.bt_field_borrow_class_const(field), type) ? field : NULL;
}

uint64_t tc_ctf_member_number(const bt_field *structure, const char *name)
{
	const bt_field *field = member_of(structure, name, BT_FIELD_CLASS_TYPE_INTEGER);

	return field ? integer_of(field) : 0;
}

const char *tc_ctf_member_text(const bt_field *structure, const char *name)
{
	const bt_field *field = member_of(structure, name, BT_FIELD_CLASS_TYPE_STRING);

	return field ? bt.bt_field_string_get_value(field) : "";
}
