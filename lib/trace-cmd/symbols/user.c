/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/user.h"

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/demangle.h"
#include "symbols/perf-map.h"
#include "symbols/spaces.h"

#define MAX_INLINED 64

struct file {
	const char *path; /* NULL until its record is met */
	uint32_t flags;
	struct tc_build_id build_id;
	struct tc_range_names carried;
	/* The rest is under the lock. */
	bool opened;
	struct tc_binary *binary;
	struct tc_range_names jit;
	struct tc_map lines; /* by address, of struct lines */
};

struct lines {
	size_t count;
	struct tc_source_line items[];
};

struct tc_user_names {
	const struct tc_context *ctx;
	const char *trace, *symfs;
	bool swap, lines, has_tables;
	struct table {
		struct tc_blob payload;
		bool is_procmaps;
	} * tables;
	size_t nr_tables;
	atomic_bool loaded;
	struct tc_spaces spaces;
	struct tc_map files;
	pthread_mutex_t lock;
	struct tc_intern texts;
	struct tc_map demangled; /* by the address of the mangled name */
	bool warned_unchecked;
};

struct tc_error *tc_user_names_new(const struct tc_context *ctx, const char *trace, bool swap,
				   struct tc_user_names **out)
{
	struct tc_user_names *names = malloc(sizeof(*names));

	TC_TRY_ALLOC(names);
	*names = (struct tc_user_names){
		.ctx = ctx,
		.trace = trace,
		.symfs = ctx ? ctx->symfs : NULL,
		.swap = swap,
		.lines = ctx && ctx->lines,
	};
	pthread_mutex_init(&names->lock, NULL);
	*out = names;
	return NULL;
}

static void free_file(void *value)
{
	struct file *file = value;

	tc_range_names_free(&file->carried);
	tc_range_names_free(&file->jit);
	tc_map_free(&file->lines, free);
	tc_binary_close(file->binary);
	free(file);
}

void tc_user_names_free(struct tc_user_names *names)
{
	if (!names)
		return;
	tc_spaces_free(&names->spaces);
	tc_map_free(&names->files, free_file);
	tc_map_free(&names->demangled, NULL);
	tc_intern_free(&names->texts);
	pthread_mutex_destroy(&names->lock);
	free(names->tables);
	free(names);
}

struct tc_error *tc_user_names_add(struct tc_user_names *names, struct tc_blob payload,
				   bool is_procmaps)
{
	struct table *table = TC_PUSH(names->tables, names->nr_tables);

	TC_TRY_ALLOC(table);
	*table = (struct table){ payload, is_procmaps };
	names->has_tables |= !is_procmaps;
	return NULL;
}

bool tc_user_names_have_lines(const struct tc_user_names *names)
{
	return names && names->lines;
}

static struct tc_error *take_record(void *context, const struct tc_code_record *record)
{
	struct tc_user_names *names = context;
	struct file *file;

	if (record->kind != TC_CODE_FILE && record->kind != TC_CODE_NAME)
		return tc_spaces_apply(&names->spaces, record);
	file = tc_map_get(&names->files, record->file);
	if (!file) {
		TC_AUTO_FREE struct file *made = calloc(1, sizeof(*made));

		TC_TRY_ALLOC(made && tc_map_put(&names->files, record->file, made));
		file = TC_TAKE(made);
	}
	if (record->kind == TC_CODE_NAME) {
		TC_TRY_ALLOC(!*record->text || tc_range_names_add(&file->carried, record->offset,
								  record->size, record->text));
		return NULL;
	}
	file->flags = record->flags;
	file->build_id = record->build_id;
	file->path = tc_intern(&names->texts, record->text, strlen(record->text));
	TC_TRY_ALLOC(file->path);
	return NULL;
}

static struct tc_error *load_table(struct tc_user_names *names, const struct table *table)
{
	struct tc_cursor c = { table->payload.data, table->payload.size, .swap = names->swap };
	struct tc_code_record record;

