/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Answers from the coarsest segments that are fine enough, and from the trace where none is. */
#include "view/segments.h"

/* A stored item may be this many pixels long. */
#define TOLERANCE 2

/* Reads leaves again, in the order of their rows. */
struct replay {
	struct tc_lod *lod;
	struct tc_walk **walk;
	uint32_t kinds;
	bool (*sink)(void *context, const struct tc_sighting *seen);
	void *context;
	uint64_t row; /* the next */
	bool skipping;
};

struct tiled_track {
	uint64_t number; /* in the index */
	struct tc_items *list;
	struct tc_time_range range;
	/* Of a counter: its last value before the range, or else a segment that has that. */
	struct tc_item before;
	const struct tc_segment *earlier;
};

struct tiler {
	struct tc_tiles *tiles;
	struct replay replay;
	struct tiled_track *tracks;
	struct tc_map replayed; /* by key, the tracks that the leaf at hand is read for */
};

static bool pass_on(void *context, const struct tc_sighting *seen)
{
	struct replay *r = context;

	return r->skipping || r->sink(r->context, seen);
}

static struct tc_error *replay_leaf(struct replay *r, const struct tc_segment *leaf)
{
	struct tc_walk_options options = { r->lod->trace,     r->lod->event,   r->lod->field, false,
					   .kinds = r->kinds, .sink = pass_on, .context = r };
	bool is_new = !*r->walk;
	TC_AUTO_BUF state = { 0 };
	struct tc_stride stride;

	if (is_new)
		TC_TRY(tc_walk_new(&options, r->walk));
	if (is_new || r->row < leaf->checkpoint_row || r->row > leaf->first_row) {
		TC_TRY(tc_lod_fetch(r->lod, leaf->checkpoint, &state));
		TC_TRY(tc_walk_restore(*r->walk, (struct tc_blob){ state.data, state.len }));
		r->row = leaf->checkpoint_row;
	}
	r->skipping = true;
	TC_TRY(tc_walk_on(*r->walk, leaf->first_row - r->row, false, &stride));
	r->skipping = false;
	TC_TRY(tc_walk_on(*r->walk, leaf->nr_rows, false, &stride));
	r->row = leaf->first_row + stride.nr_rows;
	return NULL;
}

static bool keep_item(void *context, const struct tc_item *item)
{
	struct tiled_track *track = context;

	if (item->start > track->range.to)
		return true;
	if (item->end >= track->range.from)
		return tc_items_add(track->list, item);
	if (track->list->is_counter) {
		track->before = *item;
		track->earlier = NULL;
	}
	return true;
}

static bool keep_sighting(void *context, const struct tc_sighting *seen)
{
	struct tiled_track *track = tc_map_get(&((struct tiler *)context)->replayed, seen->key);

	return !track || keep_item(track, &seen->item);
}

static struct tc_error *read_exactly(struct tiler *t, const struct tc_segment *leaf,
				     struct tiled_track **tracks, size_t count)
{
	tc_map_free(&t->replayed, NULL);
	for (size_t i = 0; i < count; i++)
		TC_TRY_ALLOC(tc_map_put(&t->replayed, t->replay.lod->tracks[tracks[i]->number].key,
					tracks[i]));
	return replay_leaf(&t->replay, leaf);
}

/* Takes what the segment can give. `coarse` gets the tracks for which it is not fine enough. */
static struct tc_error *read_segment(struct tiler *t, const struct tc_segment *segment,
				     struct tiled_track **tracks, size_t count,
				     struct tiled_track **coarse, size_t *nr_coarse)
{
	struct tc_time_range range = t->tiles->range;
	TC_AUTO_SEGMENT reader = { 0 };
	bool needed = segment->latest >= range.from;

	for (size_t i = 0; i < count; i++)
		needed |= tracks[i]->list->is_counter;
	if (!needed || segment->earliest > range.to)
		return NULL;
	TC_TRY(tc_context_check(t->replay.lod->trace->ctx));
	TC_TRY(tc_segment_open(t->replay.lod, segment, &reader));
	for (size_t i = 0; i < count; i++) {
		const struct tc_block *block = tc_segment_block(&reader, tracks[i]->number);

		if (!block || block->earliest > range.to)
			continue;
		if (segment->latest < range.from)
			tracks[i]->earlier = tracks[i]->list->is_counter ? segment : NULL;
		else if (segment->first > range.to ||
			 block->coarseness <= TOLERANCE * t->tiles->pixel)
			TC_TRY(tc_segment_read(&reader, block, keep_item, tracks[i]));
		else
			coarse[(*nr_coarse)++] = tracks[i];
	}
	return NULL;
}

static struct tc_error *visit(struct tiler *t, uint64_t index, struct tiled_track **tracks,
			      size_t count)
{
	const struct tc_segment *segment = &t->replay.lod->segments[index];
	TC_AUTO_FREE struct tiled_track **coarse = calloc(count + 1, sizeof(*coarse));
	size_t nr_coarse = 0;

	TC_TRY_ALLOC(coarse);
	TC_TRY(read_segment(t, segment, tracks, count, coarse, &nr_coarse));
	if (nr_coarse && !segment->level)
		return read_exactly(t, segment, coarse, nr_coarse);
	for (size_t i = 0; nr_coarse && i < TC_FAN_OUT; i++)
		TC_TRY(visit(t, segment->children[i], coarse, nr_coarse));
	return NULL;
}

