/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/legacy/profile-state.h"
#include "spans/softirq.h"
#include "spans/task-state.h"

/* A row of `owners` or of `events`. */
struct tc_profile_line {
	size_t input, nr_events;
	struct tc_tally_node *owner, *value;
	const char *comm;
};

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
	bool wakeups = from->parent->parent && !from->parent->parent->parent &&
		       from->key >> 32 == TC_RANK_WAKEUP;

	TC_TRY_ALLOC(into);
	into->data = from->data;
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
		group = tc_tally_child(&input->groups, &input->groups.root,
				       tc_profile_key(TC_OWNER_GROUP, task->key));
		TC_TRY_ALLOC(group && tc_map_put(groups, (uintptr_t)name, group));
	}
	TC_TRY(merge_tree(&input->groups, group, task));
	group->data = (void *)name;
	return NULL;
}

/* A group goes by the lowest pid in it. */
static struct tc_error *make_groups(struct tc_profile *profile, struct tc_profile_input *input)
{
	struct tc_map groups = { 0 };
	struct tc_error *err = NULL;

	tc_tally_for_each (task, &input->tally.root) {
		if (!err && task->key >> 32 == TC_OWNER_TASK && task_name(input->schema, task))
			err = join_group(profile, input, &groups, task);
	}
	tc_map_free(&groups, NULL);
	tc_tally_sort(&input->groups.root, NULL);
	return err;
}

static struct tc_error *list_owner(struct tc_profile *profile, struct tc_profile_line line)
{
	tc_tally_sort(line.owner, NULL);
	tc_tally_for_each (type, line.owner) {
		tc_tally_sort(type, type->key >> 32 == TC_RANK_SWITCH ? NULL : tc_tally_heaviest);
		tc_tally_for_each (value, type) {
			if (!value->figures.count)
				continue;
			line.value = value;
			line.nr_events++;
			TC_TRY_ALLOC(TC_PUSH(profile->events, profile->nr_events));
			profile->events[profile->nr_events - 1] = line;
		}
	}
	TC_TRY_ALLOC(TC_PUSH(profile->owners, profile->nr_owners));
	profile->owners[profile->nr_owners - 1] = line;
	return NULL;
}

static struct tc_error *list_input(struct tc_profile *profile, size_t index)
{
	struct tc_profile_input *input = &profile->inputs[index];
	struct tc_tally_node *owner;

	tc_tally_free(&input->groups);
	tc_tally_sort(&input->tally.root, NULL);
	if (profile->by_comm)
		TC_TRY(make_groups(profile, input));
	for (owner = input->tally.root.children; owner && owner->key >> 32 < TC_OWNER_GROUP;
	     owner = owner->sibling)
		TC_TRY(list_owner(profile, (struct tc_profile_line){ index, .owner = owner }));
	tc_tally_for_each (group, &input->groups.root)
		TC_TRY(list_owner(profile, (struct tc_profile_line){ index, .owner = group,
								     .comm = group->data }));
	for (; owner; owner = owner->sibling) {
		const char *comm = task_name(input->schema, owner);

		if (!comm || !profile->by_comm)
			TC_TRY(list_owner(profile, (struct tc_profile_line){ index, .owner = owner,
									     .comm = comm }));
	}
	return NULL;
}

static const char *const owner_names[] = { "all", "cpu", "group", "task" };

#define OWNER_COLUMNS TC_UINT("input", NONE), TC_TEXT("owner"), TC_INT("id"), TC_TEXT("comm")
#define OWNER(line)                                                                                \
	tc_datum_uint((line)->input), tc_datum_name(owner_names[(line)->owner->key >> 32]),        \
		tc_datum_int((int32_t)(line)->owner->key), tc_datum_name((line)->comm)
#define FIGURE_COLUMNS                                                                             \
	TC_UINT("count", COUNT), TC_UINT("total", DURATION), TC_UINT("max", DURATION),             \
		TC_UINT("max_at", TIME), TC_UINT("min", DURATION), TC_UINT("min_at", TIME)
#define FIGURES(f)                                                                                 \
	tc_datum_uint((f).count), tc_datum_uint((f).total), tc_datum_uint((f).max),                \
		tc_datum_uint((f).max_at), tc_datum_uint((f).min), tc_datum_uint((f).min_at)

static struct tc_error *fill_owners(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_profile *p = owner;
	size_t i;

	if (!tc_table_part(cursor, p->nr_owners, &i))
		return NULL;
	return TC_TABLE_ADD(cursor, OWNER(&p->owners[i]), tc_datum_uint(p->owners[i].nr_events));
}

