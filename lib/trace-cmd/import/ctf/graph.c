/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A graph of libbabeltrace2: the source ctf.fs, and a sink for each stream. Nothing is merged here.
 */
#include <inttypes.h>

#include "base/io.h"
#include "base/map.h"
#include "base/shared-library.h"
#include "dat/meta.h"
#include "import/ctf/fields.h"
#include "ring/layout.h"

#define FLUSH_SIZE ((size_t)64 << 10)

/* clang-format off */
#define FUNCTIONS(X) \
	X(bt_clock_class_cycles_to_ns_from_origin) \
	X(bt_clock_class_get_name) \
	X(bt_clock_class_get_uuid) \
	X(bt_clock_snapshot_get_ns_from_origin) \
	X(bt_component_sink_borrow_input_port_by_index_const) \
	X(bt_component_source_borrow_output_port_by_index_const) \
	X(bt_component_source_get_output_port_count) \
	X(bt_current_thread_clear_error) \
	X(bt_current_thread_take_error) \
	X(bt_error_borrow_cause_by_index) \
	X(bt_error_cause_get_message) \
	X(bt_error_get_cause_count) \
	X(bt_event_borrow_class_const) \
	X(bt_event_borrow_common_context_field_const) \
	X(bt_event_borrow_payload_field_const) \
	X(bt_event_borrow_specific_context_field_const) \
	X(bt_event_borrow_stream_const) \
	X(bt_event_class_get_name) \
	X(bt_graph_add_simple_sink_component) \
	X(bt_graph_add_source_component) \
	X(bt_graph_connect_ports) \
	X(bt_graph_create) \
	X(bt_graph_run) \
	X(bt_message_discarded_events_get_count) \
	X(bt_message_event_borrow_default_clock_snapshot_const) \
	X(bt_message_event_borrow_event_const) \
	X(bt_message_event_borrow_stream_class_default_clock_class_const) \
	X(bt_message_get_type) \
	X(bt_message_iterator_next) \
	X(bt_message_packet_beginning_borrow_packet_const) \
	X(bt_message_put_ref) \
	X(bt_packet_borrow_context_field_const) \
	X(bt_plugin_borrow_source_component_class_by_name_const) \
	X(bt_plugin_find) \
	X(bt_stream_borrow_trace_const) \
	X(bt_trace_borrow_environment_entry_value_by_name_const) \
	X(bt_value_array_append_string_element) \
	X(bt_value_get_type) \
	X(bt_value_map_create) \
	X(bt_value_map_insert_empty_array_entry) \
	X(bt_value_string_get)
/* clang-format on */
TC_SHARED_LIBRARY(bt, TC_BABELTRACE_SONAME, TC_BABELTRACE_PACKAGE, FUNCTIONS)

struct ctf_decoder {
	int fd;
	void (*alive)(void);
	struct tc_buf out;
	struct tc_map types; /* from an event's class to its number, plus one */
	struct tc_error *err;
};

struct ctf_sink {
	struct ctf_decoder *decoder;
	struct tc_ctf_event next;
	const char *instance; /* of the open packet */
	int64_t lost_in_packet;
};

struct tc_error *tc_ctf_load(void)
{
	TC_TRY(bt_load());
	return tc_ctf_fields_load();
}

static size_t begin_message(struct tc_buf *out, enum tc_ctf_message_kind kind)
{
	tc_buf_add(out, &(struct tc_ctf_message){ kind, 0 }, sizeof(struct tc_ctf_message));
	return out->len;
}

static void end_message(struct tc_buf *out, size_t start)
{
	if (!out->failed)
		tc_store32(out->data + start - sizeof(uint32_t), out->len - start, false);
}

static void add_message(struct tc_buf *out, enum tc_ctf_message_kind kind, const void *data,
			size_t size)
{
	size_t start = begin_message(out, kind);

	tc_buf_add(out, data, size);
	end_message(out, start);
}

static struct tc_error *flush(struct ctf_decoder *d)
{
	size_t size = d->out.len;

	d->alive();
	d->out.len = 0;
	TC_TRY(tc_buf_error(&d->out));
	return tc_write_all(d->fd, d->out.data, size, "a temporary file");
}

static const char *environment(const bt_trace *trace, const char *key)
{
	const bt_value *value =
		bt.bt_trace_borrow_environment_entry_value_by_name_const(trace, key);

	return value && bt.bt_value_get_type(value) == BT_VALUE_TYPE_STRING ?
		       bt.bt_value_string_get(value) :
		       "";
}

