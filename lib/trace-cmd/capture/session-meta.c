/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a session's file says besides its pages: at the start, and at the end. */
#include "capture/histograms.h"
#include "capture/session-private.h"
#include "kernel/clock.h"
#include "kernel/events.h"
#include "kernel/tracefs.h"

static struct tc_error *list_modules(struct tc_strings *modules)
{
	TC_TRY(tc_tracefs_read_lines("", "/proc/modules", modules));
	for (size_t i = 0; i < modules->count; i++)
		modules->items[i][strcspn(modules->items[i], " ")] = '\0';
	return NULL;
}

static bool wants_tsc2nsec(const struct tc_session *s)
{
	const char *clock = tc_plan_clock(s->plan, s->plan->buffers);

	return s->options.tsc2nsec || (clock && tc_streq(clock, TC_CLOCK_TSC2NSEC));
}

static struct tc_error *add_formats(struct tc_meta *meta, bool all)
{
	TC_AUTO_STRINGS events = { 0 };

	if (all)
		TC_TRY(tc_events_available(&events));
	for (size_t i = 0; !all && i < meta->nr_buffers; i++) {
		if (meta->buffers[i].nr_cpus && !tc_metadata_is_own_buffer(meta, i))
			TC_TRY(tc_events_active(meta->buffers[i].name, &events));
	}
	tc_strings_sort(&events);
	return tc_metadata_add_formats(meta, &events);
}

struct tc_error *tc_session_describe(struct tc_session *s, const struct tc_strings *buffers)
{
	const struct tc_time_options times = { s->options.date, wants_tsc2nsec(s),
					       s->options.ts_offset };
	size_t index = 0;

	TC_TRY(tc_metadata_new(buffers, &s->meta));
	for (size_t i = 0; i < s->plan->nr_buffers; i++) {
		if (tc_plan_records(s->plan, &s->plan->buffers[i]) || i == 0)
			s->meta->buffers[index++].is_latency =
				tc_is_latency_tracer(s->plan->buffers[i].tracer);
	}
	if (s->options.version)
		TC_TRY(tc_meta_add_text_option(s->meta, TC_OPTION_VERSION, s->options.version));
	TC_TRY(tc_metadata_add_times(s->meta, &times));
	TC_TRY(add_formats(s->meta, s->options.all_formats));
	TC_TRY(tc_metadata_add_extras(s->meta));
	TC_TRY(list_modules(&s->modules));
	return s->options.no_symbols ? NULL : tc_metadata_read_part(s->meta, TC_PART_KALLSYMS);
}

struct tc_error *tc_session_save_maps(struct tc_session *s)
{
	for (size_t i = 0; s->options.proc_map && i < s->plan->nr_buffers; i++) {
		for (size_t j = 0; j < s->plan->buffers[i].nr_pids; j++)
			TC_TRY(tc_metadata_add_process_map(s->meta, s->plan->buffers[i].pids[j]));
	}
	return NULL;
}

/* Symbols are read early, to be safe from a crash, and again only if a module came since. */
static struct tc_error *refresh_symbols(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_STRINGS modules = { 0 };

	TC_TRY(list_modules(&modules));
	for (size_t i = 0; i < modules.count; i++) {
		if (!tc_strings_has(&s->modules, modules.items[i]))
			return tc_metadata_read_part(meta, TC_PART_KALLSYMS);
	}
	return NULL;
}

/* Their notice is about one file, unlike the others, which hold for the rest of the recording. */
static struct tc_error *save_snapshots(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_FREE char *notice = NULL;

	if (s->snapshots)
		TC_TRY(tc_snapshots_save(s->snapshots, meta->parts[TC_PART_CMDLINES], s->code,
					 &notice));
	if (!notice)
		return NULL;
	tc_log(s->options.ctx, TC_LOG_WARNING, "%s", notice);
	return tc_meta_add_text_option(meta, TC_OPTION_NOTICE, notice);
}

static struct tc_error *add_notices(struct tc_session *s, struct tc_meta *meta)
{
	struct tc_error *err = NULL;

	pthread_mutex_lock(&s->lock);
	for (size_t i = 0; !err && !(s->sink && s->sink->option) && i < s->notices.count; i++)
		err = tc_meta_add_text_option(meta, TC_OPTION_NOTICE, s->notices.items[i]);
	pthread_mutex_unlock(&s->lock);
	return err;
}

/* A recording that follows mappings has them in its tables already. */
static struct tc_error *add_processes(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_BUF table = { 0 };

	if (s->code || s->options.proc_map)
		return NULL;
	TC_TRY(tc_names_spell_processes(s->names, &table));
	return table.len ? tc_meta_add_option(meta, TC_OPTION_MAPPINGS, table.data, table.len) :
			   NULL;
}

struct tc_error *tc_session_complete(struct tc_session *s, struct tc_meta *meta)
{
	TC_AUTO_BUF names = { 0 };

	TC_TRY(tc_metadata_add_latency_texts(meta));
	TC_TRY(s->options.no_names ? NULL : tc_names_gather(s->names));
	TC_TRY(tc_names_spell(s->names, false, &names));
	TC_TRY(tc_meta_set_part(meta, TC_PART_CMDLINES, names.data, names.len));
	TC_TRY(add_processes(s, meta));
	TC_TRY(tc_metadata_add_statistics(meta));
	/* For the events that someone else turned on meanwhile. */
	if (!s->options.all_formats)
		TC_TRY(add_formats(meta, false));
	TC_TRY(tc_metadata_add_formats_by_id(meta, s->readers.ids));
	TC_TRY(tc_metadata_read_part(meta, TC_PART_PRINTK));
	TC_TRY(add_notices(s, meta));
	TC_TRY(tc_session_complete_code(s, meta));
	TC_TRY(s->bpf ? tc_bpf_recorder_complete(s->bpf, meta) : NULL);
	TC_TRY(s->options.no_symbols ? NULL : refresh_symbols(s, meta));
	if (!s->options.no_file)
		TC_TRY(tc_store_histograms(&tc_setup_gathered(s->setup)->histograms, meta,
					   s->options.ctx));
	return save_snapshots(s, meta);
}
