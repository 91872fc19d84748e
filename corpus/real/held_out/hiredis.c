// A client that parses the Redis protocol, on hiredis's reader.
#include "../causes.h"

#include <hiredis/hiredis.h>

struct client {
	redisReader *commands;
	redisReader *subscription;
} g_client;

static void receive(redisReader *reader, int number)
{
	char text[256];
	int length = snprintf(text, sizeof(text),
	                      "*3\r\n$7\r\nmessage\r\n$6\r\nprices\r\n$120\r\n%0120d\r\n", number);
	require(redisReaderFeed(reader, text, length) == REDIS_OK);
}

static void receive_without_reading(int number)
{
	receive(g_client.subscription, number);
}

// There is no freeReplyObject.
static void read_reply(int number)
{
	receive(g_client.commands, number);
	void *reply;
	require(redisReaderGetReply(g_client.commands, &reply) == REDIS_OK && reply);
}

int main(void)
{
	g_client = (struct client){redisReaderCreate(), redisReaderCreate()};
	static const struct cause causes[] = {
	    {"unread", 60000, receive_without_reading}, {"replies", 20000, read_reply}, {0}};
	return grow_on_request(causes);
}
