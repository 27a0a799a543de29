/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The kernel does not quote or label the type of what it prints. So the trigger in a histogram's
 * heading gives the columns and the form of each, and the kernel's padding tells text from numbers.
 */
#include "kernel/histogram.h"

#include "base/io.h"

#define HEADING "# trigger info: "
#define FRAME_INDENT "         "
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MAX_COLUMNS 64
#define NUMBER_WIDTH 10
#define KEY_TEXT_WIDTH 50
#define SAVED_TEXT_WIDTH 32
#define COMM_WIDTH 16

enum form { PLAIN, HEX, SYMBOL, EXECNAME, SYSCALL, LOG2, BUCKETS, STACK, PERCENT, GRAPH, SAVED };

static const struct modifier {
	const char *name;
	enum form form;
	const char *suffixes[2]; /* of its columns */
} modifiers[] = {
	{ "hex", HEX, { "" } },
	{ "sym", SYMBOL, { "", "_symbol" } },
	{ "execname", EXECNAME, { "", "_comm" } },
	{ "syscall", SYSCALL, { "", "_name" } },
	{ "log2", LOG2, { "_log2" } },
	{ "buckets", BUCKETS, { "", "_last" } },
	{ "stacktrace", STACK, { "" } },
	{ "percent", PERCENT, { "_percent" } },
	{ "graph", GRAPH, { NULL } },
	{ "", PLAIN, { "" } },
};

/* What the kernel prints for one key or value. */
struct item {
	enum form form;
	char name[64];
};

struct tc_histogram {
	struct tc_table table;
	char *name, *path, *trigger;
	struct tc_column columns[MAX_COLUMNS];
	struct tc_strings names;
	struct item items[MAX_COLUMNS];
	size_t nr_items, nr_keys;
	struct tc_buf cells; /* a text's `number` is its offset in `texts` */
	struct tc_buf texts;
	uint64_t hits, dropped, nr_rows;
};

static void histogram_free(struct tc_histogram *h)
{
	free(h->name);
	free(h->path);
	free(h->trigger);
	tc_strings_free(&h->names);
	tc_buf_free(&h->cells);
	tc_buf_free(&h->texts);
	free(h);
}

void tc_histograms_free(struct tc_histograms *set)
{
	while (set->count)
		histogram_free(set->items[--set->count]);
	free(TC_TAKE(set->items));
}

static struct tc_error *add_column(struct tc_histogram *h, const char *field, const char *suffix)
{
	char name[96];

	snprintf(name, sizeof(name), "%s%s", field, suffix);
	for (char *c = name; *c; c++) {
		if (!strchr(WORD_CHARACTERS, *c))
			*c = '_';
	}
	if (tc_strings_has(&h->names, name))
		snprintf(name + strlen(name), 8, "_%zu", h->names.count + 1);
	TC_TRY_ALLOC(tc_strings_add(&h->names, name));
	h->columns[h->names.count - 1].name = h->names.items[h->names.count - 1];
	return NULL;
}

/* `field` is as in a trigger: "bytes.log2". */
static struct tc_error *add_item(struct tc_histogram *h, const char *field, bool saved)
{
	const struct modifier *m = modifiers;
	const char *dot = strrchr(field, '.');
	struct item *item = &h->items[h->nr_items];

	if (h->nr_items == MAX_COLUMNS || h->names.count + 2 > MAX_COLUMNS)
		return tc_error_new(TC_ELIMIT, "a histogram has over %d columns", MAX_COLUMNS - 2);
	while (!tc_starts_with(dot ? dot + 1 : "", m->name))
		m++;
	h->nr_items++;
	field += *field == '$';
	snprintf(item->name, sizeof(item->name), "%.*s",
		 (int)(dot ? (size_t)(dot - field) : strlen(field)), field);
	item->form = saved ? SAVED : m->form;
	if (saved)
		return add_column(h, item->name, "");
	if (tc_streq(field, "stacktrace") || tc_streq(field, "common_stacktrace"))
		item->form = STACK;
	for (size_t i = 0; i < 2 && m->suffixes[i]; i++)
		TC_TRY(add_column(h, item->name, m->suffixes[i]));
	return NULL;
}

/* Adds the items of each list that follows `start` in the trigger. */
static bool split_lists(const char *trigger, const char *start, struct tc_strings *out)
{
	for (const char *at = trigger; (at = strstr(at, start));) {
		TC_AUTO_FREE char *list = NULL;

		at += strlen(start);
		list = strndup(at, strcspn(at, strchr(start, '(') ? ")" : ": "));
		if (!list || !tc_strings_split(out, list, ","))
			return false;
	}
	return true;
}

