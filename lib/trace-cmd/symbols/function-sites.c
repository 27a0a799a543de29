/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions that a name or a glob means. */
#include <dlfcn.h>
#include <dwarf.h>
#include <fnmatch.h>
#include <link.h>

#include "base/units.h"
#include "symbols/code-sites.h"
#include "symbols/demangle.h"

struct match {
	char *name;
	struct tc_binary_symbol symbol;
	bool is_clone;
};

struct search {
	const struct tc_site_query *query;
	bool is_glob;
	struct match *matches;
	size_t count;
	struct tc_nearest nearest;
};

static void free_search(struct search *search)
{
	for (size_t i = 0; i < search->count; i++)
		free(search->matches[i].name);
	free(search->matches);
}

/* The suffix of a whole function that the compiler made from another, or else the name's end. */
static const char *clone_suffix(const char *name)
{
	static const char *const marks[] = { ".constprop.", ".isra.", ".lto_priv.", ".llvm." };
	const char *first = name + strlen(name);

	for (size_t i = 0; i < TC_ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(name, marks[i]);

		first = mark && mark < first ? mark : first;
	}
	return first;
}

/* The rest of a function whose start is elsewhere. */
static bool is_fragment(const char *name)
{
	return strstr(name, ".cold") || strstr(name, ".part.");
}

/* Drops template arguments and ABI tags. */
static void simplify(char *name)
{
	char *to = name;

	if (strstr(name, "operator"))
		return;
	for (size_t depth = 0; *name; name++) {
		depth += *name == '<' || *name == '[';
		if (!depth)
			*to++ = *name;
		depth -= depth && (*name == '>' || *name == ']');
	}
	*to = '\0';
}

static bool fits(const struct search *search, const char *name)
{
	const char *wanted = search->query->place;

	return name && (tc_streq(wanted, name) || (search->is_glob && !fnmatch(wanted, name, 0)));
}

/* NULL if it is not mangled. */
static char *demangled(const char *symbol, bool parameters)
{
	TC_AUTO_BUF name = { 0 };

	tc_demangle(&name, symbol, parameters);
	return name.failed || tc_streq(tc_buf_str(&name), symbol) ? NULL :
								    strdup(tc_buf_str(&name));
}

/* A symbol goes by its own name, and by the source's with and without the parameters' types. */
static struct tc_error *name_if_wanted(struct search *search, const char *symbol, char **out)
{
	TC_AUTO_FREE char *plain = strndup(symbol, clone_suffix(symbol) - symbol);
	TC_AUTO_FREE char *name = NULL;
	TC_AUTO_FREE char *other = NULL;

	TC_TRY_ALLOC(plain);
	if (tc_streq(search->query->place, symbol)) {
		*out = strdup(symbol);
		return *out ? NULL : tc_error_nomem();
	}
	if (is_fragment(symbol))
		return NULL;
	name = demangled(plain, false);
	if (name && strchr(search->query->place, '(')) {
		other = demangled(plain, true);
	} else if (name && (other = strdup(name))) {
		simplify(other);
	}
	if (fits(search, plain) || fits(search, name) || fits(search, other))
		*out = name ? TC_TAKE(name) : TC_TAKE(plain);
	else if (!search->count)
		tc_nearest_offer(&search->nearest, other ? other : plain);
	return NULL;
}

static struct tc_error *consider(struct search *search, const struct tc_binary_symbol *symbol)
{
	TC_AUTO_FREE char *name = NULL;
	struct match *match;

	if (symbol->is_plt)
		return NULL;
	TC_TRY(name_if_wanted(search, symbol->name, &name));
	if (!name)
		return NULL;
	for (size_t i = 0; i < search->count; i++) {
		if (search->matches[i].symbol.address == symbol->address) {
			search->matches[i].symbol.is_superseded &= symbol->is_superseded;
			return NULL;
		}
	}
	if (search->count == TC_MAX_SITES)
		return tc_error_new(TC_ELIMIT, "'%s' matches more than the limit of %d functions",
				    search->query->place, TC_MAX_SITES);
	match = TC_PUSH(search->matches, search->count);
	TC_TRY_ALLOC(match);
	*match = (struct match){ TC_TAKE(name), *symbol,
				 !tc_streq(search->query->place, symbol->name) &&
					 (strstr(symbol->name, ".constprop.") ||
					  strstr(symbol->name, ".isra.")) };
	return NULL;
}

static bool has_newer_version(const struct search *search, const struct match *match)
{
	for (size_t i = 0; match->symbol.is_superseded && i < search->count; i++) {
		if (!search->matches[i].symbol.is_superseded &&
		    tc_streq(search->matches[i].name, match->name))
			return true;
	}
	return false;
}

/*
 * An indirect function only picks, at load time, the code that suits the CPU. Of a library that
 * this process has loaded anyway the choice is known, and no code of an unknown file is run.
 */
