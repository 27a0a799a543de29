/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "symbols/location.h"

#include <dwarf.h>

#define FLOAT_REGISTERS 8
#define MAX_RESULT_IN_REGISTERS 16

bool tc_type_of(Dwarf_Die *die, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), out) &&
	       dwarf_peel_type(out, out) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

/* Bytes of other types, such as uint8_t, are seldom text. */
static bool holds_text(Dwarf_Die *type)
{
	Dwarf_Die element;
	const char *name = tc_type_of(type, &element) ? dwarf_diename(&element) : NULL;

	return name && tc_streq(name, "char");
}

const char *tc_fetch_type(Dwarf_Die *type)
{
	Dwarf_Word encoding = number_of(type, DW_AT_encoding);

	switch (dwarf_tag(type)) {
	case DW_TAG_pointer_type:
		return holds_text(type) ? "string" : "x64";
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return "x64";
	case DW_TAG_array_type:
		return holds_text(type) ? "string" : NULL;
	case DW_TAG_enumeration_type: {
		Dwarf_Die base;

		encoding = tc_type_of(type, &base) ? number_of(&base, DW_AT_encoding) :
						     DW_ATE_signed;
		break;
	}
	case DW_TAG_base_type:
		break;
	default:
		return NULL;
	}
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		return NULL;
	return tc_integer_type(number_of(type, DW_AT_byte_size),
			       encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
}

static bool is_float(Dwarf_Die *type)
{
	return number_of(type, DW_AT_encoding) == DW_ATE_float && dwarf_bytesize(type) <= 8;
}

/* The index of the first parameter, or -1: x86 passes the place for a large result before it. */
static int first_index(Dwarf_Die *function, unsigned int machine)
{
	Dwarf_Die type, unit;
	int language = dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL));
	bool is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
		    language == DW_LANG_C11;

	if (language == DW_LANG_Go || language == DW_LANG_Rust ||
	    number_of(function, DW_AT_calling_convention) > DW_CC_normal)
		return -1;
	if (machine != EM_X86_64 || !tc_type_of(function, &type) ||
	    dwarf_tag(&type) == DW_TAG_base_type || tc_fetch_type(&type))
		return 0;
	if (dwarf_bytesize(&type) > MAX_RESULT_IN_REGISTERS)
		return 1;
	/* In C++ a small one goes there too, if copying it runs code. */
	return is_c ? 0 : -1;
}

int tc_argument_index(Dwarf_Die *function, Dwarf_Die *parameter, unsigned int machine)
{
	int index = first_index(function, machine), floats = 0;
	Dwarf_Die child, type;

	for (int end = dwarf_child(function, &child); index >= 0 && !end;
	     end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			break;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (!tc_type_of(&child, &type))
			break;
		if (is_float(&type) && ++floats <= FLOAT_REGISTERS)
			continue;
		if (!tc_fetch_type(&type))
			break;
		if (child.addr == parameter->addr)
			return index;
		index++;
	}
	return -1;
}

static bool in_register(const Dwarf_Op *op, uint64_t *number)
{
	*number = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

static bool after_register(const struct tc_scopes *scopes, const Dwarf_Op *op,
			   struct tc_operand *out)
{
	unsigned int machine = scopes->program->machine;

	if (op->atom == DW_OP_bregx)
		return tc_operand_register(machine, op->number, out) &&
		       tc_operand_follow(out, (int64_t)op->number2);
	return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
	       tc_operand_register(machine, op->atom - DW_OP_breg0, out) &&
	       tc_operand_follow(out, (int64_t)op->number);
}

static bool at_frame_address(const struct tc_scopes *scopes, Dwarf_CFI *table,
			     struct tc_operand *out)
{
	TC_AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;

	return table && !dwarf_cfi_addrframe(table, scopes->address, &frame) &&
	       !dwarf_frame_cfa(frame, &ops, &count) && count == 1 &&
	       after_register(scopes, ops, out);
}

/* What lies at the function's frame base. */
static bool at_frame_base(struct tc_scopes *scopes, struct tc_operand *out)
{
	Dwarf_Attribute attribute;
	Dwarf_CFI *table;
	uint64_t number;
	Dwarf_Op *ops;
	size_t count;
	bool found;

	if (dwarf_getlocation_addr(dwarf_attr(scopes->dies, DW_AT_frame_base, &attribute),
				   scopes->address, &ops, &count, 1) != 1 ||
	    count != 1)
		return false;
	if (in_register(ops, &number))
		return tc_operand_register(scopes->program->machine, number, out) &&
		       tc_operand_follow(out, 0);
	if (ops->atom != DW_OP_call_frame_cfa)
		return after_register(scopes, ops, out);
	table = dwarf_getcfi_elf(scopes->program->elf);
	found = at_frame_address(scopes, table, out) ||
		at_frame_address(scopes, dwarf_getcfi(dwarf_cu_getdwarf(scopes->unit.cu)), out);
	dwarf_cfi_end(table);
	return found;
}

static bool is_value(const struct tc_scopes *scopes, const Dwarf_Op *op, struct tc_operand *out)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		tc_operand_constant(op->atom - DW_OP_lit0, out);
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		tc_operand_constant((int64_t)op->number, out);
	} else {
		if (!after_register(scopes, op, out) || out->offset)
			return false;
		out->kind = TC_IN_REGISTER;
	}
	return true;
}

