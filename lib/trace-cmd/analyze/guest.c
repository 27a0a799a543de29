/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/guest.h"

#include "base/cursor.h"

static struct tc_cursor read_option(const struct tc_trace *trace, const struct tc_option *option)
{
	return (struct tc_cursor){ .data = option->payload.data,
				   .size = option->payload.size,
				   .swap = trace->sources->layout.big_endian !=
					   (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) };
}

/* 0 if it has none. */
static uint64_t trace_id(const struct tc_trace *trace)
{
	const struct tc_option *option =
		tc_meta_option(tc_file_meta(trace->files[0]), TC_OPTION_TRACEID);
	struct tc_cursor c;

	if (!option || option->payload.size < sizeof(uint64_t))
		return 0;
	c = read_option(trace, option);
	return tc_cursor_u64(&c, "the trace's id");
}

bool tc_trace_may_be_guest(const struct tc_trace *trace)
{
	return trace_id(trace) &&
	       tc_meta_option(tc_file_meta(trace->files[0]), TC_OPTION_TIME_SHIFT);
}

/* Leaves `out` at the guest's list of CPUs. */
static bool find_guest(const struct tc_trace *host, const struct tc_trace *guest,
		       struct tc_cursor *out)
{
	const struct tc_meta *meta = tc_file_meta(host->files[0]);
	uint64_t id = trace_id(guest);

	for (size_t i = 0; id && i < meta->nr_options; i++) {
		if (meta->options[i].id != TC_OPTION_GUEST)
			continue;
		*out = read_option(host, &meta->options[i]);
		tc_cursor_str(out, "the guest's name");
		if (tc_cursor_u64(out, "the guest's id") == id && !out->err)
			return true;
		tc_error_free(out->err);
	}
	return false;
}

bool tc_trace_is_host_of(const struct tc_trace *host, const struct tc_trace *guest)
{
	struct tc_cursor c;

	return tc_trace_may_be_guest(guest) && find_guest(host, guest, &c);
}

bool tc_guest_vcpu_task(const struct tc_trace *host, const struct tc_trace *guest, uint32_t cpu,
			int32_t *pid)
{
	struct tc_cursor c;
	bool found = false;

	if (!find_guest(host, guest, &c))
		return false;
	for (uint32_t left = tc_cursor_u32(&c, "the CPUs"); left && !found && !c.err; left--) {
		uint32_t number = tc_cursor_u32(&c, "a CPU");

		*pid = (int32_t)tc_cursor_u32(&c, "its task");
		found = !c.err && number == cpu && *pid > 0;
	}
	tc_error_free(c.err);
	return found;
}
