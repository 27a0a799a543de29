/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * OpenSSL works on memory here, and whole records go through net/socket.h. So every wait has its
 * limits, none holds a lock, and no SIGPIPE is raised.
 */
#include "net/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>

#include "base/shared-library.h"
#include "net/message.h"
#include "net/text-file.h"

/* clang-format off */
#define FUNCTIONS(X) \
	X(BIO_ctrl_pending) X(BIO_free) X(BIO_new) X(BIO_new_mem_buf) X(BIO_read) X(BIO_s_mem) \
	X(BIO_write) X(ERR_clear_error) X(ERR_peek_error) X(ERR_reason_error_string) \
	X(EVP_PKEY_free) X(OPENSSL_hexchar2int) X(PEM_read_bio_PrivateKey) X(PEM_read_bio_X509) \
	X(SSL_CTX_check_private_key) X(SSL_CTX_ctrl) X(SSL_CTX_free) X(SSL_CTX_get_cert_store) \
	X(SSL_CTX_new) X(SSL_CTX_set_ciphersuites) X(SSL_CTX_set_num_tickets) \
	X(SSL_CTX_set_psk_client_callback) X(SSL_CTX_set_psk_server_callback) \
	X(SSL_CTX_set_verify) X(SSL_CTX_use_PrivateKey) X(SSL_CTX_use_certificate) \
	X(SSL_do_handshake) X(SSL_free) X(SSL_get_error) X(SSL_get_ex_data) X(SSL_get_rbio) \
	X(SSL_get_verify_result) X(SSL_get_wbio) X(SSL_new) X(SSL_pending) X(SSL_read) \
	X(SSL_set1_host) X(SSL_set_accept_state) X(SSL_set_bio) X(SSL_set_connect_state) \
	X(SSL_set_ex_data) X(SSL_set_session_id_context) X(SSL_write) X(TLS_method) \
	X(X509_STORE_add_cert) X(X509_free) X(X509_verify_cert_error_string)
/* clang-format on */
TC_SHARED_LIBRARY(openssl, "libssl.so.3", "libssl3", FUNCTIONS)

#define IDENTITY "trace-cmd"
/* Those with the hash that a shared key is tied to. */
#define SUITES "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"
#define HANDSHAKE_TIMEOUT (10 * TC_NSEC_PER_SEC)
#define LINGER TC_NSEC_PER_SEC
#define WRITE_STEP ((size_t)256 << 10)
#define NEEDS_KEY "it serves only clients that have its key: give --key"

struct tc_key {
	SSL_CTX *context;
	bool shared;
	unsigned char secret[TC_SHARED_KEY_SIZE];
};

struct tc_tls {
	const struct tc_key *key;
	int fd;
	pthread_mutex_t lock; /* of `ssl` */
	SSL *ssl;
	struct tc_buf sealed; /* the writer's */
};

static const char *last_reason(void)
{
	return openssl.ERR_reason_error_string(openssl.ERR_peek_error()) ?: "unknown error";
}

static unsigned int give_secret(SSL *ssl, const char *identity, unsigned char *secret,
				unsigned int room)
{
	const struct tc_tls *tls = openssl.SSL_get_ex_data(ssl, 0);

	if (!tc_streq(identity, IDENTITY) || room < TC_SHARED_KEY_SIZE)
		return 0;
	memcpy(secret, tls->key->secret, TC_SHARED_KEY_SIZE);
	return TC_SHARED_KEY_SIZE;
}

static unsigned int offer_secret(SSL *ssl, const char *hint TC_UNUSED, char *identity,
				 unsigned int identity_room, unsigned char *secret,
				 unsigned int room)
{
	snprintf(identity, identity_room, IDENTITY);
	return give_secret(ssl, identity, secret, room);
}

static struct tc_error *load_shared(struct tc_key *key, const char *path)
{
	TC_AUTO_BUF text = { 0 };
	size_t digits = 0;

