/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/receiver.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <poll.h>

#define READ_SIZE (256U << 10)
/* More than a socket holds, so that a message on the link never overtakes earlier datagrams. */
#define DATAGRAMS_PER_TURN 16384
/* A lane that has no end is finished once it has been quiet for this long. */
#define QUIET (250 * TC_NSEC_PER_MSEC)
/* After a disorderly end, a peer's leftover processes may go on sending. */
#define LAST_CALL (5 * TC_NSEC_PER_SEC)

/* The first entries of the poll set. The lanes follow. */
enum { POLL_MAIN, POLL_WAKE, POLL_STOP, NR_FIXED };

struct lane {
	enum tc_lane_kind kind;
	uint32_t cpu;
	int fd; /* -1 once it has ended */
	struct tc_buf partial; /* the start of a page */
	int failure; /* the errno that ended it */
	bool ended_early;
	uint32_t drops; /* the socket's count, as last seen */
};

struct tc_receiver {
	struct tc_link *link;
	struct tc_intake *intake;
	struct tc_address peer;
	struct lane *lanes;
	size_t nr_lanes;
	struct pollfd *fds;
	struct tc_buf scratch;
	bool end_is_early;
};

struct tc_error *tc_receiver_new(struct tc_link *link, struct tc_intake *intake,
				 struct tc_receiver **out)
{
	TC_AUTO(tc_receiver) *receiver = calloc(1, sizeof(*receiver));

	TC_TRY_ALLOC(receiver);
	receiver->link = link;
	receiver->intake = intake;
	TC_TRY(tc_address_peer(tc_link_fd(link), &receiver->peer));
	*out = TC_TAKE(receiver);
	return NULL;
}

void tc_receiver_free(struct tc_receiver *receiver)
{
	if (!receiver)
		return;
	for (size_t i = 0; i < receiver->nr_lanes; i++) {
		tc_auto_close(&receiver->lanes[i].fd);
		tc_buf_free(&receiver->lanes[i].partial);
	}
	free(receiver->lanes);
	free(receiver->fds);
	tc_buf_free(&receiver->scratch);
	free(receiver);
}

struct tc_error *tc_receiver_add_lane(struct tc_receiver *receiver, enum tc_lane_kind kind,
				      uint32_t cpu, int fd)
{
	struct lane *lane = TC_PUSH(receiver->lanes, receiver->nr_lanes);

	if (!lane) {
		close(fd);
		return tc_error_nomem();
	}
	*lane = (struct lane){ .kind = kind, .cpu = cpu, .fd = fd };
	if (kind == TC_LANE_PAGE_DATAGRAMS)
		setsockopt(fd, SOL_SOCKET, SO_RXQ_OVFL, &(int){ 1 }, sizeof(int));
	free(TC_TAKE(receiver->fds));
	return NULL;
}

struct tc_error *tc_receiver_read_head(struct tc_receiver *receiver)
{
	struct tc_message message;

	for (bool taken = true; taken;) {
		TC_TRY(tc_link_receive_due(receiver->link, &message));
		TC_TRY(tc_intake_message(receiver->intake, &message, &taken));
	}
	return message.command == TC_MSG_FIN_DATA ? NULL : tc_message_unexpected(&message);
}

static size_t page_size(const struct tc_receiver *receiver)
{
	return tc_intake_meta(receiver->intake)->buffers[0].page_size;
}

static struct tc_error *accept_stream(struct tc_receiver *receiver, struct lane *lane, bool *heard)
{
	TC_AUTO_CLOSE int fd = -1;
	struct tc_address from;

	TC_TRY(tc_socket_accept_now(lane->fd, &from, &fd));
	if (fd < 0 || !tc_address_same_host(&from, &receiver->peer))
		return NULL;
	close(lane->fd);
	lane->fd = tc_take_fd(&fd);
	lane->kind = TC_LANE_STREAM;
	*heard = true;
	return NULL;
}

static struct tc_error *read_stream(struct tc_receiver *receiver, struct lane *lane, bool *heard)
{
	struct tc_buf *in = &receiver->scratch;
	size_t whole;
	ssize_t n;
	char *to;

