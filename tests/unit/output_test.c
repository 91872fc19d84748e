#include "base/output.h"

#include "tests/unit/model.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(output, .init = scratch_enter, .fini = scratch_leave);

static void assert_folder(size_t file_count, const char *content)
{
	DIR *folder = opendir(".");
	size_t entries = 0;
	while (folder && readdir(folder))
		entries++;
	cr_assert(folder && closedir(folder) == 0);
	cr_assert_eq(entries, file_count + 2);
	CH_AUTO_TEXT bytes = {0};
	scratch_read("out", &bytes);
	cr_assert_str_eq(ch_text_string(&bytes), content);
}

static struct ch_error *write_whole(const char *path)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_output_create(path, &output));
	CH_TRY(ch_output_write(output, "newer", 5));
	return ch_output_commit(output);
}

Test(output, a_commit_replaces_the_file_behind_a_link_and_keeps_its_mode)
{
	scratch_write("out", "old", 3);
	cr_assert(chmod("out", 0640) == 0 && symlink("out", "link") == 0);
	ASSERT_OK(write_whole("link"));
	assert_folder(2, "newer");
	struct stat status;
	cr_assert(stat("out", &status) == 0 && (status.st_mode & 0777) == 0640);
	cr_assert(ch_same_file("out", "link"));
}

Test(output, a_killed_writer_leaves_nothing)
{
	scratch_write("out", "old", 3);
	pid_t child = fork();
	if (!child) {
		struct ch_output *output;
		if (!ch_output_create("out", &output) && !ch_output_write(output, "new", 3))
			raise(SIGKILL);
		_exit(1);
	}
	int status;
	cr_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
	assert_folder(1, "old");
}

Test(output, a_failed_write_leaves_nothing)
{
	scratch_write("out", "old", 3);
	signal(SIGXFSZ, SIG_IGN);
	struct rlimit before;
	cr_assert(getrlimit(RLIMIT_FSIZE, &before) == 0);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){2, before.rlim_max});
	struct ch_error *error = write_whole("out");
	setrlimit(RLIMIT_FSIZE, &before);
	assert_fails(error, "File too large");
	assert_folder(1, "old");
}

Test(output, without_a_nameless_file_the_bytes_wait_for_the_commit)
{
	scratch_write("out", "old", 3);
	struct rlimit before;
	cr_assert(getrlimit(RLIMIT_NOFILE, &before) == 0);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
	CH_AUTO(ch_output) *output = NULL;
	struct ch_error *error = ch_output_create("out", &output);
	setrlimit(RLIMIT_NOFILE, &before);
	ASSERT_OK(error);
	ASSERT_OK(ch_output_write(output, "newer", 5));
	assert_folder(1, "old");
	ASSERT_OK(ch_output_commit(output));
	assert_folder(1, "newer");
}

Test(output, a_pipe_is_written_in_place)
{
	int ends[2];
	cr_assert(pipe(ends) == 0);
	CH_AUTO_FREE char *path = ch_format("/dev/fd/%d", ends[1]);
	ASSERT_OK(write_whole(path));
	char got[8] = "";
	cr_assert_eq(read(ends[0], got, sizeof(got) - 1), 5);
	cr_assert_str_eq(got, "newer");
}

Test(output, impossible_paths)
{
	assert_fails(write_whole("."), "Is a directory");
	assert_fails(write_whole("absent/out"), "No such file");
	assert_fails(write_whole(""), "No such file");
}
