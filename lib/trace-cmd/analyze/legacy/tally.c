/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/legacy/tally.h"

static void free_chain(void *first)
{
	for (struct tc_tally_node *node = first, *next; node; node = next) {
		next = node->same_hash;
		free(node);
	}
}

void tc_tally_free(struct tc_tally *tally)
{
	tc_map_free(&tally->nodes, free_chain);
	tally->root = (struct tc_tally_node){ 0 };
}

struct tc_tally_node *tc_tally_child(struct tc_tally *tally, struct tc_tally_node *parent,
				     uint64_t key)
{
	uint64_t hash = (uintptr_t)parent * UINT64_C(0xff51afd7ed558ccd) + key;
	struct tc_tally_node *first = tc_map_get(&tally->nodes, hash), *node;

	for (node = first; node; node = node->same_hash) {
		if (node->parent == parent && node->key == key)
			return node;
	}
	node = parent ? malloc(sizeof(*node)) : NULL;
	if (!node || !tc_map_put(&tally->nodes, hash, node)) {
		free(node);
		return NULL;
	}
	*node = (struct tc_tally_node){ key, .parent = parent, .sibling = parent->children,
					.same_hash = first };
	return parent->children = node;
}

void tc_tally_merge(struct tc_tally_figures *into, const struct tc_tally_figures *from)
{
	if (!from->count)
		return;
	if (!into->count || from->max > into->max) {
		into->max = from->max;
		into->max_at = from->max_at;
	}
	if (!into->count || from->min < into->min) {
		into->min = from->min;
		into->min_at = from->min_at;
	}
	into->count += from->count;
	into->total += from->total;
}

static struct tc_tally_node *merge_sort(struct tc_tally_node *list, tc_tally_order *order)
{
	struct tc_tally_node *halves[2] = { NULL, NULL }, **tail = &list;

	if (!list || !list->sibling)
		return list;
	for (int half = 0; list; half = !half) {
		struct tc_tally_node *node = list;

		list = node->sibling;
		node->sibling = halves[half];
		halves[half] = node;
	}
	halves[0] = merge_sort(halves[0], order);
	halves[1] = merge_sort(halves[1], order);
	while (halves[0] && halves[1]) {
		int sign = order ? order(halves[0], halves[1]) : 0;
		int half = sign ? sign > 0 : halves[0]->key > halves[1]->key;

		*tail = halves[half];
		tail = &halves[half]->sibling;
		halves[half] = *tail;
	}
	*tail = halves[0] ? halves[0] : halves[1];
	return list;
}

void tc_tally_sort(struct tc_tally_node *node, tc_tally_order *order)
{
	node->children = merge_sort(node->children, order);
}

int tc_tally_heaviest(const struct tc_tally_node *a, const struct tc_tally_node *b)
{
	if (a->figures.total != b->figures.total)
		return a->figures.total > b->figures.total ? -1 : 1;
	return (a->figures.count < b->figures.count) - (a->figures.count > b->figures.count);
}

struct tc_error *tc_tally_walk(struct tc_tally_node *node, uint64_t depth, tc_tally_order *order,
			       tc_tally_visit *visit, void *context)
{
	tc_tally_sort(node, order);
	tc_tally_for_each (child, node) {
		TC_TRY(visit(context, child, depth + 1));
		TC_TRY(tc_tally_walk(child, depth + 1, order, visit, context));
	}
	return NULL;
}
