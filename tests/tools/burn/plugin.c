/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "spin.h"

void thirty(long ms);

void thirty(long ms)
{
	spin(ms);
}
