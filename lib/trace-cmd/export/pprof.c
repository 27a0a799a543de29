/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* CPU samples as pprof's profile.proto, in gzip. Each function is one location. */
#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "analyze/samples.h"
#include "base/escape.h"
#include "export/exporter.h"
#include "export/protobuf.h"

#define WRITE_SIZE (64U << 10)

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };

/* The table of strings begins with these. */
enum word { NONE, SAMPLES, COUNT, CPU, NANOSECONDS, THREAD, TID, NR_WORDS };
static const char *const words[] = {
	"", "samples", "count", "cpu", "nanoseconds", "thread", "tid"
};

/* The samples of one thread with one stack. */
struct tally {
	const struct tc_path *path;
	const char *comm;
	int32_t pid;
	uint64_t samples, time;
};

struct pprof {
	struct tc_exporter base;
	struct tc_sample_reader reader;
	struct tally *tallies;
	size_t nr_tallies;
	struct tc_map places; /* of the tallies, from 1 */
	uint64_t samples, time, first, last;

	struct tc_map strings,
		functions; /* from a name to its index, which is a function's id too */
	struct tc_buf out;
	gzFile gzip;
};

static struct tc_error *begin(struct tc_exporter *e)
{
	return tc_sample_reader_init(&((struct pprof *)e)->reader, e->trace);
}

static struct tc_error *add_sample(struct pprof *p, const struct tc_row *row)
{
	const char *comm = tc_sample_task(&p->reader, row);
	const struct tc_path *path;
	struct tally *tally;
	uintptr_t place;
	uint64_t key;

	TC_TRY(tc_sample_read(&p->reader, row));
	path = tc_sample_path(&p->reader);
	TC_TRY_ALLOC(comm && path);
	key = tc_path_hash(path, comm) + ((uint64_t)(uint32_t)row->pid << 32);
	for (; (place = (uintptr_t)tc_map_get(&p->places, key)); key++) {
		tally = &p->tallies[place - 1];
		if (tally->path == path && tally->comm == comm && tally->pid == row->pid)
			break;
	}
	if (!place) {
		TC_TRY_ALLOC(tally = TC_PUSH(p->tallies, p->nr_tallies));
		*tally = (struct tally){ path, comm, .pid = row->pid };
		place = p->nr_tallies;
		TC_TRY_ALLOC(tc_map_put(&p->places, key, (void *)place));
	}
	p->tallies[place - 1].samples++;
	p->tallies[place - 1].time += p->reader.period;
	p->first = p->samples++ ? p->first : row->ts;
	p->last = TC_MAX(p->last, row->ts);
	p->time += p->reader.period;
	return NULL;
}

static struct tc_error *prepare(struct tc_exporter *e, struct tc_export_job *job)
{
	struct pprof *p = (struct pprof *)e;

	for (size_t i = 0; i < job->batch->nr_rows; i++) {
		if (tc_row_is_sample(&p->reader, &job->batch->rows[i]))
			TC_TRY(add_sample(p, &job->batch->rows[i]));
	}
	return NULL;
}

static void put_string(struct tc_buf *out, const char *text)
{
	size_t start = tc_pb_begin(out, PROFILE_STRING);

	tc_escape_terminal(out, text, strlen(text), false);
	tc_pb_end(out, start);
}

/* Fields may come in any order, so a string or a function is written when it is first used. */
static uint64_t string_of(struct pprof *p, const char *name)
{
	uintptr_t index = (uintptr_t)tc_map_get(&p->strings, (uintptr_t)name);

	if (!index) {
		index = NR_WORDS + p->strings.count;
		p->out.failed |= !tc_map_put(&p->strings, (uintptr_t)name, (void *)index);
		put_string(&p->out, name);
	}
	return index;
}

/* A message of two numbers. */
static void put_pair(struct tc_buf *out, uint32_t field, uint32_t first, uint64_t one,
		     uint32_t second, uint64_t other)
{
	size_t start = tc_pb_begin(out, field);

	tc_pb_number(out, first, one);
	tc_pb_number(out, second, other);
	tc_pb_end(out, start);
}

