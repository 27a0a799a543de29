/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <inttypes.h>

#include "dat/meta.h"
#include "schema/syscalls.h"
#include "support/check.h"
#include "support/random.h"

#define HEAD(name, id)                                                                             \
	"name: " name "\nID: " #id "\nformat:\n"                                                   \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"

static struct tc_meta *meta;
static struct tc_schema *schema;

static void begin(void)
{
	assert_ok(tc_meta_new(&(struct tc_layout){ .long_size = 8, .page_size = 4096 }, 1, &meta));
}

static void end(void)
{
	tc_schema_free(schema);
	tc_meta_free(meta);
}

TestSuite(schema, .init = begin, .fini = end);

static void add_format(const char *system, const char *text)
{
	assert_ok(tc_meta_add_format(meta, system, text, strlen(text)));
}

static void set_part(enum tc_part part, const char *text)
{
	assert_ok(tc_meta_set_part(meta, part, text, strlen(text)));
}

static void open_schema(void)
{
	assert_ok(tc_meta_schema(meta, NULL, &schema));
}

/* "name+0x4/0x10 [module]", or "". */
static const char *symbol_at(struct tc_schema *in, uint64_t address)
{
	static char text[200];
	struct tc_symbol s;

	if (!tc_schema_symbol(in, address, &s))
		return "";
	snprintf(text, sizeof(text), "%.*s+%#" PRIx64 "/%#" PRIx64 " [%.*s]", (int)s.name_length,
		 s.name, address - s.address, s.size, (int)s.module_length,
		 s.module ? s.module : "");
	return text;
}

Test(schema, fields_are_classified)
{
	static const struct {
		const char *name, *type;
		uint32_t element_size, flags;
	} wanted[] = {
		{ "comm", "char[TASK_COMM_LEN]", 1, TC_FIELD_ARRAY | TC_FIELD_STRING },
		{ "ids", "short[sizeof(x[0])]", 2, TC_FIELD_ARRAY | TC_FIELD_SIGNED },
		{ "p", "const char *", 8, TC_FIELD_POINTER },
		{ "longs", "__data_loc unsigned long[]", 8, TC_FIELD_ARRAY | TC_FIELD_DYNAMIC },
		{ "s", "__rel_loc char[]", 1,
		  TC_FIELD_ARRAY | TC_FIELD_DYNAMIC | TC_FIELD_RELATIVE | TC_FIELD_STRING },
		{ "old", "int", 4, TC_FIELD_SIGNED },
		{ "buf", "u32", 4, TC_FIELD_ARRAY },
	};
	const struct tc_event *event;

	add_format(
		"test",
		HEAD("e",
		     7) "\tfield:char comm[TASK_COMM_LEN];\toffset:8;\tsize:16;\tsigned:0;\n"
			"\tfield:short ids[sizeof(x[0])];\toffset:24;\tsize:8;\tsigned:1;\n"
			"\tfield:const char * p;\toffset:32;\tsize:8;\tsigned:0;\n"
			"\tfield:__data_loc unsigned long[] longs;\toffset:40;\tsize:4;\tsigned:0;\n"
			"\tfield:__rel_loc char[] s;\toffset:44;\tsize:4;\tsigned:0;\n"
			"\tfield:int old;\toffset:48;\tsize:4;\n"
			"\tfield:u32 buf;\toffset:52;\tsize:0;\tsigned:0;\n\nprint fmt: \"x\"\n");
	open_schema();
	event = tc_schema_event(schema, 7);
	cr_assert(event && event == tc_schema_find(schema, NULL, "e"));
	cr_assert(event->nr_common == 1 && event->min_size == 52 && event->print_fmt.size == 3);
	for (size_t i = 0; i < TC_ARRAY_SIZE(wanted); i++) {
		const struct tc_field *field = tc_event_field(event, wanted[i].name);

		cr_assert_eq(field, &event->fields[i + 1]);
		cr_assert_str_eq(field->type, wanted[i].type);
		cr_assert_eq(field->element_size, wanted[i].element_size, "%s", field->name);
		cr_assert_eq(field->flags, wanted[i].flags, "%s", field->name);
	}
}