/* Appends what a value stands for: a function, a state, a softirq or a system call's number. */
static bool put_label(struct tc_schema *schema, const struct tc_event *event,
		      const struct tc_tally_node *value, struct tc_buf *out)
{
	bool softirq = tc_streq(event->name, "softirq_raise") ||
		       tc_streq(event->name, "softirq_entry");
	struct tc_blob name = softirq ? tc_softirq_name(event, value->key) : (struct tc_blob){ 0 };
	struct tc_symbol symbol;

	if (tc_streq(event->name, "function") || tc_streq(event->name, "funcgraph_entry")) {
		if (!tc_frame_symbol(&(struct tc_frame_scope){ .schema = schema },
				     (struct tc_frame){ .address = value->key }, &symbol))
			return false;
		tc_buf_add(out, symbol.name, symbol.name_length);
	} else if (value->parent->key >> 32 == TC_RANK_SWITCH) {
		struct tc_shown letters = tc_task_state_letters(event, value->key);

		for (const char *c = letters.text; *c; c++)
			tc_buf_add(out, c, *c != '|');
	} else if (name.size) {
		tc_buf_add(out, name.data, name.size);
	} else if (softirq || tc_streq(event->name, "sys_enter")) {
		tc_buf_sdec(out, tc_sign_extend(value->key, tc_schema_layout(schema)->long_size));
	} else {
		return false;
	}
	return true;
}

static struct tc_error *fill_events(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_profile *profile = owner;
	const struct tc_profile_line *line;
	const struct tc_event *event;
	TC_AUTO_BUF label = { 0 };
	struct tc_schema *schema;
	bool labelled;
	size_t i;

	if (!tc_table_part(cursor, profile->nr_events, &i))
		return NULL;
	line = &profile->events[i];
	schema = profile->inputs[line->input].schema;
	event = tc_schema_event(schema, (uint32_t)line->value->parent->key);
	labelled = put_label(schema, event, line->value, &label);
	TC_TRY(tc_buf_error(&label));
	return TC_TABLE_ADD(
		cursor, OWNER(line), tc_datum_name(event->name), tc_datum_uint(line->value->key),
		labelled ? tc_datum_bytes(TC_DATUM_TEXT, label.data, label.len) : TC_NO_DATUM,
		FIGURES(line->value->figures));
}

static struct tc_error *add_frame(void *context, const struct tc_tally_node *node, uint64_t depth)
{
	struct tc_table_cursor *cursor = context;

	return TC_TABLE_ADD(cursor, tc_datum_uint(cursor->part), tc_datum_uint(depth),
			    tc_datum_name(node->data), tc_datum_uint(node->key),
			    FIGURES(node->figures));
}

static struct tc_error *fill_stacks(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_profile *profile = owner;
	size_t i;

	if (!tc_table_part(cursor, profile->nr_events, &i))
		return NULL;
	return tc_tally_walk(profile->events[i].value, 0, tc_tally_heaviest, add_frame, cursor);
}

static const struct tc_column events[] = { OWNER_COLUMNS, TC_TEXT("event"), TC_UINT("value", NONE),
					   TC_TEXT("label"), FIGURE_COLUMNS };
static const struct tc_column stacks[] = { TC_UINT("event_row", NONE), TC_UINT("depth", NONE),
					   TC_TEXT("name"), TC_UINT("address", NONE),
					   FIGURE_COLUMNS };
static const struct tc_column owners[] = { OWNER_COLUMNS, TC_UINT("event_rows", COUNT) };

const struct tc_table *const tc_profile_tables[] = {
	&(const struct tc_table){ "events", TC_COLUMNS(events), .fill = fill_events },
	&(const struct tc_table){ "stacks", TC_COLUMNS(stacks), .fill = fill_stacks },
	&(const struct tc_table){ "owners", TC_COLUMNS(owners), .fill = fill_owners },
	NULL,
};

struct tc_error *tc_profile_result(struct tc_analysis *analysis, struct tc_result *out)
{
	struct tc_profile *p = (struct tc_profile *)analysis;

	free(TC_TAKE(p->owners));
	free(TC_TAKE(p->events));
	p->nr_owners = p->nr_events = 0;
	for (size_t i = 0; i < analysis->trace->nr_files; i++)
		TC_TRY(list_input(p, i));
	for (size_t i = 0; tc_profile_tables[i]; i++)
		TC_TRY(tc_result_add(out, tc_profile_tables[i], p, 0));
	return NULL;
}
