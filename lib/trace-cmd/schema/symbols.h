/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An index over the text of kallsyms. Other modules get their symbols from the schema. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "schema/schema.h"
#include "schema/text.h"

/* Zeroed is empty. */
struct tc_symbols {
	struct tc_scan text;
	struct tc_symbol_entry *entries; /* by address */
	size_t count;
};

/* Makes the index, with a second thread that starts on the text while it is being decompressed. */
struct tc_symbol_reader {
	struct tc_observer observer;
	bool two_threads;
	atomic_bool following; /* the thread runs */
	pthread_t thread;
	const char *start;
	_Atomic size_t seen; /* bytes of whole lines */
	/* These are the thread's while it runs. */
	struct tc_symbols symbols; /* its text is what has been parsed */
	size_t capacity;
	bool failed;
};

void tc_symbol_reader_start(struct tc_symbol_reader *reader, bool two_threads);
/* `text` is borrowed. Lines that make no sense are left out. False when out of memory. */
bool tc_symbol_reader_finish(struct tc_symbol_reader *reader, struct tc_blob text,
			     struct tc_symbols *out);
void tc_symbols_free(struct tc_symbols *symbols);

void tc_symbols_get(const struct tc_symbols *symbols, size_t index, struct tc_symbol *out);
bool tc_symbols_find(const struct tc_symbols *symbols, uint64_t address, struct tc_symbol *out);
/* The address of a symbol of the core kernel, or 0. It searches the whole table. */
uint64_t tc_symbols_address(const struct tc_symbols *symbols, const char *name);
