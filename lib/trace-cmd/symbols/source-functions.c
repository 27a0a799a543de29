/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* On libdwfl, since a module's DWARF means nothing until it is relocated. */
#include "symbols/source-functions.h"

#include <elfutils/libdwfl.h>
#include <fnmatch.h>
#include <limits.h>

#include "symbols/binary.h"

#define FIRST_UNIT "init/main.c"

struct search {
	struct tc_source_query *query;
	Dwfl *session;
	Dwfl_Module *module;
	struct tc_source_function *functions;
	size_t count;
};

static void free_search(struct search *search)
{
	dwfl_end(search->session);
	free(search->functions);
}

/* The standard finder may ask a server. */
static int find_nothing(Dwfl_Module *module TC_UNUSED, void **user TC_UNUSED,
			const char *name TC_UNUSED, Dwarf_Addr base TC_UNUSED,
			const char *file TC_UNUSED, const char *link TC_UNUSED,
			GElf_Word crc TC_UNUSED, char **found TC_UNUSED)
{
	return -1;
}

static int by_address(const void *left, const void *right)
{
	const struct tc_source_function *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static int by_name(const void *left, const void *right)
{
	const struct tc_source_function *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : by_address(a, b);
}

static struct tc_error *open_module(struct search *search, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_nothing,
						  .section_address = dwfl_offline_section_address };
	struct tc_blob notes = search->query->notes;
	TC_AUTO(tc_binary) *binary = NULL;
	const struct tc_build_id *id;
	Dwarf_Addr bias;

	TC_TRY(tc_binary_open(NULL, path, &binary));
	id = tc_binary_build_id(binary);
	if (id->size && notes.size && !memmem(notes.data, notes.size, id->bytes, id->size))
		return tc_error_new(TC_EUSAGE,
				    "%s is not of the running kernel: its build id is %s", path,
				    tc_build_id_text(id).text);
	search->session = dwfl_begin(&callbacks);
	TC_TRY_ALLOC(search->session);
	search->module = dwfl_report_offline(search->session, "", path, -1);
	dwfl_report_end(search->session, NULL, NULL);
	if (!search->module || !dwfl_module_getdwarf(search->module, &bias))
		return tc_error_new(TC_EUNSUPPORTED, "%s has no debug information to use: %s", path,
				    dwfl_errmsg(-1));
	return NULL;
}

static struct tc_error *load_functions(struct search *search)
{
	for (int i = 0, count = dwfl_module_getsymtab(search->module); i < count; i++) {
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(search->module, i, &symbol, &address,
							   NULL, NULL, NULL);
		struct tc_source_function *function;

		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		function = TC_PUSH(search->functions, search->count);
		TC_TRY_ALLOC(function);
		*function = (struct tc_source_function){ name, address, false };
	}
	return NULL;
}

static struct tc_error *find_top(struct search *search)
{
	Dwarf_Addr bias;

	for (Dwarf_Die *unit = NULL;
	     !search->query->top && (unit = dwfl_module_nextcu(search->module, unit, &bias));) {
		const char *name = dwarf_diename(unit),
			   *at = name ? strstr(name, FIRST_UNIT) : NULL;

		if (at) {
			search->query->top = strndup(name, at - name);
			TC_TRY_ALLOC(search->query->top);
		}
	}
	return NULL;
}

static bool fits(const char *glob, const char *path)
{
	return !fnmatch(glob, path, FNM_LEADING_DIR) ||
	       (!strchr(glob, '/') && !fnmatch(glob, tc_base_name(path), 0));
}

/* A unit may include other C files of its folder, as the scheduler's do. */
static bool is_wanted(const struct search *search, const char *unit, uint64_t address)
{
	Dwfl_Line *line = dwfl_module_getsrc(search->module, address);
	const char *file = line ? dwfl_lineinfo(line, NULL, NULL, NULL, NULL, NULL) : NULL;
	const char *suffix = file ? strrchr(file, '.') : NULL;
	char path[PATH_MAX];

	if (!suffix || !tc_streq(suffix, ".c"))
		return fits(search->query->glob, unit);
	snprintf(path, sizeof(path), "%.*s%s", (int)(tc_base_name(unit) - unit), unit,
		 tc_base_name(file));
	return fits(search->query->glob, path);
}

/* Spares the line tables of the other folders, which are large. */
static bool may_fit(const char *glob, const char *unit)
{
	size_t literal = strcspn(glob, "*?[\\"), folder = tc_base_name(unit) - unit;

	return !strchr(glob, '/') || fits(glob, unit) ||
	       (strncmp(glob, unit, TC_MIN(literal, folder)) == 0 &&
		(literal <= folder || !memchr(glob + folder, '/', literal - folder)));
}

static void mark_range(struct search *search, const char *unit, uint64_t start, uint64_t end)
{
	size_t low = 0;

	for (size_t high = search->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (search->functions[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < search->count && search->functions[low].address < end; low++)
		search->functions[low].wanted =
			is_wanted(search, unit, search->functions[low].address);
}

struct tc_error *tc_source_functions(const char *path, struct tc_source_query *query)
{
	__attribute__((cleanup(free_search))) struct search search = { .query = query };
	Dwarf_Addr bias, base, start, end;

	TC_TRY(open_module(&search, path));
	TC_TRY(load_functions(&search));
	TC_TRY(find_top(&search));
	if (!query->top || !search.count)
		return tc_error_new(TC_EUSAGE, "%s is not a Linux kernel's code", path);
	qsort(search.functions, search.count, sizeof(*search.functions), by_address);
	for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(search.module, unit, &bias));) {
		const char *name = dwarf_diename(unit);

		if (name && tc_starts_with(name, query->top))
			name += strlen(query->top);
		if (!name || !may_fit(query->glob, name))
			continue;
		for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
			mark_range(&search, name, start + bias, end + bias);
	}
	qsort(search.functions, search.count, sizeof(*search.functions), by_name);
	return query->take(query->user, search.functions, search.count);
}