	in->len = 0;
	tc_buf_add(in, lane->partial.data, lane->partial.len);
	to = tc_buf_reserve(in, READ_SIZE);
	TC_TRY_ALLOC(to);
	n = read(lane->fd, to, READ_SIZE);
	if (n < 0 && (errno == EAGAIN || errno == EINTR))
		return NULL;
	*heard = true;
	if (n <= 0) {
		lane->failure = n < 0 ? errno : 0;
		lane->ended_early = receiver->end_is_early;
		close(tc_take_fd(&lane->fd));
		return NULL;
	}
	in->len += n;
	whole = in->len - in->len % page_size(receiver);
	lane->partial.len = 0;
	tc_buf_add(&lane->partial, in->data + whole, in->len - whole);
	TC_TRY(tc_buf_error(&lane->partial));
	return whole ? tc_intake_pages(receiver->intake, lane->cpu, in->data, whole) : NULL;
}

static void note_drops(struct tc_receiver *receiver, struct lane *lane, uint32_t drops)
{
	tc_intake_note_dropped(receiver->intake, lane->cpu, drops - lane->drops);
	lane->drops = drops;
}

static struct tc_error *take_datagram(struct tc_receiver *receiver, struct lane *lane,
				      struct msghdr *header, size_t size)
{
	const struct cmsghdr *drops = CMSG_FIRSTHDR(header);
	const void *data = header->msg_iov->iov_base;

	if (lane->kind == TC_LANE_PACKET_DATAGRAMS)
		return tc_intake_datagram(receiver->intake, data, size);
	if (drops && drops->cmsg_level == SOL_SOCKET && drops->cmsg_type == SO_RXQ_OVFL)
		note_drops(receiver, lane, tc_load32(CMSG_DATA(drops), false));
	if (size % page_size(receiver))
		tc_intake_note_dropped(receiver->intake, lane->cpu, 1);
	else if (size)
		return tc_intake_pages(receiver->intake, lane->cpu, data, size);
	return NULL;
}

static struct tc_error *read_datagrams(struct tc_receiver *receiver, struct lane *lane, bool *heard)
{
	struct iovec room = { .iov_len = UINT16_MAX };

	receiver->scratch.len = 0;
	room.iov_base = tc_buf_reserve(&receiver->scratch, room.iov_len);
	TC_TRY_ALLOC(room.iov_base);
	for (int turn = 0; turn < DATAGRAMS_PER_TURN; turn++) {
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint32_t))];
		struct tc_address from = { 0 };
		struct msghdr header = { .msg_name = &from,
					 .msg_namelen = sizeof(from),
					 .msg_iov = &room,
					 .msg_iovlen = 1,
					 .msg_control = control,
					 .msg_controllen = sizeof(control) };
		ssize_t n = recvmsg(lane->fd, &header, 0);

		if (n < 0)
			break;
		tc_address_unmap(&from);
		if (!tc_address_same_host(&from, &receiver->peer))
			continue;
		*heard = true;
		TC_TRY(take_datagram(receiver, lane, &header, n));
	}
	return NULL;
}

static struct tc_error *read_lane(struct tc_receiver *receiver, struct lane *lane, bool *heard)
{
	if (lane->kind == TC_LANE_LISTENER)
		return accept_stream(receiver, lane, heard);
	if (lane->kind == TC_LANE_STREAM || lane->kind == TC_LANE_FIFO)
		return read_stream(receiver, lane, heard);
	return read_datagrams(receiver, lane, heard);
}

/* Waits once, and reads the lanes that are ready. The caller looks at the `watched` ones. */
static struct tc_error *take_turn(struct tc_receiver *receiver, const int watched[NR_FIXED],
				  uint64_t deadline, bool *heard)
{
	size_t count = NR_FIXED + receiver->nr_lanes;

	*heard = false;
	if (!receiver->fds)
		receiver->fds = calloc(count, sizeof(*receiver->fds));
	TC_TRY_ALLOC(receiver->fds);
	for (size_t i = 0; i < count; i++)
		receiver->fds[i] = (struct pollfd){ .fd = i < NR_FIXED ?
								  watched[i] :
								  receiver->lanes[i - NR_FIXED].fd,
						    .events = POLLIN };
	if (poll(receiver->fds, count, tc_poll_timeout(deadline)) < 0 && errno != EINTR)
		return tc_error_errno(errno, "cannot wait for the peer");
	for (size_t i = NR_FIXED; i < count; i++) {
		if (receiver->fds[i].revents)
			TC_TRY(read_lane(receiver, &receiver->lanes[i - NR_FIXED], heard));
	}
	return NULL;
}

static struct tc_error *wait_for(struct tc_receiver *receiver, int fd, int wake_fd, bool due)
{
	const struct tc_wait_limits *limits = tc_link_limits(receiver->link);
	const int watched[NR_FIXED] = { fd, wake_fd, limits->stop_fd };
	uint64_t limit = due ? limits->timeout : limits->idle_timeout, deadline = 0;

