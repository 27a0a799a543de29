/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A connection that carries messages. One thread at a time may receive, and any number send. */
#pragma once

#include "net/message.h"
#include "net/tls.h"

struct tc_link;

/* Takes over `fd`, even on failure. */
struct tc_error *tc_link_new(int fd, const struct tc_wait_limits *limits, struct tc_link **out);
void tc_link_free(struct tc_link *link);
TC_DEFINE_AUTO(tc_link, tc_link_free)

/* Takes over `tls`, which may be NULL. All messages then go through it. */
void tc_link_set_tls(struct tc_link *link, struct tc_tls *tls);
/* Whether there is something to receive that a wait on the descriptor would not see. */
bool tc_link_pending(const struct tc_link *link);
int tc_link_fd(const struct tc_link *link);
const struct tc_wait_limits *tc_link_limits(const struct tc_link *link);
/*
 * Whether the extensions are in use; without, their messages are errors. `ctx` is borrowed, and
 * gets the peer's warnings. It is to be set before other threads use the link.
 */
void tc_link_set_extended(struct tc_link *link, bool extended, const struct tc_context *ctx);
bool tc_link_extended(const struct tc_link *link);
/* From now on no `stop_fd` ends its waits. No other thread may be using it yet. */
void tc_link_ignore_stop(struct tc_link *link);
/* On an extended link, sends TC_MSG_BEAT every second from now on. */
struct tc_error *tc_link_start_heartbeat(struct tc_link *link);

/* Sends the encoded messages in `bytes`, and empties it. A failure sticks. */
struct tc_error *tc_link_send(struct tc_link *link, struct tc_buf *bytes);
/* A message with no fixed part. */
struct tc_error *tc_link_send_plain(struct tc_link *link, enum tc_command command, const void *body,
				    size_t size);
/* Bytes of any length as TC_MSG_SEND_DATA, without the TC_MSG_FIN_DATA. */
struct tc_error *tc_link_send_data(struct tc_link *link, const void *data, size_t size);
/*
 * Ends an extended link so that all that was sent arrives, last of all `err` if there is one,
 * which it returns.
 */
struct tc_error *tc_link_say_goodbye(struct tc_link *link, struct tc_error *err);
/* The failure of an earlier send or heartbeat, or NULL. */
struct tc_error *tc_link_failure(struct tc_link *link);

/*
 * The next message, valid until the next call. TC_MSG_ERROR and TC_MSG_NOT_SUPP become errors.
 * So does anything after a failure, since the place in the stream is then unknown.
 */
struct tc_error *tc_link_receive(struct tc_link *link, struct tc_message *message);
/* The same, but it passes over heartbeats, until tc_link_check_busy() fails. */
struct tc_error *tc_link_receive_due(struct tc_link *link, struct tc_message *message);
/* A peer that has a heartbeat may owe an answer for 60 timeouts from `since`, but no longer. */
struct tc_error *tc_link_check_busy(const struct tc_link *link, uint64_t since);
/* tc_link_receive_due(), where any other command is an error. */
struct tc_error *tc_link_expect(struct tc_link *link, enum tc_command command,
				struct tc_message *message);
/*
 * Replaces `err`, a failure to send, with the reason that the peer left behind, if there is one.
 * Several threads may call it, while none receives.
 */
struct tc_error *tc_link_explain(struct tc_link *link, struct tc_error *err);
