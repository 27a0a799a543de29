/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The compression of one chunk or section. */
#pragma once

#include "base/buf.h"

enum tc_codec { TC_CODEC_NONE, TC_CODEC_ZSTD, TC_CODEC_ZLIB };

/* "none", "zstd" or "zlib", as in a file's header. */
const char *tc_codec_name(enum tc_codec codec);
/* The version of the library behind it; "" for none. */
const char *tc_codec_version(enum tc_codec codec);
/* Also takes "any", the best one. An unknown name is TC_EUSAGE. */
struct tc_error *tc_codec_parse(const char *name, enum tc_codec *out);

/* The working memory of one thread. */
struct tc_coder;

struct tc_error *tc_coder_new(enum tc_codec codec, struct tc_coder **out);
void tc_coder_free(struct tc_coder *coder);
TC_DEFINE_AUTO(tc_coder, tc_coder_free)

/* Appends one frame, with a checksum. */
struct tc_error *tc_coder_compress(struct tc_coder *coder, const void *data, size_t size,
				   struct tc_buf *out);
/* Fills exactly `out_size` bytes, or fails with TC_ECORRUPT. */
struct tc_error *tc_coder_decompress(struct tc_coder *coder, const void *data, size_t size,
				     void *out, size_t out_size);
/* The same. An `observer`, which may be NULL, sees a large zstd frame in a few dozen steps. */
struct tc_error *tc_coder_decompress_shown(struct tc_coder *coder, struct tc_blob frame, void *out,
					   size_t out_size, struct tc_observer *observer);
