// A forwarder of records, on msgpack-c.
#include "../causes.h"

#include <msgpack.h>

struct forwarder {
	msgpack_zone *scratch;
	msgpack_sbuffer outgoing;
} g_forwarder;

static void pack_record(msgpack_sbuffer *buffer, int number)
{
	static const char text[] = "the worker has finished a job and waits for another";
	msgpack_packer packer;
	msgpack_packer_init(&packer, buffer, msgpack_sbuffer_write);
	msgpack_pack_array(&packer, 8);
	for (int i = 0; i < 7; i++)
		msgpack_pack_int(&packer, number + i);
	msgpack_pack_str_with_body(&packer, text, sizeof(text) - 1);
}

// The receiver is down, and the buffer has no limit.
static void forward_record(int number)
{
	pack_record(&g_forwarder.outgoing, number);
}

// There is no msgpack_zone_clear.
static void inspect_record(int number)
{
	msgpack_sbuffer buffer = {0};
	pack_record(&buffer, number);
	msgpack_object record;
	require(msgpack_unpack(buffer.data, buffer.size, NULL, g_forwarder.scratch, &record) ==
	        MSGPACK_UNPACK_SUCCESS);
	msgpack_sbuffer_destroy(&buffer);
}

int main(void)
{
	g_forwarder.scratch = msgpack_zone_new(2048);
	static const struct cause causes[] = {
	    {"outgoing", 150000, forward_record}, {"zone", 45000, inspect_record}, {0}};
	return grow_on_request(causes);
}
