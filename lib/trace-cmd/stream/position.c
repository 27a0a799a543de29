/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stream's position as bytes: the lanes' places and verdicts, then each input's task names. */
#include "base/cursor.h"
#include "stream/merge.h"

static void put(struct tc_buf *out, size_t size, uint64_t value)
{
	tc_buf_number(out, size, value, TC_HOST_BIG_ENDIAN);
}

static void tell_runner(const struct tc_runner *r, struct tc_buf *out)
{
	const struct tc_lane *lane = &r->lane;

	put(out, 8, lane->chunk ? lane->chunk_index : lane->nr_chunks);
	if (!lane->chunk)
		return;
	put(out, 4, lane->chunk_start + lane->page_start);
	put(out, 4, lane->record.offset);
	put(out, 8, lane->lost);
	put(out, 1, lane->after_damage);
	put(out, 1, r->history.last);
	for (size_t i = 0; i < TC_NR_CONTEXTS; i++)
		put(out, 1, r->history.contexts[i].verdict * 2 + r->history.contexts[i].delivered);
}

static void resume_runner(struct tc_runner *r, struct tc_cursor *c)
{
	struct tc_lane *lane = &r->lane;
	uint64_t chunk = tc_cursor_u64(c, "chunk");
	uint32_t page, record;

	if (chunk == lane->nr_chunks) {
		tc_lane_close(lane);
		return;
	}
	page = tc_cursor_u32(c, "page");
	record = tc_cursor_u32(c, "record");
	if (!c->err && !tc_lane_resume(lane, chunk, page, record))
		tc_cursor_fail(c, "CPU %u has no record there", lane->cpu);
	lane->lost = (int64_t)tc_cursor_u64(c, "lost events");
	lane->after_damage = tc_cursor_u8(c, "damage");
	r->history.last = tc_cursor_u8(c, "context") % TC_NR_CONTEXTS;
	for (size_t i = 0; i < TC_NR_CONTEXTS; i++) {
		uint8_t past = tc_cursor_u8(c, "verdict");

		r->history.contexts[i] = (struct tc_past){ past / 2, past % 2 };
	}
}

/* Only the names that events gave. Pid 0, which none can name, ends them. */
static void tell_names(const struct tc_tasks *tasks, struct tc_buf *out)
{
	tc_map_for_each (entry, &tasks->by_pid) {
		const struct tc_task *task = entry->value;

		if (task->learnt) {
			put(out, 4, entry->key);
			tc_buf_add(out, task->name, strlen(task->name) + 1);
		}
	}
	put(out, 4, 0);
}

static void resume_names(struct tc_tasks *tasks, struct tc_cursor *c)
{
	for (int32_t pid; (pid = (int32_t)tc_cursor_u32(c, "pid"));) {
		const char *name = tc_cursor_str(c, "task name");

		tc_tasks_rename(tasks, tc_tasks_get(tasks, pid),
				(struct tc_blob){ name, strlen(name) });
	}
}

struct tc_error *tc_stream_tell(struct tc_stream *stream, struct tc_buf *out)
{
	TC_TRY(tc_stream_start(stream));
	put(out, 4, stream->nr_runners);
	for (size_t i = 0; i < stream->nr_runners; i++)
		tell_runner(&stream->runners[i], out);
	for (size_t i = 0; i < stream->trace->nr_files; i++)
		tell_names(&stream->inputs[i].tasks, out);
	return tc_buf_error(out);
}

struct tc_error *tc_stream_resume(struct tc_stream *s, struct tc_blob position)
{
	struct tc_cursor c = { position.data, position.size, .swap = TC_HOST_BIG_ENDIAN };

	if (tc_cursor_u32(&c, "CPU count") != s->nr_runners)
		tc_cursor_fail(&c, "it is of other CPUs");
	for (size_t i = 0; i < s->nr_runners && !c.err; i++)
		resume_runner(&s->runners[i], &c);
	for (size_t i = 0; i < s->trace->nr_files; i++)
		resume_names(&s->inputs[i].tasks, &c);
	return tc_error_first(TC_TAKE(s->group.err), tc_error_wrap(c.err, "the saved position"));
}
