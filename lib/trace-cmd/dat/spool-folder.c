/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "dat/spool-folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/io.h"

#define MAGIC "TCSPOOL1"
#define MAGIC_SIZE 8U
#define ENTRY_HEADER_SIZE 16U

char *tc_spool_packed_path(const struct tc_spool_dir *dir, size_t buffer, uint32_t cpu)
{
	return tc_format("%s/%zu-%u.packed", dir->path, buffer, cpu);
}

char *tc_spool_raw_path(const struct tc_spool_dir *dir, size_t buffer, uint32_t cpu,
			uint64_t offset)
{
	return tc_format("%s/%zu-%u-%" PRIu64 ".raw", dir->path, buffer, cpu, offset);
}

char *tc_spool_part_path(const struct tc_spool_dir *dir, int part)
{
	return tc_format("%s/part-%d", dir->path, part);
}

static void free_ids(void *ids)
{
	tc_buf_free(ids);
	free(ids);
}

void tc_spool_dir_close(struct tc_spool_dir *dir)
{
	tc_map_free(&dir->chunk_ids, free_ids);
	tc_auto_close(&dir->journal);
	free(dir->path);
	free(dir->output);
	tc_meta_free(dir->meta);
	*dir = (struct tc_spool_dir){ .journal = -1 };
}

static bool is_pages(const struct dirent *entry)
{
	return !fnmatch("[0-9]*.raw", entry->d_name, 0) ||
	       !fnmatch("[0-9]*.packed", entry->d_name, 0);
}

void tc_spool_dir_remove(struct tc_spool_dir *dir)
{
	DIR *entries = dir->journal < 0 ? NULL : opendir(dir->path);

	if (!entries)
		return;
	/* First, so that what an interruption leaves cannot pass for a recording. */
	unlinkat(dirfd(entries), "journal", 0);
	tc_auto_close(&dir->journal);
	dir->journal = -1;
	for (struct dirent *entry; (entry = readdir(entries));) {
		if (is_pages(entry) || fnmatch("part-[0-9]*", entry->d_name, 0) == 0)
			unlinkat(dirfd(entries), entry->d_name, 0);
	}
	closedir(entries);
	rmdir(dir->path);
}

static struct tc_error *apply_setup(struct tc_spool_dir *dir, struct tc_cursor *c)
{
	struct tc_layout layout = { 0 };
	uint8_t user_long_size;
	uint32_t nr_cpus;
	const char *output;

	layout.big_endian = tc_cursor_u8(c, "byte order");
	layout.old_records = tc_cursor_u8(c, "kind of records");
	layout.long_size = tc_cursor_u8(c, "word size");
	user_long_size = tc_cursor_u8(c, "word size");
	nr_cpus = tc_cursor_u32(c, "CPU count");
	dir->format.version = tc_cursor_u8(c, "file version");
	dir->format.codec = tc_cursor_u8(c, "compression");
	dir->max_cpu_bytes = tc_cursor_u64(c, "size limit");
	output = tc_cursor_str(c, "output");
	if (dir->meta || dir->format.codec > TC_CODEC_ZLIB ||
	    (layout.long_size != 4 && layout.long_size != 8))
		tc_cursor_fail(c, "the settings are impossible");
	TC_TRY(c->err);
	/* A bare name lies beside the folder, wherever that has moved. */
	dir->output = *output == '/' || tc_streq(output, "-") ?
			      strdup(output) :
			      tc_format("%.*s%s", (int)(basename(dir->path) - dir->path), dir->path,
					output);
	TC_TRY_ALLOC(dir->output);
	TC_TRY(tc_meta_new(&layout, nr_cpus, &dir->meta));
	dir->meta->user_long_size = user_long_size;
	return NULL;
}

static struct tc_error *apply_buffer(struct tc_meta *meta, struct tc_cursor *c)
{
	uint32_t page_size = tc_cursor_u32(c, "page size"), nr_cpus = tc_cursor_u32(c, "CPU count");
	const char *name = tc_cursor_str(c, "name"), *clock = tc_cursor_str(c, "clock");

	return c->err ? c->err : tc_meta_add_buffer(meta, name, clock, page_size, nr_cpus);
}

