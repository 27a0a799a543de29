/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libtracecmd: reads, writes and records trace.dat files. See libtracecmd(3).
 *
 * This file declares the calls that every libtracecmd.so.1 has. They return NULL or -1, and set
 * errno, on failure. The files that it includes declare those that only this one has.
 *
 * One thread at a time may use a handle and the records that came from it. Separate handles are
 * independent, but libtraceevent is not thread-safe: keep tep_*() calls to one thread.
 */
#ifndef TRACE_CMD_H
#define TRACE_CMD_H

#include <sched.h>
#include <stdbool.h>

/* Programs count on getting both from here, but tracefs.h 1.6 is not valid C++. */
#include <event-parse.h>
#ifndef __cplusplus
#include <tracefs.h>
#endif

#include "trace-cmd-arrow.h"
#include "trace-cmd-base.h"
#include "trace-cmd-read.h"
#include "trace-cmd-record.h"
#include "trace-cmd-write.h"

TRACECMD_BEGIN_DECLS

enum tracecmd_open_flags {
	TRACECMD_FL_LOAD_NO_PLUGINS = 1 << 0,
	TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS = 1 << 1,
};

enum tracecmd_section_flags {
	TRACECMD_SEC_FL_COMPRESS = 1 << 0,
};

enum tracecmd_filters {
	TRACECMD_FILTER_NONE = TEP_ERRNO__NO_FILTER,
	TRACECMD_FILTER_NOT_FOUND = TEP_ERRNO__FILTER_NOT_FOUND,
	TRACECMD_FILTER_MISS = TEP_ERRNO__FILTER_MISS,
	TRACECMD_FILTER_MATCH = TEP_ERRNO__FILTER_MATCH,
};

struct tracecmd_filter;
struct tracecmd_cpu_map;

/* tracecmd_open(3). A handle is one buffer of one file. It takes over `fd` if it opens. */
struct tracecmd_input *tracecmd_open(const char *file, int flags);
struct tracecmd_input *tracecmd_open_fd(int fd, int flags);
struct tracecmd_input *tracecmd_open_head(const char *file, int flags);
int tracecmd_init_data(struct tracecmd_input *handle);
void tracecmd_close(struct tracecmd_input *handle);
void tracecmd_set_private(struct tracecmd_input *handle, void *data);
void *tracecmd_get_private(struct tracecmd_input *handle);
/* Borrowed, and shared by all the handles of the file. */
struct tep_handle *tracecmd_get_tep(struct tracecmd_input *handle);
/* For the whole process. */
void tracecmd_set_loglevel(enum tep_loglevel level);

/* tracecmd_buffer_instances(3). The name is borrowed; the handle is to be closed. */
int tracecmd_buffer_instances(struct tracecmd_input *handle);
const char *tracecmd_buffer_instance_name(struct tracecmd_input *handle, int index);
struct tracecmd_input *tracecmd_buffer_instance_handle(struct tracecmd_input *handle, int index);

/* tracecmd_read_data(3). A record and its data last until it is freed. */
struct tep_record *tracecmd_read_cpu_first(struct tracecmd_input *handle, int cpu);
struct tep_record *tracecmd_read_data(struct tracecmd_input *handle, int cpu);
struct tep_record *tracecmd_read_at(struct tracecmd_input *handle, unsigned long long offset,
				    int *cpu);
void tracecmd_free_record(struct tep_record *record);

/* tracecmd_get_first_ts(3). */
unsigned long long tracecmd_get_first_ts(struct tracecmd_input *handle);
void tracecmd_add_ts_offset(struct tracecmd_input *handle, long long offset);
int tracecmd_get_tsc2nsec(struct tracecmd_input *handle, int *mult, int *shift,
			  unsigned long long *offset);

/* tracecmd_iterate_events(3). A callback borrows its record, and stops the walk by not giving 0. */
typedef int tracecmd_record_fn(struct tracecmd_input *handle, struct tep_record *record, int cpu,
			       void *data);
typedef int tracecmd_follow_fn(struct tracecmd_input *handle, struct tep_event *event,
			       struct tep_record *record, int cpu, void *data);

int tracecmd_iterate_events(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
			    tracecmd_record_fn *callback, void *data);
int tracecmd_iterate_events_multi(struct tracecmd_input **handles, int nr_handles,
				  tracecmd_record_fn *callback, void *data);
int tracecmd_iterate_events_reverse(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
				    tracecmd_record_fn *callback, void *data, bool cont);
int tracecmd_iterate_reset(struct tracecmd_input *handle);
int tracecmd_follow_event(struct tracecmd_input *handle, const char *system, const char *event_name,
			  tracecmd_follow_fn *callback, void *data);
int tracecmd_follow_missed_events(struct tracecmd_input *handle, tracecmd_follow_fn *callback,
				  void *data);
/* The result belongs to the handle, and only tells success from failure. */
struct tracecmd_filter *tracecmd_filter_add(struct tracecmd_input *handle, const char *filter,
					    bool negate);

/* tracecmd_map_vcpus(3). Names, arrays and maps are borrowed. */
unsigned long long tracecmd_get_traceid(struct tracecmd_input *handle);
int tracecmd_get_guest_cpumap(struct tracecmd_input *handle, unsigned long long trace_id,
			      const char **name, int *vcpu_count, const int **cpu_pid);
int tracecmd_map_vcpus(struct tracecmd_input **handles, int nr_handles);
struct tracecmd_cpu_map *tracecmd_get_cpu_map(struct tracecmd_input *handle, int cpu);
struct tracecmd_cpu_map *tracecmd_map_find_by_host_pid(struct tracecmd_input *handle, int host_pid);
struct tracecmd_input *tracecmd_map_get_guest(struct tracecmd_cpu_map *map);
int tracecmd_map_get_host_pid(struct tracecmd_cpu_map *map);
void tracecmd_map_set_private(struct tracecmd_cpu_map *map, void *data);
void *tracecmd_map_get_private(struct tracecmd_cpu_map *map);

TRACECMD_END_DECLS

#endif
