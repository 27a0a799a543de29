/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns DWARF's locations and types into a probe's. */
#pragma once

#include "symbols/variables.h"

/* Without typedefs and qualifiers. False for void. `out` may be `die`. */
bool tc_type_of(Dwarf_Die *die, Dwarf_Die *out);
/* The kernel's name for a type, or NULL if it is no integer, pointer or string. */
const char *tc_fetch_type(Dwarf_Die *type);
/* Which integer argument a parameter of `function` is by the calling convention, or else -1. */
int tc_argument_index(Dwarf_Die *function, Dwarf_Die *parameter, unsigned int machine);
struct tc_error *tc_locate(struct tc_scopes *scopes, Dwarf_Die *variable, struct tc_operand *out);
