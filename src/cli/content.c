#include "src/cli/content.h"

#include "formats/dump.h"
#include "formats/snapshot.h"
#include "formats/unpack/unpack.h"
#include "src/cli/cli.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

// The reader of cores takes up any ELF file, in order to say what it is.
static bool is_other_elf(const uint8_t *head, size_t size)
{
	size_t type = offsetof(Elf64_Ehdr, e_type);
	return size >= type + sizeof(Elf64_Half) && memcmp(head, ELFMAG, SELFMAG) == 0 &&
	       head[type + (head[EI_DATA] == ELFDATA2MSB)] != ET_CORE;
}

enum ch_content ch_content_of_head(const uint8_t *head, size_t size)
{
	if (ch_is_snapshot(head, size))
		return CH_CONTENT_SNAPSHOT;
	if (ch_is_packed(head, size))
		return CH_CONTENT_PACKED;
	return ch_is_dump(head, size) && !is_other_elf(head, size) ? CH_CONTENT_DUMP : CH_CONTENT_OTHER;
}

struct ch_error *ch_content_of_file(const char *path, enum ch_content *ret)
{
	*ret = CH_CONTENT_OTHER;
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	int fd = ch_open_regular(path);
	if (fd < 0)
		return ch_error_system("cannot open");
	uint8_t head[CH_HEAD_SIZE];
	ssize_t size = read(fd, head, sizeof(head));
	struct ch_error *error = size < 0 ? ch_error_system("cannot read") : NULL;
	close(fd);
	if (size > 0)
		*ret = ch_content_of_head(head, size);
	return error;
}

static struct ch_error *create(const char *path, struct ch_output **ret)
{
	enum ch_content content;
	CH_TRY(ch_content_of_file(path, &content));
	if (content != CH_CONTENT_OTHER)
		return ch_error_create(CH_ERROR_SYSTEM,
		                       "this may be a dump or a snapshot, and will not be overwritten");
	return ch_output_create(path, ret);
}

struct ch_error *ch_report_check(const char *path)
{
	// Opening and closing a pipe would end its reader's input.
	struct stat status;
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return NULL;
	CH_AUTO(ch_output) *output = NULL;
	return ch_error_about(path, create(path, &output));
}

struct ch_error *ch_report_write(const char *path, const struct ch_text *text)
{
	CH_AUTO(ch_output) *output = NULL;
	CH_TRY(ch_error_about(path, create(path, &output)));
	CH_TRY(ch_error_about(path, ch_output_write(output, text->bytes, text->length)));
	return ch_error_about(path, ch_output_commit(output));
}
