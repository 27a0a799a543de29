/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A binary's separate debug file, its DWARF, and its source lines. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "symbols/binary-private.h"

#define DEBUG_FOLDER "/usr/lib/debug"
/* Of namespaces, functions and blocks within each other. */
#define MAX_DEPTH 256

struct tc_unit_range {
	uint64_t start, end;
	Dwarf_Die unit;
};

static uint32_t checksum(int fd)
{
	uint8_t block[16 << 10];
	uLong crc = 0;
	off_t at = 0;

	for (ssize_t got; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		crc = crc32(crc, block, got);
	return crc;
}

/* What a debug file must have: the build id, or without one the checksum. */
struct wanted {
	const struct tc_binary *by;
	struct tc_build_id id;
	GElf_Word crc;
};

/* Under the binary's root, and then on this machine. It frees `path`. */
static struct tc_binary *try_path(const struct wanted *wanted, char *path)
{
	TC_AUTO_FREE char *owned = path;

	for (const char *root = wanted->by->root; owned; root = NULL) {
		TC_AUTO(tc_binary) *found = NULL;

		tc_error_free(tc_binary_open(root, owned, &found));
		if (found &&
		    (found->opened.st_ino != wanted->by->opened.st_ino ||
		     found->opened.st_dev != wanted->by->opened.st_dev) &&
		    (wanted->id.size ? tc_build_id_equal(&wanted->id, &found->build_id) :
				       checksum(found->fd) == wanted->crc))
			return TC_TAKE(found);
		if (!root)
			break;
	}
	return NULL;
}

static struct tc_binary *try_build_id(const struct wanted *wanted)
{
	struct tc_build_id_text id = tc_build_id_text(&wanted->id);

	if (!wanted->id.size)
		return NULL;
	return try_path(wanted,
			tc_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.text, id.text + 2));
}

/* PREFIX, the binary's folder, INFIX and the name. */
static struct tc_binary *try_beside(const struct wanted *wanted, const char *prefix,
				    const char *infix, const char *name)
{
	const char *path = wanted->by->path;

	return try_path(wanted, tc_format("%s%.*s%s%s", prefix, (int)(tc_base_name(path) - path),
					  path, infix, name));
}

struct tc_binary *tc_binary_debug_file(struct tc_binary *binary)
{
	struct wanted wanted = { binary, binary->build_id, 0 };
	const char *link;

	if (binary->has_debug)
		return binary->debug;
	binary->has_debug = true;
	binary->debug = try_build_id(&wanted);
	link = dwelf_elf_gnu_debuglink(binary->elf, &wanted.crc);
	if (!binary->debug && link)
		binary->debug = try_beside(&wanted, "", "", link);
	if (!binary->debug && link)
		binary->debug = try_beside(&wanted, "", ".debug/", link);
	if (!binary->debug && link)
		binary->debug = try_beside(&wanted, DEBUG_FOLDER "/", "", link);
	return binary->debug;
}

/* Left to itself, libdw would open whatever path the file names. */
static bool link_shared(struct tc_binary *binary)
{
	struct wanted wanted = { .by = binary };
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &name, &id);

	if (size <= 0)
		return !size;
	wanted.id = tc_build_id_of(id, size);
	binary->shared = try_build_id(&wanted);
	if (!binary->shared)
		binary->shared = *name == '/' ? try_path(&wanted, strdup(name)) :
						try_beside(&wanted, "", "", name);
	if (!binary->shared)
		return false;
	binary->shared->dwarf = dwarf_begin_elf(binary->shared->elf, DWARF_C_READ, NULL);
	if (!binary->shared->dwarf ||
	    dwelf_dwarf_gnu_debugaltlink(binary->shared->dwarf, &name, &id))
		return false;
	dwarf_setalt(binary->dwarf, binary->shared->dwarf);
	return true;
}

