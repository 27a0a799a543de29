/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The global variables of the BPF objects. */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <ctype.h>
#include <errno.h>

#include "base/units.h"

#define MAX_ERRNO 4095

static struct tc_error *list_section(const struct btf *btf, const struct btf_type *section,
				     struct bpf_map *map, struct tc_bpf_variable **out,
				     size_t *count)
{
	uint32_t room = bpf_map__value_size(map);

	for (uint32_t i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
		const struct btf_type *variable = btf__type_by_id(btf, place->type);
		const char *name = variable ? btf__name_by_offset(btf, variable->name_off) : NULL;

		/* Those with a dot belong to a function, as the formats of bpf_printk() do. */
		if (!name || !btf_is_var(variable) || strchr(name, '.') || place->offset > room ||
		    place->size > room - place->offset)
			continue;
		TC_TRY_ALLOC(TC_PUSH(*out, *count));
		(*out)[*count - 1] = (struct tc_bpf_variable){
			name, { btf, variable->type, place->size }, map, place->offset
		};
	}
	return NULL;
}

struct tc_error *tc_bpf_list_variables(const struct tc_bpf_file *file, struct tc_bpf_variable **out,
				       size_t *count)
{
	const struct btf *btf = bpf_object__btf(file->object);

	for (uint32_t id = 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_is_datasec(type) ? btf__name_by_offset(btf, type->name_off) :
							  NULL;
		struct bpf_map *map = name && !tc_streq(name, ".kconfig") ?
					      bpf_object__find_map_by_name(file->object, name) :
					      NULL;

		if (map && bpf_map__is_internal(map))
			TC_TRY(list_section(btf, type, map, out, count));
	}
	return NULL;
}

static bool find_name(const struct btf *btf, const struct tc_bpf_field *field, const char *text,
		      uint64_t *value)
{
	const char *name;

	for (size_t i = 0; (name = tc_bpf_enumerator(btf, field, i, value)); i++) {
		if (tc_streq(name, text))
			return true;
	}
	for (*value = 1; *value <= MAX_ERRNO; ++*value) {
		if (tc_streq(strerrorname_np((int)*value) ?: "0", text) && *text == 'E')
			return true;
	}
	*value = tc_streq(text, "true");
	return *value || tc_streq(text, "false");
}

static struct tc_error *parse_number(const struct btf *btf, const struct tc_bpf_field *field,
				     const char *text, uint64_t *value)
{
	int bits = field->width * 8 - field->is_signed;
	int64_t most = (int64_t)(UINT64_MAX >> (64 - TC_MIN(bits, 63)));
	char *end;

	if (find_name(btf, field, text, value))
		return NULL;
	/* The upper half, where the kernel's addresses are. */
	if (bits == 64 && isdigit((unsigned char)*text)) {
		errno = 0;
		*value = strtoull(text, &end, tc_starts_with(text, "0x") ? 16 : 10);
		if (!errno && !*end)
			return NULL;
	}
	return tc_parse_int(text, field->is_signed ? -most - 1 : 0, most, (int64_t *)value);
}

static struct tc_error *encode(const struct tc_bpf_variable *variable, const char *text,
			       struct tc_buf *out)
{
	TC_AUTO_BPF_FIELDS fields = { 0 };
	const struct tc_bpf_field *field;
	uint64_t value;

	TC_TRY(tc_bpf_add_fields(&fields, variable->type, variable->name, true));
	field = fields.items;
	if (fields.count != 1 || field->size != variable->type.size || field->bits ||
	    (field->kind != TC_BPF_NUMBER && field->kind != TC_BPF_TEXT))
		return tc_error_new(TC_EUSAGE, "it is neither a number nor an array of char");
	if (field->kind == TC_BPF_NUMBER) {
		TC_TRY(parse_number(variable->type.btf, field, text, &value));
		tc_buf_number(out, field->width, value, false);
		return NULL;
	}
	if (strlen(text) >= field->size)
		return tc_error_new(TC_EUSAGE,
				    "the text has %zu bytes, but must have fewer than %u",
				    strlen(text), field->size);
	tc_buf_puts(out, text);
	tc_buf_fill(out, 0, field->size - strlen(text));
	return NULL;
}

static struct tc_error *assign(const struct tc_bpf_variable *variable, const char *text)
{
	size_t size = 0, end = variable->offset + variable->type.size;
	const char *before = bpf_map__initial_value(variable->map, &size);
	TC_AUTO_BUF after = { 0 };

	if (!before)
		return tc_error_new(TC_EUSAGE, "it cannot be set");
	tc_buf_add(&after, before, variable->offset);
	TC_TRY(encode(variable, text, &after));
	tc_buf_add(&after, before + end, size - end);
	TC_TRY(tc_buf_error(&after));
	if (bpf_map__set_initial_value(variable->map, after.data, after.len) < 0)
		return tc_error_errno(errno, "it cannot be set");
	return NULL;
}

struct tc_error *tc_bpf_set_variable(const struct tc_bpf *bpf, const char *setting)
{
	TC_AUTO_FREE char *name = strndup(setting, strcspn(setting, "="));
	TC_AUTO_FREE struct tc_bpf_variable *variables = NULL;
	TC_AUTO_STRINGS others = { 0 };
	TC_AUTO_FREE char *list = NULL;
	size_t count = 0;

	TC_TRY_ALLOC(name);
	for (size_t i = 0; i < bpf->nr_files; i++)
		TC_TRY(tc_bpf_list_variables(&bpf->files[i], &variables, &count));
	for (size_t i = 0; i < count; i++) {
		if (tc_streq(variables[i].name, name))
			TC_TRY(tc_error_wrap(assign(&variables[i], strchr(setting, '=') + 1), "%s",
					     name));
		else
			TC_TRY_ALLOC(tc_strings_add(&others, variables[i].name));
	}
	if (others.count < count)
		return NULL;
	TC_TRY_ALLOC(list = tc_strings_join(&others, ", "));
	return tc_error_hint(tc_error_new(TC_EUSAGE, "no BPF object has a variable '%s'", name),
			     "they have %s", count ? list : "none");
}

#endif
