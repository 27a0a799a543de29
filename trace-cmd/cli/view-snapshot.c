/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A window of the timeline as one page that needs no server: the answers are written into it. */
#include <inttypes.h>

#include "base/io.h"
#include "cli/output.h"
#include "cli/view.h"
#include "export/viewer-files.h"

/* A window with more events than this is kept at a resolution, and not exactly. */
#define MAX_EXACT_EVENTS 50000
#define WIDTH 2048
#define MAX_DETAILS 20000
#define MAX_EVENTS "5000"

struct snapshot {
	struct view_question q; /* whose answer is the whole */
	struct tc_time_range range;
	uint64_t pixel;
	struct tc_map *keys; /* for each file, the tracks with something in the window */
	struct tc_map details; /* of the file at hand: a struct view_question for each key */
};

static void free_question(void *q)
{
	view_question_free(q);
	free(q);
}

static void free_snapshot(struct snapshot *s)
{
	for (size_t i = 0; s->keys && i < s->q.view->nr_files; i++)
		tc_map_free(&s->keys[i], NULL);
	free(s->keys);
	tc_map_free(&s->details, free_question);
	view_question_free(&s->q);
}

/* Adds the answer about the window under `key`. The parameters are lines: a name, its value... */
static struct tc_error *ask(struct snapshot *s, const char *key, const char *name,
			    const char *parameters)
{
	VIEW_AUTO_QUESTION q = { s->q.view, .fd = -1 };
	TC_AUTO_FREE char *all = tc_format("from\n%" PRId64 "\nto\n%" PRId64 "\n%s",
					   (int64_t)(s->range.from - q.view->start),
					   (int64_t)(s->range.to - q.view->start), parameters);

	TC_TRY_ALLOC(all && tc_strings_split(&q.parameters, all, "\n"));
	TC_TRY(view_answer(&q, name));
	view_put_name(&s->q.out, key);
	tc_buf_puts(&s->q.out, tc_buf_str(&q.out));
	return NULL;
}

/* A trace that lacks the events for it has no such result. */
static struct tc_error *ask_if_known(struct snapshot *s, const char *key, const char *name,
				     const char *parameters)
{
	struct tc_error *err = ask(s, key, name, parameters);

	if (err && (err->code == TC_EUNSUPPORTED || err->code == TC_EFAILED))
		tc_error_free(TC_TAKE(err));
	return err;
}

static struct tc_error *put_stored(struct snapshot *s, const char *name)
{
	TC_AUTO_FREE char *key = tc_format("stored %s", name);
	TC_AUTO_BUF sql = { 0 };

	TC_TRY_ALLOC(key);
	if (strchr(name, '\n'))
		return NULL;
	tc_buf_puts(&sql, "q\nSELECT * FROM \"stored:");
	for (const char *c = name; *c; c++)
		tc_buf_fill(&sql, *c, *c == '"' ? 2 : 1);
	tc_buf_putc(&sql, '"');
	return ask_if_known(s, key, "sql", tc_buf_str(&sql));
}

static struct tc_error *put_results(struct snapshot *s)
{
	TC_AUTO_STRINGS stored = { 0 };

	view_put(&s->q.out, "\"results\":{");
	TC_TRY(ask_if_known(s, "summary", "analysis", "name\nsummary"));
	TC_TRY(ask_if_known(s, "why", "analysis", "name\nwhy\narg\nworst=wakeup"));
	TC_TRY(ask_if_known(s, "flamegraph", "analysis", "name\nflamegraph\nlimit\n10000"));
	for (int kind = 0; kind < TC_NR_SPAN_KINDS; kind++) {
		const char *name = tc_span_kind_name(kind);
		TC_AUTO_FREE char *key = tc_format("latency %s", name);
		TC_AUTO_FREE char *parameters = tc_format("name\nlatency\narg\n%s", name);

		TC_TRY_ALLOC(key && parameters);
		if (kind != TC_SPAN_RUN && kind != TC_SPAN_SOFTIRQ && kind != TC_SPAN_PAIR &&
		    kind != TC_SPAN_STACK)
			TC_TRY(ask_if_known(s, key, "analysis", parameters));
	}
	TC_TRY(view_stored_names(s->q.view, &stored));
	for (size_t i = 0; i < stored.count; i++)
		TC_TRY(put_stored(s, stored.items[i]));
	tc_buf_putc(&s->q.out, '}');
	return NULL;
}

static struct tc_error *choose_resolution(struct snapshot *s)
{
	uint64_t key = tc_track_key(TC_TRACK_ACTIVITY, 0), count = 0;
	uint64_t pixel = (s->range.to - s->range.from) / WIDTH;

	for (size_t file = 0; file < s->q.view->nr_files; file++) {
		TC_AUTO_TILES tiles = { s->range, pixel, &key, .nr_keys = 1 };

		TC_TRY(tc_lod_tiles(s->q.view->files[file].index.lod, &tiles));
		for (size_t i = 0; i < tiles.lists->count; i++)
			count += tiles.lists->items[i].count;
	}
	if (count <= MAX_EXACT_EVENTS)
		return NULL;
	s->pixel = pixel;
	cli_warn("the window has over 50,000 events, so the page cannot be zoomed far: narrow it "
		 "with --around TIME,WIDTH");
	return NULL;
}

/* A thread that only sleeps through the window has no track. */
static bool is_worth_a_track(uint64_t key, const struct tc_items *list, struct tc_time_range range)
{
	if (tc_track_kind(key) == TC_TRACK_ACTIVITY || !list->count)
		return false;
	return list->count > 1 || tc_track_kind(key) != TC_TRACK_STATE ||
	       !tc_streq(list->items->name, "sleeping") || list->items->start > range.from ||
	       list->items->end < range.to;
}

