/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a value is when a probe fires, and how the kernel is told to fetch it. */
#pragma once

#include "base/buf.h"

#define TC_OPERAND_SIZE 64 /* the kernel takes no longer fetch */

/* Zeroed has no place and no type. */
struct tc_operand {
	enum {
		TC_IN_REGISTER,
		TC_IN_MEMORY,
		TC_IN_IMAGE
	} kind; /* a constant counts as the first */
	char base[TC_OPERAND_SIZE]; /* the fetch of the value, or in memory of an address */
	int64_t offset; /* from that address, or from where the file's start would be mapped */
	const char *type; /* the kernel's name for it, or NULL for a bare word */
	bool is_array; /* a string lies here, and not where the value points */
};

/* `machine` is ELF's number, such as EM_X86_64. The others return false for an unknown one. */
unsigned int tc_host_machine(void);
/* How many integer arguments a call passes in registers. */
unsigned int tc_argument_registers(unsigned int machine);
bool tc_is_argument_register(unsigned int machine, uint64_t dwarf_number);

/* The integer or pointer argument `index`, from 0, at a function's first instruction. */
bool tc_operand_argument(unsigned int machine, unsigned int index, struct tc_operand *out);
bool tc_operand_register(unsigned int machine, uint64_t dwarf_number, struct tc_operand *out);
/* By the assembler's name of a register, or of its lower part: "r8d", "w3". */
bool tc_operand_named_register(unsigned int machine, const char *name, struct tc_operand *out);
void tc_operand_constant(int64_t value, struct tc_operand *out);
/* Moves on to what lies `offset` bytes after where the value points. False if that is too deep. */
bool tc_operand_follow(struct tc_operand *operand, int64_t offset);
/* "s32", "u8"...; NULL for another size. */
const char *tc_integer_type(uint64_t size, bool is_signed);

/* Appends FETCH[:TYPE]. */
void tc_operand_spell(const struct tc_operand *operand, struct tc_buf *out);
