/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Builds the index in one pass: a leaf at a time, and a parent whenever there are enough. */
#include "stream/processes.h"
#include "view/segments.h"

#define LEAF_ROWS 16384
/* A checkpoint is made once it costs no more than this for each row since the last. */
#define CHECKPOINT_BYTES_PER_ROW 2
#define READ_AHEAD (256U << 10)
#define MAX_PROGRESS 0.99

/* The items of one track in a leaf are chained. */
struct chained_item {
	struct tc_item item;
	uint32_t next; /* from 1 */
};

struct chain {
	uint64_t key;
	const char *comm;
	uint64_t track;
	uint32_t first, last, depth;
};

struct lod_builder {
	struct tc_lod *lod;
	struct tc_walk *walk;
	struct tc_segment_writer writer;
	struct tc_buf items; /* of struct chained_item */
	struct chain *chains;
	size_t nr_chains;
	struct tc_map chain_numbers; /* by key, from 1 */
	struct tc_map names; /* from the walk's to the index's */
	size_t nr_thread_tracks;
	struct tc_segment next; /* the checkpoint and the first row of the next leaf */
};

static void free_builder(struct lod_builder *b)
{
	tc_walk_free(b->walk);
	tc_segment_writer_free(&b->writer);
	tc_buf_free(&b->items);
	free(b->chains);
	tc_map_free(&b->chain_numbers, NULL);
	tc_map_free(&b->names, NULL);
}

static struct chained_item *chained(const struct lod_builder *b, uint32_t number)
{
	return (struct chained_item *)b->items.data + number - 1;
}

static bool take_item(void *context, const struct tc_sighting *seen)
{
	struct lod_builder *b = context;
	uintptr_t number = (uintptr_t)tc_map_get(&b->chain_numbers, seen->key);
	struct chained_item *item = (void *)tc_buf_reserve(&b->items, sizeof(*item));
	struct chain *chain = number ? &b->chains[number - 1] : TC_PUSH(b->chains, b->nr_chains);

	if (!item || !chain ||
	    (!number &&
	     !tc_map_put(&b->chain_numbers, seen->key, tc_number_as_value(b->nr_chains))))
		return false;
	*item = (struct chained_item){ seen->item, 0 };
	b->items.len += sizeof(*item);
	number = b->items.len / sizeof(*item);
	*(chain->last ? &chained(b, chain->last)->next : &chain->first) = number;
	chain->last = number;
	chain->key = seen->key;
	chain->depth = TC_MAX(chain->depth, seen->item.depth + 1);
	if (seen->span)
		chain->comm = seen->span->comm;
	return true;
}

static const char *own_name(struct lod_builder *b, const char *text)
{
	const char *name = tc_map_get(&b->names, (uintptr_t)text);

	if (name)
		return name;
	name = tc_lod_name(b->lod, text, strlen(text));
	return name && tc_map_put(&b->names, (uintptr_t)text, (void *)name) ? name : NULL;
}

/* Past the limit, the chain's track stays UINT64_MAX. */
static struct tc_error *find_track(struct lod_builder *b, struct chain *chain)
{
	bool of_thread = tc_track_is_of_thread(chain->key);
	struct tc_lod *lod = b->lod;
	struct tc_track *track;

	chain->track = tc_lod_track_number(lod, chain->key) - 1;
	if (chain->track == UINT64_MAX) {
		if (of_thread && b->nr_thread_tracks == TC_LOD_MAX_THREAD_TRACKS) {
			lod->status.limit = "200,000 tracks of threads";
			return NULL;
		}
		b->nr_thread_tracks += of_thread;
		chain->track = lod->nr_tracks;
		TC_TRY_ALLOC(tc_lod_add_track(lod, chain->key));
	}
	track = &lod->tracks[chain->track];
	track->depth = TC_MAX(track->depth, chain->depth);
	if (of_thread && chain->comm)
		TC_TRY_ALLOC(track->comm = own_name(b, chain->comm));
	return NULL;
}

