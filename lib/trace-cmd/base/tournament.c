/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/tournament.h"

/* The highest that a node can hold, which stands for TC_ENDED. */
static uint64_t last_offset(const struct tc_tournament *t)
{
	return UINT64_MAX / t->width;
}

struct tc_error *tc_tournament_init(struct tc_tournament *t, size_t nr_players)
{
	for (*t = (struct tc_tournament){ .width = 2 }; t->width < nr_players;)
		t->width *= 2;
	t->nodes = calloc(3 * t->width, sizeof(*t->nodes));
	TC_TRY_ALLOC(t->nodes);
	t->keys = t->nodes + 2 * t->width;
	for (size_t player = 0; player < t->width; player++) {
		t->keys[player] = TC_ENDED;
		t->nodes[t->width + player] = last_offset(t) * t->width + player;
	}
	for (size_t node = t->width - 1; node; node--)
		t->nodes[node] = t->nodes[2 * node];
	return NULL;
}

void tc_tournament_free(struct tc_tournament *t)
{
	free(t->nodes);
}

static void play_by_keys(struct tc_tournament *t, size_t player, uint64_t key)
{
	t->range = 0;
	t->keys[player] = key;
	for (size_t node = (t->width + player) / 2; node; node /= 2) {
		size_t left = t->nodes[2 * node] % t->width,
		       right = t->nodes[2 * node + 1] % t->width;

		t->nodes[node] = t->keys[right] < t->keys[left] ? right : left;
	}
}

void tc_tournament_play_slowly(struct tc_tournament *t, size_t player, uint64_t key)
{
	if (!t->begun && key == TC_ENDED)
		return;
	if (!t->begun) {
		t->begun = true;
		t->base = key - TC_MIN(key, last_offset(t) / 2);
		t->range = TC_MIN(last_offset(t), TC_ENDED - 1 - t->base);
	}
	if (tc_tournament_fits(t, key)) {
		tc_tournament_play_quickly(t, player, key);
	} else if (key == TC_ENDED && t->range) {
		tc_tournament_play_quickly(t, player, t->base + last_offset(t));
		t->keys[player] = key;
	} else {
		play_by_keys(t, player, key);
	}
}
