/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Prints the records of the blk tracer, which have no print format, as the kernel does. */
#include <event-parse.h>
#include <linux/blktrace_api.h>
#include <stdint.h>

#define SECTOR_SHIFT 9
#define MINOR_BITS 20
#define MINOR_MASK ((1U << MINOR_BITS) - 1)
#define ACTION_MASK ((1U << BLK_TC_SHIFT) - 1)

struct request {
	unsigned long long sector, bytes, action, device, error;
	const char *task;
	const uint8_t *data; /* what only some actions have */
	int size;
};

static bool is_in(const struct request *request, unsigned int category)
{
	return request->action >> BLK_TC_SHIFT & category;
}

/* A big-endian number, or 0 if the data is too short. */
static unsigned long long data_number(const struct request *request, int offset, int size)
{
	unsigned long long value = 0;

	for (int i = 0; offset + size <= request->size && i < size; i++)
		value = value << 8 | request->data[offset + i];
	return value;
}

/* A passed-through command, without the zeros that end it. */
static void print_command(struct trace_seq *s, const struct request *request)
{
	int used = request->size;

	if (!request->size)
		return;
	while (used && !request->data[used - 1])
		used--;
	for (int i = 0; i < request->size && i <= used; i++)
		trace_seq_printf(s, "%c%02x", i ? ' ' : '(', request->data[i]);
	trace_seq_puts(s, used + 1 < request->size ? " ..) " : ") ");
}

static void print_request(struct trace_seq *s, const struct request *request)
{
	if (is_in(request, BLK_TC_PC)) {
		trace_seq_printf(s, "%llu ", request->bytes);
		print_command(s, request);
	} else if (request->bytes >> SECTOR_SHIFT) {
		trace_seq_printf(s, "%llu + %llu ", request->sector,
				 request->bytes >> SECTOR_SHIFT);
	}
	trace_seq_printf(s, "[%s]", request->task);
}

static void print_outcome(struct trace_seq *s, const struct request *request)
{
	if (is_in(request, BLK_TC_PC))
		print_command(s, request);
	else if (request->bytes >> SECTOR_SHIFT)
		trace_seq_printf(s, "%llu + %llu ", request->sector,
				 request->bytes >> SECTOR_SHIFT);
	else
		trace_seq_printf(s, "%llu ", request->sector);
	trace_seq_printf(s, "[%llu]", request->error);
}

static void print_plug(struct trace_seq *s, const struct request *request)
{
	trace_seq_printf(s, "[%s]", request->task);
}

static void print_unplug(struct trace_seq *s, const struct request *request)
{
	trace_seq_printf(s, "[%s] %llu", request->task, data_number(request, 0, 8));
}

static void print_split(struct trace_seq *s, const struct request *request)
{
	trace_seq_printf(s, "%llu / %llu [%s]", request->sector, data_number(request, 0, 8),
			 request->task);
}

static void print_remap(struct trace_seq *s, const struct request *request)
{
	unsigned long long from = data_number(request, 0, 4);

	trace_seq_printf(s, "%llu + %llu <- (%llu,%llu) %llu", request->sector,
			 request->bytes >> SECTOR_SHIFT, from >> MINOR_BITS, from & MINOR_MASK,
			 data_number(request, 8, 8));
}

static void print_message(struct trace_seq *s, const struct request *request)
{
	trace_seq_printf(s, "%.*s", request->size, (const char *)request->data);
}

struct action {
	const char *letters;
	void (*print)(struct trace_seq *s, const struct request *request);
};

static const struct action message = { "m", print_message };
static const struct action actions[] = {
	[__BLK_TA_QUEUE] = { "Q", print_request },
	[__BLK_TA_BACKMERGE] = { "M", print_request },
	[__BLK_TA_FRONTMERGE] = { "F", print_request },
	[__BLK_TA_GETRQ] = { "G", print_request },
	[__BLK_TA_SLEEPRQ] = { "S", print_request },
	[__BLK_TA_REQUEUE] = { "R", print_outcome },
	[__BLK_TA_ISSUE] = { "D", print_request },
	[__BLK_TA_COMPLETE] = { "C", print_outcome },
	[__BLK_TA_PLUG] = { "P", print_plug },
	[__BLK_TA_UNPLUG_IO] = { "U", print_unplug },
	[__BLK_TA_UNPLUG_TIMER] = { "UT", print_unplug },
	[__BLK_TA_INSERT] = { "I", print_request },
	[__BLK_TA_SPLIT] = { "X", print_split },
	[__BLK_TA_BOUNCE] = { "B", print_request },
	[__BLK_TA_REMAP] = { "A", print_remap },
};