static void declare_function(struct pprof *p, const char *name)
{
	struct tc_buf *out = &p->out;
	uintptr_t id = string_of(p, name);
	size_t location, line;

	if (tc_map_get(&p->functions, id))
		return;
	out->failed |= !tc_map_put(&p->functions, id, p);
	put_pair(out, PROFILE_FUNCTION, FUNCTION_ID, id, FUNCTION_NAME, id);
	location = tc_pb_begin(out, PROFILE_LOCATION);
	tc_pb_number(out, LOCATION_ID, id);
	tc_pb_number(out, LOCATION_MAPPING, 1);
	line = tc_pb_begin(out, LOCATION_LINE);
	tc_pb_number(out, LINE_FUNCTION, id);
	tc_pb_end(out, line);
	tc_pb_end(out, location);
}

static void put_tally(struct pprof *p, const struct tally *tally)
{
	uint64_t comm = string_of(p, tally->comm);
	struct tc_buf *out = &p->out;
	size_t start;

	for (const struct tc_path *path = tally->path; path; path = path->parent)
		declare_function(p, path->name);
	start = tc_pb_begin(out, PROFILE_SAMPLE);
	for (const struct tc_path *path = tally->path; path; path = path->parent)
		tc_pb_number(out, SAMPLE_LOCATION, string_of(p, path->name));
	tc_pb_number(out, SAMPLE_VALUE, tally->samples);
	tc_pb_number(out, SAMPLE_VALUE, tally->time);
	put_pair(out, SAMPLE_LABEL, LABEL_KEY, THREAD, LABEL_TEXT, comm);
	put_pair(out, SAMPLE_LABEL, LABEL_KEY, TID, LABEL_NUMBER, (int64_t)tally->pid);
	tc_pb_end(out, start);
}

static void put_head(struct pprof *p)
{
	struct tc_buf *out = &p->out;

	put_pair(out, PROFILE_SAMPLE_TYPE, VALUE_TYPE, SAMPLES, VALUE_UNIT, COUNT);
	put_pair(out, PROFILE_SAMPLE_TYPE, VALUE_TYPE, CPU, VALUE_UNIT, NANOSECONDS);
	put_pair(out, PROFILE_PERIOD_TYPE, VALUE_TYPE, CPU, VALUE_UNIT, NANOSECONDS);
	tc_pb_number(out, PROFILE_PERIOD, p->time / p->samples);
	tc_pb_number(out, PROFILE_DURATION, p->last - p->first);
	/* It tells pprof not to look for binaries. */
	put_pair(out, PROFILE_MAPPING, MAPPING_ID, 1, MAPPING_HAS_FUNCTIONS, 1);
	for (size_t i = 0; i < NR_WORDS; i++)
		put_string(out, words[i]);
}

static struct tc_error *write_failed(const struct pprof *p)
{
	return tc_error_errno(errno, "%s: cannot write", p->base.file->path);
}

static struct tc_error *finish(struct tc_exporter *e)
{
	struct pprof *p = (struct pprof *)e;
	TC_AUTO_CLOSE int fd = fcntl(e->file->fd, F_DUPFD_CLOEXEC, 0);

	if (!p->samples)
		return tc_error_hint(tc_error_new(TC_EUNSUPPORTED, "%s has no CPU samples%s",
						  tc_file_name(e->trace->files[0]),
						  p->reader.nr_events ? " that are selected" : ""),
				     "to get them: " TC_SAMPLES_RECORD_LINE);
	if (fd < 0 || !(p->gzip = gzdopen(fd, "wb1")))
		return write_failed(p);
	tc_take_fd(&fd);
	put_head(p);
	for (size_t i = 0; i < p->nr_tallies; i++) {
		put_tally(p, &p->tallies[i]);
		TC_TRY(tc_buf_error(&p->out));
		if (p->out.len < WRITE_SIZE && i + 1 < p->nr_tallies)
			continue;
		if (!gzfwrite(p->out.data, p->out.len, 1, p->gzip))
			return write_failed(p);
		p->out.len = 0;
	}
	return gzclose(TC_TAKE(p->gzip)) == Z_OK ? NULL : write_failed(p);
}

static void release(struct tc_exporter *e)
{
	struct pprof *p = (struct pprof *)e;

	if (p->gzip)
		gzclose(p->gzip);
	tc_sample_reader_free(&p->reader);
	tc_map_free(&p->places, NULL);
	tc_map_free(&p->strings, NULL);
	tc_map_free(&p->functions, NULL);
	tc_buf_free(&p->out);
	free(p->tallies);
}

const struct tc_export_ops tc_export_pprof = {
	.exporter_size = sizeof(struct pprof),
	.type_size = sizeof(struct tc_export_type),
	.job_size = sizeof(struct tc_export_job),
	.current_names = true,
	.begin = begin,
	.prepare = prepare,
	.finish = finish,
	.release = release,
};
