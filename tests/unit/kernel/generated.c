/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What no guest kernel offers, on a tree of plain files in place of tracefs. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "capture/cpu-reader.h"
#include "capture/page-queue.h"
#include "capture/session.h"
#include "kernel/metadata.h"
#include "kernel/reset.h"
#include "kernel/tracefs.h"
#include "kernel/undo.h"
#include "support/check.h"
#include "support/folder.h"

static void put(const char *name, const char *text)
{
	TC_AUTO_FREE char *path = strdup(name);
	TC_AUTO_FCLOSE FILE *file = NULL;

	for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	file = fopen(name, "w");
	cr_assert_not_null(file);
	fputs(text, file);
}

static void make_tree(void)
{
	static const char *const files[][2] = {
		{ "available_events", "sched:sched_switch\n" },
		{ "available_tracers", "irqsoff preemptoff function_graph nop\n" },
		{ "buffer_size_kb", "7 (expanded: 1408)\n" },
		{ "current_tracer", "nop\n" },
		{ "events/header_page", "\tfield: u64 timestamp;\toffset:0;\tsize:8;\n"
					"\tfield: local_t commit;\toffset:8;\tsize:8;\n"
					"\tfield: char data;\toffset:16;\tsize:4080;\n" },
		{ "events/sched/sched_switch/filter", "none\n" },
		{ "events/sched/sched_switch/format", "name: sched_switch\nID: 7\n" },
		{ "options/funcgraph-retval", "0\n" },
		{ "per_cpu/cpu0/buffer_size_kb", "64\n" },
		{ "saved_cmdlines_size", "128\n" },
		{ "trace", "# tracer: irqsoff\n" },
		{ "trace_clock", "[local] mono\n" },
		{ "tracing_on", "1\n" },
	};

	folder_enter();
	for (size_t i = 0; i < TC_ARRAY_SIZE(files); i++)
		put(files[i][0], files[i][1]);
	assert_ok(tc_tracefs_use_copy("."));
}

TestSuite(generated, .init = make_tree, .fini = folder_leave);

static void assert_rehearsal(const char *tracer, const char *option, const char *const *wanted)
{
	TC_AUTO(tc_plan) *plan = NULL;
	TC_AUTO_BUF script = { 0 };
	const char *at;

	assert_ok(tc_plan_new(&plan));
	assert_ok(tc_plan_set(&plan->buffers->tracer, tracer));
	cr_assert(!option || tc_strings_add(&plan->buffers->options, option));
	assert_ok(tc_session_rehearse(plan, &(struct tc_session_options){ 0 }, &script));
	for (at = tc_buf_str(&script); *wanted; wanted++) {
		at = strstr(at, *wanted);
		cr_assert_not_null(at, "no '%s' in:\n%s", *wanted, script.data);
	}
}

Test(generated, irqsoff_starts_from_no_latency_with_room_for_names)
{
	put("tracing_max_latency", "900\n");
	assert_rehearsal("irqsoff", NULL,
			 (const char *[]){ "echo 4096 > ", "/saved_cmdlines_size\necho 0 > ",
					   "/tracing_max_latency\necho irqsoff > ", NULL });
}

Test(generated, return_values_are_an_option)
{
	assert_rehearsal("nop", "funcgraph-retval",
			 (const char *[]){ "echo 1 > ", "/options/funcgraph-retval\n", NULL });
}

Test(generated, reset_needs_no_optional_file)
{
	put("current_tracer", "irqsoff\n");
	assert_ok(tc_reset_buffer(""));
	cr_assert(tc_tracefs_holds("", "current_tracer", "nop"));
	cr_assert_not(tc_tracefs_exists("", "tracing_max_latency"));
}

Test(generated, a_persistent_buffer_is_saved_with_its_boot)
{
	TC_AUTO_STRINGS buffers = { 0 };
	TC_AUTO(tc_meta) *meta = NULL;

	put("last_boot_info", "ffffffff81000000\t[kernel]\n");
	put("options/func-args", "1\n");
	cr_assert(tc_strings_add(&buffers, ""));
	assert_ok(tc_metadata_new(&buffers, &meta));
	assert_ok(tc_metadata_add_extras(meta));
	cr_assert_str_eq(tc_meta_option(meta, TC_OPTION_LAST_BOOT_INFO)->payload.data,
			 ":ffffffff81000000\t[kernel]\n");
	cr_assert_eq(meta->parts[TC_PART_BTF].size > 0,
		     access("/sys/kernel/btf/vmlinux", R_OK) == 0);
}

Test(generated, pages_are_read_where_they_cannot_be_spliced)
{
	static struct tc_cpu_readers lanes;
	uint8_t pages[3][4096] = { 0 };
	TC_AUTO_STRINGS buffers = { 0 };
	TC_AUTO(tc_meta) *meta = NULL;
	TC_AUTO(tc_page_queue) *queue = NULL;
	TC_AUTO_CLOSE int fd = creat("per_cpu/cpu0/trace_pipe_raw", 0644);

	for (size_t i = 0; i < 3; i++) {
		tc_store64(pages[i] + 8, 12, false);
		tc_store32(pages[i] + 16, TC_HOST_BIG_ENDIAN ? 2U << 27 : 2, false);
		tc_store16(pages[i] + 20, 7, false);
	}
	assert_ok(tc_write_all(fd, pages, sizeof(pages), "pages"));
	cr_assert(tc_strings_add(&buffers, ""));
	assert_ok(tc_metadata_new(&buffers, &meta));
	assert_ok(tc_page_queue_new(meta, &queue));
	assert_ok(tc_cpu_readers_open(&lanes, meta, "trace_pipe_raw"));
	/* With no pipe at either end, splice() gives EINVAL. */
	cr_assert_geq(dup2(fd, lanes.items->pipe[1]), 0);
	assert_ok(tc_cpu_readers_read(&lanes, TC_REACH_END, &queue->sink));
	cr_assert(lanes.items->pipe[0] < 0 && tc_cpu_readers_counts(&lanes, 0, 0).kept == 3);
	cr_assert_arr_eq(queue->cpus->data, pages, sizeof(pages));
	assert_ok(tc_metadata_add_formats_by_id(meta, lanes.ids));
	cr_assert_eq(meta->nr_formats, 1);
	tc_cpu_readers_free(&lanes);
}

Test(generated, the_guardian_replays_the_log_of_a_killed_owner)
{
	struct tc_undo *undo;
	int done[2];
	char byte;

	cr_assert_eq(pipe(done), 0);
	if (fork() == 0) {
		/* The guardian holds the pipe as it would a lock: until it is done. */
		if (!tc_undo_new(done[1], &undo) &&
		    !tc_undo_add(undo, TC_UNDO_APPEND, "trace", "kept", false) &&
		    !tc_undo_add(undo, TC_UNDO_APPEND, "trace", "last", true)) {
			tc_undo_keep(undo);
			tc_error_free(tc_undo_add(undo, TC_UNDO_WRITE, "trace", "first", false));
			tc_error_free(tc_undo_add(undo, TC_UNDO_RMDIR, "theirs", "", false));
			tc_undo_cancel(undo);
		}
		mkdir("theirs", 0755);
		raise(SIGKILL);
	}
	close(done[1]);
	cr_assert_eq(read(done[0], &byte, 1), 0);
	cr_assert(tc_tracefs_holds("", "trace", "first\nlast") && tc_tracefs_exists("", "theirs"));
}
