#include "src/capture/content.h"

#include "formats/dump.h"
#include "formats/snapshot.h"
#include "formats/unpack/unpack.h"

#include <elf.h>
#include <string.h>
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

struct ch_error *ch_read_head(const char *path, uint8_t *head, size_t *size)
{
	size_t room = *size;
	*size = 0;
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	int fd = ch_open_regular(path);
	if (fd < 0)
		return ch_error_system("cannot open");
	ssize_t length = read(fd, head, room);
	struct ch_error *error = length < 0 ? ch_error_system("cannot read") : NULL;
	close(fd);
	*size = CH_MAX(length, 0);
	return error;
}

struct ch_error *ch_content_of_file(const char *path, enum ch_content *ret)
{
	uint8_t head[CH_HEAD_SIZE];
	size_t size = sizeof(head);
	struct ch_error *error = ch_read_head(path, head, &size);
	*ret = size ? ch_content_of_head(head, size) : CH_CONTENT_OTHER;
	return error;
}