	if (table->is_procmaps)
		return names->has_tables ?
			       NULL :
			       tc_code_from_procmaps(table->payload.data, take_record, names);
	while (tc_code_decode(&c, &record))
		TC_TRY(take_record(names, &record));
	return c.err;
}

static void load(struct tc_user_names *names)
{
	TC_AUTO(tc_error) *err = NULL;

	for (size_t i = 0; i < names->nr_tables; i++)
		err = tc_error_first(err, load_table(names, &names->tables[i]));
	err = tc_error_first(err, tc_spaces_finish(&names->spaces));
	tc_map_for_each (entry, &names->files) {
		if (!tc_ranges_finish(&((struct file *)entry->value)->carried.ranges))
			err = tc_error_first(err, tc_error_nomem());
	}
	if (err)
		tc_log(names->ctx, TC_LOG_WARNING,
		       "%s: user frames may be unnamed or misnamed, as a table is damaged: %s",
		       names->trace, err->text);
}

static void load_once(struct tc_user_names *names)
{
	if (TC_UNLIKELY(!atomic_load_explicit(&names->loaded, memory_order_acquire))) {
		pthread_mutex_lock(&names->lock);
		if (!names->loaded)
			load(names);
		names->loaded = true;
		pthread_mutex_unlock(&names->lock);
	}
}

struct tc_space_view tc_user_names_view(struct tc_user_names *names, int32_t tid, uint64_t ts)
{
	if (!names)
		return (struct tc_space_view){ 0 };
	load_once(names);
	return tc_spaces_view(&names->spaces, tid, ts);
}

int32_t tc_user_names_process(struct tc_user_names *names, int32_t tid, uint64_t ts)
{
	if (!names)
		return 0;
	load_once(names);
	return tc_spaces_process(&names->spaces, tid, ts);
}

struct tc_error *tc_binary_open_build(const char *root, const char *path,
				      const struct tc_build_id *id, struct tc_binary **out)
{
	TC_AUTO(tc_binary) *binary = NULL;

	TC_TRY(tc_binary_open(root, path, &binary));
	if (id && !tc_build_id_equal(id, tc_binary_build_id(binary)))
		return tc_error_new(
			TC_EFAILED,
			"%s%s: another build: its build id is %s, and the trace's is %s",
			root ? root : "", path, tc_build_id_text(tc_binary_build_id(binary)).text,
			tc_build_id_text(id).text);
	*out = TC_TAKE(binary);
	return NULL;
}

static struct tc_error *open_binary(struct tc_user_names *names, struct file *file)
{
	bool checked = file->build_id.size || file->flags & TC_CODE_READ;
	const struct tc_build_id *id = checked ? &file->build_id : NULL;
	struct tc_error *err;

	if (file->flags & TC_CODE_GONE && !file->build_id.size)
		return tc_error_new(TC_EFAILED, "%s: it was replaced while it ran", file->path);
	err = tc_binary_open_build(names->symfs, file->path, id, &file->binary);
	/* With a build id to go by, a flat folder of binaries will do. */
	if (err && names->symfs && file->build_id.size)
		tc_error_free(tc_binary_open_build(names->symfs, strrchr(file->path, '/'), id,
						   &file->binary));
	if (!file->binary)
		return err;
	tc_error_free(err);
	if (!file->build_id.size && !names->warned_unchecked) {
		names->warned_unchecked = true;
		tc_log(names->ctx, TC_LOG_WARNING,
		       "%s: names are taken from binaries for which it has no build id, and are "
		       "wrong if those have changed since",
		       names->trace);
	}
	return NULL;
}

