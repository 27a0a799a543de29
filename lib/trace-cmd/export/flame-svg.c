/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A flame graph as SVG. Each frame is an <svg> of its own, which clips its label and is placed in
 * percent, so the picture needs no script and fits any window. Names from the trace appear only as
 * escaped content, and the script only ever moves them as text.
 */
#include <inttypes.h>

#include "base/escape.h"
#include "base/io.h"
#include "base/map.h"
#include "base/units.h"
#include "export/flame.h"
#include "export/viewer-files.h"

#define WIDTH 1200
#define ROW_HEIGHT 17U
#define HEADER_HEIGHT 62U
#define FOOTER_HEIGHT 30U
/* Browsers slow down with more, so the narrowest are left out. */
#define MAX_FRAMES 20000U
/* In pixels. viewer/flame-svg.js has the same two figures. */
#define MIN_FRAME_WIDTH 0.2
#define MIN_LABEL_WIDTH 16

static const char style[] = "text, input { font: 12px Verdana, 'DejaVu Sans', sans-serif; }\n"
			    "text { fill: #111; white-space: pre; }\n"
			    "#title { font-size: 16px; font-weight: bold; }\n"
			    "#reset { fill: #04c; text-decoration: underline; }\n"
			    "#reset, #frames > svg { cursor: pointer; }\n"
			    "#frames rect { stroke: #fff; stroke-width: 0.6; }\n"
			    "#frames .narrow rect { stroke-width: 0; }\n"
			    "#frames > svg:hover rect { stroke: #000; stroke-width: 2; }\n"
			    "#frames .found rect { fill: #e060e0; }\n"
			    ".caller { opacity: 0.5; }\n"
			    ".hidden, .narrow text { display: none; }\n"
			    "input { box-sizing: border-box; width: 100%; }\n";

struct flame {
	bool several; /* the tables are gathered from several files */
	uint64_t file_start, file_end; /* the offsets of the one that is being read */
	bool stacks, off_cpu, cpu_time, in_ticks, compared, has_probes;
	uint64_t total, left_out, nr_frames;
	/* Of a comparison: the baseline's weight, its part in frames that are gone, and a scale. */
	uint64_t before, gone, largest_change;
};

/* A row of the table `frames`. */
struct box {
	uint32_t depth;
	const char *name;
	uint64_t offset, total, self, before;
};

static struct box frame_in(const struct flame *flame, const struct tc_datum *row)
{
	return (struct box){ row[0].unsigned_number, row[1].bytes,
			     row[2].unsigned_number, row[3].unsigned_number,
			     row[4].unsigned_number, flame->compared ? row[5].unsigned_number : 0 };
}

static uint64_t change_of(const struct box *frame)
{
	return TC_MAX(frame->total, frame->before) - TC_MIN(frame->total, frame->before);
}

static void put_weight(struct tc_buf *out, const struct flame *flame, uint64_t weight)
{
	if (flame->stacks)
		tc_buf_printf(out, "%s stack%s", tc_show_count(weight).text,
			      weight == 1 ? "" : "s");
	else if (flame->in_ticks)
		tc_buf_printf(out, "%s ticks", tc_show_count(weight).text);
	else
		tc_buf_puts(out, tc_show_duration(weight).text);
}

static void put_change(struct tc_buf *out, const struct flame *flame, uint64_t now, uint64_t before)
{
	if (!before) {
		tc_buf_puts(out, "new");
		return;
	}
	tc_buf_puts(out, "was ");
	put_weight(out, flame, before);
	tc_buf_printf(out, ", %+.1f%%", 100 * ((double)now - (double)before) / (double)before);
}

/* Red for more and blue for less, the deeper the larger the change; grey for none. */
static void put_change_colour(struct tc_buf *out, const struct flame *flame,
			      const struct box *frame)
{
	double share = (double)change_of(frame) / (double)TC_MAX(flame->largest_change, 1);
	unsigned int pale = 228 - (unsigned int)(128 * share),
		     full = 228 + (unsigned int)(27 * share);
	bool grew = frame->total > frame->before;

	tc_buf_printf(out, "#%02x%02x%02x", grew ? full : pale, pale, grew ? pale : full);
}