	TC_TRY(tc_text_file_read(path, true, &text));
	if (strstr(tc_buf_str(&text), "-----BEGIN"))
		return tc_error_new(TC_EUSAGE, "%s: a key in PEM needs --cert and --ca", path);
	for (size_t i = 0; i < text.len; i++) {
		int value = openssl.OPENSSL_hexchar2int(text.data[i]);

		if (strchr(" \t\n", text.data[i]))
			continue;
		if (value < 0)
			return tc_error_new(
				TC_EFORMAT,
				"%s: after %zu digits, the key has a character that is not hexadecimal",
				path, digits);
		if (digits / 2 < TC_SHARED_KEY_SIZE)
			key->secret[digits / 2] |= value << (digits % 2 ? 0 : 4);
		digits++;
	}
	if (digits != 2 * sizeof(key->secret))
		return tc_error_new(
			TC_EFORMAT,
			"%s: it has %zu digits, and a key from 'trace-cmd keygen' has %zu", path,
			digits, 2 * sizeof(key->secret));
	key->shared = true;
	openssl.SSL_CTX_set_psk_server_callback(key->context, give_secret);
	openssl.SSL_CTX_set_psk_client_callback(key->context, offer_secret);
	return NULL;
}

static bool take_private_key(SSL_CTX *context, BIO *pem)
{
	/* The empty passphrase keeps OpenSSL from asking at the terminal. */
	EVP_PKEY *key = openssl.PEM_read_bio_PrivateKey(pem, NULL, NULL, "");
	bool taken = key && openssl.SSL_CTX_use_PrivateKey(context, key) == 1;

	openssl.EVP_PKEY_free(key);
	return taken;
}

static bool take_chain(SSL_CTX *context, BIO *pem)
{
	bool taken = false;

	for (X509 *cert; (cert = openssl.PEM_read_bio_X509(pem, NULL, NULL, ""));) {
		taken = (taken ? openssl.SSL_CTX_ctrl(context, SSL_CTRL_CHAIN_CERT, 1, cert) :
				 openssl.SSL_CTX_use_certificate(context, cert)) == 1;
		openssl.X509_free(cert);
		if (!taken)
			break;
	}
	return taken;
}

static bool take_authorities(SSL_CTX *context, BIO *pem)
{
	bool taken = false;

	for (X509 *cert; (cert = openssl.PEM_read_bio_X509(pem, NULL, NULL, ""));) {
		taken |= openssl.X509_STORE_add_cert(openssl.SSL_CTX_get_cert_store(context), cert);
		openssl.X509_free(cert);
	}
	return taken;
}

static struct tc_error *load_pem(struct tc_key *key, const char *path,
				 bool (*take)(SSL_CTX *context, BIO *pem))
{
	bool secret = take == take_private_key, taken;
	TC_AUTO_BUF text = { 0 };
	BIO *pem;

	TC_TRY(tc_text_file_read(path, secret, &text));
	pem = openssl.BIO_new_mem_buf(tc_buf_str(&text), -1);
	TC_TRY_ALLOC(pem);
	openssl.ERR_clear_error();
	taken = take(key->context, pem);
	openssl.BIO_free(pem);
	if (taken)
		return NULL;
	return tc_error_new(TC_EFORMAT, "%s: it has no usable %s in PEM: %s", path,
			    secret ? "private key without a passphrase" : "certificate",
			    last_reason());
}

static struct tc_error *load_certified(struct tc_key *key, const struct tc_key_files *files)
{
	TC_TRY(load_pem(key, files->key, take_private_key));
	TC_TRY(load_pem(key, files->cert, take_chain));
	if (openssl.SSL_CTX_check_private_key(key->context) != 1)
		return tc_error_new(TC_EFAILED, "%s is not the key of %s", files->key, files->cert);
	return load_pem(key, files->ca, take_authorities);
}

