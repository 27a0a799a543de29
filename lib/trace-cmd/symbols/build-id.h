/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What tells one build of a program from another. */
#pragma once

#include "base/util.h"

#define TC_BUILD_ID_MAX 32

struct tc_build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[TC_BUILD_ID_MAX];
};

struct tc_build_id_text {
	char text[2 * TC_BUILD_ID_MAX + 1];
};

/* A longer one is cut. */
struct tc_build_id tc_build_id_of(const void *bytes, size_t size);
/* Zeros at the end do not count, since perf pads a short id with them. */
bool tc_build_id_equal(const struct tc_build_id *a, const struct tc_build_id *b);
/* In hexadecimal, or "none". */
struct tc_build_id_text tc_build_id_text(const struct tc_build_id *id);
