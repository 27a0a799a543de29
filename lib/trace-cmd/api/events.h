/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Public event types and rows, from the library's own. */
#pragma once

#include "api/boundary.h"
#include "stream/stream.h"

/* The size of struct tracecmd_row in the first release. */
#define TC_API_MIN_ROW_SIZE (offsetof(struct tracecmd_row, buffer) + sizeof(uint32_t))

static inline const struct tracecmd_event *tc_api_event(const struct tc_event *event)
{
	return (const struct tracecmd_event *)event;
}

/* A handle's trace has one file, so its sources are numbered like its buffers. */
static inline void tc_api_export_row(void *to, size_t size, const struct tc_row *from)
{
	const struct tracecmd_row row = {
		.ts = from->ts,
		.lost = from->lost,
		.event = tc_api_event(from->event),
		.data = from->data,
		.comm = from->comm,
		.size = from->size,
		.pid = from->pid,
		.cpu = from->cpu,
		.buffer = from->source,
	};

	if (TC_LIKELY(size == sizeof(row))) {
		*(struct tracecmd_row *)to = row;
		return;
	}
	memset(to, 0, size);
	memcpy(to, &row, TC_MIN(size, sizeof(row)));
}

/* The data is decoded again, since the row is the caller's. False if `source` lacks its CPU. */
bool tc_api_import_row(const struct tc_source *source, const struct tracecmd_row *row,
		       struct tc_row *out);

/* By "EVENT", "SYSTEM:EVENT" or "SYSTEM/EVENT". */
struct tc_error *tc_api_find_event(const struct tc_source *source, const char *text,
				   const struct tc_event **out);
