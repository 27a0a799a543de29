/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Deals rows into groups, and writes those out as runs. */
#include "base/io.h"
#include "sql/folds.h"
#include "sql/group-runs.h"

#define WRITE_SIZE (256U << 10)
#define LIST_SIZE (16U << 10) /* of the blob in one row */
#define FIRST_LIST_SIZE 96U /* what a buffer takes at least */
#define BLOCK_ROWS 128U
#define ROWS_PER_CHECK 1024U

struct tc_sql_group {
	struct tc_sql_group *same_hash;
	uint64_t nr_rows;
	char *rows;
	struct tc_buf *lists; /* for each of the other columns, if any is TC_SQL_LIST */
	size_t rows_size, rows_capacity, key_size;
	char key[];
};

static int compare_groups(const void *a, const void *b, void *g)
{
	return compare_keys(g, (*(struct tc_sql_group *const *)a)->key,
			    (*(struct tc_sql_group *const *)b)->key);
}

static inline bool add_value(struct tc_sql_groups *g, struct tc_sql_group *group,
			     struct tc_datum value)
{
	size_t size = encoded_size(&value);

	if (TC_UNLIKELY(size > group->rows_capacity - group->rows_size)) {
		size_t more = size + group->rows_capacity / 2;
		char *grown = realloc(group->rows, group->rows_capacity + more);

		if (!grown)
			return false;
		group->rows = grown;
		group->rows_capacity += more;
		g->memory += more;
	}
	encode(group->rows + group->rows_size, &value);
	group->rows_size += size;
	return true;
}

static void free_lists(const struct tc_sql_groups *g, struct tc_sql_group *group)
{
	for (size_t i = 0; group->lists && i < g->nr_others; i++)
		tc_buf_free(&group->lists[i]);
	free(TC_TAKE(group->lists));
}

/* Each piece of a list becomes a row, whose other folds are NULL and so count for nothing. */
static bool add_lists_as_rows(struct tc_sql_groups *g, struct tc_sql_group *group)
{
	for (size_t i = 0; group->lists && i < g->nr_others; i++) {
		const struct tc_buf *list = &group->lists[i];

		for (size_t at = 0; at < list->len; at += LIST_SIZE, group->nr_rows++) {
			struct tc_datum piece = tc_datum_bytes(TC_DATUM_BLOB, list->data + at,
							       TC_MIN(list->len - at, LIST_SIZE));

			for (size_t j = 0; j < g->nr_others; j++) {
				if (!add_value(g, group, j == i ? piece : tc_datum_name(NULL)))
					return false;
			}
		}
	}
	free_lists(g, group);
	return true;
}

static void drop_groups(struct tc_sql_groups *g)
{
	for (size_t i = 0; i < g->nr_groups; i++) {
		free_lists(g, g->groups[i]);
		free(g->groups[i]->rows);
		free(g->groups[i]);
	}
	free(TC_TAKE(g->groups));
	tc_map_free(&g->by_hash, NULL);
	g->nr_groups = g->memory = 0;
}

static struct tc_error *write_out(struct tc_sql_groups *g, const void *data, size_t size)
{
	if (g->fd < 0)
		TC_TRY(tc_scratch_open(NULL, &g->fd));
	g->file_size += size;
	return tc_error_hint(tc_write_all(g->fd, data, size, SCRATCH_NAME),
			     "TMPDIR names the folder for it");
}

static struct tc_error *flush(struct tc_sql_groups *g, struct tc_buf *bytes)
{
	size_t size = bytes->len;

	TC_TRY(tc_buf_error(bytes));
	bytes->len = 0;
	return write_out(g, bytes->data, size);
}

/* Turns the groups in memory into a run, which stays in memory if it is the only one. */
static struct tc_error *make_run(struct tc_sql_groups *g, bool is_last)
{
	bool to_file = !is_last || g->nr_runs;
	struct tc_sql_run *run = TC_PUSH(g->runs, g->nr_runs);

	TC_TRY_ALLOC(run);
	run->at = g->file_size;
	for (size_t i = 0; i < g->nr_groups; i++)
		TC_TRY_ALLOC(add_lists_as_rows(g, g->groups[i]));
	if (g->nr_groups)
		qsort_r(g->groups, g->nr_groups, sizeof(*g->groups), compare_groups, g);
	for (size_t i = 0; i < g->nr_groups; i++) {
		const struct tc_sql_group *group = g->groups[i];
		const struct tc_sql_group_header header = { group->key_size, group->nr_rows };
		bool is_large = to_file && group->rows_size >= WRITE_SIZE;

		tc_buf_add(&run->bytes, &header, sizeof(header));
		tc_buf_add(&run->bytes, group->key, group->key_size);
		tc_buf_add(&run->bytes, group->rows, is_large ? 0 : group->rows_size);
		if (is_large || (to_file && run->bytes.len >= WRITE_SIZE))
			TC_TRY(flush(g, &run->bytes));
		if (is_large)
			TC_TRY(write_out(g, group->rows, group->rows_size));
	}
	drop_groups(g);
	if (to_file) {
		TC_TRY(flush(g, &run->bytes));
		tc_buf_free(&run->bytes);
	}
	run->end = g->file_size;
	return tc_buf_error(&run->bytes);
}

