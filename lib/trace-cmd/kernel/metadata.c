/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/metadata.h"
#include "kernel/bpf.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/io.h"
#include "kernel/clock.h"
#include "kernel/cpus.h"
#include "kernel/events.h"
#include "kernel/journal.h"
#include "kernel/tracefs.h"
#include "schema/enumerators.h"
#include "schema/ticks.h"
#include "symbols/sample.h"

#define KPTR_RESTRICT "/proc/sys/kernel/kptr_restrict"

/* A number of one field of header_page: "field: local_t commit;\toffset:8;\tsize:8;". */
static uint32_t header_number(const char *header, const char *field, const char *key)
{
	const char *at = strstr(header, field);

	at = at ? strstr(at, key) : NULL;
	return at ? (uint32_t)strtoul(at + strlen(key), NULL, 10) : 0;
}

static struct tc_error *read_layout(const char *instance, struct tc_layout *layout)
{
	TC_AUTO_FREE char *header = NULL;

	TC_TRY(tc_tracefs_read_text(instance, "events/header_page", &header));
	*layout = (struct tc_layout){
		.big_endian = TC_HOST_BIG_ENDIAN,
		.long_size = header_number(header, "commit;", "size:"),
		.page_size = header_number(header, "data;", "offset:") +
			     header_number(header, "data;", "size:"),
	};
	if ((layout->long_size != 4 && layout->long_size != 8) || layout->page_size < 256)
		return tc_error_new(TC_EFORMAT, "events/header_page describes no ring-buffer page");
	return NULL;
}

static struct tc_error *read_part(struct tc_meta *meta, enum tc_part part, const char *instance,
				  const char *file)
{
	TC_AUTO_BUF text = { 0 };

	if (!tc_tracefs_exists(instance, file))
		return NULL;
	TC_TRY(tc_tracefs_read(instance, file, &text));
	return tc_meta_set_part(meta, part, text.data, text.len);
}

/* At 2 the addresses are hidden even from root. At 1 they stay hidden from everyone else. */
static struct tc_error *read_symbols(struct tc_meta *meta)
{
	TC_AUTO(tc_journal) *journal = NULL;

	if (tc_tracefs_holds("", KPTR_RESTRICT, "2") && access(KPTR_RESTRICT, W_OK) == 0) {
		TC_TRY(tc_journal_new(NULL, &journal));
		TC_TRY(tc_journal_set(journal, "", KPTR_RESTRICT, "1"));
	}
	return read_part(meta, TC_PART_KALLSYMS, "", "/proc/kallsyms");
}

struct tc_error *tc_metadata_read_part(struct tc_meta *meta, enum tc_part part)
{
	static const char *const files[TC_NR_PARTS] = {
		[TC_PART_HEADER_PAGE] = "events/header_page",
		[TC_PART_HEADER_EVENT] = "events/header_event",
		[TC_PART_PRINTK] = "printk_formats",
		[TC_PART_CMDLINES] = "saved_cmdlines",
		[TC_PART_BTF] = (TC_BTF_FOLDER "/vmlinux"),
		[TC_PART_MODULES] = "/proc/modules",
	};

	return files[part] ? read_part(meta, part, "", files[part]) : read_symbols(meta);
}

static struct tc_error *add_buffer(struct tc_meta *meta, const char *name)
{
	TC_AUTO_FREE char *clock = NULL;
	struct tc_layout layout;

	TC_TRY(read_layout(name, &layout));
	TC_TRY(tc_clock_current(name, &clock));
	return tc_meta_add_buffer(meta, name, clock, layout.page_size, meta->nr_cpus);
}

static struct tc_error *add_identity(struct tc_meta *meta)
{
	TC_AUTO_FREE char *line = NULL;
	struct utsname machine = { 0 };
	uint64_t id;

	uname(&machine);
	line = tc_format("%s %s %s %s", machine.sysname, machine.nodename, machine.release,
			 machine.machine);
	TC_TRY_ALLOC(line);
	TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_UNAME, line));
	/* Early in a boot there may be no randomness to be had without waiting. */
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = tc_now() * UINT64_C(0x9e3779b97f4a7c15) ^ (uint64_t)getpid();
	return tc_meta_add_option(meta, TC_OPTION_TRACEID, &id, sizeof(id));
}

struct tc_error *tc_metadata_new(const struct tc_strings *buffers, struct tc_meta **out)
{
	/* Readers take the page size and the kind of clock of a whole file from the top buffer. */
	const char *model = tc_strings_has(buffers, "") || !buffers->count ? "" : buffers->items[0];
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO_STRINGS tracers = { 0 };
	TC_AUTO_BUF clocks = { 0 };
	struct tc_layout layout;

