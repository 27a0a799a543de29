/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The file holds a hash of the rest, the key, whether durations and times are in ticks, and for
 * each table a stored table after its size, and what that leaves out.
 */
#include "analyze/kept.h"

#include <sys/stat.h>

#include "base/cursor.h"
#include "dat/index.h"
#include "spans/cache.h"

#define MAX_SIZE (1U << 20)
#define HASH_SIZE sizeof(uint64_t)

uint64_t tc_kept_key(const struct tc_trace *trace, uint64_t question)
{
	struct tc_file *file = trace->files[0];
	uint64_t identity = tc_file_identity(file);
	const char *name = tc_file_name(file);
	struct stat program;

	if (trace->nr_files != 1 || !identity || !tc_cache_suits(trace) ||
	    stat("/proc/self/exe", &program) != 0)
		return 0;
	return TC_HASH(question, identity, tc_file_fingerprint(file),
		       tc_hash_bytes(name, strlen(name)), program.st_ino, program.st_size,
		       program.st_mtim.tv_sec, program.st_mtim.tv_nsec);
}

/* False if it is too large, or cannot be read. */
static bool put_table(struct tc_buf *out, const struct tc_table *table)
{
	TC_AUTO_CURSOR cursor = { .table = table };
	TC_AUTO_BUF stored = { 0 };

	tc_stored_begin(&stored, table->name, table->columns, table->nr_columns);
	while (out->len + stored.len <= MAX_SIZE && tc_table_next(&cursor)) {
		for (size_t i = 0; i < table->nr_columns; i++)
			tc_stored_add(&stored, cursor.row[i]);
	}
	tc_buf_number(out, 4, stored.len, false);
	tc_buf_add(out, stored.data, stored.len);
	tc_buf_number(out, 1, table->is_record, false);
	tc_buf_number(out, 1, table->detail, false);
	for (size_t i = 0; i < table->nr_columns; i++) {
		tc_buf_number(out, 1, table->columns[i].unit, false);
		tc_buf_number(out, 1, table->columns[i].detail, false);
	}
	return !cursor.err && !stored.failed && !out->failed && out->len <= MAX_SIZE;
}

void tc_kept_save(uint64_t key, const struct tc_result *result)
{
	TC_AUTO(tc_outfile) *file = tc_cache_create(key);
	TC_AUTO(tc_error) *err = NULL;
	TC_AUTO_BUF bytes = { 0 };
	uint64_t hash;

	if (!file)
		return;
	tc_buf_fill(&bytes, 0, HASH_SIZE);
	tc_buf_number(&bytes, 8, key, false);
	tc_buf_number(&bytes, 1, result->durations_in_ticks, false);
	tc_buf_number(&bytes, 1, result->times_in_ticks, false);
	for (size_t i = 0; i < result->nr_tables; i++) {
		if (!put_table(&bytes, &result->tables[i]))
			return;
	}
	if (bytes.failed)
		return;
	hash = tc_hash_bytes(bytes.data + HASH_SIZE, bytes.len - HASH_SIZE);
	memcpy(bytes.data, &hash, HASH_SIZE);
	err = tc_write_all(file->fd, bytes.data, bytes.len, "the cache");
	if (!err)
		tc_cache_commit(file);
}

static struct tc_error *take_table(struct tc_cursor *c, struct tc_kept *kept)
{
	struct tc_column columns[TC_MAX_STORED_COLUMNS];
	uint32_t size = tc_cursor_u32(c, "a size");
	const void *payload = tc_cursor_take(c, size, "a table");
	struct tc_stored **stored;
	struct tc_table table;

	TC_TRY(TC_TAKE(c->err));
	TC_TRY_ALLOC(stored = TC_PUSH(kept->tables, kept->nr_tables));
	TC_TRY(tc_stored_open((struct tc_blob){ payload, size }, false, stored));
	table = *tc_stored_table(*stored);
	table.is_record = tc_cursor_u8(c, "a flag");
	table.detail = tc_cursor_u8(c, "a flag");
	for (size_t i = 0; i < table.nr_columns; i++) {
		columns[i] = table.columns[i];
		columns[i].unit = tc_cursor_u8(c, "a unit");
		columns[i].detail = tc_cursor_u8(c, "a flag");
	}
	table.columns = columns;
	TC_TRY(TC_TAKE(c->err));
	return tc_result_add(&kept->result, &table, table.owner, 0);
}

bool tc_kept_load(uint64_t key, struct tc_kept *kept)
{
	TC_AUTO_FREE char *path = NULL;
	uint64_t size = 0;
	TC_AUTO_CLOSE int fd = tc_cache_open(key, &path, &size);
	TC_AUTO(tc_error) *err = NULL;
	struct tc_cursor c;

	if (fd < 0 || size < 2 * HASH_SIZE + 2 || size > MAX_SIZE ||
	    !tc_buf_reserve(&kept->bytes, size))
		return false;
	err = tc_pread_all(fd, kept->bytes.data, size, 0, "the cache");
	c = (struct tc_cursor){ .data = (const uint8_t *)kept->bytes.data, .size = size };
	if (err ||
	    tc_cursor_u64(&c, "a hash") != tc_hash_bytes(c.data + HASH_SIZE, size - HASH_SIZE) ||
	    tc_cursor_u64(&c, "a key") != key)
		return false;
	kept->result.durations_in_ticks = tc_cursor_u8(&c, "a flag");
	kept->result.times_in_ticks = tc_cursor_u8(&c, "a flag");
	while (!err && tc_cursor_left(&c))
		err = take_table(&c, kept);
	return !err;
}

void tc_kept_free(struct tc_kept *kept)
{
	tc_result_free(&kept->result);
	for (size_t i = 0; i < kept->nr_tables; i++)
		tc_stored_free(kept->tables[i]);
	free(kept->tables);
	tc_buf_free(&kept->bytes);
}
