/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses how each event type is printed. */
#include "base/escape.h"
#include "render/twins.h"

#define NAME_WIDTH 20U

bool tc_event_pattern_matches(const regex_t *pattern, const char *system, const char *name)
{
	return regexec(pattern, name, 0, NULL, 0) == 0 || regexec(pattern, system, 0, NULL, 0) == 0;
}

static bool matches(const struct tc_event_patterns *patterns, const struct tc_event *event)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (tc_event_pattern_matches(&patterns->items[i], event->system, event->name))
			return true;
	}
	return false;
}

static struct tc_piece *make_column(const char *name)
{
	size_t length = strlen(name);
	TC_AUTO_BUF text = { 0 };

	tc_buf_putc(&text, ' ');
	tc_escape_terminal(&text, name, length, false);
	tc_buf_puts(&text, ": ");
	tc_buf_fill(&text, ' ', NAME_WIDTH - TC_MIN(length, NAME_WIDTH));
	return tc_piece_new(&text);
}

/* NULL for `plugin` finds the built-in handlers. With `any`, the first twin of any plugin wins. */
static const struct tc_twin *find_twin(const char *plugin, bool any, const struct tc_event *event)
{
	static const struct tc_twin *const tables[] = { tc_sched_twins, tc_function_twins,
							tc_graph_twins, tc_small_twins };

	for (size_t i = 0; i < TC_ARRAY_SIZE(tables); i++) {
		for (const struct tc_twin *twin = tables[i]; twin->print; twin++) {
			if ((any ||
			     tc_streq(plugin ? plugin : "", twin->plugin ? twin->plugin : "")) &&
			    tc_streq(twin->system, event->system) &&
			    tc_streq(twin->name, event->name))
				return twin;
		}
	}
	return NULL;
}

/* A twin stands aside for an event that lacks a field which it needs. */
static void use_twin(struct tc_style *style, const struct tc_twin *twin)
{
	for (size_t i = 0; i < TC_TWIN_FIELDS && twin->fields[i]; i++) {
		bool optional = twin->fields[i][0] == '?';

		style->fields[i] = tc_event_field(style->event, twin->fields[i] + optional);
		if (!style->fields[i] && !optional)
			return;
	}
	style->twin = twin;
}

static void choose_handler(struct tc_style *style, const struct tc_bridged *bridged, bool built_in)
{
	const struct tc_twin *twin = NULL;

	if (bridged->has_handler ? !!bridged->stock_plugin : built_in)
		twin = find_twin(bridged->stock_plugin, !tc_plugins_can_load(), style->event);
	if (twin)
		use_twin(style, twin);
	else if (bridged->has_handler)
		style->handled = bridged->event;
}

static struct tc_error *choose_format(const struct tc_renderer *renderer, struct tc_style *style,
				      const struct tc_bridged *bridged)
{
	const struct tc_event *event = style->event;
	TC_AUTO(tc_error) *err =
		tc_printer_compile(tc_file_schema(style->input->file), event, &style->printer);

	if (!err || err->code == TC_ENOMEM)
		return TC_TAKE(err);
	if (err->code == TC_EUNSUPPORTED && bridged->has_format) {
		style->helped = bridged->event;
	} else if (!style->handled && (!style->twin || style->twin->format_follows)) {
		style->warned = true;
		tc_log(renderer->options.ctx, TC_LOG_WARNING, "%s:%s is shown as raw fields: %s",
		       event->system, event->name, err->text);
	}
	return NULL;
}

static struct tc_error *load_btf(const struct tc_renderer *renderer, struct tc_render_input *input)
{
	TC_AUTO(tc_error) *err = NULL;
	struct tc_blob data;

	if (input->btf_tried)
		return NULL;
	input->btf_tried = true;
	data = tc_file_part(input->file, TC_PART_BTF);
	err = data.size ? tc_btf_new(data, &input->btf) : NULL;
	if (err && err->code == TC_ENOMEM)
		return TC_TAKE(err);
	if (err)
		tc_log(renderer->options.ctx, TC_LOG_WARNING,
		       "%s: function arguments are shown without names: %s",
		       tc_file_name(input->file), err->text);
	return NULL;
}

static struct tc_error *choose(struct tc_renderer *renderer, struct tc_style *style)
{
	const struct tc_event *event = style->event;
	struct tc_render_input *input = style->input;
	struct tc_bridged bridged = { 0 };

	style->migrate_disable = tc_event_field(event, "common_migrate_disable");
	style->lock_depth = tc_event_field(event, "common_lock_depth");
	style->raw = renderer->options.raw || matches(&renderer->raw_events, event);
	if (style->raw)
		return NULL;
	if (input->bridge) {
		TC_TRY(tc_bridge_find(input->bridge, event, &bridged));
		if (!matches(&renderer->plain_events, event)) {
			choose_handler(style, &bridged, !renderer->options.local_plugins);
			style->user_code =
				tc_user_code_fields_of(tc_file_schema(input->file), event);
		}
	}
	TC_TRY(choose_format(renderer, style, &bridged));
	style->prepare = style->twin ? style->twin->prepare : NULL;
	style->needs_preparing = !style->prepare && (style->handled || style->helped);
	return style->twin && tc_event_field(event, "args") ? load_btf(renderer, input) : NULL;
}

struct tc_error *tc_style_new(struct tc_renderer *renderer, struct tc_render_input *input,
			      const struct tc_event *event, struct tc_style **out)
{
	struct tc_style *style = calloc(1, sizeof(*style));
	struct tc_error *err;

	TC_TRY_ALLOC(style);
	style->event = event;
	style->input = input;
	style->column = make_column(event ? event->name : "unknown_event");
	err = !style->column ? tc_error_nomem() : event ? choose(renderer, style) : NULL;
	if (err)
		tc_style_free(style);
	else
		*out = style;
	return err;
}

void tc_style_free(struct tc_style *style)
{
	if (!style)
		return;
	if (style->printer)
		tc_printer_free(style->printer);
	free(style->column);
	free(style);
}

struct tc_error *tc_style_prepare(const struct tc_row *row, struct tc_note *note,
				  struct tc_buf *bridged)
{
	const struct tc_style *style = note->style;
	struct tc_bridge *bridge = style->input->bridge;

	if (!tc_event_record_is_whole(row->event, row->data, row->size))
		return NULL;
	note->bridged.start = bridged->len;
	if (style->handled)
		note->said_all = !tc_bridge_run_handler(bridge, style->handled, row, bridged);
	if (style->helped && !note->said_all) {
		tc_bridge_run_format(bridge, style->helped, row, bridged);
		note->said_all = true;
	}
	note->bridged.length = bridged->len - note->bridged.start;
	return tc_buf_error(bridged);
}
