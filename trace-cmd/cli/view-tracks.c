/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files hold: their tracks, and the fields that can be counters. */
#include <inttypes.h>

#include "analyze/analysis.h"
#include "base/units.h"
#include "cli/view.h"
#include "table/stored.h"

static const struct {
	const char *name, *shape;
} kinds[TC_NR_TRACK_KINDS] = {
	[TC_TRACK_RUN] = { "run", "spans" },
	[TC_TRACK_IRQ] = { "irq", "spans" },
	[TC_TRACK_IDLE] = { "idle", "spans" },
	[TC_TRACK_FREQUENCY] = { "frequency", "counter" },
	[TC_TRACK_CPU_EVENTS] = { "events", "marks" },
	[TC_TRACK_LOST] = { "lost", "spans" },
	[TC_TRACK_BLOCK] = { "block", "spans" },
	[TC_TRACK_EVENT] = { "event", "marks" },
	[TC_TRACK_STATE] = { "state", "spans" },
	[TC_TRACK_SYSCALL] = { "syscall", "spans" },
	[TC_TRACK_FUNCTION] = { "function", "spans" },
	[TC_TRACK_MARKER] = { "marker", "spans" },
	[TC_TRACK_SAMPLE] = { "sample", "marks" },
	[TC_TRACK_TASK_EVENTS] = { "task-events", "marks" },
	[TC_TRACK_ACTIVITY] = { "activity", "marks" },
	[TC_TRACK_FIELD] = { "field", "counter" },
};

enum section { OF_CPU, OF_DEVICE, OF_THREAD, OF_EVENT, UNLISTED };

struct listed_tracks {
	struct tc_schema *schema;
	struct tc_track *tracks;
	size_t count;
	struct tc_map comms; /* by pid */
};

static void free_listed(struct listed_tracks *list)
{
	free(list->tracks);
	tc_map_free(&list->comms, NULL);
}

/* The calls of a CPU's idle task have the complement of its number. */
static enum section section_of(uint64_t key, uint32_t *number)
{
	enum tc_track_kind kind = tc_track_kind(key);

	*number = (uint32_t)key;
	if (kind == TC_TRACK_FUNCTION && ~*number < TC_MAX_CPUS) {
		*number = ~*number;
		return OF_CPU;
	}
	if (kind == TC_TRACK_BLOCK || kind == TC_TRACK_EVENT)
		return kind == TC_TRACK_BLOCK ? OF_DEVICE : OF_EVENT;
	return kind < TC_TRACK_BLOCK ? OF_CPU : tc_track_is_of_thread(key) ? OF_THREAD : UNLISTED;
}

static int by_place(const void *a, const void *b, void *schema)
{
	const struct tc_track *one = a, *other = b;
	uint32_t first, second;
	enum section section = section_of(one->key, &first);
	int order = (int)section - (int)section_of(other->key, &second);

	if (!order && section == OF_THREAD)
		order = (one->tgid > other->tgid) - (one->tgid < other->tgid);
	if (!order && section == OF_EVENT) {
		const struct tc_event *x = tc_schema_event_at(schema, first);
		const struct tc_event *y = tc_schema_event_at(schema, second);

		order = strcmp(x->system, y->system) ?: strcmp(x->name, y->name);
	}
	if (!order)
		order = (first > second) - (first < second);
	return order ?: (one->key > other->key) - (one->key < other->key);
}

static struct tc_error *list_tracks(const struct view_file *file, struct listed_tracks *list)
{
	list->schema = tc_file_schema(file->trace->files[0]);
	TC_TRY(tc_lod_tracks(file->index.lod, &list->tracks, &list->count));
	qsort_r(list->tracks, list->count, sizeof(*list->tracks), by_place, list->schema);
	for (const struct tc_track *t = list->tracks; t < list->tracks + list->count; t++) {
		if (t->comm && !tc_streq(t->comm, "<...>") &&
		    !tc_map_get(&list->comms, (uint32_t)t->key))
			TC_TRY_ALLOC(tc_map_put(&list->comms, (uint32_t)t->key, (void *)t->comm));
	}
	return NULL;
}

