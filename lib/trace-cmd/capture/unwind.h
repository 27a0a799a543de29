/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Walks a sampled user stack by the call frame information of its binaries. One thread at a time.
 */
#pragma once

#include "kernel/sampling.h"
#include "symbols/collector.h"

#define TC_MAX_UNWOUND 256

struct tc_unwinder;

/* The collector is borrowed. */
struct tc_error *tc_unwinder_new(struct tc_collector *collector, struct tc_unwinder **out);
void tc_unwinder_free(struct tc_unwinder *unwinder);
/* Returns how many frames it found, from the innermost out: those that the saved bytes reach. */
size_t tc_unwind(struct tc_unwinder *unwinder, const struct tc_taken_sample *sample,
		 uint64_t frames[TC_MAX_UNWOUND]);
