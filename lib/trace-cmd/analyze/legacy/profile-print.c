/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "analyze/legacy/profile-state.h"
#include "base/escape.h"
#include "spans/softirq.h"
#include "spans/task-state.h"

#define INDENT "      "
#define INDENT_WITH_BAR "    | "

struct printer {
	struct tc_schema *schema;
	struct tc_buf text;
	struct tc_buf indent;
	bool timed; /* the event being printed has times, not just a count */
};

static void put_function(struct printer *p, uint64_t address, bool with_address)
{
	struct tc_symbol symbol;

	if (!tc_schema_symbol(p->schema, address, &symbol)) {
		tc_buf_printf(&p->text, "0x%" PRIx64, address);
		return;
	}
	tc_escape_terminal(&p->text, symbol.name, symbol.name_length, false);
	if (with_address)
		tc_buf_printf(&p->text, " (0x%" PRIx64 ")", address);
	else
		tc_buf_puts(&p->text, "()");
}

static void put_name(struct printer *p, const char *name)
{
	tc_escape_terminal(&p->text, name, strlen(name), false);
}

static void put_extreme(struct printer *p, const char *label, uint64_t time, uint64_t at)
{
	uint64_t us = at / TC_NSEC_PER_USEC + (at % TC_NSEC_PER_USEC >= TC_NSEC_PER_USEC / 2);

	tc_buf_printf(&p->text, "%s%" PRIu64 "(ts:%" PRIu64 ".%06" PRIu64 ")", label, time,
		      us / 1000000, us % 1000000);
}

/* The indent of the levels above, and then `own`. */
static void start_line(struct printer *p, const char *own)
{
	tc_buf_add(&p->text, p->indent.data, p->indent.len);
	tc_buf_puts(&p->text, own);
}

static uint64_t weight(const struct printer *p, const struct tc_tally_node *node)
{
	return p->timed ? node->figures.total : node->figures.count;
}

static void put_share(struct printer *p, const struct tc_tally_node *node, uint64_t whole)
{
	const struct tc_tally_figures *f = &node->figures;

	start_line(p, "  ");
	tc_buf_printf(&p->text, "%.0f%% (%" PRIu64 ")",
		      whole ? 100.0 * (double)weight(p, node) / (double)whole : 0.0, f->count);
	if (p->timed) {
		tc_buf_printf(&p->text, " time:%" PRIu64, f->total);
		put_extreme(p, " max:", f->max, f->max_at);
		put_extreme(p, " min:", f->min, f->min_at);
		tc_buf_printf(&p->text, " avg:%" PRIu64, f->total / f->count);
	}
	tc_buf_putc(&p->text, '\n');
}

static void put_callers(struct printer *p, struct tc_tally_node *node)
{
	size_t outer = p->indent.len;
	uint64_t whole = 0;

	tc_tally_sort(node, tc_tally_heaviest);
	tc_tally_for_each (caller, node)
		whole += weight(p, caller);
	tc_tally_for_each (caller, node) {
		struct tc_tally_node *last = caller;

		start_line(p, INDENT_WITH_BAR "\n");
		start_line(p, "    + ");
		put_function(p, caller->key, true);
		tc_buf_putc(&p->text, '\n');
		tc_buf_puts(&p->indent, caller->sibling ? INDENT_WITH_BAR : INDENT);
		put_share(p, caller, whole);
		while (last->children && !last->children->sibling) {
			last = last->children;
			start_line(p, "   ");
			put_function(p, last->key, true);
			tc_buf_putc(&p->text, '\n');
		}
		if (last->children)
			put_callers(p, last);
		p->indent.len = outer;
	}
	start_line(p, INDENT "\n");
	start_line(p, "\n");
}

static void put_label(struct printer *p, const struct tc_event *event, unsigned int rank,
		      uint64_t value)
{
	bool softirq = tc_streq(event->name, "softirq_raise") ||
		       tc_streq(event->name, "softirq_entry");
	struct tc_blob name = softirq ? tc_softirq_name(event, value) : (struct tc_blob){ 0 };

	if (tc_streq(event->name, "function") || tc_streq(event->name, "funcgraph_entry")) {
		tc_buf_puts(&p->text, "func: ");
		put_function(p, value, false);
		return;
	}
	put_name(p, event->name);
	tc_buf_putc(&p->text, ':');
	if (rank == TC_RANK_SWITCH) {
		struct tc_shown letters = tc_task_state_letters(event, value);

		for (const char *c = letters.text; *c; c++)
			tc_escape_terminal(&p->text, c, *c != '|', false);
	} else if (name.size) {
		tc_escape_terminal(&p->text, name.data, name.size, false);
	} else if (softirq || tc_streq(event->name, "sys_enter")) {
		tc_buf_sdec(&p->text,
			    tc_sign_extend(value, tc_schema_layout(p->schema)->long_size));
	} else {
		tc_buf_printf(&p->text, "0x%" PRIx64, value);
	}
}

static void put_event(struct printer *p, const struct tc_tally_node *type,
		      struct tc_tally_node *value)
{
	const struct tc_tally_figures *f = &value->figures;