struct tc_error *tc_key_load(const struct tc_key_files *files, struct tc_key **out)
{
	TC_AUTO(tc_key) *key = NULL;

	*out = NULL;
	if (!files->key && !files->cert && !files->ca)
		return NULL;
	if (!files->key || !files->cert != !files->ca)
		return tc_error_new(TC_EUSAGE, "certificates need all of --key, --cert and --ca");
	TC_TRY(openssl_load());
	key = calloc(1, sizeof(*key));
	TC_TRY_ALLOC(key);
	key->context = openssl.SSL_CTX_new(openssl.TLS_method());
	if (!key->context ||
	    !openssl.SSL_CTX_ctrl(key->context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION,
				  NULL) ||
	    !openssl.SSL_CTX_set_ciphersuites(key->context, SUITES) ||
	    !openssl.SSL_CTX_set_num_tickets(key->context, 0))
		return tc_error_new(TC_EFAILED, "cannot set up TLS: %s", last_reason());
	/* With a shared key no authority is trusted, so no certificate can stand in for it. */
	openssl.SSL_CTX_set_verify(key->context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
				   NULL);
	TC_TRY(files->cert ? load_certified(key, files) : load_shared(key, files->key));
	*out = TC_TAKE(key);
	return NULL;
}

void tc_key_free(struct tc_key *key)
{
	if (!key)
		return;
	openssl.SSL_CTX_free(key->context);
	free(key);
}

void tc_tls_free(struct tc_tls *tls)
{
	if (!tls)
		return;
	openssl.SSL_free(tls->ssl);
	tc_buf_free(&tls->sealed);
	free(tls);
}

static struct tc_error *tls_new(const struct tc_key *key, int fd, struct tc_tls **out)
{
	TC_AUTO(tc_tls) *tls = malloc(sizeof(*tls));

	TC_TRY_ALLOC(tls);
	*tls = (struct tc_tls){ .key = key,
				.fd = fd,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.ssl = openssl.SSL_new(key->context) };
	TC_TRY_ALLOC(tls->ssl && openssl.SSL_set_ex_data(tls->ssl, 0, tls));
	openssl.SSL_set_bio(tls->ssl, openssl.BIO_new(openssl.BIO_s_mem()),
			    openssl.BIO_new(openssl.BIO_s_mem()));
	TC_TRY_ALLOC(openssl.SSL_get_rbio(tls->ssl) && openssl.SSL_get_wbio(tls->ssl));
	*out = TC_TAKE(tls);
	return NULL;
}

/* The error of a call that returned `result`. To want another record is none. */
static struct tc_error *check(const struct tc_tls *tls, int result)
{
	int kind = openssl.SSL_get_error(tls->ssl, result);
	int reason = ERR_GET_REASON(openssl.ERR_peek_error());
	long verdict = openssl.SSL_get_verify_result(tls->ssl);

	if (kind == SSL_ERROR_NONE || kind == SSL_ERROR_WANT_READ)
		return NULL;
	if (kind == SSL_ERROR_ZERO_RETURN)
		return tc_error_hung_up();
	if (tls->key->shared &&
	    (reason == SSL_R_BINDER_DOES_NOT_VERIFY || reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR ||
	     reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER))
		return tc_error_new(TC_EFAILED, "the two ends have different keys");
	if (tls->key->shared &&
	    (verdict != X509_V_OK || reason == SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM ||
	     reason == SSL_R_NO_SHARED_CIPHER))
		return tc_error_new(TC_EFAILED, "this end has a shared key, and the peer has none");
	if (verdict != X509_V_OK)
		return tc_error_new(TC_EFAILED, "the peer's certificate is not accepted: %s",
				    openssl.X509_verify_cert_error_string(verdict));
	if (reason >= SSL_AD_REASON_OFFSET)
		return tc_error_new(TC_EFAILED, "the peer does not accept this end: %s",
				    last_reason());
	return tc_error_new(TC_EFAILED, "TLS: %s", last_reason());
}