/* Each onmax() and onchange() prints its value and all saved fields, unless it takes a snapshot. */
static struct tc_error *describe_actions(struct tc_histogram *h, const char *trigger)
{
	TC_AUTO_STRINGS saved = { 0 };

	TC_TRY_ALLOC(split_lists(trigger, ").save(", &saved));
	for (const char *at = trigger; (at = strstr(at, ":on")); at++) {
		bool max = tc_starts_with(at, ":onmax(");

		if ((!max && !tc_starts_with(at, ":onchange(")) ||
		    tc_starts_with(strchrnul(at, ')'), ").snapshot("))
			continue;
		TC_TRY(add_item(h, max ? "max" : "changed", false));
		for (size_t i = 0; i < saved.count; i++)
			TC_TRY(add_item(h, saved.items[i], true));
	}
	return NULL;
}

static struct tc_error *describe(struct tc_histogram *h)
{
	TC_AUTO_FREE char *trigger = strndup(h->trigger, strcspn(h->trigger, " "));
	TC_AUTO_STRINGS keys = { 0 };
	TC_AUTO_STRINGS values = { 0 };

	TC_TRY_ALLOC(trigger && split_lists(trigger, ":keys=", &keys) &&
		     split_lists(trigger, ":vals=", &values));
	if (!keys.count)
		return tc_error_new(TC_ECORRUPT, "a trigger has no keys");
	for (size_t i = 0; i < keys.count; i++)
		TC_TRY(add_item(h, keys.items[i], false));
	h->nr_keys = keys.count;
	/* The first is hitcount. The kernel prints no value that is an expression. */
	for (size_t i = !!strstr(trigger, ":nohitcount"); i < values.count; i++) {
		if (!strpbrk(values.items[i], "+-*/"))
			TC_TRY(add_item(h, values.items[i], false));
	}
	return describe_actions(h, trigger);
}

/* Each of these takes something from `at`, which becomes NULL if that is not there. */
struct hist_reader {
	struct tc_histogram *h;
	const char *at;
};

static void skip_past(struct hist_reader *r, const char *mark)
{
	r->at = r->at ? strstr(r->at, mark) : NULL;
	if (r->at)
		r->at += strlen(mark);
}

static void put(struct hist_reader *r, struct tc_datum value)
{
	tc_buf_add(&r->h->cells, &value, sizeof(value));
}

static void put_text_from(struct hist_reader *r, size_t start)
{
	put(r, (struct tc_datum){ TC_DATUM_TEXT, r->h->texts.len - start, { (int64_t)start } });
}

static struct tc_datum take_number(struct hist_reader *r, int base)
{
	const char *start = r->at ? r->at + strspn(r->at, " ") : "";
	char *end;
	uint64_t number = strtoull(start, &end, base);

	r->at = end > start ? end : NULL;
	return *start == '-' ? tc_datum_int((int64_t)number) : tc_datum_uint(number);
}

/* Text that is padded to `width`, up to `end`. */
static void put_text(struct hist_reader *r, size_t width, const char *end)
{
	const char *stop = r->at ? strstr(r->at + strnlen(r->at, width), end) : NULL;
	size_t start = r->h->texts.len, length = stop ? stop - r->at : 0;

	while (length && r->at[length - 1] == ' ')
		length--;
	tc_buf_add(&r->h->texts, r->at, length);
	put_text_from(r, start);
	r->at = stop;
}

static void put_number_or_text(struct hist_reader *r, size_t width, const char *end)
{
	struct hist_reader trial = *r;
	struct tc_datum number = take_number(&trial, 10);

	if (trial.at && trial.at - r->at >= NUMBER_WIDTH && trial.at - r->at < (ptrdiff_t)width &&
	    tc_starts_with(trial.at, end)) {
		put(r, number);
		r->at = trial.at;
	} else {
		put_text(r, width, end);
	}
}

static void put_stack(struct hist_reader *r)
{
	size_t start = r->h->texts.len;

	skip_past(r, "stacktrace");
	if (r->at && tc_starts_with(r->at, ":\n"))
		r->at += 2;
	while (r->at && tc_starts_with(r->at, FRAME_INDENT)) {
		const char *frame = r->at + strlen(FRAME_INDENT);

		tc_buf_fill(&r->h->texts, '\n', r->h->texts.len > start);
		tc_buf_add(&r->h->texts, frame, strcspn(frame, "\n"));
		skip_past(r, "\n");
	}
	put_text_from(r, start);
}