	tc_buf_puts(&p->text, "  Event: ");
	put_label(p, tc_schema_event(p->schema, (uint32_t)type->key), type->key >> 32, value->key);
	tc_buf_printf(&p->text, " (%" PRIu64 ")", f->count);
	p->timed = f->total;
	if (p->timed) {
		tc_buf_printf(&p->text, " Total: %" PRIu64 " Avg: %" PRIu64, f->total,
			      f->total / f->count);
		put_extreme(p, " Max: ", f->max, f->max_at);
		put_extreme(p, " Min:", f->min, f->min_at);
	}
	tc_buf_putc(&p->text, '\n');
	if (value->children)
		put_callers(p, value);
}

static void put_events(struct printer *p, struct tc_tally_node *owner)
{
	tc_tally_sort(owner, NULL);
	tc_tally_for_each (type, owner) {
		tc_tally_sort(type, type->key >> 32 == TC_RANK_SWITCH ? NULL : tc_tally_heaviest);
		tc_tally_for_each (value, type) {
			if (value->figures.count)
				put_event(p, type, value);
		}
	}
}

/* NULL if it is not known. */
static const char *task_name(struct tc_schema *schema, const struct tc_tally_node *node)
{
	const struct tc_profile_task *task = node->data;
	int32_t pid = (int32_t)node->key;

	if (task && task->name)
		return task->name;
	return pid ? tc_schema_task(schema, pid) : "<idle>";
}

static struct tc_error *merge_tree(struct tc_tally *tally, struct tc_tally_node *into,
				   const struct tc_tally_node *from)
{
	/* A wakeup's value is the pid, which means nothing in a group. */
	bool wakeups = from->parent->parent == &tally->root && from->key >> 32 == TC_RANK_WAKEUP;

	TC_TRY_ALLOC(into);
	tc_tally_merge(&into->figures, &from->figures);
	tc_tally_for_each (child, from)
		TC_TRY(merge_tree(tally, tc_tally_child(tally, into, wakeups ? 0 : child->key),
				  child));
	return NULL;
}

static struct tc_error *join_group(struct tc_profile *profile, struct tc_profile_input *input,
				   struct tc_map *groups, const struct tc_tally_node *task)
{
	const char *name = task_name(input->schema, task);
	struct tc_tally_node *group;

	name = tc_intern(&profile->names, name, strlen(name));
	TC_TRY_ALLOC(name);
	group = tc_map_get(groups, (uintptr_t)name);
	if (!group) {
		group = tc_tally_child(&input->tally, &input->tally.root,
				       tc_profile_key(TC_OWNER_GROUP, task->key));
		TC_TRY_ALLOC(group && tc_map_put(groups, (uintptr_t)name, group));
		group->data = (void *)name;
	}
	return merge_tree(&input->tally, group, task);
}

/* A group goes by the lowest pid in it. New ones join the list at its head, behind the loop. */
static struct tc_error *make_groups(struct tc_profile *profile, struct tc_profile_input *input)
{
	struct tc_map groups = { 0 };
	struct tc_error *err = NULL;

	tc_tally_sort(&input->tally.root, NULL);
	tc_tally_for_each (task, &input->tally.root) {
		if (!err && task->key >> 32 == TC_OWNER_TASK && task_name(input->schema, task))
			err = join_group(profile, input, &groups, task);
	}
	tc_map_free(&groups, NULL);
	return err;
}

static void put_owner(struct printer *p, struct tc_tally_node *owner, bool by_comm)
{
	const char *name;

	switch (owner->key >> 32) {
	case TC_OWNER_ALL:
		tc_buf_puts(&p->text, "Global Events");
		break;
	case TC_OWNER_CPU:
		tc_buf_printf(&p->text, "Global CPU[%u] Events", (uint32_t)owner->key);
		break;
	case TC_OWNER_GROUP:
		tc_buf_puts(&p->text, "\ngroup: ");
		put_name(p, owner->data);
		break;
	default:
		name = task_name(p->schema, owner);
		if (name && by_comm)
			return;
		tc_buf_puts(&p->text, "\ntask: ");
		put_name(p, name ? name : "<...>");
		tc_buf_printf(&p->text, "-%d", (int32_t)owner->key);
	}
	tc_buf_putc(&p->text, '\n');
	put_events(p, owner);
}

struct tc_error *tc_profile_print(struct tc_profile *profile, struct tc_buf *out)
{
	struct printer p = { .text = *out };
	struct tc_error *err = tc_profile_settle(profile);

	tc_buf_puts(&p.indent, INDENT);
	for (size_t i = 0; i < profile->trace->nr_files && !err; i++) {
		struct tc_profile_input *input = &profile->inputs[i];

		p.schema = input->schema;
		if (profile->by_comm)
			err = make_groups(profile, input);
		tc_tally_sort(&input->tally.root, NULL);
		tc_tally_for_each (owner, &input->tally.root)
			put_owner(&p, owner, profile->by_comm);
	}
	*out = p.text;
	err = tc_error_first(err, tc_buf_error(&p.indent));
	tc_buf_free(&p.indent);
	return tc_error_first(err, tc_buf_error(out));
}
