/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flattens a type of a BPF object into fields. */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <ctype.h>
#include <strings.h>

#include "base/endian.h"

#define MAX_MEMBERS 512
#define MAX_DEPTH 16

struct flattening {
	struct tc_bpf_fields *fields;
	struct tc_bpf_type whole;
	unsigned int nr_members, depth;
};

void tc_bpf_fields_free(struct tc_bpf_fields *fields)
{
	for (size_t i = 0; i < fields->count; i++)
		free(fields->items[i].name);
	free(fields->items);
	*fields = (struct tc_bpf_fields){ 0 };
}

void tc_bpf_clean_name(char *name)
{
	for (char *c = name; *c; c++) {
		if (!isalpha((unsigned char)*c) && (c == name || !isdigit((unsigned char)*c)))
			*c = '_';
	}
}

/* Without its typedefs and qualifiers; NULL if there is no such type. */
static const struct btf_type *resolve(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf && id ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && (btf_is_mod(type) || btf_is_typedef(type)); i++)
		type = i < MAX_DEPTH ? btf__type_by_id(btf, type->type) : NULL;
	return type;
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

/* SQL takes no heed of case. */
static bool is_taken(const struct tc_bpf_fields *fields, const char *name)
{
	for (size_t i = 0; i < fields->count; i++) {
		if (strcasecmp(fields->items[i].name, name) == 0)
			return true;
	}
	return false;
}

static struct tc_error *add_field(struct flattening *f, struct tc_bpf_field field, const char *name)
{
	TC_AUTO_BUF unique = { 0 };

	if (field.offset > f->whole.size || field.size > f->whole.size - field.offset)
		return tc_error_new(TC_EFORMAT, "the member '%s' lies outside its type", name);
	tc_buf_printf(&unique, "%s%s", !*name || tc_starts_with(name, "common_") ? "_" : "", name);
	TC_TRY(tc_buf_error(&unique));
	tc_bpf_clean_name(unique.data);
	while (is_taken(f->fields, tc_buf_str(&unique)))
		tc_buf_putc(&unique, '_');
	TC_TRY_ALLOC(TC_PUSH(f->fields->items, f->fields->count));
	field.name = tc_buf_take(&unique);
	f->fields->items[f->fields->count - 1] = field;
	return field.name ? NULL : tc_error_nomem();
}

static bool describe_number(const struct btf_type *type, struct tc_bpf_field *field)
{
	uint32_t width;

	if (!type || !(btf_is_int(type) || btf_is_any_enum(type) || btf_is_ptr(type)))
		return false;
	width = btf_is_ptr(type) ? 8 : type->size;
	if (width != 1 && width != 2 && width != 4 && width != 8)
		return false;
	field->width = width;
	field->is_pointer = btf_is_ptr(type);
	field->enumeration = btf_is_any_enum(type) ? type : NULL;
	field->is_signed = btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED :
					      field->enumeration && btf_kflag(type);
	return true;
}

static enum tc_bpf_kind array_kind(const struct btf *btf, const struct btf_type *array,
				   struct tc_bpf_field *field)
{
	const struct btf_type *element = resolve(btf, btf_array(array)->type);

	if (!describe_number(element, field))
		return TC_BPF_BYTES;
	if (field->width > 1)
		return field->size ? TC_BPF_NUMBERS : TC_BPF_BYTES;
	return tc_streq(name_at(btf, element->name_off), "char") ? TC_BPF_TEXT : TC_BPF_BYTES;
}

static struct tc_error *add_type(struct flattening *f, uint32_t id, uint64_t bit, uint8_t bits,
				 const char *name);

