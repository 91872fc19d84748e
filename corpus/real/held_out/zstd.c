// A backup agent on Zstandard.
#include "../causes.h"

#include <sys/mman.h>
#include <zstd.h>

enum {
	CHUNK = 32768,
	SPOOL = 32 << 20
};

struct bytes {
	char *data;
	size_t length;
	size_t capacity;
};

struct backup {
	ZSTD_CCtx *packer;
	struct bytes spool; // shared with the process that uploads it
	struct bytes restored;
} * g_backup;

static size_t pack_chunk(int number, char *output, size_t room)
{
	unsigned seed = number;
	char chunk[CHUNK];
	for (size_t i = 0; i < sizeof(chunk); i++)
		chunk[i] = (char)('0' + rand_r(&seed) % 64);
	size_t size = ZSTD_compressCCtx(g_backup->packer, output, room, chunk, sizeof(chunk), 1);
	require(!ZSTD_isError(size));
	return size;
}

static void spool_chunk(int number)
{
	struct bytes *spool = &g_backup->spool;
	spool->length +=
	    pack_chunk(number, spool->data + spool->length, spool->capacity - spool->length);
}

// The length is never set back to 0.
static void verify_chunk(int number)
{
	char packed[2 * CHUNK];
	size_t size = pack_chunk(number, packed, sizeof(packed));
	struct bytes *out = &g_backup->restored;
	if (out->length == out->capacity) {
		out->capacity = out->capacity ? 2 * out->capacity : CHUNK;
		char *larger = realloc(out->data, out->capacity);
		require(larger != NULL);
		out->data = larger;
	}
	require(ZSTD_decompress(out->data + out->length, CHUNK, packed, size) == CHUNK);
	out->length += CHUNK;
}

int main(void)
{
	g_backup = calloc(1, sizeof(*g_backup));
	char *spool = mmap(NULL, SPOOL, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(g_backup && spool != MAP_FAILED);
	*g_backup = (struct backup){.packer = ZSTD_createCCtx(), .spool = {spool, 0, SPOOL}};
	static const struct cause causes[] = {
	    {"shared-spool", 480, spool_chunk}, {"output-buffer", 400, verify_chunk}, {0}};
	return grow_on_request(causes);
}
