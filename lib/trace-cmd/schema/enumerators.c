/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/enumerators.h"

#if TC_HAVE_BPF

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <inttypes.h>

#include "base/map.h"
#include "schema/format.h"
#include "schema/print-fmt.h"

/* Each tracepoint has a typedef of this name, which tells whose event it is. */
#define TRACEPOINT_PREFIX "btf_trace_"
/* In place of a type's id, for a name that has several values. */
#define AMBIGUOUS UINT32_MAX

/* The kernel, or a module. */
struct unit {
	struct btf *btf;
	struct tc_map names, tracepoints; /* from the hash of a name to the id of its type */
};

struct tc_enumerators {
	const char *folder; /* NULL if the kernel's BTF is borrowed */
	bool opened;
	struct unit kernel, *modules;
	size_t nr_modules;
	DIR *unread; /* the modules that no event has needed yet */
};

struct value {
	uint64_t bits;
	bool is_negative;
};

struct tc_enumerators *tc_enumerators_new(const char *folder)
{
	struct tc_enumerators *enumerators = calloc(1, sizeof(*enumerators));

	if (enumerators)
		enumerators->folder = folder;
	return enumerators;
}

static void release_unit(struct unit *unit)
{
	btf__free(unit->btf);
	tc_map_free(&unit->names, NULL);
	tc_map_free(&unit->tracepoints, NULL);
}

void tc_enumerators_free(struct tc_enumerators *enumerators)
{
	if (!enumerators)
		return;
	for (size_t i = 0; i < enumerators->nr_modules; i++)
		release_unit(&enumerators->modules[i]);
	if (!enumerators->folder)
		enumerators->kernel.btf = NULL;
	release_unit(&enumerators->kernel);
	if (enumerators->unread)
		closedir(enumerators->unread);
	free(enumerators->modules);
	free(enumerators);
}

static struct tc_scan name_at(const struct unit *unit, uint32_t offset)
{
	const char *name = btf__name_by_offset(unit->btf, offset);

	return tc_scan_of((struct tc_blob){ name, name ? strlen(name) : 0 });
}

static uint64_t hash_of(struct tc_scan name)
{
	return tc_hash_bytes(name.at, tc_scan_left(name));
}

static struct tc_scan member_name(const struct unit *unit, const struct btf_type *type, size_t i)
{
	return name_at(unit, btf_is_enum(type) ? btf_enum(type)[i].name_off :
						 btf_enum64(type)[i].name_off);
}

static struct value member_value(const struct btf_type *type, size_t i)
{
	bool is_signed = btf_kflag(type);
	uint64_t bits;

	if (btf_is_enum64(type))
		bits = btf_enum64_value(&btf_enum64(type)[i]);
	else if (is_signed)
		bits = (int64_t)btf_enum(type)[i].val;
	else
		bits = (uint32_t)btf_enum(type)[i].val;
	return (struct value){ bits, is_signed && (int64_t)bits < 0 };
}

static bool find_value(const struct unit *unit, uint32_t id, struct tc_scan name, struct value *out)
{
	const struct btf_type *type = id == AMBIGUOUS ? NULL : btf__type_by_id(unit->btf, id);

	for (size_t i = 0; type && i < btf_vlen(type); i++) {
		if (tc_scan_is(name, member_name(unit, type, i).at)) {
			*out = member_value(type, i);
			return true;
		}
	}
	return false;
}

static struct tc_error *index_enumeration(struct unit *unit, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(unit->btf, id);

	for (size_t i = 0; i < btf_vlen(type); i++) {
		struct tc_scan name = member_name(unit, type, i);
		uint64_t hash = hash_of(name);
		uintptr_t earlier = (uintptr_t)tc_map_get(&unit->names, hash);
		struct value value;

		if (earlier && find_value(unit, earlier, name, &value) &&
		    value.bits == member_value(type, i).bits)
			continue;
		TC_TRY_ALLOC(tc_map_put(&unit->names, hash,
					(void *)(uintptr_t)(earlier ? AMBIGUOUS : id)));
	}
	return NULL;
}

static struct tc_error *index_unit(struct unit *unit, const struct btf *base)
{
	for (uint32_t id = base ? btf__type_cnt(base) : 1;
	     unit->btf && id < btf__type_cnt(unit->btf); id++) {
		const struct btf_type *type = btf__type_by_id(unit->btf, id);
		struct tc_scan name;

		if (btf_is_any_enum(type))
			TC_TRY(index_enumeration(unit, id));
		if (!btf_is_typedef(type))
			continue;
		name = name_at(unit, type->name_off);
		if (tc_scan_accept(&name, TRACEPOINT_PREFIX))
			TC_TRY_ALLOC(tc_map_put(&unit->tracepoints, hash_of(name),
						(void *)(uintptr_t)id));
	}
	return NULL;
}

/* A unit whose BTF cannot be read has no names: formats then stay as the kernel gave them. */
static struct tc_error *load_unit(struct tc_enumerators *enumerators, const char *file,
				  struct btf *base, struct unit *unit)
{
	TC_AUTO_FREE char *path = tc_format("%s/%s", enumerators->folder, file);
	libbpf_print_fn_t print;