static struct tc_sql_group *add_group(struct tc_sql_groups *g, uint64_t hash,
				      const struct tc_datum *key)
{
	struct tc_sql_group *group;
	size_t size = 0;
	char *to;

	for (size_t i = 0; i < g->nr_keys; i++)
		size += encoded_size(&key[i]);
	group = calloc(1, sizeof(*group) + size);
	if (!group || !TC_PUSH(g->groups, g->nr_groups)) {
		free(group);
		return NULL;
	}
	g->groups[g->nr_groups - 1] = group;
	group->same_hash = tc_map_get(&g->by_hash, hash);
	group->key_size = size;
	to = group->key;
	for (size_t i = 0; i < g->nr_keys; i++)
		to = encode(to, &key[i]);
	g->memory += 2 * sizeof(*group) + 2 * sizeof(struct tc_map_entry) + size;
	return tc_map_put_hot(&g->by_hash, hash, group) ? group : NULL;
}

/* Names go by their address. Two groups for one text still end up side by side. */
static TC_ALWAYS_INLINE bool has_key(const struct tc_sql_group *group, const struct tc_datum *key,
				     size_t nr_keys)
{
	const char *from = group->key;

	for (const struct tc_datum *wanted = key; wanted < key + nr_keys; wanted++) {
		struct tc_datum value;

		from = decode(from, &value);
		if (value.type != wanted->type)
			return false;
		if (!has_bytes(value.type) ?
			    value.number != wanted->number :
			    value.size != wanted->size ||
				    memcmp(value.bytes, wanted->bytes, value.size) != 0)
			return false;
	}
	return true;
}

/* A text that the scan makes up lasts only until its next value, so of several keys it is copied.
 */
static bool keep_text(struct tc_buf *copy, struct tc_datum *value)
{
	copy->len = 0;
	tc_buf_add(copy, value->bytes, value->size);
	value->bytes = copy->data;
	return !copy->failed;
}

static inline uint64_t mix_key(uint64_t hash, const struct tc_datum *key)
{
	return tc_sql_mix(hash, has_bytes(key->type) ? tc_hash_bytes(key->bytes, key->size) :
						       key->unsigned_number);
}

static TC_ALWAYS_INLINE struct tc_sql_group *find_group(struct tc_sql_groups *g, uint64_t hash,
							const struct tc_datum *key, size_t nr_keys)
{
	for (struct tc_sql_group *group = tc_map_get(&g->by_hash, hash); group;
	     group = group->same_hash) {
		if (TC_LIKELY(has_key(group, key, nr_keys)))
			return group;
	}
	return add_group(g, hash, key);
}

static TC_ALWAYS_INLINE bool add_to_list(struct tc_sql_groups *g, struct tc_sql_group *group,
					 size_t other, struct tc_datum value)
{
	struct tc_buf *list;

	if (TC_UNLIKELY(!group->lists)) {
		group->lists = calloc(g->nr_others, sizeof(*group->lists));
		g->memory += g->nr_others * (sizeof(*list) + FIRST_LIST_SIZE);
		if (!group->lists)
			return false;
	}
	list = &group->lists[other];
	if (value.type == TC_DATUM_BLOB)
		tc_buf_add(list, value.bytes, value.size);
	else
		tc_buf_add(list, &value.number, sizeof(value.number));
	/* It is copied once more before it is let go. */
	g->memory += 2 * (value.type == TC_DATUM_BLOB ? value.size : sizeof(value.number));
	return !list->failed;
}

/* Adds a row with no values yet, into which others can be folded. */
static bool add_empty_row(struct tc_sql_groups *g, struct tc_sql_group *group)
{
	for (size_t i = 0; i < g->nr_others; i++) {
		if (!add_value(g, group, tc_datum_name(NULL)))
			return false;
	}
	group->nr_rows++;
	return true;
}

/*
 * Folds a value into the group's last row, `back` bytes from its end, or if that would overflow,
 * into a new one.
 */
static TC_ALWAYS_INLINE bool fold_at(struct tc_sql_groups *g, struct tc_sql_group *group,
				     size_t other, enum tc_sql_fold fold, size_t back,
				     struct tc_datum value)
{
	struct tc_datum total = { 0 };
	char *at;

