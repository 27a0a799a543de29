/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* burn-cpp PLUGIN MS: spends 70% of MS in db::Table::scan(), and 30% in the plugin's db::pack(). */
#include <dlfcn.h>
#include <stdlib.h>

#include "spin.h"

namespace db
{
struct Table {
	__attribute__((noinline)) static void scan(long ms);
};

void Table::scan(long ms)
{
	spin(ms);
}
}

int main(int argc, char **argv)
{
	void *plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW) : nullptr;
	void *pack = plugin ? dlsym(plugin, "_ZN2db4packEl") : nullptr;

	if (!pack)
		return 2;
	for (int i = 0; i < ROUNDS; i++) {
	db::Table::scan(strtol(argv[2], nullptr, 10) * 7 / 10 / ROUNDS);
	reinterpret_cast<void (*)(long)>(pack)(strtol(argv[2], nullptr, 10) * 3 / 10 / ROUNDS);
	}
	return dlclose(plugin);
}