	for (bool heard = true;;) {
		if (heard)
			deadline = tc_deadline(limit);
		TC_TRY(take_turn(receiver, watched, deadline, &heard));
		if (receiver->fds[POLL_STOP].revents)
			return tc_error_stopped();
		if (receiver->fds[POLL_MAIN].revents || receiver->fds[POLL_WAKE].revents)
			return NULL;
		if (!heard && tc_now() >= deadline)
			return tc_error_silent(limit);
	}
}

struct tc_error *tc_receiver_wait(struct tc_receiver *receiver, int fd)
{
	return wait_for(receiver, fd, -1, false);
}

struct tc_error *tc_receiver_run(struct tc_receiver *receiver, int wake_fd, bool due,
				 struct tc_message *message)
{
	uint64_t since = tc_now();

	receiver->end_is_early = wake_fd >= 0;
	for (bool taken = true; taken;) {
		bool pending = tc_link_pending(receiver->link);

		if (due)
			TC_TRY(tc_link_check_busy(receiver->link, since));
		if (!pending)
			TC_TRY(wait_for(receiver, tc_link_fd(receiver->link), wake_fd,
					due || tc_link_extended(receiver->link)));
		if (!pending && receiver->fds[POLL_WAKE].revents) {
			*message = (struct tc_message){ .command = TC_MSG_BEAT };
			return NULL;
		}
		TC_TRY(tc_link_receive(receiver->link, message));
		TC_TRY(tc_intake_message(receiver->intake, message, &taken));
	}
	return NULL;
}

/* How long the lanes may be silent before they count as finished; 0 if all have ended. */
static uint64_t lanes_timeout(const struct tc_receiver *receiver, bool order)
{
	uint64_t limit = 0;

	for (size_t i = 0; i < receiver->nr_lanes; i++) {
		const struct lane *lane = &receiver->lanes[i];

		if (lane->fd >= 0 && lane->kind == TC_LANE_STREAM && order)
			return tc_link_limits(receiver->link)->timeout;
		if (lane->fd >= 0 && !(lane->kind == TC_LANE_PACKET_DATAGRAMS && order))
			limit = QUIET;
	}
	return limit;
}

static struct tc_error *check_lane(struct tc_receiver *receiver, struct lane *lane, bool order)
{
	uint32_t memory[SK_MEMINFO_VARS];
	socklen_t size = sizeof(memory);

	if (lane->kind == TC_LANE_PAGE_DATAGRAMS &&
	    getsockopt(lane->fd, SOL_SOCKET, SO_MEMINFO, memory, &size) == 0 &&
	    size > SK_MEMINFO_DROPS * sizeof(*memory))
		note_drops(receiver, lane, memory[SK_MEMINFO_DROPS]);
	if (!order)
		return NULL;
	if (lane->kind == TC_LANE_LISTENER)
		return tc_error_new(TC_EFAILED,
				    "CPU %u: all events are missing: its connection was never made",
				    lane->cpu);
	if (lane->failure)
		return tc_error_errno(lane->failure, "CPU %u: its last events are missing",
				      lane->cpu);
	if (lane->ended_early)
		return tc_error_new(TC_EFAILED,
				    "CPU %u: its connection ended before the recording did",
				    lane->cpu);
	if (lane->kind == TC_LANE_STREAM && lane->fd >= 0)
		return tc_error_wrap(tc_error_silent(tc_link_limits(receiver->link)->timeout),
				     "CPU %u", lane->cpu);
	if (lane->partial.len)
		return tc_error_new(TC_ECORRUPT, "CPU %u: the data ends %zu bytes into a page",
				    lane->cpu, lane->partial.len);
	return NULL;
}

struct tc_error *tc_receiver_drain(struct tc_receiver *receiver, bool order)
{
	const int watched[NR_FIXED] = { -1, -1,
					order ? tc_link_limits(receiver->link)->stop_fd : -1 };
	uint64_t start = tc_now(), last = start, limit;
	struct tc_error *err = NULL;

	receiver->end_is_early = false;
	while ((limit = lanes_timeout(receiver, order)) && tc_now() < last + limit &&
	       (order || last < start + LAST_CALL)) {
		bool heard;

		TC_TRY(take_turn(receiver, watched, last + limit, &heard));
		if (receiver->fds[POLL_STOP].revents)
			return tc_error_wrap(tc_error_stopped(), "the last events may be missing");
		if (heard)
			last = tc_now();
	}
	for (size_t i = 0; i < receiver->nr_lanes; i++)
		err = tc_error_join(err, check_lane(receiver, &receiver->lanes[i], order));
	return err;
}
