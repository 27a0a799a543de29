/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/intake.h"
#include "net/loss.h"
#include "ring/page.h"
#include "support/check.h"
#include "support/generator.h"
#include "support/random.h"

#include "dat/writer.h"

#define RECORDS 3000
#define TOKEN 42

/* Record N has the time N + 1, so what is missing before it is known. */
struct checker {
	struct tc_sink sink;
	struct tc_layout layout;
	uint64_t accounted, kept;
};

static struct tc_error *ignore_meta(struct tc_sink *sink TC_UNUSED,
				    const struct tc_meta *meta TC_UNUSED)
{
	return NULL;
}

static struct tc_error *check_pages(struct tc_sink *sink, size_t buffer TC_UNUSED,
				    uint32_t cpu TC_UNUSED, const void *pages, size_t size)
{
	struct checker *checker = TC_CONTAINER_OF(sink, struct checker, sink);

	for (size_t at = 0; at < size; at += checker->layout.page_size) {
		struct tc_record record;
		struct tc_page page;

		tc_page_open(&page, &checker->layout, (const char *)pages + at);
		cr_assert_geq(page.lost, 0);
		checker->accounted += page.lost;
		for (; tc_page_next(&page, &record); checker->kept++)
			cr_assert_eq(record.ts, ++checker->accounted);
		cr_assert_null(page.fault);
	}
	return NULL;
}

/* Returns how many events the kernel lost. */
static uint64_t record(struct generator *g, struct random *random)
{
	static const char payload[64] = { 1 };
	uint64_t lost = 0;

	for (uint64_t n = 1; n <= RECORDS; n++) {
		if (n + 5 < RECORDS && random_below(random, 500) == 0) {
			generator_run(g, "lost 0 5");
			lost += 5;
			n += 5;
		}
		generator_add_record(g, 0, n, payload, 8 + 4 * random_below(random, 12));
	}
	return lost;
}

static void send_page(struct tc_intake *intake, struct tc_coder *coder, struct tc_packet packet)
{
	TC_AUTO_BUF bytes = { 0 };

	assert_ok(tc_packet_encode(&packet, coder, &bytes));
	assert_ok(tc_intake_datagram(intake, bytes.data, bytes.len - 1));
	assert_ok(tc_intake_datagram(intake, bytes.data, bytes.len));
}

static void run_lossy_path(uint64_t seed)
{
	struct random random = { seed };
	struct checker checker = { .sink = { .begin = ignore_meta, .pages = check_pages },
				   .layout = { seed & 1, false, seed & 2 ? 4 : 8, 4096 } };
	TC_AUTO(generator) *g = generator_new(&checker.layout);
	uint64_t lost_in_kernel = record(g, &random);
	struct tc_packet packet = { 0 }, late = { 0 };
	TC_AUTO(tc_intake) *intake = NULL;
	TC_AUTO(tc_coder) *coder = NULL;
	struct tc_event_count sent = { 0 };
	TC_AUTO_BUF pages = { 0 };

	generator_pages(g, 0, 0, &pages);
	assert_ok(tc_coder_new(TC_CODEC_ZSTD, &coder));
	assert_ok(tc_intake_new(1, &intake));
	tc_intake_expect_datagrams(intake, TOKEN);
	assert_ok(tc_writer_encode_head(generator_meta(g), TC_FILE_FORMAT_DEFAULT,
					tc_intake_head(intake)));
	assert_ok(tc_intake_parse_head(intake));
	assert_ok(tc_intake_begin(intake, &checker.sink));
	for (size_t at = 0; at < pages.len; at += 4096) {
		enum { ARRIVES, STRAYS, IS_LATE } fate = random_below(&random, 3);

		packet = (struct tc_packet){ TC_MSG_PAGES,
					     .token = TOKEN + (fate == STRAYS),
					     sent.events,
					     sent.gaps,
					     { pages.data + at, 4096 } };
		tc_event_count_add(&sent, &checker.layout, pages.data + at, 4096);
		if (fate == IS_LATE)
			late = packet;
		else
			send_page(intake, coder, packet);
		if (fate == ARRIVES && late.token)
			send_page(intake, coder, late);
	}
	packet.token = TOKEN;
	send_page(intake, coder, packet);
	cr_assert_eq(checker.accounted, RECORDS);
	cr_assert_gt(tc_intake_totals(intake).lost_events, 0);
	cr_assert_geq(tc_intake_totals(intake).lost_events,
		      RECORDS - checker.kept - lost_in_kernel);
}

Test(datagrams, every_event_is_delivered_once_or_counted_as_lost)
{
	for (uint64_t seed = 0; seed < 24; seed++)
		run_lossy_path(seed);
}