static void add_origin(struct tc_buf *out, const bt_stream *stream, const bt_clock_class *clock)
{
	const bt_trace *trace = bt.bt_stream_borrow_trace_const(stream);
	const char *name = clock ? bt.bt_clock_class_get_name(clock) : NULL;
	bt_uuid id = clock ? bt.bt_clock_class_get_uuid(clock) : NULL;
	struct tc_ctf_origin origin = { .has_clock = clock != NULL };

	snprintf(origin.host, sizeof(origin.host), "%s", environment(trace, "hostname"));
	snprintf(origin.release, sizeof(origin.release), "%s",
		 environment(trace, "kernel_release"));
	snprintf(origin.machine, sizeof(origin.machine), "%s", environment(trace, "machine"));
	origin.is_kernel = tc_streq(environment(trace, "domain"), "kernel");
	origin.is_lttng = tc_streq(environment(trace, "tracer_name"), "lttng-modules");
	origin.is_exported = tc_streq(environment(trace, "exported_by"), "trace-cmd");
	origin.is_monotonic = name && tc_streq(name, "monotonic") && !origin.is_exported;
	if (id)
		memcpy(origin.clock_id, id, sizeof(origin.clock_id));
	if (clock && bt.bt_clock_class_cycles_to_ns_from_origin(clock, 0, &origin.clock_offset))
		bt.bt_current_thread_clear_error();
	add_message(out, TC_CTF_TRACE, &origin, sizeof(origin));
}

static struct tc_error *read_time(const bt_message *message, const bt_clock_class *clock,
				  uint64_t *ts)
{
	const bt_clock_snapshot *snapshot;
	int64_t zero, now;

	*ts = 0;
	if (!clock)
		return NULL;
	snapshot = bt.bt_message_event_borrow_default_clock_snapshot_const(message);
	if (bt.bt_clock_snapshot_get_ns_from_origin(snapshot, &now) ||
	    bt.bt_clock_class_cycles_to_ns_from_origin(clock, 0, &zero))
		return tc_error_new(TC_ECORRUPT, "an event's time is out of range");
	*ts = (uint64_t)now - (uint64_t)zero;
	return NULL;
}

static struct tc_error *add_event(struct ctf_sink *sink, const bt_message *message)
{
	const bt_event *event = bt.bt_message_event_borrow_event_const(message);
	const bt_event_class *class = bt.bt_event_borrow_class_const(event);
	const bt_clock_class *clock =
		bt.bt_message_event_borrow_stream_class_default_clock_class_const(message);
	const bt_field *scopes[] = { bt.bt_event_borrow_payload_field_const(event),
				     bt.bt_event_borrow_specific_context_field_const(event),
				     bt.bt_event_borrow_common_context_field_const(event) };
	struct ctf_decoder *d = sink->decoder;
	struct tc_ctf_values values = { .out = &d->out };
	uintptr_t number = (uintptr_t)tc_map_get(&d->types, (uintptr_t) class);
	size_t start;

	if (!d->types.count)
		add_origin(&d->out, bt.bt_event_borrow_stream_const(event), clock);
	if (!number) {
		const char *name = bt.bt_event_class_get_name(class);

		number = d->types.count + 1;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		TC_TRY_ALLOC(tc_map_put(&d->types, (uintptr_t) class, (void *)number));
		start = begin_message(&d->out, TC_CTF_TYPE);
		tc_buf_printf(&d->out, "%s%c", name ? name : "", '\0');
		for (size_t i = 0; i < TC_ARRAY_SIZE(scopes); i++) {
			if (scopes[i])
				tc_ctf_add_columns(&d->out, scopes[i], i > 0);
		}
		end_message(&d->out, start);
	}
	sink->next.type = number - 1;
	TC_TRY(read_time(message, clock, &sink->next.ts));
	start = begin_message(&d->out, TC_CTF_EVENT);
	tc_buf_add(&d->out, &sink->next, sizeof(sink->next));
	tc_buf_add(&d->out, sink->instance, strlen(sink->instance) + 1);
	for (size_t i = 0; i < TC_ARRAY_SIZE(scopes); i++) {
		if (scopes[i])
			tc_ctf_add_values(&values, scopes[i]);
	}
	if (values.is_cut && !d->out.failed)
		tc_store32(d->out.data + start + offsetof(struct tc_ctf_event, is_cut), 1, false);
	end_message(&d->out, start);
	sink->next.lost = 0;
	return d->out.len >= FLUSH_SIZE ? flush(d) : NULL;
}

static struct tc_error *begin_packet(struct ctf_sink *sink, const bt_message *message)
{
	const bt_field *context = bt.bt_packet_borrow_context_field_const(
		bt.bt_message_packet_beginning_borrow_packet_const(message));
	uint64_t cpu = tc_ctf_member_number(context, "cpu_id");

	if (cpu >= TC_MAX_CPUS)
		return tc_error_new(TC_ECORRUPT, "a packet is of CPU %" PRIu64, cpu);
	sink->next.cpu = cpu;
	sink->instance = tc_ctf_member_text(context, "instance");
	return NULL;
}

/* A known count says more than the mark of an unknown one. */
static void add_loss(int64_t *total, int64_t more)
{
	if (more > 0)
		*total = TC_MIN(TC_MAX(*total, 0) + more, INT64_MAX / 2);
	else if (!*total)
		*total = more;
}

