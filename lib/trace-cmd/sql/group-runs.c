/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Merges the runs of groups. */
#include "sql/group-runs.h"

#include "base/io.h"

#define READ_SIZE (32U << 10)

static struct tc_error *refill(struct tc_sql_groups *g, struct tc_sql_run *run, size_t size)
{
	size_t kept = run->bytes.len - run->used;
	size_t more = TC_MIN(TC_MAX(size - kept, READ_SIZE), run->end - run->at);
	char *to;

	if (kept)
		memmove(run->bytes.data, run->bytes.data + run->used, kept);
	run->bytes.len = kept;
	run->used = 0;
	to = tc_buf_reserve(&run->bytes, more);
	TC_TRY_ALLOC(to);
	TC_TRY(tc_pread_all(g->fd, to, more, run->at, SCRATCH_NAME));
	run->at += more;
	run->bytes.len += more;
	return NULL;
}

/* Makes the next `size` bytes of a run, or all that are left, lie at `used`. */
static inline struct tc_error *need(struct tc_sql_groups *g, struct tc_sql_run *run, size_t size)
{
	if (TC_LIKELY(run->bytes.len - run->used >= size || run->at == run->end))
		return NULL;
	return refill(g, run, size);
}

/* Leaves `rows_left` at 0 if the run has no more groups. */
static struct tc_error *read_group(struct tc_sql_groups *g, struct tc_sql_run *run)
{
	struct tc_sql_group_header header;

	TC_TRY(need(g, run, sizeof(header)));
	if (run->used == run->bytes.len)
		return NULL;
	memcpy(&header, run->bytes.data + run->used, sizeof(header));
	run->used += sizeof(header);
	TC_TRY(need(g, run, header.key_size));
	run->key.len = 0;
	tc_buf_add(&run->key, run->bytes.data + run->used, header.key_size);
	run->used += header.key_size;
	run->rows_left = header.nr_rows;
	return tc_buf_error(&run->key);
}

static bool comes_first(const struct tc_sql_groups *g, const struct tc_sql_run *a,
			const struct tc_sql_run *b)
{
	int order = compare_keys(g, a->key.data, b->key.data);

	return order ? order < 0 : a < b;
}

static void sift_down(struct tc_sql_groups *g, size_t at)
{
	for (size_t child = 2 * at + 1; child < g->heap_size; at = child, child = 2 * at + 1) {
		struct tc_sql_run *run = g->heap[at];

		child += child + 1 < g->heap_size &&
			 comes_first(g, g->heap[child + 1], g->heap[child]);
		if (comes_first(g, run, g->heap[child]))
			break;
		g->heap[at] = g->heap[child];
		g->heap[child] = run;
	}
}

struct tc_error *tc_sql_groups_start_merging(struct tc_sql_groups *g)
{
	g->heap = calloc(g->nr_runs, sizeof(*g->heap));
	TC_TRY_ALLOC(g->heap);
	for (size_t i = 0; i < g->nr_runs; i++) {
		TC_TRY(read_group(g, &g->runs[i]));
		if (g->runs[i].rows_left)
			g->heap[g->heap_size++] = &g->runs[i];
	}
	for (size_t i = g->heap_size / 2; i--;)
		sift_down(g, i);
	return NULL;
}

static struct tc_error *next_group(struct tc_sql_groups *g)
{
	const char *key;

	if (g->in_group) {
		TC_TRY(read_group(g, g->heap[0]));
		if (!g->heap[0]->rows_left)
			g->heap[0] = g->heap[--g->heap_size];
		sift_down(g, 0);
	}
	g->in_group = g->heap_size;
	key = g->in_group ? g->heap[0]->key.data : NULL;
	for (size_t i = 0; key && i < g->nr_keys; i++) {
		struct tc_datum *value = &g->row[g->keys[i].column];

		key = decode(key, value);
		/* It is measured once for the group, instead of for each row. */
		if (value->type == TC_DATUM_NAME)
			*value = tc_datum_bytes(TC_DATUM_TEXT, value->bytes, strlen(value->bytes));
	}
	return NULL;
}

static struct tc_error *read_row(struct tc_sql_groups *g, struct tc_sql_run *run)
{
	const char *from;
	size_t size = 0;

	/* A refill moves the bytes, so the whole row must be there before any of it is decoded. */
	for (size_t i = 0; i < g->nr_others && run->at < run->end; i++) {
		uint32_t length;

		TC_TRY(need(g, run, size + MAX_ENCODED_FIXED));
		from = run->bytes.data + run->used + size;
		memcpy(&length, from + 1, sizeof(length));
		size += has_bytes(*from) ? 1 + sizeof(length) + length : MAX_ENCODED_FIXED;
	}
	TC_TRY(need(g, run, size));
	from = run->bytes.data + run->used;
	for (size_t i = 0; i < g->nr_others; i++)
		from = decode(from, &g->row[g->others[i]]);
	run->used = from - run->bytes.data;
	return NULL;
}

struct tc_error *tc_sql_groups_next(struct tc_sql_groups *groups, const struct tc_datum **row,
				    uint64_t *repeats)
{
	struct tc_sql_run *run;

	*row = groups->row;
	*repeats = 0;
	if (!groups->in_group || !groups->heap[0]->rows_left)
		TC_TRY(next_group(groups));
	if (!groups->in_group)
		return NULL;
	run = groups->heap[0];
	*repeats = groups->nr_others ? 1 : run->rows_left;
	run->rows_left -= *repeats;
	return read_row(groups, run);
}
