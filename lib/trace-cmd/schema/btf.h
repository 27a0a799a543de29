/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* BTF from a file or a core, which may be damaged. Only for a build with libbpf. */
#pragma once

#include "base/error.h"

struct btf;

/* `what` names the data in an error. The caller ends with btf__free(). */
struct tc_error *tc_btf_parse(struct tc_blob data, const char *what, struct btf **out);
