/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Accounts rows to tasks. */
#include "analyze/legacy/profile-state.h"
#include "spans/task-state.h"

/* One row, and what follows from it. */
struct step {
	struct tc_profile *profile;
	struct tc_profile_input *input;
	const struct tc_row *row;
	const struct tc_profile_kind *kind;
	uint32_t lane;
	struct tc_profile_target *target;
};

static uint64_t number(const struct step *s, const struct tc_field *field)
{
	return tc_field_number(field, s->row->data, s->row->size);
}

/* Values are shown in hexadecimal, so they are not sign-extended. */
static uint64_t bits(const struct step *s, const struct tc_field *field)
{
	uint64_t value = number(s, field);

	return field && field->size < 8 ? value & ((UINT64_C(1) << 8 * field->size) - 1) : value;
}

static struct tc_tally_node *task_node(const struct step *s, uint64_t pid)
{
	struct tc_tally *tally = &s->input->tally;
	struct tc_tally_node *node =
		tc_tally_child(tally, &tally->root, tc_profile_key(TC_OWNER_TASK, pid));

	if (node && !node->data)
		node->data = calloc(1, sizeof(struct tc_profile_task));
	return node && node->data ? node : NULL;
}

static struct tc_tally_node *value_node(const struct step *s, struct tc_tally_node *owner,
					enum tc_profile_rank rank, const struct tc_event *event,
					uint64_t value)
{
	struct tc_tally *tally = &s->input->tally;

	return tc_tally_child(tally, tc_tally_child(tally, owner, tc_profile_key(rank, event->id)),
			      value);
}

static struct tc_error *add_stack(struct tc_profile_input *input, struct tc_tally_node *node,
				  const struct tc_event_stack *stack, uint64_t time, uint64_t at)
{
	for (size_t i = 0; i < tc_event_stack_count(stack); i++) {
		struct tc_frame frame = tc_event_stack_frame(stack, i);
		struct tc_symbol symbol;

		node = tc_tally_child(&input->tally, node, frame.address);
		TC_TRY_ALLOC(node);
		if (!node->figures.count && tc_frame_symbol(&stack->scope, frame, &symbol)) {
			node->data = (void *)tc_intern(&input->functions, symbol.name,
						       symbol.name_length);
			TC_TRY_ALLOC(node->data);
		}
		tc_tally_add(node, time, at);
	}
	return NULL;
}

/* No more of a stack can come for the target. */
static struct tc_error *settle(struct tc_profile_input *input, struct tc_profile_target *target)
{
	struct tc_error *err = add_stack(input, target->value, &target->stack, 0, 0);

	tc_event_stack_clear(&target->stack);
	target->open = NULL;
	target->value = NULL;
	return err;
}

static struct tc_error *settle_lane(struct tc_profile_input *input, struct tc_profile_lane *lane)
{
	for (unsigned int i = 0; i < TC_NR_CONTEXTS; i++)
		TC_TRY(settle(input, &lane->targets[i]));
	return NULL;
}

struct tc_error *tc_profile_settle(struct tc_analysis *analysis)
{
	struct tc_profile *profile = (struct tc_profile *)analysis;

	for (size_t i = 0; i < profile->base.trace->nr_sources; i++) {
		const struct tc_source *source = &profile->base.trace->sources[i];

		for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++)
			TC_TRY(settle_lane(&profile->inputs[source->input],
					   &profile->lanes[source->first_lane + cpu]));
	}
	return NULL;
}

static struct tc_error *open_span(const struct step *s, struct tc_profile_open **list,
				  const struct tc_profile_pair *pair, struct tc_tally_node *value)
{
	struct tc_profile *profile = s->profile;
	struct tc_profile_open *open = profile->spare;

	TC_TRY_ALLOC(value);
	if (open) {
		profile->spare = open->older;
	} else {
		open = calloc(1, sizeof(*open));
		TC_TRY_ALLOC(open);
		open->next_made = profile->made;
		profile->made = open;
	}
	open->older = *list;
	open->pair = pair;
	open->value = value;
	open->ts = s->row->ts;
	open->serial = ++profile->serial;
	open->lane = s->lane;
	tc_event_stack_clear(&open->stack);
	*list = open;
	s->target->open = open;
	s->target->serial = open->serial;
	return NULL;
}

/* The link to the newest start of `pair` in a list. Each CPU has an idle task of its own. */
static struct tc_profile_open **find_open(const struct step *s, struct tc_profile_open **link,
					  const struct tc_profile_pair *pair, bool same_cpu)
{
	while (*link && ((*link)->pair != pair || (same_cpu && (*link)->lane != s->lane)))
		link = &(*link)->older;
	return link;
}

static void drop_open(const struct step *s, struct tc_profile_open **link)
{
	struct tc_profile_open *open = *link;

	if (!open)
		return;
	*link = open->older;
	open->serial = 0;
	open->older = s->profile->spare;
	s->profile->spare = open;
}

