/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Merges sorted runs: of numbered players, the lowest key wins, and then the lowest number. */
#pragma once

#include "base/error.h"

/* The key of a player that has ended, as all have at first. One may be added to any key. */
#define TC_ENDED (UINT64_MAX - 1)

struct tc_entrant {
	uint64_t key;
	size_t player;
};

struct tc_tournament {
	struct tc_entrant *tree; /* to free; the winner is at 1, and the leaves start at `width` */
	size_t width;
};

static inline uint64_t tc_time_key(uint64_t ts)
{
	return TC_MIN(ts, TC_ENDED - 1);
}

static inline struct tc_error *tc_tournament_init(struct tc_tournament *t, size_t nr_players)
{
	for (t->width = 1; t->width < nr_players;)
		t->width *= 2;
	t->tree = calloc(2 * t->width, sizeof(*t->tree));
	TC_TRY_ALLOC(t->tree);
	for (size_t i = 0; i < 2 * t->width; i++)
		t->tree[i].key = TC_ENDED;
	return NULL;
}

/* Gives a player a new key. It has no branch on the keys, which no predictor could learn. */
static inline void tc_tournament_play(struct tc_tournament t, size_t player, uint64_t key)
{
	struct tc_entrant winner = { key, player };

	for (size_t node = t.width + player; node > 1; node >>= 1) {
		struct tc_entrant other = t.tree[node ^ 1];
		uint64_t lost = -(uint64_t)(other.key < winner.key + (node & 1));

		t.tree[node] = winner;
		winner.key ^= (winner.key ^ other.key) & lost;
		winner.player ^= (winner.player ^ other.player) & lost;
	}
	t.tree[1] = winner;
}

/* The winner goes on winning, with no need to play, while its key is below this and `limit`. */
static inline uint64_t tc_tournament_lead(struct tc_tournament t, uint64_t limit)
{
	for (size_t node = t.width + t.tree[1].player; node > 1; node >>= 1)
		limit = TC_MIN(limit, t.tree[node ^ 1].key + !(node & 1));
	return limit;
}
