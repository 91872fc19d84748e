// The later dump of a pair is analysed on a thread that prints nothing. Its progress, warnings and
// error are shown once those of the earlier one have been.
#include "src/cli/load_series.h"

#include "base/user_error.h"
#include "src/capture/pairing.h"

#include <pthread.h>

// The usual size of the main thread's, whatever the C library would choose.
enum {
	STACK_SIZE = 8 << 20
};

struct job {
	const char *path;
	enum ch_detail detail;
	struct ch_progress *progress;
	struct ch_input *input;
	atomic_bool is_unwanted; // the dump before it has failed

	struct ch_snapshot *snapshot;
	struct ch_error *error;
};

static void release_job(struct job *job)
{
	ch_input_destroy(job->input);
	ch_snapshot_destroy(job->snapshot);
	ch_error_destroy(job->error);
}

#define AUTO_JOB __attribute__((cleanup(release_job))) struct job

static struct job job_of(const struct ch_cli *cli, const char *path, enum ch_detail detail,
                         struct ch_meter *meter)
{
	return (struct job){.path = path,
	                    .detail = detail,
	                    .progress = ch_meter_progress(meter),
	                    .input = ch_cli_create_input(cli)};
}

static struct ch_error *analyze(struct job *job)
{
	CH_AUTO(ch_input) *input = CH_MOVE(job->input);
	CH_TRY(ch_error_about(job->path, ch_input_open(input, job->path, job->progress)));
	CH_TRY(ch_input_prepare(input));
	CH_TRY(ch_error_about(job->path, ch_input_read_file(input)));
	if (job->is_unwanted)
		return NULL;
	input->analysis.progress = job->progress;
	input->analysis.detail = job->detail;
	CH_AUTO(ch_analysis) *analysis = NULL;
	CH_TRY(ch_error_about(job->path, ch_input_analyze(input, &analysis)));
	job->snapshot = CH_MOVE(analysis->snapshot);
	return NULL;
}

static void *work(void *argument)
{
	struct job *job = argument;
	job->error = analyze(job);
	return NULL;
}

static bool start(struct job *job, pthread_t *thread)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	bool has_started = pthread_create(thread, &attributes, work, job) == 0;
	pthread_attr_destroy(&attributes);
	return has_started;
}

static struct ch_error *accept_job(struct ch_cli *cli, struct job *job,
                                   const struct ch_snapshot **ret)
{
	CH_TRY(CH_MOVE(job->error));
	ch_log_snapshot(&cli->log, job->path, job->snapshot);
	*ret = job->snapshot;
	CH_PUSH(&cli->snapshots, CH_MOVE(job->snapshot));
	return NULL;
}

static struct ch_error *load_pair(struct ch_cli *cli, const char *const paths[2],
                                  const enum ch_detail details[2], unsigned first_share,
                                  const struct ch_snapshot *snapshots[2])
{
	CH_AUTO(ch_meter) *held = ch_meter_create_held(cli->meter);
	AUTO_JOB first = job_of(cli, paths[0], details[0], cli->meter);
	AUTO_JOB second = job_of(cli, paths[1], details[1], held);
	first.input->options.jobs = first_share;
	second.input->options.jobs -= first_share;

	pthread_t thread;
	bool has_thread = start(&second, &thread);
	work(&first);
	struct ch_error *error = accept_job(cli, &first, &snapshots[0]);
	second.is_unwanted = error != NULL;
	if (!error)
		ch_meter_show(held);
	if (has_thread)
		pthread_join(thread, NULL);
	else if (!error)
		work(&second);
	return error ? error : accept_job(cli, &second, &snapshots[1]);
}

// The threads of the first of two operands, or 0 if it is to be loaded by itself.
static unsigned share_of_pair(const struct ch_cli *cli, const char *const paths[2])
{
	if (cli->batch || paths[0] == cli->process_operand || paths[1] == cli->process_operand)
		return 0;
	CH_AUTO(ch_input) *input = ch_cli_create_input(cli);
	return ch_pairing_choose(paths, &input->options);
}

// A first operand that is not loaded yet is the earlier dump of a pair, so it will have blocks.
static enum ch_detail detail_of(size_t index, size_t count, enum ch_detail ends,
                                const struct ch_snapshot *first)
{
	bool is_end = !index || (index == count - 1 && (!first || first->has_blocks));
	return is_end ? ends : CH_DETAIL_TOTALS;
}

struct ch_error *ch_load_series(struct ch_cli *cli, enum ch_detail ends,
                                const struct ch_snapshot **snapshots)
{
	size_t count = cli->operands.count;
	for (size_t i = 0; i < count;) {
		const char *const *paths = &cli->operands.items[i];
		const struct ch_snapshot *first = i ? snapshots[0] : NULL;
		enum ch_detail details[2] = {detail_of(i, count, ends, first),
		                             detail_of(i + 1, count, ends, first)};
		unsigned share = i + 1 < count ? share_of_pair(cli, paths) : 0;
		CH_TRY(share ? load_pair(cli, paths, details, share, &snapshots[i])
		             : ch_load_up_to(cli, paths[0], details[0], &snapshots[i]));
		i += share ? 2 : 1;
	}
	return NULL;
}
