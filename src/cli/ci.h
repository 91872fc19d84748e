// The options --budget, --fail-over, --fail-over-used, --suppress, --markdown and --junit, for
// every command that has them. Such a command has CI_OPTIONS in its row, and does its work through
// ch_ci_run.
#pragma once

#include "src/cli/cli.h"
#include "src/render/ci/cases.h"

struct ch_ci {
	struct ch_cli *cli;
	struct ch_gates gates;
	ch_cases cases;      // add to them through ch_ci_cases
	size_t listed_gates; // how many have a case so far
};

// The cases, with one for each gate that has been judged so far, so that all stay in order.
ch_cases *ch_ci_cases(struct ch_ci *ci);

// Checks the reports' paths, reads the budgets and suppressions, calls `work`, and then writes the
// reports, with any error of `work` as a case. A gate that tripped sets cli->tripped. If none did
// and one could not judge, the result is an error. It prints only to standard error.
struct ch_error *ch_ci_run(struct ch_cli *cli,
                           struct ch_error *(*work)(struct ch_cli *cli, struct ch_ci *ci));
