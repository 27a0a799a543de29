/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/intake.h"

#include "base/units.h"
#include "dat/file.h"
#include "net/loss.h"
#include "net/option-records.h"

#define MIN_PAGE_SIZE 256

struct lane {
	struct tc_event_count seen;
	bool dropped; /* something, of unknown size, since the last pages */
};

struct tc_intake {
	uint32_t nr_cpus;
	struct tc_buf head;
	struct tc_meta *meta;
	struct tc_file_format format;
	size_t late_bytes;

	struct tc_sink *sink; /* once it has begun */
	struct tc_quota quota;
	struct lane *lanes;
	size_t *first_lanes; /* by buffer */

	bool datagrams;
	uint64_t token;
	struct tc_coder *coder;
	struct tc_buf unpacked;
	struct tc_intake_totals totals;
};

struct tc_error *tc_intake_new(uint32_t nr_cpus, struct tc_intake **out)
{
	TC_AUTO(tc_intake) *intake = calloc(1, sizeof(*intake));

	TC_TRY_ALLOC(intake);
	intake->nr_cpus = nr_cpus;
	TC_TRY(tc_coder_new(TC_CODEC_ZSTD, &intake->coder));
	*out = TC_TAKE(intake);
	return NULL;
}

void tc_intake_free(struct tc_intake *intake)
{
	if (!intake)
		return;
	tc_buf_free(&intake->head);
	tc_meta_free(intake->meta);
	free(intake->lanes);
	free(intake->first_lanes);
	tc_coder_free(intake->coder);
	tc_buf_free(&intake->unpacked);
	free(intake);
}

void tc_intake_set_quota(struct tc_intake *intake, struct tc_quota quota)
{
	intake->quota = quota;
}

void tc_intake_expect_datagrams(struct tc_intake *intake, uint64_t token)
{
	intake->datagrams = true;
	intake->token = token;
}

struct tc_buf *tc_intake_head(struct tc_intake *intake)
{
	return &intake->head;
}

struct tc_meta *tc_intake_meta(struct tc_intake *intake)
{
	return intake->meta;
}

struct tc_file_format tc_intake_format(const struct tc_intake *intake)
{
	return intake->format;
}

struct tc_intake_totals tc_intake_totals(const struct tc_intake *intake)
{
	return intake->totals;
}

static struct tc_error *parse_head(struct tc_intake *intake, const void *data, size_t size)
{
	TC_AUTO(tc_meta) *meta = NULL;

	TC_TRY(tc_error_wrap(tc_file_parse_head(data, size, &meta, &intake->format),
			     "the metadata"));
	meta->buffers[0].nr_cpus = intake->nr_cpus;
	meta->nr_cpus = TC_MAX(meta->nr_cpus, intake->nr_cpus);
	intake->meta = TC_TAKE(meta);
	return NULL;
}

struct tc_error *tc_intake_parse_head(struct tc_intake *intake)
{
	TC_TRY(tc_buf_error(&intake->head));
	if (!intake->meta)
		TC_TRY(parse_head(intake, tc_buf_str(&intake->head), intake->head.len));
	tc_buf_free(&intake->head);
	return NULL;
}

struct tc_error *tc_intake_begin(struct tc_intake *intake, struct tc_sink *sink)
{
	const struct tc_meta *meta = intake->meta;
	size_t count = 0;

	intake->first_lanes = calloc(meta->nr_buffers, sizeof(*intake->first_lanes));
	TC_TRY_ALLOC(intake->first_lanes);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		uint32_t page_size = meta->buffers[i].page_size;

		if (page_size < MIN_PAGE_SIZE || page_size % 8)
			return tc_error_new(TC_ECORRUPT, "pages cannot have %u bytes", page_size);
		intake->first_lanes[i] = count;
		count += meta->buffers[i].nr_cpus;
	}
	if (count > TC_NET_MAX_LANES)
		return tc_error_new(TC_ELIMIT, "the buffers have %zu CPUs in all; the limit is %u",
				    count, TC_NET_MAX_LANES);
	intake->lanes = calloc(count + 1, sizeof(*intake->lanes));
	TC_TRY_ALLOC(intake->lanes);
	TC_TRY(sink->begin(sink, meta));
	intake->sink = sink;
	return NULL;
}

struct tc_error *tc_intake_note_incomplete(struct tc_intake *intake, const struct tc_error *cause,
					   bool cut_short)
{
	TC_AUTO_FREE char *text = NULL;
	TC_AUTO_STRINGS lines = { 0 };

	if (!cause)
		return NULL;
	text = tc_format("%s%s", cut_short ? "the recording was cut short: " : "", cause->text);
	TC_TRY_ALLOC(text && tc_strings_split(&lines, text, "\n"));
	for (size_t i = 0; i < lines.count; i++)
		TC_TRY(tc_meta_add_text_option(intake->meta, TC_OPTION_INCOMPLETE, lines.items[i]));
	return NULL;
}