/* NULL if it is unknown. */
static const char *comm_of(const struct listed_tracks *list, int32_t pid)
{
	const char *comm = tc_map_get(&list->comms, (uint32_t)pid);

	return comm ? comm : tc_schema_task(list->schema, pid);
}

void view_put_id(struct tc_buf *out, size_t file, uint64_t key)
{
	view_put(out, "\"");
	tc_buf_printf(out, "%zu.%s.%" PRIu32 "\"", file, kinds[tc_track_kind(key)].name,
		      (uint32_t)key);
}

static void put_place(struct tc_buf *out, const struct listed_tracks *list,
		      const struct tc_track *track)
{
	TC_AUTO_BUF group = { 0 };
	TC_AUTO_BUF owner = { 0 };
	uint32_t number;
	enum section section = section_of(track->key, &number);

	if (section == OF_CPU) {
		tc_buf_puts(&group, "CPUs");
		tc_buf_printf(&owner, "CPU %" PRIu32, number);
		tc_buf_printf(out, ",\"cpu\":%" PRIu32, number);
	} else if (section == OF_DEVICE) {
		tc_buf_puts(&group, "Block devices");
		tc_buf_printf(&owner, "%u:%u", number >> TC_MINOR_BITS,
			      number & ((1U << TC_MINOR_BITS) - 1));
	} else if (section == OF_EVENT) {
		const struct tc_event *event = tc_schema_event_at(list->schema, number);

		tc_buf_puts(&group, "Events");
		tc_buf_printf(&owner, "%s:%s", event->system, event->name);
	} else {
		int32_t pid = (int32_t)number;

		tc_buf_printf(&group, "%s %d", comm_of(list, track->tgid) ?: "<...>", track->tgid);
		tc_buf_printf(&owner, "%s-%d", comm_of(list, pid) ?: "<...>", pid);
		tc_buf_printf(out, ",\"pid\":%d,\"tgid\":%d", pid, track->tgid);
	}
	view_put_name(out, "group");
	view_put_text(out, tc_buf_str(&group));
	view_put_name(out, "owner");
	view_put_text(out, tc_buf_str(&owner));
}

struct tc_error *view_put_tracks(struct view_question *q, const struct tc_map *keys)
{
	view_put(&q->out, "[");
	for (size_t file = 0; file < q->view->nr_files; file++) {
		__attribute__((cleanup(free_listed))) struct listed_tracks list = { 0 };

		TC_TRY(list_tracks(&q->view->files[file], &list));
		for (const struct tc_track *t = list.tracks; t < list.tracks + list.count; t++) {
			enum tc_track_kind kind = tc_track_kind(t->key);

			if (kind == TC_TRACK_ACTIVITY || (keys && !tc_map_get(&keys[file], t->key)))
				continue;
			view_put(&q->out, "{\"id\":");
			view_put_id(&q->out, file, t->key);
			tc_buf_printf(&q->out,
				      ",\"kind\":\"%s\",\"shape\":\"%s\",\"file\":%zu,\"depth\":%u",
				      kinds[kind].name, kinds[kind].shape, file, t->depth);
			put_place(&q->out, &list, t);
			tc_buf_putc(&q->out, '}');
		}
	}
	tc_buf_putc(&q->out, ']');
	return NULL;
}

struct tc_error *view_answer_tracks(struct view_question *q)
{
	view_put(&q->out, "{\"tracks\":");
	TC_TRY(view_put_tracks(q, NULL));
	tc_buf_putc(&q->out, '}');
	return NULL;
}

