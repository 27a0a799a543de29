/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A program, library or debug file: the gate to elfutils. Its bytes are untrusted, and what is
 * damaged is left out. It keeps its file open, and so outlives the file's name. Addresses are those
 * that it was linked for. What it returns lives as long as it does. Not thread-safe.
 *
 * Code that calls elfutils itself, on the handles from here, goes under `#if TC_HAVE_ELF`. In a
 * build without it, opening fails with TC_EUNSUPPORTED and says what is missing.
 */
#pragma once

#include "base/error.h"
#include "symbols/build-id.h"

struct tc_binary;
struct Elf;
struct Dwarf;

/*
 * `root` is the folder that stands for "/", or NULL: see tc_open_rooted(). Debug files are looked
 * for there, and then on this machine. TC_EFORMAT if it is not ELF. Errors name the file.
 */
struct tc_error *tc_binary_open(const char *root, const char *path, struct tc_binary **out);
/* The same for a file that is open. It takes `fd` over, even on failure. */
struct tc_error *tc_binary_open_fd(int fd, const char *root, const char *path,
				   struct tc_binary **out);
void tc_binary_close(struct tc_binary *binary);
TC_DEFINE_AUTO(tc_binary, tc_binary_close)

const char *tc_binary_path(const struct tc_binary *binary);
const struct tc_build_id *tc_binary_build_id(const struct tc_binary *binary);
/* Between places in the file and addresses. False outside the loaded segments. */
bool tc_binary_address(const struct tc_binary *binary, uint64_t offset, uint64_t *address);
bool tc_binary_offset(const struct tc_binary *binary, uint64_t address, uint64_t *offset);
/* The address at which the start of the file is loaded. */
uint64_t tc_binary_base(const struct tc_binary *binary);

struct tc_binary_symbol {
	uint64_t address, size;
	const char *name; /* mangled, without a version */
	uint8_t binding; /* STB_LOCAL, STB_GLOBAL or STB_WEAK */
	bool is_indirect; /* it only picks one of several functions at load time */
	bool is_superseded; /* an older version, which new programs do not call */
	bool is_plt; /* a stub, whose name ends in "@plt" */
	bool is_label; /* it was given no size, and reaches to the next one */
};

/*
 * The functions of .symtab, .dynsym, the PLT and the separate debug file, by address. Of those at
 * one address the best name is first, and none is there twice.
 */
const struct tc_binary_symbol *tc_binary_symbols(struct tc_binary *binary, size_t *count);
/* The function that holds `address`, or NULL. */
const struct tc_binary_symbol *tc_binary_symbol_at(struct tc_binary *binary, uint64_t address);

struct Elf *tc_binary_elf(struct tc_binary *binary);
/* Its own DWARF, or else that of its debug file, found by build id or .gnu_debuglink. Or NULL. */
struct Dwarf *tc_binary_dwarf(struct tc_binary *binary);

struct tc_source_line {
	const char *function; /* mangled where DWARF has that; NULL if unknown */
	const char *file; /* NULL if unknown */
	uint32_t line;
};

/*
 * Where `address` is in the source: first in the innermost inlined function, last in the function
 * that has the symbol. Returns how many there are, at most `max`; 0 without DWARF for it.
 */
size_t tc_binary_lines(struct tc_binary *binary, uint64_t address, struct tc_source_line *out,
		       size_t max);
