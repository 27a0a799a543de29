/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/frame.h"

#include "base/digits.h"

bool tc_frame_symbol(const struct tc_frame_scope *scope, struct tc_frame frame,
		     struct tc_symbol *out)
{
	const struct tc_symbol *cached;

	/* A trace has the kernel's symbols alone. */
	if (frame.user)
		return false;
	if (!scope->cache)
		return tc_schema_symbol(scope->schema, frame.address, out);
	cached = tc_symbol_cache_find(scope->cache, scope->schema, frame.address);
	if (cached)
		*out = *cached;
	return cached;
}

static struct tc_blob name_of(const struct tc_frame_scope *scope, struct tc_frame frame,
			      char room[static TC_DIGITS_MAX])
{
	struct tc_symbol symbol;

	if (tc_frame_symbol(scope, frame, &symbol))
		return (struct tc_blob){ symbol.name, symbol.name_length };
	return (struct tc_blob){ room, tc_put_hex(stpcpy(room, "0x"), frame.address) - room };
}

void tc_frame_put_name(const struct tc_frame_scope *scope, struct tc_frame frame,
		       struct tc_buf *out)
{
	char room[TC_DIGITS_MAX];
	struct tc_blob text = name_of(scope, frame, room);

	tc_buf_add(out, text.data, text.size);
}

const char *tc_frame_intern(const struct tc_frame_scope *scope, struct tc_frame frame,
			    struct tc_intern *names, struct tc_map *known)
{
	const char *name = frame.user ? NULL : tc_map_get(known, frame.address);
	char room[TC_DIGITS_MAX];
	struct tc_blob text;

	if (name)
		return name;
	text = name_of(scope, frame, room);
	name = tc_intern(names, text.data, text.size);
	return name && (frame.user || tc_map_put(known, frame.address, (void *)name)) ? name : NULL;
}