static struct tc_error *flush(struct tc_tls *tls, const struct tc_wait_limits *limits)
{
	BIO *from = openssl.SSL_get_wbio(tls->ssl);
	size_t size;
	char *to;

	pthread_mutex_lock(&tls->lock);
	size = openssl.BIO_ctrl_pending(from);
	to = tc_buf_reserve(&tls->sealed, size);
	if (to)
		openssl.BIO_read(from, to, (int)size);
	pthread_mutex_unlock(&tls->lock);
	TC_TRY_ALLOC(to);
	return tc_socket_write(tls->fd, to, size, limits);
}

/* Reads part of a record, within the timeout and by `deadline`. */
static struct tc_error *read_until(struct tc_tls *tls, void *data, size_t size, uint64_t deadline,
				   const struct tc_wait_limits *limits)
{
	struct tc_wait_limits left = *limits;
	uint64_t now = tc_now();

	if (now >= deadline)
		return tc_error_silent(limits->timeout);
	left.timeout = TC_MIN(left.timeout, deadline - now);
	return tc_socket_read(tls->fd, data, size, &left);
}

static struct tc_error *take_record(struct tc_tls *tls, uint64_t deadline,
				    const struct tc_wait_limits *limits)
{
	uint8_t record[SSL3_RT_HEADER_LENGTH + SSL3_RT_MAX_TLS13_ENCRYPTED_LENGTH];
	int size;

	TC_TRY(read_until(tls, record, SSL3_RT_HEADER_LENGTH, deadline, limits));
	size = SSL3_RT_HEADER_LENGTH + tc_load16(record + 3, TC_NET_SWAP);
	if (record[0] < SSL3_RT_CHANGE_CIPHER_SPEC || record[0] > SSL3_RT_APPLICATION_DATA ||
	    size > (int)sizeof(record))
		return tc_error_new(TC_EFORMAT, "the peer does not speak TLS");
	TC_TRY(read_until(tls, record + SSL3_RT_HEADER_LENGTH, size - SSL3_RT_HEADER_LENGTH,
			  deadline, limits));
	pthread_mutex_lock(&tls->lock);
	size -= openssl.BIO_write(openssl.SSL_get_rbio(tls->ssl), record, size);
	pthread_mutex_unlock(&tls->lock);
	return size ? tc_error_nomem() : NULL;
}

struct tc_error *tc_tls_write(struct tc_tls *tls, const void *data, size_t size,
			      const struct tc_wait_limits *limits)
{
	for (size_t done = 0; done < size; done += WRITE_STEP) {
		struct tc_error *err;

		pthread_mutex_lock(&tls->lock);
		openssl.ERR_clear_error();
		err = check(tls, openssl.SSL_write(tls->ssl, (const char *)data + done,
						   (int)TC_MIN(size - done, WRITE_STEP)));
		pthread_mutex_unlock(&tls->lock);
		TC_TRY(err ?: flush(tls, limits));
	}
	return NULL;
}

struct tc_error *tc_tls_read(struct tc_tls *tls, void *data, size_t size,
			     const struct tc_wait_limits *limits)
{
	for (size_t done = 0; done < size;) {
		struct tc_error *err;
		int n;

		pthread_mutex_lock(&tls->lock);
		openssl.ERR_clear_error();
		n = openssl.SSL_read(tls->ssl, (char *)data + done,
				     (int)TC_MIN(size - done, (size_t)SSL3_RT_MAX_PLAIN_LENGTH));
		err = check(tls, n);
		pthread_mutex_unlock(&tls->lock);
		TC_TRY(err);
		if (n > 0)
			done += n;
		else
			TC_TRY(take_record(tls, UINT64_MAX, limits));
	}
	return NULL;
}

