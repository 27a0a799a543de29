/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/generator.h"

#include "base/units.h"
#include "dat/writer.h"
#include "ring/encode.h"
#include "schema/text.h"
#include "support/generator-state.h"

struct lane {
	struct tc_ring_encoder encoder;
	struct tc_buf pages;
};

void generator_fail(const struct generator *g, const char *fmt, ...)
{
	va_list args;

	fputs("generator: ", stderr);
	if (g->line.size)
		fprintf(stderr, "%.*s: ", (int)g->line.size, (const char *)g->line.data);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

void generator_check(const struct generator *g, struct tc_error *err)
{
	if (err)
		generator_fail(g, "%s", err->text);
}

struct generator *generator_new(const struct tc_layout *layout)
{
	static const struct tc_layout usual = { .long_size = 8, .page_size = 4096 };
	struct generator *g = calloc(1, sizeof(*g));

	generator_need(g);
	g->next_id = 1;
	generator_check(g, tc_meta_new(layout ? layout : &usual, 1, &g->meta));
	generator_check(g, tc_meta_set_default_headers(g->meta));
	generator_run(g, "clock local");
	return g;
}

static void free_lane(void *lane)
{
	tc_buf_free(&((struct lane *)lane)->pages);
	free(lane);
}

void generator_free(struct generator *g)
{
	if (!g)
		return;
	for (size_t i = 0; i < g->temporary_files.count; i++)
		unlink(g->temporary_files.items[i]);
	tc_strings_free(&g->temporary_files);
	for (int part = 0; part < TC_NR_PARTS; part++)
		tc_buf_free(&g->parts[part]);
	generator_free_events(g);
	tc_map_free(&g->lanes, free_lane);
	tc_map_free(&g->symbols, free);
	tc_map_free(&g->strings, free);
	tc_intern_free(&g->names);
	tc_buf_free(&g->payload);
	tc_meta_free(g->meta);
	free(g);
}

static void have_cpus(struct generator *g, uint64_t count)
{
	if (count > TC_MAX_CPUS)
		generator_fail(g, "too many CPUs");
	g->meta->nr_cpus = TC_MAX(g->meta->nr_cpus, count);
	for (size_t i = 0; i < g->meta->nr_buffers; i++)
		g->meta->buffers[i].nr_cpus = g->meta->nr_cpus;
}

static struct lane *lane_of(struct generator *g, size_t buffer, uint32_t cpu)
{
	uint64_t key = (uint64_t)buffer << 32 | cpu;
	struct lane *lane = tc_map_get(&g->lanes, key);

	if (lane)
		return lane;
	have_cpus(g, cpu + UINT64_C(1));
	lane = calloc(1, sizeof(*lane));
	generator_need(lane && tc_map_put(&g->lanes, key, lane));
	lane->encoder.layout = g->meta->layout;
	lane->encoder.layout.page_size = g->meta->buffers[buffer].page_size;
	return lane;
}

void generator_add_record(struct generator *g, uint32_t cpu, uint64_t ts, const void *data,
			  size_t size)
{
	struct lane *lane = lane_of(g, g->buffer, cpu);

	if (ts < lane->encoder.ts)
		generator_fail(g, "time goes back on CPU %u", cpu);
	generator_check(g, tc_ring_add(&lane->encoder, &lane->pages, ts, data, size));
}

/* A word that may be left out is NULL then. */
static const char *word(const struct words *w, size_t index)
{
	return index < w->count ? w->items[index].data : NULL;
}

static uint64_t number(struct generator *g, const struct words *w, size_t index)
{
	return generator_number(g, w->items[index].data);
}

static uint64_t parse_time(struct generator *g, const char *text)
{
	uint64_t ns;

	if (!strchr(text, '.'))
		return generator_number(g, text);
	generator_check(g, tc_parse_duration(text, &ns));
	return ns;
}

static void run_record(struct generator *g, const struct words *w)
{
	if (w->count < 4)
		generator_fail(g, "expected TIME CPU PID EVENT");
	generator_fill(g, (int32_t)number(g, w, 2), w->items + 3, w->count - 3);
	generator_add_record(g, number(g, w, 1), parse_time(g, w->items[0].data), g->payload.data,
			     g->payload.len);
}

static void run_raw(struct generator *g, const struct words *w)
{
	TC_AUTO_BUF items = { 0 };
	TC_AUTO_BUF bytes = { 0 };

	tc_buf_printf(&items, "hex:%s", word(w, 3));
	generator_pack(g, (struct tc_blob){ items.data, items.len }, false, &bytes);
	generator_add_record(g, number(g, w, 2), parse_time(g, w->items[1].data), bytes.data,
			     bytes.len);
}

static void run_lost(struct generator *g, const struct words *w)
{
	tc_ring_add_lost(&lane_of(g, g->buffer, number(g, w, 1))->encoder,
			 w->count > 2 ? (int64_t)number(g, w, 2) : TC_LOST_UNKNOWN);
}

static void run_instance(struct generator *g, const struct words *w)
{
	struct tc_meta *meta = g->meta;

	for (g->buffer = 0; g->buffer < meta->nr_buffers; g->buffer++) {
		if (tc_streq(meta->buffers[g->buffer].name, w->items[1].data))
			return;
	}
	generator_check(g,
			tc_meta_add_buffer(meta, word(w, 1),
					   w->count > 3 ? word(w, 3) : meta->buffers->clock,
					   w->count > 2 ? number(g, w, 2) : meta->layout.page_size,
					   meta->nr_cpus));
}

static void run_cpus(struct generator *g, const struct words *w)
{
	have_cpus(g, number(g, w, 1));
}

static void run_clock(struct generator *g, const struct words *w)
{
	TC_AUTO_FREE char *text = tc_format("[%s]\n", word(w, 1));
	struct tc_meta *meta = g->meta;

	generator_need(text);
	generator_check(g, tc_meta_add_buffer(meta, "", word(w, 1), meta->layout.page_size,
					      meta->nr_cpus));
	tc_meta_remove_options(meta, TC_OPTION_TRACECLOCK);
	generator_check(g, tc_meta_add_text_option(meta, TC_OPTION_TRACECLOCK, text));
}

static void run_task(struct generator *g, const struct words *w)
{
	tc_buf_printf(&g->parts[TC_PART_CMDLINES], "%d %s\n", (int)number(g, w, 1), word(w, 2));
	g->changed[TC_PART_CMDLINES] = true;
}

static void run_symbol(struct generator *g, const struct words *w)
{
	generator_add_symbol(g, number(g, w, 1), word(w, 2), word(w, 3));
}

static void run_printk(struct generator *g, const struct words *w)
{
	generator_add_string(g, number(g, w, 1), word(w, 2));
}

static void run_option(struct generator *g, const struct words *w)
{
	generator_check(g, tc_meta_add_text_option(g->meta, number(g, w, 1), word(w, 2)));
}

static void run_option_bytes(struct generator *g, const struct words *w)
{
	TC_AUTO_BUF bytes = { 0 };

	generator_pack(g, w->items[2], false, &bytes);
	generator_check(g, tc_meta_add_option(g->meta, number(g, w, 1), bytes.data, bytes.len));
}

static void run_part(struct generator *g, const struct words *w)
{
	static const char *const names[TC_NR_PARTS] = {
		[TC_PART_KALLSYMS] = "kallsyms", [TC_PART_PRINTK] = "printk",
		[TC_PART_CMDLINES] = "cmdlines", [TC_PART_BTF] = "btf",
		[TC_PART_MODULES] = "modules",
	};

	for (int part = 0; part < TC_NR_PARTS; part++) {
		if (names[part] && tc_streq(names[part], w->items[1].data)) {
			generator_pack(g, w->items[2], false, &g->parts[part]);
			g->changed[part] = true;
			return;
		}
	}
	generator_fail(g, "there is no such part");
}

static void run_latency(struct generator *g, const struct words *w)
{
	generator_check(g, tc_meta_set_latency_text(g->meta, g->buffer, w->items[1].data,
						    w->items[1].size));
}

static void run_event(struct generator *g, const struct words *w)
{
	generator_define_event(g, word(w, 1), word(w, 2), word(w, 3));
}

static void run_format(struct generator *g, const struct words *w)
{
	generator_add_format(g, word(w, 1), w->items[2]);
}

static void run_statement(struct generator *g, const struct words *w)
{
	static const struct {
		const char *name;
		size_t min, max; /* of the words after the name */
		void (*run)(struct generator *g, const struct words *w);
	} statements[] = {
		{ "raw", 3, 3, run_raw },	    { "lost", 1, 2, run_lost },
		{ "instance", 1, 3, run_instance }, { "cpus", 1, 1, run_cpus },
		{ "clock", 1, 1, run_clock },	    { "task", 2, 2, run_task },
		{ "symbol", 2, 3, run_symbol },	    { "printk", 2, 2, run_printk },
		{ "option", 2, 2, run_option },	    { "option-bytes", 2, 2, run_option_bytes },
		{ "part", 2, 2, run_part },	    { "latency", 1, 1, run_latency },
		{ "event", 2, 3, run_event },	    { "format", 2, 2, run_format },
	};
	const char *first = w->items[0].data;

	if (tc_is_digit(*first)) {
		run_record(g, w);
		return;
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(statements); i++) {
		if (!tc_streq(statements[i].name, first))
			continue;
		if (w->count - 1 < statements[i].min || w->count - 1 > statements[i].max)
			generator_fail(g, "the number of words is wrong");
		statements[i].run(g, w);
		return;
	}
	generator_fail(g, "the statement is unknown");
}

static char take_escaped(struct generator *g, struct tc_scan *line)
{
	struct tc_scan digits;
	uint64_t byte;
	char c;

	if (!tc_scan_left(*line))
		generator_fail(g, "the line ends with a backslash");
	c = *line->at++;
	if (c != 'x')
		return c == 'n' ? '\n' : c == 't' ? '\t' : c;
	digits = (struct tc_scan){ line->at, line->at + TC_MIN(tc_scan_left(*line), 2) };
	if (!tc_scan_number(&digits, 16, &byte))
		generator_fail(g, "expected two digits after \\x");
	line->at = digits.at;
	return (char)byte;
}

/* Quotes may open and close anywhere in a word, as in a shell. */
static struct tc_blob take_word(struct generator *g, struct tc_scan *line)
{
	struct tc_buf text = { 0 };
	struct tc_blob taken;
	bool quoted = false;

	while (tc_scan_left(*line) && (quoted || !tc_is_blank(*line->at))) {
		char c = *line->at++;

		if (c == '"')
			quoted = !quoted;
		else
			tc_buf_putc(&text, quoted && c == '\\' ? take_escaped(g, line) : c);
	}
	if (quoted)
		generator_fail(g, "a quote is not closed");
	taken.size = text.len;
	taken.data = tc_buf_take(&text);
	generator_need(taken.data);
	return taken;
}

static struct words split_words(struct generator *g, struct tc_scan line)
{
	struct words w = { 0 };

	g->line = (struct tc_blob){ line.at, tc_scan_left(line) };
	for (line = tc_scan_trim(line); tc_scan_left(line) && *line.at != '#';
	     line = tc_scan_trim(line)) {
		generator_need(TC_PUSH(w.items, w.count));
		w.items[w.count - 1] = take_word(g, &line);
	}
	return w;
}

static void end_statement(struct generator *g, struct words *w)
{
	for (size_t i = 0; i < w->count; i++)
		free((void *)w->items[i].data);
	free(w->items);
	g->line.size = 0;
}

void generator_run(struct generator *g, const char *fmt, ...)
{
	TC_AUTO_FREE char *script = NULL;
	struct tc_scan rest;
	va_list args;

	va_start(args, fmt);
	generator_need(vasprintf(&script, fmt, args) >= 0);
	va_end(args);
	for (rest = (struct tc_scan){ script, script + strlen(script) }; tc_scan_left(rest);) {
		struct words w = split_words(g, tc_scan_until(&rest, '\n'));

		if (w.count)
			run_statement(g, &w);
		end_statement(g, &w);
	}
}

struct tc_blob generator_payload(struct generator *g, int32_t pid, const char *fmt, ...)
{
	TC_AUTO_FREE char *line = NULL;
	struct words w;
	va_list args;

	va_start(args, fmt);
	generator_need(vasprintf(&line, fmt, args) >= 0);
	va_end(args);
	w = split_words(g, (struct tc_scan){ line, line + strlen(line) });
	if (!w.count)
		generator_fail(g, "expected an event");
	generator_fill(g, pid, w.items, w.count);
	end_statement(g, &w);
	return (struct tc_blob){ g->payload.data, g->payload.len };
}

struct tc_meta *generator_meta(struct generator *g)
{
	for (int part = 0; part < TC_NR_PARTS; part++) {
		struct tc_buf *text = &g->parts[part];

		generator_check(g, tc_buf_error(text));
		if (g->changed[part])
			generator_check(g, tc_meta_set_part(g->meta, part, text->data, text->len));
		g->changed[part] = false;
	}
	return g->meta;
}

void generator_pages(struct generator *g, size_t buffer, uint32_t cpu, struct tc_buf *out)
{
	const struct lane *lane = tc_map_get(&g->lanes, (uint64_t)buffer << 32 | cpu);
	struct tc_ring_encoder encoder;

	if (!lane)
		return;
	/* A copy is closed, so that the script can go on in the same page. */
	encoder = lane->encoder;
	tc_buf_add(out, lane->pages.data, lane->pages.len);
	generator_check(g, tc_buf_error(out));
	tc_ring_close_page(&encoder, out);
	if (encoder.lost)
		generator_check(g, tc_ring_add_empty_page(&encoder, out, encoder.ts));
}

void generator_write(struct generator *g, const char *path, struct tc_file_format format)
{
	struct tc_writer_options options = { .format = format,
					     .ctx = &(struct tc_context){ .threads = 1 } };
	TC_AUTO(tc_writer) *writer = NULL;

	generator_check(g, tc_writer_new(path, generator_meta(g), &options, &writer));
	tc_map_for_each (entry, &g->lanes) {
		TC_AUTO_BUF pages = { 0 };

		generator_pages(g, entry->key >> 32, (uint32_t)entry->key, &pages);
		generator_check(g,
				tc_writer_add_pages(writer, entry->key >> 32, (uint32_t)entry->key,
						    pages.data, pages.len));
	}
	generator_check(g, tc_writer_finish(writer));
}

const char *generator_file(struct generator *g, struct tc_file_format format)
{
	const char *folder = getenv("TMPDIR");
	TC_AUTO_FREE char *path = tc_format("%s/generated-XXXXXX", folder ? folder : "/tmp");
	TC_AUTO_CLOSE int fd = path ? mkstemp(path) : -1;

	if (fd < 0)
		generator_fail(g, "cannot create a temporary file");
	generator_need(tc_strings_add(&g->temporary_files, path));
	generator_write(g, path, format);
	return g->temporary_files.items[g->temporary_files.count - 1];
}
