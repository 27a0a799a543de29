/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "analyze/flame.h"

#include "analyze/describe.h"
#include "base/escape.h"
#include "base/io.h"

#define WRITE_SIZE (64U << 10)

/* The weights of one kind of span, each on a node named after the task, under the span's path. */
struct weights {
	struct tc_paths leaves;
	bool has_paths, in_ticks;
};

struct builder {
	const struct tc_flame_options *options;
	struct tc_flame *flame;
	struct weights weights[TC_NR_SPAN_KINDS];
	struct tc_paths tree; /* with the tasks outermost, and total weights */
	struct tc_path **sorted; /* its nodes, by parent and name */
	struct tc_map first_children; /* a node's, in `sorted` */
};

static struct tc_error *weigh(struct builder *b, const struct tc_span *span)
{
	struct weights *weights = &b->weights[span->kind];
	struct tc_path *leaf;

	weights->has_paths |= span->path != NULL;
	if (span->kind == TC_SPAN_STACK && !tc_name_is_wanted(b->options->events, span->name))
		return NULL;
	leaf = tc_paths_child(&weights->leaves, span->path, span->comm);
	TC_TRY_ALLOC(leaf);
	leaf->weight += span->kind == TC_SPAN_STACK ? 1 :
			span->kind == TC_SPAN_CALL  ? span->self :
						      span->duration;
	weights->in_ticks = span->flags & TC_SPAN_TICKS;
	return NULL;
}

static struct tc_error *read_trace(struct builder *b, struct tc_trace *trace)
{
	static const uint32_t kinds[] = {
		[TC_FLAME_ANY] = TC_SPAN_BIT(TC_SPAN_CALL) | TC_SPAN_BIT(TC_SPAN_STACK),
		[TC_FLAME_CALLS] = TC_SPAN_BIT(TC_SPAN_CALL),
		[TC_FLAME_STACKS] = TC_SPAN_BIT(TC_SPAN_STACK),
		[TC_FLAME_OFF_CPU] = TC_SPAN_BIT(TC_SPAN_SLEEP),
	};
	struct tc_span_options options = b->options->spans;
	const struct tc_span_batch *batch;

	options.kinds = kinds[b->options->kind];
	options.paths = true;
	options.clip = b->options->kind == TC_FLAME_OFF_CPU;
	TC_TRY(tc_spans_new(trace, &options, &b->flame->engine));
	do {
		TC_TRY(tc_spans_next(b->flame->engine, &batch));
		for (size_t i = 0; batch && i < batch->nr_spans; i++)
			TC_TRY(weigh(b, &batch->spans[i]));
	} while (batch);
	tc_spans_warn_of_limit(b->flame->engine);
	return NULL;
}

/* Sets the flame's kind, and gives the kind of span that it is made of. */
static struct tc_error *choose_kind(struct builder *b, struct tc_trace *trace,
				    enum tc_span_kind *out)
{
	const struct tc_span_counts *counts = tc_spans_counts(b->flame->engine);
	struct tc_span_options asked = b->options->spans;
	enum tc_flame_kind kind = b->options->kind;

	if (kind == TC_FLAME_ANY && !counts->call_entries && !counts->events[TC_SPAN_STACK])
		return tc_error_hint(tc_error_lacks_events(trace, &asked,
							   "function graphs and no stack traces",
							   tc_span_record_line(TC_SPAN_CALL)),
				     "or: %s", tc_span_record_line(TC_SPAN_STACK));
	if (kind == TC_FLAME_ANY)
		kind = counts->call_entries ? TC_FLAME_CALLS : TC_FLAME_STACKS;
	b->flame->kind = kind;
	*out = kind == TC_FLAME_CALLS  ? TC_SPAN_CALL :
	       kind == TC_FLAME_STACKS ? TC_SPAN_STACK :
					 TC_SPAN_SLEEP;
	asked.clip = kind == TC_FLAME_OFF_CPU;
	if (asked.clip &&
	    (counts->whole[*out] ? !b->weights[*out].has_paths : !counts->events[*out]))
		return tc_error_lacks_events(trace, &asked, "sched_switch events with stack traces",
					     "trace-cmd record -T -e sched_switch");
	if (!counts->events[*out])
		return tc_error_lacks_events(
			trace, &asked, kind == TC_FLAME_CALLS ? "function graphs" : "stack traces",
			tc_span_record_line(*out));
	return NULL;
}

/* The tree's node for `path` under `task`, or NULL when out of memory. */
static struct tc_path *plant(struct tc_paths *tree, struct tc_path *task,
			     const struct tc_path *path)
{
	struct tc_path *parent = path->parent ? plant(tree, task, path->parent) : task;

	return parent ? tc_paths_child(tree, parent, path->name) : NULL;
}

static struct tc_error *grow_tree(struct builder *b, const struct tc_paths *leaves,
				  struct tc_path *root)
{
	static const struct tc_path no_stack = { .name = "[no stack]" };

