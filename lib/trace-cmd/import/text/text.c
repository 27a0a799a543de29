/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decides what each line of a text is, and gathers the lines of each event. */
#include "base/pool.h"
#include "base/units.h"
#include "import/text/ahead.h"
#include "import/text/graph.h"
#include "import/text/header.h"
#include "import/text/markup.h"

/* Mailers wrap between these columns. */
#define MIN_WRAP 64
#define MAX_WRAP 84

/* The last event, which later lines may add to. */
struct pending {
	struct tc_origin origin; /* without a lane, there is none */
	bool has_time, is_graph;
	bool logged; /* its line had a console's prefix */
	bool after_blank;
	bool closed; /* another message came after it, so only frames can follow */
	size_t last_length; /* of its last line */
	/* From the first further line that is not indented: where in `body`, and its number. */
	size_t loose_start;
	uint64_t loose_line;
	enum tc_stack_kind stack;
	size_t nr_frames;
	struct tc_buf body; /* of a stack, its frames */
};

/* A line that was not understood, and may be the first half of a wrapped one. */
struct held {
	uint64_t number; /* 0 if there is none */
	bool logged;
	struct tc_buf text;
};

struct reader {
	struct tc_output *out;
	struct tc_timeline timeline;
	struct tc_graph graph;
	struct tc_text_header header;
	enum tc_markup markup;
	struct pending pending;
	struct held held;
	struct tc_buf scratch, unmarked;

	struct tc_text_lane *just_lost; /* if a loss was marked since the last event */
	enum tc_line_columns_time time; /* of the first event that had one */
	bool any_event, after_blank, is_perf;
	size_t longest_event_line;
	struct tc_line_tally unwrapped, continued, unterminated, interrupted;
};

static void reader_free(struct reader *r)
{
	tc_timeline_free(&r->timeline);
	tc_graph_free(&r->graph);
	tc_buf_free(&r->pending.body);
	tc_buf_free(&r->held.text);
	tc_buf_free(&r->scratch);
	tc_buf_free(&r->unmarked);
}

static bool is_call(const struct tc_body *body)
{
	return tc_text_is(body->name, "funcgraph_entry") ||
	       tc_text_is(body->name, "funcgraph_exit");
}

static bool is_lone_symbol(const char *text)
{
	struct tc_symbol_text symbol;

	return tc_take_symbol(&text, &symbol) && !*text;
}

static struct tc_error *add_graph_line(struct reader *r, struct pending *event, const char *text)
{
	const struct tc_origin *origin = &event->origin;
	struct tc_call_line call;
	struct tc_body body;

	if (!tc_call_parse(text, &call))
		return tc_tally_unused(r->out, origin->line, origin->nr_lines, text,
				       "not a call, a return or a comment");
	if (call.kind == TC_CALL_ARROW) {
		r->out->result->other_lines += origin->nr_lines;
		return NULL;
	}
	TC_TRY(tc_graph_advance(&r->graph, &event->origin, event->has_time));
	if (call.kind != TC_CALL_COMMENT)
		return tc_graph_add(&r->graph, origin, &call, event->has_time);
	tc_body_identify_comment(call.text, &r->scratch, &body);
	TC_TRY(tc_buf_error(&r->scratch));
	return tc_timeline_add(&r->timeline, origin, body.name, body.text);
}

static struct tc_error *add_event(struct reader *r, struct pending *event)
{
	const char *text = tc_buf_str(&event->body);
	struct tc_body body;

