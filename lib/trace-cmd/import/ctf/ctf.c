/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sorts the decoded events of all streams by time, gives each a task, and writes them. */
#include "import/ctf/ctf.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "base/io.h"
#include "base/units.h"
#include "import/ctf/folder.h"
#include "import/ctf/type.h"
#include "ring/layout.h"

#define UNKNOWN_PID (-1)
#define MAX_INSTANCES 256U
/* Beside a kernel's trace, so that the losses of the one are not taken for the other's. */
#define USER_INSTANCE "ust"

/* What the sorter holds, before the values. */
struct ctf_item {
	struct tc_ctf_type *type;
	int64_t lost;
	uint32_t cpu, buffer;
	uint32_t gap; /* the loss before it, as an index of `after_gaps` plus one; or 0 */
	uint32_t is_kernel;
};

/* Only sched_switch says which task runs. Before the first, and after a loss, the next one does. */
struct ctf_cpu {
	int32_t pid;
	uint64_t first_switch; /* its time, plus one; or 0 */
	uint32_t open_gap;
};

struct ctf_import {
	struct tc_ctf_reading reading;
	struct tc_output *out;
	const char *trace, *first_trace;
	struct tc_ctf_origin origin; /* of the trace at hand */
	struct tc_ctf_origin machine; /* of the kernel's trace, or else of the first */
	struct tc_intern descriptions;
	struct tc_map types; /* by description */
	struct tc_map numbered; /* the same, by the decoder's numbers */
	struct tc_map addresses; /* those that have a name */
	struct tc_strings instances;
	struct ctf_cpu *cpus;
	uint32_t nr_cpus;
	int32_t *after_gaps;
	size_t nr_gaps, longest;
	uint64_t nr_cut, nr_nameless, lost_last;
	bool after_gap, has_last_loss;
};

static void free_type(void *type)
{
	tc_ctf_type_free(type);
}

static void free_import(struct ctf_import *im)
{
	tc_auto_close(&im->reading.fd);
	tc_error_free(im->reading.damage);
	tc_map_free(&im->types, free_type);
	tc_map_free(&im->numbered, NULL);
	tc_map_free(&im->addresses, NULL);
	tc_intern_free(&im->descriptions);
	tc_strings_free(&im->instances);
	free(im->cpus);
	free(im->after_gaps);
}

/* LTTng's clocks have the boot's id. */
static bool is_same_boot(const struct tc_ctf_origin *a, const struct tc_ctf_origin *b)
{
	return !a->is_exported && !b->is_exported &&
	       memcmp(a->clock_id, b->clock_id, sizeof(a->clock_id)) == 0;
}

static struct tc_error *take_origin(struct ctf_import *im, struct tc_cursor *c)
{
	const void *origin = tc_cursor_take(c, sizeof(im->origin), "a trace");

	TC_TRY(c->err);
	memcpy(&im->origin, origin, sizeof(im->origin));
	if (im->first_trace && im->first_trace != im->trace &&
	    !is_same_boot(&im->origin, &im->machine))
		return tc_error_hint(tc_error_new(TC_EUSAGE, "%s and %s do not share a clock",
						  im->first_trace, im->trace),
				     "import each of them on its own");
	if (!im->first_trace || (im->origin.is_kernel && !im->machine.is_kernel)) {
		im->machine = im->origin;
		im->first_trace = im->trace;
	}
	return NULL;
}

static struct tc_error *take_type(struct ctf_import *im, struct tc_blob message)
{
	const char *description = tc_intern(&im->descriptions, message.data, message.size);
	struct tc_ctf_type *type = tc_map_get(&im->types, (uintptr_t)description);
	TC_AUTO(tc_ctf_type) *added = NULL;

	TC_TRY_ALLOC(description);
	if (!type) {
		TC_TRY(tc_ctf_type_new((struct tc_blob){ description, message.size }, &im->origin,
				       &added));
		TC_TRY_ALLOC(tc_map_put(&im->types, (uintptr_t)description, added));
		type = TC_TAKE(added);
	}
	TC_TRY_ALLOC(tc_map_put(&im->numbered, im->numbered.count, type));
	return NULL;
}

