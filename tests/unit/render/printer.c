/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/printer.h"

#include "schema/tep.h"
#include "support/check.h"
#include "support/generator.h"
#include "support/random.h"

#define FIELDS                                                                                     \
	"int a; int n; s8 c; u16 h; u64 big; void *p; char comm[8]; u8 b[28]; u16 w[3]; "          \
	"__data_loc char[] s; __rel_loc u32[] d; __data_loc unsigned long[] mask"
#define BYTES "0x20,1,0xd,0xb8,0,0,0,0,0,1,0,0,0,0,0,0xab,0,0,0,0,0,0,0,0,0,0,0xff,0xff"
#define VALUES                                                                                     \
	"a=5 n=-22 c=-1 h=0xffff big=0x100000002 p=@f+0x10 comm=12345678 b=" BYTES                 \
	" w=1,2,3 s=text d=7,8 mask=0x8000000e"

/* The print format, and its text: or "!" and a part of why there is none. */
struct example {
	const char *print_fmt, *text;
};

static const struct tc_layout layouts[] = {
	{ .long_size = 8, .page_size = 4096 },
	{ .long_size = 4, .page_size = 4096 },
	{ .long_size = 8, .page_size = 4096, .big_endian = true },
	{ .long_size = 4, .page_size = 4096, .big_endian = true },
};

typedef void print_function(struct tc_schema *schema, const struct tc_event *event,
			    struct tc_blob record, struct tc_buf *out);

static void print_ours(struct tc_schema *schema, const struct tc_event *event,
		       struct tc_blob record, struct tc_buf *out)
{
	TC_AUTO(tc_print_context) *context = NULL;
	TC_AUTO(tc_printer) *printer = NULL;
	TC_AUTO(tc_error) *err = tc_printer_compile(schema, event, &printer);
	const char *failure = err ? err->text : NULL;

	assert_ok(tc_print_context_new(schema, &context));
	if (!failure)
		failure = tc_printer_run(printer, context, record.data, record.size, out);
	if (failure)
		tc_buf_printf(out, "!%s", failure);
}

static void print_through_gate(struct tc_schema *schema, const struct tc_event *event,
			       struct tc_blob record, struct tc_buf *out)
{
	struct tep_record wrapped = { .data = (void *)record.data, .size = (int)record.size };
	TC_AUTO(tep_handle) *tep = NULL;
	struct tep_event *parsed;
	struct trace_seq text;

	assert_ok(tc_tep_new(schema, &tep));
	assert_ok(tc_tep_add_event(tep, event, &parsed));
	trace_seq_init(&text);
	tep_print_event(tep, &text, &wrapped, "%s", TEP_PRINT_INFO);
	tc_buf_puts(out, tc_tep_can_print(parsed) ? "" : "!");
	tc_buf_add(out, text.buffer, text.len);
	trace_seq_destroy(&text);
}

static void check_record(struct generator *g, const char *name, const char *values,
			 const struct example *example, print_function *print)
{
	struct tc_blob record = generator_payload(g, 1, "%s %s", name, values);
	TC_AUTO(tc_schema) *schema = NULL;
	TC_AUTO_BUF out = { 0 };
	const char *text;

	assert_ok(tc_meta_schema(generator_meta(g), NULL, &schema));
	print(schema, tc_schema_find(schema, NULL, name), record, &out);
	text = tc_buf_str(&out);
	cr_expect(*example->text == '!' ? *text == '!' && strstr(text, example->text + 1) :
					  tc_streq(text, example->text),
		  "%.200s gives '%s', not '%s'", example->print_fmt, text, example->text);
}

