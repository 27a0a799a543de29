/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* burn-c PLUGIN MS: spends 70% of MS in seventy(), and 30% in the plugin's thirty(). */
#include <dlfcn.h>
#include <stdlib.h>

#include "spin.h"

__attribute__((noinline)) void seventy(long ms);

void seventy(long ms)
{
	spin(ms);
}

int main(int argc, char **argv)
{
	void *plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*thirty)(long) = plugin ? (void (*)(long))dlsym(plugin, "thirty") : NULL;

	if (!thirty)
		return 2;
	for (int i = 0; i < ROUNDS; i++) {
		seventy(strtol(argv[2], NULL, 10) * 7 / 10 / ROUNDS);
		thirty(strtol(argv[2], NULL, 10) * 3 / 10 / ROUNDS);
	}
	return dlclose(plugin);
}
