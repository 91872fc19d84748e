// A build farm, held by a local of main: steps derive from a base struct, and arrays grow by
// realloc.
#include "log.h"
#include "truth.h"

#define OWNER(member) "main()::farm > " member

struct step;
struct step_ops {
	const char *name;
	void (*destroy)(struct step *);
};
struct step {
	const struct step_ops *ops;
	struct step *next;
	int status;
};
struct shell_step {
	struct step base;
	char **argv;
	int timeout;
};
struct checkout_step {
	struct step base;
	char *repository;
	char commit[41];
};
struct upload_step {
	struct step base;
	uint64_t limit;
	double retention_days;
	char *pattern;
	unsigned retries;
};
typedef struct {
	char *key, *value;
	int secret;
} variable;
struct webhook {
	int attempts;
	char *url;
};
struct job {
	unsigned id;
	struct step *steps;
	variable *environment;
	size_t variable_count, variable_capacity;
	job_log *log;
	void *callback_data;
};
struct farm {
	struct job **jobs;
	size_t count, capacity;
	uint64_t seed;
};

static void destroy_shell(struct step *step)
{
	struct shell_step *shell = (struct shell_step *)step;
	for (char **word = shell->argv; *word; word++)
		truth_free(*word);
	truth_free(shell->argv);
}

static void destroy_checkout(struct step *step)
{
	truth_free(((struct checkout_step *)step)->repository);
}

static void destroy_upload(struct step *step)
{
	truth_free(((struct upload_step *)step)->pattern);
}

static const struct step_ops shell_ops = {"shell", destroy_shell};
static const struct step_ops checkout_ops = {"checkout", destroy_checkout};
static const struct step_ops upload_ops = {"upload", destroy_upload};

static void *push_step(struct job *job, const struct step_ops *ops, size_t size, const char *type)
{
	struct step *step = truth_calloc(1, size, type, OWNER("steps"));
	step->ops = ops;
	step->next = job->steps;
	job->steps = step;
	return step;
}

static void set_variable(struct job *job, const char *key, const char *value)
{
	if (job->variable_count == job->variable_capacity) {
		job->variable_capacity = job->variable_capacity * 2 + 2;
		job->environment =
		    truth_realloc(job->environment, job->variable_capacity * sizeof(variable), "variable[]",
		                  OWNER("environment"));
	}
	job->environment[job->variable_count++] =
	    (variable){truth_strdup(key, OWNER("key")), truth_strdup(value, OWNER("value")), 0};
}

static void submit(struct farm *farm, unsigned id)
{
	static const char *const words[] = {"make", "-j8", "--output-sync=target", "check", "V=1"};
	struct job *job = truth_calloc(1, sizeof(*job), "job", "main()::farm.jobs");
	job->id = id;
	job->log = log_open();
	if (id % 3 == 0) {
		struct upload_step *upload = push_step(job, &upload_ops, sizeof(*upload), "upload_step");
		upload->pattern = truth_strdup("dist/*.tar.gz", OWNER("pattern"));
		upload->retention_days = 30;
		struct webhook *hook = truth_calloc(1, sizeof(*hook), "webhook", OWNER("callback_data"));
		hook->url = truth_strdup("https://chat.example/hooks/builds", OWNER("url"));
		job->callback_data = hook;
	}
	for (unsigned left = 1 + truth_random(&farm->seed, 2); left; left--) {
		struct shell_step *shell = push_step(job, &shell_ops, sizeof(*shell), "shell_step");
		unsigned count = 1 + truth_random(&farm->seed, 5);
		shell->timeout = 3600;
		shell->argv = truth_malloc((count + 1) * sizeof(char *), "char *[]", OWNER("argv"));
		for (unsigned i = 0; i < count; i++)
			shell->argv[i] = truth_strdup(words[i], OWNER("argv"));
		shell->argv[count] = NULL;
	}
	struct checkout_step *checkout =
	    push_step(job, &checkout_ops, sizeof(*checkout), "checkout_step");
	checkout->repository = truth_strdup("git.example:team/app.git", OWNER("repository"));
	snprintf(checkout->commit, sizeof(checkout->commit), "%040x", id * 2654435761u);
	for (unsigned left = 1 + truth_random(&farm->seed, 5); left; left--)
		set_variable(job, left % 2 ? "CFLAGS" : "PKG_CONFIG_SYSROOT_DIR",
		             left % 3 ? "-O2" : "/opt/toolchains/aarch64/sysroot");
	if (farm->count == farm->capacity) {
		farm->capacity = farm->capacity * 2 + 8;
		farm->jobs =
		    truth_realloc(farm->jobs, farm->capacity * sizeof(job), "job *[]", "main()::farm.jobs");
	}
	farm->jobs[farm->count++] = job;
}

static void retire(struct farm *farm, size_t index)
{
	struct job *job = farm->jobs[index];
	farm->jobs[index] = farm->jobs[--farm->count];
	for (struct step *step = job->steps, *next; step; step = next) {
		next = step->next;
		step->ops->destroy(step);
		truth_free(step);
	}
	for (size_t i = 0; i < job->variable_count; i++) {
		truth_free(job->environment[i].key);
		truth_free(job->environment[i].value);
	}
	truth_free(job->environment);
	struct webhook *hook = job->callback_data;
	if (hook)
		truth_free(hook->url);
	truth_free(hook);
	log_close(job->log);
	truth_free(job);
}

int main(void)
{
	struct farm farm = {.seed = 11};
	for (unsigned id = 0; id < 900; id++) {
		submit(&farm, id);
		for (int i = 0; i < 3; i++)
			log_append(farm.jobs[truth_random(&farm.seed, farm.count)]->log,
			           i ? "CC src/main.o" : "warning: comparison of integers of different signs");
		if (farm.count > 180)
			retire(&farm, truth_random(&farm.seed, farm.count));
	}
	truth_dump();
	while (farm.count)
		retire(&farm, 0);
	truth_free(farm.jobs);
}