static struct tc_error *put_file_tiles(struct snapshot *s, size_t file, struct view_names *names)
{
	struct tc_lod *lod = s->q.view->files[file].index.lod;
	TC_AUTO_FREE struct tc_track *tracks = NULL;
	TC_AUTO_FREE uint64_t *keys = NULL;
	TC_AUTO_TILES tiles = { s->range, .pixel = s->pixel };

	TC_TRY(tc_lod_tracks(lod, &tracks, &tiles.nr_keys));
	TC_TRY_ALLOC(tiles.keys = keys = calloc(tiles.nr_keys + 1, sizeof(*keys)));
	for (size_t i = 0; i < tiles.nr_keys; i++)
		keys[i] = tracks[i].key;
	TC_TRY(tc_lod_tiles(lod, &tiles));
	for (size_t i = 0; i < tiles.nr_keys; i++) {
		if (!is_worth_a_track(keys[i], &tiles.lists[i], s->range))
			continue;
		TC_TRY_ALLOC(tc_map_put(&s->keys[file], keys[i], s));
		view_put_id(&s->q.out, file, keys[i]);
		tc_buf_putc(&s->q.out, ':');
		view_put_items(&s->q, names, &tiles.lists[i]);
	}
	return NULL;
}

static struct tc_error *put_tiles(struct snapshot *s)
{
	struct tc_tiles overview = { s->range, .pixel = (s->range.to - s->range.from) / WIDTH };
	VIEW_AUTO_NAMES names = { 0 };
	uint64_t until = s->range.to;

	view_put(&s->q.out, "\"tiles\":{\"tracks\":{");
	TC_TRY(view_put_activity(&s->q, &names, &overview, &until));
	for (size_t file = 0; file < s->q.view->nr_files; file++)
		TC_TRY(put_file_tiles(s, file, &names));
	view_end_tiles(&s->q, &names, until);
	return NULL;
}

static void take_detail(void *context, const struct tc_detail *detail)
{
	struct snapshot *s = context;
	struct view_question *q = tc_map_get(&s->details, detail->key);

	if (!q) {
		q = calloc(1, sizeof(*q));
		if (!q || !tc_map_put(&s->details, detail->key, q)) {
			free(q);
			s->q.out.failed = true;
			return;
		}
		q->view = s->q.view;
	}
	view_put_detail(q, detail);
}

static struct tc_error *put_details(struct snapshot *s)
{
	struct tc_buf *out = &s->q.out;

	view_put(out, "\"spans\":{");
	for (size_t file = 0; file < s->q.view->nr_files; file++) {
		TC_TRY(tc_details_in(s->q.view->files[file].index.lod, s->range, MAX_DETAILS,
				     take_detail, s));
		tc_map_for_each (entry, &s->details) {
			struct view_question *q = entry->value;

			TC_TRY(tc_buf_error(&q->out));
			if (!tc_map_get(&s->keys[file], entry->key))
				continue;
			view_put_id(out, file, entry->key);
			tc_buf_puts(out, ":[");
			tc_buf_puts(out, tc_buf_str(&q->out));
			tc_buf_putc(out, ']');
		}
		tc_map_free(&s->details, free_question);
	}
	tc_buf_putc(out, '}');
	return NULL;
}

static struct tc_error *put_snapshot(struct snapshot *s)
{
	struct tc_buf *out = &s->q.out;

	TC_TRY(choose_resolution(s));
	view_put(out, "{\"from\":");
	view_put_time(&s->q, s->range.from);
	view_put_name(out, "to");
	view_put_time(&s->q, s->range.to);
	TC_TRY(put_tiles(s));
	view_put_name(out, "tracks");
	TC_TRY(view_put_tracks(&s->q, s->keys));
	TC_TRY(put_details(s));
	TC_TRY(ask(s, "events", "events", "limit\n" MAX_EVENTS));
	TC_TRY(put_results(s));
	TC_TRY(ask(s, "trace", "trace", ""));
	tc_buf_putc(out, '}');
	return tc_buf_error(out);
}

struct tc_error *view_write_snapshot(struct viewer *view, struct tc_time_range range,
				     const char *path)
{
	__attribute__((cleanup(free_snapshot))) struct snapshot s = { { view, .fd = -1 },
								      .range = range };
	TC_AUTO(tc_outfile) *file = NULL;
	TC_AUTO_BUF page = { 0 };

	TC_TRY(tc_outfile_open(path, &file));
	TC_TRY_ALLOC(s.keys = calloc(view->nr_files, sizeof(*s.keys)));
	for (size_t i = 0; i < view->nr_files; i++)
		TC_TRY(tc_lod_build(view->files[i].index.lod));
	TC_TRY(put_snapshot(&s));
	tc_buf_puts(&page, tc_viewer_page_head);
	/* In JSON that character can only be in a string, where it could end the script. */
	for (size_t i = 0; i < s.q.out.len; i++) {
		if (s.q.out.data[i] == '<')
			tc_buf_puts(&page, "\\u003c");
		else
			tc_buf_putc(&page, s.q.out.data[i]);
	}
	tc_buf_puts(&page, tc_viewer_page_tail);
	TC_TRY(tc_buf_error(&page));
	TC_TRY(tc_write_all(file->fd, page.data, page.len, path));
	return tc_outfile_commit(file);
}
