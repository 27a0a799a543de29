/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A binary that is about to be probed: what the files behind sites.h share. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/suggest.h"
#include "symbols/binary.h"
#include "symbols/sites.h"

struct tc_program {
	struct tc_binary *binary;
	Elf *elf;
	unsigned int machine;
};

/* Close it even after a failure. */
struct tc_error *tc_program_open(const char *path, struct tc_program *out);
void tc_program_close(struct tc_program *program);
#define TC_AUTO_PROGRAM __attribute__((cleanup(tc_program_close))) struct tc_program

/* Where an address lies in the file. False unless its segment has all the `flags` (PF_X...). */
bool tc_program_offset(const struct tc_program *program, uint64_t address, unsigned int flags,
		       uint64_t *offset);
bool tc_program_section(const struct tc_program *program, const char *name, GElf_Shdr *out);
/* False unless the symbols give it exactly one address. */
bool tc_program_variable(const struct tc_program *program, struct tc_blob name, uint64_t *address);

/* The few names that are nearest to one that was not found. Start with { .wanted = name }. */
struct tc_nearest {
	const char *wanted;
	struct tc_suggest found[5];
};

void tc_nearest_offer(struct tc_nearest *nearest, const char *candidate);
struct tc_error *tc_nearest_hint(const struct tc_nearest *nearest, struct tc_error *err);
