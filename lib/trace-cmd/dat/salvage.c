/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Other writers put a buffer's table of CPUs after its data, so a cut file has none. The CPUs'
 * data lies in order, each from the start of a page, and that is enough to find it again.
 */
#include "dat/file-private.h"

struct search {
	struct tc_file *file;
	uint32_t page_size;
	uint64_t end; /* of the section */
	struct tc_outline_cpu *runs;
	size_t nr_runs;
};

static bool starts_run(const struct search *s, uint64_t offset)
{
	struct tc_chunk_entry chunk;

	return tc_file_probe_chunk(s->file, offset + TC_CHUNK_COUNT_BYTES, s->page_size, &chunk) &&
	       chunk.size;
}

/* Moves `offset` past the run's chunks, and says whether all that it counts were there. */
static struct tc_error *pass_run(const struct search *s, uint64_t *offset, bool *whole)
{
	uint8_t count[TC_CHUNK_COUNT_BYTES];
	struct tc_chunk_entry chunk;
	uint32_t left;

	TC_TRY(tc_input_read(&s->file->input, *offset, count, sizeof(count)));
	*offset += sizeof(count);
	for (left = tc_load32(count, s->file->swap);
	     left && tc_file_probe_chunk(s->file, *offset, s->page_size, &chunk); left--) {
		TC_TRY(tc_context_check(s->file->ctx));
		*offset += TC_CHUNK_HEADER_BYTES + (uint64_t)chunk.stored_size;
	}
	*whole = !left;
	return NULL;
}

static struct tc_error *next_run(const struct search *s, uint64_t from, uint64_t *offset)
{
	for (*offset = from; *offset < s->end && !starts_run(s, *offset);
	     *offset = TC_ROUND_UP(*offset + 1, s->page_size))
		TC_TRY(tc_context_check(s->file->ctx));
	return NULL;
}

static struct tc_error *find_compressed(struct search *s, uint64_t offset)
{
	TC_TRY(next_run(s, offset, &offset));
	while (offset < s->end && s->nr_runs < TC_MAX_CPUS) {
		struct tc_outline_cpu *run = TC_PUSH(s->runs, s->nr_runs);
		uint64_t end = offset;
		bool whole = false;

		TC_TRY_ALLOC(run);
		run->offset = offset;
		TC_TRY(pass_run(s, &end, &whole));
		TC_TRY(next_run(s, end, &offset));
		/* The chunks after a bad header are searched for later, in all that may be theirs.
		 */
		run->size = (whole ? end : offset) - run->offset;
	}
	return NULL;
}

/* Nothing parts the pages of two CPUs but that time starts again. */
static struct tc_error *find_plain(struct search *s, uint64_t offset)
{
	struct tc_outline_cpu *run = NULL;
	uint64_t last_ts = 0;
	uint8_t stamp[8];

	for (offset = TC_ROUND_UP(offset, s->page_size); offset + sizeof(stamp) <= s->end;
	     offset += s->page_size) {
		uint64_t ts;

		TC_TRY(tc_context_check(s->file->ctx));
		TC_TRY(tc_input_read(&s->file->input, offset, stamp, sizeof(stamp)));
		ts = tc_load64(stamp, s->file->swap);
		/* A blank page has no time. */
		if (!run || (ts && ts < last_ts && s->nr_runs < TC_MAX_CPUS)) {
			run = TC_PUSH(s->runs, s->nr_runs);
			TC_TRY_ALLOC(run);
			run->offset = offset;
		}
		run->size += s->page_size;
		last_ts = ts ? ts : last_ts;
	}
	return NULL;
}

static bool stat_is_zero(const char *stats, const char *name)
{
	const char *line = strstr(stats, name);

	return line && line[strlen(name)] == '0';
}

/* CPUs without data are left out, and the top buffer's statistics say which those were. */
static void mark_idle_cpus(const struct tc_meta *meta, bool *idle)
{
	for (size_t i = 0; i < meta->nr_options; i++) {
		const char *stats = meta->options[i].payload.data;
		unsigned long cpu;

		if (meta->options[i].id != TC_OPTION_CPUSTAT)
			continue;
		if (!tc_starts_with(stats, "CPU: "))
			break;
		cpu = strtoul(stats + strlen("CPU: "), NULL, 10);
		if (cpu < TC_MAX_CPUS)
			idle[cpu] = stat_is_zero(stats, "\nentries: ") &&
				    stat_is_zero(stats, "\nread events: ");
	}
}

static struct tc_error *place_runs(const struct search *s, const char *name, bool compressed)
{
	struct tc_file *file = s->file;
	bool idle[TC_MAX_CPUS] = { false };
	uint32_t nr_cpus = TC_MAX(file->meta->nr_cpus, s->nr_runs), nr_busy = 0;
	size_t buffer, run = 0;

	if (!*name)
		mark_idle_cpus(file->meta, idle);
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++)
		nr_busy += !idle[cpu];
	TC_TRY(tc_file_add_buffer(file, name, "", s->page_size, nr_cpus, &buffer));
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		if (idle[cpu] && nr_busy >= s->nr_runs)
			continue;
		if (run < s->nr_runs)
			TC_TRY(tc_file_place_cpu(file, buffer, cpu, s->runs[run++], compressed));
		else if (s->end == file->input.size)
			tc_file_note(file, &(struct tc_spot){ buffer, cpu, 0, 0 },
				     "the file is cut short at %#" PRIx64, s->end);
	}
	return NULL;
}

struct tc_error *tc_salvage_buffer(struct tc_file *file, const struct tc_outline_section *section,
				   const char *name)
{
	uint64_t start = section->offset + TC_SECTION_HEADER_BYTES;
	bool compressed = section->flags & TC_SECTION_IS_COMPRESSED;
	struct search s = { file, file->meta->layout.page_size, .end = file->input.size };
	struct tc_error *err;

	/* A writer that was stopped has not filled in the size. */
	if (section->size && section->size < tc_input_left(&file->input, start))
		s.end = start + section->size;
	err = compressed ? find_compressed(&s, start) : find_plain(&s, start);
	if (!err) {
		tc_file_note(file, NULL,
			     "the table of CPUs for the data at %#" PRIx64
			     " is lost: their numbers are inferred from its order",
			     section->offset);
		err = place_runs(&s, name, compressed);
	}
	free(s.runs);
	return err;
}
