/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spin.h"

namespace db
{
void pack(long ms)
{
	spin(ms);
}
}
