/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of rows. */
#include "render/formatter.h"

#include "api/events.h"
#include "api/input.h"

#define KNOWN_FLAGS                                                                                \
	(TRACECMD_FORMAT_NO_PLUGINS | TRACECMD_FORMAT_RAW | TRACECMD_FORMAT_NANOSECONDS |          \
	 TRACECMD_FORMAT_LATENCY)

struct tracecmd_formatter {
	struct tc_api_file *file;
	struct tc_formatter *formatter;
	struct tc_buf text;
};

TC_DEFINE_AUTO(tracecmd_formatter, tracecmd_formatter_free)

struct tracecmd_error *tracecmd_formatter_new(struct tracecmd_input *handle,
					      const struct tracecmd_formatter_options *options,
					      struct tracecmd_formatter **formatter)
{
	TC_AUTO(tracecmd_formatter) *made = NULL;
	struct tracecmd_formatter_options given;
	struct tc_formatter_options inner;

	TC_API_REQUIRE(handle && formatter);
	*formatter = NULL;
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_formatter_options"));
	TC_API_TRY(tc_api_check_flags(given.flags, KNOWN_FLAGS, "tracecmd_formatter_options"));
	inner = (struct tc_formatter_options){
		.no_plugins = given.flags & TRACECMD_FORMAT_NO_PLUGINS ||
			      handle->file->flags & TRACECMD_INPUT_NO_PLUGINS,
		.local_plugins = handle->file->flags & TRACECMD_INPUT_NO_SYSTEM_PLUGINS,
		.raw = given.flags & TRACECMD_FORMAT_RAW,
		.nanoseconds = given.flags & TRACECMD_FORMAT_NANOSECONDS,
		.latency = given.flags & TRACECMD_FORMAT_LATENCY,
		.ctx = &handle->file->ctx.ctx,
	};
	TC_API_TRY_ALLOC(made = calloc(1, sizeof(*made)));
	made->file = tc_api_file_get(handle->file);
	TC_API_TRY(tc_formatter_new(made->file->trace, &inner, &made->formatter));
	*formatter = TC_TAKE(made);
	return NULL;
}

void tracecmd_formatter_free(struct tracecmd_formatter *formatter)
{
	if (!formatter)
		return;
	tc_formatter_auto(&formatter->formatter);
	tc_buf_free(&formatter->text);
	tc_api_file_put(formatter->file);
	free(formatter);
}

static struct tc_error *format(struct tracecmd_formatter *formatter, const struct tracecmd_row *row,
			       bool whole_line, const char **text, size_t *length)
{
	const struct tc_trace *trace = formatter->file->trace;
	struct tc_buf *out = &formatter->text;
	struct tc_row inner;

	if (row->buffer >= trace->nr_sources ||
	    !tc_api_import_row(&trace->sources[row->buffer], row, &inner))
		return tc_error_new(TC_EUSAGE, "the row is not one of %s",
				    tc_file_name(trace->files[0]));
	out->len = 0;
	TC_TRY(whole_line ? tc_formatter_line(formatter->formatter, &inner, NULL, out) :
			    tc_formatter_body(formatter->formatter, &inner, out));
	if (whole_line && out->len && out->data[out->len - 1] == '\n')
		out->len--;
	*text = tc_buf_str(out);
	if (length)
		*length = out->len;
	return tc_buf_error(out);
}

struct tracecmd_error *tracecmd_formatter_line(struct tracecmd_formatter *formatter,
					       const struct tracecmd_row *row, const char **text,
					       size_t *length)
{
	TC_API_REQUIRE(formatter && row && text);
	return tc_api_error(format(formatter, row, true, text, length));
}

struct tracecmd_error *tracecmd_formatter_body(struct tracecmd_formatter *formatter,
					       const struct tracecmd_row *row, const char **text,
					       size_t *length)
{
	TC_API_REQUIRE(formatter && row && text);
	return tc_api_error(format(formatter, row, false, text, length));
}
