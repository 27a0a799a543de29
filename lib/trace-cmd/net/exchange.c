/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/exchange.h"

enum { KVM_REQUEST = 1, KVM_ANSWER };
enum { PTP_START = 1, PTP_PROBE, PTP_RESULTS, PTP_OFFSET, PTP_END };

/* Use the fastest probe, and stamp with the trace clock. */
#define PTP_FLAGS 3
#define PTP_PROBES 339U
#define PTP_MIN_PROBES 8U
#define PTP_SLOTS (2 * PTP_PROBES)
#define PTP_SLOT_SIZE 12

struct tc_error *tc_sync_message_decode(const struct tc_message *message,
					struct tc_sync_message *out)
{
	struct tc_cursor c = tc_message_cursor(message->fixed);

	out->protocol = tc_sync_protocol_take(&c);
	out->id = tc_cursor_u32(&c, "time sync message id");
	out->payload = message->body;
	return c.err;
}

struct tc_error *tc_sync_message_send(struct tc_link *link, const struct tc_sync_message *message)
{
	TC_AUTO_BUF bytes = { 0 };
	size_t start = tc_message_begin(&bytes, TC_MSG_TIME_SYNC, TC_SYNC_NAME_SIZE + 4);

	tc_sync_protocol_put(&bytes, message->protocol);
	tc_put_be32(&bytes, message->id);
	tc_buf_add(&bytes, message->payload.data, message->payload.size);
	TC_TRY(tc_message_end(&bytes, start));
	return tc_link_send(link, &bytes);
}

struct tc_error *tc_sync_message_receive(struct tc_link *link, enum tc_sync_protocol protocol,
					 struct tc_sync_message *out)
{
	struct tc_message message;

	TC_TRY(tc_link_expect(link, TC_MSG_TIME_SYNC, &message));
	TC_TRY(tc_sync_message_decode(&message, out));
	return out->protocol == protocol ? NULL : tc_message_unexpected(&message);
}

struct tc_error *tc_sync_message_check(const struct tc_sync_message *message, uint32_t id,
				       size_t size)
{
	if (message->id == id && message->payload.size >= size)
		return NULL;
	return tc_error_new(TC_ECORRUPT, "got %s message %u of %zu bytes, not %u of %zu",
			    tc_sync_protocol_name(message->protocol), message->id,
			    message->payload.size, id, size);
}

static struct tc_error *tell(struct tc_exchange *exchange, enum tc_sync_protocol protocol,
			     uint32_t id, const void *payload, size_t size)
{
	return tc_sync_message_send(exchange->link,
				    &(struct tc_sync_message){ protocol, id, { payload, size } });
}

/* `payload` gets at least `size` bytes. */
static struct tc_error *expect(struct tc_exchange *exchange, enum tc_sync_protocol protocol,
			       uint32_t id, size_t size, struct tc_blob *payload)
{
	struct tc_sync_message message;

	TC_TRY(tc_sync_message_receive(exchange->link, protocol, &message));
	*payload = message.payload;
	return tc_sync_message_check(&message, id, size);
}

/* Its numbers are in the machine's own order, since both ends run on one machine. */
struct tc_error *tc_kvm_drive(struct tc_exchange *exchange, uint32_t cpu,
			      struct tc_shift_sample *sample)
{
	struct tc_blob request;
	uint64_t answer[4];

	TC_TRY(expect(exchange, TC_SYNC_KVM, KVM_REQUEST, sizeof(answer), &request));
	sample->time = tc_load64(request.data, false);
	TC_TRY(tc_guest_read_tsc(exchange->guest, cpu, sample));
	answer[0] = sample->time;
	answer[1] = (uint64_t)sample->offset;
	answer[2] = sample->scale;
	answer[3] = sample->fraction_bits;
	return tell(exchange, TC_SYNC_KVM, KVM_ANSWER, answer, sizeof(answer));
}

struct tc_error *tc_kvm_follow(struct tc_exchange *exchange)
{
	uint64_t request[4] = { 0 };

	exchange->stamper->stamp(exchange->stamper, 0);
	TC_TRY(exchange->stamper->collect(exchange->stamper, request, 1));
	TC_TRY(tell(exchange, TC_SYNC_KVM, KVM_REQUEST, request, sizeof(request)));
	return expect(exchange, TC_SYNC_KVM, KVM_ANSWER, 0, &(struct tc_blob){ 0 });
}

static struct tc_error *send_results(struct tc_exchange *exchange, uint32_t count)
{
	uint64_t arrivals[PTP_PROBES];
	TC_AUTO_BUF results = { 0 };

	TC_TRY(exchange->stamper->collect(exchange->stamper, arrivals, PTP_PROBES));
	tc_put_be32(&results, exchange->series);
	tc_put_be32(&results, count);
	for (uint32_t i = 0; i < count; i++) {
		tc_put_be64(&results, arrivals[i]);
		tc_put_be32(&results, arrivals[i] ? i + 1 : 0);
	}
	tc_buf_fill(&results, 0, (PTP_SLOTS - count) * PTP_SLOT_SIZE);
	TC_TRY(tc_buf_error(&results));
	return tell(exchange, TC_SYNC_PTP, PTP_RESULTS, tc_buf_str(&results), results.len);
}

/*
 * From one probe's arrival to the next lie a way back and a way out. The true offset is between the
 * bounds that those give, so the estimate is wrong by at most half of the shortest such time.
 */
struct tc_error *tc_ptp_drive(struct tc_exchange *exchange, struct tc_shift_sample *sample)
{
	uint64_t shortest = UINT64_MAX, previous = 0;
	struct tc_sync_message message;
	struct tc_blob payload;
	uint32_t count;

