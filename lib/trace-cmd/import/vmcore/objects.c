/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Checked reading of a dead kernel's numbers, strings, structs and lists. */
#include <inttypes.h>

#include "import/vmcore/vmcore.h"

#define MAX_MISSING_LINES 20
#define TEXT_STEP 64U
/* The ring buffer keeps flags in the low bits of its links. */
#define LINK_FLAGS UINT64_C(3)

void tc_vmcore_fail(struct tc_vmcore *vm, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	if (!*vm->fault)
		vsnprintf(vm->fault, sizeof(vm->fault), fmt, args);
	va_end(args);
}

bool tc_vmcore_passed_over(struct tc_vmcore *vm)
{
	bool failed = *vm->fault;

	*vm->fault = 0;
	return failed;
}

bool tc_vmcore_missed(struct tc_vmcore *vm, const char *fmt, ...)
{
	char what[200], line[sizeof(what) + sizeof(vm->fault) + 2];
	va_list args;

	if (!*vm->fault)
		return false;
	va_start(args, fmt);
	vsnprintf(what, sizeof(what), fmt, args);
	va_end(args);
	snprintf(line, sizeof(line), "%s: %s", what, vm->fault);
	if (vm->nr_missing++ < MAX_MISSING_LINES && !tc_strings_add(&vm->missing, line))
		tc_vmcore_check(vm, tc_error_nomem());
	return tc_vmcore_passed_over(vm);
}

bool tc_vmcore_check(struct tc_vmcore *vm, struct tc_error *err)
{
	vm->err = tc_error_first(vm->err, err);
	return !vm->err;
}

void tc_vmcore_notice(struct tc_vmcore *vm, const char *fmt, ...)
{
	TC_AUTO(tc_error) *note = NULL;
	va_list args;

	va_start(args, fmt);
	note = tc_error_vnew(TC_EFAILED, fmt, args);
	va_end(args);
	tc_output_warn(vm->out, "%s", note->text);
	tc_vmcore_check(vm, tc_meta_add_text_option(vm->out->meta, TC_OPTION_NOTICE, note->text));
}

bool tc_vmcore_read(struct tc_vmcore *vm, uint64_t address, void *to, size_t size)
{
	size_t got = *vm->fault ? 0 : tc_memory_read(vm->memory, address, to, size);

	if (got < size) {
		memset((char *)to + got, 0, size - got);
		tc_vmcore_fail(vm, "%#" PRIx64 " %s", address + got, vm->memory->fault);
	}
	return !*vm->fault;
}

uint64_t tc_vmcore_number(struct tc_vmcore *vm, uint64_t address, size_t size)
{
	uint8_t bytes[sizeof(uint64_t)];

	if (size != 1 && size != 2 && size != 4 && size != 8) {
		tc_vmcore_fail(vm, "the kernel's types give a number %zu bytes", size);
		return 0;
	}
	return tc_vmcore_read(vm, address, bytes, size) ? tc_load(bytes, size, vm->swap) : 0;
}

uint64_t tc_vmcore_pointer(struct tc_vmcore *vm, uint64_t address)
{
	return tc_vmcore_number(vm, address, vm->layout.long_size);
}

static const char *read_text(struct tc_vmcore *vm, uint64_t address, size_t most)
{
	struct tc_buf *text = &vm->text;

	for (text->len = 0; text->len < most;) {
		/* No step crosses into a page that the string does not reach. */
		size_t step =
			TC_MIN(TEXT_STEP - (address + text->len) % TEXT_STEP, most - text->len);
		char *to = tc_buf_reserve(text, step);

		if (!tc_vmcore_check(vm, tc_buf_error(text)) || !to ||
		    !tc_vmcore_read(vm, address + text->len, to, step))
			return "";
		text->len += strnlen(to, step);
		if (memchr(to, 0, step))
			break;
	}
	return tc_buf_str(text);
}

const char *tc_vmcore_text(struct tc_vmcore *vm, uint64_t address)
{
	const char *text = read_text(vm, address, TC_VMCORE_MAX_TEXT);

	if (vm->text.len < TC_VMCORE_MAX_TEXT)
		return text;
	tc_vmcore_fail(vm, "the string at %#" PRIx64 " does not end", address);
	return "";
}