	if (value.type == TC_DATUM_NULL)
		return true;
	if (fold == TC_SQL_LIST)
		return add_to_list(g, group, other, value);
	at = group->rows + group->rows_size - back;
	total.type = *at;
	memcpy(&total.number, at + 1, sizeof(total.number));
	if (TC_UNLIKELY(!tc_sql_fold(fold, &total, value))) {
		if (!add_empty_row(g, group))
			return false;
		at = group->rows + group->rows_size - back;
		total = value;
	}
	*at = TC_DATUM_INT;
	memcpy(at + 1, &total.number, sizeof(total.number));
	return true;
}

static inline bool fold_value(struct tc_sql_groups *g, struct tc_sql_group *group, size_t other,
			      struct tc_datum value)
{
	return fold_at(g, group, other, g->folding[other],
		       (g->nr_others - other) * MAX_ENCODED_FIXED, value);
}

/* Before the values of `count` equal rows, of which there is one unless they have only keys. */
static inline bool begin_row(struct tc_sql_groups *g, struct tc_sql_group *group, uint64_t count)
{
	if (g->folds && g->nr_others)
		return TC_LIKELY(group->nr_rows) || add_empty_row(g, group);
	group->nr_rows += count;
	return true;
}

static bool comes_in_blocks(const struct tc_sql_groups *g, const struct tc_sql_rows *rows)
{
	struct tc_sql_scan *scan = rows->scan;
	bool can = g->folds && rows->count && !rows->nr_conditions && scan->get_many;

	for (size_t i = 0; can && i < g->nr_keys + g->nr_others; i++) {
		size_t column = i < g->nr_keys ? g->keys[i].column : g->others[i - g->nr_keys];

		can = scan->table->columns[column].counts_all ||
		      scan->get_many(scan, 0, 0, &scan->table->columns[column], NULL);
	}
	return can;
}

/* Some rows of a batch, which are dealt with a column at a time. */
struct block {
	struct tc_datum values[TC_SQL_MAX_TERMS][BLOCK_ROWS];
	struct tc_sql_group *groups[BLOCK_ROWS];
	size_t count;
};

static TC_ALWAYS_INLINE bool find_groups(struct tc_sql_groups *g, struct block *b, size_t nr_keys)
{
	for (size_t row = 0, count = b->count; row < count; row++) {
		struct tc_datum key[TC_SQL_MAX_TERMS];
		uint64_t hash = 0;

		for (size_t i = 0; i < nr_keys; i++) {
			key[i] = b->values[i][row];
			hash = mix_key(hash, &key[i]);
		}
		b->groups[row] = find_group(g, hash, key, nr_keys);
		if (TC_UNLIKELY(!b->groups[row] || !begin_row(g, b->groups[row], 1)))
			return false;
	}
	return true;
}

static TC_ALWAYS_INLINE bool fold_block(struct tc_sql_groups *g, const struct block *b,
					size_t other, enum tc_sql_fold fold)
{
	const size_t back = (g->nr_others - other) * MAX_ENCODED_FIXED;

	for (size_t row = 0, count = b->count; row < count; row++) {
		if (TC_UNLIKELY(!fold_at(g, b->groups[row], other, fold, back, b->values[0][row])))
			return false;
	}
	return true;
}

static bool add_block(struct tc_sql_groups *g, struct tc_sql_rows *rows, struct block *b)
{
	bool done;

	for (size_t i = 0; i < g->nr_keys; i++)
		tc_sql_rows_get_many(rows, g->keys[i].column, b->count, b->values[i]);
	done = g->nr_keys == 1 ? find_groups(g, b, 1) : find_groups(g, b, g->nr_keys);
	for (size_t i = 0; done && i < g->nr_others; i++) {
		tc_sql_rows_get_many(rows, g->others[i], b->count, b->values[0]);
		if (g->folding[i] == TC_SQL_SUM || g->folding[i] == TC_SQL_COUNT)
			done = fold_block(g, b, i, TC_SQL_SUM);
		else
			done = fold_block(g, b, i, g->folding[i]);
	}
	return done;
}

static struct tc_error *add_blocks(struct tc_sql_groups *g, struct tc_sql_rows *rows)
{
	struct block block;

	while (rows->count) {
		block.count = TC_MIN(rows->count - rows->index, BLOCK_ROWS);
		TC_TRY_ALLOC(add_block(g, rows, &block));
		if (g->memory > g->budget)
			TC_TRY(make_run(g, false));
		rows->index += block.count;
		TC_TRY(tc_sql_rows_settle(rows));
	}
	return NULL;
}

struct tc_error *tc_sql_groups_add_rows(struct tc_sql_groups *groups, struct tc_sql_rows *rows)
{
	const size_t nr_keys = groups->nr_keys, nr_others = groups->nr_others;

