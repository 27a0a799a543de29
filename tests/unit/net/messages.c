/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/handshake.h"
#include "net/option-records.h"
#include "net/socket.h"
#include "support/check.h"

/* As trace-cmd 3.1.6 sent them. */
static const char request_bytes[] = "\0\0\0\x54\0\0\0\6\0\0\0\x10"
				    "\0\0\0\0\0\0\0\0\xd2\xa0\x92\x3c\xfd\x67\x41\x59"
				    "\0\0\0\0\0\0\0\x23\0\0\0\4-C\0local\0-e\0sched_process_exit\0"
				    "\0\0\0\1\0\0\0\5ptp\0";
static const char response_bytes[] = "\0\0\0\x4a\0\0\0\7\0\0\0\x28"
				     "\0\0\0\0\0\0\0\2\0\0\x10\0\xaa\x4c\xcb\xeb\xe5\x8c\x36\x51"
				     "ptp\0\0\0\0\0\0\0\0\0\0\0\0\0\xb9\x72\x52\xf0"
				     "3111277294\0"
				     "3111277295";

static void assert_bytes(const struct tc_buf *made, const char *wanted, size_t size)
{
	cr_assert_eq(made->len, size);
	cr_assert_arr_eq(made->data, wanted, size);
}

Test(handshake, a_request_is_read_and_written_as_older_peers_do)
{
	struct tc_trace_request request;
	struct tc_message message;
	TC_AUTO_BUF again = { 0 };

	assert_ok(tc_message_parse(request_bytes, sizeof(request_bytes), &message));
	assert_ok(tc_trace_request_decode(&message, &request));
	cr_assert(request.trace_id == 0xd2a0923cfd674159 && !request.extended && !request.proxy);
	cr_assert(request.offers[TC_SYNC_PTP] && !request.offers[TC_SYNC_KVM]);
	cr_assert_eq(request.words.count, 4);
	cr_assert_str_eq(request.words.items[3], "sched_process_exit");
	assert_ok(tc_trace_request_encode(&request, &again));
	assert_bytes(&again, request_bytes, sizeof(request_bytes));
	tc_strings_free(&request.words);
}

Test(handshake, so_is_a_response)
{
	struct tc_trace_response response;
	struct tc_message message;
	TC_AUTO_BUF again = { 0 };

	assert_ok(tc_message_parse(response_bytes, sizeof(response_bytes), &message));
	assert_ok(tc_trace_response_decode(&message, &response));
	cr_assert(response.nr_cpus == 2 && response.page_size == 4096 && !response.extended);
	cr_assert(response.protocol == TC_SYNC_PTP && response.sync_port == 3111277296);
	cr_assert(response.ports.count == 2 && response.ports.items[1] == 3111277295);
	assert_ok(tc_trace_response_encode(&response, &again));
	assert_bytes(&again, response_bytes, sizeof(response_bytes));
}

Test(handshake, an_extended_proxy_request_keeps_its_fields)
{
	const struct tc_trace_request sent = { .proxy = true,
					       .extended = true,
					       .nr_cpus = 6,
					       .sync_interval_ms = 250,
					       .offers[TC_SYNC_KVM] = true };
	struct tc_trace_request got;
	struct tc_message message;
	TC_AUTO_BUF bytes = { 0 };

	assert_ok(tc_trace_request_encode(&sent, &bytes));
	assert_ok(tc_message_parse(bytes.data, bytes.len, &message));
	assert_ok(tc_trace_request_decode(&message, &got));
	cr_assert(got.proxy && got.extended && got.nr_cpus == 6 && got.sync_interval_ms == 250);
	cr_assert(got.offers[TC_SYNC_KVM] && !got.offers[TC_SYNC_PTP] && !got.words.count);
}

Test(handshake, too_many_options_are_refused_before_they_are_sent)
{
	struct tc_trace_request request = { 0 };
	TC_AUTO_BUF bytes = { 0 };

	for (int i = 0; i < 1000; i++)
		tc_strings_add(&request.words, "sched_switch");
	assert_fails(tc_trace_request_encode(&request, &bytes), TC_ELIMIT, "the limit is 8192");
	tc_strings_free(&request.words);
}

Test(handshake, the_ports_of_the_most_cpus_fit_in_a_message)
{
	struct tc_trace_response response = { .nr_cpus = TC_NET_MAX_CPUS };
	TC_AUTO_BUF bytes = { 0 };

	while (response.ports.count < TC_NET_MAX_CPUS)
		response.ports.items[response.ports.count++] = 6000;
	assert_ok(tc_trace_response_encode(&response, &bytes));
}

