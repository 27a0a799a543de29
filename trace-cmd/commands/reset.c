/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "kernel/reset.h"
#include "base/suggest.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "kernel/instance-mark.h"
#include "kernel/tracefs.h"

/* One -t, -B or -a, with the -b and -d that followed it. */
struct target {
	const char *name; /* "" for the top buffer; NULL for every instance */
	int64_t size_kb;
	bool remove;
};

struct reset_args {
	struct target *targets;
	size_t nr_targets;
	unsigned int kept; /* kinds of dynamic event */
};

static struct tc_error *add_target(void *context, const char *name)
{
	struct reset_args *args = context;
	struct target *target = TC_PUSH(args->targets, args->nr_targets);

	TC_TRY_ALLOC(target);
	target->name = name;
	return NULL;
}

static struct tc_error *add_top(void *args, const char *value TC_UNUSED)
{
	return add_target(args, "");
}

static struct tc_error *add_instance(void *args, const char *name)
{
	TC_TRY(tc_tracefs_check_name(name));
	return add_target(args, name);
}

static struct tc_error *set_size(void *context, const char *text)
{
	struct reset_args *args = context;

	if (!args->nr_targets)
		TC_TRY(add_top(args, NULL));
	return tc_parse_int(text, 1, INT64_C(1) << 32,
			    &args->targets[args->nr_targets - 1].size_kb);
}

static size_t last_target(const void *context)
{
	return ((const struct reset_args *)context)->nr_targets;
}

static struct tc_error *set_remove(void *context, const char *value TC_UNUSED)
{
	struct reset_args *args = context;
	struct target *last = args->nr_targets ? &args->targets[args->nr_targets - 1] : NULL;

	if (!last || (last->name && !*last->name))
		return tc_error_new(TC_EUSAGE,
				    "it must follow -B or -a: the top buffer cannot be removed");
	last->remove = true;
	return NULL;
}

static struct tc_error *keep_kind(void *context, const char *name)
{
	static const struct {
		const char *name;
		unsigned int kind;
	} kinds[] = {
		{ "kprobe", TC_DYNAMIC_KPROBE },   { "kretprobe", TC_DYNAMIC_KRETPROBE },
		{ "uprobe", TC_DYNAMIC_UPROBE },   { "uretprobe", TC_DYNAMIC_URETPROBE },
		{ "eprobe", TC_DYNAMIC_EPROBE },   { "fprobe", TC_DYNAMIC_FPROBE },
		{ "synth", TC_DYNAMIC_SYNTHETIC }, { "all", TC_DYNAMIC_ALL },
	};
	struct tc_suggest nearest = { .wanted = name };

	for (size_t i = 0; i < TC_ARRAY_SIZE(kinds); i++) {
		if (tc_streq(kinds[i].name, name)) {
			((struct reset_args *)context)->kept |= kinds[i].kind;
			return NULL;
		}
		tc_suggest_offer(&nearest, kinds[i].name);
	}
	return tc_suggest_hint(&nearest,
			       tc_error_new(TC_EUSAGE, "'%s' is no kind of dynamic event", name));
}

static bool remove_if_ours(const char *name)
{
	TC_AUTO(tc_error) *err = NULL;

	if (!tc_instance_take_mark(name)) {
		cli_warn(
			"the instance %s stays, since no start, set or record -k made it: -d removes it",
			name);
		return false;
	}
	err = tc_tracefs_remove_instance(name);
	if (err) {
		cli_warn("%s: it is only reset", err->text);
		tc_instance_mark(name);
	}
	return !err;
}

static struct tc_error *reset_one(const struct target *target, const char *name)
{
	struct tc_error *err;
	char size[32];

	if (*name && !tc_tracefs_exists(name, ""))
		return NULL; /* An earlier target removed it. */
	if (target->remove) {
		tc_instance_take_mark(name);
		return tc_tracefs_remove_instance(name);
	}
	if (*name && target->name && !target->size_kb && remove_if_ours(name))
		return NULL;
	err = tc_reset_buffer(name);
	snprintf(size, sizeof(size), "%lld", (long long)target->size_kb);
	return target->size_kb ?
		       tc_error_first(err, tc_tracefs_write(name, "buffer_size_kb", size)) :
		       err;
}

static struct tc_error *reset_target(const struct target *target)
{
	TC_AUTO_STRINGS names = { 0 };
	struct tc_error *err = NULL;

	if (target->name)
		return reset_one(target, target->name);
	TC_TRY(tc_tracefs_instances(&names));
	for (size_t i = 0; i < names.count; i++)
		err = tc_error_first(err, reset_one(target, names.items[i]));
	return err;
}

static struct tc_error *reset_run(void *context, int argc TC_UNUSED, char **argv TC_UNUSED)
{
	struct reset_args *args = context;
	struct tc_error *err = NULL;
	bool top = false;

	if (!args->nr_targets)
		TC_TRY(add_top(args, NULL));
	for (size_t i = 0; i < args->nr_targets; i++) {
		const char *name = args->targets[i].name;

		TC_TRY(tc_tracefs_check_instance(name ? name : ""));
		top |= name && !*name;
	}
	for (size_t i = 0; i < args->nr_targets; i++)
		err = tc_error_first(err, reset_target(&args->targets[i]));
	/* Probes belong to the whole machine, so they go only with the top buffer. */
	return top ? tc_error_first(err, tc_reset_dynamic_events(TC_DYNAMIC_ALL & ~args->kept)) :
		     err;
}

static void reset_cleanup(void *args)
{
	free(((struct reset_args *)args)->targets);
}

static const struct cli_option reset_options[] = {
	CLI_CALL(add_instance, 'B', NULL, "INSTANCE",
		 "reset this instance instead of the top buffer"),
	CLI_CALL(add_target, 'a', NULL, NULL, "reset every instance instead"),
	CLI_CALL(add_top, 't', NULL, NULL, "with -B or -a, reset the top buffer too"),
	CLI_SET(set_size, last_target, 'b', NULL, "KB",
		"resize the buffers of the last -B, -a or -t"),
	CLI_CALL(set_remove, 'd', NULL, NULL, "remove the instances of the last -B or -a"),
	CLI_CALL(keep_kind, 'k', NULL, "kprobe|kretprobe|uprobe|uretprobe|eprobe|fprobe|synth|all",
		 "keep these dynamic events"),
	CLI_END
};

CLI_COMMAND(cmd_reset) = {
	.name = "reset",
	.summary = "turn all tracing off, and drop what it traced",
	.group = CLI_GROUP_RECORD,
	.options = reset_options,
	.args_size = sizeof(struct reset_args),
	.run = reset_run,
	.cleanup = reset_cleanup,
};
