// The notes of a Linux core: threads, the signal, auxv and the mapped files.
#pragma once

#include "base/model/process.h"

// Needs the process's memory finished, and leaves it so. False if a note is damaged or cut short;
// what came before it is kept.
bool ch_core_read_notes(struct ch_cursor notes, struct ch_process *process);
