/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <criterion/criterion.h>
#include <inttypes.h>

#include "base/tournament.h"
#include "support/random.h"

#define MAX_PLAYERS 70U

static size_t first_of_the_lowest(const uint64_t *keys, size_t nr)
{
	size_t best = 0;

	for (size_t i = 1; i < nr; i++)
		best = keys[i] < keys[best] ? i : best;
	return best;
}

/* Narrow spreads make ties, and wide ones make keys that no node can hold. */
Test(tournament, agrees_with_a_search_for_any_spread_of_keys)
{
	for (uint64_t seed = 1; seed <= 640; seed++) {
		struct random r = { seed };
		size_t nr = 1 + random_below(&r, MAX_PLAYERS);
		uint64_t spread = UINT64_C(1) << seed % 64, keys[MAX_PLAYERS];
		uint64_t origins[] = { 0, random_next(&r), TC_ENDED - spread };
		uint64_t origin = origins[random_below(&r, 3)];
		struct tc_tournament t;

		cr_assert_null(tc_tournament_init(&t, nr));
		for (size_t i = 0; i < nr; i++)
			keys[i] = TC_ENDED;
		for (int turn = 0; turn < 300; turn++) {
			size_t player = random_below(&r, nr), best;

			keys[player] = tc_time_key(origin + random_below(&r, spread));
			if (!random_below(&r, 5))
				keys[player] = TC_ENDED;
			tc_tournament_play(&t, player, keys[player]);
			best = first_of_the_lowest(keys, nr);
			if (tc_tournament_lowest(&t) != keys[best] ||
			    tc_tournament_winner(&t) != best)
				cr_assert_fail("seed %" PRIu64 ", turn %d", seed, turn);
		}
		tc_tournament_free(&t);
	}
}