static bool follow_indirect(const char *path, const char *name, uint64_t *address)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *code = library ? dlsym(library, name) : NULL;
	struct link_map *own = NULL, *holder = NULL;
	Dl_info about;
	bool found = code && !dlinfo(library, RTLD_DI_LINKMAP, &own) &&
		     dladdr1(code, &about, (void **)&holder, RTLD_DL_LINKMAP) && own &&
		     holder == own;

	if (found)
		*address = (uintptr_t)code - own->l_addr;
	if (library)
		dlclose(library);
	return found;
}

static bool reads_registers(const struct tc_site_query *query)
{
	const struct tc_strings *arguments = &query->arguments[TC_SITE_ENTRY];

	for (size_t i = 0; i < arguments->count; i++) {
		if (strchr(arguments->items[i], '%') || strstr(arguments->items[i], "$arg"))
			return true;
	}
	return false;
}

static bool is_also_inlined(struct tc_scopes *scopes)
{
	Dwarf_Attribute attribute;
	Dwarf_Word how;

	return tc_scopes_find(scopes) &&
	       !dwarf_formudata(dwarf_attr_integrate(scopes->dies, DW_AT_inline, &attribute),
				&how) &&
	       (how == DW_INL_inlined || how == DW_INL_declared_inlined);
}

/* Why a function that matches cannot be probed, or NULL. It may move the address. */
static const char *obstacle(const struct tc_site_query *query, const struct match *match,
			    uint64_t *address)
{
	if (match->is_clone && (query->past || reads_registers(query)))
		return "has a copy with other code and parameters, which only variables' names fit";
	if (!match->symbol.is_indirect)
		return NULL;
	if (!follow_indirect(query->path, match->name, address))
		return "only picks one of several functions at load time: probe the one that it picks";
	tc_log(query->ctx, TC_LOG_WARNING,
	       "%s is indirect: the code that it picks on this CPU is probed, which other "
	       "functions may share",
	       match->name);
	return NULL;
}

static bool has_site(const struct tc_program *program, const struct tc_sites *sites,
		     uint64_t address)
{
	uint64_t offset;

	for (size_t i = 0; i < sites->count; i++) {
		if (tc_program_offset(program, address, PF_X, &offset) &&
		    sites->items[i].offset == offset)
			return true;
	}
	return false;
}

static struct tc_error *add_match(const struct tc_program *program, const struct search *search,
				  const struct match *match, struct tc_sites *out)
{
	const struct tc_site_query *query = search->query;
	struct tc_scopes scopes = { program, match->symbol.address, .is_clone = match->is_clone };
	const char *why = obstacle(query, match, &scopes.address);
	TC_AUTO_FREE char *name = NULL;
	int64_t past = 0;

	if (why) {
		if (search->count == 1 || (!match->is_clone && !search->is_glob))
			return tc_error_new(TC_EUSAGE, "'%s' %s", match->name, why);
		tc_log(query->ctx, TC_LOG_WARNING, "left out: '%s' %s", match->name, why);
		return NULL;
	}
	if (query->past)
		TC_TRY(tc_parse_int(query->past, 0, INT32_MAX, &past));
	scopes.address += past;
	scopes.at_entry = !past;
	if (has_site(program, out, scopes.address))
		return NULL;
	if (!search->is_glob && is_also_inlined(&scopes))
		tc_log(query->ctx, TC_LOG_WARNING,
		       "the calls of %s that the compiler has inlined are not seen: a probe on one "
		       "of its lines sees them",
		       match->name);
	name = tc_format("%s%s%s", match->name, query->past ? "+" : "",
			 query->past ? query->past : "");
	TC_TRY_ALLOC(name);
	return tc_sites_add_code(out, query, name, &scopes);
}

struct tc_error *tc_sites_of_functions(const struct tc_program *program,
				       const struct tc_site_query *query, struct tc_sites *out)
{
	__attribute__((cleanup(free_search))) struct search search = {
		.query = query,
		.is_glob = strpbrk(query->place, "*?[") && !strchr(query->place, '(') &&
			   !strstr(query->place, "operator"),
		.nearest.wanted = query->place,
	};
	size_t count;
	const struct tc_binary_symbol *symbols = tc_binary_symbols(program->binary, &count);

	for (size_t i = 0; i < count; i++)
		TC_TRY(consider(&search, &symbols[i]));
	for (size_t i = 0; i < search.count; i++) {
		if (!has_newer_version(&search, &search.matches[i]))
			TC_TRY(add_match(program, &search, &search.matches[i], out));
	}
	if (out->count)
		return NULL;
	if (search.count)
		return tc_error_new(TC_EUSAGE, "nothing that matches can be probed");
	return tc_error_hint(
		tc_nearest_hint(&search.nearest,
				tc_error_new(TC_EUSAGE, "has no function '%s'", query->place)),
		"for an inlined one, give a line (FILE:SOURCE:LINE); in a stripped "
		"file, an offset (FILE:0x1234)");
}
