/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Untrusted bytes pass through a cursor. Its first failure sticks, and later reads give 0 or
 * NULL: read a group, then check `err` before using any value. The caller owns `err`.
 */
#pragma once

#include "base/error.h"

struct tc_cursor {
	const uint8_t *data;
	size_t size, pos; /* pos <= size, always */
	uint64_t base; /* where `data` lies in its file, for messages */
	bool swap;
	struct tc_error *err; /* TC_ECORRUPT */
};

static inline size_t tc_cursor_left(const struct tc_cursor *c)
{
	return c->size - c->pos;
}

/* `what` names the item in the error. */
const void *tc_cursor_take(struct tc_cursor *c, uint64_t n, const char *what);
uint8_t tc_cursor_u8(struct tc_cursor *c, const char *what);
uint16_t tc_cursor_u16(struct tc_cursor *c, const char *what);
uint32_t tc_cursor_u32(struct tc_cursor *c, const char *what);
uint64_t tc_cursor_u64(struct tc_cursor *c, const char *what);
/* A NUL-terminated string, borrowed from the data. "" on failure. */
const char *tc_cursor_str(struct tc_cursor *c, const char *what);
/* Fails the cursor with the caller's own finding, unless it has failed already. */
void tc_cursor_fail(struct tc_cursor *c, const char *fmt, ...) TC_PRINTF(2, 3);
