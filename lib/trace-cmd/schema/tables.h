/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Texts by number: printk formats and task names. Other modules get them from the schema. */
#pragma once

#include "schema/schema.h"

/* Zeroed is empty. Of entries with one key, it holds the first. */
struct tc_text_table {
	struct tc_text_entry *entries; /* by key */
	size_t count;
	char *texts;
};

/* These leave out lines that make no sense, and are false when out of memory. */
bool tc_text_table_parse_printk(struct tc_text_table *table, struct tc_blob text);
bool tc_text_table_parse_tasks(struct tc_text_table *table, struct tc_blob text);
void tc_text_table_free(struct tc_text_table *table);

const char *tc_text_table_find(const struct tc_text_table *table, uint64_t key);
