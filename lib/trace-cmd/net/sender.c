/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/sender.h"

#include "capture/meta-mark.h"
#include "dat/writer.h"
#include "net/loss.h"

#define STREAM_BATCH (256U << 10)
#define DATAGRAM_BATCH (16U << 10)
/* A larger page may not fit in a datagram, and so it goes on the link. */
#define MAX_DATAGRAM_PAGE (32U << 10)
/*
 * Datagrams have no flow control, so each CPU pauses for a millisecond after so many bytes. What
 * that holds back stays in the kernel's buffer, where an overrun is counted.
 */
#define DATAGRAM_BURST (32U << 10)

struct lane {
	int fd; /* for bare pages, or -1 */
	bool datagrams;
	size_t burst;
	struct tc_coder *coder;
	struct tc_buf message; /* after a datagram, it stays to be repeated */
	struct tc_event_count sent;
};

struct buffer {
	struct tc_layout layout;
	struct lane *lanes;
	uint32_t nr_cpus;
	struct tc_buf description;
};

struct tc_sender {
	struct tc_link *link;
	size_t only;
	struct buffer *buffers; /* as the peer numbers them */
	size_t nr_buffers;
	struct tc_buf head;
	struct tc_meta_mark in_head;
	int datagram_fd;
	uint64_t token;
};

static struct tc_error *add_buffer(struct tc_sender *sender, const struct tc_meta *meta,
				   const struct tc_buffer *from, const char *name)
{
	struct buffer *buffer = TC_PUSH(sender->buffers, sender->nr_buffers);

	TC_TRY_ALLOC(buffer);
	buffer->layout = meta->layout;
	buffer->layout.page_size = from->page_size;
	buffer->lanes = calloc(from->nr_cpus + 1, sizeof(*buffer->lanes));
	TC_TRY_ALLOC(buffer->lanes);
	while (buffer->nr_cpus < from->nr_cpus)
		buffer->lanes[buffer->nr_cpus++].fd = -1;
	tc_put_be32(&buffer->description, from->page_size);
	tc_buf_add(&buffer->description, name, strlen(name) + 1);
	tc_buf_add(&buffer->description, from->clock, strlen(from->clock) + 1);
	return tc_buf_error(&buffer->description);
}

static struct tc_error *encode_head(const struct tc_meta *meta, size_t top,
				    struct tc_file_format format, struct tc_buf *out)
{
	const struct tc_buffer *buffer = &meta->buffers[top];
	TC_AUTO_FREE char *clock = tc_format("[%s]\n", buffer->clock);
	TC_AUTO(tc_meta) *copy = NULL;
	struct tc_meta view;

	TC_TRY_ALLOC(clock);
	if (top) {
		TC_TRY(tc_meta_copy(meta, &copy));
		TC_TRY(tc_meta_add_buffer(copy, "", buffer->clock, buffer->page_size,
					  buffer->nr_cpus));
		tc_meta_remove_options(copy, TC_OPTION_TRACECLOCK);
		TC_TRY(tc_meta_add_text_option(copy, TC_OPTION_TRACECLOCK, clock));
	}
	view = copy ? *copy : *meta;
	view.nr_buffers = 1;
	return tc_writer_encode_head(&view, format, out);
}

struct tc_error *tc_sender_new(const struct tc_meta *meta, size_t only,
			       struct tc_file_format format, struct tc_sender **out)
{
	TC_AUTO(tc_sender) *sender = calloc(1, sizeof(*sender));

	TC_TRY_ALLOC(sender);
	sender->datagram_fd = -1;
	sender->only = only;
	sender->in_head = tc_meta_mark(meta);
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		if (only == TC_ALL_BUFFERS || only == i)
			TC_TRY(add_buffer(sender, meta, &meta->buffers[i],
					  only == i ? "" : meta->buffers[i].name));
	}
	TC_TRY(encode_head(meta, only == TC_ALL_BUFFERS ? 0 : only, format, &sender->head));
	*out = TC_TAKE(sender);
	return NULL;
}

void tc_sender_free(struct tc_sender *sender)
{
	if (!sender)
		return;
	for (size_t i = 0; i < sender->nr_buffers; i++) {
		struct buffer *buffer = &sender->buffers[i];

		for (uint32_t cpu = 0; cpu < buffer->nr_cpus; cpu++) {
			tc_auto_close(&buffer->lanes[cpu].fd);
			tc_coder_free(buffer->lanes[cpu].coder);
			tc_buf_free(&buffer->lanes[cpu].message);
		}
		free(buffer->lanes);
		tc_buf_free(&buffer->description);
	}
	free(sender->buffers);
	tc_buf_free(&sender->head);
	tc_auto_close(&sender->datagram_fd);
	free(sender);
}

