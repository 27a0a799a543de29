/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* C++ and Rust names, by libiberty. */
#pragma once

#include "base/buf.h"

/*
 * Appends a symbol's name as its source has it: "db::Table::get", or with `parameters`
 * "db::Table::get(int) const". A suffix such as "@plt" stays. A name that is not mangled, is
 * damaged or would pass 16 KiB is appended as it is, as are all in a build without libiberty.
 */
void tc_demangle(struct tc_buf *out, const char *name, bool parameters);
