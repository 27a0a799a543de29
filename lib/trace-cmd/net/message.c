/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/message.h"

#define PACKET_FIXED 32

static size_t size_limit(uint32_t command)
{
	return command >= TC_MSG_BEAT ? TC_MESSAGE_MAX_EXTENDED : TC_MESSAGE_MAX;
}

struct tc_error *tc_message_size(const void *header, bool extended, size_t *size)
{
	const uint8_t *bytes = header;
	uint32_t total = tc_load32(bytes, TC_NET_SWAP);
	uint32_t command = tc_load32(bytes + 4, TC_NET_SWAP);
	uint32_t fixed = tc_load32(bytes + 8, TC_NET_SWAP);

	if (command > TC_MSG_CONT && (!extended || command < TC_MSG_BEAT))
		return tc_error_new(TC_ECORRUPT, "the peer sent the unknown message %u", command);
	if (total < TC_MESSAGE_HEADER || total > size_limit(command))
		return tc_error_new(TC_ECORRUPT, "message %u claims %u bytes, outside %u to %zu",
				    command, total, TC_MESSAGE_HEADER, size_limit(command));
	if (fixed > total - TC_MESSAGE_HEADER)
		return tc_error_new(TC_ECORRUPT, "message %u of %u bytes claims %u fixed ones",
				    command, total, fixed);
	*size = total;
	return NULL;
}

struct tc_error *tc_message_parse(const void *data, size_t size, struct tc_message *out)
{
	const uint8_t *bytes = data;
	size_t claimed = 0, fixed;

	if (size < TC_MESSAGE_HEADER)
		return tc_error_new(TC_ECORRUPT, "a message of %zu bytes has no header", size);
	TC_TRY(tc_message_size(data, true, &claimed));
	if (claimed != size)
		return tc_error_new(TC_ECORRUPT, "a message of %zu bytes claims %zu", size,
				    claimed);
	fixed = tc_load32(bytes + 8, TC_NET_SWAP);
	*out = (struct tc_message){
		.command = tc_load32(bytes + 4, TC_NET_SWAP),
		.fixed = { bytes + TC_MESSAGE_HEADER, fixed },
		.body = { bytes + TC_MESSAGE_HEADER + fixed, size - TC_MESSAGE_HEADER - fixed },
	};
	return NULL;
}

bool tc_message_is_filler(const struct tc_message *message)
{
	return message->command == TC_MSG_BEAT || message->command == TC_MSG_WARNING ||
	       message->command >= TC_MSG_END_OF_KNOWN;
}

struct tc_error *tc_message_unexpected(const struct tc_message *message)
{
	return tc_error_new(TC_ECORRUPT, "the peer sent message %u out of turn", message->command);
}

size_t tc_message_begin(struct tc_buf *out, enum tc_command command, uint32_t fixed_size)
{
	size_t start = out->len;

	tc_put_be32(out, 0);
	tc_put_be32(out, command);
	tc_put_be32(out, fixed_size);
	return start;
}

struct tc_error *tc_message_end(struct tc_buf *out, size_t start)
{
	size_t size = out->len - start, limit;

	TC_TRY(tc_buf_error(out));
	limit = size_limit(tc_load32(out->data + start + 4, TC_NET_SWAP));
	if (size > limit)
		return tc_error_new(TC_ELIMIT, "a message needs %zu bytes, and the limit is %zu",
				    size, limit);
	tc_store32(out->data + start, size, TC_NET_SWAP);
	return NULL;
}

static struct tc_error *check_unpacked(size_t size)
{
	if (size <= TC_MESSAGE_MAX_EXTENDED)
		return NULL;
	return tc_error_new(TC_ELIMIT, "a message holds %zu bytes, and the limit is %u", size,
			    TC_MESSAGE_MAX_EXTENDED);
}

struct tc_error *tc_packet_encode(const struct tc_packet *packet, struct tc_coder *coder,
				  struct tc_buf *out)
{
	size_t start;

	TC_TRY(check_unpacked(packet->data.size));
	start = tc_message_begin(out, packet->command, PACKET_FIXED);
	tc_put_be32(out, packet->data.size);
	tc_put_be32(out, packet->index);
	tc_put_be32(out, packet->cpu);
	tc_put_be32(out, packet->gaps_before);
	tc_put_be64(out, packet->events_before);
	tc_put_be64(out, packet->token);
	if (packet->data.size)
		TC_TRY(tc_coder_compress(coder, packet->data.data, packet->data.size, out));
	return tc_message_end(out, start);
}

struct tc_error *tc_packet_decode(const struct tc_message *message, struct tc_coder *coder,
				  struct tc_buf *storage, struct tc_packet *out)
{
	struct tc_cursor c = tc_message_cursor(message->fixed);
	size_t size = tc_cursor_u32(&c, "unpacked size");
	char *to;

	out->command = message->command;
	out->index = tc_cursor_u32(&c, "index");
	out->cpu = tc_cursor_u32(&c, "CPU");
	out->gaps_before = tc_cursor_u32(&c, "count of gaps");
	out->events_before = tc_cursor_u64(&c, "count of events");
	out->token = tc_cursor_u64(&c, "token");
	TC_TRY(c.err);
	TC_TRY(check_unpacked(size));
	storage->len = 0;
	to = tc_buf_reserve(storage, size);
	TC_TRY_ALLOC(to);
	out->data = (struct tc_blob){ to, size };
	if (!size)
		return NULL;
	return tc_coder_decompress(coder, message->body.data, message->body.size, to, size);
}
