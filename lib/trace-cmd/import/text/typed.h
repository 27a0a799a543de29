/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A well-known event of one input: it learns from every body, then declares, then encodes. */
#pragma once

#include "import/draft.h"
#include "import/text/known.h"
#include "import/text/symbols.h"

struct tc_typed;

struct tc_error *tc_typed_new(const struct tc_known_event *known, struct tc_typed **out);
void tc_typed_free(struct tc_typed *typed);

struct tc_error *tc_typed_learn(struct tc_typed *typed, const char *body, bool *fits);

enum tc_fit {
	TC_FIT_NONE,
	TC_FIT_OPEN, /* it ends in text, which might go on */
	TC_FIT_WHOLE,
};

enum tc_fit tc_typed_fit(const struct tc_typed *typed, const char *body);

struct tc_error *tc_typed_declare(struct tc_typed *typed, struct tc_draft *draft);

/* Takes the name that an event gives a task. */
struct tc_task_sink {
	struct tc_error *(*name)(void *context, int32_t pid, struct tc_blob name);
	void *context;
};

/* Fills in `out->record`, unless no pattern fits. */
struct tc_error *tc_typed_encode(const struct tc_typed *typed, const char *body,
				 struct tc_output *out, struct tc_import_symbols *symbols,
				 const struct tc_task_sink *tasks, bool *fits);