uint32_t tc_sender_cpus(const struct tc_sender *sender)
{
	return sender->buffers[0].nr_cpus;
}

uint32_t tc_sender_page_size(const struct tc_sender *sender)
{
	return sender->buffers[0].layout.page_size;
}

void tc_sender_set_lane(struct tc_sender *sender, uint32_t cpu, int fd, bool datagrams)
{
	tc_auto_close(&sender->buffers[0].lanes[cpu].fd);
	sender->buffers[0].lanes[cpu].fd = fd;
	sender->buffers[0].lanes[cpu].datagrams = datagrams;
}

void tc_sender_set_datagram_socket(struct tc_sender *sender, int fd, uint64_t token)
{
	sender->datagram_fd = fd;
	sender->token = token;
}

/* For metadata, which is seldom sent. */
static struct tc_error *send_packet(struct tc_sender *sender, enum tc_command command,
				    uint32_t index, uint32_t cpu, struct tc_blob data)
{
	const struct tc_packet packet = { command, index, cpu, .data = data };
	TC_AUTO(tc_coder) *coder = NULL;
	TC_AUTO_BUF message = { 0 };

	TC_TRY(tc_coder_new(TC_CODEC_ZSTD, &coder));
	TC_TRY(tc_packet_encode(&packet, coder, &message));
	return tc_link_send(sender->link, &message);
}

static struct tc_blob blob_of(const struct tc_buf *buf)
{
	return (struct tc_blob){ buf->data, buf->len };
}

struct tc_error *tc_sender_send_head(struct tc_sender *sender, struct tc_link *link)
{
	TC_AUTO_BUF head = sender->head;

	sender->head = (struct tc_buf){ 0 };
	sender->link = link;
	if (!tc_link_extended(link))
		return tc_link_send_data(link, head.data, head.len);
	TC_TRY(send_packet(sender, TC_MSG_HEAD, 0, 0, blob_of(&head)));
	for (size_t i = 0; i < sender->nr_buffers; i++)
		TC_TRY(send_packet(sender, TC_MSG_BUFFER, i, sender->buffers[i].nr_cpus,
				   blob_of(&sender->buffers[i].description)));
	return NULL;
}

static struct tc_error *send_datagram(struct tc_sender *sender, struct lane *lane, int fd,
				      struct tc_blob datagram)
{
	lane->burst += datagram.size;
	if (lane->burst > DATAGRAM_BURST) {
		lane->burst = 0;
		usleep(1000);
	}
	return tc_socket_write(fd, datagram.data, datagram.size, tc_link_limits(sender->link));
}

static struct tc_error *send_batch(struct tc_sender *sender, size_t index, uint32_t cpu,
				   struct tc_blob pages)
{
	struct buffer *buffer = &sender->buffers[index];
	struct lane *lane = &buffer->lanes[cpu];
	const struct tc_packet packet = { TC_MSG_PAGES,	     index,	      cpu,  sender->token,
					  lane->sent.events, lane->sent.gaps, pages };

	if (!lane->coder)
		TC_TRY(tc_coder_new(TC_CODEC_ZSTD, &lane->coder));
	lane->message.len = 0;
	TC_TRY(tc_packet_encode(&packet, lane->coder, &lane->message));
	if (sender->datagram_fd >= 0)
		tc_event_count_add(&lane->sent, &buffer->layout, pages.data, pages.size);
	if (sender->datagram_fd < 0 || buffer->layout.page_size > MAX_DATAGRAM_PAGE)
		return tc_link_send(sender->link, &lane->message);
	/* A datagram that cannot leave is a loss like any other. Only the link can fail. */
	tc_error_free(send_datagram(sender, lane, sender->datagram_fd, blob_of(&lane->message)));
	return tc_link_failure(sender->link);
}

