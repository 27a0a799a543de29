/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The client of listen: a sink that sends a recording away. */
#pragma once

#include "capture/sink.h"
#include "net/handshake.h"
#include "net/tls.h"

struct tc_upload_options {
	struct tc_addresses addresses; /* of the listener */
	enum tc_transport transport; /* for the pages */
	struct tc_file_format format; /* of the file that the listener is to make */
	struct tc_key_files keys;
	struct tc_address_text host; /* that its certificate must be for; may be empty */
	bool plain; /* do not offer the extensions */
	struct tc_wait_limits limits; /* `stop_fd` counts only until the listener has answered */
	const struct tc_context *ctx;
};

/* It connects at once, so that a wrong address fails before the kernel is touched. */
struct tc_error *tc_upload_sink_new(const struct tc_upload_options *options, struct tc_sink **out);