static bool translate(struct tc_scopes *scopes, Dwarf_Attribute *location, Dwarf_Op *ops,
		      size_t count, struct tc_operand *out)
{
	Dwarf_Addr address = ops->number;
	Dwarf_Attribute indexed;
	uint64_t number;

	if (count != 1)
		return count == 2 && ops[1].atom == DW_OP_stack_value && is_value(scopes, ops, out);
	if (in_register(ops, &number))
		return tc_operand_register(scopes->program->machine, number, out);
	if (ops->atom == DW_OP_fbreg) {
		if (!at_frame_base(scopes, out))
			return false;
		out->offset = (int64_t)(out->offset + ops->number);
		return true;
	}
	if (ops->atom != DW_OP_addr && ops->atom != DW_OP_addrx)
		return after_register(scopes, ops, out);
	if (ops->atom == DW_OP_addrx &&
	    (dwarf_getlocation_attr(location, ops, &indexed) || dwarf_formaddr(&indexed, &address)))
		return false;
	*out = (struct tc_operand){ TC_IN_IMAGE, .offset = (int64_t)(address - scopes->address +
								     scopes->offset) };
	return address;
}

/* One location for a whole function is where the prologue, which is yet to run, will put it. */
static bool awaits_prologue(const struct tc_scopes *scopes, Dwarf_Attribute *location,
			    const Dwarf_Op *op)
{
	unsigned int form = dwarf_whatform(location);
	uint64_t number;

	if (!scopes->at_entry || op->atom == DW_OP_addr || op->atom == DW_OP_addrx ||
	    form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4 ||
	    form == DW_FORM_data8)
		return false;
	return !in_register(op, &number) ||
	       !tc_is_argument_register(scopes->program->machine, number);
}

static struct tc_error *locate_as_passed(struct tc_scopes *scopes, Dwarf_Die *variable,
					 struct tc_operand *out)
{
	unsigned int machine = scopes->program->machine;
	int index = scopes->is_clone ? -1 : tc_argument_index(scopes->dies, variable, machine);

	if (index >= 0 && tc_operand_argument(machine, index, out))
		return NULL;
	return tc_error_hint(tc_error_new(TC_EUNSUPPORTED,
					  "its place at the function's start is not known"),
			     "probe a line of the function instead: FILE:SOURCE:LINE");
}

static bool is_constant(Dwarf_Die *variable, struct tc_operand *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	/* A negative one has a signed form, which this reads too. */
	if (dwarf_formudata(dwarf_attr_integrate(variable, DW_AT_const_value, &attribute), &value))
		return false;
	tc_operand_constant((int64_t)value, out);
	return true;
}

struct tc_error *tc_locate(struct tc_scopes *scopes, Dwarf_Die *variable, struct tc_operand *out)
{
	Dwarf_Attribute location;
	size_t count = 0;
	Dwarf_Op *ops = NULL;
	int found = 0;

	if (!tc_argument_registers(scopes->program->machine))
		return tc_error_new(TC_EUNSUPPORTED,
				    "variables are known only on x86-64 and arm64");
	if (dwarf_attr(variable, DW_AT_location, &location))
		found = dwarf_getlocation_addr(&location, scopes->address, &ops, &count, 1);
	else if (is_constant(variable, out))
		return NULL;
	if (found < 0)
		return tc_error_new(TC_ECORRUPT, "its location: %s", dwarf_errmsg(-1));
	if (!found || !count)
		return tc_error_new(TC_EUNSUPPORTED, "the compiler has kept no value for it here");
	if (awaits_prologue(scopes, &location, ops))
		return locate_as_passed(scopes, variable, out);
	if (!translate(scopes, &location, ops, count, out))
		return tc_error_new(TC_EUNSUPPORTED,
				    "the compiler has left it where a probe cannot fetch it");
	return NULL;
}
