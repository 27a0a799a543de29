/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The layouts of a kernel's structures, from BTF or DWARF that is not trusted. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "base/map.h"

struct btf;

struct tc_member {
	uint64_t bit_offset;
	uint64_t size; /* of its type, in bytes */
	uint8_t bits; /* of a bit field; otherwise 0 */
	uint64_t type; /* the backend's own number */
};

/* A backend embeds it first. */
struct tc_structs {
	/* The next struct of this name, of which there may be several. `index` starts as 0. */
	bool (*next_struct)(struct tc_structs *types, const char *name, size_t *index,
			    struct tc_member *out);
	/* It looks into members without names too. The offset counts from the start of `type`. */
	bool (*member)(struct tc_structs *types, uint64_t type, const char *name,
		       struct tc_member *out);
	bool (*enumerator)(struct tc_structs *types, const char *name, uint64_t *out);
	void (*free)(struct tc_structs *types);
	struct btf *btf; /* NULL for DWARF */
	struct tc_map found; /* by the hash of a path */
};

/* How deep unnamed members and typedefs may nest. */
#define TC_MAX_TYPE_DEPTH 16

/* The bytes are copied. */
struct tc_error *tc_structs_of_btf(const void *data, size_t size, struct tc_structs **out);
void tc_structs_free(struct tc_structs *types);

/* "STRUCT", or "STRUCT.MEMBER.MEMBER". NULL if this kernel has none. */
const struct tc_member *tc_structs_find(struct tc_structs *types, const char *path);