Test(packet, one_that_would_unpack_to_too_much_is_refused)
{
	const struct tc_packet sent = { TC_MSG_PART, .data = { "abc", 3 } };
	TC_AUTO(tc_coder) *coder = NULL;
	TC_AUTO_BUF storage = { 0 };
	TC_AUTO_BUF bytes = { 0 };
	struct tc_message message;
	struct tc_packet got;

	assert_ok(tc_coder_new(TC_CODEC_ZSTD, &coder));
	assert_ok(tc_packet_encode(&sent, coder, &bytes));
	assert_ok(tc_message_parse(bytes.data, bytes.len, &message));
	assert_ok(tc_packet_decode(&message, coder, &storage, &got));
	cr_assert(got.data.size == 3 && memcmp(got.data.data, "abc", 3) == 0);
	tc_store32(bytes.data + TC_MESSAGE_HEADER, TC_MESSAGE_MAX_EXTENDED + 1, TC_NET_SWAP);
	assert_fails(tc_packet_decode(&message, coder, &storage, &got), TC_ELIMIT, "the limit is");
}

Test(proxy, late_options_are_added_but_not_those_that_point_into_a_file)
{
	const struct tc_layout layout = { TC_HOST_BIG_ENDIAN, .long_size = 8, .page_size = 4096 };
	TC_AUTO(tc_meta) *theirs = NULL;
	TC_AUTO(tc_meta) *ours = NULL;
	TC_AUTO_BUF section = { 0 };

	assert_ok(tc_meta_new(&layout, 1, &theirs));
	assert_ok(tc_meta_new(&layout, 1, &ours));
	assert_ok(tc_meta_add_text_option(theirs, TC_OPTION_KALLSYMS, "offset!"));
	assert_ok(tc_meta_add_text_option(theirs, TC_OPTION_GUEST, "vm"));
	tc_buf_fill(&section, 0, 16);
	tc_option_records_encode(theirs, &section);
	assert_fails(tc_head_decode_rest(section.data, section.len - 1, ours), TC_ECORRUPT,
		     "option");
	tc_buf_fill(&section, 0, 2);
	tc_buf_puts(&section, "the rest of DONE, and the strings");
	assert_ok(tc_head_decode_rest(section.data, section.len, ours));
	cr_assert(ours->nr_options == 1 && ours->options[0].id == TC_OPTION_GUEST);
}

Test(proxy, only_a_link_to_just_past_the_head_is_closed)
{
	for (uint64_t link = 15; link <= 17; link++) {
		TC_AUTO_BUF head = { 0 };

		tc_buf_fill(&head, 'x', 8);
		tc_buf_number(&head, 8, link, false);
		tc_head_close_chain(&head);
		cr_assert_eq(tc_load64(head.data + 8, false), link == 16 ? 0 : link);
	}
}

Test(address, host_and_port_are_told_apart)
{
	static const struct {
		const char *text, *host;
		uint32_t fallback, port;
	} cases[] = {
		{ "box:70", "box", 0, 70 },	    { "box", "box", 823, 823 },
		{ "[::1]:70", "::1", 823, 70 },	    { "[::1]", "::1", 823, 823 },
		{ "fe80::1", "fe80::1", 823, 823 }, { "::1:70", "::1", 0, 70 },
		{ "3:100000", "3", 0, 100000 },
	};
	static const char *const wrong[] = {
		"box", ":70", "box:", "box:x", "box:0", "[::1", "[a]b"
	};
	struct tc_address_text host;

	for (size_t i = 0; i < TC_ARRAY_SIZE(cases); i++) {
		uint32_t port = cases[i].fallback;

		assert_ok(tc_address_split(cases[i].text, &host, &port));
		cr_assert(tc_streq(host.text, cases[i].host) && port == cases[i].port, "%s",
			  cases[i].text);
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(wrong); i++)
		assert_fails(tc_address_split(wrong[i], &host, &(uint32_t){ 0 }), TC_EUSAGE,
			     wrong[i]);
}

Test(address, ipv4_is_the_same_host_inside_ipv6)
{
	struct tc_addresses plain, mapped, other;

	assert_ok(tc_address_resolve("127.0.0.1", 1, &plain));
	assert_ok(tc_address_resolve("::ffff:127.0.0.1", 2, &mapped));
	assert_ok(tc_address_resolve("::1", 3, &other));
	cr_assert(tc_addresses_have_host(&plain, mapped.items));
	cr_assert_not(tc_addresses_have_host(&plain, other.items));
	cr_assert_str_eq(tc_address_show(mapped.items).text, "127.0.0.1:2");
	cr_assert_str_eq(tc_address_show(other.items).text, "[::1]:3");
}

Test(socket, a_write_to_a_peer_that_does_not_read_times_out)
{
	const struct tc_wait_limits limits = { 10 * TC_NSEC_PER_MSEC, .stop_fd = -1 };
	static const char data[8 << 20];
	int ends[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	assert_fails(tc_socket_write(ends[0], data, sizeof(data), &limits), TC_EFAILED, "stalled");
	close(ends[1]);
	assert_fails(tc_socket_write(ends[0], data, 1, &limits), TC_EFAILED, "hung up");
	close(ends[0]);
}