	TC_TRY(tc_buf_error(&event->body));
	if (event->is_graph)
		return add_graph_line(r, event, text);
	if (event->stack) {
		TC_TRY(tc_graph_advance(&r->graph, &event->origin, true));
		return tc_timeline_add_stack(&r->timeline, &event->origin, event->stack,
					     tc_text_of(text), event->nr_frames);
	}
	if (!*text)
		return tc_tally_unused(r->out, event->origin.line, event->origin.nr_lines, text,
				       "nothing follows the time");
	tc_body_identify(text, &r->scratch, &body);
	TC_TRY(tc_buf_error(&r->scratch));
	if (is_call(&body) && strchr(body.text, '|'))
		return add_graph_line(r, event, body.text);
	if (body.had_arguments)
		tc_line_tally_add(&r->graph.with_arguments, event->origin.line);
	TC_TRY(tc_graph_advance(&r->graph, &event->origin, true));
	if (body.name.data == text && tc_text_is(body.name, "function") &&
	    is_lone_symbol(body.text))
		return tc_graph_add_indented(&r->graph, &event->origin, body.text,
					     body.text - text);
	return tc_timeline_add(&r->timeline, &event->origin, body.name, body.text);
}

static struct tc_error *flush_pending(struct reader *r)
{
	struct tc_error *err = r->pending.origin.lane ? add_event(r, &r->pending) : NULL;

	r->pending.origin.lane = NULL;
	return err;
}

static struct tc_error *flush_held(struct reader *r)
{
	uint64_t number = r->held.number;
	const char *text = tc_buf_str(&r->held.text);

	if (!number)
		return NULL;
	r->held.number = 0;
	TC_TRY(tc_buf_error(&r->held.text));
	return tc_tally_unused(r->out, number, 1, text,
			       tc_line_columns_resembles(text) ? "its columns cannot be read" :
								 NULL);
}

/* `report` puts "NAME:" before the lines of an instance, and grep -n a number. */
static struct tc_blob instance_of(const struct tc_line_columns *head, bool logged)
{
	struct tc_blob name = head->before;

	if (logged || !name.size || tc_chars(head->before)[--name.size] != ':' ||
	    strspn(tc_chars(name), "0123456789") == name.size ||
	    memchr(tc_chars(name), ' ', name.size))
		name.size = 0;
	return name;
}

static void add_frame(struct pending *event, struct tc_blob frame)
{
	tc_buf_text(&event->body, frame);
	tc_buf_putc(&event->body, '\n');
	event->nr_frames++;
}

/* Returns why the head cannot be used, or NULL. */
static const char *check_head(struct reader *r, const struct tc_line_columns *head,
			      const struct tc_text_lane *lane)
{
	if (!lane)
		return "too many instances";
	if (!r->time)
		r->time = head->time;
	if (head->time && head->time != r->time)
		return "its time is not in the unit of the others";
	return NULL;
}

/* `origin` has the lines that the event starts with. */
static struct tc_error *start_event(struct reader *r, const struct tc_line_columns *head,
				    const char *text, struct tc_origin origin, bool logged)
{
	struct pending *event = &r->pending;
	struct tc_blob frame;
	const char *damage;

	TC_TRY(flush_pending(r));
	TC_TRY(tc_timeline_lane(&r->timeline, instance_of(head, logged), head->cpu, &origin.lane));
	/* trace-cmd 3.1 prints the instance before the mark of a loss instead of the event. */
	if (r->just_lost && r->just_lost->cpu == head->cpu && !head->before.size)
		origin.lane = r->just_lost;
	r->just_lost = NULL;
	damage = check_head(r, head, origin.lane);
	if (damage)
		return tc_tally_unused(r->out, origin.line, origin.nr_lines, text, damage);
	if (head->has_pid)
		TC_TRY(tc_timeline_name(&r->timeline, head));
	else if (origin.lane->pid == tc_text_lane_unknown_pid(origin.lane))
		tc_line_tally_add(&r->graph.nameless, origin.line);
	r->any_event = true;
	r->is_perf = head->is_perf;
	r->out->has_tgid |= head->has_tgid;
	origin.ts = head->ts;
	origin.pid = head->has_pid ? head->pid : origin.lane->pid;
	origin.tgid = head->has_tgid ? head->tgid : -1;
	origin.flags = head->flags;
	origin.preempt_count = head->preempt_count;
	*event = (struct pending){ .origin = origin,
				   .has_time = head->time != TC_LINE_COLUMNS_NO_TIME,
				   .is_graph = head->is_graph,
				   .logged = logged,
				   .after_blank = r->after_blank,
				   .body = event->body };
	event->body.len = 0;
	event->stack = head->is_graph ? TC_STACK_NONE : tc_body_stack(head->body, &frame);
	if (!event->stack)
		tc_buf_puts(&event->body, head->body);
	else if (frame.size)
		add_frame(event, frame);
	return NULL;
}

