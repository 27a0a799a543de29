/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a file says of itself. */
#include <errno.h>

#include "api/records.h"
#include "stream/processes.h"

static const char *text_option(const struct tc_meta *meta, uint16_t id)
{
	const struct tc_option *option = tc_meta_option(meta, id);

	return option && *(const char *)option->payload.data ? option->payload.data : NULL;
}

struct tracecmd_error *tracecmd_input_info(struct tracecmd_input *handle,
					   struct tracecmd_info *info)
{
	const struct tc_source *source;
	const struct tc_meta *meta;
	struct tracecmd_info made;

	TC_API_REQUIRE(handle && info);
	source = handle->source;
	meta = tc_file_meta(source->file);
	made = (struct tracecmd_info){
		.uname = text_option(meta, TC_OPTION_UNAME),
		.recorder = text_option(meta, TC_OPTION_VERSION),
		.clock = *source->buffer->clock ? source->buffer->clock : NULL,
		.instance = source->buffer->name,
		.compression = tc_codec_name(tc_file_format(source->file).codec),
		.file_version = tc_file_format(source->file).version,
		.nr_cpus = tc_api_nr_cpus(handle),
		.page_size = source->layout.page_size,
		.long_size = source->layout.long_size,
		.nr_instances = meta->nr_buffers - 1,
		.flags = (source->layout.big_endian ? TRACECMD_INFO_BIG_ENDIAN : 0) |
			 (source->in_ns ? TRACECMD_INFO_NANOSECONDS : 0),
	};
	if (source->buffer->is_latency) {
		struct tc_blob text = tc_file_latency_text(source->file, source->buffer_index);

		made.latency_text = text.size ? text.data : "";
		made.latency_text_size = text.size;
	}
	TC_API_TRY(tc_trace_time_range(handle->file->trace, &made.first_ts, &made.last_ts));
	return tc_api_error(tc_api_export(info, &made, sizeof(made), "tracecmd_info"));
}

struct tracecmd_error *tracecmd_input_damage(struct tracecmd_input *handle)
{
	TC_API_REQUIRE(handle);
	return tc_api_error(tc_trace_damage(handle->file->trace));
}

int32_t tracecmd_input_tgid(struct tracecmd_input *handle, int32_t pid)
{
	return tc_processes_find(handle->source->processes, pid);
}

bool tracecmd_input_symbol(struct tracecmd_input *handle, uint64_t address, char *name, size_t size,
			   uint64_t *offset)
{
	struct tc_symbol symbol;

	if (!tc_schema_symbol(handle->source->schema, address, &symbol))
		return false;
	snprintf(name, size, "%.*s", (int)symbol.name_length, symbol.name);
	if (offset)
		*offset = address - symbol.address;
	return true;
}

unsigned long long tracecmd_get_first_ts(struct tracecmd_input *handle)
{
	const struct tc_source *source = handle->source;
	struct tc_stamp first = { 0 };

	for (uint32_t cpu = 0; cpu < source->buffer->nr_cpus; cpu++) {
		struct tc_stamp stamp;
		struct tc_error *err =
			tc_file_first_event(source->file, source->buffer_index, cpu, &stamp);

		if (err) {
			tc_api_input_fail(handle, err);
		} else if (stamp.found) {
			stamp.ts = tc_clock_correct(source->clock, cpu, stamp.ts);
			first = first.found && first.ts < stamp.ts ? first : stamp;
		}
	}
	return first.found ? first.ts + handle->ts_offset : 0;
}

void tracecmd_add_ts_offset(struct tracecmd_input *handle, long long offset)
{
	handle->ts_offset += (uint64_t)offset;
	if (handle->cursors)
		handle->cursors->moves++;
}

int tracecmd_get_tsc2nsec(struct tracecmd_input *handle, int *mult, int *shift,
			  unsigned long long *offset)
{
	const struct tc_source *source = handle->source;
	const struct tc_option *option =
		tc_meta_option(tc_file_meta(source->file), TC_OPTION_TSC2NSEC);
	uint8_t payload[16] = { 0 };
	bool swap = tc_layout_swap(&source->layout);

	if (!tc_streq(source->buffer->clock, "x86-tsc") &&
	    !tc_streq(source->buffer->clock, "tsc2nsec"))
		return tc_api_refuse(ENODATA);
	if (option && option->payload.size >= sizeof(payload))
		memcpy(payload, option->payload.data, sizeof(payload));
	if (mult)
		*mult = (int)tc_load32(payload, swap);
	if (shift)
		*shift = (int)tc_load32(payload + 4, swap);
	if (offset)
		*offset = tc_load64(payload + 8, swap);
	return 0;
}
