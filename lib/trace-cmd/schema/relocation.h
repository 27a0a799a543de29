/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the code of an earlier boot lies in the boot that saved the trace's symbols. */
#pragma once

#include "schema/symbols.h"

/* Zeroed moves nothing. Deltas are added to the earlier address, modulo 2^64. */
struct tc_relocation {
	uint64_t text_delta, data_delta;
	struct tc_moved_module *modules;
	size_t nr_modules;
};

/* From an instance's last_boot_info, and /proc/modules. Free `out` on failure too. */
struct tc_error *tc_relocation_parse(struct tc_relocation *out, struct tc_blob last_boot_info,
				     struct tc_blob modules, const struct tc_symbols *symbols);
void tc_relocation_free(struct tc_relocation *relocation);

uint64_t tc_relocation_apply(const struct tc_relocation *relocation, uint64_t address,
			     bool is_data);
