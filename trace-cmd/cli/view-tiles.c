/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The items of tracks, and the details of one. */
#include "cli/view.h"

#define MAX_TRACKS 256
#define MAX_WIDTH 8192

struct asked_track {
	const char *id;
	struct view_index *index; /* NULL once it has been answered */
	uint64_t key;
};

void view_names_free(struct view_names *names)
{
	tc_intern_free(&names->texts);
	tc_map_free(&names->numbers, NULL);
	tc_buf_free(&names->json);
}

static int64_t number_of(struct view_names *names, const char *text)
{
	const char *name = tc_intern(&names->texts, text, strlen(text));
	uintptr_t number = (uintptr_t)tc_map_get(&names->numbers, (uintptr_t)name);

	if (!number) {
		number = names->numbers.count + 1;
		names->json.failed |= !name || !tc_map_put(&names->numbers, (uintptr_t)name,
							   tc_number_as_value(number));
		view_put_text(&names->json, text);
	}
	return (int64_t)number - 1;
}

void view_put_items(struct view_question *q, struct view_names *names, const struct tc_items *list)
{
	struct tc_buf *out = &q->out;

	view_put(out, list->is_counter ? "{\"steps\":[" : "{\"items\":[");
	for (size_t i = 0; i < list->count; i++) {
		const struct tc_item *item = &list->items[i];

		view_put(out, "[");
		view_put_time(q, item->start);
		view_put_time(q, item->end);
		if (list->is_counter) {
			view_put_real(out, item->least);
			view_put_real(out, item->most);
			view_put_real(out, item->last);
		} else {
			view_put_number(out, item->depth);
			view_put_number(out, number_of(names, item->name));
			view_put_number(out, item->pid);
			view_put_number(out, (int64_t)item->count);
			view_put_number(out, (int64_t)item->busy);
		}
		tc_buf_putc(out, ']');
	}
	tc_buf_puts(out, "]}");
}

void view_end_tiles(struct view_question *q, struct view_names *names, uint64_t until)
{
	tc_buf_puts(&q->out, "},\"names\":[");
	tc_buf_puts(&q->out, tc_buf_str(&names->json));
	q->out.failed |= names->json.failed;
	tc_buf_puts(&q->out, "],\"until\":");
	view_put_time(q, until);
	tc_buf_putc(&q->out, '}');
}

struct tc_error *view_put_activity(struct view_question *q, struct view_names *names,
				   const struct tc_tiles *asked, uint64_t *until)
{
	__attribute__((cleanup(tc_items_free))) struct tc_items all = { 0 };
	uint64_t key = tc_track_key(TC_TRACK_ACTIVITY, 0);

	for (size_t file = 0; file < q->view->nr_files; file++) {
		TC_AUTO_TILES tiles = { asked->range, asked->pixel, &key, .nr_keys = 1 };
		struct view_index *index = &q->view->files[file].index;

		TC_TRY(tc_lod_tiles(index->lod, &tiles));
		*until = index->err ? *until : TC_MIN(*until, tiles.reached);
		for (size_t i = 0; i < tiles.lists->count; i++) {
			tiles.lists->items[i].name = "events";
			TC_TRY_ALLOC(tc_items_add(&all, &tiles.lists->items[i]));
		}
	}
	view_put_name(&q->out, "activity");
	view_put_items(q, names, &all);
	return NULL;
}

/* Those of `tracks` that have the index of the first. */
static struct tc_error *put_tracks(struct view_question *q, struct view_names *names,
				   const struct tc_tiles *asked, struct asked_track *tracks,
				   size_t count, uint64_t *until)
{
	struct view_index *index = tracks->index;
	const char *ids[MAX_TRACKS] = { 0 };
	uint64_t keys[MAX_TRACKS];
	TC_AUTO_TILES tiles = { asked->range, asked->pixel, .keys = keys };

	for (size_t i = 0; i < count; i++) {
		if (tracks[i].index != index)
			continue;
		tracks[i].index = NULL;
		ids[tiles.nr_keys] = tracks[i].id;
		keys[tiles.nr_keys++] = tracks[i].key;
	}
	TC_TRY(tc_lod_tiles(index->lod, &tiles));
	*until = index->err ? *until : TC_MIN(*until, tiles.reached);
	for (size_t i = 0; i < tiles.nr_keys; i++) {
		view_put_name(&q->out, ids[i]);
		view_put_items(q, names, &tiles.lists[i]);
	}
	return NULL;
}

