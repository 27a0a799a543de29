/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The fields of an event of unknown layout: it learns from every body, then declares, then
 * encodes. A key is a number only if it is one in every body. Where a print format over the fields
 * could not give each body back, a field "text" holds the bodies too.
 */
#pragma once

#include "import/draft.h"
#include "import/text/symbols.h"

struct tc_inferred;

/* `joint` is what follows a key, "=" or ": ", and is borrowed. */
struct tc_error *tc_inferred_new(const char *joint, struct tc_inferred **out);
void tc_inferred_free(struct tc_inferred *inferred);

struct tc_error *tc_inferred_learn(struct tc_inferred *inferred, const char *body);
struct tc_error *tc_inferred_declare(struct tc_inferred *inferred, struct tc_draft *draft);
/* Fills in `out->record` from one of the bodies that it learnt from. */
void tc_inferred_encode(struct tc_inferred *inferred, const char *body, struct tc_output *out,
			struct tc_import_symbols *symbols);
/* No record's fields take more, if no body was longer than `longest`. */
size_t tc_inferred_size(const struct tc_inferred *inferred, size_t longest);
