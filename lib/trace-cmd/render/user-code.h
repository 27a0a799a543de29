/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts names into the text of the events that hold user addresses. */
#pragma once

#include "render/printer.h"
#include "stream/stream.h"

/* Where an event has them. Zeroed is nowhere. */
struct tc_user_code_fields {
	bool any;
	const struct tc_field *probed, *return_to; /* of a probe; without them it has a stack */
};

struct tc_user_code_fields tc_user_code_fields_of(struct tc_schema *schema,
						  const struct tc_event *event);
/* The row's own text is in `out` from `start` on. It stays as it is if no name is known. */
void tc_print_user_code(struct tc_print_context *context, const struct tc_user_code_fields *fields,
			const struct tc_row *row, size_t start, struct tc_buf *out);
/* Appends a frame's name, after those of the functions inlined there, each on its own line. */
void tc_print_frame_levels(const struct tc_frame_scope *scope, struct tc_frame frame,
			   struct tc_buf *out);