static struct tc_error *write_chain(struct lod_builder *b, const struct chain *chain)
{
	struct tc_items *list = &b->writer.items;

	tc_segment_begin_block(&b->writer, chain->track);
	for (uint32_t i = chain->first; i; i = chained(b, i)->next)
		TC_TRY_ALLOC(tc_items_add(list, &chained(b, i)->item));
	for (size_t i = 0; i < list->count && !list->is_counter; i++)
		TC_TRY_ALLOC(list->items[i].name = own_name(b, list->items[i].name));
	return tc_segment_end_block(&b->writer, chain->track);
}

static int by_number(const void *a, const void *b)
{
	uint64_t one = ((const struct chain *)a)->track, other = ((const struct chain *)b)->track;

	return (one > other) - (one < other);
}

/* It takes the place of the last `replaced` roots. */
static struct tc_error *publish(struct tc_lod *lod, const struct tc_segment *segment,
				size_t replaced)
{
	TC_TRY_ALLOC(TC_PUSH(lod->segments, lod->nr_segments));
	lod->segments[lod->nr_segments - 1] = *segment;
	lod->nr_roots -= replaced;
	TC_TRY_ALLOC(TC_PUSH(lod->roots, lod->nr_roots));
	lod->roots[lod->nr_roots - 1] = lod->nr_segments - 1;
	return NULL;
}

static struct tc_error *write_leaf(struct lod_builder *b, const struct tc_stride *stride)
{
	struct tc_segment *leaf = &b->writer.segment;
	struct tc_lod *lod = b->lod;
	TC_LOD_HOLD(lod, wrlock);

	*leaf = b->next;
	leaf->first = stride->timed ? stride->first : lod->status.reached;
	leaf->last = stride->timed ? stride->last : lod->status.reached;
	leaf->nr_rows = stride->ended ? UINT64_MAX : stride->nr_rows;
	for (size_t i = 0; i < b->nr_chains; i++)
		TC_TRY(find_track(b, &b->chains[i]));
	if (b->nr_chains)
		qsort(b->chains, b->nr_chains, sizeof(*b->chains), by_number);
	for (size_t i = 0; i < b->nr_chains && b->chains[i].track != UINT64_MAX; i++)
		TC_TRY(write_chain(b, &b->chains[i]));
	TC_TRY(tc_segment_finish(&b->writer));
	b->items.len = b->nr_chains = 0;
	tc_map_free(&b->chain_numbers, NULL);
	lod->status.reached = TC_MAX(lod->status.reached, leaf->last);
	lod->status.progress = tc_walk_progress(b->walk) * MAX_PROGRESS;
	return publish(lod, leaf, 0);
}

static bool add_item(void *list, const struct tc_item *item)
{
	return tc_items_add(list, item);
}

struct siblings {
	struct tc_segment_reader readers[TC_FAN_OUT];
	size_t next[TC_FAN_OUT]; /* block */
};

static void close_siblings(struct siblings *s)
{
	for (size_t i = 0; i < TC_FAN_OUT; i++)
		tc_segment_close(&s->readers[i]);
}

static uint64_t next_track(const struct siblings *s, size_t i)
{
	return s->next[i] < s->readers[i].nr_blocks ? s->readers[i].blocks[s->next[i]].track :
						      UINT64_MAX;
}

static struct tc_error *merge_blocks(struct tc_segment_writer *writer, struct siblings *s)
{
	for (;;) {
		uint64_t track = UINT64_MAX;

		for (size_t i = 0; i < TC_FAN_OUT; i++)
			track = TC_MIN(track, next_track(s, i));
		if (track == UINT64_MAX)
			return tc_segment_finish(writer);
		tc_segment_begin_block(writer, track);
		for (size_t i = 0; i < TC_FAN_OUT; i++) {
			struct tc_segment_reader *reader = &s->readers[i];

			if (next_track(s, i) == track)
				TC_TRY(tc_segment_read(reader, &reader->blocks[s->next[i]++],
						       add_item, &writer->items));
		}
		TC_TRY(tc_segment_end_block(writer, track));
	}
}

