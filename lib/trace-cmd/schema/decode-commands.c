/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The commands of SCSI, NVMe and ATA, in the words of Linux 6.12. */
#include <inttypes.h>

#include "schema/decoders.h"

#define MAX_PARTS 6
#define NVME_COMMAND_BYTES 24

enum style {
	DECIMAL,
	HEX,
	TWO_HEX_DIGITS,
	ZERO_IS_256,
	UNMAP_REGIONS,
	LBA_FORMAT,
	ZONE_ACTION,
	ZONE_FILTER,
};

/* A label, and the number in `size` bytes at `offset`: shifted right, then masked unless by 0. */
struct part {
	const char *label;
	uint8_t offset, size, style, shift;
	uint32_t mask;
};

/* Its `code` is the operation's, plus for SCSI the service action's times 256. */
struct command {
	uint32_t code;
	const char *name;
	struct part parts[MAX_PARTS];
};

/* clang-format off */
#define NUMBER(label, offset, size) { label, offset, size, DECIMAL, 0, 0 }
#define STYLED(label, offset, size, style) { label, offset, size, style, 0, 0 }
#define BITS(label, offset, shift, mask) { label, offset, 1, DECIMAL, shift, mask }

#define TRANSFER_6 { "lba=", 1, 3, DECIMAL, 0, 0x1fffff }, STYLED(" txlen=", 4, 1, ZERO_IS_256)
#define TRANSFER(lba_size, length_offset, length_size) \
	NUMBER("lba=", 2, lba_size), NUMBER(" txlen=", length_offset, length_size), \
	BITS(" protect=", 1, 5, 7)
#define TRANSFER_32 NUMBER(" lba=", 12, 8), NUMBER(" txlen=", 28, 4), \
	BITS(" protect=", 10, 5, 7), NUMBER(" ei_lbrt=", 20, 4)
#define CAPACITY NUMBER(" lba=", 2, 8), NUMBER(" alloc_len=", 10, 4)
#define MAINTENANCE NUMBER(" alloc_len=", 6, 4)
#define ZONE NUMBER(" zone=", 2, 8), BITS(" all=", 14, 0, 1)

static const struct command scsi_commands[] = {
	{ 0x28, "", { TRANSFER(4, 7, 2) } },
	{ 0x2a, "", { TRANSFER(4, 7, 2) } },
	{ 0x88, "", { TRANSFER(8, 10, 4) } },
	{ 0x8a, "", { TRANSFER(8, 10, 4) } },
	{ 0x08, "", { TRANSFER_6 } },
	{ 0x0a, "", { TRANSFER_6 } },
	{ 0x2f, "", { TRANSFER(4, 7, 2) } },
	{ 0x41, "", { TRANSFER(4, 7, 2), BITS(" unmap=", 1, 3, 1) } },
	{ 0x42, "", { STYLED("regions=", 7, 2, UNMAP_REGIONS) } },
	{ 0x8f, "", { TRANSFER(8, 10, 4) } },
	{ 0x93, "", { TRANSFER(8, 10, 4), BITS(" unmap=", 1, 3, 1) } },
	{ 0x9c, "", { NUMBER("lba=", 2, 8), NUMBER(" txlen=", 12, 2),
		      NUMBER(" boundary_size=", 10, 2) } },
	{ 0xa8, "", { TRANSFER(4, 6, 4) } },
	{ 0xaa, "", { TRANSFER(4, 6, 4) } },
	{ 0xaf, "", { TRANSFER(4, 6, 4) } },
	{ 0x097f, "READ_32", { TRANSFER_32 } },
	{ 0x0a7f, "VERIFY_32", { TRANSFER_32 } },
	{ 0x0b7f, "WRITE_32", { TRANSFER_32 } },
	{ 0x0d7f, "WRITE_SAME_32", { TRANSFER_32, BITS(" unmap=", 10, 3, 1) } },
	{ 0x0194, "CLOSE_ZONE", { ZONE } },
	{ 0x0294, "FINISH_ZONE", { ZONE } },
	{ 0x0394, "OPEN_ZONE", { ZONE } },
	{ 0x0494, "RESET_WRITE_POINTER", { ZONE } },
	{ 0x0095, "REPORT_ZONES", { NUMBER(" zone=", 2, 8), NUMBER(" alloc_len=", 10, 4),
				    BITS(" options=", 14, 0, 0x3f), BITS(" partial=", 14, 7, 1) } },
	{ 0x109e, "READ_CAPACITY_16", { CAPACITY } },
	{ 0x129e, "GET_LBA_STATUS", { CAPACITY } },
	{ 0x05a3, "REPORT_IDENTIFYING_INFORMATION", { MAINTENANCE } },
	{ 0x0aa3, "REPORT_TARGET_PORT_GROUPS", { MAINTENANCE } },
	{ 0x0ba3, "REPORT_ALIASES", { MAINTENANCE } },
	{ 0x0ca3, "REPORT_SUPPORTED_OPERATION_CODES", { MAINTENANCE } },
	{ 0x0da3, "REPORT_SUPPORTED_TASK_MANAGEMENT_FUNCTIONS", { MAINTENANCE } },
	{ 0x0ea3, "REPORT_PRIORITY", { MAINTENANCE } },
	{ 0x0fa3, "REPORT_TIMESTAMP", { MAINTENANCE } },
	{ 0x10a3, "MANAGEMENT_PROTOCOL_IN", { MAINTENANCE } },
	{ 0x06a4, "SET_IDENTIFYING_INFORMATION", { MAINTENANCE } },
	{ 0x0aa4, "SET_TARGET_PORT_GROUPS", { MAINTENANCE } },
	{ 0x0ba4, "CHANGE_ALIASES", { MAINTENANCE } },
	{ 0x0ea4, "SET_PRIORITY", { MAINTENANCE } },
	{ 0x0fa4, "SET_TIMESTAMP", { MAINTENANCE } },
	{ 0x10a4, "MANAGEMENT_PROTOCOL_OUT", { MAINTENANCE } },
	{ 0 },
};