	TC_TRY(expect(exchange, TC_SYNC_PTP, PTP_START, 8, &payload));
	exchange->series = tc_load32(payload.data, TC_NET_SWAP);
	TC_TRY(tell(exchange, TC_SYNC_PTP, PTP_START, payload.data, payload.size));
	for (count = 0;; count++) {
		uint64_t arrival;

		TC_TRY(tc_sync_message_receive(exchange->link, TC_SYNC_PTP, &message));
		if (message.id != PTP_PROBE || count == PTP_PROBES)
			break;
		arrival = tc_now();
		exchange->stamper->stamp(exchange->stamper, count);
		if (count) {
			uint64_t trip = tc_now() - previous;

			shortest = TC_MIN(shortest, trip);
		}
		previous = arrival;
		TC_TRY(tc_sync_message_send(exchange->link, &message));
	}
	TC_TRY(tc_sync_message_check(&message, PTP_END, 0));
	TC_TRY(send_results(exchange, count));
	TC_TRY(expect(exchange, TC_SYNC_PTP, PTP_OFFSET, 16, &payload));
	*sample = (struct tc_shift_sample){
		.time = tc_load64(payload.data, TC_NET_SWAP),
		.offset = (int64_t)tc_load64((const char *)payload.data + 8, TC_NET_SWAP),
		.scale = 1,
	};
	if (sample->time && count > 1)
		exchange->error = TC_MAX(exchange->error, shortest / 2 + 1);
	return NULL;
}

static uint64_t midpoint(uint64_t a, uint64_t b)
{
	return a + (uint64_t)((int64_t)(b - a) / 2);
}

/*
 * No message arrives before it is sent, so each way out bounds the offset from above and each way
 * back from below. The fastest of each need not be the same probe's. Under steady drift, the
 * middle of the two bounds belongs to the middle of their times.
 */
bool tc_ptp_estimate(const uint64_t *trips, const uint64_t *arrivals, size_t count,
		     struct tc_shift_sample *sample)
{
	uint64_t upper = 0, lower = 0, upper_time = 0, lower_time = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t sent = trips[2 * i], back = trips[2 * i + 1];

		if (!sent || back < sent || !arrivals[i])
			continue;
		if (!upper_time || (int64_t)(arrivals[i] - sent - upper) < 0) {
			upper = arrivals[i] - sent;
			upper_time = sent;
		}
		if (!lower_time || (int64_t)(arrivals[i] - back - lower) > 0) {
			lower = arrivals[i] - back;
			lower_time = back;
		}
	}
	*sample = (struct tc_shift_sample){ midpoint(lower_time, upper_time),
					    (int64_t)midpoint(lower, upper), 1, 0 };
	return upper_time;
}

static struct tc_error *send_probes(struct tc_exchange *exchange)
{
	uint64_t deadline = tc_now() + exchange->budget;

	for (uint32_t i = 0; i < PTP_PROBES && (i < PTP_MIN_PROBES || tc_now() < deadline); i++) {
		struct tc_blob echo;
		uint8_t number[4];

		tc_store32(number, i + 1, TC_NET_SWAP);
		exchange->stamper->stamp(exchange->stamper, 2 * i);
		TC_TRY(tell(exchange, TC_SYNC_PTP, PTP_PROBE, number, sizeof(number)));
		TC_TRY(expect(exchange, TC_SYNC_PTP, PTP_PROBE, sizeof(number), &echo));
		exchange->stamper->stamp(exchange->stamper, 2 * i + 1);
	}
	return tell(exchange, TC_SYNC_PTP, PTP_END, NULL, 0);
}

/* Older peers leave whatever was in their memory in the slots that they do not use. */
static void read_results(struct tc_blob results, uint64_t arrivals[PTP_PROBES])
{
	const char *slot = (const char *)results.data + 8;
	size_t count = tc_load32(slot - 4, TC_NET_SWAP), room = (results.size - 8) / PTP_SLOT_SIZE;

	for (size_t i = 0; i < count && i < room && i < PTP_PROBES; i++, slot += PTP_SLOT_SIZE) {
		if (tc_load32(slot + 8, TC_NET_SWAP) == i + 1)
			arrivals[i] = tc_load64(slot, TC_NET_SWAP);
	}
}

struct tc_error *tc_ptp_follow(struct tc_exchange *exchange)
{
	uint64_t trips[PTP_SLOTS], arrivals[PTP_PROBES] = { 0 };
	struct tc_shift_sample sample;
	struct tc_blob payload;
	uint8_t out[16];

	tc_store32(out, ++exchange->series, TC_NET_SWAP);
	tc_store32(out + 4, PTP_FLAGS, TC_NET_SWAP);
	TC_TRY(tell(exchange, TC_SYNC_PTP, PTP_START, out, 8));
	TC_TRY(expect(exchange, TC_SYNC_PTP, PTP_START, 0, &payload));
	TC_TRY(send_probes(exchange));
	TC_TRY(expect(exchange, TC_SYNC_PTP, PTP_RESULTS, 8, &payload));
	read_results(payload, arrivals);
	TC_TRY(exchange->stamper->collect(exchange->stamper, trips, PTP_SLOTS));
	/* Without an estimate the time is 0, which tells the driver so. */
	tc_ptp_estimate(trips, arrivals, PTP_PROBES, &sample);
	tc_store64(out, sample.time, TC_NET_SWAP);
	tc_store64(out + 8, (uint64_t)sample.offset, TC_NET_SWAP);
	return tell(exchange, TC_SYNC_PTP, PTP_OFFSET, out, sizeof(out));
}