/* Its true end may be among the events that were lost since. */
static bool is_broken(const struct step *s, const struct tc_profile_open *open)
{
	bool pinned = open->pair && open->pair->pinned;

	return open->serial <=
		       (pinned ? s->profile->lanes[open->lane].lost_at : s->profile->lost_at) ||
	       open->ts > s->row->ts;
}

static struct tc_error *close_span(const struct step *s, struct tc_profile_open **link)
{
	struct tc_profile_open *open = *link;
	struct tc_error *err = NULL;

	if (open && !is_broken(s, open)) {
		uint64_t time = s->row->ts - open->ts;

		tc_tally_add(open->value, time, s->row->ts);
		err = add_stack(s->input, open->value, &open->stack, time, open->stack_ts);
	}
	drop_open(s, link);
	return err;
}

static struct tc_error *on_pair(const struct step *s, const struct tc_profile_pair *pair,
				bool start)
{
	struct tc_tally *tally = &s->input->tally;
	uint64_t pid = start && pair->pid ? number(s, pair->pid) : (uint64_t)s->row->pid;
	uint64_t scope = pair->pinned ? tc_profile_key(TC_OWNER_CPU, s->row->cpu) : TC_OWNER_ALL;
	struct tc_tally_node *owner = pair->global ? tc_tally_child(tally, &tally->root, scope) :
						     task_node(s, pid);
	struct tc_tally_node *value =
		value_node(s, owner, TC_RANK_OTHER, pair->start,
			   bits(s, start ? pair->start_match : pair->end_match));
	struct tc_profile_open *list, **link;
	struct tc_error *err;

	TC_TRY_ALLOC(value);
	list = value->data;
	link = find_open(s, &list, pair, !pid && !pair->global);
	if (start && !pair->nests)
		drop_open(s, link);
	err = start ? open_span(s, &list, pair, value) : close_span(s, link);
	value->data = list;
	return err;
}

static struct tc_error *name_task(const struct step *s, struct tc_profile_task *task,
				  const struct tc_field *field)
{
	struct tc_blob text;

	if (task->name || !field)
		return NULL;
	text = tc_field_string(field, s->row->data, s->row->size);
	task->name = tc_intern(&s->profile->names, text.data, text.size);
	TC_TRY_ALLOC(task->name);
	return NULL;
}

/* All states that mean "still runnable" become 0. */
static struct tc_error *normal_state(const struct step *s, uint64_t *state)
{
	static char runnable, blocked;
	char *known = tc_map_get(&s->input->states, *state);

	if (!known) {
		known = tc_task_state_letters(s->row->event, *state).text[0] == 'R' ? &runnable :
										      &blocked;
		TC_TRY_ALLOC(tc_map_put(&s->input->states, *state, known));
	}
	if (known == &runnable)
		*state = 0;
	return NULL;
}

static struct tc_error *on_switch(const struct step *s)
{
	const struct tc_field *const *fields = s->kind->fields;
	uint64_t prev_pid = number(s, fields[0]), next_pid = number(s, fields[2]);
	uint64_t state = number(s, fields[4]);
	struct tc_tally_node *prev_node = task_node(s, prev_pid),
			     *next_node = task_node(s, next_pid);
	struct tc_profile_task *prev, *next;

	TC_TRY_ALLOC(prev_node && next_node);
	prev = prev_node->data;
	next = next_node->data;
	TC_TRY(name_task(s, prev, fields[1]));
	TC_TRY(name_task(s, next, fields[3]));
	TC_TRY(normal_state(s, &state));
	TC_TRY(close_span(s, find_open(s, &next->off_cpu, NULL, !next_pid)));
	TC_TRY(close_span(s, &next->woken));
	drop_open(s, find_open(s, &prev->off_cpu, NULL, !prev_pid));
	drop_open(s, &prev->woken);
	TC_TRY(open_span(s, &prev->off_cpu, NULL,
			 value_node(s, prev_node, TC_RANK_SWITCH, s->row->event, state)));
	return NULL;
}

/* Only a task that was seen to block has a wakeup latency. */
static struct tc_error *on_wakeup(const struct step *s)
{
	uint64_t pid = bits(s, s->kind->fields[0]);
	struct tc_tally_node *node = task_node(s, pid);
	struct tc_profile_task *task;

	TC_TRY_ALLOC(node);
	task = node->data;
	if ((s->kind->fields[1] && !number(s, s->kind->fields[1])) || !task->off_cpu ||
	    !task->off_cpu->value->key)
		return NULL;
	TC_TRY(close_span(s, &task->off_cpu));
	return open_span(s, &task->woken, NULL,
			 value_node(s, node, TC_RANK_WAKEUP, s->row->event, pid));
}

