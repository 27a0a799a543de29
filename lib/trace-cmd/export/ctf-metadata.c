/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "export/ctf-metadata.h"

#include "schema/text.h"

/* Viewers choose the names that they look for by the tracer's name and version. */
#define ENVIRONMENT                                                                                \
	"\tdomain = \"kernel\";\n"                                                                 \
	"\ttracer_name = \"lttng-modules\";\n"                                                     \
	"\ttracer_major = 2;\n"                                                                    \
	"\ttracer_minor = 13;\n"                                                                   \
	"\ttracer_patchlevel = 0;\n"                                                               \
	"\texported_by = \"trace-cmd\";\n"

/* A name's first underscore is not part of it: it only keeps the name from being a keyword. */
static const char streams[] = "clock {\n"
			      "\tname = \"monotonic\";\n"
			      "\tfreq = 1000000000;\n"
			      "\toffset = 0;\n"
			      "\tabsolute = TRUE;\n"
			      "};\n\n"
			      "typealias integer { size = 64; align = 8; signed = false;\n"
			      "\tmap = clock.monotonic.value; } := stamp_t;\n\n"
			      "stream {\n"
			      "\tid = 0;\n"
			      "\tpacket.context := struct {\n"
			      "\t\tstamp_t timestamp_begin;\n"
			      "\t\tstamp_t timestamp_end;\n"
			      "\t\tuint64_t content_size;\n"
			      "\t\tuint64_t packet_size;\n"
			      "\t\tuint64_t events_discarded;\n"
			      "\t\tuint32_t cpu_id;\n"
			      "%s"
			      "\t};\n"
			      "\tevent.header := struct {\n"
			      "\t\tuint32_t id;\n"
			      "\t\tstamp_t timestamp;\n"
			      "\t};\n"
			      "\tevent.context := struct {\n"
			      "\t\tint32_t _tid;\n"
			      "\t\tstring _procname;\n"
			      "\t\thex8_t _flags;\n"
			      "\t\tuint8_t _preempt_count;\n"
			      "\t};\n"
			      "};\n";

static void put_trace(struct tc_buf *out)
{
	tc_buf_puts(out, "/* CTF 1.8 */\n\n");
	for (int bits = 8; bits <= 64; bits *= 2)
		tc_buf_printf(
			out,
			"typealias integer { size = %1$d; align = 8; signed = true; } := "
			"int%1$d_t;\n"
			"typealias integer { size = %1$d; align = 8; signed = false; } := "
			"uint%1$d_t;\n"
			"typealias integer { size = %1$d; align = 8; signed = false; base = 16; } "
			":= hex%1$d_t;\n",
			bits);
	tc_buf_puts(out, "\ntrace {\n"
			 "\tmajor = 1;\n"
			 "\tminor = 8;\n"
			 "\tbyte_order = le;\n"
			 "\tpacket.header := struct {\n"
			 "\t\tuint32_t magic;\n"
			 "\t\tuint32_t stream_id;\n"
			 "\t\tuint64_t stream_instance_id;\n"
			 "\t};\n"
			 "};\n\n");
}

static void put_environment(struct tc_buf *out, const struct tc_meta *meta)
{
	static const char *const keys[] = { "sysname", "hostname", "kernel_release", "machine" };
	const struct tc_option *uname = tc_meta_option(meta, TC_OPTION_UNAME);
	const char *text = uname ? uname->payload.data : "";
	struct tc_scan words = { text, text + strlen(text) };

	tc_buf_puts(out, "env {\n" ENVIRONMENT);
	for (size_t i = 0; i < TC_ARRAY_SIZE(keys); i++) {
		struct tc_scan word = tc_scan_word(&words);

		if (!tc_scan_left(word))
			break;
		tc_buf_printf(out, "\t%s = \"", keys[i]);
		for (const char *c = word.at; c < word.end; c++)
			tc_buf_putc(out, (char)(tc_is_word(*c) || strchr(".+-", *c) ? *c : '_'));
		tc_buf_puts(out, "\";\n");
	}
	tc_buf_puts(out, "};\n\n");
}

/* What LTTng puts before the kernel's name of an event. */
static const char *lttng_prefix(const struct tc_export_type *type)
{
	if (tc_streq(type->system, "irq") && tc_starts_with(type->name, "softirq_"))
		return "irq_";
	return tc_streq(type->system, "irq_vectors") ? "x86_irq_vectors_" : "";
}

static bool has_column(const struct tc_event_columns *columns, const char *name)
{
	for (size_t i = 0; i < columns->count; i++) {
		if (tc_streq(columns->items[i].name, name))
			return true;
	}
	return false;
}

/* The scheduler's "pid" is a thread's id, which LTTng calls "tid". */
static char *lttng_name(const struct tc_event_columns *columns, const char *name)
{
	size_t length = strlen(name);
	char *renamed = strdup(name);

	if (!renamed || !columns->event || !tc_streq(columns->event->system, "sched") ||
	    length < 3 || !tc_streq(name + length - 3, "pid") ||
	    (length > 3 && name[length - 4] != '_'))
		return renamed;
	renamed[length - 3] = 't';
	if (has_column(columns, renamed))
		renamed[length - 3] = 'p';
	return renamed;
}

static struct tc_error *put_field(struct tc_buf *out, const struct tc_event_columns *columns,
				  const struct tc_event_column *column)
{
	TC_AUTO_FREE char *name = lttng_name(columns, column->name);
	TC_AUTO_FREE char *count = tc_format("_%s_length", column->name);
	const char *type = column->is_signed ? "int" : column->is_address ? "hex" : "uint";
	uint32_t fixed = tc_ctf_fixed_length(column);

	for (size_t n = 2; count && has_column(columns, count); n++) {
		free(count);
		count = tc_format("_%s_length%zu", column->name, n);
	}
	TC_TRY_ALLOC(name && count);
	if (tc_column_is_text(column))
		tc_buf_printf(out, "\t\tstring _%s;\n", name);
	else if (column->kind == TC_COLUMN_NUMBER)
		tc_buf_printf(out, "\t\t%s%d_t _%s;\n", type, 8 * column->width, name);
	else if (fixed)
		tc_buf_printf(out, "\t\t%s%d_t _%s[%u];\n", type, 8 * column->width, name, fixed);
	else
		tc_buf_printf(out, "\t\tuint32_t _%s;\n\t\t%s%d_t _%s[_%s];\n", count, type,
			      8 * column->width, name, count);
	return NULL;
}

struct tc_error *tc_ctf_metadata(const struct tc_exporter *e, uint32_t input, struct tc_buf *out)
{
	const struct tc_meta *meta = tc_file_meta(e->trace->files[input]);

	put_trace(out);
	put_environment(out, meta);
	tc_buf_printf(out, streams, meta->nr_buffers > 1 ? "\t\tstring _instance;\n" : "");
	for (size_t i = 0; i < e->nr_types; i++) {
		const struct tc_event_columns *columns = &e->types[i]->columns;

		if (e->types[i]->input != input)
			continue;
		tc_buf_printf(out,
			      "\nevent {\n\tname = \"%s%s\";\n\tid = %zu;\n\tstream_id = 0;\n"
			      "\tfields := struct {\n",
			      lttng_prefix(e->types[i]), e->types[i]->name, i);
		for (size_t j = 0; j < columns->count; j++)
			TC_TRY(put_field(out, columns, &columns->items[j]));
		tc_buf_puts(out, "\t};\n};\n");
	}
	return tc_buf_error(out);
}
