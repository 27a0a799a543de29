/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The messages of listen and agent. An input is a byte of flags and a stream of messages, which
 * go to every decoder, to an intake, and through a socket pair to a time sync exchange.
 */
#include "net/exchange.h"
#include "net/intake.h"
#include "net/option-records.h"

/* With PACK, a packet's body is its data: no fuzzer finds its way through a checksum. */
enum { PACK = 1, DATAGRAMS = 2, PROXY = 4, EXCHANGE = 8, DRIVE = 16, KVM = 32 };

#define MAX_SOCKET_BYTES 65536U

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct tc_meta *begun;

static struct tc_error *sink_meta(struct tc_sink *sink TC_UNUSED, const struct tc_meta *meta)
{
	begun = meta;
	return NULL;
}

static struct tc_error *sink_pages(struct tc_sink *sink TC_UNUSED, size_t buffer, uint32_t cpu,
				   const void *pages, size_t size)
{
	if (buffer >= begun->nr_buffers || cpu >= begun->buffers[buffer].nr_cpus ||
	    size % begun->buffers[buffer].page_size || !pages)
		abort();
	return NULL;
}

static void decode_all(const struct tc_message *message)
{
	static struct tc_trace_response trace_response;
	static struct tc_upload_response upload_response;
	struct tc_trace_request request;

	tc_error_free(tc_upload_request_decode(message, &(struct tc_upload_request){ 0 }));
	tc_error_free(tc_upload_response_decode(message, &upload_response));
	tc_error_free(tc_trace_request_decode(message, &request));
	tc_strings_free(&request.words);
	tc_error_free(tc_trace_response_decode(message, &trace_response));
	tc_error_free(tc_sync_message_decode(message, &(struct tc_sync_message){ 0 }));
}

static struct tc_error *pack(struct tc_message *message, struct tc_buf *out)
{
	static struct tc_coder *coder;

	if (!coder)
		TC_TRY(tc_coder_new(TC_CODEC_ZSTD, &coder));
	tc_message_begin(out, message->command, message->fixed.size);
	tc_put_be32(out, message->body.size);
	tc_buf_add(out, (const char *)message->fixed.data + 4, message->fixed.size - 4);
	TC_TRY(tc_coder_compress(coder, message->body.data, message->body.size, out));
	TC_TRY(tc_message_end(out, 0));
	return tc_message_parse(out->data, out->len, message);
}

static struct tc_error *take(struct tc_intake *intake, uint8_t flags, struct tc_blob bytes)
{
	static struct tc_sink sink = { .begin = sink_meta, .pages = sink_pages, .end = sink_meta };
	struct tc_message message;
	TC_AUTO_BUF packed = { 0 };
	bool taken;

	TC_TRY(tc_message_parse(bytes.data, bytes.size, &message));
	decode_all(&message);
	if (flags & PACK && message.command >= TC_MSG_HEAD && message.fixed.size >= 4) {
		TC_TRY(pack(&message, &packed));
		bytes = (struct tc_blob){ packed.data, packed.len };
	}
	if (begun && flags & DATAGRAMS)
		TC_TRY(tc_intake_datagram(intake, bytes.data, bytes.size));
	TC_TRY(tc_intake_message(intake, &message, &taken));
	if (begun && message.command == TC_MSG_SEND_DATA)
		return tc_head_decode_rest(message.body.data, message.body.size,
					   tc_intake_meta(intake));
	if (begun || message.command != TC_MSG_FIN_DATA)
		return NULL;
	if (flags & PROXY)
		tc_head_close_chain(tc_intake_head(intake));
	TC_TRY(tc_intake_parse_head(intake));
	return tc_intake_begin(intake, &sink);
}

static struct tc_error *receive(uint8_t flags, const uint8_t *data, size_t size)
{
	TC_AUTO(tc_intake) *intake = NULL;

	begun = NULL;
	TC_TRY(tc_intake_new(2, &intake));
	if (flags & DATAGRAMS)
		tc_intake_expect_datagrams(intake, 0);
	for (size_t length = 0; size >= TC_MESSAGE_HEADER; data += length, size -= length) {
		TC_AUTO_FREE void *exact = NULL;

		TC_TRY(tc_message_size(data, true, &length));
		length = TC_MIN(length, size);
		exact = malloc(length);
		TC_TRY_ALLOC(exact);
		TC_TRY(take(intake, flags,
			    (struct tc_blob){ memcpy(exact, data, length), length }));
	}
	return NULL;
}

static void stamp(struct tc_stamper *stamper TC_UNUSED, uint32_t slot TC_UNUSED)
{
}

static struct tc_error *collect(struct tc_stamper *stamper TC_UNUSED, uint64_t *times, size_t count)
{
	for (size_t i = 0; i < count; i++)
		times[i] = 1000 + i;
	return NULL;
}

static struct tc_error *exchange(uint8_t flags, const uint8_t *data, size_t size)
{
	const struct tc_wait_limits limits = { .timeout = 1, .stop_fd = -1 };
	struct tc_stamper stamper = { .stamp = stamp, .collect = collect };
	static char nowhere[] = "";
	const struct tc_guest guest = { .process = nowhere };
	struct tc_exchange state = { .stamper = &stamper, .guest = &guest };
	struct tc_shift_sample sample = { 0 };
	TC_AUTO(tc_link) *link = NULL;
	TC_AUTO_CLOSE int peer = -1;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
		abort();
	peer = ends[1];
	TC_TRY(tc_link_new(ends[0], &limits, &link));
	TC_TRY(tc_socket_write(peer, data, TC_MIN(size, MAX_SOCKET_BYTES), &limits));
	shutdown(peer, SHUT_WR);
	tc_link_set_extended(link, flags & PACK, NULL);
	state.link = link;
	if (flags & DRIVE)
		return flags & KVM ? tc_kvm_drive(&state, 0, &sample) :
				     tc_ptp_drive(&state, &sample);
	return flags & KVM ? tc_kvm_follow(&state) : tc_ptp_follow(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size)
		tc_error_free(
			(data[0] & EXCHANGE ? exchange : receive)(data[0], data + 1, size - 1));
	return 0;
}
