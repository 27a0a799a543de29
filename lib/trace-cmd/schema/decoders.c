/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/decoders.h"

#define MAX_NAMES 12

struct words {
	const char *otherwise; /* NULL for the number */
	const char *by_value[MAX_NAMES];
};

static const struct words memory_errors = { "Info",
					    { "Corrected", "Uncorrected", "Deferred", "Fatal" } };

static const struct words usb_speeds = { "UNKNOWN",
					 { NULL, "low-speed", "full-speed", "high-speed",
					   "wireless", "super-speed", "super-speed-plus" } };
static const struct words usb_states = { "UNKNOWN",
					 { "not attached", "attached", "powered", "reconnecting",
					   "unauthenticated", "default", "addressed", "configured",
					   "suspended" } };
/* The numbers of the other operations differ between kernels. */
static const struct words block_operations = { NULL, { "READ", "WRITE", "FLUSH", "DISCARD" } };

static bool print_word(const struct tc_decoding *in, struct tc_buf *out)
{
	const struct words *words = in->table;
	const char *word = in->numbers[0] < MAX_NAMES ? words->by_value[in->numbers[0]] : NULL;

	if (word || words->otherwise)
		tc_buf_puts(out, word ? word : words->otherwise);
	else
		tc_buf_udec(out, in->numbers[0]);
	return true;
}

struct ata_flags {
	bool with_number;
	struct {
		uint32_t mask;
		const char *name;
	} bits[MAX_NAMES];
};

/* clang-format off */
static const struct ata_flags ata_status = { false, {
	{ 0x80, "BUSY" }, { 0x40, "DRDY" }, { 0x20, "DF" }, { 0x10, "DSC" }, { 8, "DRQ" },
	{ 4, "CORR" }, { 2, "SENSE" }, { 1, "ERR" } } };
static const struct ata_flags ata_host_status = { false, {
	{ 4, "INTR" }, { 2, "ERR" }, { 1, "ACTIVE" } } };
static const struct ata_flags ata_recovery = { true, {
	{ 1, "REVALIDATE" }, { 6, "RESET" }, { 8, "ENABLE_LINK" }, { 0x20, "PARK" } } };
static const struct ata_flags ata_errors = { true, {
	{ 1, "DEV" }, { 2, "HSM" }, { 4, "TIMEOUT" }, { 8, "MEDIA" }, { 0x10, "ATA_BUS" },
	{ 0x20, "HOST_BUS" }, { 0x40, "SYSTEM" }, { 0x80, "INVALID" }, { 0x100, "OTHER" },
	{ 0x200, "NODEV_HINT" }, { 0x400, "NCQ" } } };
static const struct ata_flags ata_command = { true, {
	{ 1, "ACTIVE" }, { 2, "DMAMAP" }, { 8, "IO" }, { 0x10, "RESULT_TF" },
	{ 0x20, "CLEAR_EXCL" }, { 0x40, "QUIET" }, { 0x80, "RETRY" }, { 0x10000, "FAILED" },
	{ 0x20000, "SENSE_VALID" }, { 0x40000, "EH_SCHEDULED" } } };
static const struct ata_flags ata_taskfile = { true, {
	{ 1, "LBA48" }, { 2, "ISADDR" }, { 4, "DEV" }, { 8, "WRITE" }, { 0x10, "LBA" },
	{ 0x20, "FUA" }, { 0x40, "POLL" } } };
/* clang-format on */

static bool print_ata_flags(const struct tc_decoding *in, struct tc_buf *out)
{
	const struct ata_flags *flags = in->table;

	if (flags->with_number)
		tc_buf_hex(out, in->numbers[0]);
	if (flags->with_number && !in->numbers[0])
		return true;
	tc_buf_puts(out, "{ ");
	for (size_t i = 0; i < MAX_NAMES; i++) {
		if (in->numbers[0] & flags->bits[i].mask)
			tc_buf_printf(out, "%s ", flags->bits[i].name);
	}
	tc_buf_putc(out, '}');
	return true;
}

static bool print_disk(const struct tc_decoding *in, struct tc_buf *out)
{
	size_t length = strnlen(in->bytes.data, in->bytes.size);

	if (length)
		tc_buf_printf(out, "disk=%.*s, ", (int)length, (const char *)in->bytes.data);
	return true;
}

static bool print_controller(const struct tc_decoding *in, struct tc_buf *out)
{
	if (in->numbers[0])
		tc_buf_udec(out, in->numbers[0]);
	else
		tc_buf_putc(out, '_');
	return true;
}

static const struct tc_decoder decoders[] = {
	{ "scsi_trace_parse_cdb", "pbn", tc_decode_scsi, NULL },
	{ "nvme_trace_parse_admin_cmd", "pnb", tc_decode_nvme_admin, NULL },
	{ "nvme_trace_parse_nvm_cmd", "pnb", tc_decode_nvme_io, NULL },
	{ "nvme_trace_parse_fabrics_cmd", "pnb", tc_decode_nvme_fabrics, NULL },
	{ "nvme_trace_disk_name", "pb", print_disk, NULL },
	{ "nvmet_trace_disk_name", "pb", print_disk, NULL },
	{ "nvmet_trace_ctrl_id", "pn", print_controller, NULL },
	{ "nullb_trace_disk_name", "pb", print_disk, NULL },
	{ "libata_trace_parse_status", "pn", print_ata_flags, &ata_status },
	{ "libata_trace_parse_host_stat", "pn", print_ata_flags, &ata_host_status },
	{ "libata_trace_parse_eh_action", "pn", print_ata_flags, &ata_recovery },
	{ "libata_trace_parse_eh_err_mask", "pn", print_ata_flags, &ata_errors },
	{ "libata_trace_parse_qc_flags", "pn", print_ata_flags, &ata_command },
	{ "libata_trace_parse_tf_flags", "pn", print_ata_flags, &ata_taskfile },
	{ "libata_trace_parse_subcmd", "pnnn", tc_decode_ata_subcommand, NULL },
	{ "mc_event_error_type", "n", print_word, &memory_errors },
	{ "usb_speed_string", "n", print_word, &usb_speeds },
	{ "usb_state_string", "n", print_word, &usb_states },
	{ "blk_op_str", "n", print_word, &block_operations },
};

const struct tc_decoder *tc_decoder_find(struct tc_scan name, size_t nr_arguments)
{
	for (size_t i = 0; i < TC_ARRAY_SIZE(decoders); i++) {
		if (tc_scan_is(name, decoders[i].name) &&
		    strlen(decoders[i].arguments) == nr_arguments)
			return &decoders[i];
	}
	return NULL;
}
