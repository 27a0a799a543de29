/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/schema.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "schema/format.h"
#include "schema/relocation.h"
#include "schema/tables.h"

/* A record has 16 bits for its id. */
#define NR_IDS 65536U

enum slot_state { SLOT_UNPARSED, SLOT_PARSED, SLOT_BROKEN };

struct slot {
	atomic_int state;
	struct tc_event event;
	struct tc_error *error;
};

/* What a schema and its relocations have in common. */
struct shared {
	struct tc_schema_source source;
	struct slot *slots;
	size_t nr_slots;
	uint32_t *slot_by_id; /* the index, plus one */
	char *block_format;
	pthread_mutex_t event_lock, text_lock, part_locks[TC_NR_PARTS];
	atomic_bool parsed[TC_NR_PARTS];
	struct tc_symbols symbols;
	struct tc_text_table printks, tasks;
	struct tc_intern texts;
	tc_task_finder *find_task;
	void *find_task_user;
};

struct tc_schema {
	struct shared *shared;
	struct tc_relocation relocation;
	struct tc_schema *next; /* the first schema owns the others, and what they share */
};

static struct tc_error *add_slot(struct shared *shared, const char *system, struct tc_blob text)
{
	struct tc_event *event = &shared->slots[shared->nr_slots].event;
	struct tc_scan rest = tc_scan_of(text), name = { rest.at, rest.at };
	bool has_id = tc_format_scan_head(&rest, &name, &event->id);

	event->index = shared->nr_slots++;
	event->system = system;
	event->text = text;
	event->name = strndup(name.at, tc_scan_left(name));
	TC_TRY_ALLOC(event->name);
	if (has_id && event->id < NR_IDS && !shared->slot_by_id[event->id])
		shared->slot_by_id[event->id] = event->index + 1;
	return NULL;
}

static struct slot *find_slot(struct shared *shared, const char *system, const char *name,
			      size_t from)
{
	for (size_t i = from; i < shared->nr_slots; i++) {
		const struct tc_event *event = &shared->slots[i].event;

		if (tc_streq(event->name, name) && (!system || tc_streq(event->system, system)))
			return &shared->slots[i];
	}
	return NULL;
}

unsigned int tc_kernel_release(const char *uname)
{
	struct tc_scan text = tc_scan_of((struct tc_blob){ uname, uname ? strlen(uname) : 0 });
	uint64_t major, minor;

	tc_scan_word(&text);
	tc_scan_word(&text);
	if (!tc_scan_number(&text, 10, &major) || !tc_scan_accept(&text, ".") ||
	    !tc_scan_number(&text, 10, &minor))
		return 0;
	return TC_RELEASE(major, minor);
}

/* `wide` is for struct blk_io_trace2, whose action has 64 bits. */
static char *block_format(uint32_t id, bool wide)
{
	return tc_format(
		"name: blktrace\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:u64 sector;\toffset:16;\tsize:8;\tsigned:0;\n"
		"\tfield:int bytes;\toffset:24;\tsize:4;\tsigned:1;\n"
		"%s\nprint fmt: \"%%d\", REC->pid\n",
		id,
		wide ? "\tfield:int pid;\toffset:28;\tsize:4;\tsigned:1;\n"
		       "\tfield:u64 action;\toffset:32;\tsize:8;\tsigned:0;\n"
		       "\tfield:int device;\toffset:40;\tsize:4;\tsigned:1;\n"
		       "\tfield:int cpu;\toffset:44;\tsize:4;\tsigned:1;\n"
		       "\tfield:short error;\toffset:48;\tsize:2;\tsigned:1;\n"
		       "\tfield:short pdu_len;\toffset:50;\tsize:2;\tsigned:1;\n"
		       "\tfield:u8 data[];\toffset:64;\tsize:0;\tsigned:0;\n" :
		       "\tfield:int action;\toffset:28;\tsize:4;\tsigned:1;\n"
		       "\tfield:int pid;\toffset:32;\tsize:4;\tsigned:1;\n"
		       "\tfield:int device;\toffset:36;\tsize:4;\tsigned:1;\n"
		       "\tfield:int cpu;\toffset:40;\tsize:4;\tsigned:1;\n"
		       "\tfield:short error;\toffset:44;\tsize:2;\tsigned:1;\n"
		       "\tfield:short pdu_len;\toffset:46;\tsize:2;\tsigned:1;\n"
		       "\tfield:u8 data[];\toffset:48;\tsize:0;\tsigned:0;\n");
}