static struct tc_error *find_instance(struct ctf_import *im, const char *name, uint32_t *buffer)
{
	for (*buffer = 0; *buffer < im->instances.count; ++*buffer) {
		if (tc_streq(im->instances.items[*buffer], name))
			return NULL;
	}
	if (*buffer > MAX_INSTANCES)
		return tc_error_new(TC_ELIMIT, "it has more than %u instances", MAX_INSTANCES);
	TC_TRY_ALLOC(tc_strings_add(&im->instances, name));
	return NULL;
}

static struct tc_error *look_ahead(struct ctf_import *im, struct ctf_item *item, uint64_t ts)
{
	const struct tc_ctf_value *prev = tc_ctf_type_value(item->type, TC_CTF_PREV_PID);
	struct ctf_cpu *cpu = &im->cpus[item->cpu];

	if (item->lost) {
		TC_TRY_ALLOC(TC_PUSH(im->after_gaps, im->nr_gaps));
		im->after_gaps[im->nr_gaps - 1] = UNKNOWN_PID;
		cpu->open_gap = item->gap = im->nr_gaps;
	}
	if (prev && cpu->open_gap) {
		im->after_gaps[cpu->open_gap - 1] = (int32_t)prev->number;
		cpu->open_gap = 0;
	}
	if (prev && (!cpu->first_switch || ts < cpu->first_switch - 1)) {
		cpu->first_switch = ts + 1;
		cpu->pid = (int32_t)prev->number;
	}
	return NULL;
}

static struct tc_error *take_event(struct ctf_import *im, struct tc_cursor *c, bool is_loss)
{
	const void *head = tc_cursor_take(c, sizeof(struct tc_ctf_event), "an event");
	const char *instance = is_loss ? "" : tc_cursor_str(c, "its instance");
	struct tc_blob values = { c->data + c->pos, tc_cursor_left(c) };
	struct tc_ctf_event event;
	struct ctf_item item;

	TC_TRY(c->err);
	memcpy(&event, head, sizeof(event));
	im->out->result->lost += TC_MAX(event.lost, 0);
	if (is_loss) {
		im->has_last_loss = true;
		im->lost_last += TC_MAX(event.lost, 0);
		return NULL;
	}
	item = (struct ctf_item){ tc_map_get(&im->numbered, event.type), event.lost, event.cpu,
				  .is_kernel = im->origin.is_kernel };
	if (!item.type || item.cpu >= TC_MAX_CPUS)
		return tc_error_new(TC_ECORRUPT, "the decoder gave an event of no type or CPU");
	if (im->after_gap && !item.lost)
		item.lost = TC_LOST_UNKNOWN;
	im->after_gap = false;
	TC_TRY(find_instance(im, im->origin.is_exported ? instance : "", &item.buffer));
	TC_TRY(tc_ctf_type_read(item.type, values));
	TC_TRY(item.is_kernel ? look_ahead(im, &item, event.ts) : NULL);
	im->longest = TC_MAX(im->longest, tc_ctf_type_record_size(item.type));
	im->nr_cpus = TC_MAX(im->nr_cpus, item.cpu + 1);
	im->nr_cut += event.is_cut;
	return tc_output_sort(im->out, event.ts, (struct tc_blob){ &item, sizeof(item) }, values);
}

static struct tc_error *take_messages(struct tc_ctf_reading *reading, bool after_gap)
{
	struct ctf_import *im = TC_CONTAINER_OF(reading, struct ctf_import, reading);
	off_t size = lseek(reading->fd, 0, SEEK_CUR), at = 0;
	TC_AUTO_FCLOSE FILE *file = fdopen(dup(reading->fd), "r");
	struct tc_ctf_message message;
	TC_AUTO_BUF body = { 0 };

	if (!file || fseek(file, 0, SEEK_SET) < 0)
		return tc_error_errno(errno, "cannot read a temporary file");
	tc_map_free(&im->numbered, NULL);
	im->after_gap = after_gap;
	for (unsigned int n = 0; at < size; at += (off_t)(sizeof(message) + message.size), n++) {
		struct tc_cursor c = { 0 };

		if (fread(&message, sizeof(message), 1, file) != 1 ||
		    !tc_buf_reserve(&body, message.size) ||
		    fread(body.data, 1, message.size, file) != message.size)
			return tc_error_errno(errno, "cannot read a temporary file");
		c.data = (const uint8_t *)body.data;
		c.size = message.size;
		if (message.kind == TC_CTF_TRACE)
			TC_TRY(take_origin(im, &c));
		else if (message.kind == TC_CTF_TYPE)
			TC_TRY(take_type(im, (struct tc_blob){ c.data, c.size }));
		else
			TC_TRY(take_event(im, &c, message.kind == TC_CTF_LAST_LOSS));
		TC_TRY(n % 4096 ? NULL : tc_context_check(reading->ctx));
	}
	return NULL;
}

