/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* percentile(), median(), quantize(), ksym(), syscall_name() and errno_name(). */
#if TC_HAVE_SQLITE

#include <inttypes.h>
#include <math.h>

#include "analyze/percentile.h"
#include "base/endian.h"
#include "schema/syscalls.h"
#include "sql/sqlite.h"

#define BAR_WIDTH 40
/* A bucket for 0, and for each power of two of either sign. */
#define ZERO_BUCKET 64
#define NR_BUCKETS 128
/* A percentage is exact to this many parts of one. */
#define PERCENT_PARTS 1000000

/* How often each value occurs, so that memory grows only with the values that differ. */
struct percentile {
	struct tc_map counts[2]; /* of integers, and of the bits of reals */
	uint64_t total;
	double percent;
};

struct counted {
	uint64_t bits, count;
	bool is_real;
};

/* False for NULL, and for what is no number, which is an error. */
static bool is_number(sqlite3_context *call, sqlite3_value *value, const char *function)
{
	int type = sqlite3_value_numeric_type(value);
	char message[64];

	if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
		snprintf(message, sizeof(message), "%s() takes numbers, not text", function);
		sqlite3_result_error(call, message, -1);
	}
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* NULL after an error. */
static struct percentile *percentile_of(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	struct percentile *p = sqlite3_aggregate_context(call, sizeof(*p));
	double percent = argc > 1 ? sqlite3_value_double(argv[1]) : 50;

	if (!p) {
		sqlite3_result_error_nomem(call);
		return NULL;
	}
	if ((argc > 1 && sqlite3_value_numeric_type(argv[1]) > SQLITE_FLOAT) || percent < 0 ||
	    percent > 100 || (p->total && percent != p->percent)) {
		sqlite3_result_error(call, "percentile() takes one percentage, from 0 to 100", -1);
		return NULL;
	}
	p->percent = percent;
	return p;
}

static inline void count_value(sqlite3_context *call, struct percentile *p, bool is_real,
			       uint64_t bits)
{
	if (!tc_count_in_map(&p->counts[is_real], bits, 1))
		sqlite3_result_error_nomem(call);
	p->total++;
}

static void percentile_step(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	struct percentile *p = percentile_of(call, argc, argv);
	bool is_real;
	uint64_t bits;
	double real;

	if (!p || !is_number(call, argv[0], argc > 1 ? "percentile" : "median"))
		return;
	is_real = sqlite3_value_type(argv[0]) == SQLITE_FLOAT;
	bits = sqlite3_value_int64(argv[0]);
	if (is_real) {
		real = sqlite3_value_double(argv[0]);
		memcpy(&bits, &real, sizeof(bits));
	}
	count_value(call, p, is_real, bits);
}

/* Of a column of TC_SQL_LIST. */
static void percentile_of_lists_step(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	struct percentile *p;
	const uint8_t *list;

	if (sqlite3_value_type(argv[0]) != SQLITE_BLOB) {
		percentile_step(call, argc, argv);
		return;
	}
	p = percentile_of(call, argc, argv);
	list = sqlite3_value_blob(argv[0]);
	for (size_t i = 0, count = sqlite3_value_bytes(argv[0]) / sizeof(int64_t); p && i < count;
	     i++)
		count_value(call, p, false, tc_load64(list + i * sizeof(int64_t), false));
}

static long double value_of(const struct counted *counted)
{
	double real;

	memcpy(&real, &counted->bits, sizeof(real));
	return counted->is_real ? real : (long double)(int64_t)counted->bits;
}

static int compare_counted(const void *a, const void *b)
{
	long double x = value_of(a), y = value_of(b);

	return (x > y) - (x < y);
}

/* The nearest rank: the smallest value that so many percent of all do not exceed. */
static void give_percentile(sqlite3_context *call, const struct percentile *p)
{
	const uint64_t whole = UINT64_C(100) * PERCENT_PARTS;
	uint64_t parts = llround(p->percent * PERCENT_PARTS);
	uint64_t rank = p->total / whole * parts + (p->total % whole * parts + whole - 1) / whole;
	TC_AUTO_FREE struct counted *values =
		calloc(p->counts[0].count + p->counts[1].count + 1, sizeof(*values));
	size_t count = 0, at = 0;

	if (!values) {
		sqlite3_result_error_nomem(call);
		return;
	}
	for (size_t is_real = 0; is_real < 2; is_real++) {
		tc_map_for_each (entry, &p->counts[is_real])
			values[count++] =
				(struct counted){ entry->key, (uintptr_t)entry->value, is_real };
	}
	qsort(values, count, sizeof(*values), compare_counted);
	for (; at + 1 < count && rank > values[at].count; at++)
		rank -= values[at].count;
	if (values[at].is_real)
		sqlite3_result_double(call, (double)value_of(&values[at]));
	else
		sqlite3_result_int64(call, (int64_t)values[at].bits);
}

static void percentile_final(sqlite3_context *call)
{
	struct percentile *p = sqlite3_aggregate_context(call, 0);

	if (!p)
		return;
	if (p->total)
		give_percentile(call, p);
	tc_map_free(&p->counts[0], NULL);
	tc_map_free(&p->counts[1], NULL);
}

