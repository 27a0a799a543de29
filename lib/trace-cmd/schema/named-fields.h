/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the numbers that a print format shows by name. */
#pragma once

#include "schema/print-fmt.h"

/*
 * Sets, for each piece of `fmt`, the field that it shows by __print_symbolic(), __print_flags() or
 * a choice between literals, or NULL. Several pieces may make up the name of one field.
 */
void tc_find_named_fields(const struct tc_print_fmt *fmt, const struct tc_field **named);