static Dwarf *own_dwarf(struct tc_binary *binary)
{
	GElf_Shdr header;

	if (binary->has_dwarf)
		return binary->dwarf;
	binary->has_dwarf = true;
	if (!tc_binary_changed(binary) && (tc_binary_section(binary, ".debug_info", &header) ||
					   tc_binary_section(binary, ".zdebug_info", &header)))
		binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	if (binary->dwarf && !link_shared(binary))
		dwarf_end(TC_TAKE(binary->dwarf));
	return binary->dwarf;
}

struct Dwarf *tc_binary_dwarf(struct tc_binary *binary)
{
	if (own_dwarf(binary))
		return binary->dwarf;
	return tc_binary_debug_file(binary) ? own_dwarf(binary->debug) : NULL;
}

static int by_start(const void *left, const void *right)
{
	const struct tc_unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Not from .debug_aranges, which clang leaves out. */
static void index_units(struct tc_binary *binary)
{
	Dwarf *dwarf = tc_binary_dwarf(binary);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	binary->has_units = true;
	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		Dwarf_Addr base, start, end;

		for (ptrdiff_t at = 0;
		     die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
			/* The linker moves code that it has dropped to 0. */
			struct tc_unit_range *range =
				start ? TC_PUSH(binary->units, binary->nr_units) : NULL;

			if (range)
				*range = (struct tc_unit_range){ start, end, die };
		}
	}
	if (binary->units)
		qsort(binary->units, binary->nr_units, sizeof(*binary->units), by_start);
}

static Dwarf_Die *unit_at(struct tc_binary *binary, uint64_t address)
{
	size_t low = 0, high;

	if (!binary->has_units)
		index_units(binary);
	for (high = binary->nr_units; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (binary->units[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < binary->units[low - 1].end ? &binary->units[low - 1].unit : NULL;
}

/* The functions that hold an address, from the outermost in. */
struct nest {
	uint64_t address;
	Dwarf_Die functions[MAX_DEPTH];
	size_t count;
	size_t budget; /* of entries to visit: false links between siblings could make it endless */
};

/* dwarf_getscopes() misses the functions within namespaces, where clang and rustc put them. */
static bool descend(struct nest *nest, Dwarf_Die *parent, unsigned int depth)
{
	Dwarf_Die die;

	if (depth == MAX_DEPTH || dwarf_child(parent, &die) != 0)
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		bool is_code = is_function || tag == DW_TAG_lexical_block;

		if (!nest->budget)
			return false;
		nest->budget--;
		if (is_code && dwarf_haspc(&die, nest->address) > 0) {
			if (is_function)
				nest->functions[nest->count++] = die;
			descend(nest, &die, depth + 1);
			return true;
		}
		/* A lambda's code is described within the function that it is written in. */
		if (!nest->count &&
		    (is_code || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		     tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
		    descend(nest, &die, depth + 1))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute room;
	const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &room));

	return name ? name : dwarf_diename(die);
}

static struct tc_source_line call_site(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct tc_source_line site = { 0 };
	Dwarf_Attribute room;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &room), &number) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		site.file = dwarf_filesrc(files, number, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &room), &number) == 0)
		site.line = number;
	return site;
}

size_t tc_binary_lines(struct tc_binary *binary, uint64_t address, struct tc_source_line *out,
		       size_t max)
{
	Dwarf_Die *unit = unit_at(binary, address);
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;
	struct nest nest = { address, .budget = 16U << 20 };
	size_t count = 0;
	int number = 0;

	if (!line || !max)
		return 0;
	dwarf_lineno(line, &number);
	out[0] = (struct tc_source_line){ NULL, dwarf_linesrc(line, NULL, NULL), number };
	descend(&nest, unit, 0);
	/* Where there are too many, the innermost give way. */
	for (size_t i = nest.count; i--;) {
		out[count].function = function_name(&nest.functions[i]);
		count += i < max;
		if (i)
			out[count] = call_site(unit, &nest.functions[i]);
	}
	return TC_MAX(count, 1);
}