static void check_one(const struct tc_layout *layout, const struct example *example,
		      print_function *print)
{
	TC_AUTO(generator) *g = generator_new(layout);
	TC_AUTO_BUF quoted = { 0 };

	for (const char *c = example->print_fmt; *c; c++)
		tc_buf_printf(&quoted, "\\x%02x", (uint8_t)*c);
	generator_run(g, "symbol 0x1000 f\nsymbol 0x1010 g\nsymbol 0x2000 end\nprintk 0x99 known");
	generator_run(g, "event test/e \"" FIELDS "\" \"%s\"", tc_buf_str(&quoted));
	check_record(g, "e", VALUES, example, print);
}

#define CHECK(print, ...)                                                                          \
	do {                                                                                       \
		static const struct example examples[] = { __VA_ARGS__ };                          \
		for (size_t i = 0; i < TC_ARRAY_SIZE(examples) * TC_ARRAY_SIZE(layouts); i++)      \
			check_one(&layouts[i % 4], &examples[i / 4], print);                       \
	} while (0)

/* The arguments are C, which the preprocessor turns into the text of a print format. */
#define GIVES(text, ...)                                                                           \
	{                                                                                          \
#__VA_ARGS__, text                                                                 \
	}

Test(printer, numbers_are_the_kernels)
{
	CHECK(print_ours, GIVES("-22 4294967274 ffffffea", "%d %u %x", REC->n, REC->n, REC->n),
	      GIVES("-1 4294967295 ff -1", "%d %u %hhx %lld", REC->c, REC->c, REC->c, REC->c),
	      GIVES("65535 -1 2 4294967298", "%d %hd %d %Lu", REC->h, REC->h, REC->big, REC->big),
	      GIVES("005|-022|00000005|    5|5    |", "%03d|%04d|%08x|%5i|%-5u|", REC->a, REC->n,
		    REC->a, REC->a, REC->a),
	      GIVES("0x0 0 05 0XFFFF 0x0005", "%#x %#o %#o %#X %#06x", 0, 0, REC->a, REC->h,
		    REC->a),
	      GIVES("+5| 5|0|  005|00005", "%+d|% d|%.0d|%5.3d|%05.3d", 5, 5, 0, 5, 5),
	      GIVES("    5|5  |te|100%", "%*d|%*d|%.*s|100%%", REC->a, 5, -3, 5, 2, __get_str(s)),
	      GIVES("-9223372036854775808", "%lld", 1LL << 63),
	      GIVES("A|  B||", "%c|%3c|%c|", 'A', 'A' + 1, 0));
}

Test(printer, a_long_is_the_traced_kernels)
{
	const char *print_fmt = "\"%lx %d %d\", -1L, (int)sizeof(void *), -1L < 1U";

	check_one(&layouts[0], &(struct example){ print_fmt, "ffffffffffffffff 8 1" }, print_ours);
	check_one(&layouts[1], &(struct example){ print_fmt, "ffffffff 4 0" }, print_ours);
}

Test(printer, strings_and_arrays)
{
	CHECK(print_ours, GIVES("12345678 text", "%s %s", REC->comm, __get_str(s)),
	      GIVES("  text|te    |", "%6s|%-6.2s|", __get_str(s), (char *)__get_dynamic_array(s)),
	      GIVES("345678 78 t", "%s %s %c", REC->comm + 2, &REC->comm[6], *__get_str(s)),
	      GIVES("known 1234 (null)", "%s %s %s", (char *)0x99, 0x1234, REC->a ? NULL : "x"),
	      GIVES("3 2 8 8 4", "%d %d %d %d %d", REC->w[2], (REC)->w[REC->a - 4],
		    ((u32 *)__get_rel_dynamic_array(d))[1], __get_rel_dynamic_array_len(d),
		    strlen(__get_str(s))),
	      GIVES("8193 288 feff", "%d %d %x", __be16_to_cpup(REC->b), __le16_to_cpup(REC->b),
		    __fswab16(REC->h - 1)),
	      GIVES("b yes", "%s %s", ({
			    static const char *names[] = { "a", "b" };
			    names[REC->a & 1];
		    }),
		    str_yes_no(REC->a)),
	      GIVES("5", "%lld", (((ktime_t){ .tv64 = REC->a }).tv64)),
	      { "\"\"%s\" %d\", __get_str(s), REC->a", "\"text\" 5" },
	      { "\"a\" \"\\tb\\101\\x42\"", "a\tbAB" });
}

