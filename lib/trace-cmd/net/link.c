/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "net/link.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/pool.h"

#define HEARTBEAT TC_NSEC_PER_SEC
#define BUSY_TIMEOUTS 60
#define READ_STEP ((size_t)1 << 20)
#define MAX_REASON 2000

struct tc_link {
	int fd;
	struct tc_tls *tls; /* or NULL */
	struct tc_wait_limits limits;
	bool extended;
	const struct tc_context *ctx;

	struct tc_buf received;
	bool out_of_step;

	pthread_mutex_t lock; /* of sending, and `failure` */
	struct tc_error *failure;

	pthread_t heart;
	int heart_stop; /* -1 without the thread */
};

struct tc_error *tc_link_new(int fd, const struct tc_wait_limits *limits, struct tc_link **out)
{
	struct tc_link *link = malloc(sizeof(*link));

	if (!link) {
		close(fd);
		return tc_error_nomem();
	}
	*link = (struct tc_link){
		.fd = fd, .limits = *limits, .lock = PTHREAD_MUTEX_INITIALIZER, .heart_stop = -1
	};
	*out = link;
	return NULL;
}

void tc_link_free(struct tc_link *link)
{
	if (!link)
		return;
	/* It wakes a heartbeat that is stuck, and reaches the peer even if a child has a copy. */
	shutdown(link->fd, SHUT_RDWR);
	if (link->heart_stop >= 0) {
		eventfd_write(link->heart_stop, 1);
		pthread_join(link->heart, NULL);
		close(link->heart_stop);
	}
	tc_tls_free(link->tls);
	close(link->fd);
	tc_buf_free(&link->received);
	tc_error_free(link->failure);
	free(link);
}

void tc_link_set_tls(struct tc_link *link, struct tc_tls *tls)
{
	link->tls = tls;
}

bool tc_link_pending(const struct tc_link *link)
{
	return link->tls && tc_tls_pending(link->tls);
}

int tc_link_fd(const struct tc_link *link)
{
	return link->fd;
}

const struct tc_wait_limits *tc_link_limits(const struct tc_link *link)
{
	return &link->limits;
}

void tc_link_set_extended(struct tc_link *link, bool extended, const struct tc_context *ctx)
{
	link->extended = extended;
	link->ctx = ctx;
}

bool tc_link_extended(const struct tc_link *link)
{
	return link->extended;
}

void tc_link_ignore_stop(struct tc_link *link)
{
	link->limits.stop_fd = -1;
}

static void *beat(void *argument)
{
	struct tc_link *link = argument;

	while (!tc_readable(link->heart_stop, HEARTBEAT))
		tc_error_free(tc_link_send_plain(link, TC_MSG_BEAT, NULL, 0));
	return NULL;
}

struct tc_error *tc_link_start_heartbeat(struct tc_link *link)
{
	struct tc_error *err;

	if (!link->extended || link->heart_stop >= 0)
		return NULL;
	link->heart_stop = eventfd(0, EFD_CLOEXEC);
	if (link->heart_stop < 0)
		return tc_error_errno(errno, "cannot start the heartbeat");
	err = tc_thread_start(&link->heart, beat, link);
	if (err)
		close(tc_take_fd(&link->heart_stop));
	return err;
}

static struct tc_error *copy_failure(const struct tc_link *link)
{
	return link->failure ? tc_error_new(link->failure->code, "%s", link->failure->text) : NULL;
}

struct tc_error *tc_link_failure(struct tc_link *link)
{
	struct tc_error *err;

	pthread_mutex_lock(&link->lock);
	err = copy_failure(link);
	pthread_mutex_unlock(&link->lock);
	return err;
}

struct tc_error *tc_link_send(struct tc_link *link, struct tc_buf *bytes)
{
	size_t size = bytes->len;
	struct tc_error *err;

	bytes->len = 0;
	TC_TRY(tc_buf_error(bytes));
	pthread_mutex_lock(&link->lock);
	if (!link->failure)
		link->failure = link->tls ?
					tc_tls_write(link->tls, bytes->data, size, &link->limits) :
					tc_socket_write(link->fd, bytes->data, size, &link->limits);
	err = copy_failure(link);
	pthread_mutex_unlock(&link->lock);
	return err;
}

struct tc_error *tc_link_send_plain(struct tc_link *link, enum tc_command command, const void *body,
				    size_t size)
{
	TC_AUTO_BUF bytes = { 0 };
	size_t start = tc_message_begin(&bytes, command, 0);

	tc_buf_add(&bytes, body, size);
	TC_TRY(tc_message_end(&bytes, start));
	return tc_link_send(link, &bytes);
}

