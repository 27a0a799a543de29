/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The twins of the kmem, hrtimer, tlb and futex plugins. */
#include "base/digits.h"
#include "render/twins.h"

static void put_hex(struct tc_buf *out, const char *label, uint64_t value, unsigned int width)
{
	unsigned int length = tc_hex_length(value);

	tc_buf_puts(out, label);
	tc_buf_fill(out, '0', width - TC_MIN(length, width));
	tc_buf_hex(out, value);
}

static void put_decimal(struct tc_buf *out, const char *label, uint64_t value)
{
	tc_buf_puts(out, label);
	tc_buf_udec(out, value);
}

static void print_call_site(struct tc_print_context *context, const struct tc_row *row,
			    const struct tc_note *note, struct tc_buf *out)
{
	uint64_t address = tc_twin_unsigned(note, row, 0);
	const struct tc_symbol *symbol = tc_print_symbol(context, address);

	if (!symbol)
		return;
	tc_buf_putc(out, '(');
	tc_buf_add(out, symbol->name, symbol->name_length);
	tc_buf_puts(out, "+0x");
	tc_buf_hex(out, address - symbol->address);
	tc_buf_puts(out, ") ");
}

enum { TIMER, TIMER_FUNCTION, NOW, EXPIRES, SOFT_EXPIRES };

static void print_timer(struct tc_print_context *context, const struct tc_row *row,
			const struct tc_note *note, struct tc_buf *out)
{
	const struct tc_field *const *fields = note->style->fields;
	uint64_t function = tc_twin_unsigned(note, row, TIMER_FUNCTION);
	const struct tc_symbol *symbol = tc_print_symbol(context, function);

	put_hex(out, "hrtimer=0x", tc_twin_unsigned(note, row, TIMER), 0);
	if (fields[NOW])
		put_decimal(out, " now=", tc_twin_unsigned(note, row, NOW));
	if (fields[TIMER_FUNCTION] && symbol) {
		tc_buf_puts(out, " function=");
		tc_buf_add(out, symbol->name, symbol->name_length);
		put_hex(out, "/0x", function - symbol->address, 0);
	} else if (fields[TIMER_FUNCTION]) {
		put_hex(out, " function=0x", function, 8);
	}
	if (fields[EXPIRES]) {
		put_decimal(out, " expires=", tc_twin_unsigned(note, row, EXPIRES));
		put_decimal(out, " softexpires=", tc_twin_unsigned(note, row, SOFT_EXPIRES));
	}
}

enum { PAGES, REASON };

static void print_tlb_flush(struct tc_print_context *context TC_UNUSED, const struct tc_row *row,
			    const struct tc_note *note, struct tc_buf *out)
{
	static const char *const reasons[] = { "flush on task switch", "remote shootdown",
					       "local shootdown",      "local mm shootdown",
					       "remote ipi send",      "remote wrong CPU" };
	uint64_t reason = tc_twin_unsigned(note, row, REASON);

	tc_buf_puts(out, "pages=");
	tc_buf_sdec(out, (int64_t)tc_twin_unsigned(note, row, PAGES));
	tc_buf_puts(out, " reason=");
	tc_buf_puts(out, reason < TC_ARRAY_SIZE(reasons) ? reasons[reason] : "");
	put_decimal(out, " (", reason);
	tc_buf_putc(out, ')');
}

enum { OPERATION, ADDRESS, VALUE, TIMEOUT, ADDRESS2, VALUE3 };

#define FUTEX_PRIVATE 0x80U
#define FUTEX_REALTIME 0x100U

/* Which arguments an operation uses. A count, or a second count, takes another's place. */
enum { WORD = 1, COUNT = 2, WAITS = 4, COUNT2 = 8, SECOND = 16, THIRD = 32 };

