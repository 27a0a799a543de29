/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/bridge.h"

#include "schema/syscalls.h"

/*
 * libtraceevent and its plugins read past a record that is shorter than its fields say. They get a
 * copy, followed by more zeros than a 16-bit offset and a 16-bit length can reach.
 */
#define PADDING (192U << 10)
#define MAX_FIELDS_SIZE (64U << 10)

struct named_task {
	int32_t pid;
	const char *name;
};

struct tc_bridge {
	struct tc_schema *schema;
	struct tep_handle *tep;
	struct tc_plugins *plugins;
	/* Only a foreign handler makes the handle hold every event, format and task name. */
	bool filled;
	struct named_task *waiting; /* the names learnt before then */
	size_t nr_waiting;
	struct trace_seq text;
	uint8_t *copy;
	size_t copy_size;
};

/* A plugin sees no more of the file than its formats, so it is told the architecture. */
static struct tc_error *copy_settings(struct tc_file *file, const struct tc_strings *settings,
				      struct tc_strings *out)
{
	for (size_t i = 0; settings && i < settings->count; i++)
		TC_TRY_ALLOC(tc_strings_add(out, settings->items[i]));
	if (tc_plugin_switch(settings, "syscalls", "decode", false) &&
	    !tc_plugin_is_set(settings, "syscalls", "arch")) {
		const struct tc_option *uname = tc_meta_option(tc_file_meta(file), TC_OPTION_UNAME);
		const char *arch = tc_arch_name(
			tc_schema_arch(tc_file_schema(file), uname ? uname->payload.data : NULL));
		TC_AUTO_FREE char *setting = tc_format("syscalls:arch=%s", arch ? arch : "unknown");

		TC_TRY_ALLOC(setting && tc_strings_add(out, setting));
	}
	return NULL;
}

static struct tc_error *load(struct tc_bridge *bridge, struct tc_file *file,
			     struct tc_plugin_options options)
{
	TC_AUTO_STRINGS settings = { 0 };

	TC_TRY(copy_settings(file, options.settings, &settings));
	options.settings = &settings;
	TC_TRY(tc_tep_new(bridge->schema, &bridge->tep));
	tep_set_cpus(bridge->tep, tc_file_meta(file)->nr_cpus);
	return tc_plugins_load(bridge->tep, &options, &bridge->plugins);
}

struct tc_error *tc_bridge_new(struct tc_file *file, const struct tc_plugin_options *options,
			       struct tc_bridge **out)
{
	struct tc_bridge *bridge = calloc(1, sizeof(*bridge));
	struct tc_error *err;

	TC_TRY_ALLOC(bridge);
	bridge->schema = tc_file_schema(file);
	trace_seq_init(&bridge->text);
	err = load(bridge, file, *options);
	if (err)
		tc_bridge_free(bridge);
	else
		*out = bridge;
	return err;
}

void tc_bridge_free(struct tc_bridge *bridge)
{
	if (!bridge)
		return;
	tc_plugins_free(bridge->plugins);
	tc_tep_lock();
	if (bridge->tep)
		tep_free(bridge->tep);
	tc_tep_unlock();
	trace_seq_destroy(&bridge->text);
	free(bridge->waiting);
	free(bridge->copy);
	free(bridge);
}

static struct tc_error *fill(struct tc_bridge *bridge)
{
	if (bridge->filled)
		return NULL;
	bridge->filled = true;
	TC_TRY(tc_tep_fill(bridge->tep, bridge->schema,
			   TC_TEP_EVENTS | TC_TEP_PRINTK | TC_TEP_TASKS));
	for (size_t i = 0; i < bridge->nr_waiting; i++)
		tc_bridge_name_task(bridge, bridge->waiting[i].pid, bridge->waiting[i].name);
	return NULL;
}

struct tc_error *tc_bridge_find(struct tc_bridge *bridge, const struct tc_event *event,
				struct tc_bridged *out)
{
	TC_AUTO(tc_error) *refused = NULL;
	struct tep_event *found = NULL;

	*out = (struct tc_bridged){ 0 };
	if (event->min_size > MAX_FIELDS_SIZE)
		return NULL;
	refused = tc_tep_add_event(bridge->tep, event, &found);
	if (refused || !found)
		return refused && refused->code == TC_ENOMEM ? TC_TAKE(refused) : NULL;
	out->event = found;
	out->has_format = tc_tep_can_print(found);
	out->has_handler = found->handler;
	if (!found->handler)
		return NULL;
	out->stock_plugin = tc_plugins_stock_name(bridge->plugins, found->handler);
	return out->stock_plugin ? NULL : fill(bridge);
}

static bool begin(struct tc_bridge *bridge, const struct tc_row *row, struct tep_record *record)
{
	if (bridge->copy_size < row->size + PADDING) {
		free(bridge->copy);
		bridge->copy = calloc(2, row->size + PADDING);
		bridge->copy_size = bridge->copy ? 2 * ((size_t)row->size + PADDING) : 0;
	}
	if (!bridge->copy)
		return false;
	memcpy(bridge->copy, row->data, row->size);
	*record = (struct tep_record){ .ts = row->ts,
				       .missed_events = row->lost,
				       .record_size = row->size + 4,
				       .size = row->size,
				       .data = bridge->copy,
				       .cpu = row->cpu,
				       .ref_count = 1 };
	trace_seq_reset(&bridge->text);
	return true;
}

static void finish(struct tc_bridge *bridge, const struct tc_row *row, struct tc_buf *out)
{
	const struct trace_seq *text = &bridge->text;

	memset(bridge->copy, 0, row->size);
	if (text->state == TRACE_SEQ__GOOD)
		tc_buf_add(out, text->buffer, strnlen(text->buffer, text->len));
	else
		out->failed = true;
}

bool tc_bridge_run_handler(struct tc_bridge *bridge, struct tep_event *event,
			   const struct tc_row *row, struct tc_buf *out)
{
	struct tep_record record;
	bool more;

	if (!begin(bridge, row, &record)) {
		out->failed = true;
		return false;
	}
	tc_tep_lock();
	more = event->handler(&bridge->text, &record, event, event->context) != 0;
	tc_tep_unlock();
	finish(bridge, row, out);
	return more;
}

void tc_bridge_run_format(struct tc_bridge *bridge, struct tep_event *event,
			  const struct tc_row *row, struct tc_buf *out)
{
	struct tep_record record;

	if (!begin(bridge, row, &record)) {
		out->failed = true;
		return;
	}
	event->flags |= TEP_EVENT_FL_NOHANDLE;
	tc_tep_lock();
	tep_print_event(bridge->tep, &bridge->text, &record, "%s", TEP_PRINT_INFO);
	tc_tep_unlock();
	event->flags &= ~TEP_EVENT_FL_NOHANDLE;
	finish(bridge, row, out);
}

const char *tc_bridge_task_name(struct tc_bridge *bridge, int32_t pid)
{
	if (!bridge->filled || !tep_is_pid_registered(bridge->tep, pid))
		return NULL;
	return tep_data_comm_from_pid(bridge->tep, pid);
}

void tc_bridge_name_task(struct tc_bridge *bridge, int32_t pid, const char *name)
{
	struct named_task *task;

	if (bridge->filled) {
		tep_register_comm(bridge->tep, name, pid);
		return;
	}
	/* Without memory, a handler merely sees "<...>". */
	task = TC_PUSH(bridge->waiting, bridge->nr_waiting);
	if (task)
		*task = (struct named_task){ pid, name };
}
