/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/variables.h"

#include <dwarf.h>

#include "symbols/location.h"

/* How many base classes and unnamed members are searched for one name. */
#define MAX_SEARCHED_TYPES 256

#define for_each_child(child, parent)                                                              \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

static int take_function(Dwarf_Die *function, void *user)
{
	struct tc_scopes *scopes = user;

	if (dwarf_haspc(function, scopes->address) <= 0)
		return DWARF_CB_OK;
	scopes->dies[scopes->count++] = *function;
	return DWARF_CB_ABORT;
}

static bool find_unit(struct tc_scopes *scopes)
{
	Dwarf *dwarf = tc_binary_dwarf(scopes->program->binary);
	Dwarf_CU *unit = NULL;

	if (!dwarf || dwarf_addrdie(dwarf, scopes->address, &scopes->unit))
		return dwarf;
	/* Clang writes no index of addresses. */
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &scopes->unit, NULL)) {
		if (dwarf_haspc(&scopes->unit, scopes->address) > 0)
			return true;
	}
	return false;
}

static bool is_inlined(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_inlined_subroutine;
}

static bool descend(struct tc_scopes *scopes)
{
	Dwarf_Die child;

	for_each_child(&child, &scopes->dies[scopes->count - 1])
	{
		if ((dwarf_tag(&child) == DW_TAG_lexical_block || is_inlined(&child)) &&
		    dwarf_haspc(&child, scopes->address) > 0) {
			scopes->dies[scopes->count++] = child;
			return true;
		}
	}
	return false;
}

bool tc_scopes_find(struct tc_scopes *scopes)
{
	if (!scopes->count && find_unit(scopes)) {
		dwarf_getfuncs(&scopes->unit, take_function, scopes, 0);
		scopes->end = scopes->count;
	}
	return scopes->count;
}

/* An instruction of a line may as well belong to a function that is inlined into that line. */
void tc_scopes_focus(struct tc_scopes *scopes, const char *source, int line)
{
	int nearest = 0;

	while (scopes->count < TC_MAX_SCOPES && descend(scopes))
		;
	scopes->first = scopes->end = 0;
	for (size_t i = 0; i < scopes->count; i++) {
		Dwarf_Die *die = &scopes->dies[i];
		const char *file = dwarf_decl_file(die);
		int start;

		if (i && !is_inlined(die)) {
			scopes->end += scopes->end == i;
		} else if (!dwarf_decl_line(die, &start) && start <= line && start >= nearest &&
			   (!file || tc_streq(tc_base_name(file), tc_base_name(source)))) {
			nearest = start;
			scopes->first = i;
			scopes->end = i + 1;
		}
	}
}

static bool is_variable(Dwarf_Die *die)
{
	return (dwarf_tag(die) == DW_TAG_formal_parameter || dwarf_tag(die) == DW_TAG_variable) &&
	       dwarf_diename(die) && !dwarf_hasattr(die, DW_AT_declaration);
}

/* Adds the names that it passes to `others`, unless that is NULL. */
static bool search_scope(Dwarf_Die *scope, const char *name, Dwarf_Die *out, struct tc_buf *others)
{
	for_each_child(out, scope)
	{
		if (!is_variable(out))
			continue;
		if (tc_streq(dwarf_diename(out), name))
			return true;
		if (others)
			tc_buf_printf(others, " %s", dwarf_diename(out));
	}
	return false;
}

static struct tc_error *find_variable(struct tc_scopes *scopes, const char *name, Dwarf_Die *out)
{
	TC_AUTO_BUF others = { 0 };
	struct tc_error *err;

	for (size_t i = scopes->end; i > scopes->first; i--) {
		Dwarf_Attribute attribute;
		Dwarf_Die origin;

		if (search_scope(&scopes->dies[i - 1], name, out, &others))
			return NULL;
		/* What a copy of a function has optimised away still hides an outer name. */
		if (dwarf_formref_die(dwarf_attr(&scopes->dies[i - 1], DW_AT_abstract_origin,
						 &attribute),
				      &origin) &&
		    search_scope(&origin, name, out, NULL))
			return NULL;
	}
	if (scopes->end && search_scope(&scopes->unit, name, out, NULL))
		return NULL;
	err = tc_error_new(TC_EUSAGE, "there is no such variable here");
	return others.len ? tc_error_hint(err, "there are:%s", tc_buf_str(&others)) : err;
}

