/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Text names functions where records hold addresses. This makes up an address for each name, in a
 * range where no kernel has code, and the kallsyms that turns them back. Zeroed is empty.
 */
#pragma once

#include "base/map.h"
#include "import/text/scan.h"

struct tc_import_symbols {
	struct tc_intern names; /* as kallsyms has them, with the module */
	struct tc_map by_name; /* from an interned name to its place among the made-up ones */
	struct tc_map by_address; /* real addresses, and their names */
	struct tc_buf made_up; /* their lines of kallsyms */
	struct tc_buf key;
	bool failed; /* out of memory; it sticks */
};

void tc_import_symbols_free(struct tc_import_symbols *symbols);

/* A symbol that is a number stands for itself. */
uint64_t tc_import_symbols_address(struct tc_import_symbols *symbols,
				   const struct tc_symbol_text *symbol);
/* One line of a stack, after its arrow. Any text gives an address. */
uint64_t tc_import_symbols_frame(struct tc_import_symbols *symbols, struct tc_blob frame,
				 bool user);

/* Appends to `kallsyms`, which may already hold the kernel's own. */
struct tc_error *tc_import_symbols_list(const struct tc_import_symbols *symbols,
					struct tc_buf *kallsyms);