static bool is_numeric(const struct tc_event *event, size_t index)
{
	const struct tc_field *field = &event->fields[index];

	return index >= event->nr_common && index < event->nr_fields &&
	       !(field->flags & (TC_FIELD_ARRAY | TC_FIELD_DYNAMIC | TC_FIELD_POINTER)) &&
	       field->size <= sizeof(uint64_t) && __builtin_popcount(field->size) == 1;
}

static void put_fields(struct tc_buf *out, size_t file, const struct tc_event *event)
{
	for (size_t i = 0; i < event->nr_fields; i++) {
		if (!is_numeric(event, i))
			continue;
		view_put(out, "{");
		tc_buf_printf(out, "\"id\":\"%zu.field.%u.%zu\",\"file\":%zu,\"event\":", file,
			      event->index, i, file);
		view_put_text(out, event->name);
		view_put_name(out, "field");
		view_put_text(out, event->fields[i].name);
		tc_buf_putc(out, '}');
	}
}

struct tc_error *view_answer_fields(struct view_question *q)
{
	view_put(&q->out, "{\"fields\":[");
	for (size_t file = 0; file < q->view->nr_files; file++) {
		__attribute__((cleanup(free_listed))) struct listed_tracks list = { 0 };

		TC_TRY(list_tracks(&q->view->files[file], &list));
		for (const struct tc_track *t = list.tracks; t < list.tracks + list.count; t++) {
			if (tc_track_kind(t->key) == TC_TRACK_EVENT)
				put_fields(&q->out, file,
					   tc_schema_event_at(list.schema, (uint32_t)t->key));
		}
	}
	tc_buf_puts(&q->out, "]}");
	return NULL;
}

static bool is_number(const char *text, int64_t max, int64_t *out)
{
	TC_AUTO(tc_error) *err = tc_parse_int(text, 0, max, out);

	return !err;
}

static const struct tc_event *event_of(const struct view_file *file, int64_t index)
{
	struct tc_schema *schema = tc_file_schema(file->trace->files[0]);

	return (size_t)index < tc_schema_nr_events(schema) ? tc_schema_event_at(schema, index) :
							     NULL;
}

/* FILE.KIND.NUMBER; or FILE.field.EVENT.FIELD, by their indexes. */
struct tc_error *view_find_track(struct viewer *view, const char *id, struct view_index **index,
				 uint64_t *key)
{
	TC_AUTO_STRINGS parts = { 0 };
	const struct tc_event *event;
	int64_t file, number, field;
	unsigned int kind = 0;

	TC_TRY_ALLOC(tc_strings_split(&parts, id, "."));
	while (parts.count > 1 && kind < TC_NR_TRACK_KINDS &&
	       !tc_streq(parts.items[1], kinds[kind].name))
		kind++;
	if (parts.count != (kind == TC_TRACK_FIELD ? 4 : 3) || kind == TC_NR_TRACK_KINDS ||
	    !is_number(parts.items[0], (int64_t)view->nr_files - 1, &file) ||
	    !is_number(parts.items[2], UINT32_MAX, &number))
		return tc_error_new(TC_EUSAGE, "there is no track '%s'", id);
	*index = &view->files[file].index;
	*key = tc_track_key(kind, kind == TC_TRACK_FIELD ? 0 : number);
	if (kind != TC_TRACK_FIELD)
		return NULL;
	event = event_of(&view->files[file], number);
	if (!event || !is_number(parts.items[3], INT32_MAX, &field) || field >= event->nr_fields ||
	    !is_numeric(event, field))
		return tc_error_new(TC_EUSAGE, "there is no track '%s'", id);
	return view_counter(view, file, event, &event->fields[field], index);
}

struct tc_error *view_stored_names(struct viewer *view, struct tc_strings *out)
{
	struct tc_file *file = view->files->trace->files[0];
	const struct tc_meta *meta = tc_file_meta(file);

