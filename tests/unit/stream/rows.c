/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What rows say: their corrected times, their names and their flags. */
#include <inttypes.h>

#include "stream/stream.h"
#include "support/check.h"
#include "support/generator.h"

static struct tc_error *describe(void *out, const struct tc_row *rows, size_t count)
{
	for (const struct tc_row *row = rows; row < rows + count; row++)
		tc_buf_printf(out, "%" PRIu64 "%s%s%s%s%s%s ", row->ts, row->comm ? ":" : "",
			      row->comm ? row->comm : "",
			      row->flags & TC_ROW_HIDDEN ? ",hidden" : "",
			      row->flags & TC_ROW_ORPHAN ? ",orphan" : "",
			      row->event ? "" : ",unknown",
			      row->flags & TC_ROW_BEFORE_LOSS ? ",gap" : "");
	return NULL;
}

static struct tc_trace *open_script(const char *script, struct tc_clock_options clock, bool align)
{
	TC_AUTO(generator) *g = generator_new(NULL);
	struct tc_trace_input input = { .clock = clock };
	struct tc_trace *trace = NULL;

	generator_run(g, "%s", script);
	input.path = generator_file(g, TC_FILE_FORMAT_DEFAULT);
	assert_ok(tc_trace_open(&input, 1, &(struct tc_trace_options){ .align = align }, &trace));
	return trace;
}

static void check_rows(struct tc_trace *trace, const struct tc_stream_options *options,
		       const char *wanted)
{
	TC_AUTO(tc_stream) *stream = NULL;
	TC_AUTO_BUF text = { 0 };

	assert_ok(tc_stream_new(trace, options, &stream));
	assert_ok(tc_stream_drain(stream, describe, &text));
	cr_assert_str_eq(tc_buf_str(&text), wanted);
}

static void check_times(const char *script, struct tc_clock_options clock, const char *wanted)
{
	TC_AUTO(tc_trace) *trace = open_script(script, clock, false);

	check_rows(trace, NULL, wanted);
	assert_ok(tc_trace_damage(trace));
}

#define AS_SAVED ((struct tc_clock_options){ 0 })
#define EVENTS "50 0 1 cpu_idle\n150 0 1 cpu_idle\n400 0 1 cpu_idle\n"
/* One CPU, with the offsets 10, 40 and 0 at the times 100, 200 and 300, out of order. */
#define SHIFT(flags, scale)                                                                        \
	"option-bytes 12 u64:1,u32:" flags                                                         \
	",u32:1,u32:3,u64:200,u64:100,u64:300,u64:40,u64:10,u64:0,u64:" scale ",u64:" scale        \
	",u64:" scale

Test(clock, a_time_shift_interpolates_or_steps)
{
	check_times(SHIFT("1", "1") "\n" EVENTS, AS_SAVED, "46 175 361 ");
	check_times(SHIFT("0", "1") "\n" EVENTS, AS_SAVED, "60 160 440 ");
	check_times(SHIFT("0", "1") "\ninstance i\n" EVENTS "1 1 1 cpu_idle", AS_SAVED,
		    "1 60 160 440 ");
	check_times("option-bytes 12 u64:1,u32:1,u32:1,u32:1,u64:9,u64:-7,u64:5\n" EVENTS, AS_SAVED,
		    "43 143 393 ");
}

Test(clock, products_may_be_wider_than_64_bits)
{
	check_times(SHIFT("0", "0x1800000000000") ",u64:48,u64:48,u64:48\n1000000000 0 1 cpu_idle",
		    AS_SAVED, "1500000040 ");
	check_times("option-bytes 14 u32:0xc0000000,u32:32,u64:99\n4000000000000 0 1 cpu_idle",
		    AS_SAVED, "3000000000000 ");
}

Test(clock, dates_and_offsets_come_last)
{
	const char *script = "option 1 0x10\noption 7 010\noption 7 -3\n"
			     "option-bytes 14 u32:1,u32:1,u64:0\n100 0 1 cpu_idle";

	check_times(script, AS_SAVED, "16055 ");
	check_times(script, (struct tc_clock_options){ .no_date = true, .offset = -5 }, "50 ");
	check_times(script, (struct tc_clock_options){ .ticks_per_second = 1000000 }, "116005 ");
	check_times(script, (struct tc_clock_options){ .raw = true, .offset = 1 }, "100 ");
}

Test(clock, a_cut_time_shift_is_damage)
{
	TC_AUTO(tc_trace) *trace =
		open_script("option-bytes 12 u64:1,u32:1,u32:1,u32:99\n" EVENTS, AS_SAVED, false);

	check_rows(trace, NULL, "50 150 400 ");
	assert_fails(tc_trace_damage(trace), TC_EDAMAGED, "times are not corrected");
}

Test(clock, aligning_starts_at_the_first_event_of_any_buffer)
{
	TC_AUTO(tc_trace) *trace =
		open_script(EVENTS "instance i\n20 0 1 cpu_idle", AS_SAVED, true);

	check_rows(trace, NULL, "0 30 130 380 ");
}

Test(clock, a_counter_takes_its_bounds_in_ticks)
{
	TC_AUTO(tc_trace) *trace = open_script("clock counter\n" EVENTS, AS_SAVED, false);
	struct tc_selection selection = { 0 };

	cr_assert(!trace->sources[0].in_ns);
	assert_ok(tc_time_bound_parse("+100", &selection.from));
	assert_ok(tc_time_bound_parse("99999999999999", &selection.to));
	check_rows(trace, &(struct tc_stream_options){ .selection = &selection }, "150 400 ");
}

