/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event that stands for a ring buffer's records: its format, and its bytes. */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <inttypes.h>

#include "ring/encode.h"

#define COMMON_SIZE 8

static const struct tc_bpf_field *find_number(const struct tc_bpf_ring *ring, const char *name,
					      uint8_t least_width)
{
	for (size_t i = 0; i < ring->fields.count; i++) {
		const struct tc_bpf_field *field = &ring->fields.items[i];

		if (field->kind == TC_BPF_NUMBER && field->width >= least_width &&
		    tc_streq(field->name, name))
			return field;
	}
	return NULL;
}

/* The time and the CPU are the event's own, and only the last array can have no length. */
static bool is_shown(const struct tc_bpf_ring *ring, const struct tc_bpf_field *field)
{
	return field != ring->ts && field != ring->cpu && (field->size || field == ring->tail) &&
	       (field != ring->task || tc_streq(field->name, "pid"));
}

/* Numbers are widened, since not every reader extends the sign of a short one. */
static uint32_t slot_size(const struct tc_bpf_field *field)
{
	if (field->kind == TC_BPF_NUMBER)
		return field->width == 8 || field->enumeration ? 8 : 4;
	return field->size ? field->size + (field->kind == TC_BPF_TEXT) : 4;
}

static size_t slot_offset(const struct tc_bpf_field *field, size_t end)
{
	size_t alignment = field->kind == TC_BPF_NUMBERS		? field->width :
			   field->kind == TC_BPF_NUMBER || !field->size ? slot_size(field) :
									  1;

	return TC_ROUND_UP(end, alignment);
}

static void declare(const struct tc_bpf_field *field, size_t offset, struct tc_buf *out)
{
	const char *byte = field->kind == TC_BPF_TEXT ? "char" : "u8";
	bool is_number = field->kind == TC_BPF_NUMBER || field->kind == TC_BPF_NUMBERS;
	char sign = field->is_signed ? 's' : 'u';
	uint32_t size = slot_size(field);

	tc_buf_puts(out, "\tfield:");
	if (field->kind == TC_BPF_NUMBER)
		tc_buf_printf(out, "%c%u %s", sign, size * 8, field->name);
	else if (field->kind == TC_BPF_NUMBERS)
		tc_buf_printf(out, "%c%d %s[%u]", sign, field->width * 8, field->name,
			      size / field->width);
	else if (field->size)
		tc_buf_printf(out, "%s %s[%u]", byte, field->name, size);
	else
		tc_buf_printf(out, "__data_loc %s[] %s", byte, field->name);
	tc_buf_printf(out, ";\toffset:%zu;\tsize:%u;\tsigned:%d;\n", offset, size,
		      is_number && field->is_signed);
}

static void spell_enumeration(const struct btf *btf, const struct tc_bpf_field *field,
			      struct tc_buf *out)
{
	const char *name;
	uint64_t value;

	tc_buf_printf(out, "__print_symbolic(REC->%s", field->name);
	for (size_t i = 0; (name = tc_bpf_enumerator(btf, field, i, &value)); i++)
		tc_buf_printf(out, ", { 0x%" PRIx64 ", \"%.*s\" }", value,
			      (int)strcspn(name, "\"\\\n"), name);
	tc_buf_putc(out, ')');
}

/* Appends the argument that prints the field, and returns its conversion. */
static const char *spell(const struct btf *btf, const struct tc_bpf_field *field,
			 struct tc_buf *out)
{
	const char *name = field->name;

	if (field->kind == TC_BPF_NUMBERS) {
		tc_buf_printf(out, "__print_array(REC->%s, %u, %d)", name,
			      field->size / field->width, field->width);
	} else if (field->kind == TC_BPF_TEXT) {
		tc_buf_printf(out, field->size ? "REC->%s" : "__get_str(%s)", name);
	} else if (field->kind == TC_BPF_BYTES && field->size) {
		tc_buf_printf(out, "__print_hex_str(REC->%s, %u)", name, field->size);
	} else if (field->kind == TC_BPF_BYTES) {
		tc_buf_printf(
			out,
			"__print_hex_str(__get_dynamic_array(%s), __get_dynamic_array_len(%s))",
			name, name);
	} else if (field->enumeration && btf_vlen(field->enumeration)) {
		spell_enumeration(btf, field, out);
	} else {
		tc_buf_printf(out, "REC->%s", name);
		if (slot_size(field) == 4)
			return field->is_signed ? "%d" : "%u";
		return field->is_pointer ? "0x%llx" : field->is_signed ? "%lld" : "%llu";
	}
	return "%s";
}

