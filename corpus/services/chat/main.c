// A chat server: users in a hash table, rooms with members and history, presence and timers.
#include "../../truth.h"

#include <stddef.h>
#include <sys/queue.h>

enum {
	BUCKETS = 256,
	HISTORY = 32,
	WHEEL = 64,
	USERS = 500,
	ROOMS = 40
};

struct hnode {
	struct hnode *next;
	uint32_t hash;
};
struct htable {
	struct hnode **buckets;
	size_t mask, count;
};
struct presence {
	enum {
		ONLINE,
		AWAY
	} state;
	char *status;
};
struct packet {
	STAILQ_ENTRY(packet) link;
	size_t length;
	char bytes[];
};
struct timer {
	LIST_ENTRY(timer) link;
	void (*fire)(void *);
	void *arg;
};
struct reminder {
	unsigned user;
	char *note;
};
struct user {
	unsigned id;
	char *nick;
	struct hnode node;
	struct presence *presence;
	STAILQ_HEAD(, packet) sendq;
};
struct member {
	unsigned user, modes;
	TAILQ_ENTRY(member) link;
};
struct message {
	enum {
		MSG_TEXT,
		MSG_FILE,
		MSG_READ
	} kind;
	unsigned from;
	union {
		char *text;
		struct upload *upload;
		uint64_t read_up_to;
	};
};
struct upload {
	uint64_t size;
	char *url;
};
struct room {
	char *topic;
	TAILQ_HEAD(, member) members;
	struct message **history;
	unsigned sent;
	char **bans;
	size_t ban_count;
};

static struct htable g_users;
static struct room **g_rooms;
static LIST_HEAD(, timer) g_wheel[WHEEL];
static uint64_t g_seed = 5;

#define USER_OF(n) ((struct user *)((char *)(n)-offsetof(struct user, node)))

static unsigned roll(unsigned limit)
{
	return truth_random(&g_seed, limit);
}

static char *phrase(const char *word, const char *owner)
{
	char text[96];
	snprintf(text, sizeof(text), "%s %0*u", word, (int)roll(40), roll(9999));
	return truth_strdup(text, owner);
}

static struct hnode **user_slot(unsigned id)
{
	struct hnode **slot = &g_users.buckets[id & g_users.mask];
	while (*slot && USER_OF(*slot)->id != id)
		slot = &(*slot)->next;
	return slot;
}

static struct user *user_login(unsigned id)
{
	struct hnode **slot = user_slot(id);
	if (*slot)
		return USER_OF(*slot);
	struct user *user = truth_calloc(1, sizeof(*user), "user", "g_users.buckets");
	user->id = user->node.hash = id;
	user->nick = phrase("guest", "g_users > nick");
	user->presence = truth_calloc(1, sizeof(*user->presence), "presence", "g_users > presence");
	STAILQ_INIT(&user->sendq);
	*slot = &user->node;
	g_users.count++;
	return user;
}

static void user_flush(struct user *user)
{
	struct packet *packet;
	while ((packet = STAILQ_FIRST(&user->sendq))) {
		STAILQ_REMOVE_HEAD(&user->sendq, link);
		truth_free(packet);
	}
}

static void user_quit(struct user *user)
{
	*user_slot(user->id) = user->node.next;
	g_users.count--;
	user_flush(user);
	truth_free(user->presence->status);
	truth_free(user->presence);
	truth_free(user->nick);
	truth_free(user);
}

static void user_send(struct user *user, const char *text)
{
	size_t length = strlen(text);
	struct packet *packet = truth_malloc(sizeof(*packet) + length, "packet", "g_users > sendq");
	packet->length = length;
	memcpy(packet->bytes, text, packet->length);
	STAILQ_INSERT_TAIL(&user->sendq, packet, link);
}

static void room_toggle(struct room *room, unsigned user)
{
	struct member *member;
	for (member = TAILQ_FIRST(&room->members); member; member = TAILQ_NEXT(member, link))
		if (member->user == user) {
			TAILQ_REMOVE(&room->members, member, link);
			truth_free(member);
			return;
		}
	member = truth_calloc(1, sizeof(*member), "member", "g_rooms > members");
	member->user = user;
	TAILQ_INSERT_TAIL(&room->members, member, link);
}