/* Warm for work and cool for sleep. A name always has the same colour; tasks are grey. */
static void put_colour(struct tc_buf *out, const struct flame *flame, const struct box *frame)
{
	uint64_t hash = tc_hash_bytes(frame->name, strlen(frame->name));
	unsigned int one = hash >> 40 & 63, other = hash >> 50 & 127;

	if (flame->compared)
		put_change_colour(out, flame, frame);
	else if (frame->depth < 2U + flame->several)
		tc_buf_printf(out, "#%06x", (190 + one / 2) * 0x10101);
	else if (flame->off_cpu)
		tc_buf_printf(out, "#%02x%02x%02x", 110 + one, 165 + other / 3, 224 + one / 2);
	else
		tc_buf_printf(out, "#%02x%02x%02x", 224 + one / 2, 110 + other * 3 / 4,
			      40 + one / 2);
}

static void put_frame(struct tc_buf *out, const struct flame *flame, const struct box *frame,
		      uint32_t max_depth)
{
	double whole = (double)TC_MAX(flame->total, 1);
	double share = (double)frame->total / whole, pixels = share * WIDTH;

	tc_buf_printf(out, "<svg class=\"%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%u\"",
		      pixels < MIN_FRAME_WIDTH ? "hidden" :
		      pixels < MIN_LABEL_WIDTH ? "narrow" :
						 "",
		      100 * (double)frame->offset / whole, (max_depth - frame->depth) * ROW_HEIGHT,
		      100 * share, ROW_HEIGHT - 1);
	tc_buf_printf(out, " data-left=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\"><title>",
		      frame->offset, frame->total);
	tc_escape_xml(out, frame->name, strlen(frame->name));
	tc_buf_puts(out, " (");
	put_weight(out, flame, frame->total);
	tc_buf_printf(out, ", %.2f%%", 100 * share);
	if (frame->self && frame->self < frame->total) {
		tc_buf_puts(out, "; self ");
		put_weight(out, flame, frame->self);
	}
	if (flame->compared) {
		tc_buf_puts(out, "; ");
		put_change(out, flame, frame->total, frame->before);
	}
	tc_buf_puts(out, ")</title><rect width=\"100%\" height=\"100%\" fill=\"");
	put_colour(out, flame, frame);
	tc_buf_puts(out, "\"/><text x=\"3\" y=\"12\">");
	tc_escape_xml(out, frame->name, strlen(frame->name));
	tc_buf_puts(out, "</text></svg>\n");
}

/* Of several files, each stands on the common root, under its own name. */
static struct box next_frame(struct flame *flame, const struct tc_datum *row)
{
	struct box frame = frame_in(flame, row + flame->several);

	if (!flame->several)
		return frame;
	if (!frame.depth++) {
		frame.name = row->bytes;
		flame->file_start = flame->file_end;
		flame->file_end += frame.total;
	}
	frame.offset += flame->file_start;
	return frame;
}

/* Which frames are drawn. */
struct extent {
	uint64_t min_weight;
	size_t nr_frames;
	uint32_t max_depth;
};

/* Tries each of a rising series of least weights, all in one pass. */
static struct tc_error *measure(const struct tc_table *table, struct flame *flame,
				struct extent *out)
{
	struct extent tried[128] = { { .min_weight = flame->total > 0 } };
	TC_AUTO_CURSOR frames = { .table = table };
	size_t last = 0, chosen = 0;
	uint32_t gone_from = UINT32_MAX; /* the depth of the frame that is gone, while within it */

	for (; tried[last].min_weight <= UINT64_MAX / 2; last++)
		tried[last + 1].min_weight =
			tried[last].min_weight + tried[last].min_weight / 2 + 1;
	while (tc_table_next(&frames)) {
		struct box frame = next_frame(flame, frames.row);

		flame->largest_change = TC_MAX(flame->largest_change, change_of(&frame));
		if (frame.depth <= gone_from) {
			gone_from = frame.total ? UINT32_MAX : frame.depth;
			flame->gone += frame.total ? 0 : frame.before;
		}
		for (size_t i = 0; i <= last && frame.total >= tried[i].min_weight; i++) {
			tried[i].nr_frames++;
			tried[i].max_depth = TC_MAX(tried[i].max_depth, frame.depth);
		}
	}
	while (chosen < last && tried[chosen].nr_frames > MAX_FRAMES)
		chosen++;
	flame->nr_frames = tried[0].nr_frames;
	*out = tried[chosen];
	return TC_TAKE(frames.err);
}

static struct tc_error *read_total(const struct tc_result *result, struct flame *flame)
{
	TC_AUTO_CURSOR total = { 0 };

