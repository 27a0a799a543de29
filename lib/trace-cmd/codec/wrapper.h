/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a stream that may be wrapped in gzip, xz or zstd. One thread at a time. */
#pragma once

#include "base/error.h"

struct tc_unwrapper;

/* Whether data that starts with these bytes (6 are enough) is in one of the wrappers. */
bool tc_is_wrapped(const void *start, size_t size);

/* `fd` stays the caller's, and is read from where it stands. Bare data passes as it is. */
struct tc_error *tc_unwrapper_new(int fd, const struct tc_context *ctx, struct tc_unwrapper **out);
void tc_unwrapper_free(struct tc_unwrapper *u);
TC_DEFINE_AUTO(tc_unwrapper, tc_unwrapper_free)

/*
 * `got` is less than `size` only at the end, or with an error. A wrapper that is cut short or
 * fails its checksum is TC_ECORRUPT; `got` then counts the bytes that came out before.
 */
struct tc_error *tc_unwrapper_read(struct tc_unwrapper *u, void *to, size_t size, size_t *got);