/* Of the last roots. Only this thread changes the index, so it reads without the lock. */
static struct tc_error *write_parent(struct lod_builder *b)
{
	__attribute__((cleanup(close_siblings))) struct siblings siblings = { 0 };
	struct tc_segment *parent = &b->writer.segment;
	struct tc_lod *lod = b->lod;

	*parent = (struct tc_segment){ .first = UINT64_MAX };
	for (size_t i = 0; i < TC_FAN_OUT; i++) {
		const struct tc_segment *child;

		parent->children[i] = lod->roots[lod->nr_roots - TC_FAN_OUT + i];
		child = &lod->segments[parent->children[i]];
		parent->level = child->level + 1;
		parent->first = TC_MIN(parent->first, child->first);
		parent->last = TC_MAX(parent->last, child->last);
		TC_TRY(tc_segment_open(lod, child, &siblings.readers[i]));
		siblings.readers[i].read_ahead = READ_AHEAD;
	}
	TC_TRY(merge_blocks(&b->writer, &siblings));
	TC_LOD_HOLD(lod, wrlock);
	return publish(lod, parent, TC_FAN_OUT);
}

static bool needs_parent(const struct tc_lod *lod)
{
	return lod->nr_roots >= TC_FAN_OUT &&
	       lod->segments[lod->roots[lod->nr_roots - TC_FAN_OUT]].level ==
		       lod->segments[lod->roots[lod->nr_roots - 1]].level;
}

static struct tc_error *make_checkpoint(struct lod_builder *b)
{
	struct tc_segment *next = &b->next;
	TC_AUTO_BUF bytes = { 0 };

	if (next->checkpoint.size >
	    (next->first_row - next->checkpoint_row) * CHECKPOINT_BYTES_PER_ROW)
		return NULL;
	TC_TRY(tc_walk_save(b->walk, &bytes));
	next->checkpoint_row = next->first_row;
	return tc_lod_append(b->lod, &bytes, &next->checkpoint);
}

static struct tc_error *complete(struct lod_builder *b)
{
	struct tc_lod *lod = b->lod;
	struct tc_processes *processes = lod->trace->sources->processes;

	/* This may read the trace again, and questions are not to wait for that. */
	if (b->nr_thread_tracks)
		tc_processes_known(processes);
	TC_TRY(tc_context_check(lod->trace->ctx));
	TC_LOD_HOLD(lod, wrlock);
	for (struct tc_track *t = lod->tracks; t && t < lod->tracks + lod->nr_tracks; t++) {
		if (tc_track_is_of_thread(t->key))
			t->tgid = tc_processes_leader(processes, (int32_t)t->key);
	}
	lod->status =
		(struct tc_lod_status){ 1, UINT64_MAX,
					.limit = lod->status.limit ?: tc_walk_limit(b->walk) };
	tc_lod_keep(lod);
	return NULL;
}

struct tc_error *tc_lod_build(struct tc_lod *lod)
{
	__attribute__((cleanup(free_builder))) struct lod_builder b = { lod, .writer.lod = lod };
	struct tc_walk_options options = { lod->trace,	 lod->event,	      lod->field,
					   true,	 .kinds = UINT32_MAX, .sink = take_item,
					   .context = &b };
	struct tc_stride stride;

	if (lod->status.progress == 1)
		return NULL;
	TC_TRY(tc_walk_new(&options, &b.walk));
	TC_TRY(tc_walk_restore(b.walk, (struct tc_blob){ 0 }));
	for (;;) {
		TC_TRY(tc_walk_on(b.walk, LEAF_ROWS, true, &stride));
		TC_TRY(write_leaf(&b, &stride));
		while (needs_parent(lod))
			TC_TRY(write_parent(&b));
		if (stride.ended)
			return complete(&b);
		b.next.first_row += stride.nr_rows;
		TC_TRY(make_checkpoint(&b));
	}
}
