/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libbabeltrace2 gives up a whole trace for one bad packet. So a trace that fails is decoded again
 * a file at a time, and a file that fails by runs of packets, in a folder that holds only those.
 */
#include "import/ctf/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/endian.h"
#include "base/io.h"
#include "import/ctf/decode.h"

#define PACKET_MAGIC 0xc1fc1fc1
#define SWAPPED_MAGIC 0xc11ffcc1
#define METADATA_MAGIC 0x75d11d57
/* A metadata packet's header has the bits of its contents here, and then those of all of it. */
#define METADATA_SIZES 24
#define METADATA_HEADER 37
#define MAX_DEPTH 16
/* After this many in one file, the rest of it is left out. */
#define MAX_DAMAGED_PACKETS 16
#define MAX_SHOWN 10

struct ctf_salvage {
	struct tc_ctf_reading *reading;
	const char *shown;
	char *folder, *metadata, *stream;
	/* The file at hand. */
	FILE *file;
	uint64_t *starts; /* of its packets, and last its end */
	size_t nr_starts;
};

/* Hidden names are no part of a trace. Links to folders are not followed. */
static struct tc_error *list(const char *path, bool folders, struct tc_strings *names)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	struct stat status;
	bool added = true;

	if (!folder)
		return tc_error_errno(errno, "cannot read %s", path);
	while (added && (entry = readdir(folder))) {
		if (entry->d_name[0] != '.' &&
		    fstatat(dirfd(folder), entry->d_name, &status,
			    folders ? AT_SYMLINK_NOFOLLOW : 0) == 0 &&
		    (folders ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
			added = tc_strings_add(names, entry->d_name);
	}
	closedir(folder);
	TC_TRY_ALLOC(added);
	tc_strings_sort(names);
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct tc_error *find(const char *path, unsigned int depth, struct tc_strings *traces)
{
	TC_AUTO_STRINGS files = { 0 };
	TC_AUTO_STRINGS folders = { 0 };

	TC_TRY(list(path, false, &files));
	if (tc_strings_has(&files, "metadata")) {
		TC_TRY_ALLOC(tc_strings_add(traces, path));
		return NULL;
	}
	TC_TRY(depth < MAX_DEPTH ? list(path, true, &folders) : NULL);
	for (size_t i = 0; i < folders.count; i++) {
		TC_AUTO_FREE char *below = tc_format("%s/%s", path, folders.items[i]);

		TC_TRY_ALLOC(below);
		TC_TRY(find(below, depth + 1, traces));
	}
	return NULL;
}

struct tc_error *tc_ctf_find(const char *root, struct tc_strings *traces)
{
	return find(root, 0, traces);
}

static bool is_damage(const struct tc_error *err)
{
	return err && err->code == TC_ECORRUPT;
}

static void note_damage(struct tc_ctf_reading *reading, struct tc_error *err)
{
	if (++reading->nr_damaged > MAX_SHOWN)
		tc_error_free(err);
	else
		reading->damage = tc_error_join(reading->damage, err);
	if (reading->nr_damaged == MAX_SHOWN + 1)
		reading->damage = tc_error_hint(reading->damage, "There is more damage.");
}

static struct tc_error *find_packets(struct ctf_salvage *s)
{
	uint64_t offset = 0;
	uint32_t window = 0;

	s->nr_starts = 0;
	free(TC_TAKE(s->starts));
	TC_TRY_ALLOC(TC_PUSH(s->starts, s->nr_starts));
	for (int byte; (byte = getc_unlocked(s->file)) != EOF;) {
		window = window << 8 | byte;
		if (++offset <= sizeof(window) ||
		    (window != PACKET_MAGIC && window != SWAPPED_MAGIC))
			continue;
		TC_TRY_ALLOC(TC_PUSH(s->starts, s->nr_starts));
		s->starts[s->nr_starts - 1] = offset - sizeof(window);
	}
	if (ferror(s->file))
		return tc_error_errno(errno, "cannot read");
	TC_TRY_ALLOC(TC_PUSH(s->starts, s->nr_starts));
	s->starts[s->nr_starts - 1] = offset;
	return NULL;
}

static struct tc_error *decode_packets(struct ctf_salvage *s, size_t first, size_t end)
{
	TC_AUTO_CLOSE int fd = open(s->stream, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	off_t at = (off_t)s->starts[first], stop = (off_t)s->starts[end];

	while (at < stop) {
		if (fd < 0 || sendfile(fd, fileno(s->file), &at, TC_MIN(stop - at, INT32_MAX)) <= 0)
			return tc_scratch_hint(NULL, tc_error_errno(errno, "cannot copy it to %s",
								    s->folder));
	}
	return tc_ctf_decode(s->folder, s->reading->fd, s->reading->ctx);
}

/* `*good` gets the end of the longest run from `first` that decodes, and `*cause` why it ends. */
static struct tc_error *find_run(struct ctf_salvage *s, size_t first, size_t *good,
				 struct tc_error **cause)
{
	size_t bad = s->nr_starts, tried = 0;

	for (*good = first; bad - *good > 1;) {
		struct tc_error *err;

		tried = *cause ? *good + (bad - *good) / 2 : bad - 1;
		err = decode_packets(s, first, tried);
		if (err && !is_damage(err))
			return err;
		*(err ? &bad : good) = tried;
		*cause = tc_error_first(err, *cause);
	}
	return *good > first && tried != *good ? decode_packets(s, first, *good) : NULL;
}

static struct tc_error *salvage_file(struct ctf_salvage *s, const char *trace, const char *name)
{
	TC_AUTO_FREE char *path = tc_format("%s/%s", trace, name);
	TC_AUTO_FCLOSE FILE *file = path ? fopen(path, "re") : NULL;
	unsigned int damaged = 0;

	if (!file)
		return tc_error_errno(errno, "cannot open");
	s->file = file;
	TC_TRY(find_packets(s));
	for (size_t first = 0, good, last = s->nr_starts - 1; first < last;) {
		TC_AUTO(tc_error) *cause = NULL;

		TC_TRY(find_run(s, first, &good, &cause));
		TC_TRY(good > first ? s->reading->take(s->reading, first > 0) : NULL);
		if (good == last)
			break;
		first = ++damaged < MAX_DAMAGED_PACKETS ? good + 1 : last;
		note_damage(s->reading,
			    tc_error_wrap(TC_TAKE(cause),
					  "%s%s: bytes %" PRIu64 " to %" PRIu64 " are left out",
					  s->shown, name, s->starts[good], s->starts[first]));
	}
	return NULL;
}

static struct tc_error *salvage_files(struct ctf_salvage *s, const char *trace)
{
	TC_AUTO_FREE char *whole = realpath(trace, NULL);
	TC_AUTO_FREE char *metadata = whole ? tc_format("%s/metadata", whole) : NULL;
	TC_AUTO_STRINGS names = { 0 };
	struct tc_error *err;

	if (!metadata || access(metadata, R_OK) < 0 || symlink(metadata, s->metadata) < 0)
		return tc_error_errno(errno, "%smetadata: cannot open", s->shown);
	err = tc_ctf_decode(s->folder, s->reading->fd, s->reading->ctx);
	if (is_damage(err)) {
		tc_error_free(err);
		note_damage(
			s->reading,
			tc_error_new(
				TC_ECORRUPT,
				"%smetadata: it is damaged, or not of CTF 1.8; babeltrace2 says where",
				s->shown));
		return NULL;
	}
	TC_TRY(err);
	TC_TRY(list(trace, false, &names));
	for (size_t i = 0; i < names.count; i++) {
		if (!tc_streq(names.items[i], "metadata"))
			TC_TRY(tc_error_wrap(salvage_file(s, trace, names.items[i]), "%s%s",
					     s->shown, names.items[i]));
	}
	return NULL;
}

static struct tc_error *salvage(struct tc_ctf_reading *reading, const char *trace,
				const char *shown)
{
	TC_AUTO_FREE char *folder = tc_format("%s/trace-cmd-XXXXXX", tc_scratch_folder(NULL));
	struct ctf_salvage s = { .reading = reading, .shown = shown, .folder = folder };
	struct tc_error *err;

	TC_TRY_ALLOC(folder);
	if (!mkdtemp(folder))
		return tc_scratch_hint(NULL, tc_error_errno(errno, "%s: cannot create", folder));
	s.metadata = tc_format("%s/metadata", folder);
	s.stream = tc_format("%s/stream", folder);
	if (s.metadata && s.stream) {
		err = salvage_files(&s, trace);
		unlink(s.metadata);
		unlink(s.stream);
	} else {
		err = tc_error_nomem();
	}
	rmdir(folder);
	free(s.metadata);
	free(s.stream);
	free(s.starts);
	return err;
}

/* libbabeltrace2 waits for ever for the rest of a metadata packet. */
static bool has_cut_metadata(const char *trace)
{
	TC_AUTO_FREE char *path = tc_format("%s/metadata", trace);
	TC_AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	uint8_t header[METADATA_HEADER];

	for (off_t at = 0; at < size && pread(fd, header, sizeof(header), at) == sizeof(header);) {
		bool swap = tc_load(header, 4, false) != METADATA_MAGIC;
		off_t content = (off_t)(tc_load(header + METADATA_SIZES, 4, swap) / 8);
		off_t packet = (off_t)(tc_load(header + METADATA_SIZES + 4, 4, swap) / 8);

		if (!at && tc_load(header, 4, swap) != METADATA_MAGIC)
			return false;
		if (content < METADATA_HEADER || content > packet || content > size - at)
			return true;
		at += packet;
	}
	return false;
}

struct tc_error *tc_ctf_read(struct tc_ctf_reading *reading, const char *trace, const char *shown)
{
	struct tc_error *err;

	if (has_cut_metadata(trace)) {
		note_damage(reading,
			    tc_error_new(TC_ECORRUPT, "%smetadata: one of its packets is cut short",
					 shown));
		return NULL;
	}
	err = tc_ctf_decode(trace, reading->fd, reading->ctx);
	if (!is_damage(err))
		return err ? err : reading->take(reading, false);
	tc_error_free(err);
	return salvage(reading, trace, shown);
}
