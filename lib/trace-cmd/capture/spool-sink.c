/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "capture/spool-sink.h"

#include "capture/meta-mark.h"

struct spool_sink {
	struct tc_sink sink;
	struct tc_spool_options options;
	struct tc_spool *spool;
	struct tc_meta_mark begun;
	bool ended;
};

static struct spool_sink *self_of(struct tc_sink *sink)
{
	return TC_CONTAINER_OF(sink, struct spool_sink, sink);
}

struct tc_spool *tc_spool_sink_spool(struct tc_sink *sink)
{
	return self_of(sink)->spool;
}

static struct tc_error *spool_begin(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct spool_sink *self = self_of(sink);

	self->begun = tc_meta_mark(meta);
	return tc_spool_new(&self->options, meta, &self->spool);
}

static struct tc_error *spool_pages(struct tc_sink *sink, size_t buffer, uint32_t cpu,
				    const void *pages, size_t size)
{
	return tc_spool_add_pages(self_of(sink)->spool, buffer, cpu, pages, size);
}

static struct tc_error *spool_names(struct tc_sink *sink, const void *text, size_t size)
{
	return tc_spool_set_part(self_of(sink)->spool, TC_PART_CMDLINES, text, size);
}

static struct tc_error *spool_end(struct tc_sink *sink, const struct tc_meta *meta)
{
	struct spool_sink *self = self_of(sink);
	struct tc_spool *spool = self->spool;

	for (int part = 0; part < TC_NR_PARTS; part++) {
		if (tc_meta_part_is_newer(meta, part, &self->begun))
			TC_TRY(tc_spool_set_part(spool, part, meta->parts[part].data,
						 meta->parts[part].size));
	}
	for (size_t i = self->begun.nr_options; i < meta->nr_options; i++)
		TC_TRY(tc_spool_add_option(spool, meta->options[i].id,
					   meta->options[i].payload.data,
					   meta->options[i].payload.size));
	for (size_t i = self->begun.nr_formats; i < meta->nr_formats; i++)
		TC_TRY(tc_spool_add_format(spool, meta->formats[i].system,
					   meta->formats[i].text.data, meta->formats[i].text.size));
	for (size_t i = 0; i < meta->nr_buffers; i++) {
		const struct tc_buffer *buffer = &meta->buffers[i];

		if (buffer->is_latency)
			TC_TRY(tc_spool_set_latency_text(spool, i, buffer->latency_text.data,
							 buffer->latency_text.size));
	}
	self->ended = true;
	return tc_spool_finish(spool);
}

static void spool_release(struct tc_sink *sink)
{
	struct spool_sink *self = self_of(sink);

	if (self->spool && !self->ended && !tc_spool_totals(self->spool).page_bytes)
		tc_spool_discard(self->spool);
	tc_spool_free(self->spool);
	free(self);
}

struct tc_error *tc_spool_sink_new(const struct tc_spool_options *options, struct tc_sink **out)
{
	struct spool_sink *self = malloc(sizeof(*self));

	TC_TRY_ALLOC(self);
	*self = (struct spool_sink){
		.sink = { .begin = spool_begin,
			  .pages = spool_pages,
			  .names = spool_names,
			  .end = spool_end,
			  .release = spool_release },
		.options = *options,
	};
	*out = &self->sink;
	return NULL;
}
