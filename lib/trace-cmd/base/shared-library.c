/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/shared-library.h"

#include <dlfcn.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct tc_error *load(struct tc_shared_library *library)
{
	void *handle = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
	void **functions = library->functions;
	bool whole = handle;

	for (size_t i = 0; whole && library->names[i]; i++) {
		functions[i] = dlsym(handle, library->names[i]);
		whole = functions[i];
	}
	if (!whole)
		return tc_error_hint(tc_error_new(TC_EUNSUPPORTED, "%s", dlerror()),
				     "Install the package %s.", library->package);
	library->loaded = true;
	return NULL;
}

struct tc_error *tc_shared_library_load(struct tc_shared_library *library)
{
	struct tc_error *err;

	pthread_mutex_lock(&lock);
	err = library->loaded ? NULL : load(library);
	pthread_mutex_unlock(&lock);
	return err;
}
