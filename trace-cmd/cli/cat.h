/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shows the kernel's files. */
#pragma once

#include "base/error.h"

/* Copies a tracefs file to standard output as it comes, with control characters escaped. */
struct tc_error *cat_file(const char *instance, const char *file);
/* Prints text from the kernel in the same way. */
struct tc_error *cat_text(const char *text, size_t size);
