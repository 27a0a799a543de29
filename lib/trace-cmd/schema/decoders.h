/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stand-ins for the functions with which the kernel's drivers spell out a command or a register. */
#pragma once

#include "base/buf.h"
#include "schema/text.h"

#define TC_DECODER_NUMBERS 3

/* The arguments of a call, each kind in its own order. */
struct tc_decoding {
	struct tc_blob bytes;
	uint32_t numbers[TC_DECODER_NUMBERS];
	const void *table; /* the decoder's */
};

struct tc_decoder {
	const char *name;
	/* A letter for each argument: p for the kernel's output, b for bytes, n for a number. */
	const char *arguments;
	/* False if there are too few bytes. */
	bool (*print)(const struct tc_decoding *in, struct tc_buf *out);
	const void *table;
};

/* NULL if there is none for a call with so many arguments. */
const struct tc_decoder *tc_decoder_find(struct tc_scan name, size_t nr_arguments);

/* decode-commands.c */
bool tc_decode_scsi(const struct tc_decoding *in, struct tc_buf *out);
bool tc_decode_nvme_admin(const struct tc_decoding *in, struct tc_buf *out);
bool tc_decode_nvme_io(const struct tc_decoding *in, struct tc_buf *out);
bool tc_decode_nvme_fabrics(const struct tc_decoding *in, struct tc_buf *out);
bool tc_decode_ata_subcommand(const struct tc_decoding *in, struct tc_buf *out);