static struct tc_error *note_udp_loss(struct tc_intake *intake, uint64_t count, const char *unit)
{
	char text[80];

	snprintf(text, sizeof(text), "%s %s lost over UDP", tc_show_count(count).text, unit);
	return count ? tc_meta_add_text_option(intake->meta, TC_OPTION_INCOMPLETE, text) : NULL;
}

struct tc_error *tc_intake_end(struct tc_intake *intake)
{
	TC_TRY(note_udp_loss(intake, intake->totals.lost_events, "events"));
	TC_TRY(note_udp_loss(intake, intake->totals.lost_pages, "pages of events"));
	return intake->sink->end(intake->sink, intake->meta);
}

static struct tc_layout layout_of(const struct tc_intake *intake, size_t buffer)
{
	struct tc_layout layout = intake->meta->layout;

	layout.page_size = intake->meta->buffers[buffer].page_size;
	return layout;
}

static struct tc_error *deliver(struct tc_intake *intake, size_t buffer, uint32_t cpu,
				struct tc_blob pages, int64_t lost)
{
	const struct tc_layout layout = layout_of(intake, buffer);
	TC_AUTO_BUF marked = { 0 };

	if (intake->quota.check)
		TC_TRY(intake->quota.check(intake->quota.context,
					   intake->totals.page_bytes + pages.size));
	intake->totals.page_bytes += pages.size;
	if (lost) {
		TC_TRY(tc_page_append_with_loss(&marked, &layout, pages.data, lost));
		tc_buf_add(&marked, (const char *)pages.data + layout.page_size,
			   pages.size - layout.page_size);
		TC_TRY(tc_buf_error(&marked));
		pages = (struct tc_blob){ marked.data, marked.len };
	}
	return intake->sink->pages(intake->sink, buffer, cpu, pages.data, pages.size);
}

struct tc_error *tc_intake_pages(struct tc_intake *intake, uint32_t cpu, const void *pages,
				 size_t size)
{
	bool dropped;

	if (cpu >= intake->meta->buffers[0].nr_cpus)
		return tc_error_new(TC_ECORRUPT, "the metadata has no CPU %u", cpu);
	dropped = intake->lanes[cpu].dropped;
	intake->lanes[cpu].dropped = false;
	return deliver(intake, 0, cpu, (struct tc_blob){ pages, size },
		       dropped ? TC_LOST_UNKNOWN : 0);
}

void tc_intake_note_dropped(struct tc_intake *intake, uint32_t cpu, uint64_t pages)
{
	intake->lanes[cpu].dropped |= pages > 0;
	intake->totals.lost_pages += pages;
}

static bool pages_fit(const struct tc_meta *meta, const struct tc_packet *packet)
{
	return packet->index < meta->nr_buffers &&
	       packet->cpu < meta->buffers[packet->index].nr_cpus && packet->data.size &&
	       packet->data.size % meta->buffers[packet->index].page_size == 0;
}

static struct tc_error *take_pages(struct tc_intake *intake, const struct tc_packet *packet)
{
	struct tc_layout layout;
	struct tc_event_count *seen;
	uint64_t missing;
	bool countable;

	if (!pages_fit(intake->meta, packet))
		return tc_error_new(TC_ECORRUPT, "%zu bytes are not pages of CPU %u of buffer %u",
				    packet->data.size, packet->cpu, packet->index);
	if (!intake->datagrams)
		return deliver(intake, packet->index, packet->cpu, packet->data, 0);
	seen = &intake->lanes[intake->first_lanes[packet->index] + packet->cpu].seen;
	/* It is a repeat, or so late that it has been counted as lost. */
	if (packet->events_before < seen->events || packet->gaps_before < seen->gaps)
		return NULL;
	missing = packet->events_before - seen->events;
	countable = packet->gaps_before == seen->gaps && missing <= INT64_MAX;
	intake->totals.lost_events += missing;
	*seen = (struct tc_event_count){ packet->events_before, packet->gaps_before };
	layout = layout_of(intake, packet->index);
	tc_event_count_add(seen, &layout, packet->data.data, packet->data.size);
	return deliver(intake, packet->index, packet->cpu, packet->data,
		       countable ? (int64_t)missing : TC_LOST_UNKNOWN);
}

struct tc_error *tc_intake_datagram(struct tc_intake *intake, const void *data, size_t size)
{
	TC_AUTO(tc_error) *nonsense = NULL;
	struct tc_message message;
	struct tc_packet packet;

