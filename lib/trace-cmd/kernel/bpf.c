/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/bpf-private.h"

#if TC_LOADS_BPF

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/io.h"

#define MAX_FILE_MIB 256
/* Of the verifier's log, whose last lines have the reason. */
#define LINES_SHOWN 12
#define LOG_BEGIN "-- BEGIN PROG LOAD LOG --\n"
#define LOG_END "-- END PROG LOAD LOG --"
/* PIDFD_THREAD, of Linux 6.9. */
#define ANY_THREAD O_EXCL

/* libbpf tells its reasons to one function for the whole process. */
static _Thread_local struct tc_buf heard;
static _Thread_local bool is_hearing;

static int hear(enum libbpf_print_level level, const char *fmt, va_list args)
{
	char *line;

	if (!is_hearing || level != LIBBPF_WARN || vasprintf(&line, fmt, args) < 0)
		return 0;
	tc_buf_puts(&heard, line + (tc_starts_with(line, "libbpf: ") ? strlen("libbpf: ") : 0));
	free(line);
	return 0;
}

static libbpf_print_fn_t start_hearing(void)
{
	is_hearing = true;
	return libbpf_set_print(hear);
}

static void stop_hearing(const libbpf_print_fn_t *before)
{
	libbpf_set_print(*before);
	tc_buf_free(&heard);
	is_hearing = false;
}

/* Until the end of the scope. */
#define HEAR_LIBBPF()                                                                              \
	__attribute__((cleanup(stop_hearing), unused)) libbpf_print_fn_t before = start_hearing()

static struct tc_error *add_last_lines(struct tc_error *err, const char *text, const char *end)
{
	TC_AUTO_FREE char *copy = strndup(text, end - text);
	TC_AUTO_STRINGS lines = { 0 };

	if (!copy || !tc_strings_split(&lines, copy, "\n"))
		return err;
	for (size_t i = lines.count - TC_MIN(lines.count, LINES_SHOWN); i < lines.count; i++) {
		if (!tc_starts_with(lines.items[i], "processed ") &&
		    !strstr(lines.items[i], "Retrying without BTF"))
			err = tc_error_hint(err, "%s", lines.items[i]);
	}
	return err;
}

/* Adds what libbpf has said. */
static struct tc_error *explain(struct tc_error *err)
{
	const char *text = tc_buf_str(&heard);

	return add_last_lines(err, text, text + strlen(text));
}

static struct tc_error *explain_refusal(const struct tc_bpf *bpf, int cause)
{
	const char *text = tc_buf_str(&heard), *log = strstr(text, LOG_BEGIN), *line;
	const char *end = log ? strstr(log, LOG_END) : NULL;

	if (!end)
		return explain(tc_error_errno(cause, "cannot load it"));
	line = memrchr(text, '\n', log - text);
	line = line ? line + 1 : text;
	line += strcspn(line, "' ");
	log += strlen(LOG_BEGIN);
	tc_log(bpf->ctx, TC_LOG_INFO, "%.*s", (int)(end - log), log);
	return add_last_lines(tc_error_new(TC_EFAILED,
					   "the verifier refused the program%.*s; its log ends:",
					   (int)strcspn(line, ":"), line),
			      log, end);
}

static struct tc_error *read_image(struct tc_bpf_file *file)
{
	struct stat about;

	if (stat(file->path, &about) == 0 &&
	    (S_ISCHR(about.st_mode) || about.st_size >> 20 >= MAX_FILE_MIB))
		return tc_error_new(TC_ELIMIT, "%s: a BPF object is a file of less than %d MiB",
				    file->path, MAX_FILE_MIB);
	TC_TRY(tc_read_file(file->path, &file->image));
	if (file->image.len >= sizeof(Elf64_Ehdr) &&
	    memcmp(file->image.data, ELFMAG, SELFMAG) == 0 &&
	    ((const Elf64_Ehdr *)file->image.data)->e_machine == EM_BPF)
		return NULL;
	return tc_error_hint(tc_error_new(TC_EFORMAT, "%s: not a BPF object for this machine",
					  file->path),
			     "clang -O2 -g -target bpf -c makes one");
}

