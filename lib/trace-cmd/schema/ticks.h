/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "base/buf.h"

/*
 * No trace holds the length of a tick, so a call of jiffies_to_msecs() in the text of a format file
 * becomes its arithmetic. `tick` is in nanoseconds; with 0 nothing changes.
 */
struct tc_error *tc_spell_out_ticks(struct tc_buf *format, uint64_t tick);