static void quantize_step(sqlite3_context *call, int argc, sqlite3_value **argv)
{
	uint64_t *counts = sqlite3_aggregate_context(call, NR_BUCKETS * sizeof(*counts));
	int64_t value, weight = 1;
	int bits;

	if (!counts) {
		sqlite3_result_error_nomem(call);
		return;
	}
	if (!is_number(call, argv[0], "quantize") ||
	    (argc > 1 && !is_number(call, argv[1], "quantize")))
		return;
	if (argc > 1)
		weight = sqlite3_value_int64(argv[1]);
	if (weight < 0) {
		sqlite3_result_error(call, "quantize() takes no negative weight", -1);
		return;
	}
	value = sqlite3_value_int64(argv[0]);
	bits = value ? 64 - __builtin_clzll(value < 0 ? -(uint64_t)value : (uint64_t)value) : 0;
	counts[ZERO_BUCKET + (value < 0 ? -bits : bits)] += weight;
}

static int64_t bucket_value(int bucket)
{
	uint64_t magnitude = bucket == ZERO_BUCKET ? 0 :
						     UINT64_C(1) << (abs(bucket - ZERO_BUCKET) - 1);

	return (int64_t)(bucket < ZERO_BUCKET ? -magnitude : magnitude);
}

static void give_text(sqlite3_context *call, struct tc_buf *text)
{
	const char *terminated = tc_buf_str(text);

	if (text->failed)
		sqlite3_result_error_nomem(call);
	else
		sqlite3_result_text(call, terminated, -1, SQLITE_TRANSIENT);
}

/* As DTrace draws it: the buckets in use, and an empty one on each side. */
static void quantize_final(sqlite3_context *call)
{
	const uint64_t *counts = sqlite3_aggregate_context(call, 0);
	int first = NR_BUCKETS, last = -1;
	TC_AUTO_BUF text = { 0 };
	double total = 0;

	for (int i = 0; counts && i < NR_BUCKETS; i++) {
		first = counts[i] ? TC_MIN(first, i) : first;
		last = counts[i] ? i : last;
		total += (double)counts[i];
	}
	if (last < 0)
		return;
	tc_buf_puts(&text, "           value  ------------- Distribution ------------- count");
	for (int i = TC_MAX(first - 1, 0); i <= TC_MIN(last + 1, NR_BUCKETS - 1); i++) {
		size_t bar = lround((double)counts[i] * BAR_WIDTH / total);

		tc_buf_printf(&text, "\n%16" PRId64 " |", bucket_value(i));
		tc_buf_fill(&text, '@', bar);
		tc_buf_fill(&text, ' ', BAR_WIDTH + 1 - bar);
		tc_buf_udec(&text, counts[i]);
	}
	give_text(call, &text);
}

static void ksym(sqlite3_context *call, int argc TC_UNUSED, sqlite3_value **argv)
{
	const struct tc_sql_context *context = sqlite3_user_data(call);
	TC_AUTO_BUF text = { 0 };

	if (!is_number(call, argv[0], "ksym"))
		return;
	tc_frame_put_name(&(struct tc_frame_scope){ .schema = context->schema },
			  (struct tc_frame){ .address = sqlite3_value_int64(argv[0]) }, &text);
	give_text(call, &text);
}

static void syscall_name(sqlite3_context *call, int argc TC_UNUSED, sqlite3_value **argv)
{
	struct tc_sql_context *context = sqlite3_user_data(call);

	if (!context->knows_arch) {
		const struct tc_meta *meta = tc_file_meta(context->trace->files[0]);
		const struct tc_option *uname = tc_meta_option(meta, TC_OPTION_UNAME);

		context->arch = tc_schema_arch(context->schema, uname ? uname->payload.data : NULL);
		context->knows_arch = true;
	}
	if (is_number(call, argv[0], "syscall_name"))
		sqlite3_result_text(call,
				    tc_syscall_name(context->arch, sqlite3_value_int64(argv[0])),
				    -1, SQLITE_STATIC);
}

static void errno_name(sqlite3_context *call, int argc TC_UNUSED, sqlite3_value **argv)
{
	if (is_number(call, argv[0], "errno_name"))
		sqlite3_result_text(
			call, tc_errno_name((int64_t) - (uint64_t)sqlite3_value_int64(argv[0])), -1,
			SQLITE_STATIC);
}

int tc_sql_register_functions(sqlite3 *db, struct tc_sql_context *context)
{
	static const struct {
		const char *name;
		int nr_args;
		void (*run)(sqlite3_context *call, int argc, sqlite3_value **argv);
		void (*final)(sqlite3_context *call); /* of an aggregate */
	} functions[] = {
		{ "percentile", 2, percentile_step, percentile_final },
		{ "percentile_of_lists", 2, percentile_of_lists_step, percentile_final },
		{ "median", 1, percentile_step, percentile_final },
		{ "quantize", 1, quantize_step, quantize_final },
		{ "quantize", 2, quantize_step, quantize_final },
		{ "ksym", 1, ksym, NULL },
		{ "syscall_name", 1, syscall_name, NULL },
		{ "errno_name", 1, errno_name, NULL },
	};
	int status = SQLITE_OK;

	for (size_t i = 0; i < TC_ARRAY_SIZE(functions) && status == SQLITE_OK; i++) {
		bool aggregates = functions[i].final;

		status = sqlite3_create_function(
			db, functions[i].name, functions[i].nr_args,
			SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, context,
			aggregates ? NULL : functions[i].run, aggregates ? functions[i].run : NULL,
			functions[i].final);
	}
	return status;
}

#endif