/* Whether the pending event's body is complete, may go on, or must go on. */
static struct tc_error *fit_of_pending(struct reader *r, enum tc_fit *fit)
{
	const char *text = tc_buf_str(&r->pending.body);
	struct tc_call_line call;
	struct tc_blob frame;
	struct tc_body body;

	if (r->pending.is_graph) {
		*fit = tc_call_parse(text, &call) ? TC_FIT_WHOLE : TC_FIT_NONE;
		return NULL;
	}
	tc_body_identify(text, &r->scratch, &body);
	if (!*text || !*body.text || tc_body_stack(text, &frame))
		*fit = body.is_whole ? TC_FIT_WHOLE : TC_FIT_NONE;
	else if (body.is_whole || (is_call(&body) && tc_call_parse(body.text, &call)))
		*fit = TC_FIT_WHOLE;
	else
		return tc_types_fit(&r->timeline.types, body.name, body.text, fit);
	return NULL;
}

/* What can still follow a body that is complete as it stands. */
static bool starts_a_part(const char *text)
{
	return tc_starts_with(text, "<-") || tc_starts_with(text, "->") ||
	       (tc_take_word(&text).size && *text == '=');
}

static bool has_word(const char *text)
{
	while (*text && !tc_is_word(*text))
		text++;
	return *text;
}

/* A mailer moves a word to the next line only if it did not fit, and leaves no long lines. */
static bool was_wrapped(const struct reader *r, const char *text)
{
	return r->longest_event_line <= MAX_WRAP && !tc_is_blank(*text) &&
	       r->pending.last_length + 1 + strcspn(text, " ") > MIN_WRAP;
}

/* Sets `joint` to what goes between the pending event and this line, or 0 if they are apart. */
static struct tc_error *find_joint(struct reader *r, const char *text, char *joint)
{
	const struct pending *event = &r->pending;
	/* In a text with a blank line after every line, those mean nothing. */
	bool apart = r->after_blank && !event->after_blank;
	enum tc_fit fit;

	*joint = 0;
	if (!event->origin.lane || event->closed || event->stack ||
	    event->body.len + strlen(text) >= TC_MAX_LINE || tc_line_columns_resembles(text))
		return NULL;
	TC_TRY(fit_of_pending(r, &fit));
	if (was_wrapped(r, text)) {
		if (fit == TC_FIT_NONE || starts_a_part(text) ||
		    (fit == TC_FIT_OPEN && (apart ? strchr(text, '=') != NULL : has_word(text))))
			*joint = ' ';
	} else if (fit != TC_FIT_WHOLE && !event->logged && !apart &&
		   (tc_is_blank(*text) || event->is_graph ||
		    ((r->header.is_report || r->header.is_kernel) && has_word(text)))) {
		*joint = '\n';
	}
	return NULL;
}

