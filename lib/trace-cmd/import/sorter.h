/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Holds any number of items in bounded memory, and gives them back in time order; those of one
 * time come in the order that they were added. What does not fit goes to a nameless file.
 */
#pragma once

#include "base/error.h"

struct tc_sorter;

/* The file is made where tc_scratch_open() makes one for `output`, which is borrowed. */
struct tc_error *tc_sorter_new(const char *output, size_t memory, struct tc_sorter **out);
void tc_sorter_free(struct tc_sorter *sorter);
TC_DEFINE_AUTO(tc_sorter, tc_sorter_free)

/* The item is `head` and `tail` together, and is copied. */
struct tc_error *tc_sorter_add(struct tc_sorter *sorter, uint64_t ts, struct tc_blob head,
			       struct tc_blob tail);

/* `item` is aligned for any integer, has an uncounted NUL after it, and lasts for the call. */
typedef struct tc_error *tc_sorter_visit(void *context, uint64_t ts, struct tc_blob item);

/* Call it once, after the last item. */
struct tc_error *tc_sorter_drain(struct tc_sorter *sorter, tc_sorter_visit *visit, void *context);