static const struct command nvme_admin_commands[] = {
	{ 0x00, "", { NUMBER("sqid=", 0, 2) } },
	{ 0x01, "", { NUMBER("sqid=", 0, 2), NUMBER(", qsize=", 2, 2),
		      STYLED(", sq_flags=", 4, 2, HEX), NUMBER(", cqid=", 6, 2) } },
	{ 0x04, "", { NUMBER("cqid=", 0, 2) } },
	{ 0x05, "", { NUMBER("cqid=", 0, 2), NUMBER(", qsize=", 2, 2),
		      STYLED(", cq_flags=", 4, 2, HEX), NUMBER(", irq_vector=", 6, 2) } },
	{ 0x06, "", { NUMBER("cns=", 0, 1), NUMBER(", ctrlid=", 2, 2) } },
	{ 0x09, "", { STYLED("fid=", 0, 1, HEX), { ", sv=", 3, 1, HEX, 0, 8 },
		      STYLED(", cdw11=", 4, 4, HEX) } },
	{ 0x0a, "", { STYLED("fid=", 0, 1, HEX), { ", sel=", 1, 1, HEX, 0, 7 },
		      STYLED(", cdw11=", 4, 4, HEX) } },
	{ 0x80, "", { STYLED("lbaf=", 0, 2, LBA_FORMAT), BITS(", mset=", 0, 4, 1),
		      BITS(", pi=", 0, 5, 7), BITS(", pil=", 1, 0, 1), BITS(", ses=", 1, 1, 7) } },
	{ 0x86, "", { STYLED("slba=", 0, 8, HEX), STYLED(", mndw=", 8, 4, HEX),
		      STYLED(", rl=", 12, 2, HEX), NUMBER(", atype=", 15, 1) } },
	{ 0 },
};

#define NVME_TRANSFER NUMBER("slba=", 0, 8), NUMBER(", len=", 8, 2), \
	STYLED(", ctrl=", 10, 2, HEX), NUMBER(", dsmgmt=", 12, 4), NUMBER(", reftag=", 16, 4)
#define RESERVATION(action) BITS(action, 0, 0, 7), BITS(", iekey=", 0, 3, 1)