Test(printer, helpers_are_the_kernels)
{
	CHECK(print_ours,
	      GIVES("AC", "%s", __print_flags(REC->a, "|", { 5, "AC" }, { 1, "A" }, { 4, "C" })),
	      GIVES("A|0x4", "%s",
		    __print_flags(REC->a, "|", { 1, "A" }, { 6, "BC" }, { NEW, "N" })),
	      GIVES("", "%s", __print_flags(0, "|", { 0, "none" })),
	      GIVES("AC", "%s", __print_flags(REC->a, ((void *)0), { 1, "A" }, { 4, "C" })),
	      GIVES("X 0x2", "%s %s", __print_flags_u64(REC->big & ~2ULL, "", { 1ULL << 32, "X" }),
		    __print_symbolic_u64(2, { 1ULL << 32 | 2, "no" })),
	      GIVES("EINVAL 0x5", "%s %s", __print_symbolic(REC->n, { -22, "EINVAL" }),
		    __print_symbolic(REC->a, { -1, ((void *)0) }, { 5, "past the end" })),
	      GIVES("TIMER", "%s", __print_symbolic(1, { TIMER_SOFTIRQ, "TIMER" })),
	      GIVES("20 01 0d|20010d|", "%s|%s|%s", __print_hex(REC->b, 3),
		    __print_hex_str(REC->b, 3), __print_hex(REC->b, REC->n)),
	      GIVES("{0x1,0x2} {0x7,0x8}", "%s %s", __print_array(REC->w, 2, sizeof(u16)),
		    __print_dynamic_array(d, 4)),
	      GIVES("4.294967298", "%llu.%09u", __print_ns_to_secs(REC->big),
		    __print_ns_without_secs(REC->big)),
	      GIVES("\n>31 32 33                                         123\n", "%s",
		    __print_hex_dump(">", DUMP_PREFIX_NONE, 16, 1, REC->comm, 3, true)),
	      GIVES("\n00000000: 0001 0002\n", "%s", __print_hex_dump("", 2, 16, 2, REC->w, 4, 0)));
	check_one(&layouts[2],
		  &(struct example)GIVES("00000000,8000000e", "%s", __get_cpumask(mask)),
		  print_ours);
	check_one(&layouts[1], &(struct example)GIVES("8000000e", "%s", __get_bitmask(mask)),
		  print_ours);
}

