// Does what a preloaded library can easily break, and prints how each went. It is built both as a
// program and as a library for host.c. Given an argument, a timer's handler allocates too, which
// needs an allocator such as bump.c.
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <new>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" void sdallocx(void *block, size_t size, int flags) __attribute__((weak));

static volatile size_t too_much = SIZE_MAX / 2;

static void allocate(size_t size)
{
	void *volatile block = malloc(size);
	free(block);
}

// Each level is a return address that has not been met before.
template <int Level> __attribute__((noinline)) static void descend()
{
	allocate(Level + 1);
	if constexpr (Level > 0)
		descend<Level - 1>();
	asm volatile("");
}

static void keeps_state()
{
	feclearexcept(FE_ALL_EXCEPT);
	errno = EDOM;
	descend<20>();
	printf("errno %d, flags %d\n", errno, fetestexcept(FE_ALL_EXCEPT));
	printf("dlerror %d\n", dlerror() != nullptr);
	printf("next descriptors %d", open("/dev/null", O_RDONLY | O_CLOEXEC));
	printf(" %d\n", open("/dev/null", O_RDONLY | O_CLOEXEC));
	for (const char *name : {"mallocx", "tc_malloc", "mi_malloc"})
		printf("%s %d\n", name, dlsym(RTLD_DEFAULT, name) != nullptr);
	void *volatile block = malloc(10);
	if (sdallocx)
		sdallocx(block, 10, 0);
	else
		free(block);
}

static void throws()
{
	try {
		throw std::runtime_error(std::string(50, 'e'));
	} catch (const std::exception &error) {
		printf("caught %s\n", error.what());
	}
	static int calls;
	std::set_new_handler([] {
		allocate(10);
		if (++calls == 3)
			throw std::bad_alloc();
	});
	try {
		void *volatile block = operator new(too_much);
		operator delete(block);
	} catch (const std::bad_alloc &) {
		printf("bad_alloc after %d calls\n", calls);
	}
	std::set_new_handler(nullptr);
	void *volatile block = operator new(too_much, std::nothrow);
	printf("nothrow %d\n", block != nullptr);
	operator delete(block);
}

static void exits_a_small_thread()
{
	struct Farewell {
		~Farewell()
		{
			puts("unwound");
		}
	};
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	pthread_t thread;
	auto body = [](void *) -> void * {
		Farewell farewell;
		descend<30>();
		pthread_exit(nullptr);
	};
	if (pthread_create(&thread, &attributes, body, nullptr) == 0)
		pthread_join(thread, nullptr);
}

static void forks_among_threads()
{
	std::atomic<bool> is_done{false};
	std::vector<std::thread> threads(2);
	for (auto &thread : threads) {
		thread = std::thread([&] {
			for (int i = 0; i < 100 && !is_done; i++)
				descend<150>();
		});
	}
	int sum = 0;
	for (int i = 0; i < 4; i++) {
		if (fork() == 0) {
			descend<160>();
			execl("/bin/sh", "sh", "-c", "exit 3", nullptr);
			_exit(1);
		}
		int status = 0;
		while (wait(&status) < 0 && errno == EINTR)
			;
		sum += WEXITSTATUS(status);
	}
	is_done = true;
	for (auto &thread : threads)
		thread.join();
	printf("children %d\n", sum);
}

static void is_interrupted()
{
	static volatile sig_atomic_t ticks;
	signal(SIGALRM, [](int) {
		descend<3>();
		ticks = ticks + 1;
	});
	for (int tick = 0; tick < 100; tick++) {
		itimerval once = {{0, 0}, {0, 100}};
		setitimer(ITIMER_REAL, &once, nullptr);
		for (int round = 0; ticks == tick; round++) {
			if (round < 100)
				descend<10>();
		}
	}
	puts("interrupted");
}

extern "C" int run(int count)
{
	keeps_state();
	throws();
	exits_a_small_thread();
	forks_among_threads();
	if (count > 1)
		is_interrupted();
	// Only the run path of this module leads to it.
	void *library = dlopen("libfirst.so", RTLD_NOW);
	printf("library %d\n", library && dlclose(library) == 0);
	return 0;
}

int main(int count, char **)
{
	return run(count);
}