	if (comes_in_blocks(groups, rows))
		return add_blocks(groups, rows);
	while (rows->count) {
		struct tc_datum key[TC_SQL_MAX_TERMS];
		struct tc_sql_group *group;
		uint64_t hash = 0;

		for (size_t i = 0; i < nr_keys; i++) {
			key[i] = tc_sql_rows_get(rows, groups->keys[i].column);
			hash = mix_key(hash, &key[i]);
			if (i + 1 < nr_keys && has_bytes(key[i].type))
				TC_TRY_ALLOC(keep_text(&groups->key_texts[i], &key[i]));
		}
		group = find_group(groups, hash, key, nr_keys);
		TC_TRY_ALLOC(group && begin_row(groups, group, 1));
		for (size_t i = 0; i < nr_others; i++) {
			struct tc_datum value = tc_sql_rows_get(rows, groups->others[i]);

			TC_TRY_ALLOC(groups->folds ? fold_value(groups, group, i, value) :
						     add_value(groups, group, value));
		}
		if (TC_UNLIKELY(groups->memory > groups->budget))
			TC_TRY(make_run(groups, false));
		TC_TRY(tc_sql_rows_advance(rows));
	}
	return NULL;
}

struct tc_error *tc_sql_groups_add_groups(struct tc_sql_groups *groups, struct tc_sql_groups *other)
{
	for (uint64_t done = 1;; done++) {
		struct tc_datum key[TC_SQL_MAX_TERMS];
		const struct tc_datum *row;
		uint64_t hash = 0, repeats;
		struct tc_sql_group *group;

		TC_TRY(tc_sql_groups_next(other, &row, &repeats));
		if (!repeats)
			return NULL;
		for (size_t i = 0; i < groups->nr_keys; i++) {
			key[i] = row[groups->keys[i].column];
			hash = mix_key(hash, &key[i]);
		}
		group = find_group(groups, hash, key, groups->nr_keys);
		TC_TRY_ALLOC(group && begin_row(groups, group, repeats));
		for (size_t i = 0; i < groups->nr_others; i++)
			TC_TRY_ALLOC(fold_value(groups, group, i, row[groups->others[i]]));
		if (groups->memory > groups->budget)
			TC_TRY(make_run(groups, false));
		if (done % ROWS_PER_CHECK == 0)
			TC_TRY(tc_context_check(groups->ctx));
	}
}

static bool is_key(const struct tc_sql_groups *g, size_t column)
{
	for (size_t i = 0; i < g->nr_keys; i++) {
		if (g->keys[i].column == column)
			return true;
	}
	return false;
}

struct tc_error *tc_sql_groups_new(const struct tc_sql_grouping *grouping, size_t budget,
				   struct tc_sql_groups **out)
{
	TC_AUTO(tc_sql_groups) *g = calloc(1, sizeof(*g));
	const struct tc_sql_table *table = grouping->table;

	TC_TRY_ALLOC(g);
	g->fd = -1;
	g->budget = budget;
	g->ctx = table->context->trace->ctx;
	g->nr_keys = grouping->nr_keys;
	memcpy(g->keys, grouping->keys, g->nr_keys * sizeof(*g->keys));
	g->row = calloc(table->nr_columns, sizeof(*g->row));
	g->others = calloc(table->nr_columns, sizeof(*g->others));
	g->folding = calloc(table->nr_columns, sizeof(*g->folding));
	TC_TRY_ALLOC(g->row && g->others && g->folding);
	g->folds = true;
	for (size_t i = 0; i < table->nr_columns; i++) {
		if (!tc_sql_uses(grouping->columns, i) || is_key(g, i))
			continue;
		g->folding[g->nr_others] = table->columns[i].fold;
		g->others[g->nr_others++] = i;
		g->folds &= table->columns[i].fold != TC_SQL_NO_FOLD;
	}
	*out = TC_TAKE(g);
	return NULL;
}

bool tc_sql_groups_fold(const struct tc_sql_groups *groups)
{
	return groups->folds;
}

struct tc_error *tc_sql_groups_finish(struct tc_sql_groups *groups)
{
	TC_TRY(make_run(groups, true));
	return tc_sql_groups_start_merging(groups);
}

void tc_sql_groups_free(struct tc_sql_groups *groups)
{
	if (!groups)
		return;
	drop_groups(groups);
	for (size_t i = 0; i < groups->nr_runs; i++) {
		tc_buf_free(&groups->runs[i].bytes);
		tc_buf_free(&groups->runs[i].key);
	}
	tc_auto_close(&groups->fd);
	for (size_t i = 0; i < groups->nr_keys; i++)
		tc_buf_free(&groups->key_texts[i]);
	free(groups->runs);
	free(groups->heap);
	free(groups->others);
	free(groups->folding);
	free(groups->row);
	free(groups);
}
