/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/spool-sink.h"

#include <stdatomic.h>

struct spool_sink {
	struct tc_sink sink;
	struct tc_spool_options options;
	char *output, *temp_dir;
	struct tc_spool *spool;
	size_t nr_options, nr_formats; /* that the spool has */
	atomic_bool precious; /* it holds pages that are in no finished file */
	bool over; /* finished or discarded */
};

static struct spool_sink *self(struct tc_sink *sink)
{
	return TC_CONTAINER_OF(sink, struct spool_sink, sink);
}

static struct tc_error *point_to_spool(const struct spool_sink *s, struct tc_error *err)
{
	if (!err || !s->precious)
		return err;
	return tc_error_hint(err,
			     "what was recorded is kept in %s: 'trace-cmd restore' makes the file "
			     "from it",
			     tc_spool_folder(s->spool));
}

static struct tc_error *begin(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct spool_sink *s = self(sink);

	s->nr_options = meta->nr_options;
	s->nr_formats = meta->nr_formats;
	return tc_spool_new(&s->options, meta, &s->spool);
}

static struct tc_error *add_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				  const void *pages, size_t size)
{
	struct spool_sink *s = self(sink);

	s->precious = true;
	return point_to_spool(s, tc_spool_add_pages(s->spool, buffer, cpu, pages, size));
}

static struct tc_error *splice_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu, int pipe,
				     size_t size)
{
	struct spool_sink *s = self(sink);

	s->precious = true;
	return point_to_spool(s, tc_spool_splice_pages(s->spool, buffer, cpu, pipe, size));
}

static struct tc_error *set_names(struct tc_sink *sink, const void *text, size_t size)
{
	struct spool_sink *s = self(sink);

	return point_to_spool(s, tc_spool_set_part(s->spool, TC_PART_CMDLINES, text, size));
}

static struct tc_error *add_option(struct tc_sink *sink, uint16_t id, const void *payload,
				   size_t size)
{
	struct spool_sink *s = self(sink);

	return point_to_spool(s, tc_spool_add_option(s->spool, id, payload, size));
}

static struct tc_error *finish(struct spool_sink *s, const struct tc_meta *meta)
{
	for (int part = 0; part < TC_NR_PARTS; part++) {
		if (meta->parts[part].size)
			TC_TRY(tc_spool_set_part(s->spool, part, meta->parts[part].data,
						 meta->parts[part].size));
	}
	for (size_t i = s->nr_formats; i < meta->nr_formats; i++)
		TC_TRY(tc_spool_add_format(s->spool, meta->formats[i].system,
					   meta->formats[i].text.data, meta->formats[i].text.size));
	for (size_t i = s->nr_options; i < meta->nr_options; i++)
		TC_TRY(tc_spool_add_option(s->spool, meta->options[i].id,
					   meta->options[i].payload.data,
					   meta->options[i].payload.size));
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		struct tc_blob text = meta->buffers[i].latency_text;

		if (meta->buffers[i].is_latency)
			TC_TRY(tc_spool_set_latency_text(s->spool, i, text.data, text.size));
	}
	TC_TRY(tc_spool_finish(s->spool));
	s->over = true;
	return NULL;
}

static struct tc_error *end(struct tc_sink *sink, const struct tc_meta *meta)
{
	return point_to_spool(self(sink), finish(self(sink), meta));
}

static void release(struct tc_sink *sink)
{
	struct spool_sink *s = self(sink);

	if (!s->precious)
		tc_spool_sink_discard(sink);
	tc_spool_free(s->spool);
	free(s->output);
	free(s->temp_dir);
	free(s);
}

struct tc_error *tc_spool_sink_new(const struct tc_spool_options *options, struct tc_sink **out)
{
	struct spool_sink *s = calloc(1, sizeof(*s));

	TC_TRY_ALLOC(s);
	s->sink = (struct tc_sink){ begin, add_pages, splice_pages, set_names,
				    end,   release,   add_option };
	s->options = *options;
	s->options.output = s->output = strdup(options->output);
	s->options.temp_dir = s->temp_dir = options->temp_dir ? strdup(options->temp_dir) : NULL;
	if (!s->output || (options->temp_dir && !s->temp_dir)) {
		release(&s->sink);
		return tc_error_nomem();
	}
	*out = &s->sink;
	return NULL;
}

struct tc_spool_totals tc_spool_sink_totals(struct tc_sink *sink)
{
	return self(sink)->spool ? tc_spool_totals(self(sink)->spool) :
				   (struct tc_spool_totals){ 0 };
}

void tc_spool_sink_discard(struct tc_sink *sink)
{
	struct spool_sink *s = self(sink);

	if (s->spool && !s->over)
		tc_spool_discard(s->spool);
	s->over = true;
}
