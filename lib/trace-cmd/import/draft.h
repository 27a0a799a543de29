/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An event's format in the making, and the records that follow it. */
#pragma once

#include "import/output.h"

/* Start with { .out = ... }. */
struct tc_draft {
	struct tc_output *out;
	struct tc_buf fields;
	struct tc_buf format; /* of the print format, escaped and without its quotes */
	struct tc_buf arguments; /* each after ", " */
	uint32_t size; /* of the fixed part of a record, once it has a field */
};

void tc_draft_free(struct tc_draft *draft);
#define TC_AUTO_DRAFT __attribute__((cleanup(tc_draft_free))) struct tc_draft

/* Each of these declares the next field, and returns its offset. */
uint32_t tc_draft_number(struct tc_draft *draft, const char *type, const char *name, uint32_t size,
			 bool is_signed);
/* With a `count` of 0 it runs to the record's end, and must come last. */
uint32_t tc_draft_array(struct tc_draft *draft, const char *type, const char *name,
			uint32_t element_size, uint32_t count);
uint32_t tc_draft_string(struct tc_draft *draft, const char *name);

/* Whether a print format can hold `text` as it is. */
bool tc_draft_can_print(struct tc_blob text);
void tc_draft_print(struct tc_draft *draft, struct tc_blob text);
void tc_draft_print_string(struct tc_draft *draft, const char *name);

/* Gives the format an id, and adds it to the file. */
struct tc_error *tc_draft_add(struct tc_draft *draft, const char *system, const char *name,
			      uint16_t *id);

/* These fill in a record that already has its fixed part. */
void tc_record_set_number(struct tc_output *out, uint32_t offset, uint32_t size, uint64_t value);
void tc_record_set_string(struct tc_output *out, uint32_t offset, struct tc_blob value);
