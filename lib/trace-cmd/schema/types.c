/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "schema/types.h"

#define LONG 0xff

/* Typedefs that are the same on every architecture. Leading underscores are left out. */
static const struct {
	const char *names; /* each between two spaces */
	struct tc_int_type type;
} typedefs[] = {
	{ " u8 uint8_t u_int8_t u_char unchar bool Bool blk_status_t ", { 1, false } },
	{ " s8 int8_t ", { 1, true } },
	{ " u16 uint16_t u_int16_t u_short ushort le16 be16 sum16 umode_t sa_family_t ",
	  { 2, false } },
	{ " s16 int16_t ", { 2, true } },
	{ " u32 uint32_t u_int32_t u_int uint le32 be32 wsum gfp_t dev_t fmode_t uid_t gid_t"
	  " vm_fault_t blk_opf_t req_flags_t isolate_mode_t slab_flags_t poll_t tid_t ext4_lblk_t"
	  " ext4_group_t xfs_agnumber_t xfs_agblock_t xfs_extlen_t xfs_agino_t nid_t block_t ",
	  { 4, false } },
	{ " s32 int32_t pid_t clockid_t kernel_rwf_t rwf_t key_serial_t ", { 4, true } },
	{ " u64 uint64_t u_int64_t le64 be64 sector_t blkcnt_t ext4_fsblk_t xfs_ino_t gpa_t gfn_t ",
	  { 8, false } },
	{ " s64 int64_t loff_t ktime_t time64_t xfs_off_t xfs_lsn_t xfs_daddr_t ", { 8, true } },
	{ " ulong u_long size_t uintptr_t pgoff_t ino_t vm_flags_t cpumask_t ", { LONG, false } },
	{ " ssize_t intptr_t ptrdiff_t off_t ", { LONG, true } },
};

static struct tc_int_type find_typedef(struct tc_scan word)
{
	while (word.at < word.end && *word.at == '_')
		word.at++;
	for (size_t i = 0; i < TC_ARRAY_SIZE(typedefs); i++) {
		if (tc_scan_is_in(word, typedefs[i].names))
			return typedefs[i].type;
	}
	return (struct tc_int_type){ 0 };
}

struct tc_int_type tc_int_type_parse(struct tc_scan text, unsigned int long_size)
{
	struct tc_int_type type = { 0, true };
	bool has_sign = false;

	if (memchr(text.at, '*', tc_scan_left(text)))
		return (struct tc_int_type){ long_size, false };
	for (struct tc_scan word = tc_scan_word(&text); word.at < word.end;
	     word = tc_scan_word(&text)) {
		if (tc_scan_is(word, "const") || tc_scan_is(word, "volatile"))
			continue;
		if (tc_scan_is(word, "enum"))
			return (struct tc_int_type){ 4, false };
		if (tc_scan_is(word, "unsigned") || tc_scan_is(word, "signed")) {
			type.is_signed = *word.at == 's';
			has_sign = true;
		} else if (tc_scan_is(word, "long")) {
			type.size = type.size == LONG ? 8 : LONG;
		} else if (tc_scan_is(word, "short")) {
			type.size = 2;
		} else if (tc_scan_is(word, "char")) {
			type.size = 1;
		} else if (tc_scan_is(word, "int")) {
			type.size = type.size ? type.size : 4;
		} else {
			type = find_typedef(word);
			has_sign = false;
			break;
		}
	}
	if (type.size == LONG)
		type.size = long_size;
	if (!type.size && has_sign)
		type.size = 4;
	return type;
}
