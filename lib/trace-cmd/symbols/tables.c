/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/tables.h"

#include <inttypes.h>

#include "base/endian.h"
#include "base/map.h"
#include "schema/text.h"

#define MAX_TEXT 65000U

/* A record has those of its kind, in this order. */
enum member {
	TS = 1,
	PID = 2,
	TID = 4,
	PARENT = 8,
	ID = 16,
	START = 32,
	SPAN = 64,
	BUILD = 128,
	TEXT = 256
};

static const uint16_t members[] = {
	[TC_CODE_FILE] = ID | BUILD | TEXT,
	[TC_CODE_MAP] = TS | PID | ID | START | SPAN,
	[TC_CODE_FORK] = TS | PID | TID | PARENT,
	[TC_CODE_EXEC] = TS | PID,
	[TC_CODE_EXIT] = TS | TID,
	[TC_CODE_NAME] = ID | SPAN | TEXT,
};

void tc_code_encode(const struct tc_code_record *record, bool swap, struct tc_buf *out)
{
	unsigned int has = members[record->kind];
	size_t start = out->len;

	tc_buf_number(out, 2, record->kind, swap);
	tc_buf_number(out, 2, 0, swap);
	if (has & TS)
		tc_buf_number(out, 8, record->ts, swap);
	if (has & PID)
		tc_buf_number(out, 4, (uint32_t)record->pid, swap);
	if (has & TID)
		tc_buf_number(out, 4, (uint32_t)record->tid, swap);
	if (has & PARENT)
		tc_buf_number(out, 4, (uint32_t)record->parent, swap);
	if (has & ID)
		tc_buf_number(out, 8, record->file, swap);
	if (has & START)
		tc_buf_number(out, 8, record->start, swap);
	if (has & SPAN) {
		tc_buf_number(out, 8, record->size, swap);
		tc_buf_number(out, 8, record->offset, swap);
	}
	if (has & BUILD) {
		tc_buf_number(out, 4, record->flags, swap);
		tc_buf_number(out, 1, record->build_id.size, swap);
		tc_buf_add(out, record->build_id.bytes, record->build_id.size);
	}
	if (has & TEXT) {
		tc_buf_add(out, record->text, strnlen(record->text, MAX_TEXT));
		tc_buf_putc(out, '\0');
	}
	if (!out->failed)
		tc_store16(out->data + start + 2, out->len - start - 4, swap);
}

static void decode_body(struct tc_cursor *c, struct tc_code_record *out)
{
	unsigned int has = members[out->kind];

	out->ts = has & TS ? tc_cursor_u64(c, "a time") : 0;
	out->pid = has & PID ? (int32_t)tc_cursor_u32(c, "a process") : 0;
	out->tid = has & TID ? (int32_t)tc_cursor_u32(c, "a thread") : 0;
	out->parent = has & PARENT ? (int32_t)tc_cursor_u32(c, "a parent") : 0;
	out->file = has & ID ? tc_cursor_u64(c, "a file") : 0;
	out->start = has & START ? tc_cursor_u64(c, "an address") : 0;
	out->size = has & SPAN ? tc_cursor_u64(c, "a size") : 0;
	out->offset = has & SPAN ? tc_cursor_u64(c, "an offset") : 0;
	if (has & BUILD) {
		const void *id;
		uint8_t size;

		out->flags = tc_cursor_u32(c, "flags");
		size = tc_cursor_u8(c, "a build id's size");
		id = tc_cursor_take(c, size, "a build id");
		out->build_id = tc_build_id_of(id, id ? size : 0);
	}
	out->text = has & TEXT ? tc_cursor_str(c, "a name") : "";
}

bool tc_code_decode(struct tc_cursor *c, struct tc_code_record *out)
{
	while (!c->err && tc_cursor_left(c)) {
		struct tc_cursor body = { .base = c->base + c->pos + 4, .swap = c->swap };

		*out = (struct tc_code_record){ .kind = tc_cursor_u16(c, "a record's kind") };
		body.size = tc_cursor_u16(c, "a record's size");
		body.data = tc_cursor_take(c, body.size, "a record");
		if (c->err || !out->kind || out->kind >= TC_ARRAY_SIZE(members))
			continue;
		decode_body(&body, out);
		c->err = body.err;
		return !c->err;
	}
	return false;
}

void tc_code_describe(const struct tc_code_record *record, struct tc_buf *out)
{
	static const char *const kinds[] = { "", "file", "map", "fork", "exec", "exit", "name" };
	unsigned int has = members[record->kind];

	tc_buf_puts(out, kinds[record->kind]);
	if (has & TS)
		tc_buf_printf(out, " ts=%" PRIu64, record->ts);
	if (has & PID)
		tc_buf_printf(out, " pid=%d", record->pid);
	if (has & TID)
		tc_buf_printf(out, " tid=%d", record->tid);
	if (has & PARENT)
		tc_buf_printf(out, " parent=%d", record->parent);
	if (has & ID)
		tc_buf_printf(out, " file=%" PRIx64, record->file);
	if (has & START)
		tc_buf_printf(out, " start=0x%" PRIx64, record->start);
	if (has & SPAN)
		tc_buf_printf(out, " size=0x%" PRIx64 " offset=0x%" PRIx64, record->size,
			      record->offset);
	if (has & BUILD)
		tc_buf_printf(out, " flags=0x%x build_id=%s", record->flags,
			      tc_build_id_text(&record->build_id).text);
	if (has & TEXT)
		tc_buf_printf(out, " %s", record->text);
}

/* It has no offsets, but the mappings of a file follow each other from its start. */
struct tc_error *tc_code_from_procmaps(const char *text, tc_code_visitor *visit, void *context)
{
	struct tc_scan rest = tc_scan_of((struct tc_blob){ text, strlen(text) });
	struct tc_scan line = tc_scan_until(&rest, '\n');
	struct tc_code_record map = { .kind = TC_CODE_MAP };
	uint64_t pid, end, base = 0;

	if (!tc_scan_number(&line, 16, &pid) || pid > INT32_MAX)
		return NULL;
	map.pid = (int32_t)pid;
	while (tc_scan_left(rest)) {
		struct tc_code_record file = { TC_CODE_FILE, .flags = TC_CODE_FROM_BASE };
		TC_AUTO_FREE char *path = NULL;

		line = tc_scan_until(&rest, '\n');
		if (!tc_scan_number(&line, 16, &map.start) || !tc_scan_number(&line, 16, &end) ||
		    end < map.start || !tc_scan_accept(&line, "/"))
			continue;
		file.text = path = strndup(line.at - 1, tc_scan_left(line) + 1);
		TC_TRY_ALLOC(path);
		file.file = tc_hash_bytes(path, strlen(path));
		if (file.file != map.file)
			base = map.start;
		map.file = file.file;
		map.size = end - map.start;
		map.offset = map.start - base;
		TC_TRY(visit(context, &file));
		TC_TRY(visit(context, &map));
	}
	return NULL;
}