static void find_roles(struct tc_bpf_ring *ring)
{
	ring->ts = find_number(ring, "ts", 8) ?: find_number(ring, "timestamp", 8);
	ring->cpu = find_number(ring, "cpu", 1);
	ring->task = find_number(ring, "tid", 4) ?: find_number(ring, "pid", 4);
	if (ring->fields.count && !ring->fields.items[ring->fields.count - 1].size)
		ring->tail = &ring->fields.items[ring->fields.count - 1];
}

struct tc_error *tc_bpf_ring_describe(struct tc_bpf_ring *ring, struct tc_buf *format)
{
	TC_AUTO_BUF words = { 0 };
	TC_AUTO_BUF arguments = { 0 };
	size_t end = COMMON_SIZE;

	TC_TRY(tc_bpf_add_fields(&ring->fields, ring->type, "data", false));
	find_roles(ring);
	tc_buf_printf(format, "name: %s\nID: %u\nformat:\n" TC_COMMON_FIELDS "\n", ring->name,
		      ring->id);
	for (size_t i = 0; i < ring->fields.count; i++) {
		const struct tc_bpf_field *field = &ring->fields.items[i];

		if (!is_shown(ring, field))
			continue;
		declare(field, slot_offset(field, end), format);
		end = slot_offset(field, end) + slot_size(field);
		tc_buf_puts(&arguments, ", ");
		tc_buf_printf(&words, "%s%s=%s", words.len ? " " : "", field->name,
			      spell(ring->type.btf, field, &arguments));
	}
	if (TC_MAX(end, ring->type.size) >= ring->max_size)
		return tc_error_new(TC_ELIMIT,
				    "its records take %zu bytes, but an event has room for %u",
				    TC_MAX(end, ring->type.size), ring->max_size - 1);
	ring->fixed_size = end;
	tc_buf_printf(format, "\nprint fmt: \"%s\"%s\n", tc_buf_str(&words),
		      tc_buf_str(&arguments));
	TC_TRY_ALLOC(!words.failed && !arguments.failed);
	return tc_buf_error(format);
}

/* A ring buffer is not cleared, so what follows a string is of earlier records. */
static size_t length_of(const struct tc_bpf_field *field, const uint8_t *data, size_t size)
{
	return field->kind == TC_BPF_TEXT ? strnlen((const char *)data + field->offset, size) :
					    size;
}

static void encode_tail(struct tc_bpf_ring *ring, const uint8_t *data, size_t size,
			struct tc_buf *out)
{
	const struct tc_bpf_field *tail = ring->tail;
	size_t length = length_of(tail, data, size - TC_MIN(size, tail->offset));
	size_t room = ring->max_size - ring->fixed_size - 1, nul = tail->kind == TC_BPF_TEXT;

	ring->nr_cut += length > room;
	length = TC_MIN(length, room);
	tc_buf_number(out, 4, (length + nul) << 16 | ring->fixed_size, false);
	tc_buf_add(out, data + tail->offset, length);
	tc_buf_fill(out, 0, nul);
}

struct tc_bpf_record tc_bpf_ring_encode(struct tc_bpf_ring *ring, const uint8_t *data, size_t size,
					struct tc_buf *out)
{
	size_t start = out->len;

	tc_buf_number(out, 2, ring->id, false);
	tc_buf_number(out, 2, 0, false);
	tc_buf_number(out, 4, ring->task ? tc_bpf_number(ring->task, data, 0) : UINT32_MAX, false);
	for (size_t i = 0; i < ring->fields.count; i++) {
		const struct tc_bpf_field *field = &ring->fields.items[i];
		size_t end = out->len - start, length;

		if (!is_shown(ring, field))
			continue;
		tc_buf_fill(out, 0, slot_offset(field, end) - end);
		if (field == ring->tail) {
			encode_tail(ring, data, size, out);
		} else if (field->kind == TC_BPF_NUMBER) {
			tc_buf_number(out, slot_size(field), tc_bpf_number(field, data, 0), false);
		} else {
			length = length_of(field, data, field->size);
			tc_buf_add(out, data + field->offset, length);
			tc_buf_fill(out, 0, slot_size(field) - length);
		}
	}
	ring->nr_cut += !ring->tail && size > ring->type.size;
	return (struct tc_bpf_record){ ring->ts ? tc_bpf_number(ring->ts, data, 0) : 0,
				       ring->cpu ? tc_bpf_number(ring->cpu, data, 0) : 0,
				       out->len - start };
}

#endif