static bool is_recorded(const struct bpf_map *map)
{
	return !bpf_map__is_internal(map) && !tc_streq(bpf_map__name(map), TC_BPF_DROPPED_MAP) &&
	       !tc_starts_with(bpf_map__name(map), "__bpf_usdt") &&
	       (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF || tc_bpf_is_table(bpf_map__type(map)));
}

static struct tc_error *prepare_map(struct tc_bpf *bpf, const struct tc_bpf_file *file,
				    struct bpf_map *map)
{
	enum bpf_map_type type = bpf_map__type(map);
	const char *name = bpf_map__name(map);

	if (type == BPF_MAP_TYPE_STRUCT_OPS)
		return tc_error_new(TC_EUNSUPPORTED,
				    "%s is a struct_ops, which would outlive the recording", name);
	if (bpf_map__pin_path(map))
		tc_log(bpf->ctx, TC_LOG_WARNING, "%s: the map %s will not be pinned", file->path,
		       name);
	bpf_map__set_pin_path(map, NULL);
	if (type == BPF_MAP_TYPE_PERF_EVENT_ARRAY || type == BPF_MAP_TYPE_STACK_TRACE)
		tc_log(bpf->ctx, TC_LOG_WARNING, "%s: the map %s is a %s, which is not recorded",
		       file->path, name, libbpf_bpf_map_type_str(type));
	for (const struct tc_bpf_file *other = bpf->files; other < file && is_recorded(map);
	     other++) {
		if (bpf_object__find_map_by_name(other->object, name))
			return tc_error_new(TC_EUSAGE, "%s has a map named %s too", other->path,
					    name);
	}
	return type == BPF_MAP_TYPE_RINGBUF ? tc_bpf_add_ring(bpf, file, map) : NULL;
}

static struct tc_error *open_object(struct tc_bpf *bpf, struct tc_bpf_file *file, bool destructive,
				    bool *prints)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = tc_base_name(file->path));
	struct bpf_map *map;

	HEAR_LIBBPF();
	file->object = bpf_object__open_mem(file->image.data, file->image.len, &options);
	if (!file->object)
		return explain(tc_error_new(TC_EFORMAT, "libbpf cannot read it"));
	TC_TRY(tc_bpf_check(file, destructive, prints));
	bpf_object__for_each_map (map, file->object)
		TC_TRY(prepare_map(bpf, file, map));
	return NULL;
}

struct tc_error *tc_bpf_open(const struct tc_plan_bpf *plan, const struct tc_context *ctx,
			     struct tc_bpf **out, struct tc_bpf_traits *traits)
{
	TC_AUTO(tc_bpf) *bpf = malloc(sizeof(*bpf));

	TC_TRY_ALLOC(bpf);
	*bpf = (struct tc_bpf){ ctx, .epoll = -1 };
	*traits = (struct tc_bpf_traits){ 0 };
	for (size_t i = 0; i < plan->files.count; i++) {
		struct tc_bpf_file *file = TC_PUSH(bpf->files, bpf->nr_files);

		TC_TRY_ALLOC(file);
		file->path = plan->files.items[i];
		TC_TRY(read_image(file));
		TC_TRY(tc_error_wrap(open_object(bpf, file, plan->destructive, &traits->prints),
				     "%s", file->path));
	}
	for (size_t i = 0; i < plan->settings.count; i++)
		TC_TRY(tc_error_wrap(tc_bpf_set_variable(bpf, plan->settings.items[i]),
				     "--bpf-set"));
	traits->nr_rings = bpf->nr_rings;
	*out = TC_TAKE(bpf);
	return NULL;
}

void tc_bpf_free(struct tc_bpf *bpf)
{
	if (!bpf)
		return;
	tc_bpf_detach(bpf);
	for (size_t i = 0; i < bpf->nr_rings; i++)
		tc_bpf_ring_release(&bpf->rings[i]);
	for (size_t i = 0; i < bpf->nr_files; i++) {
		bpf_object__close(bpf->files[i].object);
		tc_buf_free(&bpf->files[i].image);
	}
	tc_auto_close(&bpf->epoll);
	tc_buf_free(&bpf->padded);
	free(bpf->rings);
	free(bpf->files);
	free(bpf);
}

