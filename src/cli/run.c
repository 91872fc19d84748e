#include "base/cgroup.h"
#include "formats/live/proc.h"
#include "src/cli/run_sites.h"
#include "src/cli/run_verdict.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WARNING_SET_UID "set-uid"

enum {
	WORKERS_PER_JOB = 4,
	EXIT_SIGNALED = 128
};

struct run {
	struct ch_shots shots;
	char *settings[CH_MOST_SETTINGS + 1];
	char **words;
};

static void release_run(struct run *run)
{
	ch_shots_release(&run->shots);
	for (size_t i = 0; i < CH_MOST_SETTINGS; i++)
		free(run->settings[i]);
	free(run->words);
}

static bool matches(const ch_words *globs, const char *program)
{
	CH_FOR_EACH (glob, globs) {
		if (fnmatch(*glob, strchr(*glob, '/') ? program : ch_base_name(program), 0) == 0)
			return true;
	}
	return false;
}

// The shells, compilers and test drivers around a program are not what a leak gate is about.
static bool is_system_program(const char *program)
{
	static const char *const folders[] = {"/bin/",      "/sbin/",    "/lib/",        "/usr/bin/",
	                                      "/usr/sbin/", "/usr/lib/", "/usr/libexec/"};
	for (size_t i = 0; i < CH_LENGTH(folders); i++) {
		if (ch_starts_with(program, folders[i]))
			return true;
	}
	return false;
}

static bool is_chosen(void *context, pid_t thread, bool is_command)
{
	const ch_words *globs = &((struct ch_shots *)context)->cli->options.match;
	CH_AUTO_FREE char *program = ch_proc_program(thread);
	if (globs->count)
		return program && matches(globs, program);
	return is_command || (program && !is_system_program(program));
}

static void warn_if_set_uid(struct ch_cli *cli, pid_t process)
{
	if (geteuid() == 0 || ch_warnings_have(&cli->warnings, WARNING_SET_UID))
		return;
	CH_AUTO_FREE char *link = ch_format("/proc/%d/exe", process);
	struct stat file;
	struct ch_proc_status status;
	if (stat(link, &file) != 0 || !(file.st_mode & S_ISUID) || !ch_proc_status(process, &status) ||
	    status.users[1] == file.st_uid)
		return;
	CH_AUTO_FREE char *program = ch_proc_program(process);
	ch_cli_warn(cli, program, WARNING_SET_UID,
	            "it is set-uid, but gains no privilege while it is traced; run coreheap as root");
}

static bool follows(void *context, pid_t process, bool is_command)
{
	struct ch_cli *cli = ((struct ch_shots *)context)->cli;
	warn_if_set_uid(cli, process);
	const ch_words *globs = &cli->options.skip;
	CH_AUTO_FREE char *program = globs->count ? ch_proc_program(process) : NULL;
	bool is_skipped = program && matches(globs, program);
	if (is_skipped && is_command && !cli->options.quiet)
		ch_cli_say("--skip matches the command, %s, so neither it nor what it starts is watched",
		           ch_base_name(program));
	return !is_skipped;
}

static uint64_t rss_limit_of(struct ch_limit limit)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint64_t allowed = limit.is_percent ? ch_cgroup_memory("") : 0;
	uint64_t bytes = ch_limit_bytes(limit, allowed ? CH_MIN(allowed, memory) : memory);
	return limit.is_set ? CH_MAX(bytes, 1) : 0;
}

// All that can be wrong with the options is found before the command starts.
static struct ch_error *prepare(struct ch_cli *cli, const struct ch_ci *ci, struct run *run,
                                struct ch_watch_options *watch)
{
	const struct ch_options *options = &cli->options;
	CH_TRY(ch_cli_read_time("timeout", options->timeout, &watch->timeout));
	CH_TRY(ch_cli_read_time("every", options->every, &watch->interval));
	CH_TRY(ch_sites_settings(options, run->settings));
	CH_TRY(ch_shots_init(cli, &run->shots));
	run->shots.input->suppresses_stacks = ch_suppressions_name_stacks(&ci->suppressions);
	run->words = ch_alloc(cli->operands.count + 1, sizeof(*run->words));
	memcpy(run->words, cli->operands.items, cli->operands.count * sizeof(*run->words));

	watch->launch = (struct ch_launch){
	    .words = run->words, .settings = run->settings, .open_files = cli->open_files};
	watch->hooks =
	    (struct ch_watch_hooks){&run->shots, is_chosen, follows, ch_shots_start, ch_shots_end};
	watch->at_exit = options->at_exit || options->fail_over.is_set || ci->budget.count;
	watch->rss_limit = rss_limit_of(options->rss_over);
	watch->most_workers = (size_t)WORKERS_PER_JOB * run->shots.input->analysis.jobs;
	return NULL;
}

static void print_json(const struct run *run, const struct ch_ci *ci,
                       struct ch_watch_result outcome)
{
	json_t *result = ch_json_result(ci->cli);
	json_object_update_new(result, json_pack("{si sb so sO}", "status", ci->cli->status,
	                                         "timed_out", (int)outcome.timed_out, "snapshots",
	                                         ch_json_shots(&run->shots), "gates", ci->gates));
	ch_json_print(result);
}

static struct ch_error *watch_command(struct ch_cli *cli, struct ch_ci *ci)
{
	__attribute__((cleanup(release_run))) struct run run = {0};
	struct ch_watch_options options = {0};
	CH_TRY(prepare(cli, ci, &run, &options));
	struct ch_watch_result outcome;
	CH_TRY(ch_watch(&options, &outcome));
	cli->status = WIFSIGNALED(outcome.status) ? EXIT_SIGNALED + WTERMSIG(outcome.status)
	                                          : WEXITSTATUS(outcome.status);
	// A NAME=value that was meant for a shell may hold a secret.
	if (outcome.start_error)
		return ch_error_create(CH_ERROR_SYSTEM, "cannot run %.*s: %s",
		                       (int)strcspn(run.words[0], "= "), run.words[0],
		                       strerror(outcome.start_error));
	ch_shots_judge(&run.shots, ci);
	if (outcome.timed_out) {
		ch_cli_say("the command was ended, since it took longer than --timeout %s",
		           cli->options.timeout);
		cli->tripped = true;
	}
	if (cli->options.json)
		print_json(&run, ci, outcome);
	return NULL;
}

struct ch_error *ch_run_run(struct ch_cli *cli)
{
	// First, since the reports may go there too.
	CH_TRY(ch_shots_make_folder(cli));
	return ch_ci_run(cli, watch_command);
}
