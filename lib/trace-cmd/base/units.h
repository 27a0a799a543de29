/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Numbers, times and sizes as people type and read them. Failures are TC_EUSAGE. */
#pragma once

#include "base/error.h"

/* Decimal, or hexadecimal after 0x; the whole text, within [min, max]. */
struct tc_error *tc_parse_int(const char *text, int64_t min, int64_t max, int64_t *out);
/* Such as 1.5s, 20ms, 7us, 5ns, 2m or 1h; seconds without a unit. Exact to the nanosecond. */
struct tc_error *tc_parse_duration(const char *text, uint64_t *ns);
/* Such as 64K, 1.5M, 2GiB or 100MB, all in powers of 1024. It must have a unit. */
struct tc_error *tc_parse_size(const char *text, uint64_t *bytes);

/* Short texts, returned by value: printf("%s", tc_show_size(n).text). */
struct tc_shown {
	char text[32];
};

struct tc_shown tc_show_duration(uint64_t ns); /* 950 ns, 1.25 us, 12.5 ms, 125 s */
struct tc_shown tc_show_size(uint64_t bytes); /* 512 B, 1.5 MiB */
struct tc_shown tc_show_count(uint64_t n); /* 1,234,567 */