static const struct tc_member *member_of(struct tc_vmcore *vm, const char *path)
{
	static const struct tc_member none;
	const struct tc_member *member = tc_structs_find(vm->types, path);

	if (!member)
		tc_vmcore_fail(vm, "this kernel's types have no %s", path);
	return member ? member : &none;
}

bool tc_vmcore_has(struct tc_vmcore *vm, const char *path)
{
	return tc_structs_find(vm->types, path);
}

uint64_t tc_vmcore_offset(struct tc_vmcore *vm, const char *path)
{
	return member_of(vm, path)->bit_offset / 8;
}

uint64_t tc_vmcore_size(struct tc_vmcore *vm, const char *path)
{
	return member_of(vm, path)->size;
}

uint64_t tc_vmcore_get(struct tc_vmcore *vm, uint64_t object, const char *path)
{
	const struct tc_member *member = member_of(vm, path);
	uint64_t width = 8 * member->size, shift, word;

	if (!member->bits || !width || width > 64)
		return tc_vmcore_number(vm, object + member->bit_offset / 8, member->size);
	shift = member->bit_offset % width;
	word = tc_vmcore_number(vm, object + (member->bit_offset - shift) / 8, member->size);
	if (shift + member->bits > width) {
		tc_vmcore_fail(vm, "the kernel's types give %s bits outside its word", path);
		return 0;
	}
	word >>= vm->layout.big_endian ? width - shift - member->bits : shift;
	return word & UINT64_MAX >> (64 - member->bits);
}

const char *tc_vmcore_get_chars(struct tc_vmcore *vm, uint64_t object, const char *path)
{
	return read_text(vm, object + tc_vmcore_offset(vm, path),
			 TC_MIN(tc_vmcore_size(vm, path), TC_VMCORE_MAX_TEXT));
}

const char *tc_vmcore_get_text(struct tc_vmcore *vm, uint64_t object, const char *path)
{
	return tc_vmcore_text(vm, tc_vmcore_get(vm, object, path));
}

/*
 * Goes on while each node points back to the one before, so it cannot run in a circle.
 * True if it comes to `goal`.
 */
static bool follow(struct tc_vmcore *vm, uint64_t head, uint64_t goal, bool forward,
		   struct tc_objects *nodes)
{
	uint64_t next = tc_vmcore_offset(vm, "list_head.next");
	uint64_t prev = tc_vmcore_offset(vm, "list_head.prev");

	for (uint64_t at = head; nodes->count < TC_VMCORE_MAX_LIST;) {
		uint64_t node = tc_vmcore_pointer(vm, at + (forward ? next : prev)) & ~LINK_FLAGS;

		if (!*vm->fault && node == goal)
			return true;
		if (node == head ||
		    (tc_vmcore_pointer(vm, node + (forward ? prev : next)) & ~LINK_FLAGS) != at)
			tc_vmcore_fail(vm, "a list is broken at %#" PRIx64, at);
		if (*vm->fault)
			return false;
		if (!TC_PUSH(nodes->items, nodes->count))
			return tc_vmcore_check(vm, tc_error_nomem());
		nodes->items[nodes->count - 1] = at = node;
	}
	tc_vmcore_fail(vm, "a list has more than the limit of %u items", TC_VMCORE_MAX_LIST);
	return false;
}

struct tc_objects tc_vmcore_list(struct tc_vmcore *vm, uint64_t head, const char *link)
{
	uint64_t offset = tc_vmcore_offset(vm, link);
	TC_AUTO_OBJECTS rest = { 0 };
	struct tc_objects all = { 0 };

	if (*vm->fault)
		return all;
	if (!follow(vm, head, head, true, &all)) {
		tc_vmcore_passed_over(vm);
		all.before_break = all.count;
		follow(vm, head, all.count ? all.items[all.count - 1] : head, false, &rest);
	}
	while (rest.count && TC_PUSH(all.items, all.count))
		all.items[all.count - 1] = rest.items[--rest.count];
	if (rest.count)
		tc_vmcore_check(vm, tc_error_nomem());
	for (size_t i = 0; i < all.count; i++)
		all.items[i] -= offset;
	return all;
}
