/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <bpf/btf.h>

#include "import/vmcore/types.h"
#include "schema/btf.h"

/* Of the members that one search may look at. The kernel's largest struct has a few hundred. */
#define SEARCH_BUDGET 20000

struct btf_types {
	struct tc_structs base;
	uint32_t *structs;
	size_t nr_structs;
};

static bool is_named(const struct btf *btf, uint32_t offset, const char *name)
{
	const char *text = btf__name_by_offset(btf, offset);

	return text && tc_streq(text, name);
}

/* Past typedefs and qualifiers. libbpf's own calls for this trust the ids that they meet. */
static const struct btf_type *plain_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int i = 0; type && (btf_is_typedef(type) || btf_is_mod(type)); i++)
		type = i < TC_MAX_TYPE_DEPTH ? btf__type_by_id(btf, type->type) : NULL;
	return type;
}

static uint64_t size_of(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = plain_type(btf, id);
	uint64_t count = 1;

	for (int i = 0; type && btf_is_array(type) && i < TC_MAX_TYPE_DEPTH; i++) {
		count *= btf_array(type)->nelems;
		type = plain_type(btf, btf_array(type)->type);
	}
	return !type ? 0 : count * (btf_is_ptr(type) ? btf__pointer_size(btf) : type->size);
}

static bool next_struct(struct tc_structs *base, const char *name, size_t *index,
			struct tc_member *out)
{
	const struct btf_types *types = (const struct btf_types *)base;

	while (*index < types->nr_structs) {
		uint32_t id = types->structs[(*index)++];
		const struct btf_type *type = btf__type_by_id(base->btf, id);

		if (is_named(base->btf, type->name_off, name)) {
			*out = (struct tc_member){ .size = type->size, .type = id };
			return true;
		}
	}
	return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited. */
static bool search(const struct btf *btf, uint32_t id, const char *name, int depth, int *budget,
		   struct tc_member *out)
{
	const struct btf_type *type = plain_type(btf, id);

	if (!type || !btf_is_composite(type) || depth > TC_MAX_TYPE_DEPTH)
		return false;
	for (uint32_t i = 0; i < btf_vlen(type) && --*budget > 0; i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (is_named(btf, member->name_off, name))
			*out = (struct tc_member){ 0, size_of(btf, member->type),
						   btf_member_bitfield_size(type, i),
						   member->type };
		else if (member->name_off ||
			 !search(btf, member->type, name, depth + 1, budget, out))
			continue;
		out->bit_offset += btf_member_bit_offset(type, i);
		return true;
	}
	return false;
}

static bool find_member(struct tc_structs *base, uint64_t type, const char *name,
			struct tc_member *out)
{
	return search(base->btf, type, name, 0, &(int){ SEARCH_BUDGET }, out);
}

static bool find_enumerator(struct tc_structs *base, const char *name, uint64_t *out)
{
	for (uint32_t id = 1; id < btf__type_cnt(base->btf); id++) {
		const struct btf_type *type = btf__type_by_id(base->btf, id);

		for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
			if (is_named(base->btf, btf_enum(type)[i].name_off, name)) {
				*out = (uint32_t)btf_enum(type)[i].val;
				return true;
			}
		}
	}
	return false;
}

static void free_types(struct tc_structs *base)
{
	btf__free(base->btf);
	free(((struct btf_types *)base)->structs);
	free(base);
}

struct tc_error *tc_structs_of_btf(const void *data, size_t size, struct tc_structs **out)
{
	struct btf_types *types;
	struct btf *btf = NULL;

	TC_TRY(tc_btf_parse((struct tc_blob){ data, size }, "the kernel's BTF", &btf));
	types = calloc(1, sizeof(*types));
	if (!types) {
		btf__free(btf);
		return tc_error_nomem();
	}
	types->base = (struct tc_structs){ next_struct, find_member, find_enumerator, free_types,
					   .btf = btf };
	*out = &types->base;
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		if (!btf_is_struct(btf__type_by_id(btf, id)))
			continue;
		TC_TRY_ALLOC(TC_PUSH(types->structs, types->nr_structs));
		types->structs[types->nr_structs - 1] = id;
	}
	return NULL;
}