static const struct action *find_action(const struct request *request)
{
	unsigned int number = request->action & ACTION_MASK & ~__BLK_TA_CGROUP;

	if (is_in(request, BLK_TC_NOTIFY))
		return number == __BLK_TN_MESSAGE ? &message : NULL;
	if (number >= sizeof(actions) / sizeof(actions[0]) || !actions[number].letters)
		return NULL;
	return &actions[number];
}

/* "WS" for a synchronous write, and so on. */
static void print_kind(struct trace_seq *s, const struct request *request)
{
	const char *direction = request->bytes ? "R" : "N";
	char letters[8];

	if (is_in(request, BLK_TC_DISCARD))
		direction = "D";
	else if (is_in(request, BLK_TC_WRITE))
		direction = "W";
	snprintf(letters, sizeof(letters), "%s%s%s%s%s%s", is_in(request, BLK_TC_FLUSH) ? "F" : "",
		 direction, is_in(request, BLK_TC_FUA) ? "F" : "",
		 is_in(request, BLK_TC_AHEAD) ? "A" : "", is_in(request, BLK_TC_SYNC) ? "S" : "",
		 is_in(request, BLK_TC_META) ? "M" : "");
	trace_seq_printf(s, "%3s ", is_in(request, BLK_TC_NOTIFY) ? "N" : letters);
}

static bool read_request(struct tep_record *record, struct tep_event *event,
			 struct request *request)
{
	struct tep_format_field *data = tep_find_field(event, "data");
	unsigned long long size;

	if (!data || data->offset < 0 || record->size < data->offset ||
	    tep_get_field_val(NULL, event, "sector", record, &request->sector, 0) < 0 ||
	    tep_get_field_val(NULL, event, "bytes", record, &request->bytes, 0) < 0 ||
	    tep_get_field_val(NULL, event, "action", record, &request->action, 0) < 0 ||
	    tep_get_field_val(NULL, event, "device", record, &request->device, 0) < 0 ||
	    tep_get_field_val(NULL, event, "error", record, &request->error, 0) < 0 ||
	    tep_get_field_val(NULL, event, "pdu_len", record, &size, 0) < 0 ||
	    size > (unsigned int)(record->size - data->offset))
		return false;
	request->task = tep_data_comm_from_pid(event->tep, tep_data_pid(event->tep, record));
	request->data = (const uint8_t *)record->data + data->offset;
	request->size = (int)size;
	return true;
}

static int print_record(struct trace_seq *s, struct tep_record *record, struct tep_event *event,
			void *context __maybe_unused)
{
	const struct action *action;
	struct request request;

	if (!read_request(record, event, &request))
		return 1;
	action = find_action(&request);
	if (!action) {
		trace_seq_printf(s, "Unknown action %llx", request.action & ACTION_MASK);
		return 0;
	}
	trace_seq_printf(s, "%3llu,%-3llu ", request.device >> MINOR_BITS,
			 request.device & MINOR_MASK);
	if (request.action & __BLK_TA_CGROUP && request.size >= 8) {
		unsigned long long id = tep_read_number(event->tep, request.data, 8);

		trace_seq_printf(s, "%llx,%llx ", id & UINT32_MAX, id >> 32);
		request.data += 8;
		request.size -= 8;
	}
	trace_seq_printf(s, "%2s ", action->letters);
	print_kind(s, &request);
	action->print(s, &request);
	return 0;
}

int TEP_PLUGIN_LOADER(struct tep_handle *tep);
int TEP_PLUGIN_UNLOADER(struct tep_handle *tep);

int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
	tep_register_event_handler(tep, -1, "ftrace", "blktrace", print_record, NULL);
	return 0;
}

int TEP_PLUGIN_UNLOADER(struct tep_handle *tep)
{
	tep_unregister_event_handler(tep, -1, "ftrace", "blktrace", print_record, NULL);
	return 0;
}
