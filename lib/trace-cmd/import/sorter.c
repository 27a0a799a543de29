/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/sorter.h"

#include "base/endian.h"
#include "base/io.h"
#include "base/tournament.h"

#define READ_SIZE 65536U
#define WRITE_SIZE 262144U

/* Before each item, in memory and in the file. */
struct item {
	uint64_t ts;
	uint64_t size;
};

struct key {
	uint64_t ts;
	size_t offset;
};

/* A stretch of the file that is in order. */
struct run {
	uint64_t offset, end; /* of what has not been read */
	struct tc_buf window;
	size_t pos; /* of the next item in the window */
};

struct tc_sorter {
	size_t memory;
	struct tc_buf items, keys;
	bool disordered;

	const char *output;
	int fd;
	uint64_t file_size, last_ts;
	struct run *runs;
	size_t nr_runs;
	struct tc_tournament order;
};

static const char spill_name[] = "a temporary file";

static size_t stored_size(const struct item *item)
{
	return sizeof(*item) + TC_ROUND_UP(item->size + 1, sizeof(uint64_t));
}

static struct tc_error *visit_item(const struct item *item, tc_sorter_visit *visit, void *context)
{
	return visit(context, item->ts, (struct tc_blob){ item + 1, item->size });
}

static int compare_keys(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	if (a->ts != b->ts)
		return a->ts < b->ts ? -1 : 1;
	return a->offset < b->offset ? -1 : 1;
}

static const struct key *sort_keys(struct tc_sorter *sorter, size_t *count)
{
	*count = sorter->keys.len / sizeof(struct key);
	if (sorter->disordered)
		qsort(sorter->keys.data, *count, sizeof(struct key), compare_keys);
	sorter->disordered = false;
	return (const struct key *)sorter->keys.data;
}

static const struct item *item_at(const struct tc_buf *items, size_t offset)
{
	return (const struct item *)(items->data + offset);
}

static struct tc_error *write_items(struct tc_sorter *sorter, struct tc_buf *items)
{
	TC_TRY(tc_buf_error(items));
	TC_TRY(tc_scratch_hint(sorter->output,
			       tc_write_all(sorter->fd, items->data, items->len, spill_name)));
	sorter->file_size += items->len;
	items->len = 0;
	return NULL;
}

static struct tc_error *spill(struct tc_sorter *sorter)
{
	TC_AUTO_BUF out = { 0 };
	bool in_order = !sorter->disordered;
	size_t count;
	const struct key *keys = sort_keys(sorter, &count);

	if (!count)
		return NULL;
	if (!sorter->nr_runs || keys[0].ts < sorter->last_ts) {
		struct run *run = TC_PUSH(sorter->runs, sorter->nr_runs);

		TC_TRY_ALLOC(run);
		run->offset = sorter->file_size;
	}
	for (size_t i = 0; i < count && !in_order; i++) {
		const struct item *item = item_at(&sorter->items, keys[i].offset);

		tc_buf_add(&out, item, stored_size(item));
		if (out.len >= WRITE_SIZE)
			TC_TRY(write_items(sorter, &out));
	}
	TC_TRY(write_items(sorter, in_order ? &sorter->items : &out));
	sorter->runs[sorter->nr_runs - 1].end = sorter->file_size;
	sorter->last_ts = keys[count - 1].ts;
	sorter->items.len = sorter->keys.len = 0;
	return NULL;
}

struct tc_error *tc_sorter_add(struct tc_sorter *sorter, uint64_t ts, struct tc_blob head,
			       struct tc_blob tail)
{
	struct item item = { ts, head.size + tail.size };
	struct key key = { ts, 0 };

	if (sorter->items.len + sorter->keys.len + stored_size(&item) >= sorter->memory)
		TC_TRY(spill(sorter));
	if (sorter->keys.len)
		sorter->disordered |=
			ts < tc_load64(sorter->keys.data + sorter->keys.len - sizeof(key), false);
	key.offset = sorter->items.len;
	tc_buf_add(&sorter->items, &item, sizeof(item));
	tc_buf_add(&sorter->items, head.data, head.size);
	tc_buf_add(&sorter->items, tail.data, tail.size);
	tc_buf_fill(&sorter->items, 0, stored_size(&item) - sizeof(item) - item.size);
	tc_buf_add(&sorter->keys, &key, sizeof(key));
	TC_TRY(tc_buf_error(&sorter->items));
	return tc_buf_error(&sorter->keys);
}

