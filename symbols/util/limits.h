// Bounds on what is read from DWARF and symbol tables.
#pragma once

enum {
	// Types, scopes and expressions that nest deeper than this are taken as unreadable.
	CH_MAX_NESTING = 96,
	CH_MAX_NAME = 64 << 10,
};
