/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spans/task-state.h"

/* For a format that prints a bare number: the bits that every kernel agrees on, and the rest. */
static const char common_table[] = "{1,\"S\"}{2,\"D\"}{4,\"T\"}{8,\"t\"}{16,\"X\"}{32,\"Z\"}"
				   "{192,\"?\"}";

/* Appends the letters of `state` by each `{ 0x02, "D" }` in `text`. False if there is none. */
static bool add_letters(const char *text, size_t size, uint64_t state, struct tc_shown *out)
{
	const char *end = text + size;
	bool found = false;

	for (const char *at = text; at < end && (at = memchr(at, '{', end - at)); at++) {
		size_t length = strlen(out->text);
		char entry[48] = "", letters[4], *rest;
		uint64_t bits;

		memcpy(entry, at + 1, TC_MIN((size_t)(end - at - 1), sizeof(entry) - 1));
		bits = strtoull(entry, &rest, 0);
		if (!bits || sscanf(rest + strspn(rest, "uUlL"), " , \"%3[^\"]\"", letters) != 1)
			continue;
		found = true;
		if (state & bits)
			snprintf(out->text + length, sizeof(out->text) - length, "%s%s",
				 length ? "|" : "", letters);
	}
	return found;
}

struct tc_shown tc_task_state_letters(const struct tc_event *sched_switch, uint64_t state)
{
	struct tc_shown out = { "" };

	if (!add_letters(sched_switch->print_fmt.data, sched_switch->print_fmt.size, state, &out))
		add_letters(common_table, sizeof(common_table) - 1, state, &out);
	/* The one bit without a letter marks a preemption. */
	if (!out.text[0])
		snprintf(out.text, sizeof(out.text), "%s", state ? "R+" : "R");
	return out;
}
