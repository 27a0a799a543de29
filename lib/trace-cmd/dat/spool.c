/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Readers write their pages straight to raw files, and packers follow behind, turning each file
 * that is full into a chunk. The two share only counters, so a reader never waits for a packer.
 */
#include "dat/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "dat/spool-private.h"
#include "dat/writer.h"

#define MAX_SEGMENT_SIZE ((uint64_t)256 << 20)
/* With more lanes, files are opened for each write: the recorder needs the descriptors. */
#define MAX_OPEN_LANES 128U
#define LOWEST_PRIORITY 19
/* Long enough to span the bursts in which readers deliver. */
#define FLOOD_WINDOW (150 * TC_NSEC_PER_MSEC)
#define FLOOD_RECHECK (10 * TC_NSEC_PER_SEC)
#define NAP_US 20000

struct tc_error *tc_spool_fail(struct tc_spool *s, struct tc_error *err)
{
	struct tc_error *first = NULL, *copy;

	if (err && !atomic_compare_exchange_strong(&s->failure, &first, err))
		tc_error_free(err);
	first = s->failure;
	if (TC_LIKELY(!first))
		return NULL;
	copy = tc_error_new(first->code, "%s", first->text);
	if (copy->code != TC_ENOMEM)
		copy->errnum = first->errnum;
	return copy;
}

struct tc_error *tc_spool_retire_segment(struct tc_spool *s, struct spool_lane *lane)
{
	TC_AUTO_FREE char *path =
		tc_spool_raw_path(&s->dir, lane->buffer, lane->cpu, lane->retired);

	TC_TRY_ALLOC(path);
	if (unlink(path) < 0)
		return tc_error_errno(errno, "%s: cannot remove", path);
	lane->retired += lane->segment_size;
	s->disk_bytes -= lane->segment_size;
	return NULL;
}

/*
 * Compression takes only the time that the traced workload leaves. File operations must not: a
 * packer that starves while it holds the folder's lock holds up the readers. Without privilege the
 * priority cannot be raised again.
 */
static struct tc_error *compress_gently(struct tc_spool *s, struct spool_lane *lane,
					struct tc_coder *coder, const void *data,
					struct tc_buf *entry)
{
	int usual = getpriority(PRIO_PROCESS, gettid());
	struct tc_layout layout = s->layout;
	struct tc_id_set ids;
	struct tc_error *err;

	if (!s->stopping)
		setpriority(PRIO_PROCESS, gettid(), LOWEST_PRIORITY);
	layout.page_size = lane->page_size;
	ids = tc_id_set_of_pages(&layout, data, lane->segment_size);
	err = tc_block_compress(coder, data, lane->segment_size, tc_layout_swap(&layout), entry);
	setpriority(PRIO_PROCESS, gettid(), usual);
	tc_buf_add(lane->chunk_ids, &ids, sizeof(ids));
	return err;
}

static struct tc_error *pack_segment(struct tc_spool *s, struct spool_lane *lane,
				     struct tc_coder *coder, struct tc_buf *pages,
				     struct tc_buf *entry)
{
	TC_AUTO_FREE char *raw = tc_spool_raw_path(&s->dir, lane->buffer, lane->cpu, lane->packed);
	TC_AUTO_FREE char *packed = tc_spool_packed_path(&s->dir, lane->buffer, lane->cpu);
	char *data = tc_buf_reserve(pages, lane->segment_size);
	bool swap = tc_layout_swap(&s->layout);
	TC_AUTO_CLOSE int from = -1, to = -1;

