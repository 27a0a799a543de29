/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/stamper.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "dat/meta.h"
#include "kernel/tracefs.h"
#include "ring/page.h"

#define INSTANCE_PREFIX "trace-cmd-sync-"
/* Room for the longest series, twice. */
#define BUFFER_KB "96"
#define MARK "sync "

struct marker_stamper {
	struct tc_stamper stamper;
	struct tc_layout layout;
	char *instance; /* once it exists */
	int marker;
	unsigned int series;
	bool visited[TC_MAX_CPUS];
};

static struct marker_stamper *marker_of(struct tc_stamper *stamper)
{
	return TC_CONTAINER_OF(stamper, struct marker_stamper, stamper);
}

static void marker_stamp(struct tc_stamper *stamper, uint32_t slot)
{
	struct marker_stamper *self = marker_of(stamper);
	char text[32];
	int length = snprintf(text, sizeof(text), MARK "%u %u\n", self->series, slot), cpu;

	if (write(self->marker, text, length) != length)
		return;
	cpu = sched_getcpu();
	if (cpu >= 0 && cpu < (int)TC_MAX_CPUS)
		self->visited[cpu] = true;
}

static void read_marks(const struct marker_stamper *self, const void *data, uint64_t *times,
		       size_t count)
{
	struct tc_record record;
	struct tc_page page;

	tc_page_open(&page, &self->layout, data);
	while (tc_page_next(&page, &record)) {
		const uint8_t *mark = memmem(record.data, record.size, MARK, strlen(MARK));
		char text[32] = "", *rest;
		unsigned long series, slot;

		if (!mark)
			continue;
		memcpy(text, mark,
		       TC_MIN(sizeof(text) - 1, (size_t)(record.data + record.size - mark)));
		series = strtoul(text + strlen(MARK), &rest, 10);
		slot = strtoul(rest, NULL, 10);
		if (series == self->series && slot < count)
			times[slot] = record.ts;
	}
}

static struct tc_error *read_cpu(struct marker_stamper *self, uint32_t cpu, uint64_t *times,
				 size_t count)
{
	TC_AUTO_FREE char *file = tc_format("per_cpu/cpu%u/trace_pipe_raw", cpu);
	TC_AUTO_FREE void *page = calloc(1, self->layout.page_size);
	TC_AUTO_CLOSE int fd = -1;

	TC_TRY_ALLOC(file && page);
	TC_TRY(tc_tracefs_open(self->instance, file, O_RDONLY | O_NONBLOCK, &fd));
	while (read(fd, page, self->layout.page_size) > 0)
		read_marks(self, page, times, count);
	return NULL;
}

static struct tc_error *marker_collect(struct tc_stamper *stamper, uint64_t *times, size_t count)
{
	struct marker_stamper *self = marker_of(stamper);

	memset(times, 0, count * sizeof(*times));
	for (uint32_t cpu = 0; cpu < TC_MAX_CPUS; cpu++) {
		if (self->visited[cpu])
			TC_TRY(read_cpu(self, cpu, times, count));
		self->visited[cpu] = false;
	}
	self->series++;
	return NULL;
}

static void marker_release(struct tc_stamper *stamper)
{
	struct marker_stamper *self = marker_of(stamper);

	tc_auto_close(&self->marker);
	if (self->instance)
		tc_error_free(tc_tracefs_remove_instance(self->instance));
	free(self->instance);
	free(self);
}

void tc_stamper_sweep(void)
{
	TC_AUTO_STRINGS names = { 0 };

	tc_error_free(tc_tracefs_instances(&names));
	for (size_t i = 0; i < names.count; i++) {
		long pid = tc_starts_with(names.items[i], INSTANCE_PREFIX) ?
				   strtol(names.items[i] + strlen(INSTANCE_PREFIX), NULL, 10) :
				   0;

		if (pid > 0 && kill((pid_t)pid, 0) < 0 && errno == ESRCH)
			tc_error_free(tc_tracefs_remove_instance(names.items[i]));
	}
}

struct tc_error *tc_stamper_new(const char *clock, const struct tc_layout *layout,
				struct tc_stamper **out)
{
	static atomic_uint made;
	TC_AUTO_FREE char *name = tc_format(INSTANCE_PREFIX "%d-%u", getpid(), made++);
	struct marker_stamper *self = name ? calloc(1, sizeof(*self)) : NULL;
	TC_AUTO(tc_stamper) *stamper = NULL;

	TC_TRY_ALLOC(self);
	self->stamper = (struct tc_stamper){ marker_stamp, marker_collect, marker_release };
	self->marker = -1;
	self->layout = *layout;
	/* That of every new instance. */
	self->layout.page_size = (uint32_t)getpagesize();
	stamper = &self->stamper;
	tc_stamper_sweep();
	TC_TRY(tc_tracefs_make_instance(name));
	self->instance = TC_TAKE(name);
	TC_TRY(tc_tracefs_open(self->instance, "trace_marker", O_WRONLY, &self->marker));
	TC_TRY(tc_tracefs_write(self->instance, "buffer_size_kb", BUFFER_KB));
	TC_TRY(tc_tracefs_write(self->instance, "trace_clock", clock));
	/* An instance starts with the top buffer's options. */
	TC_TRY(tc_tracefs_write(self->instance, "trace_options", "markers"));
	*out = TC_TAKE(stamper);
	return NULL;
}
