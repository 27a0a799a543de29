/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The commonest columns, read with no branch on their kind or value: numbers and tasks' names that
 * lie at a fixed place, in this machine's byte order. They read a little past a field, as the
 * records of a stream allow.
 */
#pragma once

#include "stream/stream.h"

#define TC_DIRECT_NAME_SIZE 16U
/* What tc_direct_copy_name() gives for a name that needs escaping. */
#define TC_NOT_PLAIN SIZE_MAX

struct tc_direct {
	uint64_t mask, sign; /* of a number's bits; the mask is 0 for a name */
	uint32_t offset;
	uint32_t end; /* UINT32_MAX if the field is not direct */
};

static inline struct tc_direct tc_direct_of(const struct tc_field *field, bool is_text)
{
	struct tc_direct direct = { .end = UINT32_MAX };
	uint32_t size = field ? field->size : 0;

	if (TC_HOST_BIG_ENDIAN || !size || field->flags & TC_FIELD_DYNAMIC ||
	    field->offset > UINT16_MAX)
		return direct;
	if (is_text ? size != TC_DIRECT_NAME_SIZE : field->swap || size > 8 || size & (size - 1))
		return direct;
	direct = (struct tc_direct){ .offset = field->offset, .end = field->offset + size };
	if (!is_text) {
		direct.mask = UINT64_MAX >> (64 - 8 * size);
		direct.sign = field->flags & TC_FIELD_SIGNED ? direct.mask / 2 + 1 : 0;
	}
	return direct;
}

static inline bool tc_direct_is_in(const struct tc_direct *direct, const struct tc_row *row)
{
	return TC_LIKELY(direct->end <= row->size);
}

/* As tc_field_number(). */
static inline uint64_t tc_direct_number(const struct tc_direct *direct, const struct tc_row *row)
{
	return ((tc_load64(row->data + direct->offset, false) & direct->mask) ^ direct->sign) -
	       direct->sign;
}

typedef uint64_t tc_word_pair __attribute__((vector_size(16)));

/* Sets each byte that is not printable ASCII, or means something in JSON or CSV. */
static inline tc_word_pair tc_special_bytes(tc_word_pair text)
{
	typedef uint8_t bytes __attribute__((vector_size(16)));
	typedef int8_t signed_bytes __attribute__((vector_size(16)));
	bytes c = (bytes)text;

	/* Adding one makes DEL and all past it negative, or zero. */
	return (tc_word_pair)(((signed_bytes)(c + 1) <= ' ') | (c == '"') | (c == ',') |
			      (c == ';') | (c == '\\'));
}

/* Copies all TC_DIRECT_NAME_SIZE bytes. The length of the text in them, or TC_NOT_PLAIN. */
static inline size_t tc_direct_copy_name(char *to, const void *name)
{
	const uint64_t last = UINT64_C(1) << 63;
	tc_word_pair text, special;
	size_t length;

	memcpy(&text, name, sizeof(text));
	memcpy(to, &text, sizeof(text));
	special = tc_special_bytes(text);
	length = (__builtin_ctzll(special[0] | last) + 1) / 8;
	length += length / 8 * (__builtin_ctzll(special[1] | last) / 8);
	return TC_LIKELY(!((const char *)name)[length]) ? length : TC_NOT_PLAIN;
}

/* The names of one batch's tasks, padded for tc_direct_copy_name(). Start with it zeroed. */
struct tc_direct_names {
	struct tc_direct_name {
		const char *name;
		char padded[TC_DIRECT_NAME_SIZE];
	} by_address[128];
};

static inline size_t tc_direct_copy_comm(char *to, struct tc_direct_names *names,
					 const struct tc_row *row)
{
	struct tc_direct_name *known =
		&names->by_address[(uintptr_t)row->comm * UINT64_C(0x9e3779b97f4a7c15) >> 57];

	if (TC_UNLIKELY(known->name != row->comm)) {
		*known = (struct tc_direct_name){ .name = row->comm };
		memcpy(known->padded, row->comm, strnlen(row->comm, sizeof(known->padded)));
	}
	return TC_HOST_BIG_ENDIAN ? TC_NOT_PLAIN : tc_direct_copy_name(to, known->padded);
}
