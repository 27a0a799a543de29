/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Merges sorted runs: of numbered players, the lowest key wins, and then the lowest number. */
#pragma once

#include "base/error.h"

/* The key of a player that has ended, as all have at first. One may be added to any key. */
#define TC_ENDED (UINT64_MAX - 1)

/*
 * A node holds its winner's key, less `base`, above that player's number. So a match is one
 * comparison with no branch, which no predictor could learn. Once a key does not fit, as a time
 * weeks from the first may not, `range` is 0 and matches look the keys up.
 */
struct tc_tournament {
	uint64_t *nodes; /* the winner is at 1, and the leaves start at `width` */
	uint64_t *keys; /* by player */
	size_t width; /* a power of two */
	uint64_t base, range;
	bool begun;
};

static inline uint64_t tc_time_key(uint64_t ts)
{
	return TC_MIN(ts, TC_ENDED - 1);
}

struct tc_error *tc_tournament_init(struct tc_tournament *t, size_t nr_players);
void tc_tournament_free(struct tc_tournament *t);

static inline size_t tc_tournament_winner(const struct tc_tournament *t)
{
	return t->nodes[1] & (t->width - 1);
}

static inline uint64_t tc_tournament_lowest(const struct tc_tournament *t)
{
	return t->keys[tc_tournament_winner(t)];
}

static inline bool tc_tournament_fits(const struct tc_tournament *t, uint64_t key)
{
	return key - t->base < t->range;
}

/* tc_tournament_play() for a key that fits. It returns the winner. */
static inline size_t tc_tournament_play_quickly(const struct tc_tournament *t, size_t player,
						uint64_t key)
{
	uint64_t *nodes = t->nodes, best = (key - t->base) * t->width + player;
	const size_t width = t->width;
	size_t node = width + player;

	t->keys[player] = key;
	do {
		nodes[node] = best;
		best = TC_MIN(best, nodes[node ^ 1]);
	} while ((node >>= 1) > 1);
	nodes[1] = best;
	return best & (width - 1);
}

void tc_tournament_play_slowly(struct tc_tournament *t, size_t player, uint64_t key);

/* Gives a player a new key. */
static inline void tc_tournament_play(struct tc_tournament *t, size_t player, uint64_t key)
{
	if (TC_LIKELY(tc_tournament_fits(t, key)))
		tc_tournament_play_quickly(t, player, key);
	else
		tc_tournament_play_slowly(t, player, key);
}
