/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "codec/wrapper.h"

#include <errno.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#if TC_HAVE_LZMA
#include <lzma.h>
#endif

#define MAGIC_MAX 6
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define XZ_MEMORY_LIMIT (1U << 30)

struct wrapper {
	const char *name, *magic;
	size_t magic_size;
	struct tc_error *(*start)(struct tc_unwrapper *u);
	/* Moves what it can from `in` to `out`, and updates `whole`. Returns a fault or NULL. */
	const char *(*step)(struct tc_unwrapper *u, ZSTD_outBuffer *out);
};

struct tc_unwrapper {
	const struct wrapper *wrapper;
	const struct tc_context *ctx;
	int fd;
	bool at_end; /* of the descriptor */
	bool whole; /* the data may end here */
	ZSTD_inBuffer in;
	ZSTD_DCtx *zstd;
	z_stream gzip;
#if TC_HAVE_LZMA
	lzma_stream xz;
#endif
	uint8_t block[64U << 10];
};

static const char *step_bare(struct tc_unwrapper *u, ZSTD_outBuffer *out)
{
	size_t size = TC_MIN(u->in.size - u->in.pos, out->size - out->pos);

	memcpy((char *)out->dst + out->pos, u->block + u->in.pos, size);
	u->in.pos += size;
	out->pos += size;
	u->whole = true;
	return NULL;
}

static struct tc_error *start_gzip(struct tc_unwrapper *u)
{
	TC_TRY_ALLOC(inflateInit2(&u->gzip, GZIP_WINDOW_BITS) == Z_OK);
	return NULL;
}

static const char *step_gzip(struct tc_unwrapper *u, ZSTD_outBuffer *out)
{
	z_stream *z = &u->gzip;
	int result;

	if (u->whole) {
		/* Zeros may pad the end, and another member may follow. */
		while (u->in.pos < u->in.size && !u->block[u->in.pos])
			u->in.pos++;
		if (u->in.pos == u->in.size)
			return NULL;
		inflateReset(z);
	}
	z->next_in = u->block + u->in.pos;
	z->avail_in = u->in.size - u->in.pos;
	z->next_out = (Bytef *)out->dst + out->pos;
	z->avail_out = TC_MIN(out->size - out->pos, UINT_MAX);
	result = inflate(z, Z_NO_FLUSH);
	u->in.pos = z->next_in - u->block;
	out->pos = z->next_out - (Bytef *)out->dst;
	u->whole = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return NULL;
	return z->msg ? z->msg : zError(result);
}

static struct tc_error *start_zstd(struct tc_unwrapper *u)
{
	u->zstd = ZSTD_createDCtx();
	TC_TRY_ALLOC(u->zstd);
	return NULL;
}

static const char *step_zstd(struct tc_unwrapper *u, ZSTD_outBuffer *out)
{
	size_t result;

	if (u->whole && u->in.pos == u->in.size)
		return NULL;
	result = ZSTD_decompressStream(u->zstd, out, &u->in);
	u->whole = !result;
	return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

#if TC_HAVE_LZMA
static struct tc_error *start_xz(struct tc_unwrapper *u)
{
	TC_TRY_ALLOC(lzma_stream_decoder(&u->xz, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) == LZMA_OK);
	return NULL;
}

static const char *step_xz(struct tc_unwrapper *u, ZSTD_outBuffer *out)
{
	lzma_ret result;

	u->xz.next_in = u->block + u->in.pos;
	u->xz.avail_in = u->in.size - u->in.pos;
	u->xz.next_out = (uint8_t *)out->dst + out->pos;
	u->xz.avail_out = out->size - out->pos;
	result = lzma_code(&u->xz, u->at_end ? LZMA_FINISH : LZMA_RUN);
	u->in.pos = u->in.size - u->xz.avail_in;
	out->pos = out->size - u->xz.avail_out;
	u->whole = result == LZMA_STREAM_END;
	if (result == LZMA_OK || result == LZMA_STREAM_END || result == LZMA_BUF_ERROR)
		return NULL;
	return result == LZMA_MEM_ERROR || result == LZMA_MEMLIMIT_ERROR ? "out of memory" :
									   "the data is corrupt";
}
#else
static struct tc_error *start_xz(struct tc_unwrapper *u TC_UNUSED)
{
	return tc_error_new(TC_EUNSUPPORTED, "this build cannot read xz: pipe it through 'xz -dc'");
}
#define step_xz NULL
#endif

static const struct wrapper bare = { .step = step_bare };
static const struct wrapper wrappers[] = {
	{ "gzip", "\x1f\x8b", 2, start_gzip, step_gzip },
	{ "xz", "\3757zXZ\0", 6, start_xz, step_xz },
	{ "zstd", "\x28\xb5\x2f\xfd", 4, start_zstd, step_zstd },
	{ "zstd", "\x50\x2a\x4d\x18", 4, start_zstd, step_zstd }, /* pzstd's skippable frame */
};

static const struct wrapper *find_wrapper(const void *start, size_t size)
{
	for (const struct wrapper *w = wrappers; w < wrappers + TC_ARRAY_SIZE(wrappers); w++) {
		if (size >= w->magic_size && memcmp(start, w->magic, w->magic_size) == 0)
			return w;
	}
	return &bare;
}

bool tc_is_wrapped(const void *start, size_t size)
{
	return find_wrapper(start, size) != &bare;
}

static struct tc_error *refill(struct tc_unwrapper *u, size_t at_least)
{
	u->in = (ZSTD_inBuffer){ .src = u->block };
	while (!u->at_end && u->in.size < at_least) {
		ssize_t got = read(u->fd, u->block + u->in.size, sizeof(u->block) - u->in.size);

		if (got < 0 && errno != EINTR)
			return tc_error_errno(errno, "cannot read");
		TC_TRY(tc_context_check(u->ctx));
		u->in.size += TC_MAX(got, 0);
		u->at_end = !got;
	}
	return NULL;
}

struct tc_error *tc_unwrapper_new(int fd, const struct tc_context *ctx, struct tc_unwrapper **out)
{
	TC_AUTO(tc_unwrapper) *u = calloc(1, sizeof(*u));

	TC_TRY_ALLOC(u);
	u->fd = fd;
	u->ctx = ctx;
	TC_TRY(refill(u, MAGIC_MAX));
	u->wrapper = find_wrapper(u->block, u->in.size);
	if (u->wrapper->start)
		TC_TRY(u->wrapper->start(u));
	*out = TC_TAKE(u);
	return NULL;
}

void tc_unwrapper_free(struct tc_unwrapper *u)
{
	if (!u)
		return;
	ZSTD_freeDCtx(u->zstd);
	inflateEnd(&u->gzip);
#if TC_HAVE_LZMA
	lzma_end(&u->xz);
#endif
	free(u);
}

struct tc_error *tc_unwrapper_read(struct tc_unwrapper *u, void *to, size_t size, size_t *got)
{
	ZSTD_outBuffer out = { .dst = to, .size = size };

	for (*got = 0; *got < size; *got = out.pos) {
		const char *fault;

		TC_TRY(tc_context_check(u->ctx));
		if (u->in.pos == u->in.size)
			TC_TRY(refill(u, 1));
		fault = u->wrapper->step(u, &out);
		if (!fault && u->at_end && u->in.pos == u->in.size && out.pos == *got) {
			if (u->whole)
				break;
			fault = "it is cut short";
		}
		if (fault) {
			*got = out.pos;
			return tc_error_new(TC_ECORRUPT, "the %s wrapper: %s", u->wrapper->name,
					    fault);
		}
	}
	return NULL;
}