static void continue_event(struct reader *r, const struct tc_line *line, const char *text,
			   char joint)
{
	struct pending *event = &r->pending;
	struct tc_blob frame;

	if (joint == '\n' && !tc_is_blank(*text) && !event->is_graph && event->body.len &&
	    !event->loose_line) {
		event->loose_start = event->body.len;
		event->loose_line = line->number;
	}
	if (event->body.len)
		tc_buf_putc(&event->body, joint);
	else
		tc_take_blanks(&text);
	tc_buf_puts(&event->body, text);
	event->origin.nr_lines++;
	event->last_length = line->length;
	tc_line_tally_add(joint == ' ' ? &r->unwrapped : &r->continued, line->number);
	if (!event->is_graph && tc_body_stack(tc_buf_str(&event->body), &frame) && !frame.size) {
		event->stack = tc_body_stack(tc_buf_str(&event->body), &frame);
		event->body.len = 0;
		event->loose_line = 0;
	}
}

/* After the last event, such lines are more likely a prompt or a signature than a part of it. */
static struct tc_error *drop_loose_lines(struct reader *r)
{
	struct pending *event = &r->pending;
	char *rest;

	if (!event->origin.lane || !event->loose_line)
		return NULL;
	tc_buf_str(&event->body);
	TC_TRY(tc_buf_error(&event->body));
	rest = event->body.data + event->loose_start + 1;
	for (char *line; (line = strsep(&rest, "\n")); event->origin.nr_lines--) {
		TC_TRY(tc_tally_unused(r->out, event->loose_line++, 1, line, NULL));
		r->continued.count--;
	}
	event->body.len = event->loose_start;
	return NULL;
}

/* Long prefixes make a mailer break a line within its columns. */
static struct tc_error *join_held(struct reader *r, const struct tc_line *line, const char *text,
				  bool *joined)
{
	struct held *held = &r->held;
	size_t length = held->text.len;
	struct tc_origin origin = { .line = held->number, .nr_lines = 2 };
	struct tc_line_columns head;

	tc_buf_putc(&held->text, ' ');
	tc_buf_puts(&held->text, text);
	*joined = held->text.len < TC_MAX_LINE &&
		  tc_line_columns_parse(tc_buf_str(&held->text), &head) && !head.is_graph;
	held->text.len = length;
	if (!*joined)
		return NULL;
	held->number = 0;
	tc_line_tally_add(&r->unwrapped, line->number);
	TC_TRY(start_event(r, &head, held->text.data, origin, held->logged));
	r->pending.last_length = line->length;
	return NULL;
}

static struct tc_error *read_unknown(struct reader *r, const struct tc_line *line, const char *text,
				     bool logged)
{
	bool joined = false;
	char joint = 0;

	if (!logged && r->held.number)
		TC_TRY(join_held(r, line, text, &joined));
	if (joined)
		return NULL;
	if (!logged)
		TC_TRY(find_joint(r, text, &joint));
	if (joint) {
		continue_event(r, line, text, joint);
		return NULL;
	}
	TC_TRY(flush_held(r));
	r->pending.closed = true;
	r->held.number = line->number;
	r->held.logged = logged;
	r->held.text.len = 0;
	tc_buf_puts(&r->held.text, text);
	return NULL;
}

/* Reads a line that belongs to the trace and is no event. */
static struct tc_error *read_mark(struct reader *r, const char *text, bool logged, bool *known)
{
	struct tc_line_columns head, next;
	struct tc_text_lane *lane;
	int64_t lost;
	bool is_loss = tc_line_columns_parse_lost(text, &head, &lost);
	bool is_start = !is_loss && tc_line_columns_parse_start(text, &head.cpu);

	*known = true;
	if (!is_loss && !is_start && !tc_line_columns_parse_switch(text, &head, &next)) {
		*known = tc_text_header_read(&r->header, text);
		if (r->timeline.overwritten != r->header.overwritten)
			TC_TRY(flush_pending(r));
		r->timeline.overwritten = r->header.overwritten;
		return NULL;
	}
	TC_TRY(flush_pending(r));
	TC_TRY(tc_timeline_lane(&r->timeline, instance_of(&head, logged), head.cpu, &lane));
	if (!lane) {
		*known = false;
	} else if (is_start) {
		lane->starts_here = true;
	} else if (is_loss) {
		TC_TRY(tc_graph_break(&r->graph, lane));
		tc_timeline_lose(&r->timeline, lane, lost);
		r->just_lost = lane;
	} else {
		TC_TRY(tc_timeline_name(&r->timeline, &head));
		TC_TRY(tc_timeline_name(&r->timeline, &next));
		TC_TRY(tc_graph_switch(&r->graph, lane, head.pid, next.pid));
	}
	return NULL;
}

