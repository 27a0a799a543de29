/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "render/plugins.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "version.h"

struct plugin {
	char *path;
	char *stock_name; /* NULL unless it is in libtraceevent's own folder */
	void *handle;
	struct tep_plugin_option *options; /* those that it exports, or NULL */
};

struct tc_plugins {
	struct tep_handle *tep;
	struct plugin *items;
	size_t count;
	const struct tc_context *ctx;
	bool failed;
};

static unsigned int nr_loaded_sets; /* under tc_tep_lock() */

#define SWITCH(plugin, name_, initial, text)                                                       \
	{                                                                                          \
		.plugin_alias = (plugin), .name = (name_), .set = (initial), .description = (text) \
	}

/* These are only listed here: the twins read their values from the settings. */
static struct tep_plugin_option graph_options[] = {
	SWITCH("fgraph", "tailprint", 0, "Name the function at each closing brace"),
	SWITCH("fgraph", "depth", 0, "Show how deep each call is"),
	SWITCH("fgraph", "retval-skip", 0, "Leave out return values"),
	SWITCH("fgraph", "retval-dec", 0, "Show return values in decimal"),
	SWITCH("fgraph", "retval-hex", 0, "Show return values in hexadecimal"),
	{ 0 }
};

/* The function plugin's, for a program that cannot load it. */
static struct tep_plugin_option function_options[] = {
	SWITCH("ftrace", "parent", 0, "Show each function's caller"),
	SWITCH("ftrace", "indent", 1, "Indent each function below its caller"),
	SWITCH("ftrace", "offset", 0, "Show offsets within functions"),
	{ 0 }
};

bool tc_plugins_can_load(void)
{
	Dl_info library;

	return dladdr(tep_alloc, &library);
}

/* The stock plugins do not link libtraceevent, which a host such as Python keeps private. */
static void share_libtraceevent(void)
{
	Dl_info library;
	void *handle;

	if (!dladdr(tep_alloc, &library))
		return;
	handle = dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
	if (handle)
		dlclose(handle);
}

/* What follows the name, "" or "=value", if `setting` is for this option; otherwise NULL. */
static const char *match_setting(const char *setting, const char *plugin, const char *name)
{
	size_t first = strcspn(setting, ":=");

	if (setting[first] == ':') {
		if (first != strlen(plugin) || strncmp(setting, plugin, first) != 0)
			return NULL;
		setting += first + 1;
	}
	if (!tc_starts_with(setting, name))
		return NULL;
	setting += strlen(name);
	return !*setting || *setting == '=' ? setting : NULL;
}

/* 1 for on, 0 for off, and -1 for anything else. */
static int parse_switch(const char *value)
{
	if (tc_streq(value, "1") || strcasecmp(value, "true") == 0)
		return 1;
	return tc_streq(value, "0") || strcasecmp(value, "false") == 0 ? 0 : -1;
}

bool tc_plugin_switch(const struct tc_strings *settings, const char *plugin, const char *name,
		      bool initial)
{
	bool value = initial;

	for (size_t i = 0; settings && i < settings->count; i++) {
		const char *rest = match_setting(settings->items[i], plugin, name);

		if (rest && !*rest)
			value = !initial;
		else if (rest && parse_switch(rest + 1) >= 0)
			value = parse_switch(rest + 1);
	}
	return value;
}

bool tc_plugin_is_set(const struct tc_strings *settings, const char *plugin, const char *name)
{
	for (size_t i = 0; settings && i < settings->count; i++) {
		if (match_setting(settings->items[i], plugin, name))
			return true;
	}
	return false;
}

/*
 * A setting without a value toggles its option, both when it is given to a loaded plugin and when
 * a plugin loads. So giving the settings before every load leaves each toggled exactly once.
 */
static struct tc_error *apply_settings(const struct tc_strings *settings)
{
	for (size_t i = 0; settings && i < settings->count; i++) {
		TC_AUTO_FREE char *name = strdup(settings->items[i]);
		char *value = name ? strchr(name, '=') : NULL;

		TC_TRY_ALLOC(name);
		if (value)
			*value++ = '\0';
		tep_plugin_add_option(name, value);
	}
	return NULL;
}

static char *stock_name(const char *file)
{
	if (tc_starts_with(file, "plugin_"))
		file += strlen("plugin_");
	return strndup(file, strcspn(file, "."));
}

static void start_plugin(struct tc_plugins *plugins, struct plugin *plugin)
{
	tep_plugin_load_func load = dlsym(plugin->handle, TEP_PLUGIN_LOADER_NAME);
	const char *alias = dlsym(plugin->handle, TEP_PLUGIN_ALIAS_NAME);

	tc_log(plugins->ctx, TC_LOG_INFO, "registering plugin: %s", plugin->path);
	plugin->options = dlsym(plugin->handle, TEP_PLUGIN_OPTIONS_NAME);
	if (plugin->options)
		tep_plugin_add_options(alias ? alias : strrchr(plugin->path, '/') + 1,
				       plugin->options);
	if (load(plugins->tep) < 0)
		tc_log(plugins->ctx, TC_LOG_WARNING, "plugin %s failed to start", plugin->path);
}