	TC_TRY_ALLOC(raw && packed && data);
	from = open(raw, O_RDONLY | O_CLOEXEC);
	if (from < 0)
		return tc_error_errno(errno, "%s", raw);
	TC_TRY(tc_pread_all(from, data, lane->segment_size, 0, raw));
	entry->len = 0;
	tc_buf_number(entry, TC_SPOOL_STAMP_SIZE, tc_load64(data, swap), TC_SPOOL_SWAP);
	TC_TRY(compress_gently(s, lane, coder, data, entry));
	to = open(packed, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (to < 0)
		return tc_error_errno(errno, "%s: cannot create", packed);
	TC_TRY(tc_write_all(to, entry->data, entry->len, packed));
	/* Over a network, this is where a full disk shows. */
	if (close(tc_take_fd(&to)) < 0)
		return tc_error_errno(errno, "%s: cannot write", packed);
	s->disk_bytes += entry->len;
	tc_spool_note_packed(s, lane);
	return NULL;
}

/* Pages that have come to a packer since `start`. */
struct window {
	uint64_t start, arrived_before;
};

/*
 * While pages come faster than it can pack them, a packer would only fall behind, and compete with
 * the readers and the workload. So it waits for the flood to pass, or until it is time to check its
 * `pace`, in bytes a nanosecond, by packing again.
 */
static void wait_out_flood(struct packer *packer, struct window *window, double pace)
{
	for (uint64_t first = tc_now(), now = first; now - first < FLOOD_RECHECK; now = tc_now()) {
		uint64_t span = now - window->start;
		bool flood = (double)(packer->arrived - window->arrived_before) >
			     pace * (double)TC_MAX(span, FLOOD_WINDOW);
		/* After a quiet spell, it is not known yet how fast they come. */
		bool unknown = now == first && span >= 2 * FLOOD_WINDOW;

		if (flood || span >= FLOOD_WINDOW)
			*window = (struct window){ now, packer->arrived };
		if (packer->spool->stopping || (!flood && !unknown))
			return;
		while (!packer->spool->stopping && tc_now() - now < FLOOD_WINDOW)
			usleep(NAP_US);
	}
}

static struct tc_error *pack_metadata(struct tc_spool *s, const struct tc_meta *meta)
{
	uint64_t start = tc_now(), size = 0;

	TC_TRY(tc_meta_sections_fill(&s->sections, meta, s->dir.format.codec));
	for (int part = 0; part < TC_NR_PARTS; part++)
		size += meta->parts[part].size;
	s->first_pace = (double)size / (double)(tc_now() - start + 1);
	return NULL;
}

static struct tc_error *pack(struct packer *packer)
{
	struct tc_spool *s = packer->spool;
	size_t first = packer - s->packers;
	TC_AUTO(tc_coder) *coder = NULL;
	TC_AUTO_BUF pages = { 0 };
	TC_AUTO_BUF entry = { 0 };
	struct window window = { 0 };
	double pace = s->first_pace;

