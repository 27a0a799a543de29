/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads what a trace.dat says about the machine from the running kernel. */
#pragma once

#include "dat/meta.h"

/*
 * Metadata for these buffers ("" is the top one, which otherwise has no CPUs): their layout and
 * clocks, the tracers' formats, printk formats, uname and a new trace id.
 */
struct tc_error *tc_metadata_new(const struct tc_strings *buffers, struct tc_meta **out);
/* Whether a buffer is for CPU samples or BPF records, rather than an instance of the kernel. */
bool tc_metadata_is_own_buffer(const struct tc_meta *meta, size_t buffer);
/* Adds the formats of these events, "SYSTEM:EVENT", unless they are there; see enumerators.h. */
struct tc_error *tc_metadata_add_formats(struct tc_meta *meta, const struct tc_strings *events);
/* Adds the formats that are missing for the ids whose bit is set; bit N is in ids[N / 8]. */
struct tc_error *tc_metadata_add_formats_by_id(struct tc_meta *meta, const uint8_t *ids);
#define TC_EVENT_ID_BYTES (65536 / 8)

/* Reads a part anew: kallsyms, printk formats, task names, BTF or modules. */
struct tc_error *tc_metadata_read_part(struct tc_meta *meta, enum tc_part part);
/* Adds BTF if a buffer records function arguments, and what relocates a persistent buffer. */
struct tc_error *tc_metadata_add_extras(struct tc_meta *meta);
/* Adds each CPU's statistics. */
struct tc_error *tc_metadata_add_statistics(struct tc_meta *meta);
/* Takes the text of each buffer that is marked `is_latency`, and has none yet. */
struct tc_error *tc_metadata_add_latency_texts(struct tc_meta *meta);

/* What to say about the timestamps. */
struct tc_time_options {
	bool date, tsc2nsec;
	int64_t offset; /* in the clock's units */
};

struct tc_error *tc_metadata_add_times(struct tc_meta *meta, const struct tc_time_options *options);
/* Adds the address map of a process, or replaces it. Once it has ended there is none to add. */
struct tc_error *tc_metadata_add_process_map(struct tc_meta *meta, int32_t pid);
