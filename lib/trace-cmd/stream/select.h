/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Applies a selection's pids, names and filters to rows. For the stream's own use. */
#pragma once

#include "stream/filter.h"
#include "stream/tasks.h"

struct tc_selector {
	const struct tc_selection *selection;
	struct tc_filter **filters; /* one for each of the selection's */
	size_t nr_filters;
	bool active; /* it may turn a row down */
	bool needs_names;
};

/* How one event type of one input is judged. */
struct tc_rules {
	struct tc_rule {
		struct tc_bound_filter *filter;
		bool negate;
	} * rules;
	size_t nr_rules;
	bool must_match; /* the input has a filter that picks, so nothing else is shown */
	bool is_stack;
	const struct tc_field *targets[2];
};

enum tc_verdict {
	TC_VERDICT_NONE, /* there was no event */
	TC_VERDICT_SHOWN,
	TC_VERDICT_REJECTED,
	TC_VERDICT_UNNAMED, /* hidden only because no filter names its type */
};

/* The verdicts on a CPU's last events, which their stacks inherit. Zeroed to begin with. */
struct tc_history {
	struct tc_past {
		uint8_t verdict;
		bool delivered;
	} contexts[TC_NR_CONTEXTS];
	uint8_t last;
};

/* Free `selector` even on failure. */
struct tc_error *tc_selector_init(struct tc_selector *selector,
				  const struct tc_selection *selection, struct tc_trace *trace);
void tc_selector_free(struct tc_selector *selector);

/* Whether the filters let some event of this type through; for NULL, one of a type that none names.
 */
bool tc_selector_may_show(const struct tc_selector *selector, uint32_t input, const char *system,
			  const char *name);

/* `event` may be NULL. Free `rules` even on failure. */
struct tc_error *tc_rules_init(struct tc_rules *rules, const struct tc_selector *selector,
			       uint32_t input, const struct tc_event *event);
void tc_rules_free(struct tc_rules *rules);

/* `owner` is the verdict on the event that a stack belongs to. */
enum tc_verdict tc_selector_judge(const struct tc_selector *selector, const struct tc_rules *rules,
				  struct tc_tasks *tasks, struct tc_schema *schema,
				  const struct tc_row *row, enum tc_verdict owner);

static inline void tc_history_add(struct tc_history *history, uint8_t common_flags,
				  struct tc_past past)
{
	history->last = tc_context_of(common_flags);
	history->contexts[history->last] = past;
}

static inline struct tc_past tc_history_owner(const struct tc_history *history,
					      uint8_t common_flags)
{
	struct tc_past past = history->contexts[tc_context_of(common_flags)];

	return past.verdict ? past : history->contexts[history->last];
}