Test(names, are_saved_or_current)
{
	TC_AUTO(tc_trace) *trace = open_script(
		"task 5 last\n1 0 6 cpu_idle\n"
		"2 0 5 sched_switch prev_pid=5 prev_comm=first next_pid=6 next_comm=six\n"
		"3 1 5 task_rename pid=5 newcomm=last\n4 1 5 cpu_idle\n"
		"5 0 6 task_rename pid=6 newcomm=other\n6 0 6 cpu_idle\n7 0 0 cpu_idle",
		AS_SAVED, false);

	check_rows(trace, &(struct tc_stream_options){ .naming = TC_NAMING_SAVED },
		   "1:<...> 2:last 3:last 4:last 5:six 6:six 7:<idle> ");
	check_rows(trace, &(struct tc_stream_options){ .naming = TC_NAMING_CURRENT },
		   "1:<...> 2:first 3:first 4:last 5:six 6:other 7:<idle> ");
}

Test(names, follow_an_exec_from_a_thread)
{
	TC_AUTO(tc_trace) *trace = open_script(
		"task 5 last\n1 0 6 sched_waking pid=5 comm=app\n2 0 5 cpu_idle\n"
		"3 0 5 sched_process_exec filename=/bin/a-very-long-program pid=5 old_pid=6\n"
		"4 0 5 sched_process_exec filename=/dev/fd/3 pid=5 old_pid=5\n"
		"5 0 5 sched_waking pid=5 comm=app",
		AS_SAVED, false);

	check_rows(trace, &(struct tc_stream_options){ .naming = TC_NAMING_CURRENT },
		   "1:<...> 2:app 3:a-very-long-pro 4:a-very-long-pro 5:app ");
	check_rows(trace, &(struct tc_stream_options){ .naming = TC_NAMING_SAVED },
		   "1:<...> 2:last 3:last 4:last 5:last ");
}

Test(names, pass_over_a_rename_that_may_be_of_another_thread)
{
	TC_AUTO(tc_trace) *trace =
		open_script("event task/task_rename \"char oldcomm[16]; char newcomm[16]\"\n"
			    "task 5 main\n1 0 5 sched_waking pid=5 comm=server\n"
			    "2 0 5 task_rename oldcomm=server newcomm=pool-1\n"
			    "3 0 5 task_rename oldcomm=server newcomm=main\n4 0 5 cpu_idle",
			    AS_SAVED, false);

	check_rows(trace, &(struct tc_stream_options){ .naming = TC_NAMING_CURRENT },
		   "1:server 2:server 3:server 4:main ");
}

Test(flags, are_the_same_for_both_stacks_in_either_order)
{
	TC_AUTO(tc_trace) *trace =
		open_script("1 0 6 sched_waking pid=5\n2 0 6 user_stack\n3 0 6 kernel_stack\n"
			    "4 0 6 sched_waking pid=7\n5 0 6 user_stack\n6 0 6 kernel_stack\n"
			    "7 0 6 sched_waking pid=5\n8 0 6 kernel_stack\n9 0 6 user_stack",
			    AS_SAVED, false);
	struct tc_selection task = { .pids = &(int32_t){ 5 }, .nr_pids = 1, .with_targets = true };
	struct tc_selection range = { .from = { true, .value = 2 }, .to = { true, .value = 4 } };

	check_rows(trace, &(struct tc_stream_options){ .selection = &task }, "1 2 3 7 8 9 ");
	check_rows(trace, &(struct tc_stream_options){ .selection = &range }, "4 5 6 ");
}

Test(flags, mark_hidden_rows_and_orphaned_stacks)
{
	TC_AUTO(tc_trace) *trace =
		open_script("1 0 5 cpu_idle\n2 0 5 kernel_stack\n3 0 6 sched_waking pid=5\n"
			    "4 0 6 kernel_stack\nraw 5 0 01000000",
			    AS_SAVED, false);
	const struct tc_event *events[] = {
		tc_schema_find(trace->sources[0].schema, NULL, "cpu_idle"),
		tc_schema_find(trace->sources[0].schema, NULL, "kernel_stack")
	};
	struct tc_selection selection = { .pids = &(int32_t){ 5 }, .nr_pids = 1 };

	check_rows(trace, &(struct tc_stream_options){ .events = events, .nr_events = 2 },
		   "1 2 4,orphan ");
	check_rows(trace,
		   &(struct tc_stream_options){ .selection = &selection, .keep_hidden = true },
		   "1 2 3,hidden 4,hidden 5,hidden,unknown ");
	selection.with_targets = true;
	check_rows(trace, &(struct tc_stream_options){ .selection = &selection }, "1 2 3 4 ");
}

Test(flags, mark_the_last_event_before_a_loss)
{
	TC_AUTO(tc_trace) *trace = open_script(
		"lost 0\n1 0 5 cpu_idle\nlost 0 3\n2 0 6 cpu_idle\nlost 0\n3 0 5 cpu_idle",
		AS_SAVED, false);
	struct tc_selection selection = { .pids = &(int32_t){ 5 }, .nr_pids = 1 };

	check_rows(trace, &(struct tc_stream_options){ .selection = &selection }, "1 3 ");
	check_rows(trace, &(struct tc_stream_options){ .selection = &selection, .mark_gaps = true },
		   "1,gap 2,hidden,unknown,gap 3 ");
}
