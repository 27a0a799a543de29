/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/text/types.h"

#include "import/text/inferred.h"
#include "import/text/syscall.h"

/* Text does not name the system. Guessing would hand inferred fields to plugins for real ones. */
#define UNKNOWN_SYSTEM "imported"
#define SYSCALLS "syscalls"
/* More than the fixed fields of any known event, common ones included. */
#define MAX_FIXED_SIZE 512

struct tc_type {
	const char *name, *system;
	const struct tc_known_event *known;
	struct tc_typed *typed;
	struct tc_syscall_entry *syscall;
	struct tc_inferred *inferred; /* of the bodies that no known layout fits */
	bool fitted, counted;
	bool may_vary; /* its layouts are less sure, so it is inferred if many bodies do not fit */
	uint64_t nr_bodies, nr_unfit;
	size_t longest;
	uint16_t id;
	uint32_t size;
};

void tc_types_free(struct tc_types *types)
{
	for (size_t i = 0; i < types->count; i++) {
		struct tc_type *type = types->all[i];

		if (type && type->inferred)
			tc_inferred_free(type->inferred);
		if (type) {
			tc_typed_free(type->typed);
			tc_syscall_entry_free(type->syscall);
		}
		free(type);
	}
	free(types->all);
	tc_map_free(&types->by_name, NULL);
	tc_intern_free(&types->names);
	tc_import_symbols_free(&types->symbols);
}

static struct tc_error *add_type(struct tc_types *types, struct tc_blob name, uint64_t key,
				 struct tc_type **out)
{
	struct tc_type **slot = TC_PUSH(types->all, types->count), *type;

	TC_TRY_ALLOC(slot && (*slot = calloc(1, sizeof(**slot))));
	type = *out = *slot;
	type->name = tc_intern(&types->names, name.data, name.size);
	TC_TRY_ALLOC(type->name && tc_map_put(&types->by_name, key, type));
	if (tc_starts_with(type->name, "sys_enter_"))
		return tc_syscall_entry_new(&type->syscall);
	type->known = tc_known_event(type->name);
	type->may_vary = type->known && tc_known_event_is_of_subsystem(type->known);
	return type->known ? tc_typed_new(type->known, &type->typed) : NULL;
}

struct tc_error *tc_types_get(struct tc_types *types, struct tc_blob name, struct tc_type **out)
{
	uint64_t key = tc_hash_bytes(name.data, name.size);

	while ((*out = tc_map_get(&types->by_name, key)) && !tc_text_is(name, (*out)->name))
		key++;
	return *out || types->count == TC_MAX_TYPES ? NULL : add_type(types, name, key, out);
}

/* "fd: 0x00000003, buf: ...", and not a plugin's or the raw layout. */
static bool is_syscall_entry(const struct tc_type *type, const char *body)
{
	tc_take_word(&body);
	return type->syscall && (!*body || *body == ':');
}

struct tc_error *tc_type_learn(struct tc_type *type, const char *body)
{
	bool fits = type->syscall && tc_syscall_entry_learn(type->syscall, body);

	type->longest = TC_MAX(type->longest, strlen(body));
	if (type->typed)
		TC_TRY(tc_typed_learn(type->typed, body, &fits));
	type->nr_bodies++;
	type->nr_unfit += !fits;
	type->fitted = type->nr_unfit < type->nr_bodies;
	/* One body may have been cut short, and a few may be garbled. */
	if (type->may_vary && type->nr_unfit > 1 + type->nr_bodies / 100)
		type->fitted = false;
	if (type->fitted && !type->may_vary)
		return NULL;
	if (!type->inferred) {
		bool is_syscall = is_syscall_entry(type, body);

		type->system = is_syscall || tc_starts_with(body, "__syscall_nr=") ? SYSCALLS :
										     UNKNOWN_SYSTEM;
		TC_TRY(tc_inferred_new(is_syscall ? ": " : "=", &type->inferred));
	}
	return tc_inferred_learn(type->inferred, body);
}

struct tc_error *tc_types_fit(struct tc_types *types, struct tc_blob name, const char *body,
			      enum tc_fit *fit)
{
	struct tc_type *type;

	TC_TRY(tc_types_get(types, name, &type));
	*fit = type && type->typed ? tc_typed_fit(type->typed, body) : TC_FIT_OPEN;
	return NULL;
}

struct tc_error *tc_types_recognise(struct tc_types *types, const char *body, struct tc_blob *name)
{
	static const char *const tracers[] = { "timerlat", "osnoise", "hwlat", "wakeup",
					       "context_switch" };

	for (size_t i = 0; i < TC_ARRAY_SIZE(tracers); i++) {
		struct tc_type *type;

		TC_TRY(tc_types_get(types, tc_text_of(tracers[i]), &type));
		if (type && tc_typed_fit(type->typed, body) != TC_FIT_NONE) {
			*name = tc_text_of(tracers[i]);
			break;
		}
	}
	return NULL;
}

size_t tc_types_longest_record(const struct tc_types *types)
{
	size_t longest = 0;

	for (size_t i = 0; i < types->count; i++) {
		const struct tc_type *type = types->all[i];
		size_t size = type->fitted || !type->inferred ?
				      type->longest * (type->syscall ? 2 : 1) :
				      tc_inferred_size(type->inferred, type->longest);

		longest = TC_MAX(longest, size);
	}
	return MAX_FIXED_SIZE + longest;
}

static struct tc_error *declare_type(struct tc_type *type, struct tc_output *out)
{
	TC_AUTO_DRAFT draft = { .out = out };

	if (type->fitted && type->syscall) {
		type->system = SYSCALLS;
		tc_syscall_entry_declare(type->syscall, &draft);
	} else if (type->fitted) {
		type->system = type->known->system;
		TC_TRY(tc_typed_declare(type->typed, &draft));
	} else if (type->inferred) {
		if (type->known)
			tc_output_warn(out,
				       "%s is not in a known layout, so its fields were inferred",
				       type->name);
		TC_TRY(tc_inferred_declare(type->inferred, &draft));
	} else {
		return NULL;
	}
	TC_TRY(tc_draft_add(&draft, type->system, type->name, &type->id));
	type->size = draft.size;
	return NULL;
}

struct tc_error *tc_types_declare(struct tc_types *types, struct tc_output *out)
{
	for (size_t i = 0; i < types->count; i++)
		TC_TRY(declare_type(types->all[i], out));
	return NULL;
}

struct tc_error *tc_type_encode(struct tc_types *types, struct tc_type *type, const void *common,
				const char *body, struct tc_output *out,
				const struct tc_task_sink *tasks, bool *fits)
{
	out->record.len = 0;
	tc_buf_add(&out->record, common, out->common_size);
	tc_buf_fill(&out->record, 0, type->size - out->common_size);
	TC_TRY(tc_buf_error(&out->record));
	tc_record_set_number(out, 0, sizeof(type->id), type->id);
	*fits = true;
	if (type->fitted && type->syscall)
		*fits = tc_syscall_entry_encode(type->syscall, body, out);
	else if (type->fitted)
		TC_TRY(tc_typed_encode(type->typed, body, out, &types->symbols, tasks, fits));
	else
		tc_inferred_encode(type->inferred, body, out, &types->symbols);
	out->result->event_types += !type->counted;
	type->counted = true;
	return tc_buf_error(&out->record);
}
