/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An index over the text of kallsyms. Other modules get their symbols from the schema. */
#pragma once

#include "schema/schema.h"
#include "schema/text.h"

/* Zeroed is empty. */
struct tc_symbols {
	struct tc_scan text;
	struct tc_symbol_entry *entries; /* by address */
	size_t count;
};

/* `text` is borrowed. Lines that make no sense are left out. False when out of memory. */
bool tc_symbols_parse(struct tc_symbols *symbols, struct tc_blob text, bool two_threads);
void tc_symbols_free(struct tc_symbols *symbols);

void tc_symbols_get(const struct tc_symbols *symbols, size_t index, struct tc_symbol *out);
bool tc_symbols_find(const struct tc_symbols *symbols, uint64_t address, struct tc_symbol *out);
/* The address of a symbol of the core kernel, or 0. It searches the whole table. */
uint64_t tc_symbols_address(const struct tc_symbols *symbols, const char *name);