Test(printer, pointers)
{
	CHECK(print_ours, GIVES("0x1010 (nil) 0x5", "%p %p %ps", REC->p, NULL, REC->a),
	      GIVES("g g+0x0 f+0x10 g  |", "%ps %pS %pB %-3pf|", REC->p, REC->p, REC->p, REC->p),
	      GIVES("-EINVAL -4000 0x5", "%pe %pe %pe", (void *)REC->n, -4000L, REC->a),
	      GIVES("0x1005", "%p", (struct page *)f + REC->a),
	      GIVES("20:01:0d:b8:00:00 20-01-0d-b8-00-00 0000b80d0120", "%pM %pMF %pmR", REC->b,
		    REC->b, REC->b),
	      GIVES("32.1.13.184 184.013.001.032", "%pI4 %pi4l", REC->b, REC->b),
	      GIVES("2001:0db8:0000:0000:0001:0000:0000:00ab", "%pI6", REC->b),
	      GIVES("2001:db8::1:0:0:ab ab00::", "%pI6c %.6pI6c", REC->b,
		    (u8 *)"\xab\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
	      GIVES("::ffff:1.2.3.4", "%pI6c", "\0\0\0\0\0\0\0\0\0\0\xff\xff\1\2\3\4"),
	      GIVES("20010db8-0000-0000-0001-0000000000ab", "%pUb", REC->b),
	      GIVES("B80D0120-0000-0000-0001-0000000000AB", "%pUL", REC->b),
	      GIVES("20 01|20:01|2001|20", "%2ph|%*phC|%2phN|%ph", REC->b, 2, REC->b, REC->b,
		    REC->b),
	      GIVES("0e 1-3,31", "%8pb %*pbl", __get_dynamic_array(mask), 32,
		    __get_dynamic_array(mask)),
	      GIVES("a\\n\\001 \\x0a", "%3pE %pEhp", "a\n\1", "\n"),
	      GIVES("0x0000000100000002 2106-02-07T06:28:18", "%pad %ptT", &REC->big, &REC->big),
	      GIVES("(einval)", "%pISpc", REC->b));
	check_one(&layouts[0],
		  &(struct example)GIVES(
			  "1.2.3.4:80 [::1]:81/5%2 YUYV little-endian (0x56595559)",
			  "%pISpc %pISpfsc %p4cc", "\2\0\0\x50\1\2\3\4",
			  "\xa\0\0\x51\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\2\0\0\0", "YUYV"),
		  print_ours);
}

Test(printer, the_kernels_macros)
{
	CHECK(print_ours,
	      GIVES("-22", "%d",
		    __builtin_choose_expr(
			    (sizeof(int) ==
			     sizeof(*(8 ? ((void *)((long)(REC->a) * 0l)) : (int *)8))),
			    0, ({
				    __auto_type x = (REC->a);
				    typeof(REC->n) y = (REC->n);
				    (void)(&x == &y);
				    _Static_assert(1, "no");
				    do {
					    __attribute__((__noreturn__)) extern void
					    __compiletime_assert_1(void);
					    if (!(x > 9))
						    __compiletime_assert_1();
				    } while (0);
				    x < y ? x : y;
			    }))),
	      GIVES("5 4 5", "%d %d %d", (xfs_t)REC->a, (REC->a) - 1, 0 ? unknown(REC->a) : REC->a),
	      GIVES("7", "%d", __builtin_constant_p(REC->a) ? 1 : __builtin_expect(7, 0)));
}

Test(printer, what_cannot_be_printed_says_why)
{
	CHECK(print_ours, GIVES("!the kernel's function decode", "%s", decode(REC->a)),
	      GIVES("!the kernel's value of jiffies", "%lu", jiffies - REC->a),
	      GIVES("!the kernel's own code for %pd", "%pd", REC->p),
	      GIVES("!not in the record", "%pI4", REC->p), GIVES("!member x", "%d", REC->p->x),
	      GIVES("!an address within", "%d", REC->comm),
	      GIVES("!has no field 'nope'", "%d", REC->nope),
	      GIVES("!more conversions than arguments", "%d %d", 1),
	      GIVES("!unknown conversion \"%n\"", "%n", 1),
	      GIVES("!'for' is not supported", "%d", ({
			    for (;;)
				    ;
			    1;
		    })),
	      GIVES("!divides by zero", "so far %d", 1 / (REC->a - 5)),
	      GIVES("!beyond the end", "%d", REC->w[REC->a]),
	      GIVES("!beyond the end", "%s", __print_hex(REC->b, REC->h)),
	      GIVES("!beyond the end", "%pI6", REC->comm), { "\"%d\", (1", "!expected ')'" },
	      { "\"open", "!expected a string" });
}

Test(printer, depth_and_work_are_bounded)
{
	TC_AUTO_BUF deep = { 0 };
	TC_AUTO_BUF chain = { 0 };
	TC_AUTO_BUF doubling = { 0 };

	tc_buf_puts(&deep, "\"%d\", ");
	tc_buf_fill(&deep, '(', 50000);
	check_one(layouts, &(struct example){ tc_buf_str(&deep), "!nested too deeply" },
		  print_ours);
	tc_buf_puts(&chain, "\"%d\", REC->a");
	for (int i = 0; i < 20000; i++)
		tc_buf_puts(&chain, "+1");
	check_one(layouts, &(struct example){ tc_buf_str(&chain), "!too large" }, print_ours);
	tc_buf_puts(&doubling, "\"%s\", ({ char *s = REC->comm;");
	for (int i = 0; i < 60; i++)
		tc_buf_puts(&doubling, "char *s = s + (*s & 0);");
	tc_buf_puts(&doubling, "s; })");
	check_one(layouts, &(struct example){ tc_buf_str(&doubling), "!too large" }, print_ours);
}

Test(printer, trace_printk_is_unpacked)
{
	static const struct example examples[] = {
		{ "fmt=\"&%c%hhd %hd %d %ld %llx\" buf=pack:u8:65,u8:255,u16:7,u32:1,long:2,u64:3",
		  "f: A-1 7 1 2 3" },
		{ "fmt=\"&%s|%-4s|%*d|%.*s%%\" buf=pack:str:a,str:bc,u32:3,u32:9,u32:1,str:xy",
		  "f: a|bc  |  9|x%" },
		{ "fmt=\"&%pS %p %pI4 %d\" buf=pack:long:@f,long:16,str:1.2.3.4,u32:5",
		  "f: f+0x0 0x10 1.2.3.4 5" },
		{ "fmt=\"&%.6pI4 %d\" buf=pack:long:-256,u32:5", "f: 0xffff 5" },
		{ "fmt=\"&[%*pbl] %d\" buf=pack:u32:8,str:,u32:5", "f: [] 5" },
		{ "fmt=0x1234", "f: (NO FORMAT FOUND at 1234)\n" },
		{ "fmt=\"&%d %d\" buf=pack:u32:1", "!shorter" },
		{ "fmt=\"&%y\"", "!unknown conversion" },
	};

	for (size_t i = 0; i < TC_ARRAY_SIZE(examples) * TC_ARRAY_SIZE(layouts); i++) {
		TC_AUTO(generator) *g = generator_new(&layouts[i % 4]);
		TC_AUTO_FREE char *values = tc_format("ip=@f %s", examples[i / 4].print_fmt);

		check_record(g, "bprint", values, &examples[i / 4], print_ours);
	}
}

Test(printer, a_stack_has_as_many_lines_as_callers)
{
	TC_AUTO(generator) *g = generator_new(NULL);

	check_record(g, "kernel_stack", "size=2 caller=@a,@b",
		     &(struct example){ "short", "\t=> a\n\t=> b\n" }, print_ours);
	check_record(g, "kernel_stack", "size=9 caller=@a,@a,@a,@a,@a,@a,@a,@a,@b,@a",
		     &(struct example){ "long", "\t=> a\n\t=> a\n\t=> a\n\t=> a\n\t=> a\n\t=> a\n"
						"\t=> a\n\t=> a\n\t=> b\n" },
		     print_ours);
}

Test(gate, libtraceevent_gets_the_meaning_of_c)
{
	CHECK(print_through_gate,
	      GIVES("3 40 1 -22 6", "%d %d %d %lld %d", REC->a - 1 - 1, 100 / REC->a * 2,
		    REC->n < 0, (s64)REC->n, REC->a ^ 3),
	      GIVES("\"text\"\t12345  g 100%", "\"%s\"\t%-7.5s%ps 100%%", __get_str(s), REC->comm,
		    REC->p),
	      GIVES("A|C TIMER", "%s %s", __print_flags(REC->a, "|", { 1, "A" }, { 2 * 2, "C" }),
		    REC->a ? __print_symbolic(1, { TIMER_SOFTIRQ, "TIMER" }) : "none"),
	      GIVES("74:65:78:74:00 8 3", "%*phC %d %d", 5, __get_dynamic_array(s),
		    __get_rel_dynamic_array_len(d), REC->w[2]));
}

Test(gate, what_would_crash_libtraceevent_does_not_reach_it)
{
	CHECK(print_through_gate, GIVES("0 0", "%d %d", 1 / 0, REC->a % (REC->a - 5)),
	      GIVES("3132333435363738", "%s", __print_hex_str(REC->comm, REC->h)),
	      GIVES("!a=5 n=-22 c=-1 h=65535", "%*d", REC->big << 29, 1),
	      GIVES("!a=5", "%d", REC->w[REC->h]), GIVES("!a=5", "%d", ({
								 int x = 1;
								 x + 1;
							 })),
	      { "\"%d\", REC->a ? : ) {", "!a=5" });
}

Test(gate, a_damaged_type_does_not_become_dynamic)
{
	TC_AUTO(generator) *g = generator_new(NULL);
	TC_AUTO(tc_schema) *schema = NULL;
	TC_AUTO(tep_handle) *tep = NULL;
	static const char text[] =
		"name: e\nID: 9\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
		"\tfield:__data-loc u8 a[2];\toffset:8;\tsize:2;\tsigned:0;\n";
	struct tep_event *parsed;

	assert_ok(tc_meta_add_format(generator_meta(g), "test", text, strlen(text)));
	assert_ok(tc_meta_schema(generator_meta(g), NULL, &schema));
	assert_ok(tc_tep_new(schema, &tep));
	assert_ok(tc_tep_add_event(tep, tc_schema_find(schema, "test", "e"), &parsed));
	cr_assert_not(tep_find_field(parsed, "a")->flags & TEP_FIELD_IS_DYNAMIC);
}

static void put_random_expression(struct random *r, unsigned int depth, struct tc_buf *out)
{
	static const char *const shapes[] = {
		"REC->a",
		"REC->n",
		"REC->c",
		"REC->h",
		"REC->big",
		"REC->w[1]",
		"3U",
		"-9",
		"@ + @",
		"@ - @",
		"@ * @",
		"(@ & @)",
		"@ | @",
		"@ ^ @",
		"@ < @",
		"@ >= @",
		"@ == @",
		"@ && @",
		"@ || @",
		"~@",
		"!@",
		"(u8)@",
		"(short)(@)",
		"(s64)@",
		"(@ ? @ : @)",
		"((@) / REC->a)",
		"((@) % 7)",
		"((@) >> 3)",
		"((@) << REC->a)",
	};

	for (const char *c = shapes[random_below(r, depth ? TC_ARRAY_SIZE(shapes) : 8)]; *c; c++) {
		if (*c == '@')
			put_random_expression(r, depth - 1, out);
		else
			tc_buf_putc(out, *c);
	}
}

Test(gate, any_arithmetic_means_the_same_to_both)
{
	struct random random = { 5 };

	for (size_t i = 0; i < 400; i++) {
		TC_AUTO(generator) *g = generator_new(&layouts[i % 4]);
		TC_AUTO(tc_schema) *schema = NULL;
		TC_AUTO_BUF text = { 0 };
		TC_AUTO_BUF ours = { 0 };
		struct tc_blob record;

		put_random_expression(&random, 3, &text);
		generator_run(g, "event test/e \"" FIELDS "\" \"\\\"%%lld\\\", (s64)(%s)\"",
			      tc_buf_str(&text));
		record = generator_payload(g, 1, "e " VALUES);
		assert_ok(tc_meta_schema(generator_meta(g), NULL, &schema));
		print_ours(schema, tc_schema_find(schema, NULL, "e"), record, &ours);
		cr_assert_neq(*tc_buf_str(&ours), '!', "%s: %s", text.data, ours.data);
		check_record(g, "e", VALUES, &(struct example){ text.data, ours.data },
			     print_through_gate);
	}
}
