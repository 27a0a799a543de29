/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cli/instances.h"

#include "kernel/tracefs.h"

const struct cli_option instance_options[] = {
	CLI_LIST(struct instance_args, names, 'B', NULL, "INSTANCE",
		 "work on this instance instead of the top buffer"),
	CLI_FLAG(struct instance_args, all, 'a', NULL, "work on every instance instead"),
	CLI_FLAG(struct instance_args, top, 't', NULL, "with -B or -a, on the top buffer too"),
	CLI_END
};

struct tc_error *instances_resolve(const struct instance_args *args, struct tc_strings *out)
{
	const char *root;

	TC_TRY(tc_tracefs_root(&root));
	if (args->top || (!args->all && !args->names.count))
		TC_TRY_ALLOC(tc_strings_add(out, ""));
	if (args->all)
		TC_TRY(tc_tracefs_instances(out));
	for (size_t i = 0; i < args->names.count; i++) {
		TC_TRY(tc_tracefs_check_name(args->names.items[i]));
		TC_TRY(tc_tracefs_check_instance(args->names.items[i]));
		if (!tc_strings_has(out, args->names.items[i]))
			TC_TRY_ALLOC(tc_strings_add(out, args->names.items[i]));
	}
	return NULL;
}

struct tc_error *instances_write(const struct instance_args *args, const char *file,
				 const char *text)
{
	TC_AUTO_STRINGS names = { 0 };
	struct tc_error *err = NULL;

	TC_TRY(instances_resolve(args, &names));
	for (size_t i = 0; i < names.count; i++)
		err = tc_error_first(err, tc_tracefs_write(names.items[i], file, text));
	return err;
}
