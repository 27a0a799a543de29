/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/tables.h"

#include "schema/text.h"

/* Copies a line's text, which is shorter than the line, to `to`. Returns its end, or NULL. */
typedef char *line_parser(struct tc_scan line, uint64_t *key, char *to);

/* 0xADDRESS : "text" */
static char *parse_printk_line(struct tc_scan line, uint64_t *key, char *to)
{
	if (!tc_scan_number(&line, 16, key) || !tc_scan_accept(&line, ":"))
		return NULL;
	line = tc_scan_trim(line);
	if (tc_scan_accept(&line, "\"") && line.at < line.end && line.end[-1] == '"')
		line.end--;
	while (line.at < line.end) {
		char c = *line.at++;

		if (c == '\\' && line.at < line.end && tc_is_one_of(*line.at, "ntr\"\\")) {
			c = *line.at++;
			c = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
		}
		*to++ = c;
	}
	return to;
}

/* PID NAME, where the name may hold spaces. */
static char *parse_task_line(struct tc_scan line, uint64_t *key, char *to)
{
	if (!tc_scan_number(&line, 10, key) || *key > INT32_MAX || tc_scan_left(line) < 2 ||
	    *line.at != ' ')
		return NULL;
	return mempcpy(to, line.at + 1, tc_scan_left(line) - 1);
}

static int compare_keys(const void *a, const void *b)
{
	const struct tc_text_entry *x = a, *y = b;

	return (x->key > y->key) - (x->key < y->key);
}

/* The texts lie in the order of the file. */
static int compare_entries(const void *a, const void *b)
{
	const struct tc_text_entry *x = a, *y = b;

	return x->key != y->key ? compare_keys(a, b) : (x->text > y->text) - (x->text < y->text);
}

static bool parse_table(struct tc_text_table *table, struct tc_blob text, line_parser *parse)
{
	TC_AUTO_FREE struct tc_text_entry *entries = NULL;
	TC_AUTO_FREE char *texts = malloc(text.size + 1);
	struct tc_scan rest = tc_scan_of(text);
	size_t count = 0, kept = 0;
	char *to = texts;

	if (!texts)
		return false;
	while (rest.at < rest.end) {
		uint64_t key;
		char *end = parse(tc_scan_until(&rest, '\n'), &key, to);

		if (!end)
			continue;
		if (!TC_PUSH(entries, count))
			return false;
		entries[count - 1] = (struct tc_text_entry){ key, to };
		*end = '\0';
		to = end + 1;
	}
	if (count)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t i = 0; i < count; i++) {
		if (!kept || entries[kept - 1].key != entries[i].key)
			entries[kept++] = entries[i];
	}
	*table = (struct tc_text_table){ TC_TAKE(entries), kept, TC_TAKE(texts) };
	return true;
}

bool tc_text_table_parse_printk(struct tc_text_table *table, struct tc_blob text)
{
	return parse_table(table, text, parse_printk_line);
}

bool tc_text_table_parse_tasks(struct tc_text_table *table, struct tc_blob text)
{
	return parse_table(table, text, parse_task_line);
}

void tc_text_table_free(struct tc_text_table *table)
{
	free(table->entries);
	free(table->texts);
}

const char *tc_text_table_find(const struct tc_text_table *table, uint64_t key)
{
	const struct tc_text_entry wanted = { .key = key }, *found;

	if (!table->count)
		return NULL;
	found = bsearch(&wanted, table->entries, table->count, sizeof(wanted), compare_keys);
	return found ? found->text : NULL;
}
