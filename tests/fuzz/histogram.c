/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An input is the text of an event's hist file. Every value of its tables is read. */
#include "kernel/histogram.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_table(const struct tc_table *table)
{
	TC_AUTO_CURSOR cursor = { .table = table };

	while (tc_table_next(&cursor)) {
		for (size_t i = 0; i < table->nr_columns; i++) {
			const struct tc_datum *value = &cursor.row[i];

			if (value->type == TC_DATUM_TEXT && strlen(value->bytes) != value->size)
				abort();
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	TC_AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
	TC_AUTO_HISTOGRAMS set = { 0 };
	TC_AUTO_RESULT result = { 0 };

	if (!text)
		return 0;
	tc_error_free(tc_histograms_parse(&set, "events/kmem/kmalloc/hist", text));
	tc_error_free(tc_histograms_result(&set, &result));
	for (size_t i = 0; i < result.nr_tables; i++)
		read_table(&result.tables[i]);
	return 0;
}
