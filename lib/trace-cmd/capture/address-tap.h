/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Picks the user addresses out of ftrace's pages as they pass: those of user stacks and uprobes.
 * They wait in a queue, so that a reader never waits for a binary to be read. Thread-safe.
 */
#pragma once

#include "dat/meta.h"

struct tc_used_address {
	uint64_t ts, address;
	int32_t pid;
	bool is_return;
};

struct tc_address_tap;

/* For the events that `meta` has formats of now. */
struct tc_error *tc_address_tap_new(const struct tc_meta *meta, struct tc_address_tap **out);
void tc_address_tap_free(struct tc_address_tap *tap);

void tc_address_tap_scan(struct tc_address_tap *tap, const struct tc_layout *layout,
			 const void *pages, size_t size);
/* Hands over the queue, of struct tc_used_address. The caller frees it. */
struct tc_buf tc_address_tap_take(struct tc_address_tap *tap);
/* Whether the queue was ever full, so that addresses were left out. */
bool tc_address_tap_overflowed(struct tc_address_tap *tap);
