/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "sql/lookup.h"

#include "base/map.h"

#define SORTED_AT_ONCE 16384

struct entry {
	uint64_t hash;
	int64_t ts;
	uint64_t identity;
	size_t first_value;
};

struct tc_sql_lookup {
	struct tc_sql_scan *scan; /* it keeps the names alive */
	uint32_t *slots; /* for each column, where in a row its value is */
	struct entry *entries;
	size_t nr_entries;
	struct tc_datum *values;
	size_t nr_values;
	struct tc_intern texts;
};

uint64_t tc_sql_lookup_hash(uint64_t hash, const struct tc_datum *value)
{
	if (value->type <= TC_DATUM_INT)
		return tc_sql_mix(hash, value->number);
	return tc_sql_mix(hash, tc_hash_bytes(value->bytes, tc_datum_size(value)));
}

static struct tc_error *add_row(struct tc_sql_lookup *lookup, struct tc_sql_rows *rows,
				uint64_t columns, const uint32_t *keys, size_t nr_keys)
{
	struct entry *entry = TC_PUSH(lookup->entries, lookup->nr_entries);

	TC_TRY_ALLOC(entry);
	entry->ts = tc_sql_rows_get(rows, 0).number;
	entry->identity = rows->scan->identify(rows->scan, rows->index);
	entry->first_value = lookup->nr_values;
	for (size_t i = 0; i < rows->scan->table->nr_columns; i++) {
		struct tc_datum *value;

		if (!tc_sql_uses(columns, i))
			continue;
		value = TC_PUSH(lookup->values, lookup->nr_values);
		TC_TRY_ALLOC(value);
		*value = tc_sql_rows_get(rows, i);
		if (value->type == TC_DATUM_TEXT || value->type == TC_DATUM_BLOB) {
			value->bytes = tc_intern(&lookup->texts, value->bytes, value->size);
			TC_TRY_ALLOC(value->bytes);
		}
	}
	for (size_t i = 0; i < nr_keys; i++)
		entry->hash = tc_sql_lookup_hash(
			entry->hash, tc_sql_lookup_get(lookup, lookup->nr_entries - 1, keys[i]));
	return NULL;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	if (x->hash != y->hash)
		return x->hash < y->hash ? -1 : 1;
	if (x->ts != y->ts)
		return x->ts < y->ts ? -1 : 1;
	return (x->first_value > y->first_value) - (x->first_value < y->first_value);
}

/* One qsort() of millions could not be cancelled, so pieces are sorted and then merged. */
static struct tc_error *sort(struct entry *entries, size_t count, struct entry *spare,
			     const struct tc_context *ctx)
{
	size_t half = count / 2;

	if (count <= SORTED_AT_ONCE) {
		qsort(entries, count, sizeof(*entries), compare_entries);
		return tc_context_check(ctx);
	}
	TC_TRY(sort(entries, half, spare, ctx));
	TC_TRY(sort(entries + half, count - half, spare, ctx));
	memcpy(spare, entries, half * sizeof(*entries));
	for (size_t left = 0, right = half, to = 0; left < half; to++) {
		bool takes_right = right < count &&
				   compare_entries(&entries[right], &spare[left]) < 0;

		entries[to] = takes_right ? entries[right++] : spare[left++];
		if (to % SORTED_AT_ONCE == 0)
			TC_TRY(tc_context_check(ctx));
	}
	return NULL;
}

struct tc_error *tc_sql_lookup_new(struct tc_sql_rows *rows, uint64_t columns, const uint32_t *keys,
				   size_t nr_keys, struct tc_sql_lookup **out)
{
	TC_AUTO(tc_sql_lookup) *lookup = calloc(1, sizeof(*lookup));
	size_t nr_columns = rows->scan->table->nr_columns;
	TC_AUTO_FREE struct entry *spare = NULL;

	TC_TRY_ALLOC(lookup);
	lookup->slots = calloc(nr_columns, sizeof(*lookup->slots));
	TC_TRY_ALLOC(lookup->slots);
	for (size_t i = 0, next = 0; i < nr_columns; i++) {
		lookup->slots[i] = next;
		next += tc_sql_uses(columns, i);
	}
	while (rows->count) {
		TC_TRY(add_row(lookup, rows, columns, keys, nr_keys));
		TC_TRY(tc_sql_rows_advance(rows));
	}
	TC_TRY_ALLOC(spare = calloc(lookup->nr_entries / 2 + 1, sizeof(*spare)));
	if (lookup->nr_entries)
		TC_TRY(sort(lookup->entries, lookup->nr_entries, spare,
			    rows->scan->table->context->trace->ctx));
	lookup->scan = TC_TAKE(rows->scan);
	tc_sql_rows_close(rows);
	*out = TC_TAKE(lookup);
	return NULL;
}

void tc_sql_lookup_free(struct tc_sql_lookup *lookup)
{
	if (!lookup)
		return;
	tc_sql_scan_free(lookup->scan);
	tc_intern_free(&lookup->texts);
	free(lookup->slots);
	free(lookup->entries);
	free(lookup->values);
	free(lookup);
}

/* The first place from `low` that is after this hash and time, or with `or_at` not before them. */
static size_t bisect(const struct tc_sql_lookup *lookup, size_t low, uint64_t hash, int64_t ts,
		     bool or_at)
{
	size_t high = lookup->nr_entries;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct entry *entry = &lookup->entries[middle];

		if (entry->hash != hash ? entry->hash > hash :
					  entry->ts > ts || (or_at && entry->ts == ts))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct tc_sql_range tc_sql_lookup_find(const struct tc_sql_lookup *lookup, uint64_t hash,
				       int64_t from, int64_t to)
{
	size_t first = bisect(lookup, 0, hash, from, true);

	return (struct tc_sql_range){ first, bisect(lookup, first, hash, to, false) };
}

const struct tc_datum *tc_sql_lookup_get(const struct tc_sql_lookup *lookup, size_t place,
					 size_t column)
{
	return &lookup->values[lookup->entries[place].first_value + lookup->slots[column]];
}

uint64_t tc_sql_lookup_identify(const struct tc_sql_lookup *lookup, size_t place)
{
	return lookup->entries[place].identity;
}
