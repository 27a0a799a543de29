/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/frame.h"

#include <inttypes.h>

#include "base/digits.h"

bool tc_frame_place(const struct tc_frame_scope *scope, struct tc_frame frame,
		    struct tc_user_place *out)
{
	struct tc_user_names *names = frame.user ? tc_schema_user_names(scope->schema) : NULL;
	int32_t tid = scope->pid;

	/* Maps that were saved once know no threads. */
	if (frame.process && !tc_user_names_process(names, tid, scope->ts))
		tid = frame.process;
	return tc_user_names_find(names, tid, scope->ts, frame.address, frame.is_return, out);
}

unsigned int tc_frame_levels(const struct tc_frame_scope *scope, struct tc_frame frame)
{
	struct tc_user_place place;

	if (!frame.user || !tc_user_names_have_lines(tc_schema_user_names(scope->schema)))
		return 1;
	return tc_frame_place(scope, frame, &place) && place.nr_lines ? place.nr_lines : 1;
}

static bool user_symbol(const struct tc_frame_scope *scope, struct tc_frame frame,
			struct tc_symbol *out)
{
	struct tc_user_place place;

	if (!tc_frame_place(scope, frame, &place) || !place.function)
		return false;
	*out = (struct tc_symbol){ frame.address - place.function_offset, .name = place.function,
				   .name_length = strlen(place.function) };
	return true;
}

bool tc_frame_symbol(const struct tc_frame_scope *scope, struct tc_frame frame,
		     struct tc_symbol *out)
{
	const struct tc_symbol *cached;

	if (frame.user)
		return user_symbol(scope, frame, out);
	if (!scope->cache)
		return tc_schema_symbol(scope->schema, frame.address, out);
	cached = tc_symbol_cache_find(scope->cache, scope->schema, frame.address);
	if (cached)
		*out = *cached;
	return cached;
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static void put_place(const struct tc_user_place *place, unsigned int level, struct tc_buf *out)
{
	const struct tc_source_line *line = level < place->nr_lines ? &place->lines[level] : NULL;

	if (line || place->function)
		tc_buf_puts(out, line ? line->function : place->function);
	else
		tc_buf_printf(out, "%s+0x%" PRIx64, last_part(place->binary), place->offset);
	if (line && line->file)
		tc_buf_printf(out, " (%s:%u)", last_part(line->file), line->line);
}

void tc_frame_put_name(const struct tc_frame_scope *scope, struct tc_frame frame,
		       struct tc_buf *out)
{
	struct tc_user_place place;
	struct tc_symbol symbol;

	if (frame.user && tc_frame_place(scope, frame, &place)) {
		put_place(&place, frame.level, out);
	} else if (!frame.user && tc_frame_symbol(scope, frame, &symbol)) {
		tc_buf_add(out, symbol.name, symbol.name_length);
	} else {
		tc_buf_puts(out, "0x");
		tc_buf_hex(out, frame.address);
	}
}

static const char *intern_user(const struct tc_frame_scope *scope, struct tc_frame frame,
			       struct tc_intern *names)
{
	TC_AUTO_BUF text = { 0 };
	struct tc_user_place place;
	char room[TC_DIGITS_MAX];

	if (!tc_frame_place(scope, frame, &place))
		return tc_intern(names, room, tc_put_hex(stpcpy(room, "0x"), frame.address) - room);
	if (place.function && !place.nr_lines)
		return tc_intern(names, place.function, strlen(place.function));
	put_place(&place, frame.level, &text);
	return text.failed ? NULL : tc_intern(names, tc_buf_str(&text), text.len);
}

const char *tc_frame_intern(const struct tc_frame_scope *scope, struct tc_frame frame,
			    struct tc_intern *names, struct tc_map *known)
{
	const char *name = frame.user ? intern_user(scope, frame, names) :
					tc_map_get(known, frame.address);
	TC_AUTO_BUF text = { 0 };

	if (name || frame.user)
		return name;
	tc_frame_put_name(scope, frame, &text);
	name = text.failed ? NULL : tc_intern(names, tc_buf_str(&text), text.len);
	return name && tc_map_put_hot(known, frame.address, (void *)name) ? name : NULL;
}