/* The blk tracer's records have no format file. Their id follows that of another tracer's. */
static struct tc_error *add_block_format(struct shared *shared)
{
	static const char *const predecessors[] = { "power", "kmem_free", "user_stack" };
	const struct slot *before = NULL;
	uint32_t id;

	for (size_t i = 0; i < TC_ARRAY_SIZE(predecessors) && !before; i++)
		before = find_slot(shared, "ftrace", predecessors[i], 0);
	id = before ? before->event.id + 1 : NR_IDS;
	if (id >= NR_IDS || shared->slot_by_id[id])
		return NULL;
	shared->block_format = block_format(id, false);
	TC_TRY_ALLOC(shared->block_format);
	return add_slot(shared, "ftrace",
			(struct tc_blob){ shared->block_format, strlen(shared->block_format) });
}

struct tc_error *tc_schema_new(const struct tc_schema_source *source, struct tc_schema **out)
{
	TC_AUTO(tc_schema) *schema = calloc(1, sizeof(*schema));
	struct shared *shared;

	TC_TRY_ALLOC(schema);
	shared = schema->shared = calloc(1, sizeof(*shared));
	TC_TRY_ALLOC(shared);
	shared->source = *source;
	pthread_mutex_init(&shared->event_lock, NULL);
	pthread_mutex_init(&shared->text_lock, NULL);
	for (int part = 0; part < TC_NR_PARTS; part++)
		pthread_mutex_init(&shared->part_locks[part], NULL);
	shared->nr_slots = 0;
	shared->slots = calloc(source->nr_formats + 1, sizeof(*shared->slots));
	shared->slot_by_id = calloc(NR_IDS, sizeof(*shared->slot_by_id));
	TC_TRY_ALLOC(shared->slots && shared->slot_by_id);
	for (size_t i = 0; i < source->nr_formats; i++)
		TC_TRY(add_slot(shared, source->formats[i].system, source->formats[i].text));
	TC_TRY(add_block_format(shared));
	*out = TC_TAKE(schema);
	return NULL;
}

struct tc_error *tc_schema_set_uname(struct tc_schema *schema, const char *uname)
{
	struct shared *shared = schema->shared;
	struct tc_event *event;
	char *text;

	if (!shared->block_format || tc_kernel_release(uname) < TC_RELEASE(6, 19))
		return NULL;
	event = &shared->slots[shared->nr_slots - 1].event;
	text = block_format(event->id, true);
	TC_TRY_ALLOC(text);
	free(shared->block_format);
	shared->block_format = text;
	event->text = (struct tc_blob){ text, strlen(text) };
	return NULL;
}

struct tc_user_names *tc_schema_user_names(const struct tc_schema *schema)
{
	return schema->shared->source.user_names;
}

static void free_shared(struct shared *shared)
{
	for (size_t i = 0; i < shared->nr_slots; i++) {
		tc_format_release(&shared->slots[i].event);
		free((char *)shared->slots[i].event.name);
		tc_error_free(shared->slots[i].error);
	}
	free(shared->slots);
	free(shared->slot_by_id);
	free(shared->block_format);
	tc_symbols_free(&shared->symbols);
	tc_intern_free(&shared->texts);
	tc_text_table_free(&shared->printks);
	tc_text_table_free(&shared->tasks);
	pthread_mutex_destroy(&shared->event_lock);
	pthread_mutex_destroy(&shared->text_lock);
	for (int part = 0; part < TC_NR_PARTS; part++)
		pthread_mutex_destroy(&shared->part_locks[part]);
	free(shared);
}

void tc_schema_free(struct tc_schema *schema)
{
	if (schema && schema->shared)
		free_shared(schema->shared);
	while (schema) {
		struct tc_schema *next = schema->next;

		tc_relocation_free(&schema->relocation);
		free(schema);
		schema = next;
	}
}

