/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/collector.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "symbols/perf-map.h"
#include "symbols/running.h"
#include "symbols/spaces.h"
#include "symbols/user.h"

#define DELETED " (deleted)"

struct file {
	struct tc_code_record record; /* which owns its text */
	struct tc_binary *binary;
	bool tried; /* to open it */
	struct tc_error *trouble; /* to be told if it is ever used */
	const char *jit_root; /* where a perf map is found */
	char *jit_path;
	struct tc_range_names jit;
	struct tc_map used, named; /* offsets, and those of functions */
	uint64_t *pending; /* offsets that have yet to be named */
	size_t nr_pending;
};

struct tc_collector {
	struct tc_collector_options options;
	struct tc_spaces spaces;
	struct tc_map files; /* by their number */
	struct tc_map by_note; /* by what a note says of them */
	struct tc_held_folders folders;
	size_t room; /* for more binaries that are held open in case they are used */
	struct tc_buf mappings;
};

struct tc_error *tc_collector_new(const struct tc_collector_options *options,
				  struct tc_collector **out)
{
	struct tc_collector *collector = calloc(1, sizeof(*collector));
	struct rlimit limit = { 0 };

	TC_TRY_ALLOC(collector);
	collector->options = *options;
	getrlimit(RLIMIT_NOFILE, &limit);
	collector->room = TC_MIN(limit.rlim_cur / 4, 16384);
	*out = collector;
	return NULL;
}

static void free_file(void *value)
{
	struct file *file = value;

	tc_binary_close(file->binary);
	tc_error_free(file->trouble);
	tc_range_names_free(&file->jit);
	tc_map_free(&file->used, NULL);
	tc_map_free(&file->named, NULL);
	free((char *)file->record.text);
	free(file->jit_path);
	free(file->pending);
	free(file);
}

TC_DEFINE_AUTO(file, free_file)

void tc_collector_free(struct tc_collector *collector)
{
	if (!collector)
		return;
	tc_spaces_free(&collector->spaces);
	tc_map_free(&collector->files, free_file);
	tc_map_free(&collector->by_note, NULL);
	tc_held_folders_free(&collector->folders);
	tc_buf_free(&collector->mappings);
	free(collector);
}

static struct tc_error *note_record(struct tc_collector *collector, struct tc_code_record record)
{
	tc_code_encode(&record, collector->options.swap, &collector->mappings);
	TC_TRY(tc_buf_error(&collector->mappings));
	return record.kind == TC_CODE_FILE ? NULL : tc_spaces_apply(&collector->spaces, &record);
}

static uint64_t identify(const char *path, const struct tc_build_id *id, uint64_t inode)
{
	uint64_t parts[] = { tc_hash_bytes(path, strlen(path)),
			     id->size ? tc_hash_bytes(id->bytes, id->size) : inode };

	return tc_hash_bytes(parts, sizeof(parts));
}

static bool is_anonymous(const char *path)
{
	return !*path || tc_starts_with(path, "//anon") || tc_starts_with(path, "[anon") ||
	       tc_starts_with(path, "/dev/zero") || tc_starts_with(path, "/anon_hugepage") ||
	       tc_starts_with(path, "/SYSV") || tc_streq(path, "[heap]") ||
	       tc_starts_with(path, "[stack");
}

static struct tc_error *describe_jit(struct tc_collector *collector, int32_t pid, struct file *file)
{
	bool live = collector->options.live;

	file->record.flags = TC_CODE_JIT;
	file->record.text = tc_format("/tmp/perf-%d.map", pid);
	file->jit_root = live ? tc_running_tmp(&collector->folders, pid, &pid) :
				collector->options.symfs;
	file->jit_path = tc_format("%s/perf-%d.map", live ? "" : "/tmp", pid);
	TC_TRY_ALLOC(file->record.text && file->jit_path);
	return NULL;
}

static struct tc_error *describe_binary(struct tc_collector *collector,
					const struct tc_mapping_note *note, struct file *file)
{
	size_t length = strlen(note->path);
	bool deleted = length > strlen(DELETED) &&
		       tc_streq(note->path + length - strlen(DELETED), DELETED);
	struct tc_code_record *record = &file->record;

	record->text = strndup(note->path, deleted ? length - strlen(DELETED) : length);
	TC_TRY_ALLOC(record->text);
	record->build_id = note->build_id;
	record->flags = deleted ? TC_CODE_GONE : 0;
	if (!collector->options.live || (*note->path != '/' && !tc_streq(note->path, "[vdso]")))
		return NULL;
	file->tried = true;
	file->trouble = tc_running_binary(&collector->folders, note, record->text, &file->binary);
	if (file->binary) {
		record->flags |= TC_CODE_READ;
		record->build_id = *tc_binary_build_id(file->binary);
	} else if (file->trouble && file->trouble->code == TC_EFAILED) {
		record->flags |= TC_CODE_GONE;
	}
	return NULL;
}

