/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Moves the engine's state to or from bytes. Each piece has one routine for both directions, so
 * that what is saved is what is loaded. The bytes are untrusted: a failure sticks, and leaves
 * values that are safe to free.
 */
#pragma once

#include "spans/engine.h"

/* Part of each checkpoint's key. Raise it when the state, a rule or a stream's position changes. */
#define TC_SPANS_STATE_VERSION 2

struct tc_transfer {
	struct tc_spans *engine;
	struct span_machine *machine; /* whose CPUs and tasks are meant */
	struct tc_buf *out; /* NULL when loading */
	const uint8_t *in, *end;
	bool failed;

	/* A text or path is spelled once, and then known by its number, from 1. */
	struct tc_map text_numbers, path_numbers;
	const char **texts;
	size_t nr_texts;
	struct tc_loaded_path *paths;
	size_t nr_paths;
};

void tc_transfer_free(struct tc_transfer *t);
#define TC_AUTO_TRANSFER __attribute__((cleanup(tc_transfer_free))) struct tc_transfer

/* Each of these saves its value and returns it, or else returns the one that it loads. */
uint64_t tc_transfer_number(struct tc_transfer *t, uint64_t value, uint64_t max);
uint64_t tc_transfer_time(struct tc_transfer *t, uint64_t time);
const char *tc_transfer_text(struct tc_transfer *t, const char *text); /* interned, or NULL */
const char *tc_transfer_name(struct tc_transfer *t, const char *name); /* never NULL */
struct tc_path *tc_transfer_path(struct tc_transfer *t, struct tc_path *path);

static inline void tc_transfer_require(struct tc_transfer *t, bool holds)
{
	t->failed |= !t->out && !holds;
}

#define TRANSFER_UP_TO(t, member, max) ((member) = tc_transfer_number(t, member, max))
#define TRANSFER(t, member) TRANSFER_UP_TO(t, member, UINT64_MAX)
#define TRANSFER_CPU(t, member) TRANSFER_UP_TO(t, member, (t)->machine->nr_cpus - 1)
#define TRANSFER_TIME(t, member) ((member) = tc_transfer_time(t, member))
#define TRANSFER_TEXT(t, member) ((member) = tc_transfer_text(t, member))
#define TRANSFER_NAME(t, member) ((member) = tc_transfer_name(t, member))
#define TRANSFER_PATH(t, member) ((member) = tc_transfer_path(t, member))

/* state.c */

/* All that the rows so far have left behind. To load, reset the engine first. */
void tc_transfer_state(struct tc_transfer *t);
/* The part of it that counts events. */
void tc_transfer_counts(struct tc_transfer *t);