static struct tc_error *prepend_value(const struct tc_lod *lod, struct tiled_track *track)
{
	struct tc_items *list = track->list;
	TC_AUTO_SEGMENT reader = { 0 };

	if (track->earlier) {
		TC_TRY(tc_segment_open(lod, track->earlier, &reader));
		TC_TRY(tc_segment_read(&reader, tc_segment_block(&reader, track->number), keep_item,
				       track));
	}
	if (!track->before.count)
		return NULL;
	track->before.start = track->before.end;
	track->before.least = track->before.most = track->before.last;
	list->cell = 0;
	TC_TRY_ALLOC(tc_items_add(list, &track->before));
	memmove(list->items + 1, list->items, (list->count - 1) * sizeof(*list->items));
	list->items[0] = track->before;
	return NULL;
}

static void free_tiler(struct tiler *t)
{
	free(t->tracks);
	tc_map_free(&t->replayed, NULL);
}

struct tc_error *tc_lod_tiles(struct tc_lod *lod, struct tc_tiles *tiles)
{
	__attribute__((cleanup(free_tiler))) struct tiler t = { .tiles = tiles };
	TC_AUTO_FREE struct tiled_track **tracks = calloc(tiles->nr_keys + 1, sizeof(*tracks));
	size_t count = 0;
	TC_LOD_HOLD(lod, rdlock);

	t.replay = (struct replay){ lod, &tiles->walk, .sink = keep_sighting, .context = &t };
	t.tracks = calloc(tiles->nr_keys + 1, sizeof(*t.tracks));
	tiles->lists = calloc(tiles->nr_keys + 1, sizeof(*tiles->lists));
	tiles->reached = lod->status.reached;
	TC_TRY_ALLOC(tracks && t.tracks && tiles->lists);
	for (size_t i = 0; i < tiles->nr_keys; i++) {
		uint64_t number = tc_lod_track_number(lod, tiles->keys[i]);

		tiles->lists[i].is_counter = tc_track_is_counter(tiles->keys[i]);
		tiles->lists[i].cell = tiles->pixel;
		if (!number)
			continue;
		t.tracks[i] =
			(struct tiled_track){ number - 1, &tiles->lists[i], .range = tiles->range };
		tracks[count++] = &t.tracks[i];
		t.replay.kinds |= 1U << tc_track_kind(tiles->keys[i]);
	}
	for (size_t i = 0; count && i < lod->nr_roots; i++)
		TC_TRY(visit(&t, lod->roots[i], tracks, count));
	for (size_t i = 0; i < count; i++)
		TC_TRY(prepend_value(lod, tracks[i]));
	return NULL;
}

void tc_tiles_free(struct tc_tiles *tiles)
{
	for (size_t i = 0; tiles->lists && i < tiles->nr_keys; i++)
		tc_items_free(&tiles->lists[i]);
	free(TC_TAKE(tiles->lists));
	tc_walk_free(TC_TAKE(tiles->walk));
}

struct revisit {
	struct replay replay;
	uint64_t track; /* its number, or TC_ANY_TRACK */
	struct tc_time_range range;
	const bool *enough;
};

static struct tc_error *revisit(struct revisit *r, uint64_t index)
{
	const struct tc_segment *segment = &r->replay.lod->segments[index];

	if (*r->enough || segment->latest < r->range.from || segment->earliest > r->range.to)
		return NULL;
	if (r->track != TC_ANY_TRACK) {
		TC_AUTO_SEGMENT reader = { 0 };
		const struct tc_block *block;

		TC_TRY(tc_segment_open(r->replay.lod, segment, &reader));
		block = tc_segment_block(&reader, r->track);
		if (!block || block->earliest > r->range.to)
			return NULL;
	}
	if (!segment->level)
		return replay_leaf(&r->replay, segment);
	for (size_t i = 0; i < TC_FAN_OUT; i++)
		TC_TRY(revisit(r, segment->children[i]));
	return NULL;
}

struct tc_error *tc_lod_revisit(struct tc_lod *lod, uint64_t key, struct tc_time_range range,
				bool (*sink)(void *context, const struct tc_sighting *seen),
				void *context, const bool *enough)
{
	TC_AUTO(tc_walk) *walk = NULL;
	struct revisit r = {
		{ lod, &walk, UINT32_MAX, sink, context, 0, false }, TC_ANY_TRACK, range, enough
	};
	TC_LOD_HOLD(lod, rdlock);

	if (key != TC_ANY_TRACK) {
		if (!tc_lod_track_number(lod, key))
			return NULL;
		r.track = tc_lod_track_number(lod, key) - 1;
	}
	for (size_t i = 0; i < lod->nr_roots; i++)
		TC_TRY(revisit(&r, lod->roots[i]));
	return NULL;
}
