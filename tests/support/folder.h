/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A folder of its own for a test that makes files. Criterion gives each test its own process. */
#pragma once

/* Makes an empty folder the current one. */
void folder_enter(void);
/* Removes it with all that is in it. */
void folder_leave(void);
/* The names in the current folder, sorted and joined by spaces. Valid until the next call. */
const char *folder_listing(void);