Test(schema, dynamic_data_is_cut_to_the_record)
{
	const uint8_t record[] = { 7, 0, 0, 0, 2, 0, 5, 0, 0, 0, 'a', 'b', 'c', 0, 'e' };
	const struct tc_event *event;
	const struct tc_field *field;

	add_format("test",
		   HEAD("e", 7) "\tfield:__rel_loc char[] s;\toffset:4;\tsize:4;\tsigned:0;\n");
	open_schema();
	event = tc_schema_event(schema, 7);
	field = tc_event_field(event, "s");
	cr_assert_eq(tc_field_bytes(field, record, sizeof(record)).data, record + 10);
	cr_assert_eq(tc_field_bytes(field, record, sizeof(record)).size, 5);
	cr_assert_eq(tc_field_string(field, record, sizeof(record)).size, 3);
	cr_assert(tc_event_record_is_whole(event, record, sizeof(record)));
	for (uint32_t size = 0; size < sizeof(record); size++) {
		cr_assert_eq(tc_field_bytes(field, record, size).size, size > 10 ? size - 10 : 0);
		cr_assert_not(tc_event_record_is_whole(event, record, size));
	}
}

Test(schema, a_broken_format_spoils_only_itself)
{
	add_format("test", HEAD("far", 1) "\tfield:int a;\toffset:99999999999;\tsize:4;\n");
	add_format("test", "nonsense");
	add_format("test", HEAD("sound", 2));
	add_format("test", HEAD("again", 2));
	open_schema();
	cr_assert_null(tc_schema_event(schema, 1));
	assert_fails(tc_schema_event_error(schema, 0), TC_ECORRUPT, "field 2: it lies beyond");
	assert_fails(tc_schema_event_error(schema, 1), TC_ECORRUPT, "lacks its name");
	cr_assert_str_eq(tc_schema_event(schema, 2)->name, "sound");
	cr_assert_null(tc_schema_event(schema, 1 << 20));
}

Test(schema, the_block_tracer_gets_a_format)
{
	add_format("ftrace", HEAD("user_stack", 12));
	open_schema();
	cr_assert_str_eq(tc_schema_event(schema, 13)->name, "blktrace");
	cr_assert_eq(tc_event_field(tc_schema_event(schema, 13), "pdu_len")->offset, 46);
}

Test(schema, symbols_are_found)
{
	set_part(TC_PART_KALLSYMS, "0000000000001000 A absolute\n"
				   "ffffffff81000000 T first\n"
				   "ffffffff81000000 t alias\n"
				   "FFFFFFFF81000040 t upper\n"
				   "ffffffff81000050 t $x\n"
				   "ffffffff8100006g t broken\n"
				   "ffffffffc0002000 t late\t[b]\n"
				   "ffffffffc0001000 t early\t[a]\n"
				   "c0008000 T narrow");
	open_schema();
	cr_assert_eq(tc_schema_nr_symbols(schema), 6);
	cr_assert_str_eq(symbol_at(schema, 0xffffffff81000004), "first+0x4/0x40 []");
	cr_assert_str_eq(symbol_at(schema, 0xffffffff81000070), "upper+0x30/0x3f000fc0 []");
	cr_assert_str_eq(symbol_at(schema, 0xffffffffc0001fff), "early+0xfff/0x1000 [a]");
	cr_assert_str_eq(symbol_at(schema, 0xffffffffc0002010), "late+0x10/0 [b]");
	cr_assert_str_eq(symbol_at(schema, UINT64_MAX), "");
	cr_assert_str_eq(symbol_at(schema, 0x7fff00000000), "");
	cr_assert_str_eq(symbol_at(schema, 0x1000), "");
	cr_assert_eq(tc_schema_symbol_address(schema, "narrow"), 0xc0008000);
	cr_assert_eq(tc_schema_symbol_address(schema, "firs"), 0);
}

Test(schema, symbols_in_any_order_are_sorted)
{
	struct random random = { 1 };
	TC_AUTO_BUF text = { 0 };
	uint64_t last = 0;

	for (uint64_t i = 0; i < 5000; i++) {
		uint64_t address = i < 1000 ? (i + 1) << 50 : random_next(&random) >> i % 40 | 1;

		tc_buf_printf(&text, "%016" PRIx64 " t %" PRIx64 "\n", address, address);
	}
	set_part(TC_PART_KALLSYMS, tc_buf_str(&text));
	open_schema();
	cr_assert_eq(tc_schema_nr_symbols(schema), 5000);
	for (size_t i = 0; i < 5000; i++) {
		struct tc_symbol symbol;

		tc_schema_symbol_at(schema, i, &symbol);
		cr_assert(symbol.address >= last &&
			  strtoull(symbol.name, NULL, 16) == symbol.address);
		last = symbol.address;
	}
}