static struct tc_error *read_frame(struct reader *r, const struct tc_line *line,
				   struct tc_blob frame)
{
	if (r->pending.nr_frames == TC_IMPORT_MAX_FRAMES)
		return tc_tally_unused(r->out, line->number, 1, line->text,
				       "the stack is too deep");
	r->pending.origin.nr_lines++;
	add_frame(&r->pending, frame);
	return NULL;
}

/* A call chain has no heading: its kernel part and its user part each become a stack. */
static struct tc_error *read_perf_frame(struct reader *r, const struct tc_line *line,
					enum tc_stack_kind kind, struct tc_blob frame)
{
	struct pending *event = &r->pending;
	struct tc_origin origin = event->origin;

	if (event->stack != kind) {
		TC_TRY(flush_pending(r));
		origin.line = line->number;
		origin.nr_lines = 0;
		*event = (struct pending){ .origin = origin, .stack = kind, .body = event->body };
		event->body.len = 0;
	}
	return read_frame(r, line, frame);
}

/* For a line that is not blank. */
static struct tc_error *read_text(struct reader *r, const struct tc_parsed_line *parsed)
{
	const struct tc_line *line = &parsed->line;
	const char *text = line->text + parsed->prefix.length;
	struct tc_origin origin = { .line = line->number, .nr_lines = 1 };
	bool known, logged = parsed->prefix.logged;
	struct tc_blob frame;
	enum tc_stack_kind kind;

	if (parsed->has_columns) {
		TC_TRY(flush_held(r));
		if (line->too_long) {
			TC_TRY(flush_pending(r));
			return tc_tally_unused(r->out, line->number, 1, text, "it is too long");
		}
		TC_TRY(start_event(r, &parsed->head, text, origin, logged));
		r->pending.last_length = line->length;
		r->longest_event_line = TC_MAX(r->longest_event_line, line->length);
		return NULL;
	}
	if (r->pending.origin.lane && r->pending.stack && tc_body_frame(text, &frame))
		return read_frame(r, line, frame);
	kind = r->is_perf ? tc_body_perf_frame(text, &frame) : TC_STACK_NONE;
	if (kind && r->pending.origin.lane && !r->pending.closed)
		return read_perf_frame(r, line, kind, frame);
	TC_TRY(read_mark(r, text, logged, &known));
	if (!known)
		return read_unknown(r, line, text, logged);
	r->pending.closed = true;
	r->out->result->other_lines++;
	return flush_held(r);
}

static struct tc_error *read_line(struct reader *r, struct tc_parsed_line *parsed)
{
	struct tc_line *line = &parsed->line;
	bool blank;

	if (!r->markup && !r->any_event && tc_markup_starts(line->text))
		r->markup = TC_MARKUP_PAGE;
	if (r->markup) {
		struct tc_blob text = tc_markup_filter(&r->markup, tc_text_of(line->text));

		while (text.size && tc_is_blank(tc_chars(text)[text.size - 1]))
			text.size--;
		r->unmarked.len = 0;
		tc_buf_text(&r->unmarked, text);
		line->text = tc_buf_str(&r->unmarked);
		line->length = text.size;
		TC_TRY(tc_buf_error(&r->unmarked));
		tc_parsed_line_fill(parsed);
	}
	blank = parsed->prefix.length == line->length;
	r->out->result->lines++;
	r->out->result->other_lines += blank;
	if (!blank)
		TC_TRY(read_text(r, parsed));
	if (line->unterminated && !blank && r->pending.origin.lane && !r->pending.closed)
		tc_line_tally_add(&r->unterminated, line->number);
	if (line->interrupted && !blank && r->pending.origin.lane && !r->pending.closed)
		tc_line_tally_add(&r->interrupted, line->number);
	r->after_blank = blank;
	return NULL;
}