	if (first == 0 && s->meta_to_pack) {
		TC_AUTO(tc_meta) *meta = TC_TAKE(s->meta_to_pack);

		TC_TRY(tc_meta_sections_fill(&s->sections, meta, s->dir.format.codec));
	}
	TC_TRY(tc_coder_new(s->dir.format.codec, &coder));
	/* There is a post for every full segment, so a round need take only one from each lane. */
	while (s->packs_pages && !s->stopping) {
		sem_wait(&packer->work);
		for (size_t i = first; i < s->nr_lanes; i += s->nr_packers) {
			struct spool_lane *lane = &s->lanes[i];
			uint64_t start;

			if (lane->written - lane->packed < lane->segment_size)
				continue;
			if (pace > 0)
				wait_out_flood(packer, &window, pace);
			if (s->stopping)
				break;
			start = tc_now();
			TC_TRY(pack_segment(s, lane, coder, &pages, &entry));
			pace = (pace +
				(double)lane->segment_size / (double)(tc_now() - start + 1)) /
			       2;
		}
	}
	return NULL;
}

static void *run_packer(void *argument)
{
	struct packer *packer = argument;

	pthread_setname_np(pthread_self(), "trace-cmd-pack");
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
	packer->tid = gettid();
	tc_error_free(tc_spool_fail(packer->spool, pack(packer)));
	packer->tid = 0;
	return NULL;
}

static struct tc_error *start_packers(struct tc_spool *s, bool pack_first)
{
	if (s->dir.format.codec == TC_CODEC_NONE)
		return NULL;
	if (pack_first)
		TC_TRY(pack_metadata(s, s->dir.meta));
	else
		TC_TRY(tc_meta_copy(s->dir.meta, &s->meta_to_pack));
	s->nr_packers = 1;
	if (s->packs_pages && s->nr_lanes)
		s->nr_packers = TC_MIN(TC_MIN((tc_cpu_count() + 1) / 2, MAX_PACKERS), s->nr_lanes);
	for (; s->nr_running < s->nr_packers; s->nr_running++) {
		struct packer *packer = &s->packers[s->nr_running];

		packer->spool = s;
		sem_init(&packer->work, 0, 0);
		TC_TRY(tc_thread_start(&packer->thread, run_packer, packer));
	}
	return NULL;
}

static void stop(struct tc_spool *s)
{
	s->stopping = true;
	for (size_t i = 0; i < s->nr_running; i++) {
		pid_t tid = s->packers[i].tid;

		/* Now someone waits for it. Without privilege this fails, and it takes longer. */
		if (tid)
			setpriority(PRIO_PROCESS, tid, 0);
		sem_post(&s->packers[i].work);
	}
	for (; s->nr_running; s->nr_running--) {
		pthread_join(s->packers[s->nr_running - 1].thread, NULL);
		sem_destroy(&s->packers[s->nr_running - 1].work);
	}
	tc_spool_stop_syncer(s);
	for (size_t i = 0; i < s->nr_lanes; i++) {
		if (s->lanes[i].fd >= 0 && close(tc_take_fd(&s->lanes[i].fd)) < 0)
			tc_error_free(tc_spool_fail(s, tc_error_errno(errno, "%s: cannot write",
								      s->dir.path)));
	}
}

static uint64_t segment_size(const struct tc_spool *s, uint32_t page_size)
{
	uint64_t size = MAX_SEGMENT_SIZE;

	if (s->packs_pages)
		return tc_writer_chunk_size(page_size);
	if (s->dir.max_cpu_bytes)
		size = TC_MIN(size, s->dir.max_cpu_bytes / 4);
	return TC_MAX(size / page_size, 1) * page_size;
}

static struct tc_error *make_lanes(struct tc_spool *s, const struct tc_meta *meta)
{
	s->nr_buffers = meta->nr_buffers;
	s->first_lanes = calloc(meta->nr_buffers + 1, sizeof(*s->first_lanes));
	TC_TRY_ALLOC(s->first_lanes);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		for (uint32_t cpu = 0; cpu < meta->buffers[i].nr_cpus; cpu++) {
			struct spool_lane *lane = TC_PUSH(s->lanes, s->nr_lanes);
			TC_AUTO_FREE struct tc_buf *ids = calloc(1, sizeof(*ids));

			TC_TRY_ALLOC(lane);
			lane->buffer = i;
			lane->cpu = cpu;
			lane->page_size = meta->buffers[i].page_size;
			lane->fd = -1;
			lane->segment_size = segment_size(s, lane->page_size);
			TC_TRY_ALLOC(ids &&
				     tc_map_put(&s->dir.chunk_ids, tc_spool_lane_key(i, cpu), ids));
			lane->chunk_ids = TC_TAKE(ids);
		}
		s->first_lanes[i + 1] = s->nr_lanes;
	}
	return NULL;
}

struct tc_error *tc_spool_new(const struct tc_spool_options *options, const struct tc_meta *meta,
			      struct tc_spool **out)
{
	struct tc_writer_options trial = { .format = options->format,
					   .ctx = &(struct tc_context){ .threads = 1 } };
	TC_AUTO(tc_writer) *writer = NULL;
	TC_AUTO(tc_spool) *s = NULL;
	struct tc_error *err;

	/* An output that cannot be made must show now, and not after the recording. */
	TC_TRY(tc_writer_new(options->output, meta, &trial, &writer));
	s = calloc(1, sizeof(*s));
	TC_TRY_ALLOC(s);
	pthread_mutex_init(&s->lock, NULL);
	sem_init(&s->sync_now, 0, 0);
	s->layout = meta->layout;
	s->ctx = options->ctx;
	/* Under a size limit most pages are dropped, so they are compressed only at the end. */
	s->packs_pages = options->format.codec != TC_CODEC_NONE && !options->max_cpu_bytes;
	TC_TRY(tc_spool_dir_create(&s->dir, options, meta));
	err = make_lanes(s, meta);
	err = err ? err : tc_spool_start_syncer(s);
	err = err ? err : start_packers(s, options->pack_first);
	if (err)
		tc_spool_discard(s);
	else
		*out = TC_TAKE(s);
	return err;
}

