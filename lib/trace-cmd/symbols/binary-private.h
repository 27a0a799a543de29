/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shared by the files that implement a binary. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "base/map.h"
#include "symbols/binary.h"

struct tc_binary {
	char *root, *path;
	int fd;
	struct stat opened;
	Elf *elf;
	struct tc_build_id build_id;
	GElf_Phdr *segments;
	size_t nr_segments;
	/* Each of the rest is loaded on first use. */
	bool has_symbols, has_debug, has_dwarf, has_units;
	struct tc_binary_symbol *symbols;
	size_t nr_symbols;
	struct tc_intern names;
	struct tc_binary *debug;
	struct tc_binary *shared; /* the DWARF that dwz moved out of several files */
	Dwarf *dwarf;
	struct tc_unit_range *units; /* by address */
	size_t nr_units;
};

/* Whether the file has been written over since it was opened. */
bool tc_binary_changed(const struct tc_binary *binary);
/* By name, or NULL. */
Elf_Scn *tc_binary_section(const struct tc_binary *binary, const char *name, GElf_Shdr *header);
/* Its separate debug file, or NULL. */
struct tc_binary *tc_binary_debug_file(struct tc_binary *binary);
