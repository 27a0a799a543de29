/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/ranking.h"

#define WORTH_A_SORT 256U

size_t tc_ranking_prune(struct tc_ranking *ranking, void **rows, size_t count)
{
	size_t left = 0;

	if (!ranking->top || ranking->nr_ended < ranking->top + WORTH_A_SORT + count / 2)
		return count;
	qsort_r(rows, count, sizeof(*rows), ranking->compare, ranking->context);
	ranking->nr_ended = 0;
	for (size_t i = 0; i < count; i++) {
		bool ended = ranking->has_ended(rows[i]);

		if (ended && ranking->nr_ended == ranking->top) {
			ranking->drop(rows[i], ranking->context);
			continue;
		}
		ranking->nr_ended += ended;
		rows[left++] = rows[i];
	}
	return left;
}
