/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "api/boundary.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/escape.h"
#include "import/import.h"

/* No sized struct will ever be this large: it is a `size` that was never set. */
#define MAX_STRUCT_SIZE 4096

static const struct {
	enum tracecmd_errc code;
	int errnum;
} codes[] = {
	[TC_ESYSTEM] = { TRACECMD_ESYSTEM, EIO },
	[TC_ENOMEM] = { TRACECMD_ENOMEM, ENOMEM },
	[TC_EUSAGE] = { TRACECMD_EUSAGE, EINVAL },
	[TC_EFORMAT] = { TRACECMD_EFORMAT, ENODATA },
	[TC_ECORRUPT] = { TRACECMD_ECORRUPT, EBADMSG },
	[TC_EDAMAGED] = { TRACECMD_EDAMAGED, EBADMSG },
	[TC_EUNSUPPORTED] = { TRACECMD_EUNSUPPORTED, ENOTSUP },
	[TC_ELIMIT] = { TRACECMD_ELIMIT, EOVERFLOW },
	[TC_ECANCELLED] = { TRACECMD_ECANCELLED, ECANCELED },
	[TC_EFAILED] = { TRACECMD_EFAILED, EIO },
};

static atomic_int console_level = TEP_LOG_CRITICAL;

static const struct tc_error *inner(const struct tracecmd_error *error)
{
	return (const struct tc_error *)error;
}

static size_t code_index(const struct tracecmd_error *error)
{
	return inner(error)->code < TC_ARRAY_SIZE(codes) ? inner(error)->code : TC_EFAILED;
}

enum tracecmd_errc tracecmd_error_code(const struct tracecmd_error *error)
{
	return error ? codes[code_index(error)].code : TRACECMD_OK;
}

int tracecmd_error_errno(const struct tracecmd_error *error)
{
	return error ? inner(error)->errnum ?: codes[code_index(error)].errnum : 0;
}

const char *tracecmd_error_message(const struct tracecmd_error *error)
{
	return error ? inner(error)->text : "no error";
}

void tracecmd_error_free(struct tracecmd_error *error)
{
	tc_error_free(tc_api_unwrap(error));
}

static struct tc_error *size_of(const void *theirs, const char *what, size_t *size)
{
	memcpy(size, theirs, sizeof(*size));
	if (*size < sizeof(*size) || *size > MAX_STRUCT_SIZE)
		return tc_error_new(TC_EUSAGE, "struct %s: set `size` to the size of the struct",
				    what);
	return NULL;
}

struct tc_error *tc_api_import(void *ours, size_t size, const void *theirs, const char *what)
{
	size_t their_size;

	memset(ours, 0, size);
	if (!theirs)
		return NULL;
	TC_TRY(size_of(theirs, what, &their_size));
	for (size_t i = size; i < their_size; i++) {
		if (((const char *)theirs)[i])
			return tc_error_new(TC_EUNSUPPORTED,
					    "struct %s: this library lacks the member at byte %zu",
					    what, i);
	}
	memcpy(ours, theirs, TC_MIN(size, their_size));
	return NULL;
}

struct tc_error *tc_api_export(void *theirs, const void *ours, size_t size, const char *what)
{
	size_t their_size;

	TC_TRY(size_of(theirs, what, &their_size));
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, TC_MIN(size, their_size));
	memcpy(theirs, &their_size, sizeof(their_size));
	return NULL;
}

struct tc_error *tc_api_check_flags(uint64_t flags, uint64_t known, const char *what)
{
	if (flags & ~known)
		return tc_error_new(TC_EUNSUPPORTED,
				    "struct %s: this library lacks the flags %#llx", what,
				    (unsigned long long)(flags & ~known));
	return NULL;
}

struct tc_error *tc_api_copy_list(struct tc_strings *to, const char *const *list)
{
	for (; list && *list; list++)
		TC_TRY_ALLOC(tc_strings_add(to, *list));
	return NULL;
}

struct tc_error *tc_api_file_format(uint32_t version, const char *compression,
				    struct tc_file_format *out)
{
	*out = version == 6 ? (struct tc_file_format){ 6, TC_CODEC_NONE } : TC_FILE_FORMAT_DEFAULT;
	if (version && version != out->version)
		return tc_error_new(TC_EUSAGE, "the file version must be 6 or 7, not %u", version);
	if (compression)
		TC_TRY(tc_codec_parse(compression, &out->codec));
	if (out->version == 6 && out->codec != TC_CODEC_NONE)
		return tc_error_new(TC_EUSAGE, "a version 6 file cannot be compressed");
	return NULL;
}

void tracecmd_set_loglevel(enum tep_loglevel level)
{
	console_level = level;
	/* It passes the level on to libtraceevent. */
	tracefs_set_loglevel(level);
}

static void print(enum tep_loglevel level, const char *text)
{
	TC_AUTO_BUF line = { 0 };

	if ((int)level > console_level)
		return;
	tc_escape_terminal(&line, text, strlen(text), true);
	fprintf(stderr, "libtracecmd: %s\n", tc_buf_str(&line));
}

static void write_log(void *context, enum tc_log_level level, const char *text)
{
	static const struct {
		enum tracecmd_log_level ours;
		enum tep_loglevel console;
	} levels[] = {
		[TC_LOG_WARNING] = { TRACECMD_LOG_WARNING, TEP_LOG_WARNING },
		[TC_LOG_INFO] = { TRACECMD_LOG_INFO, TEP_LOG_INFO },
		[TC_LOG_DEBUG] = { TRACECMD_LOG_DEBUG, TEP_LOG_DEBUG },
	};
	const struct tc_api_context *ctx = context;

	if (ctx->function)
		ctx->function(ctx->context, levels[level].ours, text);
	else
		print(levels[level].console, text);
}

void tc_api_context_init(struct tc_api_context *ctx, tracecmd_log_fn *function, void *context)
{
	*ctx = (struct tc_api_context){
		.ctx = { .log = write_log, .user = ctx, .import_core = tc_import_core },
		function,
		context
	};
}

static void tell_progress(void *user, double fraction)
{
	const struct tc_api_context *ctx = user;

	ctx->progress(ctx->progress_context, fraction);
}

static bool ask_cancelled(void *user)
{
	const struct tc_api_context *ctx = user;

	return ctx->cancelled(ctx->cancel_context);
}

void tc_api_context_of_input(struct tc_api_context *ctx,
			     const struct tracecmd_input_options *options)
{
	tc_api_context_init(ctx, options->log, options->log_context);
	ctx->ctx.threads = options->threads;
	ctx->ctx.cancelled = options->cancelled ? ask_cancelled : NULL;
	ctx->cancelled = options->cancelled;
	ctx->cancel_context = options->cancel_context;
	tc_api_context_derive(ctx, ctx, options->progress, options->progress_context);
}

void tc_api_context_derive(struct tc_api_context *ctx, const struct tc_api_context *from,
			   void (*progress)(void *context, double fraction), void *context)
{
	*ctx = *from;
	ctx->ctx.user = ctx;
	if (!progress)
		return;
	ctx->ctx.progress = tell_progress;
	ctx->progress = progress;
	ctx->progress_context = context;
}

int tc_api_fail(const struct tc_api_context *ctx, struct tc_error *err)
{
	int errnum = tracecmd_error_errno(tc_api_error(err));

	if (ctx && ctx->function)
		ctx->function(ctx->context, TRACECMD_LOG_WARNING, err->text);
	else
		print(TEP_LOG_ERROR, err->text);
	tc_error_free(err);
	return tc_api_refuse(errnum);
}

int tc_api_refuse(int errnum)
{
	errno = errnum;
	return -1;
}