static struct tc_error *read_batch(void *user, struct tc_parsed_line *lines, size_t count,
				   double progress)
{
	struct reader *r = user;

	for (size_t i = 0; i < count; i++)
		TC_TRY(read_line(r, &lines[i]));
	return tc_output_progress(r->out, progress);
}

static const char *kind_of(const struct reader *r)
{
	if (r->markup)
		return "systrace HTML";
	if (r->header.is_dump)
		return "a console dump";
	if (r->is_perf)
		return "perf script text";
	if (r->header.is_report)
		return "report text";
	return r->header.is_android ? "atrace text" : "ftrace text";
}

static struct tc_error *no_events(const struct reader *r)
{
	if (r->header.nr_cpus || r->header.is_dump || r->header.is_android || r->any_event)
		return tc_error_new(TC_EFAILED, "this is %s, but it holds no events", kind_of(r));
	return tc_error_hint(
		tc_error_new(TC_EFORMAT, "no line is a trace event"),
		"import reads ftrace and report text, console dumps, systrace HTML and "
		"perf.data or its script");
}

static struct tc_error *write_file(struct reader *r)
{
	struct tc_output *out = r->out;

	TC_TRY(flush_held(r));
	TC_TRY(drop_loose_lines(r));
	TC_TRY(flush_pending(r));
	out->result->kind = kind_of(r);
	if (!out->nr_sorted)
		return no_events(r);
	tc_line_tally_warn(out, &r->unwrapped,
			   "joined to the line before, from which it was wrapped");
	tc_line_tally_warn(out, &r->continued, "kept as a further line of the event before");
	tc_line_tally_warn(out, &r->unterminated,
			   "the text ends within this line, which may be cut short");
	tc_line_tally_warn(out, &r->interrupted,
			   "a terminal's ^C, ^Z or ^\\ was left out; the line may be cut short");
	if (r->header.overwritten)
		tc_output_warn(out, "its header says that %s earlier events were overwritten",
			       tc_show_count(r->header.overwritten).text);
	TC_TRY(tc_graph_finish(&r->graph));
	r->timeline.nr_cpus = TC_MAX(r->timeline.nr_cpus, r->header.nr_cpus);
	r->timeline.in_ticks = r->time == TC_LINE_COLUMNS_TICKS;
	TC_TRY(tc_timeline_write(&r->timeline));
	TC_TRY(tc_output_set_uname(out, NULL, *r->header.release ? r->header.release : NULL, NULL));
	return tc_output_finish(out);
}

struct tc_error *tc_import_text(const struct tc_input *input, struct tc_output *out)
{
	__attribute__((cleanup(reader_free))) struct reader r = { .out = out, .timeline.out = out };
	TC_AUTO(tc_lines) *lines = NULL;
	uint64_t damaged;

	r.graph.timeline = &r.timeline;
	TC_TRY(tc_lines_open(input, &lines));
	TC_TRY(tc_lines_visit(lines, tc_context_threads(out->options->writer.ctx), read_batch, &r));
	if (tc_lines_damage(lines) && !r.any_event)
		return tc_error_new(TC_EFAILED, "%s", tc_lines_damage(lines));
	TC_TRY(write_file(&r));
	if (tc_lines_damage(lines))
		return tc_error_new(TC_EDAMAGED, "%s", tc_lines_damage(lines));
	damaged = out->result->damaged_lines;
	if (damaged)
		return tc_error_new(TC_EDAMAGED, "%s damaged line%s left out",
				    tc_show_count(damaged).text, damaged == 1 ? " was" : "s were");
	return NULL;
}