static const struct {
	const char *name;
	unsigned int uses;
} futex_operations[] = {
	{ "WAIT", WORD | WAITS },
	{ "WAKE", COUNT },
	{ "FD", COUNT },
	{ "REQUEUE", COUNT | COUNT2 | SECOND },
	{ "CMP_REQUEUE", COUNT | COUNT2 | SECOND | THIRD },
	{ "WAKE_OP", COUNT | COUNT2 | SECOND | THIRD },
	{ "LOCK_PI", WAITS },
	{ "UNLOCK_PI", 0 },
	{ "TRYLOCK_PI", 0 },
	{ "WAIT_BITSET", WORD | WAITS | THIRD },
	{ "WAKE_BITSET", COUNT | THIRD },
	{ "WAIT_REQUEUE_PI", WORD | WAITS | SECOND | THIRD },
	{ "CMP_REQUEUE_PI", COUNT | COUNT2 | SECOND | THIRD },
};

static uint64_t futex_operation(const struct tc_row *row, const struct tc_note *note)
{
	return tc_twin_unsigned(note, row, OPERATION) & ~(uint64_t)(FUTEX_PRIVATE | FUTEX_REALTIME);
}

static bool is_known_futex(const struct tc_row *row, const struct tc_note *note)
{
	return futex_operation(row, note) < TC_ARRAY_SIZE(futex_operations);
}

static void print_futex(struct tc_print_context *context TC_UNUSED, const struct tc_row *row,
			const struct tc_note *note, struct tc_buf *out)
{
	uint64_t flags = tc_twin_unsigned(note, row, OPERATION);
	unsigned int uses = futex_operations[futex_operation(row, note)].uses;

	tc_buf_puts(out, "op=FUTEX_");
	tc_buf_puts(out, futex_operations[futex_operation(row, note)].name);
	tc_buf_puts(out, flags & FUTEX_PRIVATE ? "|FUTEX_PRIVATE_FLAG" : "");
	tc_buf_puts(out, flags & FUTEX_REALTIME ? "|FUTEX_CLOCK_REALTIME" : "");
	put_hex(out, " uaddr=0x", tc_twin_unsigned(note, row, ADDRESS), 8);
	if (uses & WORD)
		put_hex(out, " val=0x", tc_twin_unsigned(note, row, VALUE), 8);
	if (uses & COUNT)
		put_decimal(out, " val=", tc_twin_unsigned(note, row, VALUE));
	if (uses & WAITS)
		put_hex(out, " utime=0x", tc_twin_unsigned(note, row, TIMEOUT), 8);
	if (uses & COUNT2)
		put_decimal(out, " val2=", tc_twin_unsigned(note, row, TIMEOUT));
	if (uses & SECOND)
		put_hex(out, " uaddr2=0x", tc_twin_unsigned(note, row, ADDRESS2), 8);
	if (uses & THIRD)
		put_hex(out, " val3=0x", tc_twin_unsigned(note, row, VALUE3), 8);
}

#define KMEM_TWIN(event)                                                                           \
	{                                                                                          \
		.plugin = "kmem", .system = "kmem", .name = (event), .fields = { "call_site" },    \
		.print = print_call_site, .format_follows = true                                   \
	}
#define TIMER_TWIN(event)                                                                          \
	{                                                                                          \
		.plugin = "hrtimer", .system = "timer", .name = (event),                           \
		.fields = { "hrtimer", "?function", "?now", "?expires", "?softexpires" },          \
		.print = print_timer                                                               \
	}

const struct tc_twin tc_small_twins[] = {
	KMEM_TWIN("kmalloc"),
	KMEM_TWIN("kmalloc_node"),
	KMEM_TWIN("kfree"),
	KMEM_TWIN("kmem_cache_alloc"),
	KMEM_TWIN("kmem_cache_alloc_node"),
	KMEM_TWIN("kmem_cache_free"),
	TIMER_TWIN("hrtimer_start"),
	TIMER_TWIN("hrtimer_expire_entry"),
	{ .plugin = "tlb",
	  .system = "tlb",
	  .name = "tlb_flush",
	  .fields = { "pages", "reason" },
	  .print = print_tlb_flush },
	{ .plugin = "futex",
	  .system = "syscalls",
	  .name = "sys_enter_futex",
	  .fields = { "op", "uaddr", "val", "utime", "uaddr2", "val3" },
	  .accepts = is_known_futex,
	  .print = print_futex },
	{ 0 },
};
