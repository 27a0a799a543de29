/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What the files of the Perfetto exporter share. Events go out as Perfetto's own ftrace messages,
 * from which it builds its CPU, interrupt and counter tracks. What it cannot build, such as calls,
 * goes out as slices on tracks of ours.
 */
#pragma once

#include "base/escape.h"
#include "base/map.h"
#include "export/exporter.h"
#include "export/protobuf.h"
#include "spans/spans.h"

/* The numbers of fields, from Perfetto's published schema. */
enum {
	TRACE_PACKET = 1,

	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_SYSTEM_INFO = 45,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_MACHINE_ID = 98,
};

/* What an event type means to the exporter. */
enum perfetto_role {
	ROLE_OTHER,
	ROLE_SWITCH,
	ROLE_WAKING,
	ROLE_WAKEUP,
	ROLE_NEW_TASK,
	ROLE_WORK,
	ROLE_MARKER,
	ROLE_KERNEL_MARKER, /* its text may be that of a marker */
	ROLE_CALL, /* it shows only as a slice */
	ROLE_SPAN, /* it also shows as a slice */
};

#define NR_NATIVE_EVENTS 18
#define MAX_NATIVE_FIELDS 7
#define NR_STATE_BITS 16

/* The places of some fields among those of Perfetto's messages. */
enum {
	SWITCH_PREV_PID = 1,
	SWITCH_PREV_STATE = 3,
	SWITCH_NEXT_COMM,
	SWITCH_NEXT_PID,
	SWITCH_NEXT_PRIO
};
enum { NEW_TASK_PID = 0, NEW_TASK_FLAGS = 2, WORK_FUNCTION = 1, MARKER_TEXT = 1 };

/* Flags that preparing a batch gives its rows. */
enum {
	ROW_GENERIC = 1 << 6, /* Perfetto must not act on it */
	ROW_ALSO_WAKING = 1 << 7, /* Perfetto learns of wakeups only from sched_waking */
};

struct perfetto_type {
	struct tc_export_type base;
	enum perfetto_role role;
	const struct native_event *native; /* Perfetto's own message for it, or NULL */
	size_t native_index; /* below NR_NATIVE_EVENTS */
	const struct tc_field *fields[MAX_NATIVE_FIELDS]; /* in the message's order */
	struct tc_direct direct[MAX_NATIVE_FIELDS]; /* the same */
	uint16_t states[NR_STATE_BITS]; /* each bit of prev_state, as Linux has had it since 4.14 */
};

/* A task's place on a CPU. */
struct perfetto_run {
	uint64_t start;
	int32_t pid, prio; /* the pid is 0 while there is no run to look after */
	char comm[16];
};

/* One end of a slice. */
struct slice_edge {
	uint64_t ts, track;
	const char *name; /* NULL for an end; the span engine's */
	uint32_t input;
	bool has_result;
	int64_t result;
};

struct slice_edges {
	struct slice_edge *items;
	size_t count, capacity;
};

struct perfetto_job {
	struct tc_export_job base;
	struct tc_buf packets; /* made while preparing */
	struct slice_edges edges;
	uint32_t *next_rows; /* of the same lane, plus 1; 0 for the last */
	uint32_t *first_rows; /* for each lane, likewise; all 0 between batches */
	struct tc_buf symbols;
};

/* perfetto-events.c */
void tc_perfetto_describe_type(struct perfetto_type *type);
/* Appends a bundle of events for each lane that the batch has. */
void tc_perfetto_put_events(const struct tc_trace *trace, struct perfetto_job *job);
/* Appends a switch that ends the run as soon as it began. */
void tc_perfetto_cancel_run(struct tc_buf *out, uint32_t input, uint32_t cpu,
			    const struct perfetto_run *run);

/* Appends a marker with this text, at the time and place of `row`. */
void tc_perfetto_put_marker(struct tc_buf *out, const struct tc_trace *trace,
			    const struct tc_row *row, struct tc_blob text);

/* perfetto-markers.c. Ends that the selection left out are appended to `out`. */
struct perfetto_markers;

struct perfetto_marker {
	struct tc_blob text; /* without blanks around it; valid until the next is read */
	bool is_atrace; /* it is in Android's form */
	bool takes_effect; /* it is, and is not the end of a slice that is left out */
};

/* `selection` may be NULL. NULL when out of memory. */
struct perfetto_markers *tc_perfetto_markers_new(struct tc_trace *trace,
						 const struct tc_selection *selection);
void tc_perfetto_markers_free(struct perfetto_markers *markers);
/* Whether drivers write markers with this event type, which is not `print`. */
bool tc_perfetto_is_kernel_marker(const char *system, const char *name);
/* For each exported row of `print` or of such a type, in order. It may learn the task's `tgid`. */
struct tc_error *tc_perfetto_read_marker(struct perfetto_markers *markers, const struct tc_row *row,
					 int32_t *tgid, struct tc_buf *out,
					 struct perfetto_marker *marker);
struct tc_error *tc_perfetto_finish_markers(struct perfetto_markers *markers, struct tc_buf *out);

/* perfetto-tracks.c. Running out of memory sets `failed` in the buffer that packets go to. */
struct perfetto_tracks;

struct perfetto_task {
	const char *comm; /* NULL if it had no event */
	int32_t tgid; /* its own pid, unless the trace tells better */
	bool announced; /* Perfetto knows its name */
};

struct perfetto_tracks *tc_perfetto_tracks_new(const struct tc_trace *trace);
void tc_perfetto_tracks_free(struct perfetto_tracks *tracks);
/* NULL when out of memory. */
struct perfetto_task *tc_perfetto_task(struct perfetto_tracks *tracks, uint32_t input, int32_t pid);
void tc_perfetto_add_span(struct perfetto_tracks *tracks, const struct tc_span *span,
			  struct perfetto_job *job);
void tc_perfetto_add_marker(struct perfetto_tracks *tracks, const struct tc_row *row,
			    struct tc_blob text, struct tc_buf *out);
void tc_perfetto_add_loss(struct perfetto_tracks *tracks, const struct tc_row *row,
			  struct tc_buf *out);
/* Adds the slices that were held back, and the names of tasks. */
void tc_perfetto_finish_tracks(struct perfetto_tracks *tracks, uint64_t ts,
			       struct perfetto_job *job);
void tc_perfetto_put_edges(const struct slice_edges *edges, struct tc_buf *out);

/* Each input is a machine of its own, with CPUs and pids of its own. */
static inline size_t tc_perfetto_begin_packet(struct tc_buf *out, uint32_t input)
{
	size_t packet = tc_pb_begin(out, TRACE_PACKET);

	tc_pb_number(out, PACKET_SEQUENCE_ID, input + 2);
	if (input)
		tc_pb_number(out, PACKET_MACHINE_ID, input);
	return packet;
}

static TC_ALWAYS_INLINE void tc_perfetto_put_text(struct tc_buf *out, uint32_t field,
						  struct tc_blob text)
{
	size_t start = tc_pb_begin(out, field);

	if (TC_UNLIKELY(!tc_export_put_plain(out, text)))
		tc_escape_utf8(out, text.data, text.size);
	tc_pb_end(out, start);
}

static inline void tc_perfetto_put_name(struct tc_buf *out, uint32_t field, const char *name)
{
	tc_perfetto_put_text(out, field, (struct tc_blob){ name, strlen(name) });
}
