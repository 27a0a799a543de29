/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The kernel puts an enumerator's value into a format only if the event's author asked for it.
 * This does it for the others, from the running kernel's BTF, so that any reader can name them.
 */
#pragma once

#include "base/buf.h"
#include "ring/layout.h"

#define TC_BTF_FOLDER "/sys/kernel/btf"

struct btf;
struct tc_enumerators;

/* `folder` is borrowed, and is not read until a format needs it. NULL when out of memory. */
struct tc_enumerators *tc_enumerators_new(const char *folder);
/* Instead, for a kernel that is not running, without its modules. `btf` is borrowed. */
struct tc_error *tc_enumerators_of_btf(struct btf *btf, struct tc_enumerators **out);
void tc_enumerators_free(struct tc_enumerators *enumerators);
TC_DEFINE_AUTO(tc_enumerators, tc_enumerators_free)

/* Edits the text of a format file. A name stays if BTF has no value for it, or several. */
struct tc_error *tc_enumerators_resolve(struct tc_enumerators *enumerators,
					const struct tc_layout *layout, struct tc_buf *format);
