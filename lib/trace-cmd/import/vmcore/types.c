/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/vmcore/types.h"

void tc_structs_free(struct tc_structs *types)
{
	if (!types)
		return;
	tc_map_free(&types->found, free);
	types->free(types);
}

static bool descend(struct tc_structs *types, const struct tc_strings *names, struct tc_member *at)
{
	for (size_t i = 1; i < names->count; i++) {
		uint64_t outer = at->bit_offset;

		if (!types->member(types, at->type, names->items[i], at))
			return false;
		at->bit_offset += outer;
	}
	return true;
}

const struct tc_member *tc_structs_find(struct tc_structs *types, const char *path)
{
	uint64_t key = tc_hash_bytes(path, strlen(path));
	struct tc_member *member = tc_map_get(&types->found, key);
	TC_AUTO_STRINGS names = { 0 };
	size_t index = 0;
	bool found = false;

	if (member)
		return member->type ? member : NULL;
	member = calloc(1, sizeof(*member));
	if (!member || !tc_strings_split(&names, path, ".") ||
	    !tc_map_put(&types->found, key, member)) {
		free(member);
		return NULL;
	}
	while (!found && types->next_struct(types, names.items[0], &index, member))
		found = descend(types, &names, member);
	if (!found)
		member->type = 0;
	return found ? member : NULL;
}
