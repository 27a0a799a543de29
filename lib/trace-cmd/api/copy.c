/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies a trace, or a part of it. */
#include "stream/copy.h"

#include "api/selection.h"
#include "spans/checkpoints.h"

struct tracecmd_error *tracecmd_input_copy(struct tracecmd_input *handle, const char *path,
					   const struct tracecmd_selection *selection,
					   const struct tracecmd_copy_options *options)
{
	TC_AUTO_SELECTION chosen = { 0 };
	struct tracecmd_copy_options given;
	struct tc_copy_options inner;
	struct tc_api_context ctx;
	struct tc_copy_buffer only;

	TC_API_REQUIRE(handle && path);
	TC_API_TRY(tc_api_import(&given, sizeof(given), options, "tracecmd_copy_options"));
	TC_API_TRY(tc_api_check_flags(given.flags, TRACECMD_COPY_TRIM, "tracecmd_copy_options"));
	TC_API_TRY(tc_api_selection_import(handle, selection, &chosen));
	tc_api_context_derive(&ctx, &handle->file->ctx, given.progress, given.progress_context);
	inner = (struct tc_copy_options){
		.selection = selection ? &chosen.rows : NULL,
		.events = chosen.events,
		.nr_events = chosen.nr_events,
		.trim = given.flags & TRACECMD_COPY_TRIM,
		.ctx = &ctx.ctx,
		.append = tc_checkpoints_append,
	};
	if (chosen.only_source) {
		only.from = only.to = chosen.only_source->buffer->name;
		inner.buffers = &only;
		inner.nr_buffers = 1;
	}
	TC_API_TRY(tc_api_file_format(given.file_version, given.compression, &inner.format));
	TC_API_TRY(tc_trace_copy(handle->file->trace, path, &inner));
	return tc_api_error(tc_error_hint(tc_trace_damage(handle->file->trace),
					  "all that was intact is in %s", path));
}