void tc_spool_free(struct tc_spool *s)
{
	if (!s)
		return;
	stop(s);
	if (s->dir.journal >= 0)
		tc_error_free(tc_spool_sync_rest(s));
	tc_spool_dir_close(&s->dir);
	tc_meta_free(s->meta_to_pack);
	tc_meta_sections_free(&s->sections);
	tc_error_free(s->failure);
	pthread_mutex_destroy(&s->lock);
	sem_destroy(&s->sync_now);
	free(s->first_lanes);
	free(s->lanes);
	free(s);
}

static struct tc_error *write_from_pipe(const struct tc_spool *s, struct spool_lane *lane, int pipe,
					size_t size, off_t offset)
{
	char bounce[16384];

	while (size) {
		ssize_t n = lane->cannot_splice ? read(pipe, bounce, TC_MIN(size, sizeof(bounce))) :
						  splice(pipe, NULL, lane->fd, &(off_t){ offset },
							 size, SPLICE_F_MOVE);

		if (n < 0 && (errno == EINVAL || errno == ENOSYS) && !lane->cannot_splice) {
			lane->cannot_splice = true;
			continue;
		}
		if (n <= 0)
			return tc_error_errno(n ? errno : EIO, "%s: cannot write", s->dir.path);
		if (lane->cannot_splice)
			TC_TRY(tc_pwrite_all(lane->fd, bounce, n, offset, s->dir.path));
		offset += n;
		size -= n;
	}
	return NULL;
}

/* The pages, which without a pointer are in the pipe, must fit the lane's last segment. */
static struct tc_error *append(struct tc_spool *s, struct spool_lane *lane, const void *pages,
			       int pipe, size_t size)
{
	uint64_t written = lane->written, within = written % lane->segment_size;
	bool full = within + size == lane->segment_size;

	if (lane->fd < 0) {
		TC_AUTO_FREE char *path =
			tc_spool_raw_path(&s->dir, lane->buffer, lane->cpu, written - within);

		TC_TRY_ALLOC(path);
		lane->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
		if (lane->fd < 0)
			return tc_error_errno(errno, "%s: cannot create", path);
	}
	TC_TRY(pages ? tc_pwrite_all(lane->fd, pages, size, within, s->dir.path) :
		       write_from_pipe(s, lane, pipe, size, (off_t)within));
	if ((full || s->nr_lanes > MAX_OPEN_LANES) && close(tc_take_fd(&lane->fd)) < 0)
		return tc_error_errno(errno, "%s: cannot write", s->dir.path);
	s->page_bytes += size;
	s->disk_bytes += size;
	lane->written = written + size;
	if (s->packs_pages) {
		struct packer *packer = &s->packers[(lane - s->lanes) % s->nr_packers];

		packer->arrived += size;
		if (full)
			sem_post(&packer->work);
	}
	while (s->dir.max_cpu_bytes &&
	       lane->written - lane->retired >= lane->segment_size + s->dir.max_cpu_bytes)
		TC_TRY(tc_spool_retire_segment(s, lane));
	return NULL;
}

static struct tc_error *add(struct tc_spool *s, size_t buffer, uint32_t cpu, const char *pages,
			    int pipe, size_t size)
{
	struct spool_lane *lane;

	if (buffer >= s->nr_buffers || cpu >= s->first_lanes[buffer + 1] - s->first_lanes[buffer])
		return tc_error_new(TC_EUSAGE, "%s: buffer %zu has no CPU %u", s->dir.path, buffer,
				    cpu);
	lane = &s->lanes[s->first_lanes[buffer] + cpu];
	if (size % lane->page_size)
		return tc_error_new(TC_EUSAGE, "%s: %zu bytes are not whole pages of %u",
				    s->dir.path, size, lane->page_size);
	TC_TRY(tc_spool_fail(s, NULL));
	for (size_t done = 0, n; done < size; done += n) {
		n = TC_MIN(size - done, lane->segment_size - lane->written % lane->segment_size);
		TC_TRY(tc_spool_fail(s, append(s, lane, pages ? pages + done : NULL, pipe, n)));
	}
	return NULL;
}

