/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What DWARF says of the variables at one instruction. */
#pragma once

#include "symbols/program.h"

#define TC_MAX_SCOPES 64

/* Fill in the members before `unit`, and call tc_scopes_find(). */
struct tc_scopes {
	const struct tc_program *program;
	uint64_t address, offset;
	bool at_entry; /* the first instruction of a function */
	bool is_clone; /* the compiler has changed the function's parameters */

	Dwarf_Die unit;
	Dwarf_Die dies[TC_MAX_SCOPES]; /* the function, then the blocks and inlined calls in it */
	size_t count;
	size_t first, end; /* those whose variables are in sight */
};

/* False if no function's debug information covers the address. The function's own are in sight. */
bool tc_scopes_find(struct tc_scopes *scopes);
/* Brings into sight those of the function, inlined or not, that holds this line of the source. */
void tc_scopes_focus(struct tc_scopes *scopes, const char *source, int line);

/* VARIABLE, with any `.MEMBER` and `->MEMBER` after it. */
struct tc_error *tc_scopes_variable(struct tc_scopes *scopes, const char *value,
				    struct tc_operand *out);
/* The kernel's type for the integer argument `index`, or NULL if that is not known. */
const char *tc_scopes_argument_type(struct tc_scopes *scopes, unsigned int index);
/* Fails for a function that returns nothing that a probe can fetch. */
struct tc_error *tc_scopes_return_type(struct tc_scopes *scopes, const char **type);
