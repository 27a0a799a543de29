/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "import/output.h"

/* All the traces in a folder, which are of one boot of one machine. Errors do not name it. */
struct tc_error *tc_import_ctf(const char *root, struct tc_output *out);