const struct tc_layout *tc_schema_layout(const struct tc_schema *schema)
{
	return &schema->shared->source.layout;
}

static struct tc_blob get_part(const struct tc_schema_source *source, enum tc_part part,
			       struct tc_observer *observer)
{
	return source->part ? source->part(source->context, part, observer) : (struct tc_blob){ 0 };
}

struct tc_blob tc_schema_part(struct tc_schema *schema, enum tc_part part)
{
	return get_part(&schema->shared->source, part, NULL);
}

static void parse_slot(struct shared *shared, struct slot *slot)
{
	pthread_mutex_lock(&shared->event_lock);
	if (slot->state == SLOT_UNPARSED) {
		slot->error = tc_format_parse(&slot->event, &shared->source.layout);
		slot->state = slot->error ? SLOT_BROKEN : SLOT_PARSED;
	}
	pthread_mutex_unlock(&shared->event_lock);
}

size_t tc_schema_nr_events(const struct tc_schema *schema)
{
	return schema->shared->nr_slots;
}

const struct tc_event *tc_schema_event_at(struct tc_schema *schema, size_t index)
{
	struct slot *slot;

	if (index >= schema->shared->nr_slots)
		return NULL;
	slot = &schema->shared->slots[index];
	if (TC_UNLIKELY(slot->state == SLOT_UNPARSED))
		parse_slot(schema->shared, slot);
	return slot->state == SLOT_PARSED ? &slot->event : NULL;
}

const struct tc_event *tc_schema_event(struct tc_schema *schema, uint32_t id)
{
	uint32_t entry = id < NR_IDS ? schema->shared->slot_by_id[id] : 0;

	return entry ? tc_schema_event_at(schema, entry - 1) : NULL;
}

const struct tc_event *tc_schema_find(struct tc_schema *schema, const char *system,
				      const char *name)
{
	const struct slot *slot = find_slot(schema->shared, system, name, 0);

	while (slot && !tc_schema_event_at(schema, slot->event.index))
		slot = find_slot(schema->shared, system, name, slot->event.index + 1);
	return slot ? &slot->event : NULL;
}

void tc_schema_event_names(const struct tc_schema *schema, size_t index, const char **system,
			   const char **name)
{
	*system = schema->shared->slots[index].event.system;
	*name = schema->shared->slots[index].event.name;
}

struct tc_error *tc_schema_event_error(struct tc_schema *schema, size_t index)
{
	const struct tc_error *error;

	if (tc_schema_event_at(schema, index))
		return NULL;
	if (index >= schema->shared->nr_slots)
		return tc_error_new(TC_EFAILED, "there is no such event");
	error = schema->shared->slots[index].error;
	return tc_error_new(error->code, "%s", error->text);
}

static bool parse_symbols(struct shared *shared, bool two_threads)
{
	struct tc_symbol_reader reader;

	tc_symbol_reader_start(&reader, two_threads);
	return tc_symbol_reader_finish(
		&reader, get_part(&shared->source, TC_PART_KALLSYMS, &reader.observer),
		&shared->symbols);
}

static bool parse_part(struct shared *shared, enum tc_part part, bool two_threads)
{
	struct tc_blob text;

	if (part == TC_PART_KALLSYMS)
		return parse_symbols(shared, two_threads);
	text = get_part(&shared->source, part, NULL);
	if (part == TC_PART_PRINTK)
		return tc_text_table_parse_printk(&shared->printks, text);
	return tc_text_table_parse_tasks(&shared->tasks, text);
}

static void load_part(struct shared *shared, enum tc_part part, bool two_threads)
{
	bool ok = true;

	pthread_mutex_lock(&shared->part_locks[part]);
	if (!shared->parsed[part])
		ok = parse_part(shared, part, two_threads);
	shared->parsed[part] = true;
	pthread_mutex_unlock(&shared->part_locks[part]);
	if (!ok)
		tc_log(shared->source.ctx, TC_LOG_WARNING,
		       "out of memory: some addresses and pids are shown without their names");
}

