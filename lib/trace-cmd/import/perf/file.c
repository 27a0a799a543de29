/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/perf/file.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <zstd.h>

#include "base/endian.h"
#include "dat/meta.h"

#define MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" when little-endian */
#define PIPE_HEADER_SIZE 16U
#define RECORD_HEADER_SIZE 8U
#define SECTION_SIZE 16U
#define MAX_ATTRS 65536U
#define UNPACK_SIZE ((size_t)256 << 10)

/* In struct perf_event_attr. */
#define ATTR_MIN_SIZE 64U
#define ATTR_FLAGS 40U
#define ATTR_CLOCK 92U
#define FLAG_FREQUENCY 10U
#define FLAG_SAMPLE_ID_ALL 18U
#define FLAG_USE_CLOCK 25U

/* In a record of a build id, which its size follows if the header's `misc` has this bit. */
#define BUILD_ID_SIZE 20U
#define MISC_BUILD_ID_SIZE (1U << 15)

/* The records that the perf program adds to the kernel's. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_MACHINE = 6,
	FEATURE_CPUS = 7,
	FEATURE_FOLDER = 24,
};

struct walk {
	struct tc_perf_file *file;
	tc_perf_visit *visit;
	void *context;
	struct tc_window window;
	ZSTD_DCtx *unpacker;
	struct tc_buf unpacked; /* the start of a record that the next compressed one ends */
	double fraction;
};

void tc_perf_file_free(struct tc_perf_file *file)
{
	free(file->attrs);
	tc_map_free(&file->by_id, NULL);
	tc_buf_free(&file->tracing_data);
	tc_map_free(&file->build_ids, free);
	free(file->host);
	free(file->release);
	free(file->machine);
}

static void walk_free(struct walk *walk)
{
	tc_window_free(&walk->window);
	ZSTD_freeDCtx(walk->unpacker);
	tc_buf_free(&walk->unpacked);
}

bool tc_perf_has_magic(const void *start)
{
	return tc_load64(start, false) == MAGIC || tc_load64(start, true) == MAGIC;
}