static const struct command nvme_io_commands[] = {
	{ 0x01, "", { NVME_TRANSFER } },
	{ 0x02, "", { NVME_TRANSFER } },
	{ 0x08, "", { NVME_TRANSFER } },
	{ 0x7d, "", { NVME_TRANSFER } },
	{ 0x09, "", { NUMBER("nr=", 0, 4), NUMBER(", attributes=", 4, 4) } },
	{ 0x0d, "", { RESERVATION("rrega="), BITS(", ptpl=", 3, 6, 3) } },
	{ 0x0e, "", { NUMBER("numd=", 0, 4), BITS(", eds=", 4, 0, 1) } },
	{ 0x11, "", { RESERVATION("racqa="), NUMBER(", rtype=", 1, 1) } },
	{ 0x15, "", { RESERVATION("rrela="), NUMBER(", rtype=", 1, 1) } },
	{ 0x79, "", { NUMBER("slba=", 0, 8), STYLED(", zsa=", 12, 1, ZONE_ACTION),
		      NUMBER(", all=", 13, 1) } },
	{ 0x7a, "", { NUMBER("slba=", 0, 8), NUMBER(", numd=", 8, 4), NUMBER(", zra=", 12, 1),
		      STYLED(", zrasf=", 13, 1, ZONE_FILTER), NUMBER(", pr=", 14, 1) } },
	{ 0 },
};

#define AUTHENTICATION STYLED("spsp0=", 1, 1, TWO_HEX_DIGITS), \
	STYLED(", spsp1=", 2, 1, TWO_HEX_DIGITS), STYLED(", secp=", 3, 1, TWO_HEX_DIGITS)

static const struct command nvme_fabrics_commands[] = {
	{ 0x00, "", { NUMBER("attrib=", 0, 1), STYLED(", ofst=", 4, 4, HEX),
		      STYLED(", value=", 8, 8, HEX) } },
	{ 0x01, "", { NUMBER("recfmt=", 0, 2), NUMBER(", qid=", 2, 2), NUMBER(", sqsize=", 4, 2),
		      NUMBER(", cattr=", 6, 1), NUMBER(", kato=", 8, 4) } },
	{ 0x04, "", { NUMBER("attrib=", 0, 1), STYLED(", ofst=", 4, 4, HEX) } },
	{ 0x05, "", { AUTHENTICATION, NUMBER(", tl=", 4, 4) } },
	{ 0x06, "", { AUTHENTICATION, NUMBER(", al=", 4, 4) } },
	{ 0 },
};
/* clang-format on */

static const char *zone_word(enum style style, uint64_t value)
{
	static const char *const words[][17] = {
		{ NULL, "close zone", "finish zone", "open zone", "reset zone",
		  "offline zone", [16] = "set zone descriptor extension" },
		{ "list all zones", "list the zones in the ZSE: Empty state",
		  "list the zones in the ZSIO: Implicitly Opened state",
		  "list the zones in the ZSEO: Explicitly Opened state",
		  "list the zones in the ZSC: Closed state",
		  "list the zones in the ZSF: Full state",
		  "list the zones in the ZSRO: Read Only state",
		  "list the zones in the ZSO: Offline state", NULL,
		  "list the zones that have the zone attribute" },
	};
	const char *word = value < TC_ARRAY_SIZE(*words) ? words[style - ZONE_ACTION][value] : NULL;

	return word ? word : "reserved";
}

static void print_part(const struct part *part, uint64_t value, struct tc_buf *out)
{
	value = value >> part->shift & (part->mask ? part->mask : UINT64_MAX);
	if (part->style == ZERO_IS_256 && !value)
		value = 256;
	else if (part->style == UNMAP_REGIONS) /* a header of 8 bytes, and 16 for each */
		value = (uint32_t)(value - 8) / 16;
	else if (part->style == LBA_FORMAT)
		value = (value >> 8 & 0x30) | (value & 0xf);
	tc_buf_puts(out, part->label);
	if (part->style == HEX || part->style == TWO_HEX_DIGITS)
		tc_buf_printf(out, part->style == HEX ? "0x%" PRIx64 : "%02" PRIx64, value);
	else
		tc_buf_udec(out, value);
	if (part->style >= ZONE_ACTION)
		tc_buf_printf(out, ":%s", zone_word(part->style, value));
}

static const struct command *find_command(const struct command *command, uint32_t code)
{
	while (command->name && command->code != code)
		command++;
	return command->name ? command : NULL;
}

