/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/sideband.h"

#include "base/endian.h"
#include "kernel/cpus.h"
#include "kernel/perf-rings.h"

/* Each CPU's ring holds the records of about a thousand processes; with mappings, of 500. */
#define RING_SIZE (128U << 10)
#define RING_SIZE_WITH_MAPPINGS (512U << 10)

/* The starts of the records' bodies. Each ends with its time. */
struct task_body {
	int32_t tgid, parent_tgid, pid, parent;
};

struct comm_body {
	int32_t tgid, pid;
	char name[];
};

struct mmap2_body {
	int32_t tgid, pid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct tc_sideband {
	struct tc_perf_rings *rings;
	struct tc_task_news *pending; /* newer than the last call, so another CPU may have older */
	size_t nr_pending;
	uint64_t newest;
};

struct tc_error *tc_sideband_open(const struct tc_sideband_options *options,
				  struct tc_sideband **out)
{
	TC_AUTO(tc_sideband) *sideband = calloc(1, sizeof(*sideband));
	/* Not `build_id`: the kernel then marks the records of other perf users as having one too.
	 */
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.comm = 1,
		.task = 1,
		.mmap = options->mappings,
		.mmap2 = options->mappings,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = options->mappings ? 1 : RING_SIZE / 4,
		.use_clockid = options->clock.has_id,
		.clockid = options->clock.id,
	};

	TC_TRY_ALLOC(sideband);
	TC_TRY(tc_perf_rings_new(&sideband->rings));
	for (uint32_t cpu = 0, count = tc_kernel_cpus(); cpu < count; cpu++)
		TC_TRY(tc_perf_rings_add(sideband->rings, &attr, cpu,
					 options->mappings ? RING_SIZE_WITH_MAPPINGS : RING_SIZE));
	*out = TC_TAKE(sideband);
	return NULL;
}

void tc_sideband_free(struct tc_sideband *sideband)
{
	if (!sideband)
		return;
	tc_perf_rings_free(sideband->rings);
	for (size_t i = 0; i < sideband->nr_pending; i++)
		free(sideband->pending[i].code.path);
	free(sideband->pending);
	free(sideband);
}

int tc_sideband_fd(const struct tc_sideband *sideband)
{
	return sideband->rings->epoll;
}

/* False for a record of another kind. */
static bool decode(const struct perf_event_header *header, const void *body,
		   struct tc_task_news *news)
{
	const struct task_body *task = body;
	const struct comm_body *comm = body;
	const struct mmap2_body *map = body;

	switch (header->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		*news = (struct tc_task_news){ header->type == PERF_RECORD_FORK ? TC_NEWS_FORK :
										  TC_NEWS_EXIT,
					       .pid = task->pid, .tgid = task->tgid,
					       .parent = task->parent,
					       .parent_tgid = task->parent_tgid };
		return true;
	case PERF_RECORD_COMM:
		*news = (struct tc_task_news){ header->misc & PERF_RECORD_MISC_COMM_EXEC ?
						       TC_NEWS_EXEC :
						       TC_NEWS_NAME,
					       .pid = comm->pid, .tgid = comm->tgid };
		memcpy(news->name, comm->name, strnlen(comm->name, sizeof(news->name) - 1));
		return true;
	case PERF_RECORD_MMAP2:
		*news = (struct tc_task_news){ TC_NEWS_MAP, .pid = map->pid, .tgid = map->tgid };
		news->code = (struct tc_code_range){ map->start, map->size, map->offset, map->inode,
						     strdup(map->path) };
		return true;
	case PERF_RECORD_LOST:
		*news = (struct tc_task_news){ TC_NEWS_LOST, .lost = ((const uint64_t *)body)[1] };
		return true;
	default:
		return false;
	}
}

static struct tc_error *queue_record(void *context, uint32_t cpu TC_UNUSED,
				     const struct perf_event_header *header, struct tc_blob body)
{
	struct tc_sideband *sideband = context;
	struct tc_task_news *news = TC_PUSH(sideband->pending, sideband->nr_pending);

	TC_TRY_ALLOC(news);
	if (!decode(header, body.data, news)) {
		sideband->nr_pending--;
		return NULL;
	}
	news->time = tc_load64((const uint8_t *)body.data + body.size - 8, false);
	sideband->newest = TC_MAX(sideband->newest, news->time);
	TC_TRY_ALLOC(news->kind != TC_NEWS_MAP || news->code.path);
	return NULL;
}

static struct tc_error *empty_rings(struct tc_sideband *sideband)
{
	tc_perf_rings_mark(sideband->rings);
	return tc_perf_rings_read(sideband->rings, queue_record, sideband);
}

static int compare_times(const void *first, const void *second)
{
	const struct tc_task_news *a = first, *b = second;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (int)a->kind - (int)b->kind;
}

struct tc_error *tc_sideband_read(struct tc_sideband *sideband, tc_news_fn *take, void *context)
{
	struct tc_error *err = NULL;
	size_t taken = 0;
	uint64_t complete;

	TC_TRY(empty_rings(sideband));
	if (!sideband->nr_pending)
		return NULL;
	/* After a second round, no ring has a record left that is older than those of the first. */
	complete = sideband->newest;
	TC_TRY(empty_rings(sideband));
	qsort(sideband->pending, sideband->nr_pending, sizeof(*sideband->pending), compare_times);
	for (; !err && taken < sideband->nr_pending && sideband->pending[taken].time <= complete;
	     taken++) {
		err = take(context, &sideband->pending[taken]);
		free(sideband->pending[taken].code.path);
	}
	sideband->nr_pending -= taken;
	memmove(sideband->pending, sideband->pending + taken,
		sideband->nr_pending * sizeof(*sideband->pending));
	return err;
}
