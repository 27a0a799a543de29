/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The BTF of a crash core, searched for each member that it names. */
#include <bpf/btf.h>

#include "import/vmcore/types.h"

#define MAX_SEARCHES 200

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tc_structs *types = NULL;
	TC_AUTO(tc_error) *err = tc_structs_of_btf(data, size, &types);
	int left = MAX_SEARCHES;

	for (uint32_t id = 1; !err && id < btf__type_cnt(types->btf); id++) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);
		const char *name = btf__name_by_offset(types->btf, type->name_off);

		for (uint32_t i = 0;
		     name && btf_is_struct(type) && i < btf_vlen(type) && left-- > 0; i++) {
			const char *member =
				btf__name_by_offset(types->btf, btf_members(type)[i].name_off);
			TC_AUTO_FREE char *path = tc_format("%s.%s", name, member ? member : "x");

			if (path && *name && *name != '.')
				tc_structs_find(types, path);
		}
	}
	if (!err)
		types->enumerator(types, "TRACE_EVENT_FL_TRACEPOINT", &(uint64_t){ 0 });
	tc_structs_free(types);
	return 0;
}
