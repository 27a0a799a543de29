/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the fuzzers of `import` share. */
#pragma once

#include "import/output.h"

typedef struct tc_error *importer(const struct tc_input *input, struct tc_output *out);

/* Aborts unless the importer fails, or writes a sound file with the events that it counted. */
void import_and_check(importer *import, const uint8_t *data, size_t size);
