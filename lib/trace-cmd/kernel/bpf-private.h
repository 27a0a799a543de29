/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of the BPF loader share. */
#pragma once

#include "kernel/bpf.h"

#define TC_LOADS_BPF (TC_HAVE_BPF && TC_HAVE_ELF)

#if TC_LOADS_BPF

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* The maps of the installed headers. */
#define TC_BPF_TASKS_MAP "trace_cmd_tasks"
#define TC_BPF_DROPPED_MAP "trace_cmd_drops"

enum tc_bpf_kind { TC_BPF_NUMBER, TC_BPF_NUMBERS, TC_BPF_TEXT, TC_BPF_BYTES };

/* A member that has no members of its own. */
struct tc_bpf_field {
	char *name; /* a C name, which no other field of its list has */
	enum tc_bpf_kind kind;
	uint32_t offset, size; /* in bytes; the size of an array without a length is 0 */
	uint8_t width; /* of each number, in bytes */
	uint8_t first_bit, bits; /* of a bit field */
	bool is_signed, is_pointer;
	const struct btf_type *enumeration; /* or NULL */
};

/* Zeroed is empty. */
struct tc_bpf_fields {
	struct tc_bpf_field *items;
	size_t count;
};

void tc_bpf_fields_free(struct tc_bpf_fields *fields);
#define TC_AUTO_BPF_FIELDS __attribute__((cleanup(tc_bpf_fields_free))) struct tc_bpf_fields

/*
 * bpf-types.c. The BTF need not be valid. A type takes `size` bytes, and one with the id 0 is
 * unknown. The members of a struct keep their names, unless `prefixed`; anything else is `name`.
 */
struct tc_bpf_type {
	const struct btf *btf;
	uint32_t id, size;
};

struct tc_error *tc_bpf_add_fields(struct tc_bpf_fields *fields, struct tc_bpf_type type,
				   const char *name, bool prefixed);
/* Replaces what a C name cannot hold. */
void tc_bpf_clean_name(char *name);
/* With its sign extended. `index` is 0, but in an array. */
uint64_t tc_bpf_number(const struct tc_bpf_field *field, const uint8_t *data, size_t index);
/* The name and the value of an enumerator of the field; NULL past the last. */
const char *tc_bpf_enumerator(const struct btf *btf, const struct tc_bpf_field *field, size_t index,
			      uint64_t *value);

/* A ring buffer, whose records are the events of one type. */
struct tc_bpf_ring {
	struct tc_bpf *bpf;
	const struct bpf_map *map;
	struct ring_buffer *reader;
	char *name;
	struct tc_bpf_type type;
	struct tc_bpf_fields fields;
	const struct tc_bpf_field *ts, *cpu, *task, *tail; /* among those, or NULL */
	uint32_t fixed_size; /* of an event without its tail */
	uint32_t max_size;
	uint16_t id;
	uint64_t nr_cut, nr_mistimed;
};

/* bpf-event.c. `ring` has its name, type, id and `max_size`. */
struct tc_error *tc_bpf_ring_describe(struct tc_bpf_ring *ring, struct tc_buf *format);
/* Appends the event. `data` has room for the type, if `size` is less. Any time and CPU may come. */
struct tc_bpf_record tc_bpf_ring_encode(struct tc_bpf_ring *ring, const uint8_t *data, size_t size,
					struct tc_buf *out);

struct tc_bpf_file {
	const char *path;
	struct tc_buf image;
	struct bpf_object *object;
};

struct tc_bpf {
	const struct tc_context *ctx;
	struct tc_bpf_file *files;
	struct tc_bpf_ring *rings;
	struct bpf_link **links;
	size_t nr_files, nr_rings, nr_links;
	uint32_t nr_cpus, nr_possible_cpus;
	int epoll;
	uint64_t attached_at;
	/* While a ring is read. */
	struct tc_buf *records, padded;
	int64_t budget;
};

/* bpf-guard.c: refuses what cannot be attached, and without `destructive` what does more than look.
 */
struct tc_error *tc_bpf_check(const struct tc_bpf_file *file, bool destructive, bool *prints);

/* bpf-variables.c */
struct tc_error *tc_bpf_set_variable(const struct tc_bpf *bpf, const char *setting);

struct tc_bpf_variable {
	const char *name;
	struct tc_bpf_type type;
	struct bpf_map *map; /* whose one value holds it */
	uint32_t offset;
};

/* The caller frees the array, after an error too. Those of one map are together. */
struct tc_error *tc_bpf_list_variables(const struct tc_bpf_file *file, struct tc_bpf_variable **out,
				       size_t *count);

/* bpf-tables.c */
struct tc_error *tc_bpf_save_tables(const struct tc_bpf *bpf, struct tc_meta *meta);
/* Whether tc_bpf_save_tables() makes a table of a map of this type. */
bool tc_bpf_is_table(enum bpf_map_type type);

/* bpf-rings.c */
struct tc_error *tc_bpf_add_ring(struct tc_bpf *bpf, const struct tc_bpf_file *file,
				 struct bpf_map *map);
struct tc_error *tc_bpf_open_rings(struct tc_bpf *bpf, struct tc_meta *meta);
void tc_bpf_ring_release(struct tc_bpf_ring *ring);

#endif
