/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Files beside a recording's output, for what the kernel gathered outside the buffer. */
#pragma once

#include "base/error.h"

/* The first OUTPUT.KIND.N that is free, or NULL when out of memory. The caller frees it. */
char *tc_side_file_path(const char *output, const char *kind);
