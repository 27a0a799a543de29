/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The instructions that a line of source means: the first in each copy of its function. */
#include <dwarf.h>

#include "symbols/code-sites.h"

struct search {
	const struct tc_program *program;
	const char *source;
	int line;
	int before, after; /* the nearest lines with code, or 0 */
	const char *path; /* of a file that matches */
	uint64_t *addresses;
	size_t count;
	struct tc_nearest nearest;
};

static void free_search(struct search *search)
{
	free(search->addresses);
}

/* Whether `end` is the last components of `path`. */
static bool ends_in(const char *path, const char *end)
{
	size_t length = strlen(path), wanted = strlen(end);

	return length >= wanted && tc_streq(path + length - wanted, end) &&
	       (length == wanted || path[length - wanted - 1] == '/');
}

/* The compiler may have been given a shorter path than the user gives. */
static bool is_source(const struct search *search, const char *path)
{
	while (tc_starts_with(path, "./") || tc_starts_with(path, "../"))
		path = strchr(path, '/') + 1;
	return ends_in(path, search->source) || ends_in(search->source, path);
}

static bool mentions_source(struct search *search, Dwarf_Die *unit)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(unit, &files, &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		const char *path = dwarf_filesrc(files, i, NULL, NULL);

		if (path && is_source(search, path))
			return true;
		if (path)
			tc_nearest_offer(&search->nearest, tc_base_name(path));
	}
	return false;
}

static struct tc_error *consider(struct search *search, Dwarf_Line *row)
{
	const char *path = dwarf_linesrc(row, NULL, NULL);
	bool statement, past_end;
	uint64_t offset, *slot;
	Dwarf_Addr address;
	int line;

	if (!path || dwarf_linebeginstatement(row, &statement) || !statement ||
	    dwarf_lineendsequence(row, &past_end) || past_end || dwarf_lineno(row, &line) ||
	    dwarf_lineaddr(row, &address) || !is_source(search, path) ||
	    !tc_program_offset(search->program, address, PF_X, &offset))
		return NULL;
	search->path = path;
	if (line < search->line) {
		search->before = TC_MAX(search->before, line);
	} else if (line > search->line) {
		search->after = search->after ? TC_MIN(search->after, line) : line;
	} else {
		if (search->count == (size_t)20 * TC_MAX_SITES)
			return tc_error_new(TC_ELIMIT,
					    "it matches more than the limit of %d places",
					    TC_MAX_SITES);
		slot = TC_PUSH(search->addresses, search->count);
		TC_TRY_ALLOC(slot);
		*slot = address;
	}
	return NULL;
}

static struct tc_error *search_units(struct search *search, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Lines *rows;
	Dwarf_Die die;
	size_t count;
	int end;

	while (!(end = dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))) {
		if (!mentions_source(search, &die) || dwarf_getsrclines(&die, &rows, &count))
			continue;
		for (size_t i = 0; i < count; i++)
			TC_TRY(consider(search, dwarf_onesrcline(rows, i)));
	}
	return end < 0 ? tc_error_new(TC_ECORRUPT, "debug information: %s", dwarf_errmsg(-1)) :
			 NULL;
}

static struct tc_error *not_found(const struct search *search)
{
	struct tc_error *err;

	if (!search->path)
		return tc_nearest_hint(&search->nearest,
				       tc_error_new(TC_EUSAGE, "has no code from a file '%s'",
						    search->source));
	err = tc_error_new(TC_EUSAGE, "has no code for line %d of %s", search->line, search->path);
	if (search->before && search->after)
		return tc_error_hint(err, "the nearest lines with code are %d and %d",
				     search->before, search->after);
	return tc_error_hint(err, "the nearest line with code is %d",
			     search->before ? search->before : search->after);
}

/* Its first range, where a function has several, is the one that it starts with. */
static bool starts_at(Dwarf_Die *function, uint64_t address)
{
	Dwarf_Addr base, start, end;

	return dwarf_ranges(function, 0, &base, &start, &end) > 0 && start == address;
}

static bool is_new(const void **seen, size_t count, const void *copy)
{
	while (count && seen[count - 1] != copy)
		count--;
	return !count;
}

struct tc_error *tc_sites_of_line(const struct tc_program *program,
				  const struct tc_site_query *query, const char *source, int line,
				  struct tc_sites *out)
{
	__attribute__((cleanup(free_search))) struct search search = {
		program, source + (tc_starts_with(source, "./") ? 2 : 0), line,
		.nearest.wanted = tc_base_name(source)
	};
	TC_AUTO_FREE char *name = tc_format("%s:%d", tc_base_name(source), line);
	Dwarf *dwarf = tc_binary_dwarf(program->binary);
	const void *copies[TC_MAX_SITES + 1];
	uint64_t last = 0;

	TC_TRY_ALLOC(name);
	if (!dwarf)
		return tc_no_debug_information("it");
	TC_TRY(search_units(&search, dwarf));
	/* A unit's rows come in the order of their addresses. */
	for (size_t i = 0; i < search.count; i++) {
		struct tc_scopes scopes = { program, .address = search.addresses[i] };

		if (scopes.address == last || !tc_scopes_find(&scopes))
			continue;
		last = scopes.address;
		tc_scopes_focus(&scopes, source, line);
		copies[out->count] = scopes.dies[scopes.first].addr;
		if (!is_new(copies, out->count, copies[out->count]))
			continue;
		scopes.at_entry = !scopes.first && starts_at(scopes.dies, scopes.address);
		/* Without its symbol, a copy of a function cannot be told from a clone. */
		scopes.is_clone = dwarf_hasattr(scopes.dies, DW_AT_abstract_origin);
		TC_TRY(tc_sites_add_code(out, query, name, &scopes));
	}
	return out->count ? NULL : not_found(&search);
}
