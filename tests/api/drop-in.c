/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * drop-in FILE [GUEST]...: makes all 32 calls of libtracecmd 1.3, and prints what they give. It is
 * built against Debian's header, and must print the same with either library.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <trace-cmd.h>

/* Records whose text is printed, and whose offsets are kept, for each walk. */
#define SAMPLES 300

static struct tracecmd_input *must_open(const char *path, int flags)
{
	struct tracecmd_input *handle = tracecmd_open(path, flags);

	if (!handle) {
		perror(path);
		exit(1);
	}
	return handle;
}

static void show(const char *label, const struct tep_record *record)
{
	unsigned int hash = 0;

	if (!record) {
		printf("%s: none\n", label);
		return;
	}
	for (int i = 0; i < record->size; i++)
		hash = hash * 31 + ((const unsigned char *)record->data)[i];
	printf("%s: cpu %d ts %llu at %llu size %d/%d missed %lld refs %d data %08x\n", label,
	       record->cpu, record->ts, record->offset, record->size, record->record_size,
	       record->missed_events, record->ref_count, hash);
}

static void show_and_free(const char *label, struct tep_record *record)
{
	show(label, record);
	tracecmd_free_record(record);
}

static void describe(struct tracecmd_input *handle)
{
	struct tep_handle *tep = tracecmd_get_tep(handle);

	printf("cpus %d long %d big-endian %d commit %d events %d\n", tep_get_cpus(tep),
	       tep_get_long_size(tep), tep_is_file_bigendian(tep), tep_get_header_page_size(tep),
	       tep_get_events_count(tep));
	printf("id %llx first %llu instances %d\n", tracecmd_get_traceid(handle),
	       tracecmd_get_first_ts(handle), tracecmd_buffer_instances(handle));
}

/* Reads every CPU to its end, and then goes back to some records, last first. */
static void read_cpus(struct tracecmd_input *handle)
{
	for (int cpu = 0; cpu < tep_get_cpus(tracecmd_get_tep(handle)); cpu++) {
		struct tep_record *first = tracecmd_read_cpu_first(handle, cpu), *record;
		unsigned long long offsets[SAMPLES];
		int count = 0, kept = 0, found = -1;

		while (first && (record = tracecmd_read_data(handle, cpu))) {
			if (count++ % 97 == 0 && kept < SAMPLES)
				offsets[kept++] = record->offset;
			show_and_free("next", record);
		}
		while (kept--) {
			show_and_free("at", tracecmd_read_at(handle, offsets[kept], &found));
			printf("on cpu %d\n", found);
			show_and_free("after", tracecmd_read_data(handle, cpu));
		}
		show_and_free("first", first);
		show_and_free("first again", tracecmd_read_cpu_first(handle, cpu));
	}
	show_and_free("no such cpu", tracecmd_read_data(handle, 100000));
	show_and_free("no such offset", tracecmd_read_at(handle, 1ULL << 50, NULL));
}

static int on_record(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *data)
{
	int *left = data;

	printf("%s %d ", (const char *)tracecmd_get_private(handle), cpu);
	show("walk", record);
	return left && --*left == 0 ? -7 : 0;
}

/* 3.1.6 lets the stack of an event through when it has filtered the event out. */
static int on_filtered(struct tracecmd_input *handle, struct tep_record *record, int cpu,
		       void *data)
{
	const struct tep_event *event = tep_find_event_by_record(tracecmd_get_tep(handle), record);

	return event && strstr(event->name, "_stack") ? 0 : on_record(handle, record, cpu, data);
}

static int on_followed(struct tracecmd_input *handle, struct tep_event *event,
		       struct tep_record *record, int cpu, void *data)
{
	printf("%s %d %s %s ", (const char *)tracecmd_get_private(handle), cpu, (const char *)data,
	       event->name);
	show("follow", record);
	return 0;
}

static int on_text(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *data)
{
	struct trace_seq text;
	int *left = data;

	trace_seq_init(&text);
	tep_print_event(tracecmd_get_tep(handle), &text, record, "%s-%d %d %s %s: %s",
			TEP_PRINT_COMM, TEP_PRINT_PID, TEP_PRINT_TIME, TEP_PRINT_LATENCY,
			TEP_PRINT_NAME, TEP_PRINT_INFO);
	trace_seq_terminate(&text);
	printf("text %d %s\n", cpu, text.buffer);
	trace_seq_destroy(&text);
	return --*left ? 0 : -1;
}

static int find_event(struct tracecmd_input *handle, struct tep_record *record, int cpu, void *data)
{
	(void)cpu;
	*(struct tep_event **)data = tep_find_event_by_record(tracecmd_get_tep(handle), record);
	return -1;
}

static void walk(const char *path, int flags)
{
	struct tracecmd_input *handle = tracecmd_open_fd(open(path, O_RDONLY), flags);
	int left = SAMPLES;
	cpu_set_t cpus;

	tracecmd_set_private(handle, "fd");
	printf("text gave %d\n", tracecmd_iterate_events(handle, NULL, 0, on_text, &left));
	tracecmd_close(handle);

	handle = must_open(path, flags);
	tracecmd_set_private(handle, "odd");
	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	CPU_SET(3, &cpus);
	left = SAMPLES;
	printf("cpus gave %d\n",
	       tracecmd_iterate_events(handle, &cpus, sizeof(cpus), on_record, &left));
	printf("no callback gave %d\n", tracecmd_iterate_events(handle, NULL, 0, NULL, NULL));
	tracecmd_close(handle);
}