	TC_TRY(read_layout(model, &layout));
	TC_TRY(tc_meta_new(&layout, tc_kernel_cpus(), &meta));
	meta->user_long_size = sizeof(long);
	meta->buffers[0].nr_cpus = 0;
	for (size_t i = 0; i < buffers->count; i++)
		TC_TRY(add_buffer(meta, buffers->items[i]));
	if (*model)
		TC_TRY(tc_meta_add_buffer(meta, "", meta->buffers[1].clock, layout.page_size, 0));
	TC_TRY(read_part(meta, TC_PART_HEADER_PAGE, model, "events/header_page"));
	TC_TRY(tc_metadata_read_part(meta, TC_PART_HEADER_EVENT));
	TC_TRY(tc_metadata_read_part(meta, TC_PART_PRINTK));
	TC_TRY(tc_events_of_system(TC_TRACER_SYSTEM, &tracers));
	TC_TRY(tc_metadata_add_formats(meta, &tracers));
	if (tc_tracefs_exists(model, "trace_clock")) {
		TC_TRY(tc_tracefs_read(model, "trace_clock", &clocks));
		TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_TRACECLOCK, tc_buf_str(&clocks)));
	}
	TC_TRY(add_identity(meta));
	*out = TC_TAKE(meta);
	return NULL;
}

bool tc_metadata_is_own_buffer(const struct tc_meta *meta, size_t buffer)
{
	const char *name = meta->buffers[buffer].name;
	const char *system = tc_streq(name, TC_SAMPLE_INSTANCE) ? TC_SAMPLE_SYSTEM :
			     tc_streq(name, TC_BPF_INSTANCE)	? TC_BPF_SYSTEM :
								  NULL;

	for (size_t i = 0; system && i < meta->nr_formats; i++) {
		if (tc_streq(meta->formats[i].system, system))
			return true;
	}
	return false;
}

static uint16_t format_id(struct tc_blob text)
{
	const char *at = memmem(text.data, text.size, "\nID: ", 5);

	return at ? (uint16_t)strtoul(at + 5, NULL, 10) : 0;
}

/* Sets `ids` to those of `wanted` (NULL: all) that have no format yet. True if there are any. */
static bool find_missing(const struct tc_meta *meta, const uint8_t *wanted, uint8_t *ids)
{
	bool any = false;

	for (size_t i = 0; i < TC_EVENT_ID_BYTES; i++)
		ids[i] = wanted ? wanted[i] : UINT8_MAX;
	for (size_t i = 0; i < meta->nr_formats; i++) {
		uint16_t id = format_id(meta->formats[i].text);

		ids[id / 8] &= ~(1 << id % 8);
	}
	for (size_t i = 0; i < TC_EVENT_ID_BYTES; i++)
		any |= ids[i];
	return any;
}

/* A copy of a tracefs tree may be of another kernel, with other values and another tick. */
static bool is_running_kernel(void)
{
	const char *root;
	TC_AUTO(tc_error) *err = tc_tracefs_root(&root);
	struct statfs system;

	return !err && statfs(root, &system) == 0 &&
	       (system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC);
}

static struct tc_error *add_formats(struct tc_meta *meta, const struct tc_strings *events,
				    uint8_t *ids)
{
	TC_AUTO(tc_enumerators) *enumerators = tc_enumerators_new(TC_BTF_FOLDER);
	bool is_running = is_running_kernel();
	struct timespec tick = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	TC_TRY_ALLOC(enumerators);
	for (size_t i = 0; i < events->count; i++) {
		struct tc_event_path file = tc_event_file(events->items[i], "format");
		TC_AUTO_FREE char *system =
			strndup(events->items[i], strcspn(events->items[i], ":"));
		TC_AUTO_BUF text = { 0 };
		TC_AUTO(tc_error) *err = tc_tracefs_read("", file.text, &text);
		uint16_t id;

		TC_TRY_ALLOC(system);
		/* A probe or a module may go at any time, and its events with it. */
		if (err && !tc_tracefs_exists("", file.text))
			continue;
		TC_TRY(TC_TAKE(err));
		id = format_id((struct tc_blob){ tc_buf_str(&text), text.len });
		if (!(ids[id / 8] >> id % 8 & 1))
			continue;
		if (is_running) {
			TC_TRY(tc_spell_out_ticks(&text, tick.tv_nsec));
			TC_TRY(tc_enumerators_resolve(enumerators, &meta->layout, &text));
		}
		TC_TRY(tc_meta_add_format(meta, system, text.data, text.len));
		ids[id / 8] &= ~(1 << id % 8);
	}
	return NULL;
}

struct tc_error *tc_metadata_add_formats(struct tc_meta *meta, const struct tc_strings *events)
{
	uint8_t ids[TC_EVENT_ID_BYTES];