	nonsense = tc_message_parse(data, size, &message);
	if (nonsense || message.command != TC_MSG_PAGES)
		return NULL;
	nonsense = tc_packet_decode(&message, intake->coder, &intake->unpacked, &packet);
	if (nonsense || packet.token != intake->token || !pages_fit(intake->meta, &packet))
		return NULL;
	return take_pages(intake, &packet);
}

static struct tc_error *take_buffer(struct tc_intake *intake, const struct tc_packet *packet)
{
	struct tc_cursor c = tc_message_cursor(packet->data);
	uint32_t page_size = tc_cursor_u32(&c, "page size");
	const char *name = tc_cursor_str(&c, "buffer name"), *clock = tc_cursor_str(&c, "clock");

	TC_TRY(c.err);
	if (name[0] ? packet->index != intake->meta->nr_buffers :
		      packet->index || page_size != intake->meta->layout.page_size)
		return tc_error_new(TC_ECORRUPT, "buffer %u does not fit the metadata",
				    packet->index);
	return tc_meta_add_buffer(intake->meta, name, clock, page_size, packet->cpu);
}

static struct tc_error *take_part(struct tc_intake *intake, const struct tc_packet *packet)
{
	/* A later release may know more of them. */
	if (packet->index >= TC_NR_PARTS)
		return NULL;
	TC_TRY(tc_meta_set_part(intake->meta, packet->index, packet->data.data, packet->data.size));
	if (packet->index != TC_PART_CMDLINES || !intake->sink->names)
		return NULL;
	return intake->sink->names(intake->sink, packet->data.data, packet->data.size);
}

static struct tc_error *take_format(struct tc_intake *intake, const struct tc_packet *packet)
{
	struct tc_cursor c = tc_message_cursor(packet->data);
	const char *system = tc_cursor_str(&c, "event system");

	TC_TRY(c.err);
	return tc_meta_add_format(intake->meta, system, c.data + c.pos, tc_cursor_left(&c));
}

static struct tc_error *check_metadata_size(size_t size)
{
	if (size <= TC_MESSAGE_MAX_EXTENDED)
		return NULL;
	return tc_error_new(TC_ELIMIT, "the metadata is over the limit of %u MiB",
			    TC_MESSAGE_MAX_EXTENDED >> 20);
}

static struct tc_error *take_packet(struct tc_intake *intake, const struct tc_message *message)
{
	/* What each addition costs in memory, beyond its data. */
	const size_t overhead = 256;
	struct tc_packet packet;

	TC_TRY(tc_packet_decode(message, intake->coder, &intake->unpacked, &packet));
	if (packet.command == TC_MSG_HEAD)
		return parse_head(intake, packet.data.data, packet.data.size);
	if (packet.command == TC_MSG_PAGES)
		return take_pages(intake, &packet);
	if (packet.command == TC_MSG_PART)
		return take_part(intake, &packet);
	intake->late_bytes += packet.data.size + overhead;
	TC_TRY(check_metadata_size(intake->late_bytes));
	if (packet.command == TC_MSG_BUFFER)
		return take_buffer(intake, &packet);
	if (packet.command == TC_MSG_FORMAT)
		return take_format(intake, &packet);
	if (packet.command == TC_MSG_OPTION && tc_net_option_is_content(packet.index))
		return tc_meta_add_option(intake->meta, packet.index, packet.data.data,
					  packet.data.size);
	if (packet.command == TC_MSG_LATENCY && packet.index < intake->meta->nr_buffers)
		return tc_meta_set_latency_text(intake->meta, packet.index, packet.data.data,
						packet.data.size);
	return tc_error_new(TC_ECORRUPT, "message %u has the bad index %u", packet.command,
			    packet.index);
}

struct tc_error *tc_intake_message(struct tc_intake *intake, const struct tc_message *message,
				   bool *taken)
{
	switch (message->command) {
	case TC_MSG_SEND_DATA:
		*taken = !intake->meta;
		if (!*taken)
			return NULL;
		tc_buf_add(&intake->head, message->body.data, message->body.size);
		return check_metadata_size(intake->head.len);
	case TC_MSG_HEAD:
		*taken = !intake->meta;
		break;
	case TC_MSG_BUFFER:
		*taken = intake->meta && !intake->sink;
		break;
	case TC_MSG_PAGES ... TC_MSG_LATENCY:
		*taken = intake->sink != NULL;
		break;
	default:
		*taken = tc_message_is_filler(message);
		return NULL;
	}
	return *taken ? take_packet(intake, message) : NULL;
}
