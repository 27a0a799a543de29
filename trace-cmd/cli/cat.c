/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/cat.h"

#include <errno.h>
#include <fcntl.h>

#include "base/escape.h"
#include "cli/output.h"
#include "kernel/tracefs.h"

#define READ_SIZE (64U << 10)

struct tc_error *cat_text(const char *text, size_t size)
{
	TC_AUTO_BUF safe = { 0 };

	tc_escape_terminal(&safe, text, size, true);
	return cli_write(&safe);
}

struct tc_error *cat_file(const char *instance, const char *file)
{
	/* With this option the trace is binary on purpose. */
	bool binary = !isatty(STDOUT_FILENO) && tc_tracefs_holds(instance, "options/bin", "1");
	TC_AUTO_BUF text = { 0 };
	TC_AUTO_CLOSE int fd = -1;

	TC_TRY(tc_tracefs_open(instance, file, O_RDONLY, &fd));
	for (;;) {
		char *to = tc_buf_reserve(&text, READ_SIZE);
		const char *last_line;
		size_t whole;
		ssize_t got;

		TC_TRY_ALLOC(to);
		got = read(fd, to, READ_SIZE);
		if (got < 0)
			return tc_error_errno(errno, "cannot read %s", file);
		if (got == 0)
			return cat_text(text.data, text.len);
		text.len += got;
		if (binary) {
			TC_TRY(cli_write(&text));
			continue;
		}
		/* Whole lines, so that no character is cut in two. */
		last_line = memrchr(text.data, '\n', text.len);
		whole = last_line ? last_line + 1 - text.data : 0;
		TC_TRY(cat_text(text.data, whole));
		text.len -= whole;
		memmove(text.data, text.data + whole, text.len);
	}
}