static struct tc_error *find_tracks(struct view_question *q, const struct tc_strings *ids,
				    struct asked_track *tracks)
{
	if (ids->count > MAX_TRACKS)
		return tc_error_new(TC_EUSAGE, "more than %d tracks were asked for", MAX_TRACKS);
	for (size_t i = 0; i < ids->count; i++) {
		tracks[i] = (struct asked_track){ .id = ids->items[i] };
		if (!tc_streq(tracks[i].id, "activity"))
			TC_TRY(view_find_track(q->view, tracks[i].id, &tracks[i].index,
					       &tracks[i].key));
		for (size_t k = 0; k < i; k++) {
			if (tracks[k].index == tracks[i].index && tracks[k].key == tracks[i].key)
				tracks[i].index = NULL;
		}
	}
	return NULL;
}

struct tc_error *view_answer_tiles(struct view_question *q)
{
	struct tc_tiles asked = { .range = { q->view->start, q->view->end } };
	struct asked_track tracks[MAX_TRACKS];
	VIEW_AUTO_NAMES names = { 0 };
	TC_AUTO_STRINGS ids = { 0 };
	int64_t width = 1000;
	uint64_t until;

	TC_TRY(view_time(q, "from", &asked.range.from));
	TC_TRY(view_time(q, "to", &asked.range.to));
	TC_TRY(view_number(q, "width", 1, MAX_WIDTH, &width));
	if (asked.range.from > asked.range.to)
		return tc_error_new(TC_EUSAGE, "the time range ends before it starts");
	asked.pixel = (asked.range.to - asked.range.from) / width;
	until = asked.range.to;
	TC_TRY_ALLOC(tc_strings_split(&ids, view_parameter(q, "tracks", NULL) ?: "", ","));
	TC_TRY(find_tracks(q, &ids, tracks));
	view_put(&q->out, "{\"tracks\":{");
	if (tc_strings_has(&ids, "activity"))
		TC_TRY(view_put_activity(q, &names, &asked, &until));
	for (size_t i = 0; i < ids.count; i++) {
		if (tracks[i].index)
			TC_TRY(put_tracks(q, &names, &asked, tracks + i, ids.count - i, &until));
	}
	view_end_tiles(q, &names, until ? until : q->view->start);
	return NULL;
}

static void put_task(struct tc_buf *out, const char *comm, int32_t pid, uint32_t cpu)
{
	view_put_name(out, "comm");
	view_put_text(out, comm);
	tc_buf_printf(out, ",\"pid\":%d,\"cpu\":%u", pid, cpu);
}

void view_put_detail(void *question, const struct tc_detail *detail)
{
	const struct tc_waker *waker = &detail->waker;
	struct view_question *q = question;
	struct tc_buf *out = &q->out;

	view_put(out, "{\"kind\":");
	view_put_text(out, detail->kind);
	view_put_name(out, "name");
	view_put_text(out, detail->item.name);
	view_put_name(out, "start");
	view_put_time(q, detail->item.start);
	view_put_name(out, "end");
	view_put_time(q, detail->item.end);
	tc_buf_printf(out, ",\"depth\":%u", detail->item.depth);
	put_task(out, detail->comm, detail->item.pid, detail->cpu);
	view_put(out, "\"fields\":[");
	for (size_t i = 0; i < detail->fields.count; i += 2)
		view_put_texts(out, &(struct tc_strings){ detail->fields.items + i, 2 });
	tc_buf_puts(out, "],\"stack\":");
	view_put_texts(out, &detail->stack);
	if (!waker->comm) {
		view_put(out, "\"waker\":null}");
		return;
	}
	view_put(out, "\"waker\":{\"time\":");
	view_put_time(q, detail->woken_at);
	put_task(out, waker->comm, waker->pid, waker->cpu);
	view_put_name(out, "interrupt");
	view_put_text(out, waker->context == TC_CONTEXT_TASK ? NULL :
			   waker->interrupt		     ?:
							       "an interrupt");
	tc_buf_puts(out, "}}");
}

struct tc_error *view_answer_span(struct view_question *q)
{
	uint64_t key, time = q->view->start;
	int64_t depth = 0, slack = 0;
	struct view_index *index;
	size_t before;

	TC_TRY(view_find_track(q->view, view_parameter(q, "track", NULL) ?: "", &index, &key));
	TC_TRY(view_time(q, "time", &time));
	TC_TRY(view_number(q, "depth", 0, TC_MAX_ITEM_DEPTH, &depth));
	TC_TRY(view_number(q, "slack", 0, INT64_MAX, &slack));
	view_put(&q->out, "{\"span\":");
	before = q->out.len;
	TC_TRY(tc_detail_at(index->lod, key, depth, time, slack, view_put_detail, q));
	tc_buf_puts(&q->out, q->out.len == before ? "null}" : "}");
	return NULL;
}