	find_missing(meta, NULL, ids);
	return add_formats(meta, events, ids);
}

struct tc_error *tc_metadata_add_formats_by_id(struct tc_meta *meta, const uint8_t *ids)
{
	uint8_t missing[TC_EVENT_ID_BYTES];
	TC_AUTO_STRINGS events = { 0 };

	if (!find_missing(meta, ids, missing))
		return NULL;
	TC_TRY(tc_events_available(&events));
	return add_formats(meta, &events, missing);
}

static struct tc_error *add_last_boot(struct tc_meta *meta, const char *instance)
{
	TC_AUTO_BUF text = { 0 };

	tc_buf_printf(&text, "%s:", instance);
	TC_TRY(tc_tracefs_read(instance, "last_boot_info", &text));
	TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_LAST_BOOT_INFO, tc_buf_str(&text)));
	return tc_metadata_read_part(meta, TC_PART_MODULES);
}

struct tc_error *tc_metadata_add_extras(struct tc_meta *meta)
{
	bool arguments = false;

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const char *name = meta->buffers[i].name;

		if (!meta->buffers[i].nr_cpus)
			continue;
		arguments |= tc_tracefs_holds(name, "options/func-args", "1") ||
			     tc_tracefs_holds(name, "options/funcgraph-args", "1");
		if (tc_tracefs_exists(name, "last_boot_info"))
			TC_TRY(add_last_boot(meta, name));
	}
	return arguments ? tc_metadata_read_part(meta, TC_PART_BTF) : NULL;
}

struct tc_error *tc_metadata_add_statistics(struct tc_meta *meta)
{
	TC_AUTO_BUF text = { 0 };

	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const char *name = meta->buffers[i].name;

		if (tc_metadata_is_own_buffer(meta, i))
			continue;
		text.len = 0;
		tc_buf_printf(&text, "\nBuffer: %s\n\n", name);
		if (*name)
			TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_CPUSTAT, tc_buf_str(&text)));
		for (uint32_t cpu = 0; cpu < meta->buffers[i].nr_cpus; cpu++) {
			struct tc_cpu_path file = tc_cpu_file(cpu, "stats");

			text.len = 0;
			tc_buf_printf(&text, "CPU: %u\n", cpu);
			if (tc_tracefs_exists(name, file.text))
				TC_TRY(tc_tracefs_read(name, file.text, &text));
			TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_CPUSTAT, tc_buf_str(&text)));
		}
	}
	return tc_buf_error(&text);
}

struct tc_error *tc_metadata_add_latency_texts(struct tc_meta *meta)
{
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		TC_AUTO_BUF text = { 0 };

		if (!meta->buffers[i].is_latency || meta->buffers[i].latency_text.size)
			continue;
		TC_TRY(tc_tracefs_read(meta->buffers[i].name, "trace", &text));
		TC_TRY(tc_meta_set_latency_text(meta, i, text.data, text.len));
	}
	return NULL;
}

static struct tc_error *add_scale(struct tc_meta *meta, const struct tc_tsc_scale *scale)
{
	uint8_t payload[16] = { 0 }; /* it ends with an offset that no reader applies */

	tc_store32(payload, scale->multiplier, false);
	tc_store32(payload + 4, scale->shift, false);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		char *clock = strdup(TC_CLOCK_TSC2NSEC);

		TC_TRY_ALLOC(clock);
		free(meta->buffers[i].clock);
		meta->buffers[i].clock = clock;
	}
	return tc_meta_add_option(meta, TC_OPTION_TSC2NSEC, payload, sizeof(payload));
}

struct tc_error *tc_metadata_add_times(struct tc_meta *meta, const struct tc_time_options *options)
{
	const char *timekeeper =
		meta->buffers[!meta->buffers[0].nr_cpus && meta->nr_buffers > 1].name;
	struct tc_tsc_scale scale;
	int64_t offset = 0;
	char text[32];

	if (options->tsc2nsec) {
		TC_TRY(tc_clock_tsc_scale(&scale));
		TC_TRY(add_scale(meta, &scale));
	}
	if (options->date) {
		TC_TRY(tc_clock_date_offset(timekeeper, options->tsc2nsec ? &scale : NULL,
					    &offset));
		snprintf(text, sizeof(text), "%s0x%" PRIx64, offset < 0 ? "-" : "",
			 (uint64_t)imaxabs(offset));
		TC_TRY(tc_meta_add_text_option(meta, TC_OPTION_DATE, text));
	}
	snprintf(text, sizeof(text), "%" PRId64, options->offset);
	return options->offset ? tc_meta_add_text_option(meta, TC_OPTION_OFFSET, text) : NULL;
}
