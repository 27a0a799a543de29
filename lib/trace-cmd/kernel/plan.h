/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a command line asks of ftrace. It is plain data, made without a kernel, and owns all that
 * it points to. NULL, 0 and false leave a setting alone.
 */
#pragma once

#include "base/error.h"

struct tc_plan_event {
	char *pattern; /* SYSTEM:EVENT, either alone, a glob, or "all" */
	char *filter;
	struct tc_strings triggers;
	bool exclude; /* named after -v */
	bool optional; /* it need not exist */
};

enum tc_probe_kind { TC_PROBE_KPROBE, TC_PROBE_KRETPROBE, TC_PROBE_UPROBE, TC_PROBE_USDT };

struct tc_plan_probe {
	enum tc_probe_kind kind;
	char *spec; /* [p:NAME] PLACE [ARGUMENT]... */
	char *filter;
	struct tc_strings triggers;
};

struct tc_plan_buffer {
	char *name; /* "" for the top buffer */
	bool used; /* something was asked of it */
	bool wanted; /* it is to be read, even if the plan has it trace nothing */
	bool remove; /* set -v -B */
	char *tracer, *clock, *cpumask;
	struct tc_plan_event *events;
	size_t nr_events;
	struct tc_plan_probe *probes;
	size_t nr_probes;
	struct tc_strings functions, notrace, graph_functions, options;
	char *module;
	int32_t *pids;
	size_t nr_pids;
	struct tc_strings processes, cgroups; /* ids and folders: see members.h */
	bool follow_command, follow_children;
	bool stacks, function_stacks;
	uint64_t size_kb, subbuf_kb;
	char *max_graph_depth;
	/* CPU samples of its tasks and CPUs, which go to a buffer of their own. */
	uint32_t sample_rate;
	bool unwind_dwarf;
};

/* Of the timerlat and osnoise tracers. */
struct tc_plan_osnoise {
	char *cpus;
	uint64_t period_us, runtime_us, stop_us, stop_total_us, stack_us;
};

struct tc_plan_bpf {
	struct tc_strings files; /* objects, as clang writes them */
	struct tc_strings settings; /* NAME=VALUE, for their global variables */
	bool destructive; /* they may change the system */
	size_t buffer; /* the one that gets the lines of bpf_printk() */
};

struct tc_plan {
	struct tc_plan_buffer *buffers; /* the top one first */
	size_t nr_buffers;
	struct tc_strings synthetic_events; /* to define: "NAME TYPE FIELD; ..." */
	uint64_t cmdlines_size;
	char *vmlinux; /* for filters by source file; NULL for the debug package's */
	struct tc_plan_osnoise osnoise;
	struct tc_plan_bpf bpf;
	bool ignore_missing; /* -i */
	bool no_function_trace; /* -d */
	bool no_ftrace; /* -D */
	bool no_reset; /* -K, and `set` */
	bool force;
};

struct tc_error *tc_plan_new(struct tc_plan **out);
void tc_plan_free(struct tc_plan *plan);
TC_DEFINE_AUTO(tc_plan, tc_plan_free)

/* Finds or adds the buffer `name`. The pointer lasts until another is added. */
struct tc_error *tc_plan_buffer(struct tc_plan *plan, const char *name,
				struct tc_plan_buffer **out);
/* Moves all that was asked of the top buffer to a new instance. */
struct tc_error *tc_plan_move_top(struct tc_plan *plan, const char *name);
/* `out` may be NULL. */
struct tc_error *tc_plan_add_event(struct tc_plan_buffer *buffer, const char *pattern,
				   struct tc_plan_event **out);
/* Replaces one of a plan's strings with a copy of `text`. */
struct tc_error *tc_plan_set(char **setting, const char *text);
struct tc_error *tc_plan_add_pid(struct tc_plan_buffer *buffer, int32_t pid);
struct tc_error *tc_plan_add_probe(struct tc_plan_buffer *buffer, enum tc_probe_kind kind,
				   const char *spec, struct tc_plan_probe **out);

/* Whether it has a tracer, events, probes or samples. */
bool tc_plan_traces(const struct tc_plan_buffer *buffer);
/*
 * Whether a recording takes this buffer over and reads it: every instance, and the top buffer if
 * it traces or is alone. A top buffer that is only `used` gets its settings, and nothing else.
 */
bool tc_plan_records(const struct tc_plan *plan, const struct tc_plan_buffer *buffer);
/* The buffer that has a sample rate, or NULL. */
const struct tc_plan_buffer *tc_plan_sampled(const struct tc_plan *plan);
/* Its own clock, or else the first that the plan names, or NULL: one timeline needs one clock. */
const char *tc_plan_clock(const struct tc_plan *plan, const struct tc_plan_buffer *buffer);
/* Whether a tracer keeps only its worst case, as text, instead of a stream of records. */
bool tc_is_latency_tracer(const char *tracer);
