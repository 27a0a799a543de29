/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What spans are called, for whoever times them without the engine. */
#pragma once

#include "base/units.h"
#include "stream/trace.h"

/* "mutex", from the flags of contention_begin. */
const char *tc_lock_type(uint64_t flags);
/* "8:0 write", from a request's `dev` and `rwbs`. */
struct tc_shown tc_request_label(uint32_t device, struct tc_blob rwbs);
/* "openat", or "syscall_N". */
struct tc_shown tc_syscall_label(const struct tc_source *source, int64_t number);