	TC_TRY_ALLOC(path);
	print = libbpf_set_print(NULL);
	unit->btf = btf__parse_raw_split(path, base);
	libbpf_set_print(print);
	return index_unit(unit, base);
}

struct tc_error *tc_enumerators_of_btf(struct btf *btf, struct tc_enumerators **out)
{
	TC_TRY_ALLOC(*out = tc_enumerators_new(NULL));
	(*out)->kernel.btf = btf;
	return NULL;
}

/* The module that defines the event, or else the kernel. */
static struct tc_error *find_owner(struct tc_enumerators *e, struct tc_scan event,
				   const struct unit **owner)
{
	uint64_t hash = hash_of(event);
	const struct dirent *entry;

	if (!e->opened && !e->folder) {
		e->opened = true;
		TC_TRY(index_unit(&e->kernel, NULL));
	} else if (!e->opened) {
		e->opened = true;
		TC_TRY(load_unit(e, "vmlinux", NULL, &e->kernel));
		e->unread = e->kernel.tracepoints.count ? opendir(e->folder) : NULL;
	}
	*owner = &e->kernel;
	for (size_t i = 0; !tc_map_get(&(*owner)->tracepoints, hash); i++) {
		if (i == e->nr_modules) {
			do
				entry = e->unread ? readdir(e->unread) : NULL;
			while (entry &&
			       (*entry->d_name == '.' || tc_streq(entry->d_name, "vmlinux")));
			*owner = &e->kernel;
			if (!entry)
				break;
			TC_TRY_ALLOC(TC_PUSH(e->modules, e->nr_modules));
			e->modules[i] = (struct unit){ 0 };
			TC_TRY(load_unit(e, entry->d_name, e->kernel.btf, &e->modules[i]));
			if (!e->modules[i].tracepoints.count) {
				release_unit(&e->modules[i]);
				e->modules[i] = (struct unit){ 0 };
			}
		}
		*owner = &e->modules[i];
	}
	return NULL;
}

/* A module's BTF leaves out the types that it shares with the kernel. */
static bool look_up(const struct tc_enumerators *enumerators, const struct unit *owner,
		    struct tc_scan name, struct value *out)
{
	const struct unit *unit = tc_map_get(&owner->names, hash_of(name)) ? owner :
									     &enumerators->kernel;
	uint32_t id = (uintptr_t)tc_map_get(&unit->names, hash_of(name));

	return id && find_value(unit, id, name, out);
}

static void put_value(struct value value, struct tc_buf *out)
{
	if (value.is_negative)
		tc_buf_printf(out, "(%" PRId64 ")", (int64_t)value.bits);
	else if (value.bits > INT32_MAX)
		tc_buf_printf(out, "0x%" PRIx64,
			      value.bits); /* in hexadecimal it can be unsigned */
	else
		tc_buf_udec(out, value.bits);
}

static struct tc_error *substitute(struct tc_enumerators *enumerators, struct tc_scan event,
				   const struct tc_print_fmt *fmt, struct tc_buf *format)
{
	const char *from = format->data;
	TC_AUTO_BUF edited = { 0 };
	const struct unit *owner;
	struct value value;

	TC_TRY(find_owner(enumerators, event, &owner));
	for (size_t i = 0; i < fmt->nr_unknown_names; i++) {
		struct tc_scan name = fmt->unknown_names[i];

		if (!look_up(enumerators, owner, name, &value))
			continue;
		tc_buf_add(&edited, from, name.at - from);
		put_value(value, &edited);
		from = name.end;
	}
	tc_buf_add(&edited, from, format->data + format->len - from);
	TC_TRY(tc_buf_error(&edited));
	format->len = 0;
	tc_buf_add(format, edited.data, edited.len);
	return tc_buf_error(format);
}

struct tc_error *tc_enumerators_resolve(struct tc_enumerators *enumerators,
					const struct tc_layout *layout, struct tc_buf *format)
{
	__attribute__((cleanup(tc_format_release))) struct tc_event event = {
		.system = "", .name = "", .text = { format->data, format->len }
	};
	struct tc_scan rest = tc_scan_of(event.text), name;
	TC_AUTO(tc_print_fmt) *fmt = NULL;
	TC_AUTO(tc_error) *err = NULL;

	if (!tc_format_scan_head(&rest, &name, &event.id))
		return NULL;
	err = tc_format_parse(&event, layout);
	if (!err)
		err = tc_print_fmt_parse(&event, layout, &fmt);
	/* A format that cannot be parsed is saved all the same: its reader says why. */
	if (err)
		return err->code == TC_ENOMEM ? TC_TAKE(err) : NULL;
	return fmt->nr_unknown_names ? substitute(enumerators, name, fmt, format) : NULL;
}

#else

struct tc_enumerators *tc_enumerators_new(const char *folder TC_UNUSED)
{
	return malloc(1);
}

void tc_enumerators_free(struct tc_enumerators *enumerators)
{
	free(enumerators);
}

struct tc_error *tc_enumerators_resolve(struct tc_enumerators *enumerators TC_UNUSED,
					const struct tc_layout *layout TC_UNUSED,
					struct tc_buf *format TC_UNUSED)
{
	return NULL;
}

#endif