	tc_map_for_each (entry, &leaves->nodes) {
		const struct tc_path *leaf = entry->value;
		struct tc_path *node;

		if (!leaf->weight)
			continue;
		node = tc_paths_child(&b->tree, root, leaf->name);
		TC_TRY_ALLOC(node);
		node = plant(&b->tree, node, leaf->parent ? leaf->parent : &no_stack);
		TC_TRY_ALLOC(node);
		for (; node; node = node->parent)
			node->weight += leaf->weight;
	}
	return NULL;
}

static int compare_nodes(const void *a, const void *b)
{
	const struct tc_path *one = *(struct tc_path *const *)a,
			     *other = *(struct tc_path *const *)b;

	if (one->parent != other->parent)
		return (uintptr_t)one->parent < (uintptr_t)other->parent ? -1 : 1;
	return strcmp(one->name, other->name);
}

static struct tc_error *sort_tree(struct builder *b)
{
	size_t count = 0;

	b->sorted = calloc(b->tree.nodes.count + 1, sizeof(*b->sorted));
	TC_TRY_ALLOC(b->sorted);
	tc_map_for_each (entry, &b->tree.nodes)
		b->sorted[count++] = entry->value;
	qsort(b->sorted, count, sizeof(*b->sorted), compare_nodes);
	while (count--)
		TC_TRY_ALLOC(tc_map_put(&b->first_children, (uintptr_t)b->sorted[count]->parent,
					&b->sorted[count]));
	return NULL;
}

static void lay_out(struct builder *b, const struct tc_path *node, uint32_t depth, uint64_t offset)
{
	struct tc_flame_frame *frame = &b->flame->frames[b->flame->nr_frames++];
	struct tc_path **child = tc_map_get(&b->first_children, (uintptr_t)node);

	*frame = (struct tc_flame_frame){ node->name, offset, node->weight, node->weight, depth };
	for (; child && *child && (*child)->parent == node; child++) {
		lay_out(b, *child, depth + 1, offset);
		offset += (*child)->weight;
		frame->self -= (*child)->weight;
	}
}

static struct tc_error *build(struct builder *b, struct tc_trace *trace)
{
	struct tc_path root = { .name = "all" };
	enum tc_span_kind kind = TC_SPAN_CALL;

	TC_TRY(read_trace(b, trace));
	TC_TRY(choose_kind(b, trace, &kind));
	b->flame->in_ticks = b->weights[kind].in_ticks;
	b->flame->left_out = tc_spans_counts(b->flame->engine)->broken[kind];
	TC_TRY(grow_tree(b, &b->weights[kind].leaves, &root));
	TC_TRY(sort_tree(b));
	b->flame->frames = calloc(b->tree.nodes.count + 1, sizeof(*b->flame->frames));
	TC_TRY_ALLOC(b->flame->frames);
	lay_out(b, &root, 0, 0);
	return NULL;
}

struct tc_error *tc_flame_new(struct tc_trace *trace, const struct tc_flame_options *options,
			      struct tc_flame **out)
{
	TC_AUTO(tc_flame) *flame = calloc(1, sizeof(*flame));
	struct builder b = { .options = options, .flame = flame };
	struct tc_error *err;

	TC_TRY_ALLOC(flame);
	err = build(&b, trace);
	for (size_t i = 0; i < TC_ARRAY_SIZE(b.weights); i++)
		tc_paths_free(&b.weights[i].leaves);
	tc_paths_free(&b.tree);
	tc_map_free(&b.first_children, NULL);
	free(b.sorted);
	if (!err)
		*out = TC_TAKE(flame);
	return err;
}

void tc_flame_free(struct tc_flame *flame)
{
	if (!flame)
		return;
	tc_spans_free(flame->engine);
	free(flame->frames);
	free(flame);
}

/* Cuts `path` down to `depth` - 1 names, and adds one. A name's own semicolons become colons. */
static void set_name(struct tc_buf *path, uint32_t *path_depth, const struct tc_flame_frame *frame)
{
	size_t start;

	for (; *path_depth >= frame->depth; --*path_depth) {
		const char *last = path->len ? memrchr(path->data, ';', path->len) : NULL;

		path->len = last ? last - path->data : 0;
	}
	tc_buf_fill(path, ';', ++*path_depth > 1);
	start = path->len;
	tc_escape_terminal(path, frame->name, strlen(frame->name), false);
	for (size_t i = start; i < path->len; i++) {
		if (path->data[i] == ';')
			path->data[i] = ':';
	}
}

struct tc_error *tc_flame_write_folded(const struct tc_flame *flame, int fd, const char *name)
{
	TC_AUTO_BUF path = { 0 };
	TC_AUTO_BUF out = { 0 };
	uint32_t depth = 0;

	for (size_t i = 1; i < flame->nr_frames; i++) {
		set_name(&path, &depth, &flame->frames[i]);
		if (flame->frames[i].self) {
			tc_buf_add(&out, path.data, path.len);
			tc_buf_putc(&out, ' ');
			tc_buf_udec(&out, flame->frames[i].self);
			tc_buf_putc(&out, '\n');
		}
		TC_TRY_ALLOC(!path.failed && !out.failed);
		if (out.len >= WRITE_SIZE || i + 1 == flame->nr_frames) {
			TC_TRY(tc_write_all(fd, out.data, out.len, name));
			out.len = 0;
		}
	}
	return NULL;
}