/* "NAME   [ 12]" gives the number first. */
static void put_named_number(struct hist_reader *r, size_t width)
{
	const char *name = r->at, *after;

	r->at = r->at ? r->at + strnlen(r->at, width) : NULL;
	skip_past(r, "[");
	put(r, take_number(r, 10));
	skip_past(r, "]");
	after = r->at;
	r->at = name;
	put_text(r, width, "[");
	r->at = after;
}

static void put_percent(struct hist_reader *r)
{
	struct hist_reader trial = *r;
	double whole = (double)take_number(&trial, 10).unsigned_number;

	/* Otherwise it is [ERROR]. */
	skip_past(&trial, ".");
	whole += (double)take_number(&trial, 10).unsigned_number / 100;
	put(r, TC_DATUM_IF(trial.at, tc_datum_real(whole)));
}

/* `end` is what follows it. */
static void put_item(struct hist_reader *r, enum form form, const char *end)
{
	if (form == STACK) {
		put_stack(r);
		return;
	}
	skip_past(r, ":");
	r->at = r->at ? r->at + (*r->at == ' ') : NULL;
	if (form == HEX) {
		put(r, take_number(r, 16));
	} else if (form == SYMBOL) {
		skip_past(r, "[");
		put(r, take_number(r, 16));
		skip_past(r, "] ");
		put_text(r, 0, end);
	} else if (form == EXECNAME || form == SYSCALL) {
		put_named_number(r, form == EXECNAME ? COMM_WIDTH : 0);
	} else if (form == LOG2) {
		skip_past(r, "2^");
		put(r, take_number(r, 10));
	} else if (form == BUCKETS) {
		skip_past(r, "~");
		put(r, take_number(r, 10));
		skip_past(r, "-");
		put(r, take_number(r, 10));
	} else if (form == PERCENT) {
		put_percent(r);
	} else if (form != GRAPH) {
		put_number_or_text(r, form == SAVED ? SAVED_TEXT_WIDTH : KEY_TEXT_WIDTH, end);
	}
}

static void take_row(struct hist_reader *r)
{
	const struct tc_histogram *h = r->h;
	bool has_stack = false;

	for (size_t i = 0; i < h->nr_items; i++) {
		const struct item *item = &h->items[i];
		const char *end = "";

		has_stack |= item->form == STACK;
		if (i + 1 < h->nr_keys)
			end = ", ";
		else if (i + 1 == h->nr_keys)
			end = has_stack ? "}" : " }";
		else if (item->form == SAVED)
			end = i + 1 < h->nr_items && item[1].form == SAVED ? "  " : "\n";
		put_item(r, item->form, end);
	}
	skip_past(r, "\n");
}

static struct tc_error *fill_rows(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_histogram *h = owner;
	struct tc_datum row[MAX_COLUMNS];
	size_t size = h->names.count * sizeof(*row), index;

	if (!tc_table_part(cursor, h->nr_rows, &index))
		return NULL;
	memcpy(row, h->cells.data + index * size, size);
	for (size_t i = 0; i < h->names.count; i++) {
		if (row[i].type == TC_DATUM_TEXT)
			row[i].bytes = row[i].size ? h->texts.data + row[i].number : "";
	}
	return tc_table_add(cursor, row);
}

/* The name of the folder that is `levels` above the file. */
static struct tc_blob folder_of(const char *path, unsigned int levels)
{
	const char *end = path + strlen(path), *start = tc_base_name(path);

	for (; levels && start > path; levels--) {
		for (end = --start; start > path && start[-1] != '/';)
			start--;
	}
	return (struct tc_blob){ start, end - start };
}

static struct tc_error *choose_name(const struct tc_histograms *set, struct tc_histogram *h)
{
	struct tc_blob event = folder_of(h->path, 1);
	size_t earlier = 1;

	for (size_t i = 0; set->items[i] != h; i++) {
		struct tc_blob other = folder_of(set->items[i]->path, 1);

		earlier += other.size == event.size && !memcmp(other.data, event.data, event.size);
	}
	h->name = earlier > 1 ? tc_format("hist_%.*s_%zu", (int)event.size,
					  (const char *)event.data, earlier) :
				tc_format("hist_%.*s", (int)event.size, (const char *)event.data);
	return h->name ? NULL : tc_error_nomem();
}

