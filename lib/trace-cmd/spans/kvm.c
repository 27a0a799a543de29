/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The exits of virtual CPUs to their host. */
#include "dat/index.h"
#include "render/values.h"
#include "spans/engine.h"

enum { VCPU = 1, REASON, ISA, ARM_RETURN, ARM_CLASS, OLD_ARM_CLASS };

/* The names that the event's own format has for its numbers, which differ between processors. */
static void spell_reason(struct tc_spans *e, const struct handler *h, struct tc_buf *out)
{
	struct tc_column_reader reader = { .trace = e->trace };
	struct tc_event_columns columns;
	TC_AUTO(tc_error) *err = tc_event_columns_init(&columns, e->cpu->machine->source->schema,
						       e->row->event, TC_COLUMNS_ALL);

	for (size_t i = 0; !err && i < columns.count; i++) {
		struct tc_blob name;

		if (columns.items[i].kind != TC_COLUMN_NAME)
			continue;
		name = tc_datum_blob(tc_column_value(&reader, &columns, &columns.items[i], e->row));
		if (!name.size)
			continue;
		tc_buf_puts(out, out->len ? " " : "");
		tc_buf_add(out, name.data, name.size);
	}
	if (!out->len)
		tc_buf_printf(out, "reason %u", (unsigned int)number_of(e, h, REASON));
	e->failed |= err || reader.text.failed || out->failed;
	tc_column_reader_free(&reader);
	tc_event_columns_free(&columns);
}

static const char *reason_of(struct tc_spans *e, const struct handler *h)
{
	struct tc_map *reasons = &e->cpu->machine->exit_reasons;
	uint64_t key = TC_HASH(number_of(e, h, REASON), number_of(e, h, ISA),
			       number_of(e, h, ARM_RETURN), number_of(e, h, ARM_CLASS),
			       number_of(e, h, OLD_ARM_CLASS));
	const char *name = tc_map_get(reasons, key);
	TC_AUTO_BUF text = { 0 };

	if (name)
		return name;
	spell_reason(e, h, &text);
	return tc_spans_remember(e, reasons, key, tc_buf_str(&text), text.len);
}

static void on_vcpu_exit(struct tc_spans *e, const struct handler *h)
{
	const char *reason = reason_of(e, h);

	tc_section_begin(e, TC_SPAN_KVM, 0, reason)->type = reason;
}

static void on_vcpu_entry(struct tc_spans *e, const struct handler *h)
{
	struct tc_span *span = tc_section_end(e, TC_SPAN_KVM, 0);

	if (!span)
		return;
	span->number = h->fields[VCPU] ? (int64_t)number_of(e, h, VCPU) : -1;
	tc_spans_add(e, span, e->task->who.selected);
}

const struct rule tc_spans_kvm_rules[] = {
	{ NULL,
	  "kvm_exit",
	  on_vcpu_exit,
	  FAMILY_KVM,
	  TC_SPAN_BIT(TC_SPAN_KVM),
	  { "common_pid", "vcpu_id", "exit_reason", "isa", "ret", "esr_ec", "hsr_ec" } },
	{ NULL,
	  "kvm_entry",
	  on_vcpu_entry,
	  FAMILY_KVM,
	  TC_SPAN_BIT(TC_SPAN_KVM),
	  { "common_pid", "vcpu_id" } },
	{ 0 },
};
