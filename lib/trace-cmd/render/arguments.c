/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/arguments.h"

static void print_hex(uint64_t value, struct tc_buf *out)
{
	tc_buf_puts(out, "0x");
	tc_buf_hex(out, value);
}

static void print_unnamed(const uint64_t *values, size_t nr_values, struct tc_buf *out)
{
	tc_buf_putc(out, '(');
	for (size_t i = 0; i < nr_values; i++) {
		tc_buf_puts(out, i ? ", " : "");
		print_hex(values[i], out);
	}
	tc_buf_putc(out, ')');
}

#if TC_HAVE_BPF

#include <bpf/btf.h>

#include "base/map.h"
#include "schema/btf.h"
#include "schema/types.h"

/* Types can refer to each other in a circle. */
#define MAX_TYPE_DEPTH 16

struct tc_btf {
	struct btf *types;
	struct tc_map functions; /* from the hash of a name to an id */
};

/* libbpf does not check the ids and offsets within types, so each use does. */
static const struct btf_type *type_of(const struct tc_btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf->types, id);

	return type ? type : btf__type_by_id(btf->types, 0);
}

static const char *name_at(const struct tc_btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf->types, offset);

	return name ? name : "";
}

static const struct btf_type *prototype_of(const struct tc_btf *btf, uint32_t function)
{
	return type_of(btf, type_of(btf, function)->type);
}

static struct tc_error *index_functions(struct tc_btf *btf)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf->types); id++) {
		const struct btf_type *type = type_of(btf, id);
		const char *name = name_at(btf, type->name_off);
		uint64_t hash;

		if (!btf_is_func(type) || !btf_is_func_proto(prototype_of(btf, id)))
			continue;
		hash = tc_hash_bytes(name, strlen(name));
		if (!tc_map_get(&btf->functions, hash))
			TC_TRY_ALLOC(tc_map_put(&btf->functions, hash, (void *)(uintptr_t)id));
	}
	return NULL;
}

struct tc_error *tc_btf_new(struct tc_blob data, struct tc_btf **out)
{
	TC_AUTO(tc_btf) *btf = calloc(1, sizeof(*btf));

	TC_TRY_ALLOC(btf);
	TC_TRY(tc_btf_parse(data, "the BTF data", &btf->types));
	TC_TRY(index_functions(btf));
	*out = TC_TAKE(btf);
	return NULL;
}

void tc_btf_free(struct tc_btf *btf)
{
	if (!btf)
		return;
	btf__free(btf->types);
	tc_map_free(&btf->functions, NULL);
	free(btf);
}

uint32_t tc_btf_function(const struct tc_btf *btf, const char *name, size_t length)
{
	uint32_t id = btf ? (uintptr_t)tc_map_get(&btf->functions, tc_hash_bytes(name, length)) : 0;
	const char *found = id ? name_at(btf, type_of(btf, id)->name_off) : "";

	return strlen(found) == length && memcmp(found, name, length) == 0 ? id : 0;
}

static const struct btf_type *underlying_type(const struct tc_btf *btf, uint32_t id)
{
	const struct btf_type *type = type_of(btf, id);

	for (int i = 0; i < MAX_TYPE_DEPTH && (btf_is_mod(type) || btf_is_typedef(type)); i++)
		type = type_of(btf, type->type);
	return type;
}

static void print_enumerator(const struct tc_btf *btf, const struct btf_type *type, int32_t value,
			     struct tc_buf *out)
{
	tc_buf_sdec(out, value);
	for (size_t i = 0; i < btf_vlen(type); i++) {
		if (btf_enum(type)[i].val == value) {
			tc_buf_printf(out, " [%s]", name_at(btf, btf_enum(type)[i].name_off));
			break;
		}
	}
}

/* A register holds rubbish above a narrow argument. */
static void print_value(const struct tc_btf *btf, const struct btf_type *type, uint64_t value,
			struct tc_buf *out)
{
	if (btf_is_int(type) && tc_is_int_size(type->size)) {
		bool is_signed = btf_int_encoding(type) & BTF_INT_SIGNED;

		value = tc_int_convert(value, (struct tc_int_type){ type->size, is_signed });
		if (is_signed)
			tc_buf_sdec(out, (int64_t)value);
		else
			print_hex(value, out);
	} else if (btf_is_enum(type)) {
		print_enumerator(btf, type, (int32_t)value, out);
	} else {
		print_hex(value, out);
	}
}

