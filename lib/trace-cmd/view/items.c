/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "view/items.h"

static bool takes_in(const struct tc_items *list, struct tc_item *open, const struct tc_item *item)
{
	uint64_t start = TC_MIN(open->start, item->start), end = TC_MAX(open->end, item->end);

	if (end - start >= list->cell || start < list->from)
		return false;
	open->start = start;
	open->end = end;
	open->count += item->count;
	if (list->is_counter) {
		open->least = TC_MIN(open->least, item->least);
		open->most = TC_MAX(open->most, item->most);
		open->last = item->last;
		return true;
	}
	open->busy += item->busy;
	if (item->longest > open->longest) {
		open->longest = item->longest;
		open->name = item->name;
		open->pid = item->pid;
	}
	return true;
}

bool tc_items_add(struct tc_items *list, const struct tc_item *item)
{
	uint32_t open;

	while (item->depth >= list->nr_depths) {
		if (!TC_PUSH(list->open, list->nr_depths))
			return false;
	}
	open = list->open[item->depth];
	if (open && takes_in(list, &list->items[open - 1], item))
		return true;
	if (list->count == list->capacity) {
		size_t capacity = TC_MAX(2 * list->capacity, 64);
		struct tc_item *items = reallocarray(list->items, capacity, sizeof(*items));

		if (!items)
			return false;
		list->items = items;
		list->capacity = capacity;
	}
	list->items[list->count++] = *item;
	list->open[item->depth] = list->count;
	return true;
}

void tc_items_clear(struct tc_items *list)
{
	for (size_t i = 0; i < list->nr_depths; i++)
		list->open[i] = 0;
	list->count = 0;
}

void tc_items_free(struct tc_items *list)
{
	free(list->items);
	free(list->open);
	*list = (struct tc_items){ 0 };
}