/* The shared state, with the table of `part` filled in. */
static const struct shared *with_part(struct tc_schema *schema, enum tc_part part)
{
	if (TC_UNLIKELY(!schema->shared->parsed[part]))
		load_part(schema->shared, part, false);
	return schema->shared;
}

struct tc_error *tc_schema_relocate(struct tc_schema *schema, struct tc_blob last_boot_info,
				    struct tc_schema **out)
{
	__attribute__((cleanup(tc_relocation_free))) struct tc_relocation relocation = { 0 };
	struct tc_schema *moved;

	*out = schema;
	TC_TRY(tc_relocation_parse(&relocation, last_boot_info,
				   tc_schema_part(schema, TC_PART_MODULES),
				   &with_part(schema, TC_PART_KALLSYMS)->symbols));
	if (!relocation.text_delta && !relocation.data_delta && !relocation.nr_modules)
		return NULL;
	moved = malloc(sizeof(*moved));
	TC_TRY_ALLOC(moved);
	pthread_mutex_lock(&schema->shared->event_lock);
	*moved = (struct tc_schema){ schema->shared, relocation, schema->next };
	schema->next = moved;
	pthread_mutex_unlock(&schema->shared->event_lock);
	relocation.modules = NULL;
	*out = moved;
	return NULL;
}

static uint64_t relocated(const struct tc_schema *schema, uint64_t address, bool is_data)
{
	uint64_t moved = tc_relocation_apply(&schema->relocation, address, is_data);

	/* On a 32-bit kernel the sum wraps sooner. */
	return moved != address && tc_schema_layout(schema)->long_size == 4 ? (uint32_t)moved :
									      moved;
}

bool tc_schema_symbol(struct tc_schema *schema, uint64_t address, struct tc_symbol *out)
{
	uint64_t moved = relocated(schema, address, false);

	if (!address || !tc_symbols_find(&with_part(schema, TC_PART_KALLSYMS)->symbols, moved, out))
		return false;
	out->address += address - moved;
	return true;
}

const char *tc_schema_printk(struct tc_schema *schema, uint64_t address)
{
	return tc_text_table_find(&with_part(schema, TC_PART_PRINTK)->printks,
				  relocated(schema, address, true));
}

void tc_schema_find_tasks_by(struct tc_schema *schema, tc_task_finder *find, void *user)
{
	schema->shared->find_task = find;
	schema->shared->find_task_user = user;
}

const char *tc_schema_task(struct tc_schema *schema, int32_t pid)
{
	if (schema->shared->find_task)
		return schema->shared->find_task(schema->shared->find_task_user, pid);
	return tc_text_table_find(&with_part(schema, TC_PART_CMDLINES)->tasks, pid);
}

const struct tc_text_entry *tc_schema_printks(struct tc_schema *schema, size_t *count)
{
	const struct tc_text_table *table = &with_part(schema, TC_PART_PRINTK)->printks;

	*count = table->count;
	return table->entries;
}

const struct tc_text_entry *tc_schema_tasks(struct tc_schema *schema, size_t *count)
{
	const struct tc_text_table *table = &with_part(schema, TC_PART_CMDLINES)->tasks;

	*count = table->count;
	return table->entries;
}

void tc_schema_load_symbols(struct tc_schema *schema)
{
	load_part(schema->shared, TC_PART_KALLSYMS, true);
}

size_t tc_schema_nr_symbols(struct tc_schema *schema)
{
	return with_part(schema, TC_PART_KALLSYMS)->symbols.count;
}

void tc_schema_symbol_at(struct tc_schema *schema, size_t index, struct tc_symbol *out)
{
	tc_symbols_get(&with_part(schema, TC_PART_KALLSYMS)->symbols, index, out);
}

uint64_t tc_schema_symbol_address(struct tc_schema *schema, const char *name)
{
	return tc_symbols_address(&with_part(schema, TC_PART_KALLSYMS)->symbols, name);
}

const char *tc_schema_intern(struct tc_schema *schema, const char *text, size_t length)
{
	const char *copy;

	pthread_mutex_lock(&schema->shared->text_lock);
	copy = tc_intern(&schema->shared->texts, text, length);
	pthread_mutex_unlock(&schema->shared->text_lock);
	return copy;
}
