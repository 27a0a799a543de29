/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A buffer whose events the recorder makes itself. Its pages wait here as in a ring buffer: when a
 * CPU's are too many, the oldest are lost. One thread at a time, but any may ask for the counts.
 */
#pragma once

#include "capture/cpu-reader.h"

struct tc_own_buffer;

/* Adds it to `meta`. `size_kb` is for each CPU, or 0 for the default. */
struct tc_error *tc_own_buffer_new(struct tc_meta *meta, const char *name, const char *clock,
				   uint64_t size_kb, struct tc_own_buffer **out);
void tc_own_buffer_free(struct tc_own_buffer *own);

/* Among the buffers of `meta`. */
size_t tc_own_buffer_index(const struct tc_own_buffer *own);
/* One that is older than its CPU's last gets the time of that. */
struct tc_error *tc_own_buffer_add(struct tc_own_buffer *own, uint32_t cpu, uint64_t ts,
				   const void *event, size_t size);
void tc_own_buffer_lose(struct tc_own_buffer *own, uint32_t cpu, uint64_t count);
struct tc_error *tc_own_buffer_read(struct tc_own_buffer *own, enum tc_reach reach,
				    struct tc_sink *sink);
struct tc_cpu_counts tc_own_buffer_counts(const struct tc_own_buffer *own, uint32_t cpu);
/* Those that were lost after their CPU's last event, and so have no mark in a page. */
uint64_t tc_own_buffer_lost_last(const struct tc_own_buffer *own);