struct member_search {
	const char *name;
	Dwarf_Die found;
	uint64_t offset;
	unsigned int types;
	struct tc_buf others;
};

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_SEARCHED_TYPES */
static bool search_members(Dwarf_Die *type, struct member_search *search, bool inherited)
{
	Dwarf_Die child, inner;

	if (++search->types > MAX_SEARCHED_TYPES)
		return false;
	for_each_child(&child, type)
	{
		const char *name = dwarf_diename(&child);
		Dwarf_Attribute attribute;
		Dwarf_Word offset = 0;

		if (dwarf_tag(&child) != (inherited ? DW_TAG_inheritance : DW_TAG_member) ||
		    dwarf_hasattr(&child, DW_AT_declaration) ||
		    (dwarf_attr(&child, DW_AT_data_member_location, &attribute) &&
		     dwarf_formudata(&attribute, &offset)))
			continue;
		if (name && tc_streq(name, search->name)) {
			search->found = child;
		} else if (name) {
			tc_buf_printf(&search->others, " %s", name);
			continue;
		} else if (!tc_type_of(&child, &inner) || !search_members(&inner, search, false)) {
			continue;
		}
		search->offset += offset;
		return true;
	}
	/* Its own members hide those of its base classes. */
	return !inherited && search_members(type, search, true);
}

/* Moves from a structure, or a pointer or reference to one, to a member. */
static struct tc_error *enter_member(const char *name, Dwarf_Die *type, struct tc_operand *operand)
{
	struct member_search search = { .name = name };
	int tag = dwarf_tag(type);
	TC_AUTO_BUF others = { 0 };
	bool found;

	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	    tag == DW_TAG_rvalue_reference_type) {
		if (!tc_type_of(type, type) || !tc_operand_follow(operand, 0))
			return tc_error_new(TC_EUSAGE, "a probe cannot follow the pointer to '%s'",
					    name);
	}
	found = search_members(type, &search, false);
	others = search.others;
	if (!found || !tc_type_of(&search.found, type))
		return tc_error_new(TC_EUSAGE, "there is no member '%s'%s%s", name,
				    others.len ? ", only:" : "", tc_buf_str(&others));
	if (operand->kind == TC_IN_REGISTER || dwarf_hasattr(&search.found, DW_AT_bit_size))
		return tc_error_new(TC_EUNSUPPORTED, "'%s' is only some bits of a word", name);
	operand->offset = (int64_t)(operand->offset + search.offset);
	return NULL;
}

struct tc_error *tc_scopes_variable(struct tc_scopes *scopes, const char *value,
				    struct tc_operand *out)
{
	TC_AUTO_STRINGS names = { 0 };
	Dwarf_Die variable, type;

	TC_TRY_ALLOC(tc_strings_split(&names, value, ".->") && names.count);
	TC_TRY(find_variable(scopes, names.items[0], &variable));
	if (!tc_type_of(&variable, &type))
		return tc_error_new(TC_ECORRUPT, "the debug information gives it no type");
	if (names.count > 1 || tc_fetch_type(&type))
		TC_TRY(tc_locate(scopes, &variable, out));
	for (size_t i = 1; i < names.count; i++)
		TC_TRY(enter_member(names.items[i], &type, out));
	out->type = tc_fetch_type(&type);
	out->is_array = dwarf_tag(&type) == DW_TAG_array_type;
	if (out->type && (!out->is_array || out->kind != TC_IN_REGISTER))
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
					  "a probe fetches only integers, pointers and strings"),
			     "of a structure, name a member: %s.MEMBER", value);
}

const char *tc_scopes_argument_type(struct tc_scopes *scopes, unsigned int index)
{
	Dwarf_Die child, type;
	unsigned int seen = 0;

	for_each_child(&child, scopes->dies)
	{
		if (dwarf_tag(&child) != DW_TAG_formal_parameter || !tc_type_of(&child, &type) ||
		    !tc_fetch_type(&type))
			continue;
		if (seen++ > index)
			break;
		if (tc_argument_index(scopes->dies, &child, scopes->program->machine) == (int)index)
			return tc_fetch_type(&type);
	}
	return NULL;
}

struct tc_error *tc_scopes_return_type(struct tc_scopes *scopes, const char **type)
{
	Dwarf_Die die;

	/* An assembler's debug information says nothing of results. */
	if (dwarf_srclang(&scopes->unit) == DW_LANG_Mips_Assembler)
		return NULL;
	*type = tc_type_of(scopes->dies, &die) ? tc_fetch_type(&die) : NULL;
	return *type ? NULL :
		       tc_error_new(TC_EUSAGE,
				    "the function returns no integer, pointer or string");
}
