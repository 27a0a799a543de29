/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/side-files.h"

#include "base/io.h"

char *tc_side_file_path(const char *output, const char *kind)
{
	for (unsigned int number = 1;; number++) {
		char *path = tc_format("%s.%s.%u", output, kind, number);

		if (!path || access(path, F_OK) < 0)
			return path;
		free(path);
	}
}

struct tc_error *tc_save_histograms(const struct tc_strings *paths, const char *output,
				    const struct tc_context *ctx)
{
	TC_AUTO(tc_outfile) *file = NULL;
	TC_AUTO_FREE char *path = NULL;
	TC_AUTO_BUF text = { 0 };

	if (!paths->count)
		return NULL;
	if (!output) {
		tc_log(ctx, TC_LOG_WARNING,
		       "the histograms cannot be saved from here, and are lost");
		return NULL;
	}
	for (size_t i = 0; i < paths->count; i++) {
		tc_buf_printf(&text, "%s# %s\n", i ? "\n" : "", paths->items[i]);
		TC_TRY(tc_read_file(paths->items[i], &text));
	}
	TC_TRY_ALLOC(path = tc_side_file_path(output, "hist"));
	TC_TRY(tc_outfile_open(path, &file));
	TC_TRY(tc_write_all(file->fd, text.data, text.len, path));
	TC_TRY(tc_outfile_commit(file));
	tc_log(ctx, TC_LOG_WARNING, "the triggers' histograms go with them: their text is in %s",
	       path);
	return NULL;
}
