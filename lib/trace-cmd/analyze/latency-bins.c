/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A latency measurement of spans that were counted elsewhere, by powers of two. */
#include "analyze/describe.h"
#include "analyze/latency.h"

static struct tc_error *add_to(struct tc_latency_group *group, unsigned int bucket, uint64_t count,
			       uint64_t bound)
{
	if (!group->buckets) {
		group->buckets = calloc(TC_NR_BUCKETS, sizeof(*group->buckets));
		group->bounds = calloc(TC_NR_BUCKETS, sizeof(*group->bounds));
	}
	TC_TRY_ALLOC(group->buckets && group->bounds);
	group->buckets[bucket] += count;
	group->bounds[bucket] = TC_MAX(group->bounds[bucket], bound);
	return NULL;
}

static struct tc_error *find_row(struct tc_latency *latency, const struct tc_latency_bin *bin,
				 struct tc_latency_group **out)
{
	const char *name = tc_intern(&latency->names, bin->name, strlen(bin->name));
	uint64_t key = latency->by == TC_BY_TASK ? (uint64_t)bin->pid : (uintptr_t)name;
	TC_AUTO_FREE struct tc_latency_group *fresh = NULL;

	TC_TRY_ALLOC(name);
	*out = tc_map_get(&latency->by_key, key);
	if (*out)
		return NULL;
	fresh = calloc(1, sizeof(*fresh));
	TC_TRY_ALLOC(fresh && TC_PUSH(latency->groups, latency->nr_groups));
	*fresh = (struct tc_latency_group){ .name = name, .task = bin->pid, .pid = bin->pid };
	*out = latency->groups[latency->nr_groups - 1] = TC_TAKE(fresh);
	return tc_map_put(&latency->by_key, key, *out) ? NULL : tc_error_nomem();
}

struct tc_error *tc_latency_add_bin(struct tc_analysis *analysis, const struct tc_latency_bin *bin)
{
	struct tc_latency *latency = (struct tc_latency *)analysis;
	uint64_t low = tc_bucket_low(bin->bucket), high = low ? 2 * low - 1 : 0;
	/* What is left of the total if all the others were as short as can be. */
	uint64_t bound = TC_MAX(low, TC_MIN(high, bin->total - (bin->count - 1) * low));
	struct tc_latency_group *group;

	if (!tc_name_is_wanted(&latency->options.names, bin->name))
		return NULL;
	TC_TRY(find_row(latency, bin, &group));
	group->figures[TC_FIGURE_COUNT] += bin->count;
	group->figures[TC_FIGURE_TOTAL] += bin->total;
	group->figures[TC_FIGURE_MAX] = TC_MAX(group->figures[TC_FIGURE_MAX], bound);
	return add_to(group, bin->bucket, bin->count, bound) ?:
		       add_to(&latency->all, bin->bucket, bin->count, bound);
}

static uint64_t bound_of(const struct tc_latency_group *group, unsigned int percent)
{
	uint64_t rank = tc_rank_of_percentile(group->figures[TC_FIGURE_COUNT], percent).rank;
	unsigned int bucket = 0;

	while (rank > group->buckets[bucket])
		rank -= group->buckets[bucket++];
	return group->bounds[bucket];
}

void tc_latency_bound_percentiles(struct tc_latency *latency)
{
	for (size_t i = 0; i <= latency->nr_groups; i++) {
		struct tc_latency_group *group = i ? latency->groups[i - 1] : &latency->all;

		group->figures[TC_FIGURE_P50] = bound_of(group, 50);
		group->figures[TC_FIGURE_P99] = bound_of(group, 99);
	}
}
