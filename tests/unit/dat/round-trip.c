/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Random traces are written, and then copied through every version and codec. */
#include <inttypes.h>

#include "dat/writer.h"
#include "ring/encode.h"
#include "stream/copy.h"
#include "support/check.h"
#include "support/folder.h"
#include "support/generator.h"
#include "support/random.h"

#define NR_SEEDS 40

static const struct tc_file_format formats[] = {
	{ 6, TC_CODEC_NONE }, { 7, TC_CODEC_NONE }, { 7, TC_CODEC_ZSTD }, { 7, TC_CODEC_ZLIB }
};

/* A digest of each CPU's times, losses and payloads, in order. */
struct digest {
	uint64_t lanes[3][5];
};

static void digest_add(struct digest *d, size_t buffer, uint32_t cpu, uint64_t ts, int64_t lost,
		       struct tc_blob payload)
{
	const uint64_t parts[] = { d->lanes[buffer][cpu], ts, lost, payload.size,
				   tc_hash_bytes(payload.data, payload.size) };

	d->lanes[buffer][cpu] = tc_hash_bytes(parts, sizeof(parts));
}

static struct generator *random_metadata(struct random *r)
{
	struct tc_layout layout = { .big_endian = random_below(r, 2) };
	struct generator *g;

	layout.old_records = random_below(r, 8) == 0;
	layout.long_size = 4 << random_below(r, 2);
	layout.page_size = 4096 << 2 * random_below(r, 3);
	g = generator_new(&layout);
	generator_run(g,
		      "cpus %d\ntask 7 bash\nsymbol 0x1000 start\nprintk 0x2000 text\n"
		      "option 5 \"Linux host 6.1 x86_64\"\noption-bytes 999 u64:1\n"
		      "event a/one \"int x\"\nevent b/two \"long y\"\nevent a/three \"u8 z\"",
		      1 + (int)random_below(r, 5));
	for (uint64_t i = random_below(r, 3); i > 0; i--) {
		const char *clock = random_below(r, 2) ? "mono" : "local";

		generator_run(g, "instance i%" PRIu64 " %d %s", i, 4096 << random_below(r, 3),
			      clock);
	}
	return g;
}

static void write_random_records(struct random *r, const struct tc_meta *meta,
				 struct tc_writer *writer, struct digest *digest)
{
	uint64_t count = random_below(r, random_below(r, 4) ? 300 : 6000), times[3][5] = { 0 };
	uint32_t idle_cpu = random_below(r, 5);
	static uint32_t words[1024];

	for (uint64_t i = 0; i < count; i++) {
		size_t buffer = random_below(r, meta->nr_buffers);
		uint32_t cpu = random_below(r, meta->nr_cpus);
		size_t size = 4 * (2 + random_below(r, random_below(r, 20) ? 32 : 1000));
		int64_t lost = random_below(r, 100) ? 0 : (int64_t)random_below(r, 4) * 1000 - 1;

		if (cpu == idle_cpu)
			continue;
		times[buffer][cpu] += random_below(r, UINT64_C(1) << random_below(r, 36));
		words[random_below(r, size / 4)] = random_next(r);
		assert_ok(tc_writer_add_lost(writer, buffer, cpu, lost));
		assert_ok(
			tc_writer_add_record(writer, buffer, cpu, times[buffer][cpu], words, size));
		digest_add(digest, buffer, cpu, times[buffer][cpu], lost,
			   (struct tc_blob){ words, size });
	}
}

static bool same_bytes(struct tc_blob a, struct tc_blob b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static void check_metadata(struct tc_file *file, const struct tc_meta *expected)
{
	const struct tc_meta *meta = tc_file_meta(file);

	cr_assert_eq(meta->layout.big_endian, expected->layout.big_endian);
	cr_assert_eq(meta->layout.long_size, expected->layout.long_size);
	cr_assert_eq(meta->nr_cpus, expected->nr_cpus);
	for (int part = 0; part < TC_NR_PARTS; part++)
		cr_assert(same_bytes(tc_file_part(file, part), expected->parts[part]));
	cr_assert_eq(meta->nr_options, expected->nr_options);
	for (size_t i = 0; i < meta->nr_options; i++)
		cr_assert(same_bytes(meta->options[i].payload, expected->options[i].payload));
	cr_assert_eq(meta->nr_buffers, expected->nr_buffers);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		cr_assert_str_eq(meta->buffers[i].name, expected->buffers[i].name);
		cr_assert_str_eq(meta->buffers[i].clock, expected->buffers[i].clock);
	}
	cr_assert_eq(meta->nr_formats, 3);
	cr_assert_not_null(tc_schema_find(tc_file_schema(file), "a", "three"));
}

static struct digest read_records(struct tc_trace *trace)
{
	TC_AUTO(tc_stream) *stream = NULL;
	struct digest digest = { 0 };

	assert_ok(tc_stream_new(trace, NULL, &stream));
	for (;;) {
		TC_AUTO(tc_batch) *batch = NULL;

		assert_ok(tc_stream_next(stream, &batch));
		if (!batch)
			break;
		for (const struct tc_row *row = batch->rows; row < batch->rows + batch->nr_rows;
		     row++)
			digest_add(&digest, row->source, row->cpu, row->ts, row->lost,
				   (struct tc_blob){ row->data, row->size });
	}
	assert_ok(tc_trace_damage(trace));
	return digest;
}

Test(round_trip, nothing_changes, .init = folder_enter, .fini = folder_leave)
{
	/* It selects every record, but has the copy go through records instead of pages. */
	static const struct tc_selection by_records = { .from.set = true };

	for (uint64_t seed = 1; seed <= NR_SEEDS; seed++) {
		struct random r = { seed };
		TC_AUTO(generator) *g = random_metadata(&r);
		const struct tc_meta *meta = generator_meta(g);
		struct tc_writer_options options = {
			formats[seed % 4], .ctx = &(struct tc_context){ .threads = 1 + seed % 3 }
		};
		TC_AUTO(tc_writer) *writer = NULL;
		struct digest written = { 0 }, read;

		assert_ok(tc_writer_new("trace.dat", meta, &options, &writer));
		write_random_records(&r, meta, writer, &written);
		assert_ok(tc_writer_finish(writer));
		for (size_t step = 1; step <= TC_ARRAY_SIZE(formats) + 1; step++) {
			struct tc_copy_options copy = {
				.format = formats[(seed + step) % 4],
				.selection = random_below(&r, 2) ? &by_records : NULL,
			};
			TC_AUTO(tc_trace) *trace = NULL;

			assert_ok(tc_trace_open_path("trace.dat", NULL, &trace));
			check_metadata(trace->files[0], meta);
			read = read_records(trace);
			cr_assert_arr_eq(&read, &written, sizeof(read),
					 "seed %" PRIu64 ", step %zu", seed, step);
			assert_ok(tc_trace_copy(trace, "trace.dat", &copy));
		}
	}
}
