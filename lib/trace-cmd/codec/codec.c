/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "codec/codec.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#define WORTH_SHOWING (1U << 20)
#define SHOWN_STEPS 32U

/* Each context is made on first use, since most coders work in one direction only. */
struct tc_coder {
	enum tc_codec codec;
	ZSTD_CCtx *zstd_compressor;
	ZSTD_DCtx *zstd_decompressor;
	z_stream deflater, inflater;
	bool has_deflater, has_inflater;
};

static const char *const names[] = {
	[TC_CODEC_NONE] = "none",
	[TC_CODEC_ZSTD] = "zstd",
	[TC_CODEC_ZLIB] = "zlib",
};

const char *tc_codec_name(enum tc_codec codec)
{
	return names[codec];
}

const char *tc_codec_version(enum tc_codec codec)
{
	if (codec == TC_CODEC_NONE)
		return "";
	return codec == TC_CODEC_ZSTD ? ZSTD_versionString() : zlibVersion();
}

struct tc_error *tc_codec_parse(const char *name, enum tc_codec *out)
{
	if (tc_streq(name, "any"))
		name = names[TC_CODEC_ZSTD];
	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		if (tc_streq(name, names[i])) {
			*out = i;
			return NULL;
		}
	}
	return tc_error_new(TC_EUSAGE, "unknown compression '%s': use zstd, zlib, none or any",
			    name);
}

struct tc_error *tc_coder_new(enum tc_codec codec, struct tc_coder **out)
{
	*out = calloc(1, sizeof(**out));
	TC_TRY_ALLOC(*out);
	(*out)->codec = codec;
	return NULL;
}

void tc_coder_free(struct tc_coder *coder)
{
	if (!coder)
		return;
	ZSTD_freeCCtx(coder->zstd_compressor);
	ZSTD_freeDCtx(coder->zstd_decompressor);
	if (coder->has_deflater)
		deflateEnd(&coder->deflater);
	if (coder->has_inflater)
		inflateEnd(&coder->inflater);
	free(coder);
}

static struct tc_error *zstd_error(enum tc_errc code, size_t result)
{
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return tc_error_nomem();
	return tc_error_new(code, "zstd: %s", ZSTD_getErrorName(result));
}

static struct tc_error *zstd_compress(struct tc_coder *coder, const void *data, size_t size,
				      struct tc_buf *out)
{
	size_t room = ZSTD_compressBound(size), result;
	char *to = tc_buf_reserve(out, room);

	TC_TRY_ALLOC(to);
	if (!coder->zstd_compressor) {
		coder->zstd_compressor = ZSTD_createCCtx();
		TC_TRY_ALLOC(coder->zstd_compressor);
		ZSTD_CCtx_setParameter(coder->zstd_compressor, ZSTD_c_checksumFlag, 1);
	}
	result = ZSTD_compress2(coder->zstd_compressor, to, room, data, size);
	if (ZSTD_isError(result))
		return zstd_error(TC_EFAILED, result);
	out->len += result;
	return NULL;
}

static struct tc_error *zlib_compress(struct tc_coder *coder, const void *data, size_t size,
				      struct tc_buf *out)
{
	z_stream *z = &coder->deflater;
	size_t room = compressBound(size);

	if (room > UINT_MAX)
		return tc_error_new(TC_ELIMIT, "zlib: %zu bytes are too many for one frame", size);
	if (!coder->has_deflater) {
		TC_TRY_ALLOC(deflateInit(z, Z_DEFAULT_COMPRESSION) == Z_OK);
		coder->has_deflater = true;
	}
	deflateReset(z);
	z->next_in = data;
	z->avail_in = size;
	z->next_out = (Bytef *)tc_buf_reserve(out, room);
	z->avail_out = room;
	TC_TRY_ALLOC(z->next_out);
	if (deflate(z, Z_FINISH) != Z_STREAM_END)
		return tc_error_new(TC_EFAILED, "zlib: %s", z->msg ? z->msg : "cannot compress");
	out->len += z->total_out;
	return NULL;
}