Test(schema, texts_are_found)
{
	set_part(TC_PART_PRINTK,
		 "0x20 : \"a\\t\\\"b\\\"\\n\"\nrubbish\n0x10 : \"\"\n0x20 : \"later\"");
	set_part(TC_PART_CMDLINES, "12 two words\n7  lead\n\n99999999999 big\n3\n");
	open_schema();
	cr_assert_str_eq(tc_schema_printk(schema, 0x20), "a\t\"b\"\n");
	cr_assert_str_eq(tc_schema_printk(schema, 0x10), "");
	cr_assert_null(tc_schema_printk(schema, 0x11));
	cr_assert_str_eq(tc_schema_task(schema, 12), "two words");
	cr_assert_str_eq(tc_schema_task(schema, 7), " lead");
	cr_assert_null(tc_schema_task(schema, 3));
}

static struct tc_schema *relocate(const char *info)
{
	struct tc_schema *moved;

	assert_ok(tc_schema_relocate(schema, (struct tc_blob){ info, strlen(info) }, &moved));
	return moved;
}

Test(schema, an_earlier_boot_is_relocated)
{
	struct tc_schema *moved;

	set_part(TC_PART_KALLSYMS, "ffffffff81000000 T _text\nffffffff81000100 T f\n"
				   "ffffffffc0500000 t g\t[m]\nffffffffc0500100 t h\t[m]\n");
	set_part(TC_PART_MODULES, "other 4096 0 - Live 0xffffffffc0100000\n"
				  "m 8192 1 other, Live 0xffffffffc0500000 (E)\n");
	set_part(TC_PART_PRINTK, "0xffffffff82000000 : \"text\"\n");
	open_schema();
	cr_assert_eq(relocate("# Current\n"), schema);

	moved = relocate(
		"ffffffff9a000000\t[kernel]\nffffffffc0200000\tm\nffffffffc0300000\tgone\n");
	cr_assert_str_eq(symbol_at(moved, 0xffffffff9a000004), "_text+0x4/0x100 []");
	cr_assert_str_eq(symbol_at(moved, 0xffffffffc0200008), "g+0x8/0x100 [m]");
	cr_assert_str_eq(tc_schema_printk(moved, 0xffffffff9b000000), "text");

	moved = relocate("text delta:\t-256\ndata delta:\t16\n");
	cr_assert_str_eq(symbol_at(moved, 0xffffffff81000101), "_text+0x1/0x100 []");
	cr_assert_str_eq(tc_schema_printk(moved, 0xffffffff81fffff0), "text");
	cr_assert_str_eq(tc_schema_printk(schema, 0xffffffff82000000), "text");
}

Test(schema, the_architecture_is_named_or_inferred)
{
	set_part(TC_PART_KALLSYMS, "ffffffc000080000 t el0_svc\n");
	open_schema();
	cr_assert_eq(tc_schema_arch(schema, NULL), TC_ARCH_ARM64);
	cr_assert_eq(tc_schema_arch(schema, "Linux box 6.8.0 ppc64le"), TC_ARCH_PPC64);
	cr_assert_eq(tc_schema_arch(schema, "Linux box 6.8.0 i686"), TC_ARCH_X86_64);
	for (enum tc_arch arch = TC_ARCH_X86; arch <= TC_ARCH_RISCV64; arch++)
		cr_assert_eq(tc_arch_parse(tc_arch_name(arch)), arch);
}

Test(schema, calls_and_errors_have_names)
{
	cr_assert_str_eq(tc_errno_name(2), "ENOENT");
	cr_assert_str_eq(tc_errno_name(516), "ERESTART_RESTARTBLOCK");
	cr_assert_str_eq(tc_errno_name(524), "ENOTSUPP");
	cr_assert(!tc_errno_name(0) && !tc_errno_name(400) && !tc_errno_name(INT64_MAX));
	if (!TC_HAVE_AUDIT)
		cr_skip_test("this build has no libaudit");
	cr_assert_str_eq(tc_syscall_name(TC_ARCH_X86_64, 257), "openat");
	cr_assert_str_eq(tc_syscall_name(TC_ARCH_ARM64, 56), "openat");
	cr_assert_str_eq(tc_syscall_name(TC_ARCH_X86, 1), "exit");
	cr_assert(!tc_syscall_name(TC_ARCH_UNKNOWN, 1) && !tc_syscall_name(TC_ARCH_X86, -1));
}
