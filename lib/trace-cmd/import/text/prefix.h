/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What consoles, loggers and mailers put before a line. */
#pragma once

#include "import/text/scan.h"

struct tc_prefix {
	size_t length; /* with the one space that ends it */
	bool logged; /* it came from printk or a logger, and not only from quoting */
};

/* Knows printk's level, time and caller, /dev/kmsg, dmesg, syslog, time stamps, and "> ". */
struct tc_prefix tc_prefix_find(const char *line);
