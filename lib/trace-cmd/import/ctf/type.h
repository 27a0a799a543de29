/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A CTF event type as an ftrace one: its names, its format and its records. */
#pragma once

#include "import/ctf/decode.h"
#include "import/output.h"

/* What the importer itself looks for in an event. */
enum tc_ctf_role {
	TC_CTF_TID,
	TC_CTF_VTID, /* as its own pid namespace numbers it */
	TC_CTF_PROCNAME,
	TC_CTF_FLAGS,
	TC_CTF_PREEMPT_COUNT,
	TC_CTF_PREV_PID,
	TC_CTF_PREV_COMM,
	TC_CTF_NEXT_PID,
	TC_CTF_NEXT_COMM,
	TC_CTF_LISTED_PID, /* in LTTng's list of the tasks that there were at the start */
	TC_CTF_LISTED_COMM,
	TC_CTF_NR_ROLES,
};

struct tc_ctf_value {
	uint64_t number;
	struct tc_blob data;
};

struct tc_ctf_place {
	size_t buffer;
	uint32_t cpu;
	int32_t pid;
	uint64_t ts;
};

struct tc_ctf_type;

/* From the body of a TC_CTF_TYPE message, which must outlive the type. */
struct tc_error *tc_ctf_type_new(struct tc_blob message, const struct tc_ctf_origin *origin,
				 struct tc_ctf_type **out);
void tc_ctf_type_free(struct tc_ctf_type *type);
TC_DEFINE_AUTO(tc_ctf_type, tc_ctf_type_free)

/* Makes this event the one that the next calls are about. `values` is borrowed. */
struct tc_error *tc_ctf_type_read(struct tc_ctf_type *type, struct tc_blob values);
/* NULL if the type has no such field. */
const struct tc_ctf_value *tc_ctf_type_value(const struct tc_ctf_type *type, enum tc_ctf_role role);
/* The event's record is no longer. */
size_t tc_ctf_type_record_size(const struct tc_ctf_type *type);
/* Adds a line for each address that the event names, unless it is a key of `named` already. */
struct tc_error *tc_ctf_type_name_addresses(const struct tc_ctf_type *type, struct tc_map *named,
					    struct tc_buf *kallsyms);
/* The first call adds the format to the file. */
struct tc_error *tc_ctf_type_write(struct tc_ctf_type *type, const struct tc_ctf_place *place,
				   struct tc_output *out);
