/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Groups gather in memory until that is full, and are then sorted and written out as one run. At
 * the end the runs are merged. A run holds, for each group, a header, its key, and its other
 * columns row by row. A value is its type, then 8 bytes, or a size and the bytes.
 */
#include "sql/groups.h"

#include <errno.h>

#include "base/io.h"
#include "base/map.h"
#include "sql/folds.h"

#define MEMORY_BUDGET (8U << 20)
#define READ_SIZE (32U << 10)
#define WRITE_SIZE (256U << 10)
#define MAX_ENCODED_FIXED 9
#define SCRATCH_NAME "the query's temporary file"

struct group {
	struct group *same_hash;
	uint64_t nr_rows;
	char *rows;
	size_t rows_size, rows_capacity, key_size;
	char key[];
};

struct group_header {
	uint64_t key_size, nr_rows;
};

struct run {
	uint64_t at, end; /* what is still in the file */
	struct tc_buf bytes;
	size_t used; /* of `bytes` */
	struct tc_buf key; /* of the group in hand */
	uint64_t rows_left;
};

struct tc_sql_groups {
	struct tc_sql_key keys[TC_SQL_MAX_TERMS];
	size_t nr_keys;
	uint32_t *others; /* the columns that are no keys */
	size_t nr_others;
	bool folds;

	struct tc_map by_hash;
	struct group **groups;
	size_t nr_groups, memory;
	struct tc_buf key_texts[TC_SQL_MAX_TERMS];

	int fd;
	uint64_t file_size;
	struct run *runs;
	size_t nr_runs;
	struct run **heap; /* the runs that are not finished, with the next on top */
	size_t heap_size;
	bool in_group;
	struct tc_datum *row;
};

static inline bool has_bytes(uint8_t type)
{
	return type == TC_DATUM_TEXT || type == TC_DATUM_BLOB;
}

static inline size_t encoded_size(const struct tc_datum *value)
{
	return has_bytes(value->type) ? 1 + sizeof(value->size) + value->size : MAX_ENCODED_FIXED;
}

static inline char *encode(char *to, const struct tc_datum *value)
{
	*to++ = (char)value->type;
	if (!has_bytes(value->type))
		return mempcpy(to, &value->number, sizeof(value->number));
	return mempcpy(mempcpy(to, &value->size, sizeof(value->size)), value->bytes, value->size);
}

static inline const char *decode(const char *from, struct tc_datum *value)
{
	*value = (struct tc_datum){ .type = *from++ };
	if (!has_bytes(value->type)) {
		memcpy(&value->number, from, sizeof(value->number));
		return from + sizeof(value->number);
	}
	memcpy(&value->size, from, sizeof(value->size));
	value->bytes = from + sizeof(value->size);
	return value->bytes + value->size;
}

static int compare_keys(const struct tc_sql_groups *g, const char *a, const char *b)
{
	for (size_t i = 0; i < g->nr_keys; i++) {
		struct tc_datum x, y;
		int order;

		a = decode(a, &x);
		b = decode(b, &y);
		order = tc_datum_compare(&x, &y);
		if (order)
			return g->keys[i].descending == (order < 0) ? 1 : -1;
	}
	return 0;
}

static int compare_groups(const void *a, const void *b, void *g)
{
	return compare_keys(g, (*(struct group *const *)a)->key, (*(struct group *const *)b)->key);
}

