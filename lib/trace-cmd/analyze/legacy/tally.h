/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A tree of counts and times, whose nodes know their children. Zeroed is empty. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "base/map.h"

struct tc_tally_figures {
	uint64_t count, total;
	uint64_t max, max_at, min, min_at; /* each with the time at which it was first reached */
};

struct tc_tally_node {
	uint64_t key; /* unique among its siblings */
	struct tc_tally_figures figures;
	void *data; /* for the tree's owner */
	struct tc_tally_node *parent, *children, *sibling;
	struct tc_tally_node *same_hash;
};

struct tc_tally {
	struct tc_tally_node root;
	struct tc_map nodes;
};

/* Negative if `a` goes first. */
typedef int tc_tally_order(const struct tc_tally_node *a, const struct tc_tally_node *b);
typedef struct tc_error *tc_tally_visit(void *context, const struct tc_tally_node *node,
					uint64_t depth);

void tc_tally_free(struct tc_tally *tally);
/* Finds or adds a node. NULL when out of memory, or if `parent` is NULL, so that calls can nest. */
struct tc_tally_node *tc_tally_child(struct tc_tally *tally, struct tc_tally_node *parent,
				     uint64_t key);
void tc_tally_merge(struct tc_tally_figures *into, const struct tc_tally_figures *from);
/* Orders a node's children; those that tie, or all without `order`, go by their keys. */
void tc_tally_sort(struct tc_tally_node *node, tc_tally_order *order);
/* The longest total first, and then the highest count. */
int tc_tally_heaviest(const struct tc_tally_node *a, const struct tc_tally_node *b);

/* Calls `visit` on all that is below a node, each before its children, which it puts in `order`. */
struct tc_error *tc_tally_walk(struct tc_tally_node *node, uint64_t depth, tc_tally_order *order,
			       tc_tally_visit *visit, void *context);

static inline void tc_tally_add(struct tc_tally_node *node, uint64_t time, uint64_t at)
{
	tc_tally_merge(&node->figures, &(struct tc_tally_figures){ 1, time, time, at, time, at });
}

#define tc_tally_for_each(child, node)                                                             \
	for (struct tc_tally_node * (child) = (node)->children; (child); (child) = (child)->sibling)