static struct tc_error *name_tasks(struct ctf_import *im, const struct tc_ctf_type *type,
				   int32_t pid)
{
	static const enum tc_ctf_role pairs[][2] = { { TC_CTF_PREV_PID, TC_CTF_PREV_COMM },
						     { TC_CTF_NEXT_PID, TC_CTF_NEXT_COMM },
						     { TC_CTF_LISTED_PID, TC_CTF_LISTED_COMM } };
	const struct tc_ctf_value *own = tc_ctf_type_value(type, TC_CTF_PROCNAME);

	for (size_t i = 0; i < TC_ARRAY_SIZE(pairs); i++) {
		const struct tc_ctf_value *task = tc_ctf_type_value(type, pairs[i][0]);
		const struct tc_ctf_value *name = tc_ctf_type_value(type, pairs[i][1]);

		if (task && name)
			TC_TRY(tc_output_name_task(im->out, (int32_t)task->number, name->data));
	}
	return own && !tc_text_is(own->data, "<...>") ?
		       tc_output_name_task(im->out, pid, own->data) :
		       NULL;
}

static int32_t follow_task(struct ctf_import *im, const struct ctf_item *item)
{
	const struct tc_ctf_value *tid = tc_ctf_type_value(item->type, TC_CTF_TID);
	const struct tc_ctf_value *vtid = tc_ctf_type_value(item->type, TC_CTF_VTID);
	const struct tc_ctf_value *prev = tc_ctf_type_value(item->type, TC_CTF_PREV_PID);
	const struct tc_ctf_value *next = tc_ctf_type_value(item->type, TC_CTF_NEXT_PID);
	struct ctf_cpu *cpu = &im->cpus[item->cpu];
	int32_t pid = item->gap ? im->after_gaps[item->gap - 1] : cpu->pid;

	cpu->pid = next ? (int32_t)next->number : pid;
	if (tid || prev)
		return (int32_t)(tid ? tid : prev)->number;
	/* A program may have moved to another CPU since it chose this one's buffer. */
	return vtid && (pid == UNKNOWN_PID || !item->is_kernel) ? (int32_t)vtid->number : pid;
}

static struct tc_error *write_item(void *context, uint64_t ts, struct tc_blob blob)
{
	struct ctf_import *im = context;
	const struct ctf_item *item = blob.data;
	struct tc_output *out = im->out;
	size_t buffer = im->machine.is_kernel && !item->is_kernel ? im->instances.count :
								    item->buffer;
	int32_t pid;

	if (buffer == out->meta->nr_buffers)
		TC_TRY(tc_meta_add_buffer(out->meta, USER_INSTANCE, out->meta->buffers[0].clock,
					  out->meta->layout.page_size, im->nr_cpus));
	TC_TRY(tc_ctf_type_read(item->type,
				(struct tc_blob){ item + 1, blob.size - sizeof(*item) }));
	pid = follow_task(im, item);
	im->nr_nameless += pid == UNKNOWN_PID;
	TC_TRY(name_tasks(im, item->type, pid));
	if (!out->options->kallsyms)
		TC_TRY(tc_ctf_type_name_addresses(item->type, &im->addresses, &out->kallsyms));
	TC_TRY(item->lost ? tc_writer_add_lost(out->writer, buffer, item->cpu, item->lost) : NULL);
	return tc_ctf_type_write(item->type, &(struct tc_ctf_place){ buffer, item->cpu, pid, ts },
				 out);
}

static const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

static struct tc_error *start_file(struct ctf_import *im)
{
	const struct tc_layout layout = { .big_endian = TC_HOST_BIG_ENDIAN, .long_size = 8 };
	const struct tc_ctf_origin *machine = &im->machine;
	const char *clock = machine->is_monotonic ? "mono" : "local";
	int64_t offset = machine->clock_offset / (int64_t)TC_NSEC_PER_USEC;
	struct tc_output *out = im->out;
	char text[32];