/* Makes the window hold `size` bytes from `pos` on. */
static struct tc_error *fill_window(int fd, struct run *run, size_t size)
{
	size_t have = run->window.len - run->pos, more;
	char *to;

	if (have >= size)
		return NULL;
	if (have)
		memmove(run->window.data, run->window.data + run->pos, have);
	run->window.len = have;
	run->pos = 0;
	more = TC_MIN(TC_MAX(size, READ_SIZE - 1) - have, run->end - run->offset);
	to = tc_buf_reserve(&run->window, more);
	TC_TRY_ALLOC(to);
	TC_TRY(tc_pread_all(fd, to, more, run->offset, spill_name));
	run->offset += more;
	run->window.len += more;
	return NULL;
}

static const struct item *run_item(const struct run *run)
{
	return item_at(&run->window, run->pos);
}

static struct tc_error *load_item(int fd, struct run *run)
{
	TC_TRY(fill_window(fd, run, sizeof(struct item)));
	return fill_window(fd, run, stored_size(run_item(run)));
}

static struct tc_error *enter_run(struct tc_sorter *sorter, size_t index)
{
	struct run *run = &sorter->runs[index];
	bool more = run->pos < run->window.len || run->offset < run->end;

	if (more)
		TC_TRY(load_item(sorter->fd, run));
	else
		tc_buf_free(&run->window);
	tc_tournament_play(&sorter->order, index, more ? tc_time_key(run_item(run)->ts) : TC_ENDED);
	return NULL;
}

static struct tc_error *merge(struct tc_sorter *sorter, tc_sorter_visit *visit, void *context)
{
	TC_TRY(tc_tournament_init(&sorter->order, sorter->nr_runs));
	for (size_t i = 0; i < sorter->nr_runs; i++)
		TC_TRY(enter_run(sorter, i));
	while (tc_tournament_lowest(&sorter->order) != TC_ENDED) {
		struct run *run = &sorter->runs[tc_tournament_winner(&sorter->order)];

		TC_TRY(visit_item(run_item(run), visit, context));
		run->pos += stored_size(run_item(run));
		TC_TRY(enter_run(sorter, run - sorter->runs));
	}
	return NULL;
}

struct tc_error *tc_sorter_drain(struct tc_sorter *sorter, tc_sorter_visit *visit, void *context)
{
	const struct key *keys;
	size_t count;

	if (sorter->nr_runs) {
		TC_TRY(spill(sorter));
		tc_buf_free(&sorter->items);
		tc_buf_free(&sorter->keys);
		return merge(sorter, visit, context);
	}
	keys = sort_keys(sorter, &count);
	for (size_t i = 0; i < count; i++)
		TC_TRY(visit_item(item_at(&sorter->items, keys[i].offset), visit, context));
	return NULL;
}

struct tc_error *tc_sorter_new(const char *output, size_t memory, struct tc_sorter **out)
{
	TC_AUTO(tc_sorter) *sorter = calloc(1, sizeof(*sorter));

	TC_TRY_ALLOC(sorter);
	sorter->memory = memory;
	sorter->output = output;
	TC_TRY(tc_scratch_open(output, &sorter->fd));
	*out = TC_TAKE(sorter);
	return NULL;
}

void tc_sorter_free(struct tc_sorter *sorter)
{
	for (size_t i = 0; i < sorter->nr_runs; i++)
		tc_buf_free(&sorter->runs[i].window);
	free(sorter->runs);
	tc_tournament_free(&sorter->order);
	tc_buf_free(&sorter->items);
	tc_buf_free(&sorter->keys);
	if (sorter->fd >= 0)
		close(sorter->fd);
	free(sorter);
}