struct tc_error *tc_spool_add_pages(struct tc_spool *s, size_t buffer, uint32_t cpu,
				    const void *pages, size_t size)
{
	return add(s, buffer, cpu, pages, -1, size);
}

struct tc_error *tc_spool_splice_pages(struct tc_spool *s, size_t buffer, uint32_t cpu, int pipe,
				       size_t size)
{
	return add(s, buffer, cpu, NULL, pipe, size);
}

struct tc_error *tc_spool_set_part(struct tc_spool *s, enum tc_part part, const void *data,
				   size_t size)
{
	struct tc_error *err = NULL;
	struct tc_blob old;

	pthread_mutex_lock(&s->lock);
	old = s->dir.meta->parts[part];
	if (old.size != size || (size && memcmp(old.data, data, size) != 0)) {
		s->stale[tc_meta_section_of(part)] = true;
		s->names_synced &= part != TC_PART_CMDLINES;
		/* Only the names change while pages come, and they are left to the syncer. */
		err = tc_spool_dir_set_part(&s->dir, part, (struct tc_blob){ data, size },
					    part != TC_PART_CMDLINES);
	}
	pthread_mutex_unlock(&s->lock);
	return tc_spool_fail(s, err);
}

static struct tc_error *add_entry(struct tc_spool *s, enum tc_spool_entry kind, uint32_t number,
				  const char *name, struct tc_blob data)
{
	struct tc_error *err;

	pthread_mutex_lock(&s->lock);
	if (kind == TC_SPOOL_FORMAT)
		s->stale[TC_META_FTRACE_FORMATS] = s->stale[TC_META_EVENT_FORMATS] = true;
	s->journal_synced = false;
	/* After a failure the journal may end in half an entry, which nothing may follow. */
	err = tc_spool_fail(s, s->failure ? NULL :
					    tc_spool_dir_add(&s->dir, kind, number, name, data));
	pthread_mutex_unlock(&s->lock);
	return err;
}

struct tc_error *tc_spool_add_option(struct tc_spool *s, uint16_t id, const void *payload,
				     size_t size)
{
	return add_entry(s, TC_SPOOL_OPTION, id, NULL, (struct tc_blob){ payload, size });
}

struct tc_error *tc_spool_add_format(struct tc_spool *s, const char *system, const void *text,
				     size_t size)
{
	return add_entry(s, TC_SPOOL_FORMAT, 0, system, (struct tc_blob){ text, size });
}

struct tc_error *tc_spool_set_latency_text(struct tc_spool *s, size_t buffer, const void *text,
					   size_t size)
{
	return add_entry(s, TC_SPOOL_LATENCY, buffer, NULL, (struct tc_blob){ text, size });
}

struct tc_spool_totals tc_spool_totals(struct tc_spool *s)
{
	return (struct tc_spool_totals){ s->page_bytes, s->disk_bytes };
}

const char *tc_spool_folder(const struct tc_spool *s)
{
	return s->dir.path;
}

struct tc_error *tc_spool_finish(struct tc_spool *s)
{
	struct tc_spool_totals totals;

	stop(s);
	TC_TRY(tc_spool_fail(s, NULL));
	for (int i = 0; i < TC_NR_META_SECTIONS; i++) {
		if (s->stale[i])
			tc_buf_free(&s->sections.bodies[i]);
	}
	TC_TRY(tc_spool_dir_assemble(&s->dir, s->dir.output, &s->sections, s->ctx, &totals));
	s->page_bytes = totals.page_bytes;
	s->disk_bytes = totals.file_bytes;
	tc_spool_dir_remove(&s->dir);
	return NULL;
}

void tc_spool_discard(struct tc_spool *s)
{
	stop(s);
	tc_spool_dir_remove(&s->dir);
}
