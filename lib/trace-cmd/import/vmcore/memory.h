/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A dead kernel's memory, by its own addresses: the gate to libkdumpfile. Not thread-safe. */
#pragma once

#include "dat/input.h"
#include "ring/layout.h"

/* The start of each backend's own struct. */
struct tc_memory {
	struct tc_layout layout; /* with the size of the machine's pages */
	const char *fault; /* why the last read ended early; a static text */
};

/* The input is borrowed. A flattened core is first laid out in a scratch file beside `output`. */
struct tc_error *tc_memory_open(const struct tc_input *input, const char *output,
				const struct tc_context *ctx, struct tc_memory **out);
void tc_memory_close(struct tc_memory *base);

/* What VMCOREINFO has for `key`, or NULL. The caller frees it. */
char *tc_memory_info(struct tc_memory *base, const char *key);

/* The same for a hexadecimal number. */
static inline bool tc_memory_info_address(struct tc_memory *memory, const char *key, uint64_t *out)
{
	TC_AUTO_FREE char *value = tc_memory_info(memory, key);

	*out = value ? strtoull(value, NULL, 16) : 0;
	return value;
}

/* Returns how many of the first bytes were read. */
size_t tc_memory_read(struct tc_memory *base, uint64_t address, void *to, size_t size);
