// Reading a dump of any supported format.
#pragma once

#include "base/file.h"
#include "base/process.h"

// Recognises the format by content. Damage that leaves something to read is no error: the process
// is then marked partial and carries warnings. Messages do not repeat the file's path.
struct ch_error *ch_dump_read(const struct ch_file *file, struct ch_process **ret);
