/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A library that few commands need is loaded when it is first used, so that the others do not pay
 * for it as they start. Meson gives it as dep.partial_dependency(compile_args: true), or whole to
 * a static program, which cannot load one.
 *
 *	#define FUNCTIONS(X) X(initscr) X(endwin)
 *	TC_SHARED_LIBRARY(curses, "libncursesw.so.6", "libncursesw6", FUNCTIONS)
 *	...
 *	TC_TRY(curses_load());
 *	curses.initscr();
 */
#pragma once

#include "base/error.h"
#include "version.h"

struct tc_shared_library {
	const char *soname, *package;
	const char *const *names; /* ended by NULL */
	void *functions; /* a pointer for each name */
	bool loaded;
};

/* From any thread. One that is absent is TC_EUNSUPPORTED, and the text names its package. */
struct tc_error *tc_shared_library_load(struct tc_shared_library *library);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TC_LIBRARY_MEMBER(function) typeof(function) *function;
#define TC_LIBRARY_NAME(function) #function,
#define TC_LIBRARY_ADDRESS(function) function,

#if TC_STATIC
#define TC_SHARED_LIBRARY(name, soname, package, list)                                             \
	static const struct {                                                                      \
		list(TC_LIBRARY_MEMBER)                                                            \
	} name = { list(TC_LIBRARY_ADDRESS) };                                                     \
	static struct tc_error *name##_load(void)                                                  \
	{                                                                                          \
		return NULL;                                                                       \
	}
#else
#define TC_SHARED_LIBRARY(name, soname, package, list)                                             \
	static struct {                                                                            \
		list(TC_LIBRARY_MEMBER)                                                            \
	} name;                                                                                    \
	static struct tc_error *name##_load(void)                                                  \
	{                                                                                          \
		static const char *const names[] = { list(TC_LIBRARY_NAME) NULL };                 \
		static struct tc_shared_library loaded_ = { soname, package, names, &name,         \
							    false };                               \
                                                                                                   \
		return tc_shared_library_load(&loaded_);                                           \
	}
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
