/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fields of libbabeltrace2, in the form of decode.h. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "base/buf.h"
#include "import/ctf/decode.h"

#define TC_BABELTRACE_SONAME "libbabeltrace2.so.0"
#define TC_BABELTRACE_PACKAGE "libbabeltrace2-0"

/* Those of one event. Start with { .out = ... }. */
struct tc_ctf_values {
	struct tc_buf *out;
	size_t data_size;
	bool is_cut; /* at TC_CTF_MAX_DATA */
};

struct tc_error *tc_ctf_fields_load(void);
void tc_ctf_add_columns(struct tc_buf *out, const bt_field *structure, bool is_context);
void tc_ctf_add_values(struct tc_ctf_values *values, const bt_field *field);
/* 0 or "" if `structure` is NULL, or has no such member. */
uint64_t tc_ctf_member_number(const bt_field *structure, const char *name);
const char *tc_ctf_member_text(const bt_field *structure, const char *name);
