/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The viewer's open files, and its answers to the questions of viewer/protocol.js. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "cli/cli.h"
#include "view/details.h"

#define VIEW_MAX_COUNTERS 64

/* An index, and the thread that builds it. */
struct view_index {
	struct tc_lod *lod;
	pthread_t thread;
	bool has_thread;
	struct tc_error *_Atomic err; /* why it was not finished */
	size_t file;
	const struct tc_field *field;
};

struct view_file {
	const char *path;
	struct tc_trace *trace;
	struct tc_span_options scope;
	struct view_file *host; /* or NULL */
	bool is_host;
	struct view_index index;
};

/* Zeroed is closed. Any thread may ask it questions. */
struct viewer {
	struct tc_context ctx;
	atomic_bool closing;
	struct view_file *files;
	size_t nr_files;
	struct tc_trace *merged; /* of several files */
	uint64_t start, end;
	bool in_ticks;

	pthread_mutex_t lock; /* for the counters */
	struct view_index counters[VIEW_MAX_COUNTERS];
	size_t nr_counters;
};

struct view_question {
	struct viewer *view;
	struct tc_strings parameters; /* a name, its value, the next name... */
	int fd; /* its connection, whose end cancels it; or -1 */
	uint64_t next_look;
	struct tc_strings notes;
	struct tc_buf out; /* the answer, in JSON */
};

/* view.c */

/* Close it even after a failure. */
struct tc_error *view_open(struct viewer *view, const struct tc_strings *paths);
/* Builds the indexes in the background, and waits a moment for those of small traces. */
struct tc_error *view_start(struct viewer *view);
/* Cancels all work. */
void view_stop(struct viewer *view);
void view_close(struct viewer *view);
/* The index of a field's values, which is started on first use. */
struct tc_error *view_counter(struct viewer *view, size_t file, const struct tc_event *event,
			      const struct tc_field *field, struct view_index **out);
/* `name` is what follows "api/". One that is unknown is TC_EFORMAT. */
struct tc_error *view_answer(struct view_question *q, const char *name);
void view_question_free(struct view_question *q);
#define VIEW_AUTO_QUESTION __attribute__((cleanup(view_question_free))) struct view_question

/* The value of the next parameter of this name, from `*at`, which may be NULL. Or NULL. */
const char *view_parameter(const struct view_question *q, const char *name, size_t *at);
/* `out` keeps its value if the parameter is absent. */
struct tc_error *view_number(const struct view_question *q, const char *name, int64_t min,
			     int64_t max, int64_t *out);
/* The same for a time, which it puts on the trace's timeline. */
struct tc_error *view_time(const struct view_question *q, const char *name, uint64_t *out);

/* These append JSON. A name or a value gets the comma that it needs before it. */
void view_put(struct tc_buf *out, const char *json);
void view_put_text(struct tc_buf *out, const char *text);
void view_put_texts(struct tc_buf *out, const struct tc_strings *texts);
void view_put_number(struct tc_buf *out, int64_t number);
void view_put_real(struct tc_buf *out, double real);
void view_put_time(struct view_question *q, uint64_t time);
void view_put_name(struct tc_buf *out, const char *name);

/* view-tracks.c */

struct tc_error *view_answer_trace(struct view_question *q);
struct tc_error *view_answer_tracks(struct view_question *q);
struct tc_error *view_answer_fields(struct view_question *q);
/* The array that api/tracks has, or only the tracks in `keys`, which has a map for each file. */
struct tc_error *view_put_tracks(struct view_question *q, const struct tc_map *keys);
/* The id of a track, in quotes. */
void view_put_id(struct tc_buf *out, size_t file, uint64_t key);
struct tc_error *view_find_track(struct viewer *view, const char *id, struct view_index **index,
				 uint64_t *key);
/* The names of the tables that the first file holds. */
struct tc_error *view_stored_names(struct viewer *view, struct tc_strings *out);

/* view-tiles.c */

/* Numbers the names in one answer. Zeroed is empty. */
struct view_names {
	struct tc_intern texts;
	struct tc_map numbers;
	struct tc_buf json; /* what is between the array's brackets */
};

void view_names_free(struct view_names *names);
#define VIEW_AUTO_NAMES __attribute__((cleanup(view_names_free))) struct view_names
/* The value of one of Tiles.tracks. */
void view_put_items(struct view_question *q, struct view_names *names, const struct tc_items *list);
/* The track "activity" of all the files, with its name. It lowers `until` to what is indexed. */
struct tc_error *view_put_activity(struct view_question *q, struct view_names *names,
				   const struct tc_tiles *asked, uint64_t *until);
/* Ends Tiles.tracks, and adds the rest of Tiles. */
void view_end_tiles(struct view_question *q, struct view_names *names, uint64_t until);
/* A tc_detail_taker, whose context is the question. */
void view_put_detail(void *question, const struct tc_detail *detail);
struct tc_error *view_answer_tiles(struct view_question *q);
struct tc_error *view_answer_span(struct view_question *q);

/* view-tables.c */

struct tc_error *view_answer_events(struct view_question *q);
struct tc_error *view_answer_analysis(struct view_question *q);
struct tc_error *view_answer_sql(struct view_question *q);
struct tc_error *view_answer_cases(struct view_question *q);

/* view-server.c */

/* Serves until SIGINT, SIGTERM or SIGHUP. Port 0 is any that is free. */
struct tc_error *view_serve(struct viewer *view, uint16_t port, bool browser);

/* view-snapshot.c */

struct tc_error *view_write_snapshot(struct viewer *view, struct tc_time_range range,
				     const char *path);
