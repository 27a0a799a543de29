/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The metadata of a copy. For the use of copy.c. */
#pragma once

#include "stream/copy.h"

#define TC_BUFFER_DROPPED SIZE_MAX

/*
 * The file's metadata with the buffers that `options` asks for. `places` has room for each of the
 * file's buffers, and gets its index in the copy or TC_BUFFER_DROPPED. With `trim`, what a
 * tc_usage would judge is left out.
 */
struct tc_error *tc_copy_meta(struct tc_file *file, const struct tc_copy_options *options,
			      size_t *places, struct tc_meta **out);

/* What some records need of their file's metadata. */
struct tc_usage;

struct tc_error *tc_usage_new(struct tc_file *file, struct tc_usage **out);
void tc_usage_free(struct tc_usage *usage);
TC_DEFINE_AUTO(tc_usage, tc_usage_free)

struct tc_error *tc_usage_add(struct tc_usage *usage, const struct tc_row *row);
/* Gives trimmed metadata the formats, symbols, printk formats and BTF that are used. */
struct tc_error *tc_usage_fill(struct tc_usage *usage, struct tc_meta *meta);
