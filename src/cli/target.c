#include "src/cli/target.h"

#include "base/user_error.h"
#include "formats/profile/profile.h"
#include "src/capture/content.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
	TELLING_SIZE = 4096 // a profile may open with blank lines
};

bool ch_target_is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 ||
	       (ch_same_file(path, "/dev/stdout") && !ch_same_file(path, "/dev/null"));
}

static bool is_among(const char *path, const ch_words *paths)
{
	CH_FOR_EACH (other, paths) {
		if (ch_same_file(path, *other))
			return true;
	}
	return false;
}

static bool is_redirected_input(const struct ch_cli *cli, const char *path)
{
	CH_FOR_EACH (operand, &cli->operands) {
		if (strcmp(*operand, "-") == 0)
			return ch_same_file(path, "/dev/stdin") && !ch_same_file(path, "/dev/null");
	}
	return false;
}

struct ch_error *ch_target_check_inputs(const struct ch_cli *cli, const char *path)
{
	const struct ch_options *options = &cli->options;
	if (is_among(path, &cli->operands) || is_redirected_input(cli, path) ||
	    is_among(path, &options->budgets) || is_among(path, &options->suppress) ||
	    is_among(path, &options->hints) || (options->exe && ch_same_file(path, options->exe)))
		return ch_error_create(CH_ERROR_SYSTEM, "%s: this is an input, and will not be overwritten",
		                       path);
	return NULL;
}

// Why a file that opens with these bytes is kept, or NULL.
static const char *reason_to_keep(const uint8_t *head, size_t size, bool replaces_snapshot)
{
	switch (ch_content_of_head(head, size)) {
	case CH_CONTENT_DUMP:
		return "is a dump";
	case CH_CONTENT_PACKED:
		return "may be a packed dump or snapshot";
	case CH_CONTENT_SNAPSHOT:
		return replaces_snapshot ? NULL : "is a snapshot";
	case CH_CONTENT_OTHER:
		break;
	}
	if (size >= SELFMAG && memcmp(head, ELFMAG, SELFMAG) == 0)
		return "is a program or a library";
	return ch_is_profile(head, size) ? "is a heap profile" : NULL;
}

struct ch_error *ch_target_check_content(const char *path, bool replaces_snapshot)
{
	uint8_t head[TELLING_SIZE];
	size_t size = sizeof(head);
	CH_TRY(ch_error_about(path, ch_read_head(path, head, &size)));
	const char *reason = size ? reason_to_keep(head, size, replaces_snapshot) : NULL;
	if (reason)
		return ch_error_create(CH_ERROR_SYSTEM, "%s: this %s, and will not be overwritten", path,
		                       reason);
	return NULL;
}

static struct ch_error *create(const char *path, struct ch_output **ret)
{
	CH_TRY(ch_target_check_content(path, false));
	return ch_error_about(path, ch_output_create(path, ret));
}

struct ch_error *ch_report_check(const char *path)
{
	// Opening and closing a pipe would end its reader's input.
	struct stat status;
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return NULL;
	CH_AUTO(ch_output) *output = NULL;
	return create(path, &output);
}

struct ch_error *ch_report_write(const char *path, const struct ch_text *text)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(create(path, &output));
	CH_TRY(ch_error_about(path, ch_output_write(output, text->bytes, text->length)));
	return ch_error_about(path, ch_output_commit(output));
}

// From outside, an earlier export to pprof looks like a packed dump. Inside, it starts with
// field 1.
bool ch_target_is_pprof(const char *path)
{
	enum ch_content content;
	ch_error_destroy(ch_content_of_file(path, &content));
	gzFile file = content == CH_CONTENT_PACKED ? gzopen(path, "rbe") : NULL;
	if (!file)
		return false;
	bool matches = gzgetc(file) == 0x0a;
	gzclose(file);
	return matches;
}
