/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/records.h"

#include <unistd.h>

#include "base/io.h"

#define IN_MEMORY 16384U
#define IN_BLOCK 512U
#define NAME "a temporary file"

static struct tc_error *write_tail(struct tc_records *r)
{
	struct tc_error *err;

	if (!r->nr_written)
		TC_TRY(tc_scratch_open(NULL, &r->fd));
	err = tc_pwrite_all(r->fd, r->tail.data, r->tail.len, (uint64_t)r->nr_written * r->tail.len,
			    NAME);
	r->nr_written++;
	r->tail.len = 0;
	return err;
}

struct tc_error *tc_records_add(struct tc_records *records, const void *record)
{
	struct tc_buf *to = records->count < IN_MEMORY ? &records->head : &records->tail;

	if (records->tail.len == IN_BLOCK * records->size)
		TC_TRY(tc_scratch_hint(NULL, write_tail(records)));
	tc_buf_add(to, record, records->size);
	records->count += !to->failed;
	return tc_buf_error(to);
}

struct tc_error *tc_records_get(struct tc_records *records, size_t index, void *out)
{
	size_t block = (index - IN_MEMORY) / IN_BLOCK, bytes = IN_BLOCK * records->size;
	const char *from = records->tail.data;

	if (index < IN_MEMORY) {
		memcpy(out, records->head.data + index * records->size, records->size);
		return NULL;
	}
	if (block < records->nr_written) {
		char *cache = tc_buf_reserve(&records->cache, bytes);

		TC_TRY_ALLOC(cache);
		if (records->cached != block + 1) {
			records->cached = 0;
			TC_TRY(tc_pread_all(records->fd, cache, bytes, (uint64_t)block * bytes,
					    NAME));
			records->cached = block + 1;
		}
		from = cache;
	}
	memcpy(out, from + (index - IN_MEMORY) % IN_BLOCK * records->size, records->size);
	return NULL;
}

void tc_records_free(struct tc_records *records)
{
	if (records->nr_written)
		close(records->fd);
	tc_buf_free(&records->head);
	tc_buf_free(&records->tail);
	tc_buf_free(&records->cache);
	*records = (struct tc_records){ .size = records->size };
}