void tc_btf_print_arguments(const struct tc_btf *btf, uint32_t function, const uint64_t *values,
			    size_t nr_values, struct tc_buf *out)
{
	const struct btf_type *prototype;

	if (!function) {
		print_unnamed(values, nr_values, out);
		return;
	}
	prototype = prototype_of(btf, function);
	tc_buf_putc(out, '(');
	for (size_t i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		const char *name = name_at(btf, parameter->name_off);

		tc_buf_puts(out, i ? ", " : "");
		if (i == nr_values || !parameter->type) {
			tc_buf_puts(out, "...");
			break;
		}
		tc_buf_puts(out, name);
		tc_buf_puts(out, *name ? "=" : "");
		print_value(btf, underlying_type(btf, parameter->type), values[i], out);
	}
	tc_buf_putc(out, ')');
}

/* Ends in a space or a star, ready for a name. */
static void print_type(const struct tc_btf *btf, uint32_t id, int depth, struct tc_buf *out)
{
	const struct btf_type *type = type_of(btf, depth < MAX_TYPE_DEPTH ? id : 0);
	const char *name = name_at(btf, type->name_off), *tag = "";

	if (btf_is_ptr(type)) {
		print_type(btf, type->type, depth + 1, out);
		tc_buf_putc(out, '*');
	} else if (btf_is_mod(type)) {
		const char *word = btf_is_const(type)	 ? "const " :
				   btf_is_volatile(type) ? "volatile " :
							   "";
		bool after = btf_is_ptr(type_of(btf, type->type));

		tc_buf_puts(out, after ? "" : word);
		print_type(btf, type->type, depth + 1, out);
		tc_buf_puts(out, after ? word : "");
	} else if (btf_is_array(type)) {
		print_type(btf, btf_array(type)->type, depth + 1, out);
	} else {
		if (btf_is_any_enum(type))
			tag = "enum ";
		else if (btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type)))
			tag = "union ";
		else if (btf_is_struct(type) || btf_is_fwd(type))
			tag = "struct ";
		tc_buf_printf(out, "%s%s ", tag, *name ? name : *tag ? "{...}" : "void");
	}
}

static void print_parameters(const struct tc_btf *btf, const struct btf_type *prototype,
			     bool nested, struct tc_buf *out)
{
	tc_buf_puts(out, btf_vlen(prototype) ? "(" : "(void");
	for (size_t i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		const struct btf_type *type = type_of(btf, parameter->type);
		const struct btf_type *target = type_of(btf, btf_is_ptr(type) ? type->type : 0);
		const char *name = name_at(btf, parameter->name_off);

		tc_buf_puts(out, i ? ", " : "");
		if (!parameter->type) {
			tc_buf_puts(out, "...");
		} else if (btf_is_func_proto(target) && !nested) {
			print_type(btf, target->type, 0, out);
			tc_buf_printf(out, "(*%s)", name);
			print_parameters(btf, target, true, out);
		} else {
			print_type(btf, parameter->type, 0, out);
			tc_buf_puts(out, name);
			out->len -= !out->failed && out->data[out->len - 1] == ' ';
		}
	}
	tc_buf_putc(out, ')');
}

void tc_btf_print_parameters(const struct tc_btf *btf, uint32_t function, struct tc_buf *out)
{
	print_parameters(btf, prototype_of(btf, function), false, out);
}

#else

struct tc_error *tc_btf_new(struct tc_blob data TC_UNUSED, struct tc_btf **out TC_UNUSED)
{
	return tc_error_new(TC_EUNSUPPORTED, "this build has no libbpf, so it cannot read BTF");
}

void tc_btf_free(struct tc_btf *btf TC_UNUSED)
{
}

uint32_t tc_btf_function(const struct tc_btf *btf TC_UNUSED, const char *name TC_UNUSED,
			 size_t length TC_UNUSED)
{
	return 0;
}

void tc_btf_print_arguments(const struct tc_btf *btf TC_UNUSED, uint32_t function TC_UNUSED,
			    const uint64_t *values, size_t nr_values, struct tc_buf *out)
{
	print_unnamed(values, nr_values, out);
}

void tc_btf_print_parameters(const struct tc_btf *btf TC_UNUSED, uint32_t function TC_UNUSED,
			     struct tc_buf *out)
{
	tc_buf_puts(out, "()");
}

#endif
