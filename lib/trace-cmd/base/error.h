/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Errors that gain context on the way up, and warnings. The library never prints either. */
#pragma once

#include <stdarg.h>

#include "base/util.h"

enum tc_errc {
	TC_ESYSTEM = 1, /* a system call failed: see `errnum` */
	TC_ENOMEM,
	TC_EUSAGE, /* the request is wrong: a bad flag, filter or name (exit status 2) */
	TC_EFORMAT, /* the input is not of the expected kind at all */
	TC_ECORRUPT, /* the input is damaged, and the work could not be done */
	TC_EDAMAGED, /* the input is damaged, and all that was intact was used (exit status 3) */
	TC_EUNSUPPORTED, /* this kernel, build or file lacks what was asked for */
	TC_ELIMIT, /* a stated limit was passed */
	TC_ECANCELLED, /* the context asked for the work to end */
	TC_EFAILED, /* any other failure */
};

/* Functions return NULL for success. The caller owns a returned error. */
struct tc_error {
	enum tc_errc code; /* what callers branch on */
	int errnum; /* errno, or 0 */
	char *text; /* outermost context first; may hold several lines */
};

#define TC_ERROR_RESULT __attribute__((returns_nonnull, warn_unused_result))

/* None of these returns NULL: without memory they return a shared TC_ENOMEM error. */
struct tc_error *tc_error_new(enum tc_errc code, const char *fmt, ...)
	TC_PRINTF(2, 3) TC_ERROR_RESULT;
struct tc_error *tc_error_vnew(enum tc_errc code, const char *fmt, va_list args)
	TC_PRINTF(2, 0) TC_ERROR_RESULT;
/* TC_ESYSTEM, with the text "FMT: strerror(errnum)". */
struct tc_error *tc_error_errno(int errnum, const char *fmt, ...) TC_PRINTF(2, 3) TC_ERROR_RESULT;
struct tc_error *tc_error_nomem(void) TC_ERROR_RESULT;

#if defined(__clang_analyzer__) && !defined(TC_DEFINING_ERRORS)
/* The analyser does not heed returns_nonnull, and would follow these as if they could succeed. */
#define TC_SURELY(call)                                                                            \
	({                                                                                         \
		struct tc_error *sure_ = (call);                                                   \
		if (!sure_)                                                                        \
			__builtin_unreachable();                                                   \
		sure_;                                                                             \
	})
#define tc_error_new(...) TC_SURELY(tc_error_new(__VA_ARGS__))
#define tc_error_errno(...) TC_SURELY(tc_error_errno(__VA_ARGS__))
#define tc_error_nomem() TC_SURELY(tc_error_nomem())
#endif

/* Puts "FMT: " before the text. NULL stays NULL. */
struct tc_error *tc_error_wrap(struct tc_error *err, const char *fmt, ...) TC_PRINTF(2, 3);
/* Adds a line of advice after the text. NULL stays NULL. */
struct tc_error *tc_error_hint(struct tc_error *err, const char *fmt, ...) TC_PRINTF(2, 3);
/* Returns `first` if there is one, freeing `second`; otherwise `second`. */
struct tc_error *tc_error_first(struct tc_error *first, struct tc_error *second);
/* The same, but the text of `second` follows that of `first`. */
struct tc_error *tc_error_join(struct tc_error *first, struct tc_error *second);
void tc_error_free(struct tc_error *err);
TC_DEFINE_AUTO(tc_error, tc_error_free)

/* Returns the error of `call` from the enclosing function, if there is one. */
#define TC_TRY(call)                                                                               \
	do {                                                                                       \
		struct tc_error *tried_ = (call);                                                  \
		if (TC_UNLIKELY(tried_))                                                           \
			return tried_;                                                             \
	} while (0)

/* Returns TC_ENOMEM from the enclosing function if `allocated` is NULL or false. */
#define TC_TRY_ALLOC(allocated)                                                                    \
	do {                                                                                       \
		if (TC_UNLIKELY(!(allocated)))                                                     \
			return tc_error_nomem();                                                   \
	} while (0)

enum tc_log_level { TC_LOG_WARNING, TC_LOG_INFO, TC_LOG_DEBUG };

/*
 * What all work gets from whoever asked for it. A file keeps the one that it was opened with, for
 * all that reads it. Each function may be NULL, as may the context itself.
 */
struct tc_context {
	/* Hears of what does not stop the work, from any thread. */
	void (*log)(void *user, enum tc_log_level level, const char *text);
	void *user;
	/* These two are called many times a second, from the thread that asked for the work. */
	void (*progress)(void *user, double fraction);
	bool (*cancelled)(void *user);
	unsigned int threads; /* the caller included; 0 for one a CPU. No result depends on it. */
	const char *symfs; /* the folder that stands for "/" where binaries are sought, or NULL */
	bool lines; /* user frames get their source lines, and inlined functions their own frames */
	/* Makes a nameless trace.dat of a crash core, which then opens as one: tc_import_core(). */
	struct tc_error *(*import_core)(int fd, const struct tc_context *ctx, int *out);
};

void tc_log(const struct tc_context *ctx, enum tc_log_level level, const char *fmt, ...)
	TC_PRINTF(3, 4);
/* TC_ECANCELLED if the work is to end. Long work calls it every few milliseconds. */
struct tc_error *tc_context_check(const struct tc_context *ctx);
/* The same, and tells how much is done, from 0 to 1. */
struct tc_error *tc_context_progress(const struct tc_context *ctx, double fraction);
