/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What crosses between the public API and the library: errors, sized structs and logs. */
#pragma once

#include "dat/meta.h"
#include "trace-cmd.h"

/* A public error is an internal one under another name. */
static inline struct tracecmd_error *tc_api_error(struct tc_error *err)
{
	return (struct tracecmd_error *)err;
}

static inline struct tc_error *tc_api_unwrap(struct tracecmd_error *error)
{
	return (struct tc_error *)error;
}

/* TC_TRY() and TC_TRY_ALLOC() for a public function. */
#define TC_API_TRY(call)                                                                           \
	do {                                                                                       \
		struct tc_error *crossing_ = (call);                                               \
		if (TC_UNLIKELY(crossing_))                                                        \
			return tc_api_error(crossing_);                                            \
	} while (0)
#define TC_API_TRY_ALLOC(allocated) TC_API_TRY((allocated) ? NULL : tc_error_nomem())

/* Refuses a call that lacks what it needs. */
#define TC_API_REQUIRE(condition)                                                                  \
	do {                                                                                       \
		if (TC_UNLIKELY(!(condition)))                                                     \
			return tc_api_error(tc_error_new(TC_EUSAGE, "%s: bad argument: needs %s",  \
							 __func__, #condition));                   \
	} while (0)

/*
 * Copies the caller's sized struct, or NULL, into the library's. Members that the caller's lacks
 * become zero, and those that the library's lacks must be zero.
 */
struct tc_error *tc_api_import(void *ours, size_t size, const void *theirs, const char *what);
/* Fills the caller's sized struct, as far as either goes, and zeroes the rest. */
struct tc_error *tc_api_export(void *theirs, const void *ours, size_t size, const char *what);
struct tc_error *tc_api_check_flags(uint64_t flags, uint64_t known, const char *what);
/* Appends a list that ends with NULL, or is NULL. */
struct tc_error *tc_api_copy_list(struct tc_strings *to, const char *const *list);
/* 0 and NULL give the defaults. */
struct tc_error *tc_api_file_format(uint32_t version, const char *compression,
				    struct tc_file_format *out);

/* Passes messages to the caller's function; without one, as tracecmd_set_loglevel() says. */
struct tc_api_context {
	struct tc_context ctx;
	tracecmd_log_fn *function;
	void *context;
	void (*progress)(void *context, double fraction);
	void *progress_context;
	bool (*cancelled)(void *context);
	void *cancel_context;
};

void tc_api_context_init(struct tc_api_context *ctx, tracecmd_log_fn *function, void *context);
/* With the log, threads, progress and cancellation of `options`. */
void tc_api_context_of_input(struct tc_api_context *ctx,
			     const struct tracecmd_input_options *options);
/* A copy of `from`, for one call that has a progress function of its own, or NULL. */
void tc_api_context_derive(struct tc_api_context *ctx, const struct tc_api_context *from,
			   void (*progress)(void *context, double fraction), void *context);

/* Ends a call that has no way to return `err`: logs and frees it, sets errno, and returns -1. */
int tc_api_fail(const struct tc_api_context *ctx, struct tc_error *err);
/* Sets errno, and returns -1. */
int tc_api_refuse(int errnum);
