/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The messages of listen and agent, to and from bytes; trace-cmd-protocol(7) describes them.
 * Decoders trust nothing, and fail with TC_ECORRUPT. Encoders append one message.
 */
#pragma once

#include "base/cursor.h"
#include "base/endian.h"
#include "codec/codec.h"

#define TC_MESSAGE_HEADER 12U
#define TC_MESSAGE_MAX 8192U
/* An extension's message, packed or not, and the metadata of one recording. */
#define TC_MESSAGE_MAX_EXTENDED (128U << 20)
/* With a port each; they all have to fit in one message. */
#define TC_NET_MAX_CPUS 1536U
/* `swap` for the numbers in messages. */
#define TC_NET_SWAP (!TC_HOST_BIG_ENDIAN)

enum tc_command {
	TC_MSG_CLOSE,
	TC_MSG_TINIT,
	TC_MSG_RINIT,
	TC_MSG_SEND_DATA,
	TC_MSG_FIN_DATA,
	TC_MSG_NOT_SUPP,
	TC_MSG_TRACE_REQ,
	TC_MSG_TRACE_RESP,
	TC_MSG_CLOSE_RESP,
	TC_MSG_TIME_SYNC,
	TC_MSG_TRACE_PROXY,
	TC_MSG_CONT,

	/* The extensions. From HEAD to LATENCY they are packets. */
	TC_MSG_BEAT = 0x100,
	TC_MSG_ERROR,
	TC_MSG_WARNING,
	TC_MSG_HEAD,
	TC_MSG_BUFFER,
	TC_MSG_PAGES,
	TC_MSG_PART,
	TC_MSG_OPTION,
	TC_MSG_FORMAT,
	TC_MSG_LATENCY,
	TC_MSG_END_OF_KNOWN,
};

/* It borrows the bytes that it was parsed from. */
struct tc_message {
	uint32_t command;
	struct tc_blob fixed, body;
};

/* The whole size of a message, from its header. */
struct tc_error *tc_message_size(const void *header, bool extended, size_t *size);
/* `size` bytes that are to be exactly one message. */
struct tc_error *tc_message_parse(const void *data, size_t size, struct tc_message *out);
/* A heartbeat, a warning, or an extension of a later release: none changes the exchange. */
bool tc_message_is_filler(const struct tc_message *message);
struct tc_error *tc_message_unexpected(const struct tc_message *message) TC_ERROR_RESULT;

/* Append the fixed part and the body between these two. `start` is what the first returned. */
size_t tc_message_begin(struct tc_buf *out, enum tc_command command, uint32_t fixed_size);
struct tc_error *tc_message_end(struct tc_buf *out, size_t start);

static inline struct tc_cursor tc_message_cursor(struct tc_blob part)
{
	return (struct tc_cursor){ .data = part.data, .size = part.size, .swap = TC_NET_SWAP };
}

static inline void tc_put_be32(struct tc_buf *out, uint32_t v)
{
	tc_buf_number(out, 4, v, TC_NET_SWAP);
}

static inline void tc_put_be64(struct tc_buf *out, uint64_t v)
{
	tc_buf_number(out, 8, v, TC_NET_SWAP);
}

/* A message of the extensions whose body travels compressed. */
struct tc_packet {
	enum tc_command command;
	uint32_t index; /* of a buffer or a part, or an option's id */
	uint32_t cpu;
	/* For pages in datagrams: the recording, and what was sent for this CPU before them. */
	uint64_t token;
	uint64_t events_before; /* with those that the kernel lost and counted */
	uint32_t gaps_before; /* losses that the kernel did not count */
	struct tc_blob data;
};

/* `coder` is zstd's. */
struct tc_error *tc_packet_encode(const struct tc_packet *packet, struct tc_coder *coder,
				  struct tc_buf *out);
/* The data is left in `storage`. */
struct tc_error *tc_packet_decode(const struct tc_message *message, struct tc_coder *coder,
				  struct tc_buf *storage, struct tc_packet *out);