struct tc_error *tc_sender_pages(struct tc_sender *sender, size_t buffer, uint32_t cpu,
				 const void *pages, size_t size)
{
	size_t index = sender->only == TC_ALL_BUFFERS ? buffer : 0, page_size, step;
	struct lane *lane;

	if (sender->only != TC_ALL_BUFFERS && sender->only != buffer)
		return NULL;
	lane = &sender->buffers[index].lanes[cpu];
	page_size = sender->buffers[index].layout.page_size;
	if (lane->fd >= 0 && !lane->datagrams)
		return tc_socket_write(lane->fd, pages, size, tc_link_limits(sender->link));
	step = lane->fd >= 0 ? 0 : sender->datagram_fd >= 0 ? DATAGRAM_BATCH : STREAM_BATCH;
	step = TC_MAX(step / page_size, 1) * page_size;
	for (size_t done = 0; done < size; done += step) {
		struct tc_blob batch = { (const char *)pages + done, TC_MIN(step, size - done) };

		TC_TRY(lane->fd >= 0 ? send_datagram(sender, lane, lane->fd, batch) :
				       send_batch(sender, index, cpu, batch));
	}
	return NULL;
}

struct tc_error *tc_sender_names(struct tc_sender *sender, const void *text, size_t size)
{
	if (!tc_link_extended(sender->link))
		return NULL;
	return send_packet(sender, TC_MSG_PART, TC_PART_CMDLINES, 0,
			   (struct tc_blob){ text, size });
}

static struct tc_error *end_lane(struct tc_sender *sender, struct lane *lane, uint64_t deadline)
{
	TC_AUTO_CLOSE int fd = tc_take_fd(&lane->fd);
	uint64_t now = tc_now();

	if (fd >= 0 && !lane->datagrams && shutdown(fd, SHUT_WR) == 0 && now < deadline)
		tc_readable(fd, deadline - now);
	/* Only what follows a loss can tell of it, so the last datagram goes again, reliably. */
	return lane->message.len ? tc_link_send(sender->link, &lane->message) : NULL;
}

static struct tc_error *send_late_metadata(struct tc_sender *sender, const struct tc_meta *meta)
{
	for (int part = 0; part < TC_NR_PARTS; part++) {
		if (tc_meta_part_is_newer(meta, part, &sender->in_head))
			TC_TRY(send_packet(sender, TC_MSG_PART, part, 0, meta->parts[part]));
	}
	for (size_t i = sender->in_head.nr_options; i < meta->nr_options; i++)
		TC_TRY(send_packet(sender, TC_MSG_OPTION, meta->options[i].id, 0,
				   meta->options[i].payload));
	for (size_t i = sender->in_head.nr_formats; i < meta->nr_formats; i++) {
		const struct tc_format_text *format = &meta->formats[i];
		TC_AUTO_BUF both = { 0 };

		tc_buf_add(&both, format->system, strlen(format->system) + 1);
		tc_buf_add(&both, format->text.data, format->text.size);
		TC_TRY(tc_buf_error(&both));
		TC_TRY(send_packet(sender, TC_MSG_FORMAT, 0, 0, blob_of(&both)));
	}
	for (size_t i = 0; i < sender->nr_buffers; i++) {
		const struct tc_buffer *buffer =
			&meta->buffers[sender->only == TC_ALL_BUFFERS ? i : sender->only];

		if (buffer->is_latency)
			TC_TRY(send_packet(sender, TC_MSG_LATENCY, i, 0, buffer->latency_text));
	}
	return NULL;
}

struct tc_error *tc_sender_end(struct tc_sender *sender, const struct tc_meta *meta, bool linger)
{
	uint64_t deadline = linger ? tc_now() + tc_link_limits(sender->link)->timeout : 0;

	for (size_t i = 0; i < sender->nr_buffers; i++) {
		for (uint32_t cpu = 0; cpu < sender->buffers[i].nr_cpus; cpu++)
			TC_TRY(end_lane(sender, &sender->buffers[i].lanes[cpu], deadline));
	}
	return tc_link_extended(sender->link) ? send_late_metadata(sender, meta) : NULL;
}

void tc_sender_warn_of_unsent(const struct tc_sender *sender, const struct tc_meta *meta,
			      const struct tc_context *ctx)
{
	if (tc_link_extended(sender->link))
		return;
	for (size_t i = sender->in_head.nr_options; i < meta->nr_options; i++) {
		const struct tc_option *option = &meta->options[i];

		if (option->id == TC_OPTION_NOTICE || option->id == TC_OPTION_INCOMPLETE)
			tc_log(ctx, TC_LOG_WARNING,
			       "the peer has no way to note this in its file: %s",
			       (const char *)option->payload.data);
	}
	if (tc_meta_option(meta, TC_OPTION_USER_NAMES))
		tc_log(ctx, TC_LOG_WARNING,
		       "the peer has no way to keep the names of user addresses");
}
