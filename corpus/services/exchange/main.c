#include "exchange.h"
#include <pthread.h>

#define BOOKS 8
#define QUOTES 12
#define JOURNALS 2

struct record {
	uint64_t sequence;
	char *text;
	struct list_head link;
	uint32_t checksum;
};

struct timer {
	uint64_t deadline;
	void (*expire)(struct timer *);
	struct list_head link;
	char *reason;
};

struct journal {
	int fd;
	struct list_head unwritten;
};

struct engine g_engine;
static struct list_head timer_wheel[16];

static void timer_expire(struct timer *timer)
{
	list_remove(&timer->link);
	truth_free(timer->reason);
	truth_free(timer);
}

static void timer_start(uint64_t deadline)
{
	struct list_head *slot = &timer_wheel[deadline % 16];
	struct timer *timer = truth_malloc(sizeof(*timer), "timer", "timer_wheel");
	*timer = (struct timer){deadline, timer_expire,
	                        .reason = truth_strdup("good till time", "timer_wheel > reason")};
	list_append(slot, &timer->link);
	if (deadline % 3 == 0) {
		struct timer *oldest = container_of(slot->next, struct timer, link);
		oldest->expire(oldest);
	}
}

// The journal is reachable through this argument alone.
__attribute__((noinline)) static void journal_run(struct journal *journal)
{
	for (uint64_t i = 0; i < 100; i++) {
		struct record *record =
		    truth_malloc(sizeof(*record), "record", "journal_run()::journal > unwritten");
		record->sequence = i;
		record->text = truth_strdup("8=FIX.4.4|35=D|54=1", "journal_run()::journal > text");
		record->checksum = i * 31 % 256;
		list_append(&journal->unwritten, &record->link);
	}
	truth_park();
	close(journal->fd);
	truth_free(journal);
}

static struct journal *journal_open(void)
{
	struct journal *journal = truth_malloc(sizeof(*journal), "journal", "journal_run()::journal");
	journal->fd = -1;
	list_init(&journal->unwritten);
	return journal;
}

static void *journal_main(void *unused)
{
	journal_run(journal_open());
	return unused;
}

__attribute__((noinline)) static void open_market(void)
{
	g_engine.books = truth_calloc(BOOKS, sizeof(struct book), "book[]", "g_engine.books");
	g_engine.book_count = BOOKS;
	g_engine.by_id = truth_calloc(ORDER_IDS, sizeof(void *), "order *[]", "g_engine.by_id");
	g_engine.sessions.slots =
	    truth_calloc(61, sizeof(void *), "entry *[]", "g_engine.sessions.slots");
	g_engine.sessions.size = 61;
	for (struct book *book = g_engine.books; book < g_engine.books + BOOKS; book++) {
		snprintf(book->symbol, sizeof(book->symbol), "ACME");
		book->quotes = truth_malloc(QUOTES * sizeof(struct quote), "quote[]", "g_engine > quotes");
		for (; book->quote_count < QUOTES; book->quote_count++)
			book->quotes[book->quote_count] =
			    (struct quote){999.5, truth_strdup("XLON", "g_engine > venue"), 1700000000};
	}
	for (int i = 0; i < 16; i++)
		list_init(&timer_wheel[i]);
}

__attribute__((noinline)) static void trade(void)
{
	uint64_t seed = 11;
	for (int i = 0; i < 9000; i++) {
		unsigned id = truth_random(&seed, ORDER_IDS);
		struct order *order = g_engine.by_id[id];
		if (!order) {
			char trader[32];
			snprintf(trader, sizeof(trader), "desk-%0*u", (int)(id % 240 % 13), id % 240);
			struct book *book = &g_engine.books[truth_random(&seed, BOOKS)];
			order_place(book, id, 960 + truth_random(&seed, 80), session_login(trader));
		} else if (truth_random(&seed, 3) == 0) {
			order_fill(order, 10);
		} else {
			order_cancel(order);
		}
		if (i % 20 == 0)
			timer_start(truth_random(&seed, 100000));
	}
}

int main(void)
{
	pthread_t threads[JOURNALS];
	for (int i = 0; i < JOURNALS; i++)
		pthread_create(&threads[i], NULL, journal_main, NULL);
	open_market();
	trade();
	truth_await(JOURNALS);
	truth_dump();
	for (int i = 0; i < JOURNALS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