static struct tc_error *apply(struct tc_spool_dir *dir, uint32_t kind, uint32_t number,
			      struct tc_blob data)
{
	struct tc_cursor c = { .data = data.data, .size = data.size, .swap = TC_SPOOL_SWAP };
	const char *system;

	if (kind != TC_SPOOL_SETUP && !dir->meta)
		return tc_error_new(TC_ECORRUPT, "the settings are missing");
	switch (kind) {
	case TC_SPOOL_SETUP:
		return apply_setup(dir, &c);
	case TC_SPOOL_BUFFER:
		return apply_buffer(dir->meta, &c);
	case TC_SPOOL_FORMAT:
		system = tc_cursor_str(&c, "system");
		TC_TRY(c.err);
		return tc_meta_add_format(dir->meta, system, c.data + c.pos, tc_cursor_left(&c));
	case TC_SPOOL_OPTION:
		return tc_meta_add_option(dir->meta, number, data.data, data.size);
	case TC_SPOOL_LATENCY:
		if (number >= dir->meta->nr_buffers)
			return tc_error_new(TC_ECORRUPT, "there is no buffer %u", number);
		return tc_meta_set_latency_text(dir->meta, number, data.data, data.size);
	default:
		return NULL;
	}
}

/* Applies the whole entries. A process that dies may leave half of one. */
static struct tc_error *replay(struct tc_spool_dir *dir, const char *entries, size_t size,
			       bool *ready)
{
	while (size >= ENTRY_HEADER_SIZE) {
		uint32_t kind = tc_load32(entries, TC_SPOOL_SWAP);
		uint64_t length = tc_load64(entries + 8, TC_SPOOL_SWAP);

		if (length > size - ENTRY_HEADER_SIZE)
			break;
		TC_TRY(apply(dir, kind, tc_load32(entries + 4, TC_SPOOL_SWAP),
			     (struct tc_blob){ entries + ENTRY_HEADER_SIZE, length }));
		*ready |= kind == TC_SPOOL_READY;
		entries += ENTRY_HEADER_SIZE + length;
		size -= ENTRY_HEADER_SIZE + length;
	}
	return NULL;
}

static void put_entry(struct tc_buf *out, enum tc_spool_entry kind, uint32_t number,
		      const char *name, struct tc_blob data)
{
	size_t name_size = name ? strlen(name) + 1 : 0;

	tc_buf_number(out, 4, kind, TC_SPOOL_SWAP);
	tc_buf_number(out, 4, number, TC_SPOOL_SWAP);
	tc_buf_number(out, 8, name_size + data.size, TC_SPOOL_SWAP);
	tc_buf_add(out, name, name_size);
	tc_buf_add(out, data.data, data.size);
}

/* The metadata in memory comes from the entries too, so it is what a recovery would find. */
static struct tc_error *commit_entries(struct tc_spool_dir *dir, const struct tc_buf *entries)
{
	bool ready = false;

	TC_TRY(tc_buf_error(entries));
	TC_TRY(replay(dir, entries->data, entries->len, &ready));
	return tc_write_all(dir->journal, entries->data, entries->len, dir->path);
}

struct tc_error *tc_spool_dir_add(struct tc_spool_dir *dir, enum tc_spool_entry kind,
				  uint32_t number, const char *name, struct tc_blob data)
{
	TC_AUTO_BUF entry = { 0 };

	put_entry(&entry, kind, number, name, data);
	return commit_entries(dir, &entry);
}

static struct tc_error *replace_file(const char *path, struct tc_blob data, bool sync)
{
	TC_AUTO(tc_outfile) *file = NULL;

	TC_TRY_ALLOC(path);
	TC_TRY(tc_outfile_open(path, &file));
	TC_TRY(tc_write_all(file->fd, data.data, data.size, path));
	return sync ? tc_outfile_commit(file) : tc_outfile_commit_unsynced(file);
}

struct tc_error *tc_spool_dir_set_part(struct tc_spool_dir *dir, enum tc_part part,
				       struct tc_blob data, bool sync)
{
	TC_AUTO_FREE char *path = tc_spool_part_path(dir, part);

	TC_TRY(replace_file(path, data, sync));
	return tc_meta_set_part(dir->meta, part, data.data, data.size);
}

static char *kept_names_path(const struct tc_spool_dir *dir)
{
	return tc_format("%s/part-%d.synced", dir->path, TC_PART_CMDLINES);
}

