/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define TC_DEFINING_ERRORS
#include "base/error.h"

static char no_memory_text[] = "out of memory";
/* Shared, so it is never changed or freed. */
static struct tc_error no_memory = { .code = TC_ENOMEM, .text = no_memory_text };

struct tc_error *tc_error_nomem(void)
{
	return &no_memory;
}

struct tc_error *tc_error_vnew(enum tc_errc code, const char *fmt, va_list args)
{
	struct tc_error *err = calloc(1, sizeof(*err));

	if (!err || vasprintf(&err->text, fmt, args) < 0) {
		free(err);
		return &no_memory;
	}
	err->code = code;
	return err;
}

struct tc_error *tc_error_new(enum tc_errc code, const char *fmt, ...)
{
	struct tc_error *err;
	va_list args;

	va_start(args, fmt);
	err = tc_error_vnew(code, fmt, args);
	va_end(args);
	return err;
}

/* Without memory for the longer text, the shorter one is still worth having. */
static void add_text(struct tc_error *err, bool before, const char *fmt, va_list args)
{
	char *added, *joined;

	if (!err || err == &no_memory || vasprintf(&added, fmt, args) < 0)
		return;
	joined = before ? tc_format("%s: %s", added, err->text) :
			  tc_format("%s\n%s", err->text, added);
	free(added);
	if (joined) {
		free(err->text);
		err->text = joined;
	}
}

struct tc_error *tc_error_errno(int errnum, const char *fmt, ...)
{
	char cause[128];
	struct tc_error *err =
		tc_error_new(TC_ESYSTEM, "%s", strerror_r(errnum, cause, sizeof(cause)));
	va_list args;

	if (err != &no_memory)
		err->errnum = errnum;
	va_start(args, fmt);
	add_text(err, true, fmt, args);
	va_end(args);
	return err;
}

struct tc_error *tc_error_wrap(struct tc_error *err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	add_text(err, true, fmt, args);
	va_end(args);
	return err;
}

struct tc_error *tc_error_hint(struct tc_error *err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	add_text(err, false, fmt, args);
	va_end(args);
	return err;
}

struct tc_error *tc_error_first(struct tc_error *first, struct tc_error *second)
{
	if (!first)
		return second;
	tc_error_free(second);
	return first;
}

struct tc_error *tc_error_join(struct tc_error *first, struct tc_error *second)
{
	return tc_error_first(second ? tc_error_hint(first, "%s", second->text) : first, second);
}

void tc_error_free(struct tc_error *err)
{
	if (!err || err == &no_memory)
		return;
	free(err->text);
	free(err);
}

void tc_log(const struct tc_context *ctx, enum tc_log_level level, const char *fmt, ...)
{
	va_list args;
	char *text;

	if (!ctx || !ctx->log)
		return;
	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) >= 0) {
		ctx->log(ctx->user, level, text);
		free(text);
	}
	va_end(args);
}

struct tc_error *tc_context_check(const struct tc_context *ctx)
{
	if (ctx && ctx->cancelled && ctx->cancelled(ctx->user))
		return tc_error_new(TC_ECANCELLED, "cancelled");
	return NULL;
}

struct tc_error *tc_context_progress(const struct tc_context *ctx, double fraction)
{
	if (ctx && ctx->progress)
		ctx->progress(ctx->user, fraction);
	return tc_context_check(ctx);
}