static bool print_command(const struct command *command, struct tc_blob bytes, bool big_endian,
			  struct tc_buf *out)
{
	tc_buf_puts(out, command->name);
	for (size_t i = 0; i < MAX_PARTS && command->parts[i].label; i++) {
		const struct part *part = &command->parts[i];
		const uint8_t *data = bytes.data;
		uint64_t value = 0;

		if ((size_t)part->offset + part->size > bytes.size)
			return false;
		for (size_t at = 0; at < part->size; at++)
			value = value << 8 |
				data[part->offset + (big_endian ? at : part->size - 1 - at)];
		print_part(part, value, out);
	}
	return true;
}

bool tc_decode_scsi(const struct tc_decoding *in, struct tc_buf *out)
{
	const uint8_t *cdb = in->bytes.data;
	const struct command *command;
	bool has_action, is_variable;
	uint32_t action = 0;

	if (!in->bytes.size)
		return false;
	is_variable = cdb[0] == 0x7f;
	has_action = tc_is_one_of((char)cdb[0], "\x94\x95\x9e\xa3\xa4");
	if (in->bytes.size < (is_variable ? 10U : 1U + has_action))
		return false;
	if (is_variable)
		action = cdb[8] << 8 | cdb[9];
	else if (has_action)
		action = cdb[1] & 0x1f;
	command = find_command(scsi_commands, action << 8 | cdb[0]);
	if (command)
		return print_command(command, in->bytes, true, out);
	tc_buf_puts(out, has_action ? "UNKNOWN" : "-");
	return true;
}

static bool decode_nvme(const struct command *commands, const char *otherwise,
			const struct tc_decoding *in, struct tc_buf *out)
{
	const struct command *command = find_command(commands, (uint8_t)in->numbers[0]);

	if (command)
		return print_command(command, in->bytes, false, out);
	if (in->bytes.size < NVME_COMMAND_BYTES)
		return false;
	for (size_t i = 0; i < NVME_COMMAND_BYTES; i++)
		tc_buf_printf(out, "%s%02x", i ? " " : otherwise,
			      ((const uint8_t *)in->bytes.data)[i]);
	return true;
}

bool tc_decode_nvme_admin(const struct tc_decoding *in, struct tc_buf *out)
{
	return decode_nvme(nvme_admin_commands, "cdw10=", in, out);
}

bool tc_decode_nvme_io(const struct tc_decoding *in, struct tc_buf *out)
{
	return decode_nvme(nvme_io_commands, "cdw10=", in, out);
}

bool tc_decode_nvme_fabrics(const struct tc_decoding *in, struct tc_buf *out)
{
	return decode_nvme(nvme_fabrics_commands, "specific=", in, out);
}

/* The numbers are the command, its feature and the high byte of its count. */
bool tc_decode_ata_subcommand(const struct tc_decoding *in, struct tc_buf *out)
{
	static const struct {
		uint8_t command, subcommand;
		const char *name;
	} names[] = {
		{ 0x4a, 0, "REPORT_ZONES" },	    { 0x63, 0, "ABORT_QUEUE" },
		{ 0x63, 5, "SET_FEATURES" },	    { 0x63, 6, "ZERO_EXT" },
		{ 0x63, 7, "ZAC_MGMT_OUT" },	    { 0x64, 0, "DATASET_MANAGEMENT" },
		{ 0x64, 2, "WRITE_LOG_DMA_EXT" },   { 0x65, 1, "READ_LOG_DMA_EXT" },
		{ 0x65, 2, "ZAC_MGMT_IN" },	    { 0x9f, 1, "CLOSE_ZONE" },
		{ 0x9f, 2, "FINISH_ZONE" },	    { 0x9f, 3, "OPEN_ZONE" },
		{ 0x9f, 4, "RESET_WRITE_POINTER" },
	};
	uint8_t command = in->numbers[0];
	bool is_queued = command == 0x64 || command == 0x65;
	uint8_t subcommand = is_queued ? in->numbers[2] & 0x5f : in->numbers[1];

	for (size_t i = 0; i < TC_ARRAY_SIZE(names); i++) {
		if (names[i].command == command && names[i].subcommand == subcommand)
			tc_buf_printf(out, " %s", names[i].name);
	}
	return true;
}