bool tc_tls_pending(struct tc_tls *tls)
{
	bool pending;

	pthread_mutex_lock(&tls->lock);
	pending = openssl.SSL_pending(tls->ssl) > 0;
	pthread_mutex_unlock(&tls->lock);
	return pending;
}

static struct tc_error *shake_hands(struct tc_tls *tls, const struct tc_wait_limits *limits)
{
	uint64_t deadline = tc_deadline(limits->timeout);

	for (;;) {
		struct tc_error *err;
		int result;

		openssl.ERR_clear_error();
		result = openssl.SSL_do_handshake(tls->ssl);
		err = check(tls, result);
		/* After a failure, this sends the alert that tells the peer why. */
		err = tc_error_first(err, flush(tls, limits));
		if (err || result == 1)
			return err;
		err = take_record(tls, deadline, limits);
		if (err && err->errnum == ETIMEDOUT)
			return tc_error_first(tc_error_silent(limits->timeout), err);
		TC_TRY(err);
	}
}

/* Closing with bytes unread would reset the connection, and could drop the reason. */
static struct tc_error *turn_away(int fd, struct tc_error *err, const struct tc_wait_limits *limits)
{
	uint64_t deadline = tc_deadline(LINGER), now;
	TC_AUTO_BUF bytes = { 0 };
	char unread[4096];

	if (err->code == TC_EFORMAT || err->errnum == EPIPE) {
		size_t start = tc_message_begin(&bytes, TC_MSG_ERROR, 0);

		tc_buf_puts(&bytes, NEEDS_KEY);
		tc_error_free(tc_message_end(&bytes, start) ?:
				      tc_socket_write(fd, bytes.data, bytes.len, limits));
		err = tc_error_wrap(err, "it showed no key");
	}
	shutdown(fd, SHUT_WR);
	while ((now = tc_now()) < deadline && tc_readable(fd, deadline - now) &&
	       read(fd, unread, sizeof(unread)) > 0)
		continue;
	return tc_error_wrap(err, "refused");
}

struct tc_error *tc_tls_accept(const struct tc_key *key, int fd,
			       const struct tc_wait_limits *limits, struct tc_tls **out)
{
	const struct tc_wait_limits brief = { .timeout = TC_MIN(limits->timeout, HANDSHAKE_TIMEOUT),
					      .stop_fd = limits->stop_fd };
	TC_AUTO(tc_tls) *tls = NULL;
	struct tc_error *err;

	TC_TRY(tls_new(key, fd, &tls));
	openssl.SSL_set_accept_state(tls->ssl);
	/* To OpenSSL a shared key resumes a session, for which a server needs a context. */
	openssl.SSL_set_session_id_context(tls->ssl, (const unsigned char *)IDENTITY,
					   strlen(IDENTITY));
	err = shake_hands(tls, &brief);
	if (err)
		return turn_away(fd, err, &brief);
	/* A client's handshake is over before its certificate is checked, so it waits for this. */
	TC_TRY(tc_tls_write(tls, "", 1, limits));
	*out = TC_TAKE(tls);
	return NULL;
}

struct tc_error *tc_tls_connect(const struct tc_key *key, int fd, const char *host,
				const struct tc_wait_limits *limits, struct tc_tls **out)
{
	TC_AUTO(tc_tls) *tls = NULL;
	struct tc_error *err;

	TC_TRY(tls_new(key, fd, &tls));
	openssl.SSL_set_connect_state(tls->ssl);
	TC_TRY_ALLOC(!host[0] || openssl.SSL_set1_host(tls->ssl, host));
	err = shake_hands(tls, limits) ?: tc_tls_read(tls, &(char){ 0 }, 1, limits);
	if (err && (err->errnum == EPIPE || err->code == TC_EFORMAT))
		return tc_error_hint(err,
				     "it may have no key, or turn this machine away: see its log");
	TC_TRY(err);
	*out = TC_TAKE(tls);
	return NULL;
}
