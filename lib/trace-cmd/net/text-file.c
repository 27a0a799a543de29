/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/text-file.h"

#include <errno.h>
#include <sys/stat.h>

#define MAX_SIZE (1U << 20)
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* The group root may read, since that is how systemd hands a credential to a service. */
static struct tc_error *check_secret(int fd, const char *path)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return tc_error_errno(errno, "%s", path);
	if (!S_ISREG(st.st_mode) || !(st.st_mode & (st.st_gid ? 0066 : 0026)))
		return NULL;
	return tc_error_new(TC_EFAILED,
			    "%s: the key is open to other users (mode %03o): chmod 600 it", path,
			    st.st_mode & 0777);
}

static void add_trimmed(struct tc_buf *out, const char *line, size_t length)
{
	while (length && strchr(" \t", line[length - 1]))
		length--;
	for (; length && strchr(" \t", *line); length--)
		line++;
	tc_buf_add(out, line, length);
	tc_buf_putc(out, '\n');
}

struct tc_error *tc_text_file_read(const char *path, bool secret, struct tc_buf *out)
{
	TC_AUTO_FCLOSE FILE *file = fopen(path, "re");
	TC_AUTO_FREE char *text = NULL;
	size_t size;

	if (!file)
		return tc_error_errno(errno, "%s", path);
	if (secret)
		TC_TRY(check_secret(fileno(file), path));
	text = calloc(1, MAX_SIZE + 2);
	TC_TRY_ALLOC(text);
	size = fread(text, 1, MAX_SIZE + 1, file);
	if (ferror(file))
		return tc_error_errno(errno, "%s", path);
	if (size > MAX_SIZE)
		return tc_error_new(TC_ELIMIT, "%s: it is over the limit of 1 MiB", path);
	if (strlen(text) != size)
		return tc_error_new(TC_EFORMAT, "%s: it is binary or UTF-16: save it as UTF-8",
				    path);
	for (char *at = text; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	for (const char *at = text; *at;) {
		size_t length;

		at += tc_starts_with(at, BOM) ? strlen(BOM) : 0;
		length = strcspn(at, "\r\n");
		add_trimmed(out, at, length);
		at += length;
		at += *at == '\r';
		at += *at == '\n';
	}
	return tc_buf_error(out);
}
