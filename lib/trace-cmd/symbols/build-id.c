/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/build-id.h"

struct tc_build_id tc_build_id_of(const void *bytes, size_t size)
{
	struct tc_build_id id = { .size = TC_MIN(size, TC_BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool tc_build_id_equal(const struct tc_build_id *a, const struct tc_build_id *b)
{
	for (size_t i = 0; i < TC_BUILD_ID_MAX; i++) {
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	}
	return !a->size == !b->size;
}

struct tc_build_id_text tc_build_id_text(const struct tc_build_id *id)
{
	struct tc_build_id_text out = { "none" };

	for (size_t i = 0; i < id->size; i++)
		snprintf(out.text + 2 * i, 3, "%02x", id->bytes[i]);
	return out;
}
