/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One event type's format, and checked access to the fields of its records. Immutable. */
#pragma once

#include "base/endian.h"

/* The bits of a record's common_flags. */
enum tc_common_flag {
	TC_FLAG_IRQS_OFF = 0x01,
	TC_FLAG_LAZY = 0x02, /* in older kernels, "the state of interrupts is unknown" */
	TC_FLAG_RESCHED = 0x04,
	TC_FLAG_HARDIRQ = 0x08,
	TC_FLAG_SOFTIRQ = 0x10,
	TC_FLAG_PREEMPT = 0x20,
	TC_FLAG_NMI = 0x40,
	TC_FLAG_BH_OFF = 0x80, /* in older real-time kernels, lazy rescheduling */
};

enum tc_field_flag {
	TC_FIELD_SIGNED = 1 << 0,
	TC_FIELD_POINTER = 1 << 1,
	/* Any run of elements: fixed, dynamic, or (with size 0) up to the record's end. */
	TC_FIELD_ARRAY = 1 << 2,
	TC_FIELD_STRING = 1 << 3, /* an array of char */
	TC_FIELD_DYNAMIC = 1 << 4, /* __data_loc or __rel_loc */
	TC_FIELD_RELATIVE = 1 << 5, /* __rel_loc */
};

struct tc_field {
	const char *name;
	const char *type; /* as declared, without the name: "unsigned long", "char[16]" */
	uint32_t offset, size;
	uint32_t element_size; /* `size`, unless it is an array */
	uint16_t flags;
	bool swap; /* the trace's byte order is not this machine's */
};

struct tc_event {
	uint32_t id;
	uint32_t index; /* below tc_schema_nr_events(), for tables of one's own */
	const char *system, *name;
	const struct tc_field *fields; /* the common_ ones first */
	uint32_t nr_fields, nr_common;
	uint32_t min_size; /* a record this long holds every fixed field */
	struct tc_blob print_fmt; /* what follows "print fmt: " */
	struct tc_blob text; /* the whole format file */
	struct { /* for the decoder of stacks; `callers` is NULL if the event holds none */
		const struct tc_field *callers, *depth;
		const struct tc_field *kernel_depth; /* of a CPU sample, which has both halves */
		const struct tc_field *process;
		uint8_t width;
		bool user;
	} stack;
};

/* By name, or NULL. Look a field up once for an event type, not once for a record. */
const struct tc_field *tc_event_field(const struct tc_event *event, const char *name);

/* A number, sign-extended if it is signed. 0 if `field` is NULL or the record is too short. */
static inline uint64_t tc_field_number(const struct tc_field *field, const uint8_t *data,
				       uint32_t size)
{
	uint64_t v;

	if (TC_UNLIKELY(!field || (uint64_t)field->offset + field->size > size))
		return 0;
	if (TC_LIKELY(field->size == sizeof(uint32_t) && !field->swap)) {
		v = tc_load32(data + field->offset, false);
		return field->flags & TC_FIELD_SIGNED ? (uint64_t)(int32_t)v : v;
	}
	v = tc_load(data + field->offset, field->size, field->swap);
	return field->flags & TC_FIELD_SIGNED ? (uint64_t)tc_sign_extend(v, field->size) : v;
}

/* The bytes of a field of any kind, cut to the record. Empty, never NULL, if there are none. */
struct tc_blob tc_field_bytes(const struct tc_field *field, const uint8_t *data, uint32_t size);
/* The same, up to the first NUL. The text is not terminated. */
struct tc_blob tc_field_string(const struct tc_field *field, const uint8_t *data, uint32_t size);

/* Whether the record holds every fixed field, and all the data that its dynamic fields name. */
bool tc_event_record_is_whole(const struct tc_event *event, const uint8_t *data, uint32_t size);
