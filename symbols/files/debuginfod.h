// Fetching files by build-id from the servers in DEBUGINFOD_URLS, through elfutils' client.
#pragma once

#include "symbols/files/elf_file.h"

enum ch_served {
	CH_SERVED_BINARY,
	CH_SERVED_DEBUG_FILE,
};

// Zero-initialised, it is ready.
struct ch_debuginfod {
	struct debuginfod_client *client;
	void *library;
	char *failure; // why no more is asked, or NULL
};

// The path of the file in the client's cache, which the caller frees; or NULL. Nothing has checked
// that it is the file that was asked for.
char *ch_debuginfod_fetch(struct ch_debuginfod *debuginfod, enum ch_served what,
                          struct ch_build_id id);
void ch_debuginfod_release(struct ch_debuginfod *debuginfod);
