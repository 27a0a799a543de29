/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For a build without OpenSSL. No key can be loaded, so there is never a connection. */
#include "net/tls.h"

static struct tc_error *absent(void)
{
	return tc_error_new(TC_EUNSUPPORTED, "this trace-cmd was built without OpenSSL");
}

struct tc_error *tc_key_load(const struct tc_key_files *files, struct tc_key **out)
{
	*out = NULL;
	return files->key || files->cert || files->ca ? absent() : NULL;
}

void tc_key_free(struct tc_key *key TC_UNUSED)
{
}

struct tc_error *tc_tls_accept(const struct tc_key *key TC_UNUSED, int fd TC_UNUSED,
			       const struct tc_wait_limits *limits TC_UNUSED,
			       struct tc_tls **out TC_UNUSED)
{
	return absent();
}

struct tc_error *tc_tls_connect(const struct tc_key *key TC_UNUSED, int fd TC_UNUSED,
				const char *host TC_UNUSED,
				const struct tc_wait_limits *limits TC_UNUSED,
				struct tc_tls **out TC_UNUSED)
{
	return absent();
}

void tc_tls_free(struct tc_tls *tls TC_UNUSED)
{
}

struct tc_error *tc_tls_write(struct tc_tls *tls TC_UNUSED, const void *data TC_UNUSED,
			      size_t size TC_UNUSED, const struct tc_wait_limits *limits TC_UNUSED)
{
	return absent();
}

struct tc_error *tc_tls_read(struct tc_tls *tls TC_UNUSED, void *data TC_UNUSED,
			     size_t size TC_UNUSED, const struct tc_wait_limits *limits TC_UNUSED)
{
	return absent();
}

bool tc_tls_pending(struct tc_tls *tls TC_UNUSED)
{
	return false;
}