struct tc_error *tc_coder_compress(struct tc_coder *coder, const void *data, size_t size,
				   struct tc_buf *out)
{
	if (coder->codec == TC_CODEC_ZSTD)
		return zstd_compress(coder, data, size, out);
	if (coder->codec == TC_CODEC_ZLIB)
		return zlib_compress(coder, data, size, out);
	tc_buf_add(out, data, size);
	return tc_buf_error(out);
}

static struct tc_error *check_size(size_t got, size_t expected)
{
	if (got == expected)
		return NULL;
	return tc_error_new(TC_ECORRUPT, "it expands to %zu bytes instead of %zu", got, expected);
}

static struct tc_error *zstd_decompress(struct tc_coder *coder, const void *data, size_t size,
					void *out, size_t out_size)
{
	size_t result;

	if (!coder->zstd_decompressor)
		coder->zstd_decompressor = ZSTD_createDCtx();
	TC_TRY_ALLOC(coder->zstd_decompressor);
	result = ZSTD_decompressDCtx(coder->zstd_decompressor, out, out_size, data, size);
	if (ZSTD_isError(result))
		return zstd_error(TC_ECORRUPT, result);
	return check_size(result, out_size);
}

/* False if the frame is anything but sound and usual. */
static bool zstd_decompress_in_steps(struct tc_blob frame, ZSTD_outBuffer *out,
				     struct tc_observer *observer)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	ZSTD_inBuffer in = { frame.data, 0, 0 };
	size_t result = 1;

	if (!context)
		return false;
	/* Only saves a copy, so a library that refuses it does no harm. */
	ZSTD_DCtx_setParameter(context, ZSTD_d_stableOutBuffer, 1);
	while (in.size < frame.size && result && !ZSTD_isError(result)) {
		in.size = TC_MIN(frame.size, in.size + frame.size / SHOWN_STEPS + 1);
		result = ZSTD_decompressStream(context, out, &in);
		if (!ZSTD_isError(result))
			observer->see(observer, (struct tc_blob){ out->dst, out->pos });
	}
	ZSTD_freeDCtx(context);
	return !result && in.pos == frame.size && out->pos == out->size;
}

static struct tc_error *zlib_decompress(struct tc_coder *coder, const void *data, size_t size,
					void *out, size_t out_size)
{
	z_stream *z = &coder->inflater;
	Bytef nowhere;
	int result;

	if (size > UINT_MAX || out_size > UINT_MAX)
		return tc_error_new(TC_ECORRUPT, "zlib: the frame is over 4 GiB");
	if (!coder->has_inflater) {
		TC_TRY_ALLOC(inflateInit(z) == Z_OK);
		coder->has_inflater = true;
	}
	inflateReset(z);
	z->next_in = data;
	z->avail_in = size;
	z->next_out = out ? out : &nowhere;
	z->avail_out = out_size;
	result = inflate(z, Z_FINISH);
	TC_TRY_ALLOC(result != Z_MEM_ERROR);
	if (result != Z_STREAM_END)
		return tc_error_new(TC_ECORRUPT, "zlib: %s",
				    z->msg ? z->msg : "the frame does not end where it should");
	return check_size(z->total_out, out_size);
}

struct tc_error *tc_coder_decompress(struct tc_coder *coder, const void *data, size_t size,
				     void *out, size_t out_size)
{
	if (coder->codec == TC_CODEC_ZSTD)
		return zstd_decompress(coder, data, size, out, out_size);
	if (coder->codec == TC_CODEC_ZLIB)
		return zlib_decompress(coder, data, size, out, out_size);
	TC_TRY(check_size(size, out_size));
	if (size)
		memcpy(out, data, size);
	return NULL;
}

struct tc_error *tc_coder_decompress_shown(struct tc_coder *coder, struct tc_blob frame, void *out,
					   size_t out_size, struct tc_observer *observer)
{
	if (observer && coder->codec == TC_CODEC_ZSTD && out_size >= WORTH_SHOWING) {
		if (zstd_decompress_in_steps(frame, &(ZSTD_outBuffer){ out, out_size, 0 },
					     observer))
			return NULL;
		observer->see(observer, (struct tc_blob){ out, 0 });
	}
	return tc_coder_decompress(coder, frame.data, frame.size, out, out_size);
}