static struct tc_error *take_message(struct ctf_sink *sink, const bt_message *message)
{
	uint64_t count;

	switch (bt.bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return add_event(sink, message);
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return begin_packet(sink, message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		/* It comes before the packet that counts them, which was full when they came. */
		if (bt.bt_message_discarded_events_get_count(message, &count) &&
		    count <= INT64_MAX / 2)
			add_loss(&sink->lost_in_packet, (int64_t)count);
		else
			add_loss(&sink->next.lost, TC_LOST_UNKNOWN);
		return NULL;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		add_loss(&sink->next.lost, TC_LOST_UNKNOWN);
		return NULL;
	case BT_MESSAGE_TYPE_PACKET_END:
		add_loss(&sink->next.lost, sink->lost_in_packet);
		sink->lost_in_packet = 0;
		return NULL;
	case BT_MESSAGE_TYPE_STREAM_END:
		if (sink->next.lost)
			add_message(&sink->decoder->out, TC_CTF_LAST_LOSS, &sink->next,
				    sizeof(sink->next));
		return NULL;
	default:
		return NULL;
	}
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
								  void *context)
{
	struct ctf_sink *sink = context;
	bt_message_array_const messages;
	uint64_t count;
	bt_message_iterator_next_status status =
		bt.bt_message_iterator_next(iterator, &messages, &count);

	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
	if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
	for (uint64_t i = 0; i < count; i++) {
		sink->decoder->err = take_message(sink, messages[i]);
		if (sink->decoder->err)
			return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
		bt.bt_message_put_ref(messages[i]);
	}
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/* The first cause, without the paths and addresses that follow its sentence. */
static struct tc_error *library_error(void)
{
	const bt_error *error = bt.bt_current_thread_take_error();
	const char *text = "libbabeltrace2 cannot read it";
	size_t length;

	if (error && bt.bt_error_get_cause_count(error))
		text = bt.bt_error_cause_get_message(bt.bt_error_borrow_cause_by_index(error, 0));
	length = strcspn(text, ":`'\"(");
	while (length && strchr(" .", text[length - 1]))
		length--;
	return tc_error_new(TC_ECORRUPT, "%.*s", (int)length, text);
}

static struct tc_error *add_source(bt_graph *graph, const char *folder,
				   const bt_component_source **source)
{
	const bt_component_class_source *class = NULL;
	bt_value *parameters = bt.bt_value_map_create(), *inputs;
	const bt_plugin *plugin;

	/* Only where the library's own plugins are installed. */
	if (bt.bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) ==
	    BT_PLUGIN_FIND_STATUS_OK)
		class = bt.bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
	if (!class)
		return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
						  "libbabeltrace2 lacks its ctf plugin"),
				     "Install the package " TC_BABELTRACE_PACKAGE ".");
	TC_TRY_ALLOC(parameters &&
		     !bt.bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs) &&
		     !bt.bt_value_array_append_string_element(inputs, folder));
	if (bt.bt_graph_add_source_component(graph, class, "source", parameters,
					     BT_LOGGING_LEVEL_NONE, source))
		return library_error();
	return NULL;
}

static struct tc_error *add_sink(bt_graph *graph, const bt_component_source *source, uint64_t index,
				 struct ctf_sink *sink)
{
	const bt_component_sink *component;
	char name[32];

	snprintf(name, sizeof(name), "sink%" PRIu64, index);
	if (bt.bt_graph_add_simple_sink_component(graph, name, NULL, consume, NULL, sink,
						  &component) ||
	    bt.bt_graph_connect_ports(
		    graph, bt.bt_component_source_borrow_output_port_by_index_const(source, index),
		    bt.bt_component_sink_borrow_input_port_by_index_const(component, 0), NULL))
		return library_error();
	return NULL;
}

struct tc_error *tc_ctf_run_graph(const char *folder, int fd, void (*alive)(void))
{
	struct ctf_decoder decoder = { .fd = fd, .alive = alive };
	TC_AUTO_FREE struct ctf_sink *sinks = NULL;
	bt_graph *graph = bt.bt_graph_create(0);
	const bt_component_source *source = NULL;
	uint64_t count;

	TC_TRY_ALLOC(graph);
	TC_TRY(add_source(graph, folder, &source));
	count = bt.bt_component_source_get_output_port_count(source);
	TC_TRY_ALLOC(sinks = calloc(count + 1, sizeof(*sinks)));
	for (uint64_t i = 0; i < count; i++) {
		sinks[i] = (struct ctf_sink){ &decoder, .instance = "" };
		TC_TRY(add_sink(graph, source, i, &sinks[i]));
	}
	if (count && bt.bt_graph_run(graph) != BT_GRAPH_RUN_STATUS_OK)
		return decoder.err ? decoder.err : library_error();
	return flush(&decoder);
}
