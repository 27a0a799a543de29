/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* In a build without elfutils no binary opens, so the other calls are never reached. */
#include "symbols/binary.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct tc_error *tc_binary_open(const char *root, const char *path, struct tc_binary **out)
{
	return tc_error_new(TC_EUNSUPPORTED,
			    "%s: this trace-cmd was built without elfutils (libdw and libelf), "
			    "so it cannot read programs",
			    path);
}

struct tc_error *tc_binary_open_fd(int fd, const char *root, const char *path,
				   struct tc_binary **out)
{
	close(fd);
	return tc_binary_open(root, path, out);
}

void tc_binary_close(struct tc_binary *binary)
{
}

#define UNREACHED(declaration)                                                                     \
	declaration                                                                                \
	{                                                                                          \
		return 0;                                                                          \
	}

UNREACHED(const char *tc_binary_path(const struct tc_binary *binary))
UNREACHED(const struct tc_build_id *tc_binary_build_id(const struct tc_binary *binary))
UNREACHED(bool tc_binary_address(const struct tc_binary *binary, uint64_t offset,
				 uint64_t *address))
UNREACHED(bool tc_binary_offset(const struct tc_binary *binary, uint64_t address, uint64_t *offset))
UNREACHED(uint64_t tc_binary_base(const struct tc_binary *binary))
UNREACHED(const struct tc_binary_symbol *tc_binary_symbols(struct tc_binary *binary, size_t *count))
UNREACHED(const struct tc_binary_symbol *tc_binary_symbol_at(struct tc_binary *binary,
							     uint64_t address))
UNREACHED(struct Elf *tc_binary_elf(struct tc_binary *binary))
UNREACHED(struct Dwarf *tc_binary_dwarf(struct tc_binary *binary))
UNREACHED(size_t tc_binary_lines(struct tc_binary *binary, uint64_t address,
				 struct tc_source_line *out, size_t max))
/* NOLINTEND(misc-unused-parameters) */
