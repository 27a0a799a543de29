/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/code-sites.h"

#include "base/units.h"

struct tc_error *tc_no_debug_information(const char *what)
{
	return tc_error_hint(
		tc_error_new(TC_EUNSUPPORTED, "%s has no debug information", what),
		"build it with -g, or install its debug package (-dbgsym, -debuginfo)");
}

static bool is_go(const struct tc_program *program)
{
	GElf_Shdr header;

	return tc_program_section(program, ".go.buildinfo", &header);
}

static struct tc_error *find_value(void *user, enum tc_site_end end, const char *value,
				   struct tc_operand *out)
{
	struct tc_scopes *scopes = user;
	unsigned int number = tc_argument_number(value), machine = scopes->program->machine;
	bool described = tc_scopes_find(scopes);

	if (end == TC_SITE_RETURN) {
		TC_TRY(tc_find_by_convention(&machine, end, value, out));
		return described ? tc_scopes_return_type(scopes, &out->type) : NULL;
	}
	if (!number)
		return described ? tc_scopes_variable(scopes, value, out) :
				   tc_error_hint(tc_no_debug_information("the function"),
						 "$arg1, $arg2... need none");
	if (!scopes->at_entry || is_go(scopes->program))
		return tc_error_hint(tc_error_new(TC_EUSAGE, "it is known only at the start of a "
							     "function that is called as in C"),
				     "name the variable instead");
	TC_TRY(tc_find_by_convention(&machine, end, value, out));
	out->type = described ? tc_scopes_argument_type(scopes, number - 1) : NULL;
	return NULL;
}

struct tc_error *tc_sites_add_code(struct tc_sites *sites, const struct tc_site_query *query,
				   const char *name, struct tc_scopes *scopes)
{
	struct tc_site *site;

	if (!tc_program_offset(scopes->program, scopes->address, PF_X, &scopes->offset))
		return tc_error_new(TC_ECORRUPT, "%s is not in the file's code", name);
	if (query->returns && !scopes->at_entry)
		return tc_error_new(TC_EUSAGE, "a return is probed at the start of a function");
	TC_TRY(tc_sites_add(sites, name, scopes->offset, &site));
	return tc_error_wrap(tc_site_fetch_all(site, query, find_value, scopes), "%s", name);
}

static struct tc_error *find_sites(const struct tc_program *program,
				   const struct tc_site_query *query, struct tc_sites *out)
{
	const char *colon = strrchr(query->place, ':');
	TC_AUTO_FREE char *source = NULL;
	int64_t line;

	if (query->returns && is_go(program))
		tc_log(query->ctx, TC_LOG_WARNING,
		       "%s is written in Go, where a probe on a return can crash the program",
		       query->path);
	if (!colon || colon[1] < '0' || colon[1] > '9')
		return tc_sites_of_functions(program, query, out);
	if (query->past)
		return tc_error_new(TC_EUSAGE, "an offset follows a function, not a line");
	TC_TRY(tc_parse_int(colon + 1, 1, INT32_MAX, &line));
	source = strndup(query->place, colon - query->place);
	TC_TRY_ALLOC(source);
	return tc_sites_of_line(program, query, source, (int)line, out);
}

struct tc_error *tc_sites_of_code(const struct tc_site_query *query, struct tc_sites *out)
{
	TC_AUTO_PROGRAM program = { 0 };

	TC_TRY(tc_program_open(query->path, &program));
	return tc_error_wrap(find_sites(&program, query, out), "%s", query->path);
}