static struct tc_error *on_stack(const struct step *s)
{
	struct tc_profile_target *target = s->target;
	struct tc_event_stack *stack = &target->stack;

	if (!target->value) {
		if (!target->open || target->open->serial != target->serial)
			return NULL;
		stack = &target->open->stack;
		if (!stack->has_kernel)
			target->open->stack_ts = s->row->ts;
	}
	tc_event_stack_add(stack, tc_row_scope(s->profile->base.trace, s->row), s->row->event,
			   s->row->data, s->row->size);
	return tc_buf_error(&stack->frames);
}

/* Gives `heir` the starts that wait under one of `type`'s values, in place of its own. */
static struct tc_error *hand_over(const struct step *s, struct tc_tally_node *type,
				  struct tc_tally_node *heir)
{
	struct tc_tally *tally = &s->input->tally;

	tc_tally_for_each (value, type) {
		struct tc_profile_open *list;
		struct tc_tally_node *to;

		if (!value->data)
			continue;
		to = tc_tally_child(tally, tc_tally_child(tally, heir, type->key), value->key);
		TC_TRY_ALLOC(to);
		for (list = to->data; list;)
			drop_open(s, &list);
		to->data = TC_TAKE(value->data);
		for (list = to->data; list; list = list->older)
			list->value = to;
	}
	return NULL;
}

/* A thread that execs takes the pid of its leader, which has gone to sleep for ever. */
static struct tc_error *on_exec(const struct step *s)
{
	uint32_t pid = s->row->pid, old_pid = bits(s, s->kind->fields[0]);
	struct tc_tally_node *node = task_node(s, pid), *thread;
	struct tc_profile_task *task;

	TC_TRY_ALLOC(node);
	task = node->data;
	task->name = NULL;
	if (!old_pid || old_pid == pid)
		return NULL;
	drop_open(s, &task->off_cpu);
	thread = task_node(s, old_pid);
	TC_TRY_ALLOC(thread);
	tc_tally_for_each (type, thread)
		TC_TRY(hand_over(s, type, node));
	return NULL;
}

static struct tc_error *on_own_role(const struct step *s)
{
	struct tc_tally_node *node;

	switch (s->kind->role) {
	case TC_ROLE_SWITCH:
		return on_switch(s);
	case TC_ROLE_WAKEUP:
		return on_wakeup(s);
	case TC_ROLE_STACK:
		return on_stack(s);
	case TC_ROLE_EXEC:
		return on_exec(s);
	case TC_ROLE_COUNTED:
		node = value_node(s, task_node(s, (uint32_t)s->row->pid), TC_RANK_OTHER,
				  s->row->event, bits(s, s->kind->fields[0]));
		TC_TRY_ALLOC(node);
		tc_tally_add(node, 0, 0);
		s->target->value = node;
		return NULL;
	default:
		return NULL;
	}
}

static struct tc_error *add_row(struct tc_profile *profile, const struct tc_row *row)
{
	const struct tc_source *source = &profile->base.trace->sources[row->source];
	struct step s = { profile, &profile->inputs[source->input], row,
			  .lane = source->first_lane + row->cpu };
	struct tc_profile_kind *kind;

	if (row->cpu >= source->buffer->nr_cpus)
		return NULL;
	if (row->lost || (row->flags & TC_ROW_AFTER_DAMAGE)) {
		TC_TRY(settle_lane(s.input, &profile->lanes[s.lane]));
		profile->lanes[s.lane].lost_at = profile->lost_at = profile->serial;
	}
	if (!row->event || (row->flags & (TC_ROW_HIDDEN | TC_ROW_ORPHAN)))
		return NULL;
	kind = tc_map_get(&s.input->kinds, row->event->id);
	if (!kind)
		TC_TRY(tc_profile_kind_new(s.input, row->event, &kind));
	s.kind = kind;
	s.target = &profile->lanes[s.lane].targets[tc_context_of(row->data[2])];
	if (kind->role != TC_ROLE_STACK)
		TC_TRY(settle(s.input, s.target));
	TC_TRY(on_own_role(&s));
	/* Ends first: one event may end a span and start the next. */
	for (int start = 0; start < 2 && kind->role != TC_ROLE_COUNTED; start++) {
		for (size_t i = 0; i < s.input->nr_pairs; i++) {
			const struct tc_profile_pair *pair = &s.input->pairs[i];

			if (row->event == (start ? pair->start : pair->end))
				TC_TRY(on_pair(&s, pair, start));
		}
	}
	return NULL;
}

struct tc_error *tc_profile_feed(struct tc_analysis *analysis, const struct tc_span_batch *batch)
{
	for (size_t i = 0; i < batch->nr_rows; i++)
		TC_TRY(add_row((struct tc_profile *)analysis, &batch->rows[i]));
	return NULL;
}