struct tc_error *tc_spool_dir_keep_names(const struct tc_spool_dir *dir, struct tc_blob names)
{
	TC_AUTO_FREE char *path = kept_names_path(dir);

	return replace_file(path, names, true);
}

/* Takes the file's whole lines, if they are more than the part has. Only BTF is no text. */
static struct tc_error *load_part(struct tc_spool_dir *dir, enum tc_part part, const char *path)
{
	TC_AUTO_BUF data = { 0 };
	bool torn;

	TC_TRY_ALLOC(path);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return NULL;
	TC_TRY(tc_read_file(path, &data));
	torn = !data.len || (part != TC_PART_BTF && strlen(tc_buf_str(&data)) < data.len);
	if (torn && data.len) {
		const char *end = strrchr(data.data, '\n');

		data.len = end ? end + 1 - data.data : 0;
	}
	/* The names are always a little behind. */
	dir->torn_parts |= torn && part != TC_PART_CMDLINES;
	if (data.len <= dir->meta->parts[part].size)
		return NULL;
	return tc_meta_set_part(dir->meta, part, data.data, data.len);
}

static struct tc_error *load_parts(struct tc_spool_dir *dir)
{
	TC_AUTO_FREE char *kept = kept_names_path(dir);

	for (int part = 0; part < TC_NR_PARTS; part++) {
		TC_AUTO_FREE char *path = tc_spool_part_path(dir, part);

		TC_TRY(load_part(dir, part, path));
	}
	/* Without it, the records would be taken for those of an ancient kernel. */
	if (!dir->meta->parts[TC_PART_HEADER_PAGE].size && !dir->meta->layout.old_records)
		TC_TRY(tc_meta_set_default_headers(dir->meta));
	return load_part(dir, TC_PART_CMDLINES, kept);
}

/* EWOULDBLOCK if the recording is alive. A file system without locks cannot tell. */
static struct tc_error *lock_journal(struct tc_spool_dir *dir, int flags)
{
	TC_AUTO_FREE char *path = tc_format("%s/journal", dir->path);
	TC_AUTO_CLOSE int fd = path ? open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0666) : -1;

	if (fd < 0 && errno == ENOENT && access(dir->path, F_OK) == 0)
		return tc_error_new(TC_EFORMAT, "%s: it is not the spool of a recording",
				    dir->path);
	if (fd < 0)
		return tc_error_errno(errno, "%s", dir->path);
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		struct tc_error *err =
			tc_error_new(TC_EFAILED, "%s: its recording is still running", dir->path);

		err->errnum = err->code == TC_ENOMEM ? 0 : EWOULDBLOCK;
		return err;
	}
	dir->journal = tc_take_fd(&fd);
	return NULL;
}

static bool has_pages(const struct tc_spool_dir *dir)
{
	DIR *entries = opendir(dir->path);
	struct dirent *entry = NULL;

	if (!entries)
		return false;
	while ((entry = readdir(entries)) && !is_pages(entry))
		continue;
	closedir(entries);
	return entry;
}

/* TC_EUNSUPPORTED if the recording died before it had saved its metadata. */
static struct tc_error *open_journal(struct tc_spool_dir *dir, const char *path)
{
	size_t length = strlen(path);
	TC_AUTO_BUF text = { 0 };
	bool ready = false;

	while (length > 1 && path[length - 1] == '/')
		length--;
	*dir = (struct tc_spool_dir){ .path = strndup(path, length), .journal = -1 };
	TC_TRY_ALLOC(dir->path);
	TC_TRY(lock_journal(dir, O_RDONLY));
	TC_TRY(tc_read_rest(dir->journal, &text, path));
	/* After a loss of power, it may have its size but not its bytes. */
	if (text.len && !text.data[0])
		text.len = 0;
	if (memcmp(text.data, MAGIC, TC_MIN(text.len, MAGIC_SIZE)) != 0)
		return tc_error_new(TC_EFORMAT, "%s: it is not the spool of a recording", path);
	if (text.len > MAGIC_SIZE)
		TC_TRY(tc_error_wrap(replay(dir, text.data + MAGIC_SIZE, text.len - MAGIC_SIZE,
					    &ready),
				     "%s/journal", path));
	/* Pages come only after the metadata, so they show that some of it is lost. */
	if (!ready && has_pages(dir))
		return tc_error_new(TC_ECORRUPT, "%s/journal: it is cut short or damaged", path);
	if (!ready)
		return tc_error_new(TC_EUNSUPPORTED, "%s: the recording ended before it began",
				    path);
	return NULL;
}