static void load_plugin(struct tc_plugins *plugins, const char *folder, const char *file,
			bool stock)
{
	TC_AUTO_FREE char *path = tc_format("%s/%s", folder, file);
	void *handle = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
	struct plugin *plugin = NULL;

	plugins->failed |= !path;
	if (path && !handle)
		tc_log(plugins->ctx, TC_LOG_WARNING, "cannot load a plugin: %s", dlerror());
	else if (handle && !dlsym(handle, TEP_PLUGIN_LOADER_NAME))
		tc_log(plugins->ctx, TC_LOG_WARNING, "%s is not a plugin: it has no %s()", path,
		       TEP_PLUGIN_LOADER_NAME);
	else if (handle)
		plugins->failed |= !(plugin = TC_PUSH(plugins->items, plugins->count));
	if (!plugin) {
		if (handle)
			dlclose(handle);
		return;
	}
	*plugin = (struct plugin){ TC_TAKE(path), stock ? stock_name(file) : NULL, handle, NULL };
	start_plugin(plugins, plugin);
}

static bool is_users_folder(const char *folder)
{
	const char *named = getenv("TRACEEVENT_PLUGIN_DIR"), *home = getenv("HOME");

	if (named && tc_streq(folder, named))
		return true;
	return home && tc_starts_with(folder, home) && tc_starts_with(folder + strlen(home), "/.");
}

/*
 * The project's own plugins: those of the build tree if the program runs from it. A folder that
 * merely has the right name, or that another user made, is no build tree.
 */
static char *own_folder(void)
{
	char program[PATH_MAX] = "";
	struct stat about_program, about_plugins;
	TC_AUTO_FREE char *built = NULL;
	TC_AUTO_FREE char *sample = NULL;

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) <= 0 ||
	    stat(program, &about_program) < 0 || !strrchr(dirname(program), '/') ||
	    !tc_streq(strrchr(program, '/'), "/trace-cmd"))
		return strdup(TC_PLUGIN_DIR);
	built = tc_format("%s/lib/plugins", dirname(program));
	sample = built ? tc_format("%s/plugin_blk.so", built) : NULL;
	if (!sample)
		return NULL;
	if (stat(built, &about_plugins) == 0 && about_plugins.st_uid == about_program.st_uid &&
	    access(sample, F_OK) == 0)
		return TC_TAKE(built);
	return strdup(TC_PLUGIN_DIR);
}

struct search {
	struct tc_plugins *plugins;
	const char *own_folder;
};

static void found_plugin(struct tep_handle *tep TC_UNUSED, const char *folder, const char *file,
			 void *context)
{
	const struct search *search = context;
	bool users = is_users_folder(folder);

	/* A setuid process must not run code that its caller chose. */
	if (!users || !getauxval(AT_SECURE))
		load_plugin(search->plugins, folder, file,
			    !users && !tc_streq(folder, search->own_folder));
}

static struct tc_error *load_all(struct tc_plugins *plugins,
				 const struct tc_plugin_options *options)
{
	const char *home = getenv("HOME");
	TC_AUTO_FREE char *own = own_folder();
	TC_AUTO_FREE char *local = tc_format("%s/.trace-cmd/plugins", home ? home : "");

	TC_TRY_ALLOC(own && local);
	share_libtraceevent();
	TC_TRY(apply_settings(options->settings));
	if (options->local_only)
		tep_set_flag(plugins->tep, TEP_DISABLE_SYS_PLUGINS);
	else
		TC_TRY_ALLOC(tep_add_plugin_path(plugins->tep, own, TEP_PLUGIN_FIRST) == 0);
	if (home)
		TC_TRY_ALLOC(tep_add_plugin_path(plugins->tep, local, TEP_PLUGIN_LAST) == 0);
	tep_load_plugins_hook(plugins->tep, ".so", found_plugin, &(struct search){ plugins, own });
	return plugins->failed ? tc_error_nomem() : NULL;
}

struct tc_error *tc_plugins_load(struct tep_handle *tep, const struct tc_plugin_options *options,
				 struct tc_plugins **out)
{
	static const struct tc_plugin_options defaults;
	TC_AUTO(tc_plugins) *plugins = calloc(1, sizeof(*plugins));
	struct tc_error *err;

	TC_TRY_ALLOC(plugins);
	options = options ? options : &defaults;
	plugins->tep = tep;
	plugins->ctx = options->ctx;
	tc_tep_lock();
	if (nr_loaded_sets++ == 0) {
		tep_plugin_add_options("fgraph", graph_options);
		if (!tc_plugins_can_load())
			tep_plugin_add_options("ftrace", function_options);
	}
	err = tc_plugins_can_load() ? load_all(plugins, options) : NULL;
	tc_tep_unlock();
	TC_TRY(err);
	*out = TC_TAKE(plugins);
	return NULL;
}

