/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/index.h"

#include <zlib.h>

#include "base/cursor.h"
#include "base/endian.h"

#define MAGIC "TCINDEX1"
#define MAGIC_SIZE 8
#define CHUNK_ENTRY_SIZE 16

void tc_index_encode(const struct tc_index *index, bool swap, struct tc_buf *out)
{
	size_t start = out->len;

	tc_buf_add(out, MAGIC, MAGIC_SIZE);
	tc_buf_number(out, 4, index->nr_cpus, swap);
	for (size_t i = 0; i < index->nr_cpus; i++) {
		const struct tc_index_cpu *cpu = &index->cpus[i];

		tc_buf_number(out, 8, cpu->offset, swap);
		tc_buf_number(out, 4, cpu->nr_chunks, swap);
		for (size_t j = 0; j < cpu->nr_chunks; j++) {
			tc_buf_number(out, 8, cpu->chunks[j].first_ts, swap);
			tc_buf_number(out, 4, cpu->chunks[j].stored_size, swap);
			tc_buf_number(out, 4, cpu->chunks[j].size, swap);
		}
	}
	for (size_t n = 0; n < index->nr_cpus; n++) {
		const struct tc_index_cpu *cpu = &index->cpus[n];

		for (size_t i = 0; i < cpu->nr_chunks * TC_ID_SET_WORDS; i++)
			tc_buf_number(
				out, 8,
				cpu->chunks[i / TC_ID_SET_WORDS].ids.words[i % TC_ID_SET_WORDS],
				swap);
	}
	if (!out->failed)
		tc_buf_number(out, 4, crc32_z(0, (Bytef *)out->data + start, out->len - start),
			      swap);
}

static struct tc_error *decode_cpu(struct tc_cursor *c, struct tc_index_cpu *cpu)
{
	const uint8_t *entry;
	uint32_t count;

	cpu->offset = tc_cursor_u64(c, "CPU offset");
	count = tc_cursor_u32(c, "chunk count");
	entry = tc_cursor_take(c, (uint64_t)count * CHUNK_ENTRY_SIZE, "chunks");
	if (!entry || !count)
		return c->err;
	cpu->chunks = calloc(count, sizeof(*cpu->chunks));
	TC_TRY_ALLOC(cpu->chunks);
	for (; cpu->nr_chunks < count; entry += CHUNK_ENTRY_SIZE)
		cpu->chunks[cpu->nr_chunks++] = (struct tc_index_chunk){
			.first_ts = tc_load64(entry, c->swap),
			.stored_size = tc_load32(entry + 8, c->swap),
			.size = tc_load32(entry + 12, c->swap),
		};
	return NULL;
}

static void decode_ids(struct tc_cursor *c, struct tc_index_cpu *cpu)
{
	for (size_t i = 0; i < cpu->nr_chunks * TC_ID_SET_WORDS; i++)
		cpu->chunks[i / TC_ID_SET_WORDS].ids.words[i % TC_ID_SET_WORDS] =
			tc_cursor_u64(c, "event ids");
}

struct tc_error *tc_index_decode(struct tc_blob section, bool swap, struct tc_index *out)
{
	struct tc_cursor c = { .data = section.data, .pos = MAGIC_SIZE, .swap = swap };
	uint32_t count;

	*out = (struct tc_index){ 0 };
	if (section.size < MAGIC_SIZE + 4 || memcmp(section.data, MAGIC, MAGIC_SIZE) != 0)
		return tc_error_new(TC_EFORMAT, "it is not a time index");
	c.size = section.size - 4;
	if (crc32_z(0, c.data, c.size) != tc_load32(c.data + c.size, swap))
		return tc_error_new(TC_ECORRUPT, "the checksum does not match");
	count = tc_cursor_u32(&c, "CPU count");
	for (uint32_t i = 0; i < count; i++) {
		struct tc_index_cpu *cpu = TC_PUSH(out->cpus, out->nr_cpus);

		TC_TRY_ALLOC(cpu);
		TC_TRY(decode_cpu(&c, cpu));
	}
	if (!c.err && tc_cursor_left(&c)) {
		for (size_t i = 0; i < out->nr_cpus; i++)
			decode_ids(&c, &out->cpus[i]);
	}
	return c.err;
}

void tc_index_free(struct tc_index *index)
{
	for (size_t i = 0; i < index->nr_cpus; i++)
		free(index->cpus[i].chunks);
	free(index->cpus);
	*index = (struct tc_index){ 0 };
}