/* Takes `*made` over if no file is the same. */
static struct tc_error *keep_file(struct tc_collector *collector, struct file **made,
				  struct file **out)
{
	struct file *file = tc_map_get(&collector->files, (*made)->record.file);

	if (!file) {
		TC_TRY_ALLOC(tc_map_put(&collector->files, (*made)->record.file, *made));
		file = TC_TAKE(*made);
		TC_TRY(note_record(collector, file->record));
		if (file->binary && collector->room) {
			collector->room--;
		} else if (file->binary) {
			tc_binary_close(TC_TAKE(file->binary));
			file->tried = false;
		}
	} else if (file->tried && !file->binary && (*made)->binary) {
		file->binary = TC_TAKE((*made)->binary);
		tc_error_free(TC_TAKE(file->trouble));
	}
	*out = file;
	return NULL;
}

static struct tc_error *find_file(struct tc_collector *collector,
				  const struct tc_mapping_note *note, struct file **out)
{
	bool anonymous = is_anonymous(note->path);
	uint64_t key = anonymous ? identify("", &(struct tc_build_id){ 0 }, (uint32_t)note->pid) :
				   identify(note->path, &note->build_id, note->inode);
	struct file *known = tc_map_get(&collector->by_note, key);
	TC_AUTO(file) *made = NULL;

	*out = known;
	/* A path and an inode can come again in another container, or after the file is rewritten.
	 */
	if (known &&
	    (anonymous || !collector->options.live || (note->build_id.size && !known->trouble)))
		return NULL;
	made = calloc(1, sizeof(*made));
	TC_TRY_ALLOC(made);
	TC_TRY(anonymous ? describe_jit(collector, note->pid, made) :
			   describe_binary(collector, note, made));
	if (known && !made->binary)
		return NULL;
	made->record.kind = TC_CODE_FILE;
	made->record.file = identify(made->record.text, &made->record.build_id, note->inode);
	TC_TRY(keep_file(collector, &made, out));
	TC_TRY_ALLOC(tc_map_put(&collector->by_note, key, *out));
	return NULL;
}

struct tc_error *tc_collector_map(struct tc_collector *collector,
				  const struct tc_mapping_note *note)
{
	struct file *file = NULL;

	TC_TRY(find_file(collector, note, &file));
	return note_record(collector,
			   (struct tc_code_record){ TC_CODE_MAP, .ts = note->ts, .pid = note->pid,
						    .file = file->record.file, .start = note->start,
						    .size = note->size,
						    .offset = file->jit_path ? note->start :
									       note->offset });
}

struct tc_error *tc_collector_fork(struct tc_collector *collector, uint64_t ts, int32_t pid,
				   int32_t tid, int32_t parent)
{
	return note_record(collector, (struct tc_code_record){ TC_CODE_FORK, .ts = ts, .pid = pid,
							       .tid = tid, .parent = parent });
}

struct tc_error *tc_collector_exec(struct tc_collector *collector, uint64_t ts, int32_t pid)
{
	return note_record(collector,
			   (struct tc_code_record){ TC_CODE_EXEC, .ts = ts, .pid = pid });
}

struct tc_error *tc_collector_exit(struct tc_collector *collector, uint64_t ts, int32_t tid)
{
	return note_record(collector,
			   (struct tc_code_record){ TC_CODE_EXIT, .ts = ts, .tid = tid });
}

static struct file *file_at(struct tc_collector *collector, uint64_t ts, int32_t tid,
			    uint64_t address, uint64_t *offset)
{
	uint64_t id;

	return tc_spaces_find(&collector->spaces, tid, ts, address, &id, offset) ?
		       tc_map_get(&collector->files, id) :
		       NULL;
}

