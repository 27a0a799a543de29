/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds functions in programs and libraries of this machine's byte order, for uprobes. */
#pragma once

#include "base/error.h"

/* Where the function's first instruction lies in the file. An unknown name is TC_EUSAGE. */
struct tc_error *tc_elf_function_offset(const char *path, const char *name, uint64_t *offset);
