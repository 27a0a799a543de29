/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/operand.h"

#include <elf.h>
#include <inttypes.h>

#define ARM64_SP 31

/* In DWARF's order: the kernel's name, then the assembler's. */
static const char *const x86_registers[][5] = {
	{ "ax", "rax", "eax", "ax", "al" },	  { "dx", "rdx", "edx", "dx", "dl" },
	{ "cx", "rcx", "ecx", "cx", "cl" },	  { "bx", "rbx", "ebx", "bx", "bl" },
	{ "si", "rsi", "esi", "si", "sil" },	  { "di", "rdi", "edi", "di", "dil" },
	{ "bp", "rbp", "ebp", "bp", "bpl" },	  { "sp", "rsp", "esp", "sp", "spl" },
	{ "r8", "r8", "r8d", "r8w", "r8b" },	  { "r9", "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10", "r10d", "r10w", "r10b" }, { "r11", "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12", "r12d", "r12w", "r12b" }, { "r13", "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14", "r14d", "r14w", "r14b" }, { "r15", "r15", "r15d", "r15w", "r15b" },
};
static const uint8_t x86_arguments[] = { 5, 4, 1, 2, 8, 9 };

unsigned int tc_host_machine(void)
{
#if defined(__x86_64__)
	return EM_X86_64;
#elif defined(__aarch64__)
	return EM_AARCH64;
#else
	return EM_NONE;
#endif
}

unsigned int tc_argument_registers(unsigned int machine)
{
	return machine == EM_X86_64 ? sizeof(x86_arguments) : machine == EM_AARCH64 ? 8 : 0;
}

static unsigned int argument_register(unsigned int machine, unsigned int index)
{
	return machine == EM_X86_64 ? x86_arguments[index] : index;
}

bool tc_is_argument_register(unsigned int machine, uint64_t dwarf_number)
{
	for (unsigned int i = 0; i < tc_argument_registers(machine); i++) {
		if (argument_register(machine, i) == dwarf_number)
			return true;
	}
	return false;
}

bool tc_operand_register(unsigned int machine, uint64_t dwarf_number, struct tc_operand *out)
{
	*out = (struct tc_operand){ 0 };
	if (machine == EM_X86_64 && dwarf_number < TC_ARRAY_SIZE(x86_registers))
		snprintf(out->base, sizeof(out->base), "%%%s", x86_registers[dwarf_number][0]);
	else if (machine == EM_AARCH64 && dwarf_number < ARM64_SP)
		snprintf(out->base, sizeof(out->base), "%%x%u", (unsigned int)dwarf_number);
	else if (machine == EM_AARCH64 && dwarf_number == ARM64_SP)
		*out = (struct tc_operand){ .base = "%sp" };
	return *out->base;
}

bool tc_operand_argument(unsigned int machine, unsigned int index, struct tc_operand *out)
{
	unsigned int registers = tc_argument_registers(machine);

	if (index < registers)
		return tc_operand_register(machine, argument_register(machine, index), out);
	/* On x86 the return address comes first. */
	*out = (struct tc_operand){ TC_IN_MEMORY, "%sp",
				    .offset = 8 * ((int64_t)index - registers +
						   (machine == EM_X86_64)) };
	return registers;
}

bool tc_operand_named_register(unsigned int machine, const char *name, struct tc_operand *out)
{
	size_t digits = *name ? strspn(name + 1, "0123456789") : 0;

	if (machine == EM_AARCH64) {
		if (tc_streq(name, "sp"))
			return tc_operand_register(machine, ARM64_SP, out);
		if (tc_streq(name, "xzr") || tc_streq(name, "wzr")) {
			tc_operand_constant(0, out);
			return true;
		}
		return (*name == 'x' || *name == 'w') && digits && !name[1 + digits] &&
		       tc_operand_register(machine, strtoull(name + 1, NULL, 10), out);
	}
	for (size_t i = 0; i < TC_ARRAY_SIZE(x86_registers); i++) {
		for (size_t j = 1; j < TC_ARRAY_SIZE(x86_registers[i]); j++) {
			if (tc_streq(name, x86_registers[i][j]))
				return tc_operand_register(machine, i, out);
		}
	}
	return false;
}

void tc_operand_constant(int64_t value, struct tc_operand *out)
{
	*out = (struct tc_operand){ 0 };
	snprintf(out->base, sizeof(out->base), "\\%" PRId64, value);
}

static void spell_fetch(const struct tc_operand *operand, struct tc_buf *out)
{
	if (operand->kind == TC_IN_REGISTER)
		tc_buf_puts(out, operand->base);
	else if (operand->kind == TC_IN_MEMORY)
		tc_buf_printf(out, "%+" PRId64 "(%s)", operand->offset, operand->base);
	else
		tc_buf_printf(out, "@+%" PRId64, operand->offset);
}

bool tc_operand_follow(struct tc_operand *operand, int64_t offset)
{
	TC_AUTO_BUF fetch = { 0 };

	spell_fetch(operand, &fetch);
	if (fetch.failed || fetch.len >= sizeof(operand->base))
		return false;
	*operand = (struct tc_operand){ TC_IN_MEMORY, .offset = offset };
	memcpy(operand->base, tc_buf_str(&fetch), fetch.len);
	return true;
}

const char *tc_integer_type(uint64_t size, bool is_signed)
{
	static const char *const names[][2] = {
		[1] = { "u8", "s8" },
		[2] = { "u16", "s16" },
		[4] = { "u32", "s32" },
		[8] = { "u64", "s64" },
	};

	return size < TC_ARRAY_SIZE(names) ? names[size][is_signed] : NULL;
}

void tc_operand_spell(const struct tc_operand *operand, struct tc_buf *out)
{
	/* The kernel reads a string from the place that a fetch names. */
	bool points = operand->type && !operand->is_array &&
		      (tc_streq(operand->type, "string") || tc_streq(operand->type, "ustring"));

	tc_buf_puts(out, points ? "+0(" : "");
	spell_fetch(operand, out);
	tc_buf_puts(out, points ? ")" : "");
	if (operand->type)
		tc_buf_printf(out, ":%s", operand->type);
}