static struct tc_error *take_histogram(struct hist_reader *r)
{
	struct tc_histogram *h = r->h;
	size_t length = strcspn(r->at, "\n");
	char *state;

	TC_TRY_ALLOC(h->trigger = strndup(r->at, length));
	state = strrchr(h->trigger, '[');
	if (state && state > h->trigger && state[-1] == ' ')
		state[-1] = '\0';
	TC_TRY(describe(h));
	skip_past(r, "#\n\n");
	for (; r->at && tc_starts_with(r->at, "{ "); h->nr_rows += !!r->at)
		take_row(r);
	TC_TRY_ALLOC(!h->cells.failed && !h->texts.failed);
	skip_past(r, "\nTotals:\n    Hits:");
	h->hits = take_number(r, 10).unsigned_number;
	skip_past(r, "Dropped:");
	h->dropped = take_number(r, 10).unsigned_number;
	if (!r->at || !h->names.count)
		return tc_error_new(TC_ECORRUPT, "what follows row %zu is of an unknown form",
				    (size_t)h->nr_rows);
	h->table = (struct tc_table){ h->name,
				      h->columns,
				      h->names.count,
				      fill_rows,
				      .keys = (const char *const *)h->names.items,
				      .owner = h };
	return NULL;
}

struct tc_error *tc_histograms_parse(struct tc_histograms *set, const char *path, const char *text)
{
	struct hist_reader r = { .at = text };

	for (skip_past(&r, HEADING); r.at; skip_past(&r, HEADING)) {
		TC_AUTO_FREE struct tc_histogram *h = calloc(1, sizeof(*h));
		struct tc_error *err;

		TC_TRY_ALLOC(h && TC_PUSH(set->items, set->count));
		r.h = set->items[set->count - 1] = TC_TAKE(h);
		r.h->path = strdup(path);
		err = r.h->path ? choose_name(set, r.h) ?: take_histogram(&r) : tc_error_nomem();
		if (err) {
			histogram_free(set->items[--set->count]);
			return tc_error_wrap(err, "%s", path);
		}
	}
	return NULL;
}

struct tc_error *tc_histograms_read(struct tc_histograms *set, const char *path)
{
	TC_AUTO_BUF text = { 0 };

	TC_TRY(tc_read_file(path, &text));
	return tc_histograms_parse(set, path, tc_buf_str(&text));
}

const struct tc_table *tc_histogram_table(const struct tc_histogram *histogram)
{
	return &histogram->table;
}

uint64_t tc_histogram_dropped(const struct tc_histogram *histogram)
{
	return histogram->dropped;
}

static struct tc_datum folder_datum(const char *path, unsigned int levels)
{
	struct tc_blob name = folder_of(path, levels);

	return tc_datum_bytes(TC_DATUM_TEXT, name.data, name.size);
}

static struct tc_error *fill_list(void *owner, struct tc_table_cursor *cursor)
{
	const struct tc_histograms *set = owner;
	const struct tc_histogram *h;
	size_t index;

	if (!tc_table_part(cursor, set->count, &index))
		return NULL;
	h = set->items[index];
	return TC_TABLE_ADD(
		cursor, tc_datum_name(h->name),
		strstr(h->path, "/instances/") ? folder_datum(h->path, 4) : tc_datum_name(""),
		folder_datum(h->path, 2), folder_datum(h->path, 1), tc_datum_uint(h->hits),
		tc_datum_uint(h->nr_rows), tc_datum_uint(h->dropped), tc_datum_name(h->trigger));
}

struct tc_error *tc_histograms_result(struct tc_histograms *set, struct tc_result *out)
{
	static const struct tc_column columns[] = {
		TC_TEXT("name"),	   TC_TEXT("instance"),	   TC_TEXT("system"),
		TC_TEXT("event"),	   TC_UINT("hits", COUNT), TC_UINT("entries", COUNT),
		TC_UINT("dropped", COUNT), TC_TEXT("definition"),
	};
	static const struct tc_table list = { "hists", TC_COLUMNS(columns), fill_list };

	for (size_t i = 0; i < set->count; i++)
		TC_TRY(tc_result_add(out, &set->items[i]->table, set->items[i], 0));
	return tc_result_add(out, &list, set, 0);
}