	for (size_t i = 0; i < meta->nr_options; i++) {
		TC_AUTO(tc_stored) *stored = NULL;

		/* A query tells of one that is damaged. */
		if (meta->options[i].id == TC_OPTION_TABLE)
			tc_error_free(tc_stored_open(meta->options[i].payload,
						     tc_layout_swap(&meta->layout), &stored));
		TC_TRY_ALLOC(!stored || tc_strings_add(out, tc_stored_table(stored)->name));
	}
	return NULL;
}

static void put_damage(struct tc_buf *out, const struct view_file *file)
{
	const struct tc_trace *trace = file->trace;
	TC_AUTO(tc_error) *damage = tc_trace_damage(file->trace);
	const char *limit = tc_lod_status(file->index.lod).limit;
	const struct tc_error *failure = file->index.err;
	TC_AUTO_STRINGS lines = { 0 };
	TC_AUTO_BUF text = { 0 };

	if (damage)
		tc_buf_printf(&text, "%s\n", damage->text);
	if (failure)
		tc_buf_printf(&text, "%s is shown only in part: %s\n", file->path, failure->text);
	if (limit)
		tc_buf_printf(&text, "%s goes past the limit of %s, so some are left out\n",
			      file->path, limit);
	for (const struct tc_source *s = trace->sources; s < trace->sources + trace->nr_sources;
	     s++) {
		if (!tc_span_options_read(&file->scope, s) && tc_source_has_data(s))
			tc_buf_printf(&text,
				      "the instance %s has a clock of its own, and is left out\n",
				      s->buffer->name);
	}
	out->failed |= !tc_strings_split(&lines, tc_buf_str(&text), "\n");
	for (size_t i = 0; i < lines.count; i++)
		view_put_text(out, lines.items[i]);
}

static void put_file(struct tc_buf *out, const struct view_file *file)
{
	uint32_t cpus = 0;

	for (size_t i = 0; i < file->trace->nr_sources; i++)
		cpus = TC_MAX(cpus, file->trace->sources[i].buffer->nr_cpus);
	view_put(out, "{\"name\":");
	view_put_text(out, tc_base_name(tc_file_name(file->trace->files[0])));
	tc_buf_printf(out, ",\"cpus\":%u,\"role\":\"%s\"}", cpus,
		      file->host    ? "guest" :
		      file->is_host ? "host" :
				      "");
}

struct tc_error *view_answer_trace(struct view_question *q)
{
	struct viewer *view = q->view;
	struct tc_buf *out = &q->out;
	TC_AUTO_STRINGS stored = { 0 };
	uint64_t reached = view->end;
	size_t nr_tracks = 0;
	double progress = 1;

	view_put(out, "{\"files\":[");
	for (const struct view_file *file = view->files; file < view->files + view->nr_files;
	     file++) {
		struct tc_lod_status status = tc_lod_status(file->index.lod);

		put_file(out, file);
		nr_tracks += status.nr_tracks;
		if (file->index.err)
			continue;
		progress = TC_MIN(progress, status.progress);
		reached = TC_MIN(reached, TC_MAX(status.reached, view->start));
	}
	tc_buf_printf(out,
		      "],\"start\":\"%" PRIu64 "\",\"duration\":%" PRIu64 ",\"ticks\":%s,"
		      "\"progress\":%.4f,\"indexed\":%" PRIu64 ",\"nr_tracks\":%zu,\"damage\":[",
		      view->start, view->end - view->start, view->in_ticks ? "true" : "false",
		      progress, reached - view->start, nr_tracks);
	for (size_t i = 0; i < view->nr_files; i++)
		put_damage(out, &view->files[i]);
	tc_buf_puts(out, "],\"analyses\":[");
	for (size_t i = 0; tc_analysis_types[i]; i++)
		view_put_text(out, tc_analysis_types[i]->name);
	tc_buf_puts(out, "],\"stored\":");
	TC_TRY(view_stored_names(view, &stored));
	view_put_texts(out, &stored);
	tc_buf_putc(out, '}');
	return NULL;
}