	TC_TRY(tc_result_find(result, "total", &total.table));
	while (tc_table_next(&total)) {
		flame->stacks = tc_streq(tc_table_get(&total, "kind").bytes, "stacks");
		flame->off_cpu = tc_streq(tc_table_get(&total, "kind").bytes, "off-cpu");
		flame->cpu_time = tc_streq(tc_table_get(&total, "kind").bytes, "cpu-time");
		flame->has_probes |= tc_table_get(&total, "has_probes").unsigned_number != 0;
		flame->several = tc_table_column(total.table, "file") >= 0;
		flame->compared = tc_table_column(total.table, "baseline") >= 0;
		flame->before += tc_table_get(&total, "baseline").unsigned_number;
		flame->total += tc_table_get(&total, "weight").unsigned_number;
		flame->left_out += tc_table_get(&total, "left_out").unsigned_number;
	}
	return TC_TAKE(total.err);
}

static void put_caption(struct tc_buf *out, const struct flame *flame, const struct extent *extent)
{
	bool calls = !flame->stacks && !flame->off_cpu && !flame->cpu_time;

	tc_buf_puts(out, calls && flame->has_probes ? "Time in functions: " :
			 calls			    ? "Time in kernel functions: " :
			 flame->stacks		    ? "Stack traces, by count: " :
			 flame->cpu_time	    ? "CPU time, by samples: " :
						      "Time blocked: ");
	put_weight(out, flame, flame->total);
	if (flame->compared) {
		tc_buf_puts(out, " (");
		put_change(out, flame, flame->total, flame->before);
		tc_buf_puts(out, "). Red grew, blue shrank");
	}
	if (flame->gone) {
		tc_buf_puts(out, ". In stacks that are gone: ");
		put_weight(out, flame, flame->gone);
	}
	if (flame->left_out)
		tc_buf_printf(out, ". Left out: %s incomplete %s%s",
			      tc_show_count(flame->left_out).text, calls ? "call" : "sleep",
			      flame->left_out == 1 ? "" : "s");
	if (extent->nr_frames < flame->nr_frames)
		tc_buf_printf(out, ". Not drawn: the %s narrowest frames",
			      tc_show_count(flame->nr_frames - extent->nr_frames).text);
	tc_buf_putc(out, '.');
}

static void put_head(struct tc_buf *out, const struct flame *flame, const char *title,
		     const struct extent *extent)
{
	unsigned int height = HEADER_HEIGHT + (extent->max_depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT;

	tc_buf_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
		      "<style>\n%s</style>\n"
		      "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		      "<text id=\"title\" x=\"1%%\" y=\"24\">",
		      WIDTH, height, style);
	tc_escape_xml(out, title, strlen(title));
	tc_buf_puts(out, "</text>\n<text x=\"1%\" y=\"46\">");
	put_caption(out, flame, extent);
	tc_buf_printf(
		out,
		"</text>\n<g id=\"tools\" class=\"hidden\">\n"
		"<foreignObject x=\"75%%\" y=\"6\" width=\"24%%\" height=\"26\">"
		"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
		"aria-label=\"Search\" placeholder=\"Search (a regular expression)\"/>"
		"</foreignObject>\n"
		"<text id=\"found\" x=\"75%%\" y=\"46\"/>\n"
		"<text id=\"reset\" x=\"99%%\" y=\"46\" text-anchor=\"end\">Reset zoom</text>\n"
		"<text id=\"details\" x=\"1%%\" y=\"%u\">"
		"Click a frame to zoom. Press / to search, and Esc to reset.</text>\n</g>\n"
		"<svg id=\"frames\" x=\"1%%\" y=\"%u\" width=\"98%%\">\n",
		height - FOOTER_HEIGHT / 3, HEADER_HEIGHT);
}

struct tc_error *tc_flame_write_svg(const struct tc_result *result, const char *title, int fd,
				    const char *name)
{
	struct flame flame = { .in_ticks = result->durations_in_ticks };
	TC_AUTO_CURSOR frames = { 0 };
	TC_AUTO_BUF out = { 0 };
	struct extent extent;

	TC_TRY(read_total(result, &flame));
	TC_TRY(tc_result_find(result, "frames", &frames.table));
	TC_TRY(measure(frames.table, &flame, &extent));
	put_head(&out, &flame, title, &extent);
	flame.file_end = 0;
	if (flame.several)
		put_frame(&out, &flame,
			  &(struct box){
				  .name = "all", .total = flame.total, .before = flame.before },
			  extent.max_depth);
	while (tc_table_next(&frames)) {
		struct box frame = next_frame(&flame, frames.row);

		if (frame.total >= extent.min_weight)
			put_frame(&out, &flame, &frame, extent.max_depth);
	}
	TC_TRY(TC_TAKE(frames.err));
	tc_buf_printf(&out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		      tc_viewer_flame_script);
	TC_TRY(tc_buf_error(&out));
	return tc_write_all(fd, out.data, out.len, name);
}