static void open_file(struct tc_user_names *names, struct file *file)
{
	TC_AUTO(tc_error) *err = NULL;
	bool is_jit = file->flags & TC_CODE_JIT;

	file->opened = true;
	if (*file->path != '/')
		return;
	err = is_jit ? tc_perf_map_read(names->symfs, file->path, &file->jit) :
		       open_binary(names, file);
	if (file->binary && names->lines && !tc_binary_dwarf(file->binary))
		tc_log(names->ctx, TC_LOG_WARNING,
		       "%s: no lines, as neither it nor a debug file has usable DWARF", file->path);
	/* Where the writer has looked for names already, the file's absence is no loss. */
	if (!err ||
	    ((err->code == TC_ESYSTEM || err->code == TC_EUNSUPPORTED) &&
	     (is_jit || ((file->carried.count || file->flags & TC_CODE_READ) && !names->lines))))
		return;
	tc_log(names->ctx, TC_LOG_WARNING, "no %s from %s%s",
	       names->lines && file->carried.count ? "lines" : "names", err->text,
	       names->symfs || is_jit ? "" : "; --symfs gives a folder with the traced binaries");
}

static const char *demangle(struct tc_user_names *names, const char *name)
{
	const char *known = tc_map_get(&names->demangled, (uintptr_t)name);
	TC_AUTO_BUF text = { 0 };

	if (known)
		return known;
	tc_demangle(&text, name, false);
	known = text.failed || !text.len ? NULL : tc_intern(&names->texts, text.data, text.len);
	return known && tc_map_put(&names->demangled, (uintptr_t)name, (void *)known) ? known :
											name;
}

static void find_lines(struct tc_user_names *names, struct file *file, uint64_t address,
		       struct tc_user_place *out)
{
	struct lines *lines = tc_map_get(&file->lines, address);

	if (!lines) {
		struct tc_source_line found[MAX_INLINED];
		size_t count = tc_binary_lines(file->binary, address, found, MAX_INLINED);

		lines = malloc(sizeof(*lines) + count * sizeof(*found));
		if (!lines || !tc_map_put(&file->lines, address, lines)) {
			free(lines);
			return;
		}
		lines->count = count;
		for (size_t i = 0; i < count; i++) {
			const char *name = found[i].function;

			lines->items[i] = found[i];
			lines->items[i].function = i + 1 == count && out->function ? out->function :
						   name ? demangle(names, name) :
							  "?";
		}
	}
	out->lines = lines->items;
	out->nr_lines = lines->count;
}

/* Under the lock. `offset` is one before a return address. */
static void name_place(struct tc_user_names *names, struct file *file, uint64_t offset,
		       struct tc_user_place *out)
{
	uint64_t start = 0, address = 0;
	const char *name = tc_range_names_find(&file->carried, offset, &start);
	const struct tc_binary_symbol *symbol;
	bool in_binary = false;

	if (!file->opened && (!name || (names->lines && !(file->flags & TC_CODE_JIT))))
		open_file(names, file);
	if (file->binary && file->flags & TC_CODE_FROM_BASE) {
		address = tc_binary_base(file->binary) + offset;
		in_binary = true;
	} else if (file->binary) {
		in_binary = tc_binary_address(file->binary, offset, &address);
	}
	if (!name)
		name = tc_range_names_find(&file->jit, offset, &start);
	if (!name && in_binary && (symbol = tc_binary_symbol_at(file->binary, address))) {
		name = symbol->name;
		start = offset - (address - symbol->address);
	}
	if (name) {
		out->function = demangle(names, name);
		out->function_offset = out->offset - start;
	}
	if (in_binary && names->lines)
		find_lines(names, file, address, out);
}

bool tc_user_names_find(struct tc_user_names *names, int32_t tid, uint64_t ts, uint64_t address,
			bool is_return, struct tc_user_place *out)
{
	uint64_t id, offset;
	struct file *file;

	if (!names)
		return false;
	load_once(names);
	/* A call may be the last instruction of its function, and of its mapping. */
	if (!tc_spaces_find(&names->spaces, tid, ts, address - is_return, &id, &offset))
		return false;
	file = tc_map_get(&names->files, id);
	if (!file || !file->path)
		return false;
	*out = (struct tc_user_place){
		.binary = file->flags & TC_CODE_JIT ? NULL : file->path,
		.build_id = &file->build_id,
		.offset = offset + is_return,
	};
	pthread_mutex_lock(&names->lock);
	name_place(names, file, offset, out);
	pthread_mutex_unlock(&names->lock);
	return out->binary || out->function;
}
