/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One value of a column. */
#pragma once

#include "base/util.h"

enum tc_datum_type {
	TC_DATUM_NULL,
	TC_DATUM_INT,
	TC_DATUM_NAME, /* terminated text, without a `size`, that lives as long as its reader */
	TC_DATUM_TEXT,
	TC_DATUM_BLOB,
	TC_DATUM_UINT,
	TC_DATUM_REAL,
};

struct tc_datum {
	uint8_t type;
	uint32_t size;
	union {
		int64_t number;
		uint64_t unsigned_number;
		double real;
		const char *bytes;
	};
};

static inline struct tc_datum tc_datum_int(int64_t number)
{
	return (struct tc_datum){ .type = TC_DATUM_INT, .number = number };
}

static inline struct tc_datum tc_datum_uint(uint64_t number)
{
	return (struct tc_datum){ .type = TC_DATUM_UINT, .unsigned_number = number };
}

static inline struct tc_datum tc_datum_real(double real)
{
	return (struct tc_datum){ .type = TC_DATUM_REAL, .real = real };
}

/* NULL gives TC_DATUM_NULL. */
static inline struct tc_datum tc_datum_name(const char *name)
{
	return (struct tc_datum){ .type = name ? TC_DATUM_NAME : TC_DATUM_NULL, .bytes = name };
}

static inline struct tc_datum tc_datum_bytes(enum tc_datum_type type, const void *bytes,
					     size_t size)
{
	return (struct tc_datum){ .type = type, .size = size, .bytes = bytes ? bytes : "" };
}

static inline size_t tc_datum_size(const struct tc_datum *datum)
{
	return datum->type == TC_DATUM_NAME ? strlen(datum->bytes) : datum->size;
}

/* Empty if there is no value. */
static inline struct tc_blob tc_datum_blob(struct tc_datum datum)
{
	return (struct tc_blob){ datum.bytes, tc_datum_size(&datum) };
}