struct tc_error *tc_link_send_data(struct tc_link *link, const void *data, size_t size)
{
	const size_t most = TC_MESSAGE_MAX - TC_MESSAGE_HEADER;

	for (size_t done = 0; done < size; done += most)
		TC_TRY(tc_link_send_plain(link, TC_MSG_SEND_DATA, (const char *)data + done,
					  TC_MIN(most, size - done)));
	return NULL;
}

/* Closing with heartbeats unread would reset the connection, and drop what is still on its way. */
struct tc_error *tc_link_say_goodbye(struct tc_link *link, struct tc_error *err)
{
	uint64_t deadline = tc_now() + (err ? HEARTBEAT : link->limits.timeout), now;
	char unread[4096];

	if (!link->extended)
		return err;
	if (err)
		tc_error_free(tc_link_send_plain(link, TC_MSG_ERROR, err->text,
						 strnlen(err->text, MAX_REASON)));
	shutdown(link->fd, SHUT_WR);
	while ((now = tc_now()) < deadline && tc_readable(link->fd, deadline - now) &&
	       read(link->fd, unread, sizeof(unread)) > 0)
		continue;
	return err;
}

static struct tc_error *read_message(struct tc_link *link, struct tc_message *message)
{
	struct tc_buf *in = &link->received;
	size_t size = TC_MESSAGE_HEADER;

	/* Memory is taken as the bytes arrive, not as they are promised. */
	for (in->len = 0; in->len < size;) {
		size_t step = TC_MIN(size - in->len, READ_STEP);
		char *to = tc_buf_reserve(in, step);

		TC_TRY_ALLOC(to);
		TC_TRY(link->tls ? tc_tls_read(link->tls, to, step, &link->limits) :
				   tc_socket_read(link->fd, to, step, &link->limits));
		in->len += step;
		if (in->len == TC_MESSAGE_HEADER)
			TC_TRY(tc_message_size(in->data, link->extended, &size));
	}
	return tc_message_parse(in->data, in->len, message);
}

struct tc_error *tc_link_receive(struct tc_link *link, struct tc_message *message)
{
	if (link->out_of_step)
		return tc_error_hung_up();
	link->out_of_step = true;
	TC_TRY(read_message(link, message));
	link->out_of_step = false;
	if (message->command == TC_MSG_NOT_SUPP)
		return tc_error_new(TC_EUNSUPPORTED, "the peer does not support the request");
	if (message->command == TC_MSG_WARNING)
		tc_log(link->ctx, TC_LOG_WARNING, "%.*s",
		       (int)TC_MIN(message->body.size, MAX_REASON),
		       (const char *)message->body.data);
	if (message->command == TC_MSG_ERROR)
		return tc_error_new(TC_EUNSUPPORTED, "the peer says: %.*s",
				    (int)TC_MIN(message->body.size, MAX_REASON),
				    (const char *)message->body.data);
	return NULL;
}

struct tc_error *tc_link_check_busy(const struct tc_link *link, uint64_t since)
{
	uint64_t waited = tc_now() - since;

	return waited / BUSY_TIMEOUTS > link->limits.timeout ? tc_error_silent(waited) : NULL;
}

struct tc_error *tc_link_receive_due(struct tc_link *link, struct tc_message *message)
{
	uint64_t since = tc_now();

	do {
		TC_TRY(tc_link_check_busy(link, since));
		TC_TRY(tc_link_receive(link, message));
	} while (tc_message_is_filler(message));
	return NULL;
}

struct tc_error *tc_link_expect(struct tc_link *link, enum tc_command command,
				struct tc_message *message)
{
	TC_TRY(tc_link_receive_due(link, message));
	return message->command == command ? NULL : tc_message_unexpected(message);
}

struct tc_error *tc_link_explain(struct tc_link *link, struct tc_error *err)
{
	if (!err || !link->extended)
		return err;
	pthread_mutex_lock(&link->lock);
	while (!link->out_of_step && (tc_link_pending(link) || tc_readable(link->fd, 0))) {
		TC_AUTO(tc_error) *reason = tc_link_receive(link, &(struct tc_message){ 0 });

		if (reason && reason->code == TC_EUNSUPPORTED)
			link->failure = tc_error_first(TC_TAKE(reason), link->failure);
	}
	err = tc_error_first(copy_failure(link), err);
	pthread_mutex_unlock(&link->lock);
	return err;
}
