/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/draft.h"

static const char common_fields[] =
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";
static const char tgid_field[] = "\tfield:int common_tgid;\toffset:8;\tsize:4;\tsigned:1;\n";

void tc_draft_free(struct tc_draft *draft)
{
	tc_buf_free(&draft->fields);
	tc_buf_free(&draft->format);
	tc_buf_free(&draft->arguments);
}

/* Ends the declaration that was begun in `fields`. */
static uint32_t place(struct tc_draft *draft, uint32_t alignment, uint32_t size, bool is_signed)
{
	uint32_t offset = TC_ROUND_UP(TC_MAX(draft->size, draft->out->common_size), alignment);

	tc_buf_printf(&draft->fields, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", offset, size,
		      is_signed);
	draft->size = offset + size;
	return offset;
}

uint32_t tc_draft_number(struct tc_draft *draft, const char *type, const char *name, uint32_t size,
			 bool is_signed)
{
	tc_buf_printf(&draft->fields, "\tfield:%s %s", type, name);
	return place(draft, size, size, is_signed);
}

uint32_t tc_draft_array(struct tc_draft *draft, const char *type, const char *name,
			uint32_t element_size, uint32_t count)
{
	/* A precision of 0 prints nothing for 0. */
	tc_buf_printf(&draft->fields, "\tfield:%s %s[%.0u]", type, name, count);
	return place(draft, element_size, element_size * count, false);
}

uint32_t tc_draft_string(struct tc_draft *draft, const char *name)
{
	return tc_draft_number(draft, "__data_loc char[]", name, 4, false);
}

bool tc_draft_can_print(struct tc_blob text)
{
	for (size_t i = 0; i < text.size; i++) {
		/* libtraceevent's tokenizer and its printer disagree on backslashes. */
		if (tc_chars(text)[i] < ' ' || tc_chars(text)[i] > '~' || tc_chars(text)[i] == '\\')
			return false;
	}
	return true;
}

void tc_draft_print(struct tc_draft *draft, struct tc_blob text)
{
	for (size_t i = 0; i < text.size; i++) {
		if (tc_chars(text)[i] == '\t') {
			tc_buf_puts(&draft->format, "\\t");
			continue;
		}
		if (tc_chars(text)[i] == '%')
			tc_buf_putc(&draft->format, '%');
		else if (tc_chars(text)[i] == '"')
			tc_buf_putc(&draft->format, '\\');
		tc_buf_putc(&draft->format, tc_chars(text)[i]);
	}
}

void tc_draft_print_string(struct tc_draft *draft, const char *name)
{
	tc_buf_puts(&draft->format, "%s");
	tc_buf_printf(&draft->arguments, ", __get_str(%s)", name);
}

struct tc_error *tc_draft_add(struct tc_draft *draft, const char *system, const char *name,
			      uint16_t *id)
{
	struct tc_output *out = draft->out;
	TC_AUTO_BUF text = { 0 };

	if (out->last_id >= UINT16_MAX)
		return tc_error_new(TC_ELIMIT, "no event id is left for %s", name);
	*id = ++out->last_id;
	draft->size = TC_MAX(draft->size, out->common_size);
	tc_buf_printf(&text, "name: %s\nID: %u\nformat:\n%s%s\n%s\nprint fmt: \"%s\"%s\n", name,
		      *id, common_fields, out->has_tgid ? tgid_field : "",
		      tc_buf_str(&draft->fields), tc_buf_str(&draft->format),
		      tc_buf_str(&draft->arguments));
	TC_TRY_ALLOC(!text.failed && !draft->fields.failed && !draft->format.failed &&
		     !draft->arguments.failed);
	return tc_meta_add_format(out->meta, system, text.data, text.len);
}

void tc_record_set_number(struct tc_output *out, uint32_t offset, uint32_t size, uint64_t value)
{
	tc_store(out->record.data + offset, size, value, out->swap);
}

void tc_record_set_string(struct tc_output *out, uint32_t offset, struct tc_blob value)
{
	tc_record_set_number(out, offset, 4, (value.size + 1) << 16 | out->record.len);
	tc_buf_text(&out->record, value);
	tc_buf_putc(&out->record, '\0');
}