/* Follows and filters the type of the first event. */
static void select_events(const char *path, bool negate)
{
	struct tracecmd_input *probe = must_open(path, TRACECMD_FL_LOAD_NO_PLUGINS);
	struct tracecmd_input *handle = must_open(path, TRACECMD_FL_LOAD_NO_PLUGINS);
	struct tep_event *event = NULL;
	char filter[256];

	tracecmd_iterate_events(probe, NULL, 0, find_event, &event);
	tracecmd_set_private(handle, negate ? "negated" : "filtered");
	printf("unknown event gave %d\n",
	       tracecmd_follow_event(handle, "no", "such", on_followed, NULL));
	printf("unknown filter gave %d\n", !!tracecmd_filter_add(probe, "no_such_event", negate));
	if (event) {
		snprintf(filter, sizeof(filter), "%s: common_pid != 0", event->name);
		printf("filter gave %d\n", !!tracecmd_filter_add(handle, filter, negate));
		printf("follow gave %d\n", tracecmd_follow_event(handle, event->system, event->name,
								 on_followed, "event"));
	}
	printf("missed gave %d\n", tracecmd_follow_missed_events(handle, on_followed, "missed"));
	printf("walk gave %d\n", tracecmd_iterate_events(handle, NULL, 0, on_filtered, NULL));
	tracecmd_close(handle);
	tracecmd_close(probe);
}

static void read_instances(struct tracecmd_input *handle)
{
	int count = tracecmd_buffer_instances(handle);

	for (int i = 0; i < count; i++) {
		struct tracecmd_input *instance = tracecmd_buffer_instance_handle(handle, i);

		printf("instance %s shares the tep: %d\n", tracecmd_buffer_instance_name(handle, i),
		       tracecmd_get_tep(instance) == tracecmd_get_tep(handle));
		describe(instance);
		read_cpus(instance);
		tracecmd_close(instance);
	}
	printf("one more: %d %d\n", !!tracecmd_buffer_instance_name(handle, count),
	       !!tracecmd_buffer_instance_handle(handle, count));
}

static void map_guest(struct tracecmd_input *host, struct tracecmd_input *guest)
{
	const char *name = "none";
	const int *pids = NULL;
	int count = 0;

	printf("cpumap gave %d\n",
	       tracecmd_get_guest_cpumap(host, tracecmd_get_traceid(guest), &name, &count, &pids));
	printf("guest '%s' has %d CPUs\n", name, count);
	for (int cpu = 0; cpu < count; cpu++) {
		struct tracecmd_cpu_map *map = tracecmd_get_cpu_map(guest, cpu);

		tracecmd_map_set_private(map, "mine");
		printf("cpu %d is pid %d, %d of the guest: %d\n", cpu, pids[cpu],
		       tracecmd_map_get_host_pid(map), tracecmd_map_get_guest(map) == guest);
		map = tracecmd_map_find_by_host_pid(cpu % 2 ? guest : host, pids[cpu]);
		printf("found: %s\n", map ? (const char *)tracecmd_map_get_private(map) : "none");
	}
	/* Debian's library crashes if it is asked this of a file that is no guest. */
	if (count)
		printf("no such thread: %d\n", !!tracecmd_map_find_by_host_pid(host, 123456789));
}

/* The first file once more, a little later, beside the others. */
static void merge(char **paths, int count)
{
	struct tracecmd_input **handles = calloc(count + 1, sizeof(*handles));

	for (int i = 0; i <= count; i++) {
		handles[i] = tracecmd_open_head(paths[i % count], TRACECMD_FL_LOAD_NO_PLUGINS);
		tracecmd_set_private(handles[i], i == count ? "later" : paths[i]);
		if (i == count)
			tracecmd_add_ts_offset(handles[i], 1500);
		printf("init gave %d\n", tracecmd_init_data(handles[i]));
	}
	printf("map gave %d\n", tracecmd_map_vcpus(handles, count + 1));
	for (int i = 1; i <= count; i++)
		map_guest(handles[0], handles[i]);
	printf("multi gave %d\n",
	       tracecmd_iterate_events_multi(handles, count + 1, on_record, NULL));
	for (int i = count; i >= 0; i--)
		tracecmd_close(handles[i]);
	free(handles);
}

int main(int argc, char **argv)
{
	struct tracecmd_input *handle;

	if (argc < 2)
		return 2;
	tracecmd_set_loglevel(TEP_LOG_NONE);
	printf("no such file: %d\n", !!tracecmd_open("/no/such/file", 0));

	handle = must_open(argv[1], TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS);
	describe(handle);
	read_cpus(handle);
	read_instances(handle);
	tracecmd_close(handle);

	walk(argv[1], 0);
	walk(argv[1], TRACECMD_FL_LOAD_NO_PLUGINS);
	select_events(argv[1], false);
	select_events(argv[1], true);
	merge(argv + 1, argc - 1);
	return 0;
}