void tc_plugins_free(struct tc_plugins *plugins)
{
	if (!plugins)
		return;
	tc_tep_lock();
	while (plugins->count) {
		struct plugin *plugin = &plugins->items[--plugins->count];
		tep_plugin_unload_func unload = dlsym(plugin->handle, TEP_PLUGIN_UNLOADER_NAME);

		if (unload)
			unload(plugins->tep);
		if (plugin->options)
			tep_plugin_remove_options(plugin->options);
		/* No dlclose(): libtraceevent may still point at its options and handlers. */
		free(plugin->path);
		free(plugin->stock_name);
	}
	if (--nr_loaded_sets == 0) {
		tep_plugin_remove_options(graph_options);
		tep_plugin_remove_options(function_options);
	}
	tc_tep_unlock();
	free(plugins->items);
	free(plugins);
}

struct tc_error *tc_plugins_paths(const struct tc_plugins *plugins, struct tc_strings *out)
{
	for (size_t i = 0; i < plugins->count; i++)
		TC_TRY_ALLOC(tc_strings_add(out, plugins->items[i].path));
	return NULL;
}

const char *tc_plugins_stock_name(const struct tc_plugins *plugins, tep_event_handler_func handler)
{
	Dl_info info;

	if (!dladdr(handler, &info) || !info.dli_fname)
		return NULL;
	for (size_t i = 0; i < plugins->count; i++) {
		if (tc_streq(plugins->items[i].path, info.dli_fname))
			return plugins->items[i].stock_name;
	}
	return NULL;
}

struct tc_error *tc_plugins_describe_options(struct tc_buf *out)
{
	struct trace_seq text;
	bool good;

	trace_seq_init(&text);
	tc_tep_lock();
	tep_plugin_print_options(&text);
	tc_tep_unlock();
	good = text.state == TRACE_SEQ__GOOD;
	if (good)
		tc_buf_add(out, text.buffer, text.len);
	trace_seq_destroy(&text);
	return good ? tc_buf_error(out) : tc_error_nomem();
}

/*
 * Each as "plugin:name", and again in `valued` if it is no switch. tep_plugin_list_options() would
 * give the names, but in 1.7 it overruns the heap.
 */
static struct tc_error *list_options(struct tc_strings *out, struct tc_strings *valued)
{
	TC_AUTO_STRINGS lines = { 0 };
	TC_AUTO_BUF text = { 0 };
	const char *plugin = "";

	TC_TRY(tc_plugins_describe_options(&text));
	TC_TRY_ALLOC(tc_strings_split(&lines, tc_buf_str(&text), "\n"));
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], " ");
		const char *value = strchrnul(line, '\t');

		if (tc_starts_with(line, "plugin:\t")) {
			plugin = value + 1;
		} else if (tc_starts_with(line, "option:\t")) {
			TC_AUTO_FREE char *name = tc_format("%s:%s", plugin, value + 1);

			TC_TRY_ALLOC(name && tc_strings_add(out, name));
			plugin = "";
		} else if (tc_starts_with(line, "value:\t") && out->count) {
			TC_TRY_ALLOC(tc_strings_add(valued, out->items[out->count - 1]));
		}
	}
	return NULL;
}

/* An option that does not name its plugin is taken to be of any. */
static const char *find_option(const char *wanted, const struct tc_strings *known,
			       const struct tc_context *ctx)
{
	struct tc_suggest nearest = { .wanted = wanted };
	const char *colon = strchr(wanted, ':');
	TC_AUTO(tc_error) *warning = NULL;

	for (size_t i = 0; i < known->count; i++) {
		const char *name = colon ? known->items[i] : strchr(known->items[i], ':') + 1;

		if (tc_streq(wanted, name) || (colon && tc_streq(colon, name)))
			return known->items[i];
		tc_suggest_offer(&nearest, name);
	}
	warning = tc_suggest_hint(
		&nearest, tc_error_new(TC_EUSAGE, "no loaded plugin has the option '%s'", wanted));
	tc_log(ctx, TC_LOG_WARNING, "%s", warning->text);
	return NULL;
}

struct tc_error *tc_plugins_check_settings(const struct tc_strings *settings,
					   const struct tc_context *ctx)
{
	TC_AUTO_STRINGS known = { 0 };
	TC_AUTO_STRINGS valued = { 0 };

	if (!settings || !settings->count)
		return NULL;
	TC_TRY(list_options(&known, &valued));
	for (size_t i = 0; i < settings->count; i++) {
		const char *value = strchrnul(settings->items[i], '='), *option;
		TC_AUTO_FREE char *name = strndup(settings->items[i], value - settings->items[i]);

		TC_TRY_ALLOC(name);
		option = find_option(name, &known, ctx);
		if (option && *value && !tc_strings_has(&valued, option) &&
		    parse_switch(value + 1) < 0)
			tc_log(ctx, TC_LOG_WARNING, "the option '%s' takes 0, 1, false or true",
			       name);
	}
	return NULL;
}
