/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/demangle.h"

#if TC_HAVE_DEMANGLE
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_LENGTH (16U << 10)

struct sink {
	struct tc_buf *out;
	size_t start;
	jmp_buf too_long;
};

/* Back references let a short name stand for gigabytes, and the library has no way to stop. */
static void take(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (sink->out->failed || sink->out->len - sink->start + size > MAX_LENGTH)
		longjmp(sink->too_long, 1);
	tc_buf_add(sink->out, text, size);
}

static bool run(struct sink *sink, const char *name, int options)
{
	if (setjmp(sink->too_long))
		return false;
	/* Rust's older names are valid C++ names too. */
	if (rust_demangle_callback(name, options, take, sink))
		return true;
	sink->out->len = sink->start;
	return cplus_demangle_v3_callback(name, options, take, sink);
}

void tc_demangle(struct tc_buf *out, const char *name, bool parameters)
{
	struct sink sink = { .out = out, .start = out->len };
	size_t length = strcspn(name, "@");
	bool mangled = tc_starts_with(name, "_Z") || tc_starts_with(name, "_R");
	TC_AUTO_FREE char *bare = mangled && length < MAX_LENGTH ? strndup(name, length) : NULL;

	if (bare && run(&sink, bare, parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS))
		name += length;
	else
		out->len = sink.start;
	tc_buf_puts(out, name);
}
#else
void tc_demangle(struct tc_buf *out, const char *name, bool parameters TC_UNUSED)
{
	tc_buf_puts(out, name);
}
#endif
