// Thread stacks that a dump's writer left out or wrote as zeros, without saying so.
#pragma once

#include "base/model/process.h"

// If there are any, it makes the process partial and warns.
void ch_report_blank_stacks(struct ch_process *process);