static void room_post(struct room *room, unsigned from)
{
	struct message **slot = &room->history[room->sent++ % HISTORY], *old = *slot;
	if (old && old->kind == MSG_TEXT)
		truth_free(old->text);
	if (old && old->kind == MSG_FILE) {
		truth_free(old->upload->url);
		truth_free(old->upload);
	}
	truth_free(old);
	struct message *message = truth_malloc(sizeof(*message), "message", "g_rooms > history");
	message->from = from;
	message->kind = roll(3) ? MSG_TEXT : roll(2) ? MSG_FILE : MSG_READ;
	if (message->kind == MSG_TEXT) {
		message->text = phrase("hello", "g_rooms > text");
	} else if (message->kind == MSG_FILE) {
		message->upload = truth_malloc(sizeof(struct upload), "upload", "g_rooms > upload");
		*message->upload = (struct upload){roll(1 << 20), phrase("/files/", "g_rooms > url")};
	} else {
		message->read_up_to = room->sent;
	}
	*slot = message;
}

static void remind(void *arg)
{
	struct reminder *reminder = arg;
	user_send(user_login(reminder->user), reminder->note);
	truth_free(reminder->note);
	truth_free(reminder);
}

static void remind_later(unsigned user, unsigned when)
{
	struct reminder *reminder = truth_malloc(sizeof(*reminder), "reminder", "g_wheel > arg");
	*reminder = (struct reminder){user, phrase("stand-up", "g_wheel > note")};
	struct timer *timer = truth_malloc(sizeof(*timer), "timer", "g_wheel");
	timer->fire = remind;
	timer->arg = reminder;
	LIST_INSERT_HEAD(&g_wheel[when % WHEEL], timer, link);
}

static void tick(unsigned now)
{
	struct timer *timer = LIST_FIRST(&g_wheel[now % WHEEL]);
	LIST_INIT(&g_wheel[now % WHEEL]);
	for (struct timer *next; timer; timer = next) {
		next = LIST_NEXT(timer, link);
		timer->fire(timer->arg);
		truth_free(timer);
	}
}

int main(void)
{
	g_users.buckets = truth_calloc(BUCKETS, sizeof(struct hnode *), "hnode *[]", "g_users.buckets");
	g_users.mask = BUCKETS - 1;
	g_rooms = truth_calloc(ROOMS, sizeof(*g_rooms), "room *[]", "g_rooms");
	for (int i = 0; i < ROOMS; i++) {
		struct room *room = g_rooms[i] = truth_calloc(1, sizeof(*room), "room", "g_rooms");
		room->topic = phrase("about", "g_rooms > topic");
		room->history =
		    truth_calloc(HISTORY, sizeof(*room->history), "message *[]", "g_rooms > history");
		TAILQ_INIT(&room->members);
	}
	for (unsigned step = 0; step < 12000; step++) {
		struct user *user = user_login(roll(USERS));
		struct room *room = g_rooms[roll(ROOMS)];
		unsigned action = roll(100);
		if (action < 35) {
			room_post(room, user->id);
			user_send(user, room->topic);
		} else if (action < 45) {
			room_toggle(room, user->id);
		} else if (action < 60) {
			truth_free(user->presence->status);
			*user->presence = (struct presence){AWAY, phrase("back at", "g_users > status")};
		} else if (action < 75) {
			remind_later(user->id, step / 40 + 1 + roll(WHEEL - 1));
		} else if (action < 92) {
			user_flush(user);
		} else if (action < 98) {
			user_quit(user);
		} else {
			room->bans = truth_realloc(room->bans, (room->ban_count + 1) * sizeof(char *),
			                           "char *[]", "g_rooms > bans");
			room->bans[room->ban_count++] = phrase("*!*@", "g_rooms > bans");
		}
		if (step % 40 == 0)
			tick(step / 40);
	}
	truth_dump();
	return 0;
}