struct tc_error *tc_spool_dir_open(struct tc_spool_dir *dir, const char *path)
{
	TC_TRY(open_journal(dir, path));
	dir->abandoned = true;
	return load_parts(dir);
}

struct tc_error *tc_spool_find_abandoned(const char *dir, struct tc_strings *folders)
{
	struct dirent **entries;
	int count = scandir(dir, &entries, NULL, versionsort);
	bool ok = true;

	if (count < 0)
		return tc_error_errno(errno, "%s", dir);
	for (int i = 0; i < count; free(entries[i++])) {
		const char *name = entries[i]->d_name;
		TC_AUTO_FREE char *path = NULL;
		TC_AUTO(tc_error) *err = NULL;
		struct tc_spool_dir spool;

		if (fnmatch("*.spool", name, 0) && fnmatch("*.spool.[0-9]*", name, 0))
			continue;
		path = tc_streq(dir, ".") ? strdup(name) : tc_format("%s/%s", dir, name);
		ok = ok && path;
		if (!ok)
			continue;
		err = open_journal(&spool, path);
		/* A damaged one is listed, so that the attempt to recover it says what is wrong. */
		if (!err || err->code == TC_ECORRUPT)
			ok = tc_strings_add(folders, path);
		tc_spool_dir_close(&spool);
	}
	free(entries);
	return ok ? NULL : tc_error_nomem();
}

struct tc_error *tc_spool_intended_output(const char *folder, char **output)
{
	struct tc_spool_dir dir;
	struct tc_error *err = open_journal(&dir, folder);

	*output = err ? NULL : TC_TAKE(dir.output);
	tc_spool_dir_close(&dir);
	return err;
}

static char *absolute(const char *path)
{
	TC_AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);

	if (!here)
		return strdup(path);
	return tc_format("%s/%s", here, path);
}

static struct tc_error *move_aside(const char *path, const struct tc_context *ctx)
{
	for (unsigned int n = 1;; n++) {
		TC_AUTO_FREE char *aside = tc_format("%s.%u", path, n);
		struct stat taken;

		TC_TRY_ALLOC(aside);
		if (lstat(aside, &taken) == 0)
			continue;
		if (rename(path, aside) < 0)
			return tc_error_errno(errno, "%s: cannot move it aside", path);
		tc_log(ctx, TC_LOG_WARNING,
		       "an earlier recording did not finish: its data is in %s, from which "
		       "`trace-cmd restore` makes a trace",
		       aside);
		return NULL;
	}
}

/* Frees the name if a dead recording has it. `exclusive` refuses to go on beside a live one. */
static struct tc_error *clear_the_way(const char *path, const struct tc_spool_options *options,
				      bool exclusive)
{
	__attribute__((cleanup(tc_spool_dir_close))) struct tc_spool_dir old;
	TC_AUTO(tc_error) *err = open_journal(&old, path);

	if (!err || err->code == TC_ECORRUPT)
		return move_aside(path, options->ctx);
	if (err->code == TC_EUNSUPPORTED)
		tc_spool_dir_remove(&old);
	if (err->errnum == EWOULDBLOCK && exclusive)
		return tc_error_new(TC_EFAILED, "%s: another recording is making this file",
				    options->output);
	return NULL;
}

static struct tc_error *make_folder(struct tc_spool_dir *dir,
				    const struct tc_spool_options *options, const char *parent)
{
	TC_AUTO_FREE char *wanted =
		parent ? tc_format("%s/%s.spool", parent, basename(options->output)) :
			 tc_format("%s.spool", options->output);
	TC_AUTO_FREE char *full = wanted ? absolute(wanted) : NULL;

	TC_TRY_ALLOC(full);
	TC_TRY(clear_the_way(wanted, options, !parent));
	for (unsigned int n = 0;; n++) {
		free(dir->path);
		dir->path = n ? tc_format("%s.%u", full, n) : strdup(full);
		TC_TRY_ALLOC(dir->path);
		if (mkdir(dir->path, 0777) == 0)
			break;
		if (errno != EEXIST)
			return tc_error_errno(errno, "%s: cannot create",
					      parent ? wanted : options->output);
	}
	return NULL;
}

