/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The small files that people write by hand or paste: keys, certificates and lists of hosts. */
#pragma once

#include "base/buf.h"

/*
 * Appends the file's lines, each ended by a newline, without a byte order mark or the blanks around
 * them. A `secret` file must be closed to other users.
 */
struct tc_error *tc_text_file_read(const char *path, bool secret, struct tc_buf *out);