static void drop_groups(struct tc_sql_groups *g)
{
	for (size_t i = 0; i < g->nr_groups; i++) {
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
	struct run *run = TC_PUSH(g->runs, g->nr_runs);

	TC_TRY_ALLOC(run);
	run->at = g->file_size;
	if (g->nr_groups)
		qsort_r(g->groups, g->nr_groups, sizeof(*g->groups), compare_groups, g);
	for (size_t i = 0; i < g->nr_groups; i++) {
		const struct group *group = g->groups[i];
		const struct group_header header = { group->key_size, group->nr_rows };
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

static struct group *add_group(struct tc_sql_groups *g, uint64_t hash, const struct tc_datum *key)
{
	struct group *group;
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
	return tc_map_put(&g->by_hash, hash, group) ? group : NULL;
}

/* Names go by their address. Two groups for one text still end up side by side. */
static inline bool has_key(const struct group *group, const struct tc_datum *key, size_t nr_keys)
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

static inline struct group *find_group(struct tc_sql_groups *g, struct tc_sql_rows *rows)
{
	struct tc_datum key[TC_SQL_MAX_TERMS];
	uint64_t hash = 0;

	for (size_t i = 0; i < g->nr_keys; i++) {
		key[i] = tc_sql_rows_get(rows, g->keys[i].column);
		if (!has_bytes(key[i].type)) {
			hash = tc_sql_mix(hash, key[i].number);
			continue;
		}
		hash = tc_sql_mix(hash, tc_hash_bytes(key[i].bytes, key[i].size));
		if (i + 1 < g->nr_keys && !keep_text(&g->key_texts[i], &key[i]))
			return NULL;
	}
	for (struct group *group = tc_map_get(&g->by_hash, hash); group; group = group->same_hash) {
		if (has_key(group, key, g->nr_keys))
			return group;
	}
	return add_group(g, hash, key);
}

static inline bool add_value(struct tc_sql_groups *g, struct group *group, struct tc_datum value)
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

/* Folds the row in hand into the group's last one. False if it needs a row of its own. */
static inline bool fold_row(struct tc_sql_groups *g, struct group *group, struct tc_sql_rows *rows)
{
	const struct tc_sql_column *columns = rows->scan->table->columns;
	char *last = group->rows + group->rows_size - g->nr_others * MAX_ENCODED_FIXED;
	struct tc_datum totals[TC_SQL_MAX_FOLDS];

	for (size_t i = 0; i < g->nr_others; i++) {
		decode(last + i * MAX_ENCODED_FIXED, &totals[i]);
		if (!tc_sql_fold(columns[g->others[i]].fold, &totals[i],
				 tc_sql_rows_get(rows, g->others[i])))
			return false;
	}
	for (size_t i = 0; i < g->nr_others; i++)
		encode(last + i * MAX_ENCODED_FIXED, &totals[i]);
	return true;
}

static struct tc_error *gather(struct tc_sql_groups *g, struct tc_sql_rows *rows)
{
	while (rows->count) {
		struct group *group = find_group(g, rows);

		TC_TRY_ALLOC(group);
		if (!g->folds || !group->rows_size || !fold_row(g, group, rows)) {
			for (size_t i = 0; i < g->nr_others; i++)
				TC_TRY_ALLOC(
					add_value(g, group, tc_sql_rows_get(rows, g->others[i])));
			group->nr_rows++;
		}
		if (TC_UNLIKELY(g->memory > MEMORY_BUDGET))
			TC_TRY(make_run(g, false));
		TC_TRY(tc_sql_rows_advance(rows));
	}
	return make_run(g, true);
}

static struct tc_error *refill(struct tc_sql_groups *g, struct run *run, size_t size)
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
static inline struct tc_error *need(struct tc_sql_groups *g, struct run *run, size_t size)
{
	if (TC_LIKELY(run->bytes.len - run->used >= size || run->at == run->end))
		return NULL;
	return refill(g, run, size);
}

/* Leaves `rows_left` at 0 if the run has no more groups. */
static struct tc_error *read_group(struct tc_sql_groups *g, struct run *run)
{
	struct group_header header;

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

static bool comes_first(const struct tc_sql_groups *g, const struct run *a, const struct run *b)
{
	int order = compare_keys(g, a->key.data, b->key.data);

	return order ? order < 0 : a < b;
}

static void sift_down(struct tc_sql_groups *g, size_t at)
{
	for (size_t child = 2 * at + 1; child < g->heap_size; at = child, child = 2 * at + 1) {
		struct run *run = g->heap[at];

		child += child + 1 < g->heap_size &&
			 comes_first(g, g->heap[child + 1], g->heap[child]);
		if (comes_first(g, run, g->heap[child]))
			break;
		g->heap[at] = g->heap[child];
		g->heap[child] = run;
	}
}

static struct tc_error *start_merging(struct tc_sql_groups *g)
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

static bool is_key(const struct tc_sql_groups *g, size_t column)
{
	for (size_t i = 0; i < g->nr_keys; i++) {
		if (g->keys[i].column == column)
			return true;
	}
	return false;
}

struct tc_error *tc_sql_groups_new(struct tc_sql_rows *rows, uint64_t columns,
				   const struct tc_sql_key *keys, size_t nr_keys,
				   struct tc_sql_groups **out)
{
	TC_AUTO(tc_sql_groups) *g = calloc(1, sizeof(*g));
	size_t nr_columns = rows->scan->table->nr_columns;

	TC_TRY_ALLOC(g);
	g->fd = -1;
	g->nr_keys = nr_keys;
	memcpy(g->keys, keys, nr_keys * sizeof(*keys));
	g->row = calloc(nr_columns, sizeof(*g->row));
	g->others = calloc(nr_columns, sizeof(*g->others));
	TC_TRY_ALLOC(g->row && g->others);
	g->folds = true;
	for (size_t i = 0; i < nr_columns; i++) {
		if (!tc_sql_uses(columns, i) || is_key(g, i))
			continue;
		g->others[g->nr_others++] = i;
		g->folds &= rows->scan->table->columns[i].fold != TC_SQL_NO_FOLD;
	}
	TC_TRY(gather(g, rows));
	TC_TRY(start_merging(g));
	*out = TC_TAKE(g);
	return NULL;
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
	free(groups->row);
	free(groups);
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

static struct tc_error *read_row(struct tc_sql_groups *g, struct run *run)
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
	struct run *run;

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
