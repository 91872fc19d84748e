#include "symbols/files/mini_debug.h"

#include "base/text.h"

#include <lzma.h>

// Both for the unpacked file and for the decoder's own memory.
enum {
	MOST_BYTES = 128 << 20
};

static bool unpack(const Elf_Data *packed, struct ch_text *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MOST_BYTES, 0);
	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && out->length <= MOST_BYTES) {
		uint8_t buffer[1 << 14];
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		result = lzma_code(&stream, LZMA_FINISH);
		ch_text_add_bytes(out, buffer, sizeof(buffer) - stream.avail_out);
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

bool ch_mini_debug_open(const struct ch_elf *binary, struct ch_elf *ret)
{
	Elf_Scn *section = ch_elf_section(binary, ".gnu_debugdata");
	Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
	CH_AUTO_TEXT image = {0};
	if (!packed || !packed->d_buf || !unpack(packed, &image) ||
	    !ch_elf_from_memory(image.bytes, image.length, ret))
		return false;
	// Most packagers strip its build-id with all the rest.
	struct ch_build_id id = ch_elf_build_id(ret);
	if (id.size && !ch_build_id_equal(id, ch_elf_build_id(binary)))
		ch_elf_close(ret);
	return ret->elf;
}
