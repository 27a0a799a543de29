/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/transfer.h"

/* Both halves of a stack, each as long as a record can be. */
#define MAX_PATH_DEPTH (1U << 15)

struct tc_loaded_path {
	struct tc_path *path;
	uint32_t depth;
};

void tc_transfer_free(struct tc_transfer *t)
{
	tc_map_free(&t->text_numbers, NULL);
	tc_map_free(&t->path_numbers, NULL);
	free(t->texts);
	free(t->paths);
}

/* As LEB128. */
uint64_t tc_transfer_number(struct tc_transfer *t, uint64_t value, uint64_t max)
{
	if (t->out) {
		uint64_t rest = value;

		for (; rest > 0x7f; rest >>= 7)
			tc_buf_putc(t->out, (char)(rest | 0x80));
		tc_buf_putc(t->out, (char)rest);
		return value;
	}
	value = 0;
	for (unsigned int shift = 0; shift < 64 && t->in < t->end && !t->failed; shift += 7) {
		value |= (uint64_t)(*t->in & 0x7f) << shift;
		if (*t->in++ & 0x80)
			continue;
		if (value <= max)
			return value;
		break;
	}
	t->failed = true;
	return 0;
}

/* Most are 0, or a little before the present. Those two swap their codes. */
uint64_t tc_transfer_time(struct tc_transfer *t, uint64_t time)
{
	uint64_t now = t->engine->now, code = time && time != now ? now - time : time;

	code = tc_transfer_number(t, code, UINT64_MAX);
	return code && code != now ? now - code : code;
}

static const char *load_text(struct tc_transfer *t)
{
	uint64_t number = tc_transfer_number(t, 0, t->nr_texts + 1), length;
	const char **slot;

	if (number <= t->nr_texts)
		return number ? t->texts[number - 1] : NULL;
	length = tc_transfer_number(t, 0, UINT64_MAX);
	slot = length <= (size_t)(t->end - t->in) ? TC_PUSH(t->texts, t->nr_texts) : NULL;
	t->failed |= !slot;
	if (!slot)
		return NULL;
	*slot = tc_spans_intern(t->engine, t->in, length);
	t->in += length;
	return *slot;
}

static uintptr_t number_in(const struct tc_map *numbers, const void *item)
{
	return item ? (uintptr_t)tc_map_get(numbers, (uintptr_t)item) : 0;
}

static void give_number(struct tc_transfer *t, struct tc_map *numbers, const void *item)
{
	t->failed |= !tc_map_put(numbers, (uintptr_t)item, (void *)(numbers->count + 1));
}

const char *tc_transfer_text(struct tc_transfer *t, const char *text)
{
	uintptr_t number;

	if (!t->out)
		return load_text(t);
	number = number_in(&t->text_numbers, text);
	if (number || !text) {
		tc_transfer_number(t, number, 0);
		return text;
	}
	give_number(t, &t->text_numbers, text);
	tc_transfer_number(t, t->text_numbers.count, 0);
	tc_buf_add(t->out, text, tc_transfer_number(t, strlen(text), 0));
	return text;
}

const char *tc_transfer_name(struct tc_transfer *t, const char *name)
{
	name = tc_transfer_text(t, name);
	tc_transfer_require(t, name);
	return name ? name : "";
}

static struct tc_path *load_path(struct tc_transfer *t)
{
	uint64_t number = tc_transfer_number(t, 0, t->nr_paths);
	struct tc_loaded_path at = number ? t->paths[number - 1] : (struct tc_loaded_path){ 0 };

	for (uint64_t count = tc_transfer_number(t, 0, MAX_PATH_DEPTH - at.depth);
	     count && !t->failed; count--) {
		struct tc_loaded_path *slot = TC_PUSH(t->paths, t->nr_paths);

		at.path = tc_spans_path(t->engine, at.path, tc_transfer_name(t, NULL));
		at.depth++;
		if (slot)
			*slot = at;
		t->failed |= !slot;
	}
	return at.path;
}

/* The longest start of it that is known, and then the frames that are new. */
struct tc_path *tc_transfer_path(struct tc_transfer *t, struct tc_path *path)
{
	TC_AUTO_FREE struct tc_loaded_path *fresh = NULL;
	struct tc_path *known = path;
	size_t count = 0;

	if (!t->out)
		return load_path(t);
	for (; known && !number_in(&t->path_numbers, known); known = known->parent) {
		struct tc_loaded_path *slot = TC_PUSH(fresh, count);

		t->failed |= !slot;
		if (slot)
			slot->path = known;
	}
	tc_transfer_number(t, number_in(&t->path_numbers, known), 0);
	tc_transfer_number(t, count, 0);
	while (count--) {
		give_number(t, &t->path_numbers, fresh[count].path);
		tc_transfer_text(t, fresh[count].path->name);
	}
	return path;
}