/* The mark is kept in the task itself, so a pid that is given out again does not inherit it. */
static struct tc_error *mark_task(const struct bpf_map *map, int32_t pid)
{
	TC_AUTO_CLOSE int task = (int)syscall(SYS_pidfd_open, pid, 0);

	if (task < 0 && errno != ESRCH)
		task = (int)syscall(SYS_pidfd_open, pid, ANY_THREAD);
	if (task < 0 && errno == EINVAL)
		return tc_error_new(TC_EUNSUPPORTED,
				    "before Linux 6.9, it can be told only of a process's "
				    "first thread, and %d is another",
				    pid);
	if (task >= 0 && bpf_map__update_elem(map, &task, sizeof(task), &(uint32_t){ 1 },
					      sizeof(uint32_t), BPF_ANY) == 0)
		return NULL;
	return errno == ESRCH || errno == ENOENT ?
		       NULL :
		       tc_error_errno(errno, "cannot tell it of the task %d", pid);
}

static struct tc_error *load_object(const struct tc_bpf *bpf, const struct tc_bpf_file *file,
				    const int32_t *traced, size_t nr_traced)
{
	const struct bpf_map *tasks = bpf_object__find_map_by_name(file->object, TC_BPF_TASKS_MAP);

	HEAR_LIBBPF();
	if (tasks && !nr_traced)
		return tc_error_new(
			TC_EUSAGE,
			"it asks which tasks are traced: give a command, -P or --process");
	if (bpf_object__load(file->object) < 0)
		return explain_refusal(bpf, errno);
	for (size_t i = 0; tasks && i < nr_traced; i++)
		TC_TRY(mark_task(tasks, traced[i]));
	return NULL;
}

struct tc_error *tc_bpf_load(struct tc_bpf *bpf, const int32_t *traced, size_t nr_traced,
			     struct tc_meta *meta)
{
	int nr_possible = libbpf_num_possible_cpus();

	if (nr_possible < 0)
		return tc_error_errno(-nr_possible, "cannot count the possible CPUs");
	bpf->nr_possible_cpus = nr_possible;
	bpf->nr_cpus = meta->nr_cpus;
	for (size_t i = 0; i < bpf->nr_files; i++)
		TC_TRY(tc_error_wrap(load_object(bpf, &bpf->files[i], traced, nr_traced), "%s",
				     bpf->files[i].path));
	return tc_bpf_open_rings(bpf, meta);
}

static struct tc_error *attach_program(struct tc_bpf *bpf, const struct tc_bpf_file *file,
				       const struct bpf_program *program)
{
	const char *name = bpf_program__name(program),
		   *section = bpf_program__section_name(program);
	struct bpf_link **link = TC_PUSH(bpf->links, bpf->nr_links);

	HEAR_LIBBPF();
	TC_TRY_ALLOC(link);
	/* It may be what another program's tail call leads to. */
	if (!strchr(section, '/')) {
		tc_log(bpf->ctx, TC_LOG_WARNING,
		       "%s: %s is not attached, since its section, %s, names no place", file->path,
		       name, section);
		return NULL;
	}
	*link = bpf_program__attach(program);
	return *link ? NULL :
		       explain(tc_error_errno(errno, "%s: cannot attach %s to %s", file->path, name,
					      section));
}

struct tc_error *tc_bpf_attach(struct tc_bpf *bpf)
{
	struct bpf_program *program;

	bpf->attached_at = tc_now();
	for (size_t i = 0; i < bpf->nr_files; i++) {
		bpf_object__for_each_program (program, bpf->files[i].object) {
			if (bpf_program__autoload(program))
				TC_TRY(attach_program(bpf, &bpf->files[i], program));
		}
	}
	return NULL;
}

void tc_bpf_detach(struct tc_bpf *bpf)
{
	while (bpf->nr_links)
		bpf_link__destroy(bpf->links[--bpf->nr_links]);
	free(TC_TAKE(bpf->links));
}

#endif