/* A big-endian compiler fills each byte of a bit field from its top. */
static bool attr_flag(const uint8_t *attr, unsigned int bit, bool swap)
{
	bool big_endian = swap != TC_HOST_BIG_ENDIAN;

	return attr[ATTR_FLAGS + bit / 8] >> (big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

static struct tc_error *add_attr(struct tc_perf_file *file, const uint8_t *bytes, uint64_t size)
{
	bool swap = file->swap;
	struct tc_perf_attr *attr;

	if (size < ATTR_MIN_SIZE)
		return tc_error_new(TC_ECORRUPT, "an event's attributes are too short");
	if (file->nr_attrs == MAX_ATTRS)
		return tc_error_new(TC_ELIMIT, "it has more than %u events", MAX_ATTRS);
	TC_TRY_ALLOC(attr = TC_PUSH(file->attrs, file->nr_attrs));
	attr->type = tc_load32(bytes, swap);
	attr->config = tc_load64(bytes + 8, swap);
	*(attr_flag(bytes, FLAG_FREQUENCY, swap) ? &attr->frequency : &attr->period) =
		tc_load64(bytes + 16, swap);
	attr->sample_type = tc_load64(bytes + 24, swap);
	attr->read_format = tc_load64(bytes + 32, swap);
	attr->sample_id_all = attr_flag(bytes, FLAG_SAMPLE_ID_ALL, swap);
	attr->clock = -1;
	if (size >= ATTR_CLOCK + 4 && attr_flag(bytes, FLAG_USE_CLOCK, swap))
		attr->clock = (int32_t)tc_load32(bytes + ATTR_CLOCK, swap);
	return NULL;
}

/* The ids of the attributes that were added last. */
static struct tc_error *add_ids(struct tc_perf_file *file, const uint8_t *bytes, uint64_t size)
{
	for (uint64_t at = 0; at + 8 <= size; at += 8)
		TC_TRY_ALLOC(tc_map_put(&file->by_id, tc_load64(bytes + at, file->swap),
					(void *)file->nr_attrs));
	return NULL;
}

static struct tc_error *read_attr_record(struct tc_perf_file *file, struct tc_cursor *c)
{
	uint32_t size = c->size >= 8 ? tc_load32(c->data + 4, c->swap) : 0;
	const uint8_t *attr;

	size = size ? size : ATTR_MIN_SIZE;
	attr = tc_cursor_take(c, size, "an event's attributes");
	if (!attr)
		return NULL;
	TC_TRY(add_attr(file, attr, size));
	return add_ids(file, attr + size, tc_cursor_left(c));
}

static struct tc_error *read_string(struct tc_cursor *c, char **out)
{
	uint32_t size = tc_cursor_u32(c, "a string's length");
	const char *text = tc_cursor_take(c, size, "a string");

	if (!text)
		return NULL;
	free(*out);
	TC_TRY_ALLOC(*out = strndup(text, size));
	return NULL;
}

struct tc_build_id tc_perf_build_id(const struct tc_perf_file *file, const char *path)
{
	const struct tc_build_id *id =
		tc_map_get(&file->build_ids, tc_hash_bytes(path, strlen(path)));

	return id ? *id : (struct tc_build_id){ 0 };
}

static struct tc_error *read_build_id(struct tc_perf_file *file, uint16_t misc, struct tc_cursor *c)
{
	TC_AUTO_FREE struct tc_build_id *id = malloc(sizeof(*id));
	const uint8_t *bytes;
	const char *path;
	uint64_t key;

	TC_TRY_ALLOC(id);
	tc_cursor_u32(c, "a build id's pid");
	bytes = tc_cursor_take(c, BUILD_ID_SIZE + 4, "a build id");
	path = tc_cursor_str(c, "a build id's file");
	if (c->err)
		return NULL;
	*id = tc_build_id_of(bytes, misc & MISC_BUILD_ID_SIZE ?
					    TC_MIN(bytes[BUILD_ID_SIZE], BUILD_ID_SIZE) :
					    BUILD_ID_SIZE);
	key = tc_hash_bytes(path, strlen(path));
	free(tc_map_remove(&file->build_ids, key));
	TC_TRY_ALLOC(tc_map_put(&file->build_ids, key, id));
	id = NULL;
	return NULL;
}

static struct tc_error *read_build_ids(struct tc_perf_file *file, struct tc_cursor *c)
{
	while (!c->err && tc_cursor_left(c)) {
		const uint8_t *header = tc_cursor_take(c, RECORD_HEADER_SIZE, "a build id");
		struct tc_cursor body = { .swap = c->swap, .base = c->base + c->pos };
		struct tc_error *err;

		if (!header)
			break;
		body.size = TC_MAX(tc_load16(header + 6, c->swap), RECORD_HEADER_SIZE) -
			    RECORD_HEADER_SIZE;
		body.data = tc_cursor_take(c, body.size, "a build id");
		if (!body.data)
			break;
		err = read_build_id(file, tc_load16(header + 4, c->swap), &body);
		TC_TRY(tc_error_first(body.err, err));
	}
	return NULL;
}

/* Leaves the cursor's error in it. */
static struct tc_error *read_feature(struct tc_perf_file *file, uint64_t feature,
				     struct tc_cursor *c)
{
	uint32_t count;

	switch (feature) {
	case FEATURE_BUILD_IDS:
		return read_build_ids(file, c);
	case FEATURE_HOST:
		return read_string(c, &file->host);
	case FEATURE_RELEASE:
		return read_string(c, &file->release);
	case FEATURE_MACHINE:
		return read_string(c, &file->machine);
	case FEATURE_CPUS:
		count = tc_cursor_u32(c, "the number of CPUs");
		file->nr_cpus = count <= TC_MAX_CPUS ? count : 0;
		return NULL;
	default:
		return NULL;
	}
}

static struct tc_error *keep_tracing_data(struct walk *walk, uint64_t size)
{
	struct tc_buf *data = &walk->file->tracing_data;
	const void *bytes = tc_window_take(&walk->window, size, "the event formats");

	TC_TRY(tc_window_error(&walk->window));
	data->len = 0;
	tc_buf_add(data, bytes, size);
	return tc_buf_error(data);
}

static struct tc_error *visit_record(struct walk *walk, uint32_t type, uint16_t misc,
				     struct tc_cursor body)
{
	struct tc_error *err = walk->visit(walk->context, type, misc, &body, walk->fraction);

	return tc_error_first(body.err, err);
}

/* Visits the whole records that have been unpacked, and keeps the rest. */
static struct tc_error *visit_unpacked(struct walk *walk)
{
	struct tc_buf *bytes = &walk->unpacked;
	bool swap = walk->file->swap;
	size_t at = 0;

	while (bytes->len - at >= RECORD_HEADER_SIZE) {
		const uint8_t *record = (const uint8_t *)bytes->data + at;
		uint16_t size = tc_load16(record + 6, swap);
		struct tc_cursor body = { .data = record, .size = size, .swap = swap };

		if (size < RECORD_HEADER_SIZE)
			return tc_error_new(TC_ECORRUPT, "a record in it has the size %u", size);
		if (size > bytes->len - at)
			break;
		body.data += RECORD_HEADER_SIZE;
		body.size -= RECORD_HEADER_SIZE;
		TC_TRY(visit_record(walk, tc_load32(record, swap), tc_load16(record + 4, swap),
				    body));
		at += size;
	}
	bytes->len -= at;
	memmove(bytes->data, bytes->data + at, bytes->len);
	return NULL;
}

/* `perf record -z` cuts one zstd stream into records. */
static struct tc_error *unpack_record(struct walk *walk, struct tc_cursor *c, bool has_size)
{
	uint64_t size = has_size ? tc_cursor_u64(c, "the compressed size") : tc_cursor_left(c);
	ZSTD_inBuffer in = { tc_cursor_take(c, size, "compressed records"), size, 0 };

	if (!walk->unpacker)
		TC_TRY_ALLOC(walk->unpacker = ZSTD_createDCtx());
	for (bool full = false; !c->err && (in.pos < in.size || full);) {
		ZSTD_outBuffer out = { tc_buf_reserve(&walk->unpacked, UNPACK_SIZE), UNPACK_SIZE,
				       0 };
		size_t status;

		TC_TRY_ALLOC(out.dst);
		status = ZSTD_decompressStream(walk->unpacker, &out, &in);
		if (ZSTD_isError(status))
			return tc_error_new(TC_ECORRUPT, "zstd: %s", ZSTD_getErrorName(status));
		walk->unpacked.len += out.pos;
		full = out.pos == out.size;
		TC_TRY(visit_unpacked(walk));
	}
	return NULL;
}

/* Some records are followed by data that their size does not count. */
static struct tc_error *read_body(struct walk *walk, uint32_t type, uint16_t misc,
				  struct tc_cursor *c)
{
	struct tc_window *w = &walk->window;
	uint64_t number;

	switch (type) {
	case RECORD_ATTR:
		return read_attr_record(walk->file, c);
	case RECORD_TRACING_DATA:
		number = tc_cursor_u32(c, "the size of the event formats");
		return c->err ? NULL : keep_tracing_data(walk, number);
	case RECORD_BUILD_ID:
		return read_build_id(walk->file, misc, c);
	case RECORD_AUXTRACE:
		number = tc_cursor_u64(c, "the size of a hardware trace");
		if (number > tc_input_left(w->input, tc_window_offset(w)))
			return tc_error_new(TC_ECORRUPT, "a hardware trace is cut short");
		tc_window_seek(w, tc_window_offset(w) + number);
		return NULL;
	case RECORD_FEATURE:
		number = tc_cursor_u64(c, "a feature's number");
		return read_feature(walk->file, number, c);
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return unpack_record(walk, c, type == RECORD_COMPRESSED2);
	default:
		return visit_record(walk, type, misc, *c);
	}
}

static struct tc_error *read_record(struct walk *walk)
{
	struct tc_window *w = &walk->window;
	uint32_t type = tc_window_number(w, 4, "its type");
	struct tc_cursor body = { .swap = walk->file->swap };
	struct tc_error *err;
	uint16_t misc, size;

	misc = tc_window_number(w, 2, "its flags");
	size = tc_window_number(w, 2, "its size");
	TC_TRY(tc_window_error(w));
	if (size < RECORD_HEADER_SIZE)
		return tc_error_new(TC_ECORRUPT, "it has the size %u", size);
	body.base = tc_window_offset(w);
	body.size = size - RECORD_HEADER_SIZE;
	body.data = tc_window_take(w, body.size, "its body");
	TC_TRY(tc_window_error(w));
	err = read_body(walk, type, misc, &body);
	return tc_error_first(body.err, err);
}

static struct tc_error *read_records(struct walk *walk, uint64_t start, uint64_t end)
{
	tc_window_seek(&walk->window, start);
	for (uint64_t at = start; at < end; at = tc_window_offset(&walk->window)) {
		struct tc_error *err;

		walk->fraction = (double)at / (double)end;
		err = read_record(walk);
		if (err && err->code == TC_ECORRUPT) {
			err->code = TC_EDAMAGED;
			return tc_error_wrap(
				err, "the record at %#" PRIx64 " and all after it are lost", at);
		}
		TC_TRY(err);
	}
	if (walk->unpacked.len)
		return tc_error_new(TC_EDAMAGED, "the last compressed record is cut short");
	return NULL;
}

struct section {
	uint64_t offset, size;
};

static struct section read_section(struct tc_window *w, const char *what)
{
	uint64_t offset = tc_window_number(w, 8, what);

	return (struct section){ offset, tc_window_number(w, 8, what) };
}

static struct tc_error *read_attrs(struct walk *walk, struct section attrs, uint64_t entry_size)
{
	struct tc_window *w = &walk->window;

	if (entry_size < ATTR_MIN_SIZE + SECTION_SIZE)
		return tc_error_new(TC_ECORRUPT, "its events' attributes are too short");
	for (uint64_t i = 0; i < attrs.size / entry_size; i++) {
		const uint8_t *bytes;
		struct section ids;

		tc_window_seek(w, attrs.offset + i * entry_size);
		bytes = tc_window_take(w, entry_size - SECTION_SIZE, "an event's attributes");
		TC_TRY(tc_window_error(w));
		TC_TRY(add_attr(walk->file, bytes, entry_size - SECTION_SIZE));
		ids = read_section(w, "the place of an event's ids");
		tc_window_seek(w, ids.offset);
		bytes = tc_window_take(w, ids.size, "an event's ids");
		TC_TRY(tc_window_error(w));
		TC_TRY(add_ids(walk->file, bytes, ids.size));
	}
	return NULL;
}

/* After the records comes a table of places, one for each bit of `present`. */
static struct tc_error *read_features(struct walk *walk, uint32_t present, uint64_t table)
{
	struct tc_window *w = &walk->window;

	for (unsigned int feature = 0; feature <= FEATURE_CPUS; feature++) {
		struct tc_cursor c = { .swap = walk->file->swap };
		struct section place;
		struct tc_error *err;

		if (!(present >> feature & 1))
			continue;
		tc_window_seek(w, table);
		table += SECTION_SIZE;
		place = read_section(w, "the list of its last parts");
		tc_window_seek(w, place.offset);
		if (feature == FEATURE_TRACING_DATA) {
			TC_TRY(keep_tracing_data(walk, place.size));
			continue;
		}
		c.base = place.offset;
		c.size = place.size;
		c.data = tc_window_take(w, place.size, "a description of the machine");
		TC_TRY(tc_window_error(w));
		err = read_feature(walk->file, feature, &c);
		TC_TRY(tc_error_first(c.err, err));
	}
	return NULL;
}

/* The map is of longs, whose size the file does not give; but perf always saves the host's name. */
static uint32_t read_feature_bits(struct tc_window *w)
{
	uint64_t first = tc_window_number(w, 8, "its list of features");
	bool big_endian = w->c.swap != TC_HOST_BIG_ENDIAN;

	if (big_endian && !(first >> FEATURE_HOST & 1) && first >> (32 + FEATURE_HOST) & 1)
		return first >> 32;
	return (uint32_t)first;
}

static bool lacks_formats(const struct tc_perf_file *file)
{
	for (size_t i = 0; i < file->nr_attrs; i++) {
		if (file->attrs[i].type == PERF_TYPE_TRACEPOINT)
			return !file->tracing_data.len;
	}
	return false;
}

static struct tc_error *read_file_mode(struct walk *walk)
{
	struct tc_window *w = &walk->window;
	uint64_t entry_size = tc_window_number(w, 8, "its header");
	struct section attrs = read_section(w, "its header");
	struct section data = read_section(w, "its header");
	struct tc_error *flaw, *err;
	uint32_t features;

	read_section(w, "its header");
	features = read_feature_bits(w);
	TC_TRY(tc_window_error(w));
	if (features >> FEATURE_FOLDER & 1)
		return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
						  "its samples are in the files beside it"),
				     "record without --threads");
	TC_TRY(read_attrs(walk, attrs, entry_size));
	if (!data.size || data.size > tc_input_left(w->input, data.offset)) {
		const char *why = data.size ? "it is cut short" : "perf did not finish it";

		if (lacks_formats(walk->file))
			return tc_error_new(TC_ECORRUPT,
					    "%s, so the event formats at its end are missing", why);
		err = read_records(walk, data.offset, w->input->size);
		return err ? tc_error_wrap(err, "%s", why) : tc_error_new(TC_EDAMAGED, "%s", why);
	}
	flaw = read_features(walk, features, data.offset + data.size);
	if (flaw && (flaw->code != TC_ECORRUPT || lacks_formats(walk->file)))
		return flaw;
	if (flaw)
		flaw->code = TC_EDAMAGED;
	err = read_records(walk, data.offset, data.offset + data.size);
	return tc_error_first(err, flaw);
}

struct tc_error *tc_perf_file_read(const struct tc_input *input, struct tc_perf_file *file,
				   tc_perf_visit *visit, void *context)
{
	__attribute__((cleanup(walk_free))) struct walk walk = {
		.file = file, .visit = visit, .context = context, .window.input = input
	};
	struct tc_window *w = &walk.window;
	uint64_t header_size;

	file->swap = tc_window_number(w, 8, "its header") != MAGIC;
	w->c.swap = file->swap;
	header_size = tc_window_number(w, 8, "its header");
	TC_TRY(tc_window_error(w));
	if (header_size == PIPE_HEADER_SIZE)
		return read_records(&walk, PIPE_HEADER_SIZE, input->size);
	return read_file_mode(&walk);
}