static struct tc_error *add_members(struct flattening *f, const struct btf_type *type, uint64_t bit,
				    const char *prefix)
{
	if (++f->depth > MAX_DEPTH || (f->nr_members += btf_vlen(type)) > MAX_MEMBERS)
		return tc_error_new(TC_ELIMIT, "its type has more than %d members, or %d levels",
				    MAX_MEMBERS, MAX_DEPTH);
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *own = name_at(f->whole.btf, member->name_off);
		TC_AUTO_FREE char *name =
			tc_format("%s%s%s", prefix, *prefix && *own ? "_" : "", own);

		TC_TRY_ALLOC(name);
		TC_TRY(add_type(f, member->type, bit + btf_member_bit_offset(type, i),
				btf_member_bitfield_size(type, i), name));
	}
	f->depth--;
	return NULL;
}

static struct tc_error *add_type(struct flattening *f, uint32_t id, uint64_t bit, uint8_t bits,
				 const char *name)
{
	const struct btf *btf = f->whole.btf;
	const struct btf_type *type = resolve(btf, id);
	struct tc_bpf_field field = { .kind = TC_BPF_BYTES, .offset = TC_MIN(bit / 8, UINT32_MAX) };

	if (!type)
		return tc_error_new(TC_EFORMAT, "the member '%s' has no type", name);
	if (btf_is_composite(type))
		return add_members(f, type, bit, name);
	if (describe_number(type, &field)) {
		field.kind = TC_BPF_NUMBER;
		field.first_bit = bit % 8;
		field.bits = TC_MIN(bits, 64);
		field.size = bits ? (field.first_bit + field.bits + 7U) / 8 : field.width;
	} else if (btf_is_array(type) && !resolve(btf, btf_array(type)->type)) {
		return tc_error_new(TC_EFORMAT, "the elements of '%s' have no type", name);
	} else {
		field.size = (uint32_t)btf__resolve_size(btf, id);
		field.kind = btf_is_array(type) ? array_kind(btf, type, &field) : TC_BPF_BYTES;
	}
	return add_field(f, field, name);
}

struct tc_error *tc_bpf_add_fields(struct tc_bpf_fields *fields, struct tc_bpf_type type,
				   const char *name, bool prefixed)
{
	const struct btf_type *top = resolve(type.btf, type.id);
	struct flattening f = { .fields = fields, .whole = type };
	bool is_word = type.size == 4 || type.size == 8;

	if (top)
		return add_type(&f, type.id, 0, 0, btf_is_composite(top) && !prefixed ? "" : name);
	return add_field(&f,
			 (struct tc_bpf_field){ .kind = is_word ? TC_BPF_NUMBER : TC_BPF_BYTES,
						.size = type.size,
						.width = is_word ? type.size : 1 },
			 name);
}

static uint64_t extend(uint64_t value, unsigned int bits, bool is_signed)
{
	uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;

	return (value ^ sign) - sign;
}

uint64_t tc_bpf_number(const struct tc_bpf_field *field, const uint8_t *data, size_t index)
{
	const uint8_t *at = data + field->offset + index * field->width;
	uint64_t value = 0;

	for (unsigned int i = 0, bit = field->first_bit; i < field->bits; i++, bit++) {
		if (TC_HOST_BIG_ENDIAN)
			value = value << 1 | (at[bit / 8] >> (7 - bit % 8) & 1);
		else
			value |= (uint64_t)(at[bit / 8] >> bit % 8 & 1) << i;
	}
	if (!field->bits)
		memcpy((char *)&value + (TC_HOST_BIG_ENDIAN ? 8 - field->width : 0), at,
		       field->width);
	return extend(value, field->bits ?: field->width * 8U, field->is_signed);
}

const char *tc_bpf_enumerator(const struct btf *btf, const struct tc_bpf_field *field, size_t index,
			      uint64_t *value)
{
	const struct btf_type *type = field->enumeration;

	if (!type || index >= btf_vlen(type))
		return NULL;
	if (btf_is_enum64(type)) {
		*value = btf_enum64_value(&btf_enum64(type)[index]);
		return name_at(btf, btf_enum64(type)[index].name_off);
	}
	*value = extend((uint32_t)btf_enum(type)[index].val, 32, field->is_signed);
	return name_at(btf, btf_enum(type)[index].name_off);
}

#endif