struct tc_error *tc_collector_use(struct tc_collector *collector, uint64_t ts, int32_t tid,
				  uint64_t address, bool is_return)
{
	uint64_t offset, *slot;
	struct file *file = file_at(collector, ts, tid, address - is_return, &offset);

	if (!file || tc_map_get(&file->used, offset))
		return NULL;
	TC_TRY_ALLOC(tc_map_put(&file->used, offset, file));
	slot = TC_PUSH(file->pending, file->nr_pending);
	TC_TRY_ALLOC(slot);
	*slot = offset;
	return NULL;
}

static struct tc_binary *binary_of(struct tc_collector *collector, struct file *file)
{
	const struct tc_code_record *record = &file->record;
	bool checked = record->build_id.size || record->flags & TC_CODE_READ;

	if (file->jit_path || *record->text != '/')
		return file->binary;
	if (!file->tried && record->flags & TC_CODE_GONE && !record->build_id.size)
		file->trouble = tc_error_new(TC_EFAILED, "%s: it was deleted", record->text);
	else if (!file->tried)
		file->trouble = tc_binary_open_build(collector->options.symfs, record->text,
						     checked ? &record->build_id : NULL,
						     &file->binary);
	file->tried = true;
	if (file->trouble) {
		tc_log(collector->options.ctx, TC_LOG_WARNING, "no names from %s",
		       file->trouble->text);
		tc_error_free(TC_TAKE(file->trouble));
	}
	return file->binary;
}

struct tc_binary *tc_collector_binary(struct tc_collector *collector, uint64_t ts, int32_t tid,
				      uint64_t address, uint64_t *offset)
{
	struct file *file = file_at(collector, ts, tid, address, offset);

	return file ? binary_of(collector, file) : NULL;
}

static void put_name(const struct tc_collector *collector, const struct file *file, uint64_t offset,
		     uint64_t size, const char *name, struct tc_buf *out)
{
	tc_code_encode(&(struct tc_code_record){ TC_CODE_NAME, .file = file->record.file,
						 .offset = offset, .size = size, .text = name },
		       collector->options.swap, out);
}

/*
 * The map may be written late, so what it lacks waits for the next time. Its ranges overlap as
 * memory is used again, so each name is for one address.
 */
static void name_jit(struct tc_collector *collector, struct file *file, struct tc_buf *out)
{
	size_t left = 0;

	tc_error_free(tc_perf_map_read(file->jit_root, file->jit_path, &file->jit));
	for (size_t i = 0; i < file->nr_pending; i++) {
		uint64_t start;
		const char *name = tc_range_names_find(&file->jit, file->pending[i], &start);

		if (name)
			put_name(collector, file, file->pending[i], 1, name, out);
		else
			file->pending[left++] = file->pending[i];
	}
	file->nr_pending = left;
}

static struct tc_error *name_binary(struct tc_collector *collector, struct file *file,
				    struct tc_buf *out)
{
	struct tc_binary *binary = binary_of(collector, file);
	size_t count = 0;
	const struct tc_binary_symbol *all = binary ? tc_binary_symbols(binary, &count) : NULL;

	for (size_t i = 0; all && i < file->nr_pending; i++) {
		const struct tc_binary_symbol *symbol, *next;
		uint64_t offset = file->pending[i], address, size;

		if (!tc_binary_address(binary, offset, &address) ||
		    !(symbol = tc_binary_symbol_at(binary, address)))
			continue;
		for (next = symbol; next < all + count && next->address == symbol->address;)
			next++;
		/* So that no names overlap, one ends where a function within it begins. */
		size = next < all + count ? TC_MIN(symbol->size, next->address - symbol->address) :
					    symbol->size;
		if (address - symbol->address < size)
			offset -= address - symbol->address;
		else
			size = 1;
		if (tc_map_get(&file->named, offset))
			continue;
		TC_TRY_ALLOC(tc_map_put(&file->named, offset, file));
		put_name(collector, file, offset, size, symbol->name, out);
	}
	file->nr_pending = 0;
	return NULL;
}

struct tc_error *tc_collector_flush(struct tc_collector *collector, struct tc_buf *mappings,
				    struct tc_buf *names)
{
	tc_map_for_each (entry, &collector->files) {
		struct file *file = entry->value;

		if (file->nr_pending && file->jit_path)
			name_jit(collector, file, names);
		else if (file->nr_pending)
			TC_TRY(name_binary(collector, file, names));
		if (!file->nr_pending)
			free(TC_TAKE(file->pending));
	}
	tc_buf_add(mappings, collector->mappings.data, collector->mappings.len);
	tc_buf_free(&collector->mappings);
	TC_TRY(tc_buf_error(mappings));
	return tc_buf_error(names);
}