	if (out->options->date && offset <= 0)
		return tc_error_new(TC_EUNSUPPORTED,
				    "--date: its clock does not give the time of day");
	TC_TRY(tc_output_start(out, layout, im->longest, im->nr_cpus, clock));
	for (size_t i = 1; i < im->instances.count; i++)
		TC_TRY(tc_meta_add_buffer(out->meta, im->instances.items[i], clock,
					  out->meta->layout.page_size, im->nr_cpus));
	snprintf(text, sizeof(text), "0x%" PRIx64, (uint64_t)offset);
	TC_TRY(out->options->date ? tc_meta_add_text_option(out->meta, TC_OPTION_DATE, text) :
				    NULL);
	return tc_output_set_uname(out, or_null(machine->host), or_null(machine->release),
				   or_null(machine->machine));
}

static struct tc_error *tell_gaps(struct ctf_import *im)
{
	struct tc_output *out = im->out;
	char text[128];

	if (!im->machine.has_clock)
		tc_output_warn(out, "it has no clock, so every event is at the time 0");
	if (im->nr_cut)
		tc_output_warn(out, "events whose text or arrays were cut at %u bytes: %s",
			       TC_CTF_MAX_DATA, tc_show_count(im->nr_cut).text);
	if (im->nr_nameless && !im->machine.is_exported)
		tc_output_warn(
			out,
			"events with the pid -1, for lack of sched_switch or the context tid or vtid: %s",
			tc_show_count(im->nr_nameless).text);
	if (im->reading.damage)
		TC_TRY(tc_meta_add_text_option(out->meta, TC_OPTION_INCOMPLETE,
					       "damaged parts of the CTF trace were left out"));
	if (!im->has_last_loss)
		return NULL;
	snprintf(text, sizeof(text), "events lost after the last one of their stream: %s",
		 im->lost_last ? tc_show_count(im->lost_last).text : "an unknown number");
	tc_output_warn(out, "%s", text);
	return tc_meta_add_text_option(out->meta, TC_OPTION_NOTICE, text);
}

static struct tc_error *read_traces(struct ctf_import *im, const char *root,
				    const struct tc_strings *traces)
{
	TC_TRY(tc_scratch_open(im->out->path, &im->reading.fd));
	TC_TRY_ALLOC(tc_strings_add(&im->instances, ""));
	TC_TRY_ALLOC(im->cpus = calloc(TC_MAX_CPUS, sizeof(*im->cpus)));
	for (size_t i = 0; i < TC_MAX_CPUS; i++)
		im->cpus[i].pid = UNKNOWN_PID;
	for (size_t i = 0; i < traces->count; i++) {
		const char *below = traces->items[i] + strlen(root);
		TC_AUTO_FREE char *shown = *below ? tc_format("%s/", below + 1) : strdup("");

		TC_TRY_ALLOC(shown);
		im->trace = below + !!*below;
		TC_TRY(tc_output_progress(im->out, (double)i / (double)traces->count));
		TC_TRY(tc_ctf_read(&im->reading, traces->items[i], shown));
	}
	return NULL;
}

struct tc_error *tc_import_ctf(const char *root, struct tc_output *out)
{
	__attribute__((cleanup(free_import))) struct ctf_import im = {
		.reading = { .ctx = out->options->writer.ctx, .fd = -1, .take = take_messages },
		.out = out,
	};
	TC_AUTO_STRINGS traces = { 0 };

	out->result->kind = "a CTF trace";
	TC_TRY(tc_ctf_find(root, &traces));
	if (!traces.count)
		return tc_error_new(
			TC_EFORMAT,
			"it is a folder with no CTF trace: no file in it is named metadata");
	TC_TRY(tc_ctf_load());
	TC_TRY(read_traces(&im, root, &traces));
	if (!out->nr_sorted)
		return im.reading.damage ? TC_TAKE(im.reading.damage) :
					   tc_error_new(TC_EFORMAT, "the CTF trace has no events");
	TC_TRY(start_file(&im));
	TC_TRY(tc_output_drain(out, write_item, &im));
	TC_TRY(tell_gaps(&im));
	TC_TRY(tc_output_finish(out));
	if (im.reading.damage)
		im.reading.damage->code = TC_EDAMAGED;
	return TC_TAKE(im.reading.damage);
}