static void put_setup(struct tc_buf *out, const struct tc_spool_options *options,
		      const struct tc_meta *meta, const char *output)
{
	TC_AUTO_BUF data = { 0 };

	tc_buf_number(&data, 1, meta->layout.big_endian, false);
	tc_buf_number(&data, 1, meta->layout.old_records, false);
	tc_buf_number(&data, 1, meta->layout.long_size, false);
	tc_buf_number(&data, 1, meta->user_long_size, false);
	tc_buf_number(&data, 4, meta->nr_cpus, TC_SPOOL_SWAP);
	tc_buf_number(&data, 1, options->format.version, false);
	tc_buf_number(&data, 1, options->format.codec, false);
	tc_buf_number(&data, 8, options->max_cpu_bytes, TC_SPOOL_SWAP);
	tc_buf_add(&data, output, strlen(output) + 1);
	put_entry(out, TC_SPOOL_SETUP, 0, NULL, (struct tc_blob){ data.data, data.len });
	out->failed |= data.failed;
}

static void put_meta(struct tc_buf *out, const struct tc_meta *meta)
{
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const struct tc_buffer *buffer = &meta->buffers[i];
		TC_AUTO_BUF data = { 0 };

		tc_buf_number(&data, 4, buffer->page_size, TC_SPOOL_SWAP);
		tc_buf_number(&data, 4, buffer->nr_cpus, TC_SPOOL_SWAP);
		tc_buf_add(&data, buffer->name, strlen(buffer->name) + 1);
		tc_buf_add(&data, buffer->clock, strlen(buffer->clock) + 1);
		put_entry(out, TC_SPOOL_BUFFER, 0, NULL, (struct tc_blob){ data.data, data.len });
		out->failed |= data.failed;
		if (buffer->is_latency)
			put_entry(out, TC_SPOOL_LATENCY, i, NULL, buffer->latency_text);
	}
	for (size_t i = 0; i < meta->nr_formats; i++)
		put_entry(out, TC_SPOOL_FORMAT, 0, meta->formats[i].system, meta->formats[i].text);
	for (size_t i = 0; i < meta->nr_options; i++)
		put_entry(out, TC_SPOOL_OPTION, meta->options[i].id, NULL,
			  meta->options[i].payload);
}

static struct tc_error *fill_folder(struct tc_spool_dir *dir,
				    const struct tc_spool_options *options,
				    const struct tc_meta *meta, bool beside)
{
	TC_AUTO_FREE char *output = beside || tc_streq(options->output, "-") ?
					    strdup(basename(options->output)) :
					    absolute(options->output);
	TC_AUTO_BUF entries = { 0 };

	TC_TRY_ALLOC(output);
	TC_TRY(lock_journal(dir, O_WRONLY | O_CREAT | O_EXCL));
	TC_TRY(tc_write_all(dir->journal, MAGIC, MAGIC_SIZE, dir->path));
	put_setup(&entries, options, meta, output);
	put_meta(&entries, meta);
	TC_TRY(commit_entries(dir, &entries));
	for (int part = 0; part < TC_NR_PARTS; part++) {
		if (meta->parts[part].size)
			TC_TRY(tc_spool_dir_set_part(dir, part, meta->parts[part], false));
	}
	return tc_spool_dir_add(dir, TC_SPOOL_READY, 0, NULL, (struct tc_blob){ 0 });
}

struct tc_error *tc_spool_dir_create(struct tc_spool_dir *dir,
				     const struct tc_spool_options *options,
				     const struct tc_meta *meta)
{
	const char *parent = options->temp_dir ?: tc_scratch_folder(options->output);
	struct tc_error *err;

	*dir = (struct tc_spool_dir){ .journal = -1 };
	err = make_folder(dir, options, parent);
	TC_TRY(options->temp_dir ? err : tc_scratch_hint(options->output, err));
	err = fill_folder(dir, options, meta, !parent);
	if (err) {
		tc_spool_dir_remove(dir);
		rmdir(dir->path);
	}
	return err;
}
